"""The column to predict: which task it sets, its classes, and which of them is positive."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cagen_py import InputError, suggestion

from .cells import Dialect, folded, read_numbers

TASKS = ("classification", "regression")
MAX_CLASSES = 1000
_MAX_GUESSED_CLASSES = 20
_POSITIVE_WORDS = {"true", "yes", "y", "positive", "malware", "malicious"}


@dataclass(frozen=True)
class Target:
    """Labels are positions in `classes`, and a binary target's positive class is the second.

    A regression target has no classes.
    """

    name: str
    classes: list[Any]

    @property
    def task(self) -> str:
        return {0: "regression", 2: "binary"}.get(len(self.classes), "multi-class")


def read_target(
    column: pd.Categorical, name: str, dialect: Dialect, task: str | None, positive: object
) -> tuple[Target, NDArray[Any], NDArray[np.bool_]]:
    """Return the target, the labels of the rows that have one, and which rows those are."""
    reading = read_numbers(column, name, dialect)
    words = column.categories
    if not len(words):
        raise InputError(f"the target column {name!r} is empty")
    numbers = np.unique(reading.values[np.isfinite(reading.values)])
    countable = len(numbers) <= 2 or (len(numbers) <= _MAX_GUESSED_CLASSES and (numbers % 1 == 0).all())
    if task == "regression" or (task is None and reading.is_numeric and not countable):
        if not reading.is_numeric:
            raise InputError(
                f"the target column {name!r} holds {reading.example}, so it cannot be a regression"
            )
        if len(numbers) < 2:
            raise InputError(f"the target column {name!r} has only one value")
        if positive is not None:
            raise InputError(f"--positive needs a target with two classes, and {name!r} is a regression")
        values = reading.numbers().astype(np.float64)
        return Target(name, []), values[np.isfinite(values)], np.isfinite(values)

    is_numbers = not reading.strays and words.str.contains(r"\d").all()
    # As numbers, the codes 1.1 and 1.10, or 01 and 1, would be one class. Only 1 and 1.0 are surely so.
    codes_merge = is_numbers and words.str.replace(r"[.,]0*$", "", regex=True).nunique() > len(
        np.unique(reading.values)
    )
    if task is None:
        keys = pd.Index(reading.values) if codes_merge else folded(words)
        _refuse_doubtful_classes(
            words, keys, name, reading.example if reading.strays and reading.is_numeric else ""
        )
    if is_numbers and not codes_merge:
        spelled = [int(value) if value % 1 == 0 else value for value in reading.values.tolist()]
    else:
        spelled = words.tolist()
    classes = sorted(set(spelled))
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"the target column {name!r} has {len(classes):,} different value(s); "
            f"classification takes 2 to {MAX_CLASSES:,}"
        )
    if len(classes) > max(_MAX_GUESSED_CLASSES, 0.8 * reading.counts.sum()):
        raise InputError(
            f"the target column {name!r} has another value in nearly every row, as an identifier has"
        )
    if len(classes) == 2:
        sizes = [reading.counts[[word == label for word in spelled]].sum() for label in classes]
        classes.append(classes.pop(_positive_position(classes, sizes, positive)))
    elif positive is not None:
        raise InputError(f"--positive needs a target with two classes, and {name!r} has {len(classes)}")
    position = {label: code for code, label in enumerate(classes)}
    codes = np.array([position[word] for word in spelled], dtype=np.int16)
    labelled = column.codes >= 0
    return Target(name, classes), codes[column.codes[labelled]], labelled


def _refuse_doubtful_classes(words: pd.Index[str], keys: pd.Index[Any], name: str, stray: str) -> None:
    """Refuse a stray word among numbers, and two words with one key."""
    advice = "correct the file, or pass --task classification to take every spelling as a class"
    if stray:
        raise InputError(f"the target column {name!r} holds numbers, but also {stray}; {advice}")
    if keys.has_duplicates:
        first, second = words[keys == keys[keys.duplicated()][0]][:2]
        raise InputError(f"the target column {name!r} holds both {first!r} and {second!r}; {advice}")


def _positive_position(classes: list[Any], sizes: list[int], positive: object) -> int:
    names = [str(label) for label in classes]
    if positive is not None:
        for spell in (str, str.lower):
            if (wanted := spell(str(positive))) in (spellings := list(map(spell, names))):
                return spellings.index(wanted)
        raise InputError(f"--positive: there is no class {positive!r}{suggestion(str(positive), names)}")
    if not isinstance(classes[0], str):
        return 1
    by_word = [position for position, name in enumerate(names) if name.lower() in _POSITIVE_WORDS]
    return by_word[0] if by_word else int(sizes[1] <= sizes[0])

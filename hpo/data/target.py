"""The column to predict: which task it sets, its classes, and which of them is positive."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cagen_py.support.errors import InputError, option, suggestion

from .cells import Dialect, folded, without_empty_fraction
from .keys import TEXT_DISTINCT
from .numbers import Reading, infer_numbers
from .sources import Source

TASKS = ("classification", "regression")
MAX_CLASSES = 1000  # Far above real use: a booster grows a tree for each class in each round.
_MAX_GUESSED_CLASSES = 20  # More different whole numbers are taken for a quantity.
_POSITIVE_WORDS = {"true", "yes", "y", "positive", "malware", "malicious"}
_NEGATIVE_WORDS = {
    *("benign", "benignware", "clean", "false", "genuine", "good", "goodware", "ham", "harmless", "healthy"),
    *("legit", "legitimate", "n", "neg", "negative", "no", "non", "none", "normal", "not", "ok", "safe"),
    "trusted",
}
# Boosters keep labels in 32-bit floats, and their penalties suit a spread of about 1 or more.
_USUAL_SPREAD = (0.1, 1e9)
_MOST_OFFSET = 1e4  # In standard deviations.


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


@dataclass(frozen=True)
class Scale:
    """The learners see a regression's labels less `offset`, in multiples of `unit`."""

    offset: float = 0.0
    unit: float = 1.0

    @classmethod
    def fit(cls, labels: NDArray[np.float64]) -> Scale:
        """Leave labels of an ordinary size alone, so that the library's model predicts them as they are."""
        size = float(np.abs(labels).max()) or 1.0  # Squares of the labels themselves could overflow.
        spread, middle = float((labels / size).std()) * size, float(np.median(labels))
        if not spread:
            return cls()
        is_usual = _USUAL_SPREAD[0] <= spread <= _USUAL_SPREAD[1]
        # The least label, not the mean: some objectives take none below zero.
        offset = float(labels.min()) - spread if abs(middle) > _MOST_OFFSET * spread else 0.0
        return cls(offset, 1.0 if is_usual else 10.0 ** math.floor(math.log10(spread)))

    def apply(self, labels: NDArray[Any]) -> NDArray[Any]:
        return labels if self == Scale() else (labels - self.offset) / self.unit

    def undo(self, output: NDArray[Any]) -> NDArray[Any]:
        return output if self == Scale() else output.astype(np.float64) * self.unit + self.offset


def read_target(
    column: pd.Categorical, name: str, source: Source, task: str | None, positive: object
) -> tuple[Target, NDArray[Any], NDArray[np.bool_]]:
    """Return the target, the labels of the rows that have one, and which rows those are."""
    reading, declared = infer_numbers(column, name, source.dialect or Dialect()), source.declared.get(name)
    task = task or ("classification" if declared == "category" else None)
    words = column.categories
    if not len(words):
        raise InputError(f"the target column {name!r} is empty")
    numbers = np.unique(reading.values[np.isfinite(reading.values)])
    most = min(_MAX_GUESSED_CLASSES, int(reading.counts.sum()) // 2)  # Classes repeat.
    countable = len(numbers) <= 2 or (len(numbers) <= most and (numbers % 1 == 0).all())
    if task == "regression" or (task is None and reading.fits and not countable):
        if not reading.fits:
            raise InputError(
                f"the target column {name!r} holds {reading.example}, so it cannot be a regression"
            )
        if len(numbers) < 2:
            raise InputError(f"the target column {name!r} has only one value")
        if positive is not None:
            raise InputError(
                f"{option('positive')} needs a target with two classes, and {name!r} is a regression"
            )
        values = np.append(reading.values, np.nan)[column.codes]
        return Target(name, []), values[np.isfinite(values)], np.isfinite(values)

    is_numbers = bool(not reading.strays and words.str.contains(r"\d").all())
    if task is None:
        _refuse_doubtful_classes(reading, is_numbers, name)
    spelled = _labels(words, is_numbers and not declared, declared == "bool", is_typed=source.dialect is None)
    order = dict(zip(spelled, reading.values.tolist(), strict=True))
    classes = sorted(order, key=lambda label: (order[label] if is_numbers else 0, label))
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"the target column {name!r} has {len(classes):,} different value(s); "
            f"classification takes 2 to {MAX_CLASSES:,}"
        )
    if len(classes) > max(_MAX_GUESSED_CLASSES, TEXT_DISTINCT * reading.counts.sum()):
        raise InputError(
            f"the target column {name!r} has another value in nearly every row, as an identifier has"
        )
    if len(classes) == 2:
        sizes = [int(reading.counts[[word == label for word in spelled]].sum()) for label in classes]
        classes.append(classes.pop(_positive_position(classes, sizes, is_numbers, positive)))
    elif positive is not None:
        raise InputError(
            f"{option('positive')} needs a target with two classes, and {name!r} has {len(classes)}"
        )
    position = {label: code for code, label in enumerate(classes)}
    codes = np.array([position[word] for word in spelled], dtype=np.int16)
    labelled = column.codes >= 0
    return Target(name, classes), codes[column.codes[labelled]], labelled


def _labels(words: pd.Index[str], as_numbers: bool, as_bools: bool, is_typed: bool) -> list[Any]:
    """Return each word's label, which is a number only if that is printed as the word is spelled."""
    if as_bools:
        return [word == "true" for word in words]
    if not as_numbers:
        return list(words)
    # Of numbers that are spelled differently, only 1 and 1.0 are surely one class.
    plain = without_empty_fraction(words)
    spellings = list(plain if plain.has_duplicates else words)
    try:
        numbers = [int(word) if word.lstrip("-").isdigit() else float(word) for word in spellings]
    except ValueError:
        return spellings
    if len(set(map(type, numbers))) > 1:  # A column can hold 0.5 and 1.0, but not 0.5 and 1.
        return list(map(float, numbers)) if is_typed else spellings
    return numbers if list(map(repr, numbers)) == spellings else spellings


def _refuse_doubtful_classes(reading: Reading, is_numbers: bool, name: str) -> None:
    """Refuse a stray word among numbers, and two words that may be one class."""
    advice = f"correct the file, or pass {option('task', 'classification')} to take every spelling as a class"
    if reading.strays and reading.fits:
        raise InputError(f"the target column {name!r} holds numbers, but also {reading.example}; {advice}")
    words = reading.column.categories
    keys: pd.Index[Any] = folded(words)
    if is_numbers:
        distinct = ~without_empty_fraction(words).duplicated()
        keys = pd.Index(list(zip(reading.values, reading.low_bits(), strict=True)))[distinct]
        words = words[distinct]
    if keys.has_duplicates:
        first, second = words[keys.isin(keys[keys.duplicated()][:1])][:2]
        raise InputError(f"the target column {name!r} holds both {first!r} and {second!r}; {advice}")


def _positive_position(classes: list[Any], sizes: list[int], is_numbers: bool, positive: object) -> int:
    names = [str(label) for label in classes]
    if positive is not None:
        for spell in (str, str.lower):
            if (wanted := spell(str(positive))) in (spellings := list(map(spell, names))):
                return spellings.index(wanted)
        raise InputError(
            f"{option('positive')}: there is no class {positive!r}{suggestion(str(positive), names)}"
        )
    if is_numbers:
        return 1
    words = [set(re.findall("[a-z]+", re.sub("^non", "non ", name.lower()))) for name in names]
    harmless = [bool(_NEGATIVE_WORDS & one) for one in words]
    if all(harmless):  # As in "clean" and "not clean".
        harmless = [not {"no", "non", "not"} & one for one in words]
    if harmless.count(True) == 1:
        return harmless.index(False)
    by_word = [position for position, name in enumerate(names) if name.lower() in _POSITIVE_WORDS]
    return by_word[0] if by_word else int(sizes[1] <= sizes[0])

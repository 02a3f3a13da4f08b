"""The table that a run learns from: features without identifiers, labels, and any groups or times."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cagen_py import InputError, suggestion

from .cells import moments
from .preparation import as_float32
from .reading import read_frame
from .sources import Data, open_source
from .target import TASKS, Target, read_target
from .threads import in_pairs

MIN_ROWS = 10
_INDEX_NAME = re.compile(r"column 1|Unnamed: 0|__index_level_\d+__")  # Of the index that pandas saves.
_HASHED_ROWS = 1 << 16  # Few enough to stay in the processor's cache.


@dataclass(frozen=True)
class Table:
    label: str
    features: pd.DataFrame  # Each column is numbers or categories.
    target: Target
    labels: NDArray[Any]
    identifiers: list[str]  # Columns left out of the features.
    groups: NDArray[np.int64] | None
    times: NDArray[Any] | None
    notes: list[str]  # What was decided or dropped, for the user to read.

    @cached_property
    def row_hashes(self) -> NDArray[np.uint64]:
        """A hash of each row's features, as precise as the learners see them."""
        hashes = np.zeros(len(self.features), dtype=np.uint64)
        columns = [
            (
                np.append(pd.util.hash_array(column.cat.categories.to_numpy()), np.uint64(0)),
                column.array.codes,
            )
            if isinstance(column.dtype, pd.CategoricalDtype)
            else (None, column.to_numpy())
            for _, column in self.features.items()
        ]

        def mix(start: int) -> None:
            block = hashes[start : start + _HASHED_ROWS]
            for words, values in columns:
                cells = values[start : start + _HASHED_ROWS]
                # Adding zero makes -0.0 into 0.0, and fmin makes every NaN alike.
                block += (
                    np.fmin(as_float32(cells) + 0, np.inf).view(np.uint32)
                    if words is None
                    else words.take(cells)
                )
                block *= np.uint64(0x9E3779B97F4A7C15)
                block ^= block >> np.uint64(32)

        in_pairs(mix, range(0, len(hashes), _HASHED_ROWS))
        return hashes

    def fingerprint(self) -> str:
        """Equal for equal content, whatever the file's name or format."""
        digest = hashlib.sha256(repr((list(self.features.columns), self.target)).encode())
        for array in (self.row_hashes, self.labels, self.groups, self.times):
            digest.update(b"-" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()


def load_table(
    data: Data | None,
    target: str | None,
    *,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    group: str | None = None,
    time_column: str | None = None,
    task: str | None = None,
    positive: object = None,
    derive: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
) -> Table:
    """Load a table. `derive` may rewrite the feature columns before identifiers are looked for."""
    if task not in (None, *TASKS):
        raise InputError(f"--task: unknown task {task!r}{suggestion(str(task), TASKS)}")
    notes = []
    source = open_source(_breast_cancer() if data is None else data)
    if data is None:
        source.label, target = "breast-cancer", target or "diagnosis"
        notes.append("No --data was given, so this is scikit-learn's bundled breast-cancer data.")
    if target is None:
        raise InputError(
            f"{source.label}: name the column to predict with --target{suggestion('', source.names)}"
        )
    target = source.require(target)
    group, time_column = (name and source.require(name) for name in (group, time_column))
    dropped, kept = ({source.require(name) for name in names} for names in (drop, keep))
    if clash := (dropped & kept) or {target} & {*dropped, *kept, group, time_column}:
        raise InputError(f"column {min(clash)!r} is named by two options that contradict each other")

    set_aside = {name for name in (group, time_column) if name}
    wanted = [name for name in source.names if name not in dropped - set_aside]
    frame, reading_notes = read_frame(source, wanted, text={target, *({group} - kept if group else ())})
    notes += reading_notes
    described, labels, labelled = read_target(
        pd.Categorical(frame.pop(target)), target, source.dialect, task, positive
    )
    if not labelled.all():
        notes.append(f"Dropped {int((~labelled).sum()):,} row(s) with no label.")
        frame = frame[labelled].reset_index(drop=True)
    if len(frame) < MIN_ROWS:
        raise InputError(f"{source.label}: {len(frame)} labelled row(s) are too few; {MIN_ROWS} is the least")

    groups = _group_numbers(frame[group]) if group else None
    times = _times(frame[time_column], time_column) if time_column else None
    frame = frame.drop(columns=list(set_aside - kept))
    frame = derive(frame) if derive else frame
    identifiers = [name for name in frame.columns if name not in kept and _is_identifier(frame[name])]
    if identifiers:
        notes.append(f"Left out as identifiers: {', '.join(identifiers)} (--keep COLUMN overrides).")
    frame = frame.drop(columns=[*identifiers, *(name for name in frame.columns if frame[name].isna().all())])
    if frame.columns.empty:
        raise InputError(f"{source.label}: no feature columns are left. {' '.join(notes)}".strip())
    return Table(source.label, frame, described, labels, identifiers, groups, times, notes)


def _breast_cancer() -> pd.DataFrame:
    from sklearn.datasets import load_breast_cancer

    bundle = load_breast_cancer(as_frame=True)
    frame: pd.DataFrame = bundle.data.assign(diagnosis=bundle.target_names[bundle.target])
    return frame


def _is_identifier(column: pd.Series[Any]) -> bool:
    """Whether a column is nearly unique text or an integer row counter."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        filled = int(column.count())
        return len(column.cat.categories) >= 0.8 * filled and column.nunique() >= max(MIN_ROWS, 0.8 * filled)
    values, rows = column.to_numpy(), len(column)
    if values.dtype.kind in "iu" and _INDEX_NAME.fullmatch(str(column.name)) and column.is_unique:
        return True  # After sampling or filtering it no longer looks like a counter.
    if values.dtype.kind not in "iu" or (span := int(values.max()) - int(values.min()) + 1) < rows * 0.45:
        return False
    steps = np.diff(values.astype(np.int64))
    if (steps == steps[0]).all() or (np.abs(steps) == 1).mean() > 0.9:  # It may restart in joined files.
        return bool(column.nunique() >= rows * 0.45)
    # A shuffled or sampled counter: measurements in so narrow a span would repeat many times.
    dense = span == rows or rows * rows / (2 * span) >= 20
    return dense and column.is_unique


def _group_numbers(column: pd.Series[Any]) -> NDArray[np.int64]:
    """Number the groups; a row with none is a group of its own."""
    numbers = pd.factorize(column)[0].astype(np.int64)
    alone = numbers < 0
    numbers[alone] = numbers.max() + 1 + np.arange(alone.sum())
    return numbers


def _times(column: pd.Series[Any], name: str) -> NDArray[Any]:
    if missing := int(column.isna().sum()):
        raise InputError(
            f"--time-column: {missing:,} row(s) have no {name!r}, so they cannot be put in order"
        )
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column.to_numpy()
    column = column.cat.remove_unused_categories()
    times = moments(column.cat.categories)
    if times.hasnans:
        raise InputError(
            f"--time-column: {name!r} holds {column.cat.categories[times.isna()][0]!r}; "
            "write times as numbers or as 2024-01-31, whose order of day and month is certain"
        )
    return np.asarray(times.tz_convert(None).to_numpy().astype(np.int64)[column.cat.codes.to_numpy()])

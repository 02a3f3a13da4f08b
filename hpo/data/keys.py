"""Telling a column that names its rows from one that describes them. A key can give the label away."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .cells import Column, word_counts

_LEAST_ROWS = 10  # Fewer can all differ by chance.
TEXT_DISTINCT = 0.8  # Words that repeat so seldom name rows, not categories.
_NUMBER_DISTINCT = 0.95  # A key survives a few repeated rows.
_JOINED_DISTINCT = 0.45  # A counter that restarts in a second file.
_NEARLY_ALL = 0.9  # Of a counter's steps: some rows may have been deleted.
_GLANCE = 1000  # Cells that spare most columns of fractions a full pass.
_FEW_REPEATS = 0.1  # Of those that a measurement would show.
_MANY_REPEATS = 20  # That a measurement would show, for their absence to be no accident.
_EVEN = 0.1  # The furthest that evenly spread numbers stray from a straight line, as a share of their span.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_KEY_WORDS = {"id", "identifier", "idx", "key", "no", "nr", "num", "number", "pk", "rowid", "serial", "uid"}
_INDEX_NAME = re.compile(r"(?i)index|column 1|Unnamed: 0|__index_level_\d+__")  # As pandas saves an index.


def is_key(name: str, column: Column, labels: NDArray[Any]) -> bool:
    """Whether a column is nearly unique text, a counter, or nearly unique whole numbers named as a key."""
    if isinstance(column, pd.Categorical):
        filled = np.count_nonzero(column.codes >= 0)
        least = max(_LEAST_ROWS, TEXT_DISTINCT * filled)
        return bool(np.count_nonzero(word_counts(column)) >= least)
    if (values := _whole_numbers(column)) is None:
        return False
    rows, steps, gaps = len(values), np.diff(values), np.diff(np.unique(values))
    if (distinct := len(gaps) + 1) < _JOINED_DISTINCT * rows:
        return False
    is_named = distinct >= _NUMBER_DISTINCT * rows and _is_named_as_key(name)
    gives_labels = _in_blocks(labels[np.argsort(column, kind="stable")[:rows]])
    if _is_spelled_as_measurement(column) and not (gives_labels and (is_named or labels.dtype.kind != "f")):
        return False
    if is_named and (_is_sorted(steps) or gives_labels or _INDEX_NAME.fullmatch(name)):
        return True
    if (step := np.median(steps)) and (steps == step).mean() > _NEARLY_ALL:
        return True
    # A shuffled or sampled counter: measurements that lie so close together would repeat many times.
    expected = rows / (2 * np.sort(gaps)[: int(_NEARLY_ALL * len(gaps)) + 1].mean())
    is_dense = expected >= _MANY_REPEATS or (gaps == 1).mean() > _NEARLY_ALL
    return bool(is_dense and rows - distinct <= max(1, _FEW_REPEATS * expected))


def may_be_key(column: Column, labels: NDArray[Any]) -> bool:
    """Whether whole numbers rise or fall evenly down a file that holds one class after another.

    That is a key with gaps, which gives the label away, or else a measurement that settles the label.
    """
    if isinstance(column, pd.Categorical) or (values := _whole_numbers(column)) is None:
        return False
    if labels.dtype.kind == "f" or not _is_sorted(np.diff(values)) or not _in_blocks(labels):
        return False
    ordered = np.sort(values)
    line = np.linspace(ordered[0], ordered[-1], len(ordered))
    return bool(np.abs(ordered - line).max() <= _EVEN * np.ptp(ordered))


def _in_blocks(labels: NDArray[Any]) -> bool:
    """Whether classes come one after another, or a regression's labels in order."""
    steps = np.diff(labels)
    if labels.dtype.kind == "f":
        return _is_sorted(steps[steps != 0]) if steps.any() else False
    return bool(np.count_nonzero(steps) <= 2 * (int(labels.max()) + 1))


def _is_spelled_as_measurement(column: NDArray[Any]) -> bool:
    """Whether it holds 1.0 where no gap explains that."""
    return column.dtype.kind == "f" and not np.isnan(column).any()


def _whole_numbers(column: NDArray[Any]) -> NDArray[np.float64] | None:
    """Return the filled cells, if they are whole numbers that are spread widely enough to name the rows."""
    if column.dtype.kind == "f":
        glance = column[:: len(column) // _GLANCE + 1]
        if (glance != np.round(glance))[~np.isnan(glance)].any():
            return None
        column = column[np.isfinite(column)]
    rows = len(column)
    if rows < _LEAST_ROWS or float(column.max()) - float(column.min()) + 1 < _JOINED_DISTINCT * rows:
        return None
    values = column.astype(np.float64)
    return None if (values != np.round(values)).any() else values


def _is_sorted(steps: NDArray[np.float64]) -> bool:
    return bool(max((steps > 0).mean(), (steps < 0).mean()) >= _NUMBER_DISTINCT)


def _is_named_as_key(name: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)] or [""]
    return words[-1] in _KEY_WORDS or words[0] == "id" or bool(_INDEX_NAME.fullmatch(name))

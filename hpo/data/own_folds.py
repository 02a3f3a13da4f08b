"""Folds from the user's own scikit-learn splitter, or from a list of training and validation positions."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from cagen_py.support.errors import InputError, option

from .preparation import Rows
from .table import Table

Splitter = Any  # An object with `split(X, y, groups)`, or pairs of positions.

MAX_FOLDS = 1000


def is_splitter(cv: object) -> bool:
    return not isinstance(cv, str | bytes | type) and (hasattr(cv, "split") or isinstance(cv, Iterable))


def splits_any_rows(cv: Splitter) -> bool:
    """Whether it can divide a part of the table too. A list, or a `PredefinedSplit`, has fixed positions."""
    return hasattr(cv, "split") and not hasattr(cv, "test_fold")


def own_folds(table: Table, cv: Splitter, rows: Rows) -> list[tuple[Rows, Rows]]:
    """Return the training and validation rows of each fold, among `rows`."""
    if splits_any_rows(cv):
        groups = None if table.groups is None else table.groups[rows]
        pairs = _checked(lambda: cv.split(table.as_given(rows), table.labels[rows], groups), len(rows))
        return [(rows[train], rows[valid]) for train, valid in pairs]
    pairs = _checked(lambda: cv.split() if hasattr(cv, "split") else cv, len(table.is_kept))
    row_at = np.where(table.is_kept, np.cumsum(table.is_kept) - 1, -1)
    return [
        (np.intersect1d(row_at[train], rows), np.intersect1d(row_at[valid], rows)) for train, valid in pairs
    ]


def _checked(split: Any, count: int) -> list[tuple[Rows, Rows]]:
    everything = np.arange(count)
    try:
        pairs = [
            (np.sort(everything[train]), np.sort(everything[valid]))
            for train, valid in itertools.islice(split(), MAX_FOLDS + 1)
        ]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"{option('cv')} cannot split {count:,} rows: {error}") from None
    if not 1 <= len(pairs) <= MAX_FOLDS:
        raise InputError(f"{option('cv')} must give 1 to {MAX_FOLDS:,} folds")
    for number, pair in enumerate(pairs, 1):
        if np.intersect1d(*pair).size:
            raise InputError(f"{option('cv')}: fold {number} validates on rows that it trains on")
    return pairs

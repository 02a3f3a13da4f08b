"""From a frame to a float32 matrix. Whatever is learned on the way comes from training rows alone."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .cells import folded, moments

Rows = NDArray[np.intp]
Matrix = NDArray[np.float32]

_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")
_LARGEST = 1e37  # The learners refuse infinity, and XGBoost doubles the largest value for its last bin.


def as_float32(numbers: NDArray[Any]) -> Matrix:
    if numbers.dtype.kind == "f" and numbers.dtype.itemsize > 2:
        numbers = np.clip(numbers, -_LARGEST, _LARGEST)
    return numbers.astype(np.float32, copy=False)


@dataclass
class Preparation:
    """Category codes, and optionally medians and scales. It holds only JSON values, so `asdict` saves it.

    Missing cells and unseen categories are NaN, which all four learners take. With `impute`, a missing
    number is the median, and a missing or unseen category has the code -1.
    """

    columns: list[str]
    categories: dict[str, list[str]] = field(default_factory=dict)
    medians: dict[str, float] = field(default_factory=dict)
    scales: dict[str, list[float]] = field(default_factory=dict)  # Mean and standard deviation.

    @classmethod
    def fit(
        cls, frame: pd.DataFrame, rows: Rows, *, impute: bool = False, scale: bool = False
    ) -> Preparation:
        fitted = cls(list(frame.columns))
        for name in fitted.columns:
            column = frame[name].array
            if isinstance(column, pd.Categorical):
                seen = np.zeros(len(column.categories) + 1, dtype=bool)
                seen[column.codes[rows]] = True
                fitted.categories[name] = column.categories[seen[:-1]].sort_values().tolist()
            if impute and name in fitted.categories:
                fitted.medians[name] = -1.0
            elif impute:
                fitted.medians[name] = _median(fitted._column(frame, name, rows))
            if scale:
                values = fitted._column(frame, name, rows)
                known = values[~np.isnan(values)].astype(np.float64)
                fitted.scales[name] = (
                    [float(known.mean()), float(known.std()) or 1.0] if known.size else [0, 1]
                )
        return fitted

    def only(self, columns: list[str]) -> Preparation:
        learned: list[dict[str, Any]] = [self.categories, self.medians, self.scales]
        return Preparation(
            columns, *({name: one[name] for name in columns if name in one} for one in learned)
        )

    def transform(self, frame: pd.DataFrame, rows: Rows | None = None) -> Matrix:
        # Column by column in memory: that is how it is filled, and how trees read it.
        matrix = np.empty((len(frame if rows is None else rows), len(self.columns)), np.float32, order="F")
        for position, name in enumerate(self.columns):
            matrix[:, position] = self._column(frame, name, slice(None) if rows is None else rows)
        return matrix

    def unseen(self, frame: pd.DataFrame, name: str) -> tuple[pd.Index[str], int]:
        """Return a column's words that are none of its categories, and how many cells hold them."""
        column = pd.Categorical(frame[name]).remove_unused_categories()
        is_new = np.isnan(_codes(self.categories[name], column.categories)[:-1])
        return column.categories[is_new], int(is_new[column.codes[column.codes >= 0]].sum())

    def _column(self, frame: pd.DataFrame, name: str, rows: Rows | slice) -> Matrix:
        if name in self.categories:
            column = pd.Categorical(frame[name])
            values = _codes(self.categories[name], column.categories)[column.codes[rows]]
        else:
            values = as_float32(frame[name].to_numpy()[rows])
        if name in self.medians:
            values = np.where(np.isnan(values), np.float32(self.medians[name]), values)
        if name in self.scales:
            mean, deviation = self.scales[name]
            values = as_float32((values.astype(np.float64) - mean) / deviation)
        return np.asarray(values)


def _median(values: Matrix) -> float:
    ordered = np.sort(values)  # Several times faster than the selection that np.median makes.
    known = int(np.searchsorted(ordered, np.float32("nan")))
    return (float(ordered[(known - 1) // 2]) + float(ordered[known // 2])) / 2 if known else 0.0


def are_dates(words: list[str]) -> bool:
    return bool(words) and all(map(_DATE.fullmatch, words))


def _codes(known: list[str], words: pd.Index[str]) -> Matrix:
    """Return each word's position among the known ones, then one NaN for missing cells to index."""
    index = pd.Index(known, dtype="str")
    codes = index.get_indexer(words)
    if (codes < 0).any():
        key = moments if are_dates(known) else folded
        by_key = pd.Series(np.arange(len(index)), key(index))
        by_key = by_key[~by_key.index.duplicated(keep=False) & by_key.index.notna()]
        codes = np.where(codes < 0, by_key.reindex(key(words), fill_value=-1), codes)
    return np.append(np.where(codes < 0, np.nan, codes), np.nan).astype(np.float32)

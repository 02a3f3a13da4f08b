"""From a frame to a float32 matrix. Whatever is learned on the way comes from training rows alone."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .cells import folded, without_empty_fraction
from .dates import seconds

Rows = NDArray[np.intp]
Matrix = NDArray[np.float32]

_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")
_LARGEST = 1e37  # The learners refuse infinity, and XGBoost doubles the largest value for its last bin.

_EXACT_IN_FLOAT32 = 2**24
_LEAST_GAP = 1e-7  # scikit-learn's trees do not split between values that are closer.
_ROUNDING = 1e-13  # Relative gaps such as that between 0.3 and 0.1 + 0.2, which mean nothing.
_SAMPLED_FRACTIONS, _MOST_LOST = (
    1000,
    0.01,
)  # If so few of a sample merge, a tree loses no split that matters.
# Between knots a rank is interpolated. Whole numbers get more of them, as each may be a code of its own.
_WHOLE_KNOTS, _FRACTION_KNOTS = 4096, 256


def as_float32(numbers: NDArray[Any], order: Literal["K", "C"] = "K") -> Matrix:
    with np.errstate(over="ignore"):
        narrow = numbers.astype(np.float32, order=order)
    return narrow.clip(-_LARGEST, _LARGEST, out=narrow) if numbers.dtype.kind == "f" else narrow


def as_csr(rows: Any) -> Any:
    """Return a copy in 32-bit floats that stores no zero: XGBoost tells a stored zero from an absent one."""
    matrix = sparse.csr_matrix(rows, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    # Building it anew also narrows its indices, as scikit-learn's trees need.
    matrix = sparse.csr_matrix((as_float32(matrix.data), matrix.indices, matrix.indptr), matrix.shape)
    matrix.eliminate_zeros()
    return matrix


def float32_merges(numbers: NDArray[Any]) -> bool:
    """Whether the learners, which take 32-bit floats, would confuse different values of a column.

    Any two whole numbers count, since they may be flags or codes. Of fractions, a few may merge.
    """
    if numbers.itemsize <= 2:
        return False
    distinct, most_lost = _finite_distinct(numbers[:: len(numbers) // _SAMPLED_FRACTIONS + 1]), _MOST_LOST
    if not (distinct % 1).any():
        if np.fmax.reduce(np.abs(numbers), initial=0) <= _EXACT_IN_FLOAT32:
            return False
        distinct, most_lost = _finite_distinct(numbers), 0
    with np.errstate(over="ignore"):
        differ = np.diff(distinct) > _ROUNDING * np.abs(distinct[1:]) * bool(most_lost)
    lost = np.count_nonzero(differ & (np.diff(as_float32(distinct)) <= _LEAST_GAP))
    return bool(lost > most_lost * len(distinct))


def _finite_distinct(numbers: NDArray[Any]) -> NDArray[np.float64]:
    distinct = np.unique(numbers).astype(np.float64)
    return distinct[np.isfinite(distinct)]


def _knots(numbers: NDArray[Any]) -> list[float]:
    """Return the distinct values or, if they are many, evenly ranked ones."""
    knots = _finite_distinct(numbers)
    if len(knots) > (most := _FRACTION_KNOTS if (knots % 1).any() else _WHOLE_KNOTS):
        ordered = np.sort(numbers[np.isfinite(numbers)])
        knots = _finite_distinct(ordered[np.linspace(0, len(ordered) - 1, most).astype(int)])
    return knots.tolist() or [0.0]


@dataclass
class Preparation:
    """Category codes and ranks, and optionally medians and scales. `asdict` saves it as JSON.

    Missing cells and unseen categories are NaN, which all four learners take. With `impute`, a missing
    number is the median, and a missing or unseen category has the code -1.
    """

    columns: list[str]
    categories: dict[str, list[str]] = field(default_factory=dict)
    medians: dict[str, float] = field(default_factory=dict)
    scales: dict[str, list[float]] = field(default_factory=dict)  # Mean and standard deviation.
    ranks: dict[str, list[float]] = field(default_factory=dict)  # The values that have the ranks 0, 1, ...
    # The width of a sparse matrix. Then `columns` is empty if the model takes them all.
    sparse_columns: int = 0

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        rows: Rows,
        *,
        ranked: Collection[str] = (),
        impute: bool = False,
        scale: bool = False,
    ) -> Preparation:
        fitted = cls(list(frame.columns))
        for name in fitted.columns:
            column = frame[name].array
            if isinstance(column, pd.Categorical):
                seen = np.zeros(len(column.categories) + 1, dtype=bool)
                seen[column.codes[rows]] = True
                fitted.categories[name] = column.categories[seen[:-1]].sort_values().tolist()
            elif name in ranked:
                fitted.ranks[name] = _knots(frame[name].to_numpy()[rows])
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
        learned: list[dict[str, Any]] = [self.categories, self.medians, self.scales, self.ranks]
        categories, medians, scales, ranks = (
            {name: one[name] for name in columns if name in one} for one in learned
        )
        return Preparation(columns, categories, medians, scales, ranks)

    def transform(self, frame: pd.DataFrame, rows: Rows | None = None) -> Matrix:
        # Column by column in memory: that is how it is filled, and how trees read it.
        matrix = np.empty((len(frame if rows is None else rows), len(self.columns)), np.float32, order="F")
        for position, name in enumerate(self.columns):
            matrix[:, position] = self._column(frame, name, slice(None) if rows is None else rows)
        return matrix

    def unseen(self, frame: pd.DataFrame, name: str) -> tuple[pd.Index[str], int]:
        """Return a column's words that are none of its categories, and how many cells hold them."""
        column = pd.Categorical(frame[name]).remove_unused_categories()
        is_new = np.isnan(codes_of(self.categories[name], column.categories)[:-1])
        return column.categories[is_new], int(is_new[column.codes[column.codes >= 0]].sum())

    def values(self, frame: pd.DataFrame, name: str, rows: Rows | slice = slice(None)) -> NDArray[Any]:
        """Return a column's numbers as they are, or its categories' codes."""
        if name not in self.categories:
            return np.asarray(frame[name].to_numpy()[rows])
        column = pd.Categorical(frame[name])
        return np.asarray(codes_of(self.categories[name], column.categories)[column.codes[rows]])

    def _column(self, frame: pd.DataFrame, name: str, rows: Rows | slice) -> Matrix:
        values = self.values(frame, name, rows)
        if knots := self.ranks.get(name):
            values = rank_among(values, np.array(knots), np.arange(len(knots))).astype(np.float32)
        elif name not in self.categories:
            values = as_float32(values)
        if name in self.medians:
            values = np.where(np.isnan(values), np.float32(self.medians[name]), values)
        if name in self.scales:
            mean, deviation = self.scales[name]
            values = as_float32((values.astype(np.float64) - mean) / deviation)
        return np.asarray(values)


def rank_among(numbers: NDArray[Any], knots: NDArray[np.float64], ranks: NDArray[Any]) -> NDArray[np.float64]:
    found = np.interp(numbers, knots, ranks, left=-1, right=len(knots))
    return found if len(knots) > 1 else np.where(np.isnan(numbers), np.nan, found)  # One knot loses the gaps.


def _median(values: Matrix) -> float:
    ordered = np.sort(values)  # Several times faster than the selection that np.median makes.
    known = int(np.searchsorted(ordered, np.float32("nan")))
    return (float(ordered[(known - 1) // 2]) + float(ordered[known // 2])) / 2 if known else 0.0


def are_dates(words: list[str]) -> bool:
    return bool(words) and all(map(_DATE.fullmatch, words))


def _match_key(words: pd.Index[str], are_dates: bool) -> pd.Index[Any]:
    """Return what stays of a word when a program has read it as a date or a number, and written it back."""
    return (
        pd.Index(seconds(words))
        if are_dates
        else without_empty_fraction(folded(words)).str.replace(r"^0+(\d+)$", r"\1", regex=True)
    )


def loose_codes(known: list[str]) -> pd.Series[int]:
    """Return the known words' positions, by each key that only one of them has."""
    by_key = pd.Series(np.arange(len(known)), _match_key(pd.Index(known, dtype="str"), are_dates(known)))
    return by_key[~by_key.index.duplicated(keep=False) & by_key.index.notna()]


def codes_of(known: list[str], words: pd.Index[str]) -> Matrix:
    """Return each word's position among the known ones, then one NaN for missing cells to index."""
    codes = pd.Index(known, dtype="str").get_indexer(words)
    if (codes < 0).any():
        loose = loose_codes(known).reindex(_match_key(words, are_dates(known)), fill_value=-1)
        codes = np.where(codes < 0, loose, codes)
    return np.append(np.where(codes < 0, np.nan, codes), np.nan).astype(np.float32)

"""Telling a spreadsheet's row of totals from data."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

TOTALS_NOTE = "Skipped the last row, which holds the columns' totals."
_LEAST_TERMS, _LEAST_TERMS_ALONE = 5, 20  # Fewer could add up to the next number by chance.
_ROUNDING = 1e-4  # A spreadsheet adds the full numbers, and saves them as it shows them.


class Totals:
    """The sums of a table's columns of numbers, as its batches pass."""

    def __init__(self) -> None:
        self._sums: dict[str, float] = defaultdict(float)
        self._terms: Counter[str] = Counter()

    def add(self, columns: Mapping[str, NDArray[Any]]) -> None:
        for name, values in columns.items():
            known = values == values
            with np.errstate(over="ignore", invalid="ignore"):
                self._sums[name] += float(values.sum(dtype=float, where=known))
            self._terms[name] += int(np.count_nonzero(values) - np.count_nonzero(~known))

    def end_with(self, columns: Mapping[str, NDArray[Any]]) -> bool:
        """Take the last batch, and tell whether most numbers of its last row are the sums of those above."""
        last = {name: float(values[-1]) for name, values in columns.items()}
        last = {name: value for name, value in last.items() if value and np.isfinite(value)}
        self.add({name: columns[name][:-1] for name in last})
        sums = [
            name for name, value in last.items() if abs(self._sums[name] - value) <= _ROUNDING * abs(value)
        ]
        terms = _LEAST_TERMS if len(sums) > 1 else _LEAST_TERMS_ALONE
        return 2 * len(sums) > len(last) and any(self._terms[name] >= terms for name in sums)

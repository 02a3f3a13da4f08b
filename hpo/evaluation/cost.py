"""What a booster will take on a table, foreseen from the table alone. It sizes a search without the clock."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.table import Table

# Seconds for a LightGBM tree of 31 leaves on one core of a recent server, while the other cores are busy too.
_PER_ROW, _PER_CELL, _PER_BIN, _PER_COLUMN, _PER_TREE = 55e-9, 2.5e-9, 40e-9, 1.2e-6, 2e-4
_SPARSE_FACTOR = 3  # A column of mostly one value costs by its other cells, but more for each.
_MOST_BINS, _LEAST_IN_BIN = 255, 3
_SAMPLED_ROWS = 500


class BoostingCost(NamedTuple):
    per_row: float  # Of a round, which is a tree for each class.
    fixed: float

    @classmethod
    def of(cls, table: Table) -> BoostingCost:
        cells, bins = _dense_load(table.features) if table.sparse is None else _sparse_load(table.filled[1])
        trees = classes if (classes := len(table.target.classes)) > 2 else 1
        fixed = _PER_TREE + _PER_COLUMN * len(bins) + _PER_BIN * sum(bins)
        return cls(trees * (_PER_ROW + _PER_CELL * cells), trees * fixed)

    def round_seconds(self, rows: float) -> float:
        return self.per_row * rows + self.fixed


def _dense_load(features: pd.DataFrame) -> tuple[float, list[int]]:
    """Return the cells that count in a row, and each column's bins."""
    sample = features.iloc[:: len(features) // _SAMPLED_ROWS + 1]
    counts = [np.bincount(pd.factorize(column.array)[0] + 1) for _, column in sample.items()]
    cells = sum(min(1.0, _SPARSE_FACTOR * (1 - one.max() / len(sample))) for one in counts)
    return cells, [min(_MOST_BINS, len(one)) for one in counts]


def _sparse_load(matrix: Any) -> tuple[float, list[int]]:
    entries = np.bincount(matrix.indices)
    entries = entries[entries > 0]
    values = len(np.unique(matrix.data[:: matrix.nnz // _SAMPLED_ROWS + 1]))
    bins = np.minimum(entries // _LEAST_IN_BIN, min(values, _MOST_BINS)) + 1
    return float(np.minimum(1, _SPARSE_FACTOR * entries / matrix.shape[0]).sum()), bins.tolist()

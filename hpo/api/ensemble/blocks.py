"""Prepared rows, made a block at a time, since their whole matrix is several times the table's size."""

from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpo.data.preparation import Matrix, Preparation, Rows
from hpo.executors.base import checkpoint

_BLOCK_CELLS = 1 << 22


class PreparedRows(lightgbm.Sequence):
    """LightGBM samples single rows, in ascending order, to choose its bins, and then bins slice by slice."""

    def __init__(self, features: pd.DataFrame, preparation: Preparation, rows: Rows) -> None:
        self.features, self.preparation, self.rows = features, preparation, rows
        self.shape = len(rows), len(preparation.columns)
        self.batch_size = _BLOCK_CELLS // self.shape[1] + 1
        self._start, self._block = -1, np.empty(0, np.float32)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int | slice | list[int]) -> NDArray[Any]:
        if isinstance(index, slice | list):
            return self.matrix(index)
        start = index - index % self.batch_size
        if start != self._start:
            self._start, self._block = start, self.matrix(slice(start, start + self.batch_size))
        return np.array(self._block[index - start], np.float64)

    def matrix(self, positions: slice | list[int] = slice(None)) -> Matrix:
        checkpoint()
        return self.preparation.transform(self.features, self.rows[positions])

    def slices(self) -> list[slice]:
        return [slice(start, start + self.batch_size) for start in range(0, len(self), self.batch_size)]

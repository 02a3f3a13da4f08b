"""Hashing rows, a column at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def float_bits(values: NDArray[Any]) -> NDArray[Any]:
    """Adding zero makes -0.0 into 0.0, and fmin makes every NaN alike."""
    return np.asarray(np.fmin(values + 0, np.inf).view(f"u{values.itemsize}"))


def mix_in(hashes: NDArray[np.uint64], cells: NDArray[Any]) -> None:
    hashes += cells
    hashes *= np.uint64(0x9E3779B97F4A7C15)
    hashes ^= hashes >> np.uint64(32)


def sparse_row_hashes(matrix: Any) -> NDArray[np.uint64]:
    """Return for each row of a CSR matrix the sum of its entries' hashes."""
    entries = np.zeros(matrix.nnz + 1, np.uint64)
    for cells in (matrix.indices.astype(np.uint64) + 1, float_bits(matrix.data), np.zeros(1, np.uint64)):
        mix_in(entries[1:], cells)
    return np.asarray(np.diff(entries.cumsum()[matrix.indptr]))

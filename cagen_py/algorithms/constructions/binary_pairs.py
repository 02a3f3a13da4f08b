"""The optimal arrays for pairs of binary columns (Katona; Kleitman and Spencer)."""

import math
from collections.abc import Iterator
from itertools import combinations, count

import numpy as np

from ...model.values import Cells
from .target import Target


def propose(target: Target) -> Iterator[Cells]:
    """With three levels, growth has few enough pairs to add that this can still win."""
    if target.strength == 2 and target.levels[0] <= 3:
        yield binary_pairs(len(target.levels))


def rows_for_binary_pairs(columns: int) -> int:
    return next(rows for rows in count(4) if math.comb(rows - 1, (rows + 1) // 2) >= columns)


def binary_pairs(columns: int) -> Cells:
    """Under a row of zeros, give each column a different majority of ones: any two meet, and neither
    contains the other."""
    rows = rows_for_binary_pairs(columns)
    array = np.zeros((rows, columns), np.int16)
    for column, ones in zip(range(columns), combinations(range(1, rows), (rows + 1) // 2), strict=False):
        array[ones, column] = 1
    return array

"""Arrays that are optimal by construction."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...model.values import Cells
from .binary_pairs import binary_pairs
from .families import arc, arc_size, expand
from .fields import prime_power_factors
from .target import Target


def propose(target: Target) -> Iterator[Cells]:
    """A cell may hold a level that its column lacks; any level will do there."""
    levels, strength = target.levels, target.strength
    if strength == 1:
        yield np.repeat(np.arange(levels[0], dtype=np.int16)[:, None], len(levels), axis=1)
    elif len(levels) <= strength + 1:
        yield zero_sum(levels, strength)
    elif strength == 2 and levels[0] == levels[-1] == 2:
        yield binary_pairs(len(levels))
    elif levels[0] == levels[strength - 1]:
        rows = orthogonal_array(levels[0], len(levels), strength)
        if rows is not None:
            yield rows


def zero_sum(levels: Sequence[int], strength: int) -> Cells:
    """Every tuple of the first t columns, and in one more column their sum."""
    rows = np.zeros((math.prod(levels[:strength]), len(levels)), np.int16)
    for column in range(strength):
        runs = rows.reshape(math.prod(levels[:column]), levels[column], -1, len(levels))
        runs[..., column] = np.arange(levels[column], dtype=np.int16)[:, None]
    if len(levels) > strength:
        rows[:, strength] = rows.sum(axis=1, dtype=np.int32) % levels[strength]
    return rows


def orthogonal_array(level_count: int, columns: int, strength: int) -> Cells | None:
    """MacNeish's product: one orthogonal array for each prime power in the level count, read as digits."""
    orders = prime_power_factors(level_count)
    if any(arc_size(order, strength) < columns for order in orders):
        return None
    rows = np.zeros((1, columns), np.int16)
    for order in orders:
        digits = expand(arc(order, strength)[None, :columns], order)
        rows = (rows[:, None] * order + digits).reshape(-1, columns)
    return rows

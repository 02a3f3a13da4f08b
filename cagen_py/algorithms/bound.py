"""Proven lower bounds on the number of rows.

For many parameters of equal size they are far below the best arrays known. A partial seed is given a row of its
own, though the bound allows that several might share one.
"""

import heapq
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..kernels.jit.vectors import Ints
from ..model.spec import Group
from ..model.values import FREE, Cells
from .constructions.binary_pairs import rows_for_binary_pairs
from .job import Job

# Sets of columns are tried largest first, so later ones seldom raise the bound. These keep it cheap.
_MOST_SETS = 400
_MOST_CELLS_READ = 4_000_000


def bound_from_levels(job: Job) -> int:
    """What the columns that no rule reads need by themselves."""
    bound = max(job.times, len(job.distinct))
    constrained = job.constraints.constrained
    for group in job.groups:
        levels = sorted((job.model.levels[c] for c in group.columns if not constrained[c]), reverse=True)
        bound = max(bound, job.times * math.prod(levels[: group.strength]))
        # Each tuple of the t-2 largest columns has rows of its own, which cover all pairs of the others.
        others = sum(count > 1 for count in levels[max(group.strength - 2, 0) :])
        if group.strength > 1 and others > 1:
            bound = max(bound, math.prod(levels[: group.strength - 2]) * rows_for_binary_pairs(others))
    return bound


def lower_bound(job: Job, rows: Cells) -> int:
    """Bound the rows, given a sound array: the tuples that it holds are just those that the rules allow."""
    bound = bound_from_levels(job)
    if job.constraints.constrained.any() or len(job.distinct):
        for group in job.groups:
            bound = _bound_from_tuples(job, group, rows, bound)
    return bound


def _bound_from_tuples(job: Job, group: Group, rows: Cells, bound: int) -> int:
    """No row holds two tuples of one set of columns, nor two levels of one column."""
    levels = job.constraints.levels
    rows_per_level: dict[int, Ints] = {column: np.zeros(levels[column], np.int64) for column in group.columns}
    sets = max(3, min(_MOST_SETS, _MOST_CELLS_READ // (len(rows) * group.strength)) // len(job.groups))
    by_size = _largest_sets(group, job.constraints.possible_levels().tolist())
    for _, columns in zip(range(sets), by_size, strict=False):
        if bound >= len(rows):
            break
        shape = levels[columns].tolist()
        needed = np.where(_tuple_counts(rows[:, columns], shape) > 0, job.times, 0)
        if len(job.distinct):
            needed = np.maximum(needed, _tuple_counts(job.distinct[:, columns], shape))
        for axis, column in enumerate(columns):
            per_level = needed.reshape(math.prod(shape[:axis]), shape[axis], -1).sum(axis=(0, 2))
            rows_per_level[column] = np.maximum(rows_per_level[column], per_level)
            bound = max(bound, int(rows_per_level[column].sum()))
    return bound


def _tuple_counts(cells: Cells, shape: list[int]) -> Ints:
    numbers = np.zeros(len(cells), np.int64)
    for column, count in zip(cells.T, shape, strict=True):
        numbers = numbers * count + column
    return np.bincount(numbers[(cells != FREE).all(axis=1)], minlength=math.prod(shape))


def _largest_sets(group: Group, levels: Sequence[int]) -> Iterator[list[int]]:
    """Yield the group's sets of columns, those with the most tuples first."""
    order = sorted(group.columns, key=lambda column: -levels[column])
    first = tuple(range(group.strength))
    queue, seen = [(0, first)], {first}
    while queue:
        places = heapq.heappop(queue)[1]
        yield [order[place] for place in places]
        for i, place in enumerate(places):
            moved = (*places[:i], place + 1, *places[i + 1 :])
            if place + 1 < len(order) and place + 1 not in places and moved not in seen:
                seen.add(moved)
                heapq.heappush(queue, (-math.prod(levels[order[p]] for p in moved), moved))

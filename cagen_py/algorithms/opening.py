"""Makes rows that cover much together, to open an array with.

A small array hardly has such rows, since it needs only to be complete at its end. But it has free cells. So rows
are chosen whose set cells spread evenly over each column's levels, and their free cells are filled to even out
those rows alone.
"""

import numpy as np

from ..kernels.jit.vectors import Ints
from ..model.values import FREE, Cells
from .fill import filled
from .job import Job

_SHARE = 4  # One row in so many. A longer opening takes in rows with few free cells.
_WORK_PER_CELL, _WORK_PER_STEP = 2, 20_000  # In the units of `Budget`.
_MOST_CELLS = 1 << 23  # They take some 200 MB.
# With fewer free cells an opening seldom gains, so it is left out where its cost would be felt.
_LEAST_FREE_SHARE, _AMPLE_WORK = 1 / 20, 40_000_000
_WEIGHT_OF_REPEATS = 20  # Against a cell's being set at all.


def with_opening(job: Job, rows: Cells, work: float) -> tuple[Cells, list[int]]:
    """Return the rows with the opening's filled, and its places after the fixed rows. It may cost `work`."""
    fixed, own = rows[: len(job.fixed)], rows[len(job.fixed) :]
    count = -(-len(own) // _SHARE)
    if count < 2 or own.size > _MOST_CELLS or count * (_WORK_PER_STEP + _WORK_PER_CELL * own.size) > work:
        return rows, []
    if work < _AMPLE_WORK and np.count_nonzero(own == FREE) < _LEAST_FREE_SHARE * own.size:
        return rows, []
    places = _most_even(own, np.array(job.model.levels), count)
    rows = rows.copy()
    rows[np.add(places, len(fixed))] = filled(job, own[places])
    return rows, places


def _most_even(rows: Cells, levels: Ints, count: int) -> list[int]:
    """Choose rows greedily. A value costs the more, the more often it is in, and most when past its share."""
    sizes = np.append(levels.repeat(levels), 0)  # The levels of each cell's column. The last cell is free.
    cells = np.where(rows == FREE, -1, rows + (levels.cumsum() - levels))
    shares, uses = -(-count // np.maximum(sizes, 1)), np.zeros_like(sizes)
    costs, places = count * (sizes > 0), list[int]()
    for _ in range(count):
        totals = costs.take(cells).sum(axis=1)
        totals[places] = totals.max() + 1
        places.append(int(totals.argmin()))
        held = cells[places[-1]][cells[places[-1]] >= 0]
        uses[held] += 1
        repeats = uses[held] + count * np.maximum(uses[held] + 1 - shares[held], 0)
        costs[held] = count + _WEIGHT_OF_REPEATS * sizes[held] ** 2 * repeats
    return places

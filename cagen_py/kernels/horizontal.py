"""Horizontal growth: gives the new column a level in each existing row.

FIPOG takes the rows in order (Lei and others, "IPOG: A General Strategy for T-Way Software Testing", 2007).
FIPOG-F always takes the row that gains most, and FIPOG-F2 the row that it estimates to gain most (Forbes and
others, "Refining the In-Parameter-Order Strategy for Constructing Covering Arrays", 2008). A row that would gain
nothing keeps its cell free.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE, Cells
from .constraints import Solver, can_complete
from .jit.runtime import Kernel, helper
from .jit.vectors import Ints, wide
from .tuple_table import Probe, TupleTable, aim, count_gains, cover

INDEXES_FROM_ZERO = True

# Items of `Queue.sizes`.
WAITING, EXTENDED = range(2)


class Tally(NamedTuple):
    uses: Ints  # Of each level so far.
    last_level: Ints
    still_wanted: Ints  # Tuples, each as often as it is still needed.


class Queue(NamedTuple):
    """Rows yet to be extended, as a heap. Gains only fall, so a stale priority is an upper bound."""

    row_cost: int  # The work of counting one row's gains.
    heap: Ints
    sizes: Ints
    priority: NDArray[np.float64]
    extended: Ints  # Rows in the order they were given a level.
    # For FIPOG-F2. Otherwise `estimates` is empty.
    estimates: NDArray[np.float64]  # For each row and level.
    accounted: Ints  # How much of `extended` a row's estimates reflect; -1 before the first.
    tuples_in: NDArray[np.float64]  # How many tuples a new cell forms with so many old ones.


@helper
def _best_level(table: TupleTable, probe: Probe, tally: Tally, solver: Solver, row: Cells) -> int:
    """Return the valid level that gains most, or FREE. Ties go to the least used, then to the next in turn."""
    gains, uses = probe.gains, tally.uses
    while True:
        best_key = 0
        for level in range(table.level_count):
            best_key = max(best_key, (wide(gains[level]) << 31) - uses[level])
        if best_key == 0:
            return FREE
        best = tally.last_level[0]
        while True:
            best = best + 1 if best + 1 < table.level_count else 0
            if (wide(gains[best]) << 31) - uses[best] == best_key:
                break
        row[table.column] = best
        sound = can_complete(solver, row, table.column)
        row[table.column] = FREE
        if sound:
            return int(best)
        gains[best] = 0


@helper
def _commit(table: TupleTable, probe: Probe, tally: Tally, row: Cells, level: int) -> None:
    row[table.column] = level
    tally.uses[level] += 1
    tally.last_level[0] = level
    tally.still_wanted[0] -= probe.gains[level]
    cover(table, probe, level)


@helper
def extend_in_order(
    table: TupleTable,
    probe: Probe,
    tally: Tally,
    solver: Solver,
    rows: Cells,
    start: int,
    stop: int,
    row_cost: int,
    until: int,
) -> int:
    """Take turns until the rows' cost and the solver's work reach `until`, and return the next turn.

    Each row has two. In the first round, those that already have a level are counted. The others follow.
    """
    for turn in range(start, stop):
        is_late = turn >= len(rows)
        row = rows[turn - len(rows) * is_late]
        level = wide(row[table.column])
        if (level == FREE) != is_late:
            continue
        if tally.still_wanted[0] == 0:
            break
        if solver.work[0] > until:
            return turn
        until -= row_cost
        aim(table, probe, row)
        count_gains(table, probe)
        if level == FREE:
            level = _best_level(table, probe, tally, solver, row)
        if level != FREE:
            _commit(table, probe, tally, row, level)
    return stop


@helper
def _comes_first(queue: Queue, a: int, b: int) -> bool:
    return bool(queue.priority[a] > queue.priority[b] or (queue.priority[a] == queue.priority[b] and a < b))


@helper
def _sift_down(queue: Queue) -> None:
    heap, size, at = queue.heap, queue.sizes[WAITING], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and _comes_first(queue, heap[child + 1], heap[child]):
            child += 1
        if not _comes_first(queue, heap[child], heap[at]):
            return
        heap[at], heap[child], at = heap[child], heap[at], child


@helper
def _estimate(table: TupleTable, queue: Queue, rows: Cells, r: int) -> float:
    """Discount a row's gains by the share of its tuples that rows extended since have in common with it."""
    row, estimates, set_cells = rows[r], queue.estimates[r], 0
    for column in table.old_columns:
        set_cells += row[column] != FREE
    for other in queue.extended[queue.accounted[r] : queue.sizes[EXTENDED]]:
        shared = 0
        for column in table.old_columns:
            shared += (rows[other, column] == row[column]) & (row[column] != FREE)
        estimates[rows[other, table.column]] *= 1 - queue.tuples_in[shared] / queue.tuples_in[set_cells]
    queue.accounted[r] = queue.sizes[EXTENDED]
    best = 0.0
    for estimate in estimates:
        best = max(best, estimate)
    return best


@Kernel
def extend_best_first(
    table: TupleTable, probe: Probe, tally: Tally, solver: Solver, rows: Cells, queue: Queue, work: int
) -> bool:
    """Carry on for about so much work. Return True once no row is left to extend."""
    estimating = len(queue.estimates) > 0
    while work > 0:
        if queue.sizes[WAITING] == 0 or tally.still_wanted[0] == 0:
            return True
        r = queue.heap[0]
        # An estimate that would cost more than counting is not worth having.
        since = queue.sizes[EXTENDED] - queue.accounted[r]
        estimate_cost = (since + 2) * (len(table.old_columns) + 4)
        by_estimate = estimating and queue.accounted[r] >= 0 and estimate_cost < 2 * queue.row_cost
        if by_estimate:
            work -= estimate_cost
            queue.priority[r] = _estimate(table, queue, rows, r)
            _sift_down(queue)
            if queue.heap[0] != r:
                continue
        work -= queue.row_cost
        aim(table, probe, rows[r])
        count_gains(table, probe)
        level = _best_level(table, probe, tally, solver, rows[r])
        if level != FREE and not by_estimate:
            if estimating:
                queue.accounted[r] = queue.sizes[EXTENDED]
                for v in range(table.level_count):
                    queue.estimates[r, v] = probe.gains[v]
            queue.priority[r] = probe.gains[level]
            _sift_down(queue)
            if queue.heap[0] != r:
                continue
        if level != FREE:
            _commit(table, probe, tally, rows[r], level)
            queue.extended[queue.sizes[EXTENDED]] = r
            queue.sizes[EXTENDED] += 1
        queue.sizes[WAITING] -= 1
        queue.heap[0] = queue.heap[queue.sizes[WAITING]]
        _sift_down(queue)
    return False

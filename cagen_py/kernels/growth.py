"""Adds column after column: plans its table, then grows horizontally, then vertically.

It is one kernel because a narrow column takes less time than a call from Python. It stops when it has done its
share of work or needs something from the driver, and carries on from `progress` when it is called again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import Cells
from .constraints import Solver
from .horizontal import Tally, extend_in_order
from .jit.runtime import Kernel, helper
from .jit.vectors import Ints, Words, wide
from .tuple_table import PACKED, ROW_COST, TUPLES, Probe, TupleTable, fits, plan, want_all
from .vertical import (
    BLOCK,
    DONE,
    LEVEL,
    NO_SLOTS_YET,
    OUT_OF_SLOTS,
    PAUSED,
    ROW_COUNT,
    SLOT_COUNT,
    WORK,
    RowIndex,
    cover_the_rest,
)

INDEXES_FROM_ZERO = True

# Further reasons to stop: the table in `summary` needs larger arrays; it is the turn of `extend_best_first`.
OUT_OF_TABLE, BEST_FIRST = OUT_OF_SLOTS + 1, OUT_OF_SLOTS + 2

# Items of `Growth.progress`, and the stages of a column.
COLUMNS_DONE, STAGE, TURN = range(3)
_PLANNING, _HORIZONTAL, _VERTICAL = range(3)
# Overheads in the units of `Budget`: of a row however few its tuples, and of a column.
WORK_PER_ROW = 100
_WORK_PER_COLUMN = 50_000


class Growth(NamedTuple):
    columns: Ints  # The last is the first to be added.
    levels: Ints
    in_order: bool  # Whether free cells are extended here, as FIPOG does.
    progress: Ints
    planned_span: NDArray[np.float64]
    summary: NDArray[np.float64]
    span: Ints
    counter_planes: int
    wanted: Words
    probe: Probe
    tally: Tally
    row_index: RowIndex


@helper
def table_of(growth: Growth) -> TupleTable:
    """Return the table of the column at hand, once it is planned."""
    new, packed = len(growth.columns) - 1 - wide(growth.progress[COLUMNS_DONE]), int(growth.summary[PACKED])
    return TupleTable(
        wide(growth.columns[new]),
        wide(growth.levels[new]),
        growth.columns[new + 1 :],
        growth.levels[new + 1 :],
        packed,
        len(growth.span) - 2 - packed,
        growth.span,
        growth.counter_planes,
        growth.wanted,
    )


@helper
def _begin_column(growth: Growth, table: TupleTable) -> None:
    tally, cursor = growth.tally, growth.row_index.cursor
    for j in range(len(growth.span)):
        for m in range(len(table.old_columns) + 1):
            growth.span[j, m] = int(growth.planned_span[j, m])
    want_all(table, growth.probe, growth.row_index.times)
    for level in range(table.level_count):
        tally.uses[level] = 0
    tally.last_level[0] = table.level_count - 1
    tally.still_wanted[0] = int(growth.summary[TUPLES]) * growth.row_index.times
    cursor[LEVEL], cursor[BLOCK], cursor[SLOT_COUNT] = 0, 0, NO_SLOTS_YET


@Kernel
def add_columns(growth: Growth, solver: Solver, rows: Cells, work: int) -> int:
    """Carry on for about so much work, and say why it stopped. Spare rows must be all FREE."""
    progress, summary, cursor, tally = growth.progress, growth.summary, growth.row_index.cursor, growth.tally
    limit = cursor[WORK] + solver.work[0] + work
    while progress[COLUMNS_DONE] < len(growth.columns):
        if progress[STAGE] == _PLANNING:
            new = len(growth.columns) - 1 - progress[COLUMNS_DONE]
            plan(growth.levels[new + 1 :], growth.levels[new], growth.planned_span, summary)
            if not fits(summary, growth.counter_planes, growth.wanted, growth.probe):
                return OUT_OF_TABLE
        table = table_of(growth)
        if progress[STAGE] == _PLANNING:
            _begin_column(growth, table)
            progress[STAGE], progress[TURN] = _HORIZONTAL, 0
        if progress[STAGE] == _HORIZONTAL:
            count, row_cost = cursor[ROW_COUNT], int(summary[ROW_COST]) + WORK_PER_ROW
            turns, until = count * (1 + growth.in_order), limit - cursor[WORK]
            progress[TURN] = extend_in_order(
                table, growth.probe, tally, solver, rows[:count], progress[TURN], turns, row_cost, until
            )
            if progress[TURN] < turns:
                return PAUSED
            cursor[WORK] += count * row_cost + _WORK_PER_COLUMN
            progress[STAGE] = _VERTICAL
            if not growth.in_order:
                return BEST_FIRST
        if tally.still_wanted[0]:
            outcome = cover_the_rest(table, growth.row_index, solver, rows, limit)
            if outcome != DONE:
                return outcome
        progress[COLUMNS_DONE], progress[STAGE] = progress[COLUMNS_DONE] + 1, _PLANNING
    return DONE

"""Drives growth by rows."""

import numpy as np

from ...kernels import row_growth
from ...kernels.cell_sets import CellOrder
from ...kernels.clauses import ClauseSearch
from ...kernels.jit.vectors import LANES, VECTOR_BITS, Words, empty_vectors
from ...kernels.primitives import random_state
from ...kernels.sat import NONE
from ...model.values import FREE, Cells
from ...support import limits
from ...support.progress import Pace
from .layout import Layout

_PLAIN_SECONDS_PER_CELL = 3e-3
_MANY_CLASHES = 8


def grow_by_rows(layout: Layout, pace: Pace) -> Cells:
    """Return a sound array of full rows, which starts with the job's fixed rows."""
    order, clauses = layout.order, layout.clauses()
    clauses.sat.random[:] = random_state(layout.job.seed)
    for kernel in (row_growth.mark_clashes, row_growth.want_tuples, row_growth.grow_row):
        kernel.expect(_PLAIN_SECONDS_PER_CELL * len(order.literal) ** (order.strength - 1))
    compatible = _compatible(layout, pace)
    if order.strength == 3:  # This finds every impossible pair, each of which would be part of many triples.
        _grown(layout, order._replace(strength=2), clauses, compatible, pace)
    return _grown(layout, order, clauses, compatible, pace)


def _compatible(layout: Layout, pace: Pace) -> Words:
    clashes, cells = layout.job.constraints.clashes, np.arange(layout.cell_count)
    limits.require_memory(len(cells) ** 2 / 8, f"linking {len(cells):,} values by rules")
    compatible, cell_of = layout.cell_sets(len(cells), full=True), np.zeros(len(clashes), np.int32)
    cell_of[layout.known_as[layout.known_as != NONE]] = cells[layout.known_as != NONE]
    for part in pace.slices(len(cells)):
        row_growth.mark_clashes(clashes, layout.known_as, cell_of, compatible, cells[part])
    return compatible


def _grown(layout: Layout, order: CellOrder, clauses: ClauseSearch, compatible: Words, pace: Pace) -> Cells:
    table, fixed = _new_table(layout, order, compatible), layout.job.fixed
    tops = np.arange(1, len(order.literal))
    for part in pace.slices(len(tops), 1, lambda done: f"listing tuples: {done / len(tops):.0%}"):
        row_growth.want_tuples(order, table, clauses, tops[part])
    rows, outcome = list[Cells](), row_growth.GROWN
    while outcome != row_growth.DONE:
        pace.report(f"growing: {len(rows):,} rows")
        given = len(rows) < len(fixed)
        row = fixed[len(rows)].copy() if given else np.full(fixed.shape[1], FREE, np.int16)
        if (outcome := row_growth.grow_row(order, table, clauses, row, given)) == row_growth.GROWN:
            rows.append(row)
            if len(rows).bit_count() == 1:
                limits.require_memory(4 * len(rows) * row.nbytes, f"more than {len(rows):,} rows")
    pace.growth_work += int(table.work[0])
    return np.array(rows)


def _new_table(layout: Layout, order: CellOrder, compatible: Words) -> row_growth.Wanted:
    count, below = len(order.literal), order.column_start
    words = -(-below // VECTOR_BITS) * LANES  # Of the tails below each cell.
    if order.strength == 2:
        offset, sizes, heads = np.zeros(1, np.int64), words, np.ones(count, np.int64)
    else:
        offset = np.cumsum(words) - words
        sizes, heads = offset[below], below
    limits.require_memory(4 * float(sizes.sum()) + 2 * float(heads.sum()), f"strength {order.strength}")
    held, open_ = layout.cell_sets(2)
    return row_growth.Wanted(
        compatible,
        has_rivals=np.array(
            [count - int(np.bitwise_count(cells).sum()) >= _MANY_CLASHES for cells in compatible]
        ),
        block=np.cumsum(sizes) - sizes,
        offset=offset,
        first_head=np.cumsum(heads) - heads,
        length=np.zeros(heads.sum(), np.int16),
        live=np.zeros((count, -(-heads.max() // 32)), np.uint32),
        wanted=empty_vectors(int(sizes.sum()) // LANES),
        lowest_top=np.ones(1, np.int64),
        work=np.zeros(1, np.int64),
        held=held,
        open=open_,
    )

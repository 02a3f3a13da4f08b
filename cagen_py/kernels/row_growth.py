"""Growth by rows: each starts from the hardest tuple that is wanted, and takes in as many others as fit.

After AETG (Cohen and others, 1997). As in Sammy (Fekete, Keldenich, Krupke and Perk, 2025), a row is a partial
assignment under unit propagation, and a tuple is only found impossible when it is tried.

A tuple is a head of two cells, top > middle, and a tail in a lower column. Each head has a bit for each tail:

    wanted[block[top] + offset[middle] :][: LANES * length[first_head[top] + middle]]

Lengths shrink as tuples are covered, and those that last have low tails. Bit `middle` of `live[top]` says that
the length is not yet zero.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import Cells
from .cell_sets import CellOrder, read_cells
from .clauses import ClauseSearch, level_in
from .jit.runtime import Kernel, helper, subroutine
from .jit.vectors import (
    LANES,
    VECTOR_BITS,
    Ints,
    Words,
    any_bit,
    bit_counts,
    lane_sum,
    load,
    lowest_bit,
    splat,
    store,
    wide,
)
from .primitives import clear_bit, has_bit, random_below, set_bit
from .sat import ASSUMED, NONE, READ, TRAIL, WORK, Literals, assume, consequences, retract, settle, solve

GROWN, PAUSED, DONE = range(3)
_MOST_REFUSALS = 4  # Tuples of one cell that the solver may turn down in one row.
_SEEDS_PER_CALL = 256  # Impossible tuples between returns to the driver.


class Wanted(NamedTuple):
    compatible: Words  # For each cell, those not known to clash with it.
    has_rivals: NDArray[np.bool_]  # Whether it clashes with many.
    block: Ints
    offset: Ints
    first_head: Ints
    length: NDArray[np.int16]
    live: Words
    wanted: Words
    lowest_top: Ints  # One item: no tuple with a lower top is wanted.
    work: Ints  # One item, in the units of `Budget`.
    # The row at hand.
    held: Words
    open: Words  # Cells that propagation has not ruled out.


@Kernel
def mark_clashes(clashes: Words, known_as: Ints, cell_of: Literals, compatible: Words, cells: Ints) -> None:
    """Clear from `compatible` what `clashes` has, in whose numbering each cell is `known_as` another, or NONE."""
    for cell in cells:
        for word in range(clashes.shape[1] if known_as[cell] != NONE else 0):
            bits = wide(clashes[known_as[cell], word])
            while bits:
                other = wide(cell_of[32 * word + lowest_bit(bits)])
                if other:
                    clear_bit(compatible[cell], other)
                bits &= bits - 1


@helper
def _tails(table: Wanted, top: int, middle: int) -> slice:
    start = table.block[top] + table.offset[middle]
    return slice(start, start + LANES * wide(table.length[table.first_head[top] + middle]))


@helper
def _trim(table: Wanted, top: int, middle: int) -> None:
    tails = table.wanted[_tails(table, top, middle)]
    end = len(tails)
    while end and not any_bit(load(tails, end - LANES)):
        end -= LANES
    table.length[table.first_head[top] + middle] = end // LANES
    if end == 0:
        clear_bit(table.live[top], middle)


@Kernel
def want_tuples(order: CellOrder, table: Wanted, clauses: ClauseSearch, tops: Ints) -> None:
    """Want every tuple with these tops that propagation does not rule out."""
    sat, pairs = clauses.sat, order.strength == 2
    for top in tops:
        retract(sat, 0)
        assume(sat, wide(order.literal[top]))
        for middle in range(0 if pairs else 1, 1 if pairs else order.column_start[top]):
            if not has_bit(table.compatible[top], middle):
                continue
            retract(sat, 1)
            assume(sat, wide(order.literal[middle]))
            if not solve(sat, clauses.model[:0]):
                continue
            end = order.column_start[top if pairs else middle]
            table.length[table.first_head[top] + middle] = (end + VECTOR_BITS - 1) // VECTOR_BITS
            tails = table.wanted[_tails(table, top, middle)]
            for word in range(len(tails)):
                below_end = (1 << min(max(end - 32 * word, 0), 32)) - 1
                tails[word] = wide(table.compatible[top, word] & table.compatible[middle, word]) & below_end
            clear_bit(tails, 0)
            for literal in sat.trail[consequences(sat)]:
                if order.cell_of[literal ^ 1] < end:
                    clear_bit(tails, wide(order.cell_of[literal ^ 1]))
            set_bit(table.live[top], middle)
            _trim(table, top, middle)


@subroutine
def _take(order: CellOrder, table: Wanted, clauses: ClauseSearch, top: int, middle: int, tail: int) -> bool:
    """Add these cells to the row if the rules allow, and note what follows from all that it holds."""
    sat, before = clauses.sat, clauses.sat.counters[ASSUMED]
    for cell in (top, middle, tail):
        if not has_bit(table.held, cell):
            assume(sat, wide(order.literal[cell]))
    if not settle(sat, clauses.model):
        retract(sat, before)
        return False
    for literal in sat.trail[sat.counters[READ] : sat.counters[TRAIL]]:
        set_bit(table.held, wide(order.cell_of[literal]))
        clear_bit(table.open, wide(order.cell_of[literal ^ 1]))
    set_bit(table.open, 0)
    sat.counters[READ] = sat.counters[TRAIL]
    return True


@helper
def _first_bit(words: Words) -> int:
    for word in range(len(words)):
        if words[word]:
            return 32 * word + lowest_bit(wide(words[word]))
    return NONE


@helper
def _seed_row(order: CellOrder, table: Wanted, clauses: ClauseSearch) -> int:
    """Put the first wanted tuple into the blank row, and forget those before it that prove impossible."""
    for _ in range(_SEEDS_PER_CALL):
        top = table.lowest_top[0]
        if top == len(order.literal):
            return DONE
        middle = _first_bit(table.live[top])
        if middle == NONE:
            table.lowest_top[0] += 1
            continue
        tail = _first_bit(table.wanted[_tails(table, top, middle)])
        if _take(order, table, clauses, top, middle, tail):
            return GROWN
        clear_bit(table.wanted[_tails(table, top, middle)], tail)
        _trim(table, top, middle)
        if middle == 0:
            clear_bit(table.compatible[top], tail)
            clear_bit(table.compatible[tail], top)
    return PAUSED


@helper
def _gain(table: Wanted, top: int) -> int:
    counts, vectors = splat(0), 0
    for word in range(table.live.shape[1]):
        middles = wide(table.live[top, word] & table.held[word])
        while middles:
            tails = table.wanted[_tails(table, top, 32 * word + lowest_bit(middles))]
            for at in range(0, len(tails), LANES):
                counts = counts + bit_counts(load(tails, at) & load(table.held, at))
            vectors += len(tails) // LANES
            middles &= middles - 1
    table.work[0] += 10 + 8 * vectors  # With the passes of `_pack` and `_cover`.
    return lane_sum(counts)


@helper
def _pack(order: CellOrder, table: Wanted, clauses: ClauseSearch, top: int) -> None:
    """Add wanted tuples with this top whose lower cells are not all decided."""
    refusals = 0
    for word in range(table.live.shape[1]):
        middles = wide(table.live[top, word] & table.open[word])
        while middles:
            middle = 32 * word + lowest_bit(middles)
            middles &= middles - 1
            tails = table.wanted[_tails(table, top, middle)]
            for at in range(0, len(tails), LANES):
                fitting, head_held = load(tails, at) & load(table.open, at), has_bit(table.held, middle)
                if not any_bit(fitting & ~load(table.held, at) if head_held else fitting):
                    continue
                for lane in range(at, at + LANES):
                    bits = wide(tails[lane] & table.open[lane])
                    while bits and has_bit(table.open, middle):
                        tail = 32 * lane + lowest_bit(bits)
                        if not (has_bit(table.held, tail) and has_bit(table.held, middle)):
                            refusals += not _take(order, table, clauses, top, middle, tail)
                            if refusals == _MOST_REFUSALS:
                                return
                        bits &= (bits - 1) & wide(table.open[lane])


@helper
def _best_rival(table: Wanted, cell: int, gain: int, first: int) -> int:
    """Return what gains most of the cell and the open cells from `first` on that it would rule out.

    So a group of Boolean options that exclude each other is decided like one parameter.
    """
    best = cell
    for word in range(first >> 5, (len(table.live) + 31) >> 5):
        rivals = wide(table.open[word] & ~table.compatible[cell, word])
        while rivals:
            rival, rivals = 32 * word + lowest_bit(rivals), rivals & (rivals - 1)
            if first <= rival < len(table.live) and not has_bit(table.held, rival):
                its_gain = _gain(table, rival)
                if its_gain > gain:
                    best, gain = rival, its_gain
    table.work[0] += len(table.open)
    return best


@helper
def _decide_column(order: CellOrder, table: Wanted, clauses: ClauseSearch, first: int, end: int) -> None:
    """Give the column the cell that gains most. If none gains, it stays open to later tuples."""
    while True:
        best, most, start = NONE, 0, random_below(clauses.sat.random, end - first)
        for i in range(end - first):
            cell = first + (start + i) % (end - first)
            if has_bit(table.open, cell) and not has_bit(table.held, cell):
                gain = _gain(table, cell)
                if gain > most:
                    best, most = cell, gain
        if best == NONE:
            break
        if table.has_rivals[best]:
            best = _best_rival(table, best, most, end)
        if not _take(order, table, clauses, best, 0, 0):
            clear_bit(table.open, best)
    for cell in range(first, end):
        if has_bit(table.open, cell):
            _pack(order, table, clauses, cell)


@helper
def _cover(order: CellOrder, table: Wanted) -> None:
    for top in range(table.lowest_top[0], len(order.literal)):
        for word in range(table.live.shape[1] if has_bit(table.held, top) else 0):
            middles = wide(table.live[top, word] & table.held[word])
            while middles:
                middle = 32 * word + lowest_bit(middles)
                tails = table.wanted[_tails(table, top, middle)]
                for at in range(0, len(tails), LANES):
                    store(tails, at, load(tails, at) & ~load(table.held, at))
                _trim(table, top, middle)
                middles &= middles - 1


@Kernel
def grow_row(order: CellOrder, table: Wanted, clauses: ClauseSearch, row: Cells, given: bool) -> int:
    """Fill a row. If it is `given`, it keeps its set cells and is filled even though nothing is wanted."""
    sat, before = clauses.sat, clauses.sat.counters[WORK]
    retract(sat, 0)
    for word in range(len(table.held)):
        table.held[word], table.open[word] = word == 0, 0xFFFFFFFF
    if given:
        for column in range(len(row)):
            if row[column] >= 0:
                assume(sat, wide(clauses.literal[clauses.first_literal[column] + row[column]]))
        _take(order, table, clauses, 0, 0, 0)
    else:
        outcome = _seed_row(order, table, clauses)
        if outcome != GROWN:
            return outcome
    first = 1
    for end in range(2, len(order.literal) + 1):
        if end == len(order.literal) or order.column_start[end] == end:
            _decide_column(order, table, clauses, first, end)
            first = end
    read_cells(order, clauses.model, table.held)
    _cover(order, table)
    for column in range(len(row)):
        row[column] = level_in(clauses, clauses.model, column)
    table.work[0] += sat.counters[WORK] - before + 10 * len(row)
    return GROWN

"""Vertical growth: puts each tuple that is still wanted into free cells of a row, or else into a new row.

Lei and others, "IPOG: A General Strategy for T-Way Software Testing", 2007. The index of rows is our own.

The new column's levels are dealt with one at a time. The rows that could take a tuple with that level each get
a slot, and each group of 512 slots has one vector per plane:

    | holds cell 0 | holds cell 1 | .. | column 0 is free | .. | rules bar cell 0 | .. |

ANDing a tuple's planes leaves the rows that hold it, or that have room for it.
"""

from typing import NamedTuple

from ..model.values import FREE, Cells
from .constraints import UNCONSTRAINED, Solver, accepts, is_possible
from .jit.runtime import Kernel, helper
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
from .primitives import set_bit
from .tuple_table import TupleTable, first_prefix, next_prefix

DONE, PAUSED, OUT_OF_ROWS, OUT_OF_SLOTS = range(4)

# Items of `RowIndex.cursor`.
ROW_COUNT, LEVEL, BLOCK, SLOT_COUNT, WORK = range(5)
NO_SLOTS_YET = -1
# Lines of `RowIndex.lanes`.
HOLDS, IS_FREE, BARRED = range(3)
_WORK_PER_STEP = 8  # Unpacking or placing a tuple takes a few such steps, in the units of `Budget`.


class RowIndex(NamedTuple):
    cursor: Ints
    prefix_positions: Ints
    prefix_levels: Ints
    columns: Ints  # Of the tuple at hand: the new column, the prefix, then the packed cells.
    levels: Ints
    lanes: Ints  # Where its cells' planes are. BARRED is 0 if no rule could bar the cell.
    times: int  # How many rows must hold each tuple.
    free_plane: int
    barred_plane: int
    planes: int
    slots: Words
    row_in: Ints
    candidates: Words


@helper
def _slot_bit(index: RowIndex, plane: int, slot: int) -> int:
    return (slot // VECTOR_BITS * index.planes + plane) * VECTOR_BITS + slot % VECTOR_BITS


@helper
def _add_slot(index: RowIndex, solver: Solver, rows: Cells, r: int) -> int:
    slot = int(index.cursor[SLOT_COUNT])
    index.cursor[SLOT_COUNT] += 1
    index.row_in[slot] = r
    if slot % VECTOR_BITS == 0:
        for plane in range(index.planes):
            store(index.slots, _slot_bit(index, plane, slot) >> 5, splat(0))
    first = _slot_bit(index, 0, slot)
    for column in range(rows.shape[1]):
        level = rows[r, column]
        plane = index.free_plane + column if level == FREE else solver.first_cell[column] + level
        set_bit(index.slots, first + plane * VECTOR_BITS)
    return slot


@helper
def _bar_clashes(index: RowIndex, solver: Solver, cell: int, group: int) -> None:
    """Bar every cell that clashes with `cell` from the group's rows that hold it."""
    base = group * index.planes * LANES
    holders = load(index.slots, base + cell * LANES)
    if any_bit(holders):
        for word in range(solver.clashes.shape[1]):
            bits = wide(solver.clashes[cell, word])
            while bits:
                at = base + (index.barred_plane + 32 * word + lowest_bit(bits)) * LANES
                store(index.slots, at, load(index.slots, at) | holders)
                bits &= bits - 1


@helper
def _index_rows(table: TupleTable, index: RowIndex, solver: Solver, rows: Cells) -> bool:
    """Give slots to the rows that hold the present level, then to those whose new cell is free."""
    index.cursor[SLOT_COUNT] = 0
    for turn in range(2):
        level = FREE if turn else index.cursor[LEVEL]
        for r in range(index.cursor[ROW_COUNT]):
            if rows[r, table.column] == level:
                # A full row only matters for counting how often a tuple is held already.
                matters = level == FREE or index.times > 1
                for column in table.old_columns:
                    matters |= rows[r, column] == FREE
                if matters:
                    if index.cursor[SLOT_COUNT] == len(index.row_in):
                        return False
                    _add_slot(index, solver, rows, r)
    for group in range((index.cursor[SLOT_COUNT] + VECTOR_BITS - 1) // VECTOR_BITS):
        for cell in range(len(solver.clashes)):
            _bar_clashes(index, solver, cell, group)
    return True


@helper
def _holders(index: RowIndex, base: int) -> Words:
    holders = ~splat(0)
    for i in range(len(index.columns)):
        holders = holders & load(index.slots, base + index.lanes[HOLDS, i])
    return holders


@helper
def _find_room(index: RowIndex, solver: Solver, rows: Cells, groups: int) -> int:
    """Return the first slot whose row can take the tuple and does not hold it yet, or -1."""
    for group in range(groups):
        base = group * index.planes * LANES
        room = ~splat(0)
        for i in range(len(index.columns)):
            free = load(index.slots, base + index.lanes[IS_FREE, i])
            if index.lanes[BARRED, i]:
                free = free & ~load(index.slots, base + index.lanes[BARRED, i])
            room = room & (free | load(index.slots, base + index.lanes[HOLDS, i]))
        if not any_bit(room):
            continue
        store(index.candidates, 0, room & ~_holders(index, base))
        for word in range(LANES):
            bits = wide(index.candidates[word])
            while bits:
                slot = group * VECTOR_BITS + 32 * word + lowest_bit(bits)
                if accepts(solver, rows[index.row_in[slot]], index.columns, index.levels, len(index.columns)):
                    return slot
                bits &= bits - 1
    return -1


@helper
def _place(index: RowIndex, solver: Solver, rows: Cells) -> None:
    """Put the tuple at hand into as many more rows as it needs."""
    groups = (index.cursor[SLOT_COUNT] + VECTOR_BITS - 1) // VECTOR_BITS
    for i in range(len(index.columns)):
        column = index.columns[i]
        cell = solver.first_cell[column] + index.levels[i]
        index.lanes[HOLDS, i], index.lanes[IS_FREE, i] = cell * LANES, (index.free_plane + column) * LANES
        index.lanes[BARRED, i] = (
            (index.barred_plane + cell) * LANES if solver.component[column] != UNCONSTRAINED else 0
        )
    held = splat(0)
    for group in range(groups):
        held = held + bit_counts(_holders(index, group * index.planes * LANES))
    for _ in range(index.times - lane_sum(held)):
        slot = _find_room(index, solver, rows, groups)
        if slot < 0:
            slot = _add_slot(index, solver, rows, index.cursor[ROW_COUNT])
            index.cursor[ROW_COUNT] += 1
        row = rows[index.row_in[slot]]
        for i in range(len(index.columns)):
            column = index.columns[i]
            if row[column] == FREE:
                row[column] = index.levels[i]
                cell = solver.first_cell[column] + index.levels[i]
                set_bit(index.slots, _slot_bit(index, cell, slot))
                free_bit = _slot_bit(index, index.free_plane + column, slot)
                index.slots[free_bit >> 5] ^= 1 << (free_bit & 31)
                if solver.component[column] != UNCONSTRAINED:
                    _bar_clashes(index, solver, cell, slot // VECTOR_BITS)


@helper
def _unpack(table: TupleTable, index: RowIndex, bit: int) -> None:
    """Set the tuple's packed cells from its bit in the block."""
    span = table.span
    for j in range(table.packed, 0, -1):
        m, size = 0, len(table.old_columns)
        while size > 1:
            half = size >> 1
            m += half if span[j, m + half] <= bit else 0
            size -= half
        bit -= span[j, m]
        level = bit if j == 1 else bit // span[j - 1, m]
        bit -= level * span[j - 1, m]
        index.columns[table.prefix + j], index.levels[table.prefix + j] = table.old_columns[m], level


@Kernel
def cover_the_rest(table: TupleTable, index: RowIndex, solver: Solver, rows: Cells, work: int) -> int:
    """Carry on from the cursor for about so much work, and say why it stopped. Spare rows must be all FREE."""
    cursor, positions = index.cursor, index.prefix_positions
    limit = cursor[WORK] + solver.work[0] + work
    while cursor[LEVEL] < table.level_count:
        if cursor[BLOCK] == 0:
            first_prefix(table, positions, index.prefix_levels)
        words = (table.span[table.packed, positions[0]] + 31) >> 5
        prefix_checked = False
        for word in range(words):
            at = cursor[BLOCK] + word * table.level_count + cursor[LEVEL]
            if table.wanted[at] and not prefix_checked:
                prefix_checked = True
                index.columns[0], index.levels[0] = table.column, cursor[LEVEL]
                for i in range(table.prefix):
                    index.columns[i + 1] = table.old_columns[positions[i]]
                    index.levels[i + 1] = index.prefix_levels[i]
                if not is_possible(solver, index.columns, index.levels, table.prefix + 1):
                    break
            while table.wanted[at]:
                _unpack(table, index, 32 * word + lowest_bit(table.wanted[at]))
                if is_possible(solver, index.columns, index.levels, len(index.columns)):
                    if cursor[WORK] + solver.work[0] > limit:
                        return PAUSED
                    if cursor[SLOT_COUNT] == NO_SLOTS_YET:
                        cursor[WORK] += _WORK_PER_STEP * (cursor[ROW_COUNT] // 4)
                        if not _index_rows(table, index, solver, rows):
                            return OUT_OF_SLOTS
                    if cursor[SLOT_COUNT] + index.times > len(index.row_in):
                        return OUT_OF_SLOTS
                    if cursor[ROW_COUNT] + index.times > len(rows):
                        return OUT_OF_ROWS
                    _place(index, solver, rows)
                    cursor[WORK] += _WORK_PER_STEP * index.times * (10 + cursor[SLOT_COUNT] // VECTOR_BITS)
                cursor[WORK] += _WORK_PER_STEP * 2
                table.wanted[at] &= table.wanted[at] - 1
        cursor[BLOCK] += table.span[table.packed + 1, positions[0]]
        if not next_prefix(table, positions, index.prefix_levels):
            cursor[LEVEL], cursor[BLOCK], cursor[SLOT_COUNT] = cursor[LEVEL] + 1, 0, NO_SLOTS_YET
        cursor[WORK] += _WORK_PER_STEP * (1 + words // 8)
        if cursor[WORK] + solver.work[0] > limit:
            return PAUSED
    return DONE

"""Vertical growth: puts each tuple that is still wanted into free cells of a row, or else into a new row.

Lei and others, "IPOG: A General Strategy for T-Way Software Testing", 2007. The index of rows is our own.

The new column's levels are dealt with one at a time. The rows that could take a tuple with that level each get
a slot, which is a bit in each of these planes:

    | holds cell 0 | holds cell 1 | .. | column 0 is set | .. | rules bar cell 0 | .. |

ANDing a tuple's planes leaves the rows that hold it, or that have room for it. Tuples come in order, so one has
most of its cells in common with the one before. Shortlist i keeps the words in which some row had room for the
first i cells. Rows only ever lose room, so it stays good for as long as those cells are the same.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE, Cells
from .constraints import UNCONSTRAINED, Solver, accepts, is_possible
from .jit.runtime import helper
from .jit.vectors import LANES, Ints, any_bit, load, lowest_bit, splat, wide
from .tuple_table import TupleTable, first_prefix, next_prefix

INDEXES_FROM_ZERO = True

SLOTS_PER_WORD = 63  # Words stay positive, as Python's integers do.

DONE, PAUSED, OUT_OF_ROWS, OUT_OF_SLOTS = range(4)

# Items of `RowIndex.cursor`.
ROW_COUNT, LEVEL, BLOCK, SLOT_COUNT, WORK, LISTED = range(6)
NO_SLOTS_YET = -1
# Lines of `RowIndex.planes`.
HOLDS, IS_SET, BARRED = range(3)
_WORK_PER_STEP = 8  # Unpacking or placing a tuple takes a few such steps, in the units of `Budget`.
_SLOTS_PER_STEP = 512


class RowIndex(NamedTuple):
    cursor: Ints
    prefix_positions: Ints
    prefix_levels: Ints
    columns: Ints  # Of the tuple at hand: the new column, the prefix, then the packed cells, highest first.
    levels: Ints
    planes: Ints  # Of its cells. BARRED is 0 if no rule could bar the cell.
    times: int  # How many rows must hold each tuple.
    set_plane: int
    barred_plane: int
    slots: Ints  # By plane and word.
    row_in: Ints
    shortlists: Ints  # Each entry is a word's number and its bits. The first LISTED cells have one.
    list_sizes: Ints
    is_indexed: NDArray[np.bool_]  # For each column. Its planes are filled in when a tuple first needs them.
    full_through: NDArray[np.int32]  # For each row, how many of the oldest columns are known to be set.


@helper
def _add_slot(index: RowIndex, r: int) -> int:
    slot = wide(index.cursor[SLOT_COUNT])
    word, bit = slot // SLOTS_PER_WORD, 1 << slot % SLOTS_PER_WORD
    index.cursor[SLOT_COUNT] += 1
    index.row_in[slot] = r
    for i in range(index.cursor[LISTED] + 1):
        size = index.list_sizes[i]
        if size == 0 or index.shortlists[i, size - 1, 0] != word:
            index.shortlists[i, size, 0], index.shortlists[i, size, 1] = word, 0
            size += 1
        index.shortlists[i, size - 1, 1] |= bit
        index.list_sizes[i] = size
    return slot


@helper
def _bar_clashes(index: RowIndex, solver: Solver, cell: int, word: int) -> None:
    """Bar every cell that clashes with `cell` from the word's rows that hold it."""
    holders = index.slots[cell, word]
    for part in range(solver.clashes.shape[1] if holders else 0):
        bits = wide(solver.clashes[cell, part])
        while bits:
            index.slots[index.barred_plane + 32 * part + lowest_bit(bits), word] |= holders
            bits &= bits - 1


@helper
def _index_column(index: RowIndex, solver: Solver, rows: Cells, column: int) -> None:
    first_cell, slots = solver.first_cell[column], index.slots
    for word in range(index.list_sizes[0]):
        for cell in range(first_cell, first_cell + solver.levels[column]):
            slots[cell, word] = 0
        first, is_set = word * SLOTS_PER_WORD, 0
        for i in range(min(SLOTS_PER_WORD, index.cursor[SLOT_COUNT] - first)):
            level = rows[index.row_in[first + i], column]
            if level != FREE:
                slots[first_cell + level, word] |= 1 << i
                is_set |= 1 << i
        slots[index.set_plane + column, word] = is_set
    index.is_indexed[column] = True


@helper
def _is_full(table: TupleTable, index: RowIndex, rows: Cells, r: int) -> bool:
    left = len(table.old_columns) - index.full_through[r]
    while left and rows[r, table.old_columns[left - 1]] != FREE:
        left -= 1
    index.full_through[r] = len(table.old_columns) - left
    return bool(left == 0)


@helper
def _index_rows(table: TupleTable, index: RowIndex, solver: Solver, rows: Cells) -> bool:
    """Give slots to the rows that hold the present level, then to those whose new cell is free."""
    index.cursor[SLOT_COUNT], index.cursor[LISTED], index.list_sizes[0] = 0, 0, 0
    for turn in range(2):
        level = FREE if turn else index.cursor[LEVEL]
        for r in range(index.cursor[ROW_COUNT]):
            # A full row only matters for counting how often a tuple is held already.
            if rows[r, table.column] == level and (
                turn or index.times > 1 or not _is_full(table, index, rows, r)
            ):
                if index.cursor[SLOT_COUNT] == len(index.row_in):
                    return False
                _add_slot(index, r)
    for column in range(rows.shape[1]):
        index.is_indexed[column] = False
        if solver.component[column] != UNCONSTRAINED:
            _index_column(index, solver, rows, column)
    for cell in range(len(solver.clashes)):
        for word in range(index.list_sizes[0]):
            index.slots[index.barred_plane + cell, word] = 0
    for cell in range(len(solver.clashes)):
        for word in range(index.list_sizes[0]):
            _bar_clashes(index, solver, cell, word)
    return True


@helper
def _room(index: RowIndex, i: int, word: int) -> int:
    """Return the word's rows that hold the tuple's i-th cell, or could."""
    taken = index.slots[index.planes[IS_SET, i], word]
    if index.planes[BARRED, i]:
        taken |= index.slots[index.planes[BARRED, i], word]
    return wide(index.slots[index.planes[HOLDS, i], word] | ~taken)


@helper
def _holders(index: RowIndex, word: int) -> int:
    holders = -1
    for i in range(len(index.columns)):
        holders &= wide(index.slots[index.planes[HOLDS, i], word])
    return holders


@helper
def _shortlist(index: RowIndex, solver: Solver, rows: Cells) -> None:
    """Bring the shortlists up to the tuple at hand."""
    lists, planes = index.shortlists, index.planes
    for i in range(len(index.columns)):
        column = index.columns[i]
        cell = solver.first_cell[column] + index.levels[i]
        if i < index.cursor[LISTED] and cell == planes[HOLDS, i]:
            continue
        if not index.is_indexed[column]:
            _index_column(index, solver, rows, column)
        planes[HOLDS, i], planes[IS_SET, i] = cell, index.set_plane + column
        planes[BARRED, i] = index.barred_plane + cell if solver.component[column] != UNCONSTRAINED else 0
        size = 0
        for entry in range(index.list_sizes[i]):
            word = lists[i, entry, 0]
            bits = lists[i, entry, 1] & _room(index, i, word)
            lists[i + 1, size, 0], lists[i + 1, size, 1] = word, bits
            size += bits != 0
        index.cursor[LISTED], index.list_sizes[i + 1] = i + 1, size


@helper
def _find_room(index: RowIndex, solver: Solver, rows: Cells) -> int:
    """Return the first slot whose row can take the tuple and does not hold it yet, or -1."""
    strength = len(index.columns)
    for entry in range(index.list_sizes[strength]):
        word = wide(index.shortlists[strength, entry, 0])
        bits = wide(index.shortlists[strength, entry, 1]) & ~_holders(index, word)
        for i in range(strength):
            bits &= _room(index, i, word)
        while bits:
            slot = word * SLOTS_PER_WORD + lowest_bit(bits)
            if accepts(solver, rows[index.row_in[slot]], index.columns, index.levels, strength):
                return slot
            bits &= bits - 1
    return -1


@helper
def _place(index: RowIndex, solver: Solver, rows: Cells) -> None:
    """Put the tuple at hand into as many more rows as it needs."""
    _shortlist(index, solver, rows)
    strength, needed = len(index.columns), index.times
    for entry in range(index.list_sizes[strength]):
        bits = _holders(index, index.shortlists[strength, entry, 0])
        while bits and needed:
            bits, needed = bits & (bits - 1), needed - 1
    for _ in range(needed):
        slot = _find_room(index, solver, rows)
        if slot < 0:
            slot = _add_slot(index, index.cursor[ROW_COUNT])
            for plane in range(len(index.slots) if slot % SLOTS_PER_WORD == 0 else 0):
                index.slots[plane, slot // SLOTS_PER_WORD] = 0
            index.cursor[ROW_COUNT] += 1
        row, word, bit = rows[index.row_in[slot]], slot // SLOTS_PER_WORD, 1 << slot % SLOTS_PER_WORD
        for i in range(strength):
            if row[index.columns[i]] == FREE:
                row[index.columns[i]] = index.levels[i]
                index.slots[index.planes[HOLDS, i], word] |= bit
                index.slots[index.planes[IS_SET, i], word] |= bit
                if index.planes[BARRED, i]:
                    _bar_clashes(index, solver, index.planes[HOLDS, i], word)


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
        place = len(index.columns) - j
        index.columns[place], index.levels[place] = table.old_columns[m], level


@helper
def cover_the_rest(table: TupleTable, index: RowIndex, solver: Solver, rows: Cells, limit: int) -> int:
    """Carry on from the cursor until all work reaches `limit`, and say why it stopped."""
    cursor, positions = index.cursor, index.prefix_positions
    while cursor[LEVEL] < table.level_count:
        if cursor[BLOCK] == 0:
            first_prefix(table, positions, index.prefix_levels)
        words = (table.span[table.packed, positions[0]] + 31) >> 5
        prefix_checked = False
        width, left = table.span[table.packed + 1, positions[0]], splat(0)
        for lane in range(0, width if table.level_count < LANES else 0, LANES):
            left = left | load(table.wanted, cursor[BLOCK] + lane)
        for word in range(
            words if table.level_count >= LANES or any_bit(left) else 0
        ):  # Most blocks are empty.
            at = cursor[BLOCK] + word * table.level_count + cursor[LEVEL]
            if table.wanted[at] and not prefix_checked:
                prefix_checked = True
                index.columns[0], index.levels[0] = table.column, cursor[LEVEL]
                for i in range(table.prefix):
                    index.columns[table.prefix - i] = table.old_columns[positions[i]]
                    index.levels[table.prefix - i] = index.prefix_levels[i]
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
                    cursor[WORK] += (
                        _WORK_PER_STEP * index.times * (10 + cursor[SLOT_COUNT] // _SLOTS_PER_STEP)
                    )
                cursor[WORK] += _WORK_PER_STEP * 2
                table.wanted[at] &= table.wanted[at] - 1
        cursor[BLOCK] += width
        if not next_prefix(table, positions, index.prefix_levels):
            cursor[LEVEL], cursor[BLOCK], cursor[SLOT_COUNT] = cursor[LEVEL] + 1, 0, NO_SLOTS_YET
        cursor[WORK] += _WORK_PER_STEP * (1 + words // 8)
        if cursor[WORK] + solver.work[0] > limit:
            return PAUSED
    return DONE

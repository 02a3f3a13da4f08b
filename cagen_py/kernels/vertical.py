"""Vertical growth: puts each tuple that is still wanted into free cells of a row, or else into a new row.

The new column's levels are dealt with one at a time. The rows that could take a tuple with that level each get
a slot, and each group of 512 slots has one vector per plane:

    | holds cell 0 | holds cell 1 | .. | column 0 is free | .. | rules bar cell 0 | .. |

ANDing a tuple's planes leaves the rows that hold it, or that have room for it.
"""

from __future__ import annotations

from typing import NamedTuple

from ..model.values import FREE
from .constraints import TRUE, Rules, accepts, is_possible
from .jit.runtime import Kernel, helper
from .jit.vectors import (
    LANES,
    VECTOR_BITS,
    Cells,
    Ints,
    Words,
    any_bit,
    bit_counts,
    lane_sum,
    load,
    lowest_bit,
    set_bit,
    splat,
    store,
    wide,
)
from .tuple_bits import Table, first_prefix, next_prefix

DONE, PAUSED, OUT_OF_ROWS, OUT_OF_SLOTS = range(4)

# Items of `Shelf.cursor`.
ROW_COUNT, LEVEL, BLOCK, SLOT_COUNT = range(4)
NO_SLOTS_YET = -1


class Shelf(NamedTuple):
    cursor: Ints
    prefix_positions: Ints
    prefix_levels: Ints
    columns: Ints  # Of the tuple at hand: the new column, the prefix, then the packed cells.
    levels: Ints
    lanes: Ints  # Where its cells' "holds", "free" and "bar" planes are. 0 if no rule could bar one.
    times: int  # How many rows must hold each tuple.
    free_plane: int
    barred_plane: int
    planes: int
    slots: Words
    row_in: Ints
    candidates: Words


@helper
def _slot_bit(shelf: Shelf, plane: int, slot: int) -> int:
    return (slot // VECTOR_BITS * shelf.planes + plane) * VECTOR_BITS + slot % VECTOR_BITS


@helper
def _add_slot(shelf: Shelf, rules: Rules, rows: Cells, r: int) -> int:
    slot = int(shelf.cursor[SLOT_COUNT])
    shelf.cursor[SLOT_COUNT] += 1
    shelf.row_in[slot] = r
    if slot % VECTOR_BITS == 0:
        for plane in range(shelf.planes):
            store(shelf.slots, _slot_bit(shelf, plane, slot) >> 5, splat(0))
    first = _slot_bit(shelf, 0, slot)
    for column in range(rows.shape[1]):
        level = rows[r, column]
        plane = shelf.free_plane + column if level == FREE else rules.first_cell[column] + level
        set_bit(shelf.slots, first + plane * VECTOR_BITS)
    return slot


@helper
def _bar_clashes(shelf: Shelf, rules: Rules, cell: int, group: int) -> None:
    """Bar every cell that clashes with `cell` from the group's rows that hold it."""
    base = group * shelf.planes * LANES
    holders = load(shelf.slots, base + cell * LANES)
    if any_bit(holders):
        for word in range(rules.clashes.shape[1]):
            bits = wide(rules.clashes[cell, word])
            while bits:
                at = base + (shelf.barred_plane + 32 * word + lowest_bit(bits)) * LANES
                store(shelf.slots, at, load(shelf.slots, at) | holders)
                bits &= bits - 1


@helper
def _stock(table: Table, shelf: Shelf, rules: Rules, rows: Cells) -> bool:
    """Give slots to the rows that hold the present level, then to those whose new cell is free."""
    shelf.cursor[SLOT_COUNT] = 0
    for turn in range(2):
        level = FREE if turn else shelf.cursor[LEVEL]
        for r in range(shelf.cursor[ROW_COUNT]):
            if rows[r, table.column] == level:
                # A full row only matters for counting how often a tuple is held already.
                matters = level == FREE or shelf.times > 1
                for column in table.old_columns:
                    matters |= rows[r, column] == FREE
                if matters:
                    if shelf.cursor[SLOT_COUNT] == len(shelf.row_in):
                        return False
                    _add_slot(shelf, rules, rows, r)
    for group in range((shelf.cursor[SLOT_COUNT] + VECTOR_BITS - 1) // VECTOR_BITS):
        for cell in range(len(rules.clashes)):
            _bar_clashes(shelf, rules, cell, group)
    return True


@helper
def _holders(shelf: Shelf, base: int) -> Words:
    holders = ~splat(0)
    for i in range(len(shelf.columns)):
        holders = holders & load(shelf.slots, base + shelf.lanes[0, i])
    return holders


@helper
def _find_room(shelf: Shelf, rules: Rules, rows: Cells, groups: int) -> int:
    """Return the first slot whose row can take the tuple and does not hold it yet, or -1."""
    for group in range(groups):
        base = group * shelf.planes * LANES
        room = ~splat(0)
        for i in range(len(shelf.columns)):
            free = load(shelf.slots, base + shelf.lanes[1, i])
            if shelf.lanes[2, i]:
                free = free & ~load(shelf.slots, base + shelf.lanes[2, i])
            room = room & (free | load(shelf.slots, base + shelf.lanes[0, i]))
        if not any_bit(room):
            continue
        store(shelf.candidates, 0, room & ~_holders(shelf, base))
        for word in range(LANES):
            bits = wide(shelf.candidates[word])
            while bits:
                slot = group * VECTOR_BITS + 32 * word + lowest_bit(bits)
                if accepts(rules, rows[shelf.row_in[slot]], shelf.columns, shelf.levels, len(shelf.columns)):
                    return slot
                bits &= bits - 1
    return -1


@helper
def _place(shelf: Shelf, rules: Rules, rows: Cells) -> None:
    """Put the tuple at hand into as many more rows as it needs."""
    groups = (shelf.cursor[SLOT_COUNT] + VECTOR_BITS - 1) // VECTOR_BITS
    for i in range(len(shelf.columns)):
        column = shelf.columns[i]
        cell = rules.first_cell[column] + shelf.levels[i]
        shelf.lanes[0, i], shelf.lanes[1, i] = cell * LANES, (shelf.free_plane + column) * LANES
        shelf.lanes[2, i] = (shelf.barred_plane + cell) * LANES if rules.root[column] != TRUE else 0
    held = splat(0)
    for group in range(groups):
        held = held + bit_counts(_holders(shelf, group * shelf.planes * LANES))
    for _ in range(shelf.times - lane_sum(held)):
        slot = _find_room(shelf, rules, rows, groups)
        if slot < 0:
            slot = _add_slot(shelf, rules, rows, shelf.cursor[ROW_COUNT])
            shelf.cursor[ROW_COUNT] += 1
        row = rows[shelf.row_in[slot]]
        for i in range(len(shelf.columns)):
            column = shelf.columns[i]
            if row[column] == FREE:
                row[column] = shelf.levels[i]
                cell = rules.first_cell[column] + shelf.levels[i]
                set_bit(shelf.slots, _slot_bit(shelf, cell, slot))
                free_bit = _slot_bit(shelf, shelf.free_plane + column, slot)
                shelf.slots[free_bit >> 5] ^= 1 << (free_bit & 31)
                if rules.root[column] != TRUE:
                    _bar_clashes(shelf, rules, cell, slot // VECTOR_BITS)


@helper
def _unpack(table: Table, shelf: Shelf, bit: int) -> None:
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
        shelf.columns[table.prefix + j], shelf.levels[table.prefix + j] = table.old_columns[m], level


@Kernel
def cover_the_rest(table: Table, shelf: Shelf, rules: Rules, rows: Cells, work: int) -> int:
    """Carry on from the cursor for about `work` steps, and say why it stopped. Spare rows must be all FREE."""
    cursor, positions = shelf.cursor, shelf.prefix_positions
    work_done = rules.seen[TRUE : TRUE + 1]  # Looking up rules counts towards the same work.
    limit = work_done[0] + work
    while cursor[LEVEL] < table.level_count:
        if cursor[BLOCK] == 0:
            first_prefix(table, positions, shelf.prefix_levels)
        words = (table.span[table.packed, positions[0]] + 31) >> 5
        prefix_checked = False
        for word in range(words):
            at = cursor[BLOCK] + word * table.level_count + cursor[LEVEL]
            if table.wanted[at] and not prefix_checked:
                prefix_checked = True
                shelf.columns[0], shelf.levels[0] = table.column, cursor[LEVEL]
                for i in range(table.prefix):
                    shelf.columns[i + 1] = table.old_columns[positions[i]]
                    shelf.levels[i + 1] = shelf.prefix_levels[i]
                if not is_possible(rules, shelf.columns, shelf.levels, table.prefix + 1):
                    break
            while table.wanted[at]:
                _unpack(table, shelf, 32 * word + lowest_bit(table.wanted[at]))
                if is_possible(rules, shelf.columns, shelf.levels, len(shelf.columns)):
                    if work_done[0] > limit:
                        return PAUSED
                    if cursor[SLOT_COUNT] == NO_SLOTS_YET:
                        work_done[0] += cursor[ROW_COUNT] // 4
                        if not _stock(table, shelf, rules, rows):
                            return OUT_OF_SLOTS
                    if cursor[SLOT_COUNT] + shelf.times > len(shelf.row_in):
                        return OUT_OF_SLOTS
                    if cursor[ROW_COUNT] + shelf.times > len(rows):
                        return OUT_OF_ROWS
                    _place(shelf, rules, rows)
                    work_done[0] += shelf.times * (10 + cursor[SLOT_COUNT] // 512)
                work_done[0] += 2
                table.wanted[at] &= table.wanted[at] - 1
        cursor[BLOCK] += table.span[table.packed + 1, positions[0]]
        if not next_prefix(table, positions, shelf.prefix_levels):
            cursor[LEVEL], cursor[BLOCK], cursor[SLOT_COUNT] = cursor[LEVEL] + 1, 0, NO_SLOTS_YET
        work_done[0] += 1 + words // 8
        if work_done[0] > limit:
            return PAUSED
    return DONE

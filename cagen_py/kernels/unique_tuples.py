"""Finds the tuples that only one row holds, with no counter for any tuple.

A tuple of row r is unique if every other row lacks one of its cells: it is a hitting set. So cells are picked
one at a time, while `holders[depth]` keeps the other rows that hold all picks so far. Any one of those rows must
lack a later pick, so only the cells that the nearest of them lacks need to be tried next. The last pick is never
tried: the holders strike their cells from the options, and what remains completes a unique tuple.

Cells are numbered from the rarest to the commonest, so unique tuples turn up early, which is often all that the
caller wants to know. One more cell is in every row. It pads the tuples of weaker groups.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .jit.runtime import helper, subroutine
from .jit.vectors import (
    LANES,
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
from .primitives import clear_bit, has_bit, set_bit

Tuples = NDArray[np.int32]  # The cells of each.

# Items of `RowSets.counters`.
FOUND, ROWS_LEFT, WORK = range(3)


class RowSets(NamedTuple):
    rows_of: Words  # For each cell, the rows that hold it.
    cells_of: Words  # For each row, its cells.
    padding: int  # The cell that is in every row.
    group_cells: Words
    group_strength: Ints
    key: Ints  # For each cell. A tuple's keys add up to its place in `extra_weight`, which others may share.
    extra_weight: NDArray[np.uint16]  # A tuple's weight is one more than this.
    counters: Ints
    found: Tuples
    # For each depth.
    holders: Words  # At depth 0, the rows that are left.
    options: Words  # The cells that later picks may take,
    branches: Words  # and those that the next pick has yet to try.
    picks: NDArray[np.int32]


@helper
def long_word(words: Words, at: int) -> int:
    return wide(words[at]) | wide(words[at + 1]) << 32


@helper
def weight_place(sets: RowSets, cells: NDArray[np.int32]) -> int:
    place = 0
    for cell in cells:
        place += sets.key[cell]
    return int(place & (len(sets.extra_weight) - 1))


@helper
def weight_of(sets: RowSets, cells: NDArray[np.int32]) -> int:
    return 1 + wide(sets.extra_weight[weight_place(sets, cells)])


@helper
def holds(sets: RowSets, r: int, cells: NDArray[np.int32]) -> bool:
    held = True
    for cell in cells:
        held &= has_bit(sets.cells_of[r], cell)
    return held


@helper
def is_unique(sets: RowSets, r: int, cells: NDArray[np.int32]) -> bool:
    """Tell whether row r holds the tuple, and no other does."""
    unique, at, others = holds(sets, r, cells), 0, sets.holders[0]
    clear_bit(others, r)
    while unique and at < len(others):
        rows = load(others, at)
        for cell in cells:
            rows = rows & load(sets.rows_of[cell], at)
        unique, at = not any_bit(rows), at + LANES
    set_bit(others, r)
    sets.counters[WORK] += 10 + len(cells) * (1 + at // LANES)
    return unique


@helper
def _first_cell(cells: Words, at: int) -> int:
    """Return the lowest cell from the long word with cell `at` on, or -1."""
    for word in range(at >> 6 << 1, len(cells), 2):
        bits = long_word(cells, word)
        if bits:
            return 32 * word + lowest_bit(bits)
    return -1


@helper
def _count_lacking(options: Words, cells: Words) -> int:
    counts = splat(0)
    for at in range(0, len(options), LANES):
        counts = counts + bit_counts(load(options, at) & ~load(cells, at))
    return lane_sum(counts)


@helper
def _choose_branches(sets: RowSets, depth: int, picks_left: int) -> None:
    """Branch on what a near holder lacks. The more branches there are, the longer a nearer one is looked for."""
    options, holders = sets.options[depth], sets.holders[depth]
    nearest, fewest, looked_at, word, bits = -1, 1 << 15, 0, -2, 0
    while (bits or word + 2 < len(holders)) and 2.0 * looked_at < float(fewest) ** (picks_left - 1):
        if bits:
            other = 32 * word + lowest_bit(bits)
            bits, looked_at = bits & (bits - 1), looked_at + 1
            count = _count_lacking(options, sets.cells_of[other])
            nearest = other if count < fewest else nearest
            fewest = min(fewest, count)
        else:
            word += 2
            bits = long_word(holders, word)
    for at in range(0, len(options), LANES):
        store(sets.branches[depth], at, load(options, at))
        if nearest >= 0:
            store(sets.branches[depth], at, load(options, at) & ~load(sets.cells_of[nearest], at))
    sets.counters[WORK] += 40 + 2 * word + looked_at * (6 + len(options) // 4)


@helper
def _complete(sets: RowSets, depth: int, limit: int) -> int:
    """Add to `found` the unique tuples that one more cell makes of the picks, and return their weight."""
    holders, with_pick, cells_of = sets.holders[depth], sets.rows_of[sets.picks[depth]], sets.cells_of
    left, weight, work = sets.options[depth + 1], 0, 20
    for at in range(0, len(left), LANES):
        options, word = load(sets.options[depth], at), 0
        while word < len(holders) and any_bit(options):
            if word % LANES == 0 and not any_bit(load(holders, word) & load(with_pick, word)):
                word, work = word + LANES, work + 2
                continue
            bits = long_word(holders, word) & long_word(with_pick, word)
            while bits:
                options = options & ~load(cells_of[32 * word + lowest_bit(bits)], at)
                bits &= bits - 1
                work += 2
            word, work = word + 2, work + 5
        if any_bit(options):
            store(left, at, options)
            for word in range(at, at + LANES, 2):
                bits = long_word(left, word)
                while bits and weight < limit:
                    cells = sets.found[sets.counters[FOUND]]
                    for i in range(len(cells)):
                        cells[i] = sets.picks[i] if i <= depth else sets.padding
                    cells[depth + 1] = 32 * word + lowest_bit(bits)
                    bits &= bits - 1
                    sets.counters[FOUND] += 1
                    weight += weight_of(sets, cells) if sets.counters[FOUND] < len(sets.found) else limit
                    work += 20
    sets.counters[WORK] += work
    return weight


@subroutine
def find_unique(sets: RowSets, r: int, changed: Words, limit: int) -> int:
    """Set `found` to row r's unique tuples that have one of the changed cells, and return their weight.

    It stops early, with a weight of `limit` or more, once they weigh that much or fill `found`.
    """
    weight, sets.counters[FOUND] = 0, 0
    clear_bit(sets.holders[0], r)
    for group in range(len(sets.group_strength)):
        strength = sets.group_strength[group]
        sets.counters[WORK] += 10 + len(changed) // 2
        for at in range(0, len(changed), LANES):
            options = load(sets.cells_of[r], at) & load(sets.group_cells[group], at)
            store(sets.options[0], at, options)
            store(sets.branches[0], at, options & load(changed, at))
            if strength == 1:
                store(sets.options[0], at, options & load(changed, at))
                store(sets.branches[0], at, splat(0))
        if strength == 1:  # A pair, with the cell that is in every row.
            set_bit(sets.branches[0], sets.padding)
            strength = 2
        depth, sets.picks[0], is_new = 0, 0, _count_lacking(sets.options[0], changed) == 0
        is_new &= sets.group_strength[group] > 1
        while depth >= 0 and weight < limit:
            if is_new:
                _choose_branches(sets, depth, strength - depth)
            cell = sets.picks[depth] = _first_cell(sets.branches[depth], sets.picks[depth])
            is_new = False
            if cell < 0:
                depth -= 1
                continue
            clear_bit(sets.branches[depth], cell)
            clear_bit(sets.options[depth], cell)
            if depth + 2 == strength:
                weight += _complete(sets, depth, limit - weight)
                continue
            for at in range(0, sets.holders.shape[1], LANES):
                store(
                    sets.holders[depth + 1], at, load(sets.holders[depth], at) & load(sets.rows_of[cell], at)
                )
            for at in range(0, len(changed), LANES):
                store(sets.options[depth + 1], at, load(sets.options[depth], at))
            depth, is_new = depth + 1, True
            sets.picks[depth] = 0
            sets.counters[WORK] += sets.holders.shape[1] // 8
    set_bit(sets.holders[0], r)
    return weight

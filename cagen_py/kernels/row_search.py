"""Local search with no count for each tuple: drops a row, then forces what is missing into the others.

After CAmpactor (Zhao and others, 2023), with the weights of Morris, "The Breakout Method for Escaping from Local
Minima", 1993. Each step takes a missing tuple at random. Propagating it gives every row a least cost, the solver
repairs the cheapest rows around it, and the best of those is taken. Rows are models of the clauses throughout.

The array is kept as bits twice, `held[row]` of cells and `holders[cell]` of rows. ORing the rows that hold a
head shows which of its tails are held never, once or more often, 512 at a time. That keeps `loss` up to date:
for each cell of each row, the weight of the tuples with that cell which no other row holds.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .cell_sets import CellOrder, read_cells
from .clauses import ClauseSearch
from .jit.runtime import Kernel, helper, subroutine
from .jit.vectors import LANES, Ints, Words, any_bit, load, lowest_bit, splat, store, wide
from .primitives import clear_bit, has_bit, random_below, set_bit
from .sat import (
    ASSUMED,
    NONE,
    PRICE_COLUMN,
    WORK,
    Assignment,
    Literals,
    Sat,
    assume,
    consequences,
    retract,
    solve,
)

# Items of `RowSearch.counters`. Cells are entered into `loss` one by one before the first step.
ENTERED, STEP, MISSING, WEIGHED, FLIPS, ROWS_LEFT, BEST_ROWS, WORK_DONE, WORK_AT_BEST = range(9)
WEIGHT = 3  # A tuple is kept as its cells in rising order, and then its weight.
DROPPED = 1 << 62  # As a row's `tabu_until`.
_PINNED_LOSS = 1 << 30  # Of a cell that a seed row sets.
_BARRED = 1 << 60  # A row's cost.
_TABU_COST = 1 << 28
_MOST_WEIGHT = 1 << 12


class Tactics(NamedTuple):
    min_tenure: int  # Steps for which a changed row is tabu, and
    tenure_spread: int  # a random number below this on top.
    repairs: int  # Rows that the solver tries in one step.
    steps_per_weighing: int


class RowSearch(NamedTuple):
    models: Assignment  # For each row.
    best: Assignment  # The last in which nothing was missing,
    in_best: NDArray[np.bool_]  # and which rows were left then.
    held: Words  # After the rows comes one that holds every cell.
    holders: Words
    pinned: Words  # For each seed row.
    loss: NDArray[np.int32]  # By cell and row.
    missing: NDArray[np.int32]
    weighed: NDArray[np.int32]  # A hash table of the tuples whose weight is above 1.
    tabu_until: Ints
    counters: Ints
    tactics: Tactics
    # Scratch space.
    cost: Ints
    flips: Literals  # The literals that the best move makes true.
    among: Words
    bits: Words  # Two vectors.


@helper
def _slot(search: RowSearch, low: int, middle: int, high: int) -> int:
    """Return where the tuple is among the weighed, or else the empty place for it."""
    table, mask = search.weighed, len(search.weighed) - 1
    slot = (low * 2654435761 + middle * 2246822519 + high * 3266489917 >> 11) & mask
    while table[slot, WEIGHT] and (
        table[slot, 0] != low or table[slot, 1] != middle or table[slot, 2] != high
    ):
        slot = (slot + 1) & mask
    return slot


@helper
def _credit(search: RowSearch, a: int, b: int, c: int, r: int, sign: int) -> None:
    """Add the tuple's weight to row r's loss, or take it off. With no row, list it as missing."""
    low, high = min(a, b, c), max(a, b, c)
    middle, counters = a + b + c - low - high, search.counters
    weight = (
        max(1, wide(search.weighed[_slot(search, low, middle, high), WEIGHT])) if counters[WEIGHED] else 1
    )
    if r != NONE:
        for cell in (a, b, c):
            search.loss[cell, r] += sign * weight * (cell != 0)
    elif counters[MISSING] < len(search.missing):  # Once it is full, the search ends.
        entry = search.missing[counters[MISSING]]
        entry[0], entry[1], entry[2], entry[WEIGHT] = low, middle, high, weight
        counters[MISSING] += 1


@helper
def _recount_head(search: RowSearch, a: int, b: int, first_tail: int, r: int, sign: int) -> int:
    """Account for the head's tuples that row r gains (sign 1) or loses (-1). Return the work."""
    held, among, work = search.held, search.among, 4
    for word in range(len(among)):
        among[word] = search.holders[a, word] & search.holders[b, word]
    for at in range(first_tail // (32 * LANES) * LANES, held.shape[1], LANES):
        tails, once, twice = load(held[r], at), splat(0), splat(0)
        for word in range(len(among)):
            rows = wide(among[word])
            while rows:
                cells = load(held[32 * word + lowest_bit(rows)], at)
                once, twice, rows, work = once | cells, twice | (once & cells), rows & (rows - 1), work + 1
            work += 2
            if not any_bit(tails & ~twice):
                break
        is_entry = r == len(held) - 1
        rare = (tails & once if is_entry else tails) & ~twice
        if not any_bit(rare):
            continue
        store(search.bits, 0, rare)
        store(search.bits, LANES, once)
        for lane in range(LANES):
            bits = wide(search.bits[lane]) & (-1 << min(max(first_tail - 32 * (at + lane), 0), 32))
            while bits:
                bit = lowest_bit(bits)
                c, bits, work = 32 * (at + lane) + bit, bits & (bits - 1), work + 14
                if search.bits[LANES + lane] >> bit & 1:  # One other row holds it.
                    word = 0
                    while among[word] & search.holders[c, word] == 0:
                        word += 1
                    other = 32 * word + lowest_bit(wide(among[word] & search.holders[c, word]))
                    _credit(search, a, b, c, other, 1 if is_entry else -sign)
                    work += word >> 1
                else:
                    _credit(search, a, b, c, r, sign)
                    if sign < 0:
                        _credit(search, a, b, c, NONE, sign)
        work += 16
    return work


@subroutine
def _recount(order: CellOrder, search: RowSearch, cell: int, r: int, sign: int) -> None:
    """Account for the tuples of a cell with those of row r, which must not hold it at the time.

    Given the row of all cells, enter the tuples whose second lowest cell this is.
    """
    is_entry, work = r == len(search.held) - 1, 20
    end = 1 if order.strength == 2 else order.column_start[cell] if is_entry else len(order.literal)
    for word in range((end + 31) >> 5):
        partners = wide(search.held[r, word]) & ((1 << min(end - 32 * word, 32)) - 1)
        partners &= -2 if word == 0 and order.strength == 3 else -1
        while partners:
            partner = 32 * word + lowest_bit(partners)
            work += _recount_head(search, cell, partner, (cell if is_entry else partner) + 1, r, sign)
            partners &= partners - 1
    search.counters[WORK_DONE] += work


@helper
def _enter_next(order: CellOrder, search: RowSearch) -> None:
    """Enter one more cell into `loss`. Before the first, forget all weights."""
    counters = search.counters
    if counters[ENTERED] == 0:
        counters[WEIGHED] = 0
        for slot in range(len(search.weighed)):
            search.weighed[slot, WEIGHT] = 0
        for entry in range(counters[MISSING]):
            search.missing[entry, WEIGHT] = 1
        for cell in range(1, len(search.loss)):
            for r in range(search.loss.shape[1]):
                search.loss[cell, r] = _PINNED_LOSS * (
                    r < len(search.pinned) and has_bit(search.pinned[r], cell)
                )
        counters[WORK_DONE] += search.loss.size + len(search.weighed)
    else:
        _recount(order, search, counters[ENTERED], len(search.held) - 1, 1)
    counters[ENTERED] += 1


@helper
def _gain(order: CellOrder, search: RowSearch, sat: Sat, r: int) -> int:
    """Return the weight of the missing tuples that row r would hold, once changed as the trail says."""
    gain, model = 0, search.models[r]
    for entry in range(search.counters[MISSING]):
        holds = True
        for i in range(3 - order.strength, 3):
            literal = order.literal[search.missing[entry, i]]
            holds &= 2 * sat.truth[literal] + (model[literal >> 1] == literal & 1) > 0
        gain += holds * wide(search.missing[entry, WEIGHT])
    search.counters[WORK_DONE] += 2 * order.strength * search.counters[MISSING]
    return gain


@helper
def _price_rows(order: CellOrder, search: RowSearch, sat: Sat) -> None:
    """Set each row's cost to its loss of the cells that the trail rules out."""
    cost, passes = search.cost, 4
    for r in range(len(cost)):
        until = search.tabu_until[r]
        cost[r] = _BARRED if until == DROPPED else _TABU_COST * (until > search.counters[STEP])
    for literal in sat.trail[consequences(sat)]:
        if order.cell_of[literal ^ 1]:
            loss, passes = search.loss[order.cell_of[literal ^ 1]], passes + 1
            for r in range(len(cost)):
                cost[r] += loss[r]
    search.counters[WORK_DONE] += passes * (6 + len(cost) // 6)


@helper
def _cheapest_row(search: RowSearch) -> int:
    """Ties go to the row that has been left alone longest."""
    best = 0
    for r in range(len(search.cost)):
        if (search.cost[r], search.tabu_until[r]) < (search.cost[best], search.tabu_until[best]):
            best = r
    search.counters[WORK_DONE] += len(search.cost)
    return best


@helper
def _choose_move(order: CellOrder, search: RowSearch, sat: Sat) -> int:
    """Pick a missing tuple and a row for it. Return the row, with its changes in `flips`, or NONE."""
    counters, best, least = search.counters, NONE, _BARRED
    entry = search.missing[random_below(sat.random, counters[MISSING])]
    retract(sat, 0)
    for i in range(3 - order.strength, 3):
        assume(sat, wide(order.literal[entry[i]]))
    solve(sat, search.models[0, :0])
    _price_rows(order, search, sat)
    for _ in range(search.tactics.repairs):
        r = _cheapest_row(search)
        if search.cost[r] >= _PINNED_LOSS:
            break
        search.cost[r], sat.counters[PRICE_COLUMN], model = _BARRED, r, search.models[r]
        retract(sat, sat.counters[ASSUMED])
        solve(sat, model)
        cost, trail = _TABU_COST * (search.tabu_until[r] > counters[STEP]), sat.trail[consequences(sat)]
        for literal in trail:
            if model[literal >> 1] != literal & 1:
                cell = wide(order.cell_of[literal ^ 1])
                is_pinned = r < len(search.pinned) and has_bit(search.pinned[r], cell)
                cost = _BARRED if is_pinned else cost + wide(search.loss[cell, r])
        counters[WORK_DONE] += 2 * len(trail)
        if cost < _BARRED // 2:
            cost -= _gain(order, search, sat, r)
            if cost < least:
                best, least, counters[FLIPS] = r, cost, 0
                for literal in trail:
                    search.flips[counters[FLIPS]] = literal
                    counters[FLIPS] += model[literal >> 1] != literal & 1
    return best


@helper
def _take_out(order: CellOrder, search: RowSearch, cell: int, r: int) -> None:
    clear_bit(search.held[r], cell)
    clear_bit(search.holders[cell], r)
    _recount(order, search, cell, r, -1)


@helper
def _move(order: CellOrder, search: RowSearch, r: int) -> None:
    """All the old cells go before a new one comes, so that the row never holds an impossible tuple."""
    counters, model, flips = search.counters, search.models[r], search.flips[: search.counters[FLIPS]]
    for literal in flips:
        model[literal >> 1] = literal & 1
        if order.cell_of[literal ^ 1]:
            _take_out(order, search, wide(order.cell_of[literal ^ 1]), r)
    for i in range(counters[MISSING] - 1 if counters[MISSING] < len(search.missing) else -1, -1, -1):
        entry, holds = search.missing[i], True
        for cell in entry[:WEIGHT]:
            holds &= model[order.literal[cell] >> 1] == order.literal[cell] & 1
        if holds:
            if entry[WEIGHT] > 1 and 4 * counters[WEIGHED] < 3 * len(search.weighed):
                slot = search.weighed[_slot(search, wide(entry[0]), wide(entry[1]), wide(entry[2]))]
                counters[WEIGHED] += slot[WEIGHT] == 0
                for j in range(len(slot)):
                    slot[j] = entry[j]
            counters[MISSING] -= 1
            for j in range(len(entry)):
                entry[j] = search.missing[counters[MISSING], j]
    counters[WORK_DONE] += 6 * counters[MISSING]
    for literal in flips:
        cell = wide(order.cell_of[literal])
        if cell:
            _recount(order, search, cell, r, 1)
            set_bit(search.held[r], cell)
            set_bit(search.holders[cell], r)


@helper
def _choose_drop(search: RowSearch) -> int:
    """Keep the array, which lacks nothing, and return the row that is needed least, or NONE."""
    counters, cost = search.counters, search.cost
    counters[BEST_ROWS], counters[WORK_AT_BEST] = counters[ROWS_LEFT], counters[WORK_DONE]
    for r in range(len(cost)):
        search.in_best[r] = search.tabu_until[r] != DROPPED
        cost[r] = 0 if search.in_best[r] and r >= len(search.pinned) else _BARRED
        model, kept = search.models[r], search.best[r]
        for variable in range(len(model)):
            kept[variable] = model[variable]
    for cell in range(len(search.loss)):
        loss = search.loss[cell]
        for r in range(len(cost)):
            cost[r] += loss[r]
    counters[WORK_DONE] += (search.loss.size + search.best.size // 2) // 4
    r = _cheapest_row(search)
    return r if cost[r] < _BARRED // 2 else NONE


@Kernel
def load_rows(order: CellOrder, search: RowSearch, rows: Ints) -> None:
    """Set the bits of these rows from their models."""
    for r in rows:
        read_cells(order, search.models[r], search.held[r])
        for cell in range(len(order.literal)):
            if has_bit(search.held[r], cell):
                set_bit(search.holders[cell], r)


@Kernel
def advance(order: CellOrder, search: RowSearch, clauses: ClauseSearch, fewest_rows: int, until: int) -> bool:
    """Work until the counted work reaches `until`. Return True if there is nothing more to do."""
    counters, sat, tactics = search.counters, clauses.sat, search.tactics
    while counters[WORK_DONE] < until:
        if counters[ENTERED] < len(order.literal):
            _enter_next(order, search)
        elif counters[MISSING] == 0:
            r = _choose_drop(search)
            if r == NONE or counters[ROWS_LEFT] <= fewest_rows:
                return True
            counters[ROWS_LEFT] -= 1
            search.tabu_until[r] = DROPPED
            clear_bit(search.holders[0], r)
            for cell in range(1, len(order.literal)):
                if has_bit(search.held[r], cell):
                    _take_out(order, search, cell, r)
        elif counters[MISSING] == len(search.missing):
            return True
        elif 2 * counters[WEIGHED] > len(search.weighed):
            counters[ENTERED] = 0
        else:
            counters[STEP] += 1
            before = sat.counters[WORK]
            r = _choose_move(order, search, sat)
            counters[WORK_DONE] += sat.counters[WORK] - before
            if r != NONE:
                _move(order, search, r)
                tenure = tactics.min_tenure + random_below(sat.random, tactics.tenure_spread)
                search.tabu_until[r] = counters[STEP] + 1 + tenure
            if random_below(sat.random, tactics.steps_per_weighing) == 0:
                for entry in range(counters[MISSING]):
                    search.missing[entry, WEIGHT] += search.missing[entry, WEIGHT] < _MOST_WEIGHT
    return False

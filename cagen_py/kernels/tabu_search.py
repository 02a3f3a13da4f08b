"""Local search: drops the row that is needed least, then changes cells until nothing is missing again.

Each step takes a missing tuple at random and writes it into the row where that costs least. A tuple gains weight
while it is missing, so the search turns to the hard ones; a cell that has just changed is left alone for a few
steps. Rows meet the rules throughout.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE
from .constraints import TRUE, WORK_PER_STEP, Rules, can_complete, find_path
from .coverage_counts import MISSING, WORK, Ledger, change
from .jit.runtime import Kernel, helper
from .jit.vectors import Cells, Ints, random_below, wide

PINNED = 2**31 - 1  # As a cell's `frozen_until`: it belongs to a seed row, or its row is gone.
MAX_STEPS = PINNED - 1000

# Items of `Walk.counters`. Cells are entered into the ledger first, and those of `best` are released last.
ENTERED, STEP, ROWS_LEFT, BEST_ROWS, WORK_AT_BEST, RELEASED = range(6)

_FROZEN_COST = 1 << 22
_PINNED_COST = 1 << 25
_MOST_REPAIRS = 12
_MOST_PARTNERS = 64
_MOST_WEIGHT = 60_000


class Tactics(NamedTuple):
    least_rest: int  # Steps for which a changed cell is left alone, and
    rest_spread: int  # a random number below this on top.
    steps_per_weighing: int  # How rarely the missing tuples gain weight,
    steps_per_kick: int  # and how rarely a row is chosen at random.


class Walk(NamedTuple):
    best: Cells  # The last array in which nothing was missing. Dropped rows are all FREE.
    frozen_until: NDArray[np.int32]  # By column and row.
    changed_at: NDArray[np.int32]  # For each row. Negative if it cannot be dropped.
    counters: Ints
    random: Ints
    tactics: Tactics
    cache_miss_percent: int  # What a change costs on top of its counted work.
    # Scratch space.
    cost: NDArray[np.int32]
    matches: NDArray[np.int16]
    target: Cells  # The tuple at hand, as a row that is otherwise FREE.
    proposal: Cells  # What a row is to become.


@helper
def _price_rows(ledger: Ledger, walk: Walk, entry: int) -> None:
    """Set each row's cost of taking the target: the weight it would break, less the weight it would cover."""
    cost, matches, missing = walk.cost, walk.matches, ledger.missing
    count, step = len(cost), np.int32(walk.counters[STEP])
    for r in range(count):
        cost[r] = 0
        matches[r] = 1
    for i in range(missing[1, entry]):
        column, level = missing[2 + 2 * i, entry], np.int16(missing[3 + 2 * i, entry])
        cells, loss, frozen = ledger.by_column[column], ledger.loss[column], walk.frozen_until[column]
        for r in range(count):
            price = loss[r] + (frozen[r] > step) * _FROZEN_COST + (frozen[r] == PINNED) * _PINNED_COST
            cost[r] += price * (cells[r] != level)
            matches[r] &= cells[r] == level
    for r in range(count):
        cost[r] += (matches[r] != 0) * _PINNED_COST  # Such a row counts already.
    passes = 2 * missing[1, entry] + 4

    first = max(0, min(entry - _MOST_PARTNERS // 2, ledger.counters[MISSING] - _MOST_PARTNERS))
    for partner in range(first, min(first + _MOST_PARTNERS, ledger.counters[MISSING])):
        shares, clashes = False, partner == entry
        for i in range(missing[1, partner]):
            wanted = walk.target[missing[2 + 2 * i, partner]]
            shares |= wanted != FREE
            clashes |= (wanted != FREE) & (wanted != missing[3 + 2 * i, partner])
        ledger.counters[WORK] += 2 * missing[1, partner]
        if clashes or not shares:
            continue
        for r in range(count):
            matches[r] = 1
        for i in range(missing[1, partner]):
            column, level = missing[2 + 2 * i, partner], np.int16(missing[3 + 2 * i, partner])
            if walk.target[column] == FREE:
                cells = ledger.by_column[column]
                for r in range(count):
                    matches[r] &= cells[r] == level
        weight = np.int32(1 + wide(ledger.extra_weight[missing[0, partner]]))
        for r in range(count):
            cost[r] -= matches[r] * weight
        passes += missing[1, partner]
    ledger.counters[WORK] += passes * (count // 8 + 8)


@helper
def _cheapest_row(walk: Walk) -> int:
    """Ties go to the row that has been left alone longest."""
    cost, least = walk.cost, np.int32(PINNED)
    for r in range(len(cost)):
        least = min(least, cost[r])
    oldest = 1 << 62
    for r in range(len(cost)):
        oldest = min(oldest, (wide(walk.changed_at[r] if cost[r] == least else PINNED) << 16) + r)
    return int(oldest & 0xFFFF)


@helper
def _propose(ledger: Ledger, walk: Walk, rules: Rules, entry: int, r: int) -> int:
    """Set the proposal to row r holding the target. Return the cost of what the rules force to change too."""
    proposal, row, missing, extra = walk.proposal, ledger.rows[r], ledger.missing, 0
    for column in range(len(row)):
        proposal[column] = row[column] if walk.target[column] == FREE else walk.target[column]
    for i in range(missing[1, entry]):
        column = missing[2 + 2 * i, entry]
        if proposal[column] != row[column] and not can_complete(rules, proposal, column):
            for depth in range(find_path(rules, rules.root[column], walk.target, proposal, TRUE)):
                other, level = rules.column[rules.path[depth, 0]], rules.path[depth, 1]
                if proposal[other] != level:
                    proposal[other] = level
                    frozen = walk.frozen_until[other, r]
                    extra += ledger.loss[other, r] + (frozen > walk.counters[STEP]) * _FROZEN_COST
                    extra += (frozen == PINNED) * _PINNED_COST
    return min(extra, _PINNED_COST)


@helper
def _choose_move(ledger: Ledger, walk: Walk, rules: Rules) -> int:
    """Pick a missing tuple and a row for it. Return the row, with its new cells in the proposal, or -1."""
    missing = ledger.missing
    entry = random_below(walk.random, ledger.counters[MISSING])
    for i in range(missing[1, entry]):
        walk.target[missing[2 + 2 * i, entry]] = missing[3 + 2 * i, entry]
    _price_rows(ledger, walk, entry)
    if random_below(walk.random, walk.tactics.steps_per_kick) == 0:
        r = random_below(walk.random, len(walk.cost))
        walk.cost[r] -= _FROZEN_COST
    best, best_cost, proposed, tries = -1, _PINNED_COST // 2, -1, 0
    while True:
        r = _cheapest_row(walk)
        settled = walk.cost[r] >= best_cost or tries == _MOST_REPAIRS
        if settled and best in (-1, proposed):
            break
        proposed = best if settled else r
        extra = _propose(ledger, walk, rules, entry, proposed)
        ledger.counters[WORK] += len(walk.cost) // 3 + len(walk.proposal) + 20
        if not settled:
            if walk.cost[r] + extra < best_cost:
                best, best_cost = r, walk.cost[r] + extra
            if extra == 0:
                break
            walk.cost[r], tries = PINNED, tries + 1
    for i in range(missing[1, entry]):
        walk.target[missing[2 + 2 * i, entry]] = FREE

    # With lambda above 1 a missing tuple still has holders, whose loss would go stale.
    if ledger.times == 1 and random_below(walk.random, walk.tactics.steps_per_weighing) == 0:
        for number in missing[0, : min(ledger.counters[MISSING], 4 * _MOST_PARTNERS)]:
            ledger.extra_weight[number] += ledger.extra_weight[number] < _MOST_WEIGHT
    for column in range(len(walk.proposal) if best >= 0 else 0):
        if walk.frozen_until[column, best] == PINNED and walk.proposal[column] != ledger.rows[best, column]:
            return -1
    return best


@helper
def _choose_drop(ledger: Ledger, walk: Walk) -> int:
    """Keep the array, which lacks nothing, and return the row that is needed least, or -1."""
    walk.counters[BEST_ROWS], walk.counters[WORK_AT_BEST] = walk.counters[ROWS_LEFT], ledger.counters[WORK]
    for r in range(len(walk.cost)):
        walk.cost[r] = 0
        for column in range(len(walk.proposal)):
            walk.best[r, column] = ledger.rows[r, column]
    for column in range(len(walk.proposal)):
        walk.proposal[column] = FREE
        loss = ledger.loss[column]
        for r in range(len(walk.cost)):
            walk.cost[r] = min(walk.cost[r] + loss[r], _PINNED_COST)
    for r in range(len(walk.cost)):
        if walk.changed_at[r] < 0:
            walk.cost[r] = PINNED
    ledger.counters[WORK] += ledger.rows.size // 2
    r = _cheapest_row(walk)
    return r if walk.cost[r] != PINNED else -1


@helper
def _choose_release(ledger: Ledger, walk: Walk) -> int:
    """Return a row, with a proposal that frees the next cell which nothing needs, or -1."""
    while walk.counters[RELEASED] < ledger.rows.size:
        r, column = divmod(walk.counters[RELEASED], len(walk.proposal))
        walk.counters[RELEASED] += 1
        if ledger.loss[column, r] == 0 and walk.frozen_until[column, r] != PINNED:
            for other in range(len(walk.proposal)):
                walk.proposal[other] = FREE if other == column else ledger.rows[r, other]
            return int(r)
    return -1


@Kernel
def advance(ledger: Ledger, walk: Walk, rules: Rules, fewest_rows: int, until: int) -> bool:
    """Work until the ledger's work reaches `until`. Return True if there is nothing more to do.

    Cells of `best` are entered, then rows dropped down to `fewest_rows`, or, if that is 0, their unneeded cells are
    freed. All of it is one loop, so that the ledger's code is compiled once.
    """
    counters = walk.counters
    while ledger.counters[WORK] < until:
        entering, dropping = counters[ENTERED] < walk.best.size, False
        if entering:  # A column at a time, which keeps to one part of the ledger.
            column, r = divmod(counters[ENTERED], len(walk.best))
            counters[ENTERED] += 1
            for other in range(len(walk.proposal)):
                walk.proposal[other] = walk.best[r, other] if other <= column else FREE
        elif fewest_rows == 0:
            r = _choose_release(ledger, walk)
            if r < 0:
                return True
        elif ledger.counters[MISSING] == 0:
            if counters[STEP] == 0:
                # What a sound array lacks, the rules exclude. A row may hold it midway through a move.
                for number in range(len(ledger.holders)):
                    if ledger.holders[number] == 0:
                        ledger.holders[number] = ledger.times + 1
                ledger.counters[WORK] += len(ledger.holders) // 4
            r, dropping = _choose_drop(ledger, walk), True
            if r < 0 or counters[ROWS_LEFT] <= fewest_rows:
                return True
            counters[ROWS_LEFT] -= 1
            counters[STEP] += 1
        elif 2 * ledger.counters[MISSING] > ledger.missing.shape[1] or counters[STEP] >= MAX_STEPS:
            return True
        else:
            counters[STEP] += 1
            rule_work = rules.seen[TRUE]
            r = _choose_move(ledger, walk, rules)
            ledger.counters[WORK] += WORK_PER_STEP * (rules.seen[TRUE] - rule_work) + 40
            if r < 0:
                continue
        work_before = ledger.counters[WORK]
        for column in range(len(walk.proposal)):
            if walk.proposal[column] != ledger.rows[r, column]:
                change(ledger, r, column, wide(walk.proposal[column]))
                if not entering:
                    thaw = counters[STEP] + walk.tactics.least_rest
                    thaw += random_below(walk.random, walk.tactics.rest_spread)
                    walk.frozen_until[column, r] = PINNED if dropping else thaw
        if not entering:
            ledger.counters[WORK] += (ledger.counters[WORK] - work_before) * walk.cache_miss_percent // 100
        if dropping or walk.changed_at[r] >= 0:
            walk.changed_at[r] = -1 if dropping else counters[STEP]
    return False

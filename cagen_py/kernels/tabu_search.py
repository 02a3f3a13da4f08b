"""Tabu search: drops the row that is needed least, then changes cells until nothing is missing again.

Nurmela, "Upper Bounds for Covering Arrays by Tabu Search", 2004, with the random moves of TCA (Lin and others,
2015) and the weights of Morris, "The Breakout Method for Escaping from Local Minima", 1993.

Each step takes a missing tuple at random and writes it into the row where that costs least. A tuple gains weight
while it is missing, so the search turns to the hard ones; a cell that has just changed is tabu for a few steps.
Rows meet the rules throughout.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE, Cells
from .constraints import Solver, can_complete, repair
from .coverage_counts import COLUMN, LEVEL, MISSING, NUMBER, STRENGTH, WORK, CoverageCounts, change
from .jit.runtime import Kernel, helper
from .jit.vectors import Ints, wide
from .primitives import random_below

INDEXES_FROM_ZERO = True

PINNED = 2**31 - 1  # As a cell's `tabu_until`: it belongs to a seed row, or its row is gone.
MAX_STEPS = PINNED - 1000

# Items of `TabuState.counters`. Cells are entered into the counts first, and those of `best` are released last.
ENTERED, STEP, ROWS_LEFT, BEST_ROWS, WORK_AT_BEST, RELEASED = range(6)

_TABU_COST = 1 << 22  # Above what a cell's tuples usually weigh, so a tabu cell is the last resort.
_PINNED_COST = 1 << 25  # Above several tabu cells, and dozens of them still fit 32 bits.
_MOST_REPAIRS = 12  # Rows tried for one move. Each asks the solver, and later ones start out dearer.
_MOST_PARTNERS = 64  # Other missing tuples that a move is credited for. Each costs a pass over the rows.
_MOST_WEIGHED = 256  # Missing tuples that gain weight at once, which bounds the work of a step.
_MOST_WEIGHT = 60_000  # Weights take 16 bits.


class Strategy(NamedTuple):
    min_tenure: int  # Steps for which a changed cell is tabu, and
    tenure_spread: int  # a random number below this on top.
    steps_per_weighing: int  # How rarely the missing tuples gain weight,
    steps_per_random_move: int  # and how rarely a row is chosen at random.


class TabuState(NamedTuple):
    best: Cells  # The last array in which nothing was missing. Dropped rows are all FREE.
    tabu_until: NDArray[np.int32]  # By column and row.
    changed_at: NDArray[np.int32]  # For each row. Negative if it cannot be dropped.
    counters: Ints
    random: Ints
    strategy: Strategy
    cache_miss_percent: int  # What a change costs on top of its counted work.
    # Scratch space.
    cost: NDArray[np.int32]
    matches: NDArray[np.int16]
    target: Cells  # The tuple at hand, as a row that is otherwise FREE.
    proposal: Cells  # What a row is to become.


@helper
def _price_rows(coverage: CoverageCounts, state: TabuState, entry: int) -> None:
    """Set each row's cost of taking the target: the weight it would break, less the weight it would cover."""
    cost, matches, missing = state.cost, state.matches, coverage.missing
    count, step = len(cost), np.int32(state.counters[STEP])
    for r in range(count):
        cost[r] = 0
        matches[r] = 1
    for i in range(missing[STRENGTH, entry]):
        column, level = missing[COLUMN + 2 * i, entry], np.int16(missing[LEVEL + 2 * i, entry])
        cells, loss, until = coverage.by_column[column], coverage.loss[column], state.tabu_until[column]
        for r in range(count):
            price = loss[r] + (until[r] > step) * _TABU_COST + (until[r] == PINNED) * _PINNED_COST
            cost[r] += price * (cells[r] != level)
            matches[r] &= cells[r] == level
    for r in range(count):
        cost[r] += (matches[r] != 0) * _PINNED_COST  # Such a row counts already.
    passes = 2 * missing[STRENGTH, entry] + 4

    first = max(0, min(entry - _MOST_PARTNERS // 2, coverage.counters[MISSING] - _MOST_PARTNERS))
    for partner in range(first, min(first + _MOST_PARTNERS, coverage.counters[MISSING])):
        shares, clashes = False, partner == entry
        for i in range(missing[STRENGTH, partner]):
            wanted = state.target[missing[COLUMN + 2 * i, partner]]
            shares |= wanted != FREE
            clashes |= (wanted != FREE) & (wanted != missing[LEVEL + 2 * i, partner])
        coverage.counters[WORK] += 2 * missing[STRENGTH, partner]
        if clashes or not shares:
            continue
        for r in range(count):
            matches[r] = 1
        for i in range(missing[STRENGTH, partner]):
            column, level = missing[COLUMN + 2 * i, partner], np.int16(missing[LEVEL + 2 * i, partner])
            if state.target[column] == FREE:
                cells = coverage.by_column[column]
                for r in range(count):
                    matches[r] &= cells[r] == level
        weight = np.int32(1 + wide(coverage.extra_weight[missing[NUMBER, partner]]))
        for r in range(count):
            cost[r] -= matches[r] * weight
        passes += missing[STRENGTH, partner]
    coverage.counters[WORK] += passes * (count // 8 + 8)


@helper
def _cheapest_row(state: TabuState) -> int:
    """Ties go to the row that has been left alone longest."""
    cost, least = state.cost, np.int32(PINNED)
    for r in range(len(cost)):
        least = min(least, cost[r])
    oldest = 1 << 62
    for r in range(len(cost)):
        oldest = min(oldest, (wide(state.changed_at[r] if cost[r] == least else PINNED) << 16) + r)
    return int(oldest & 0xFFFF)


@helper
def _propose(coverage: CoverageCounts, state: TabuState, solver: Solver, entry: int, r: int) -> int:
    """Set the proposal to row r holding the target. Return the cost of what the rules force to change too."""
    proposal, row, missing, extra = state.proposal, coverage.rows[r], coverage.missing, 0
    for column in range(len(row)):
        proposal[column] = row[column] if state.target[column] == FREE else state.target[column]
    for i in range(missing[STRENGTH, entry]):
        column = missing[COLUMN + 2 * i, entry]
        if proposal[column] != row[column] and not can_complete(solver, proposal, column):
            for other in solver.repaired[: repair(solver, proposal, column, state.target)]:
                until = state.tabu_until[other, r]
                extra += coverage.loss[other, r] + (until > state.counters[STEP]) * _TABU_COST
                extra += (until == PINNED) * _PINNED_COST
    return min(extra, _PINNED_COST)


@helper
def _choose_move(coverage: CoverageCounts, state: TabuState, solver: Solver) -> int:
    """Pick a missing tuple and a row for it. Return the row, with its new cells in the proposal, or -1."""
    missing = coverage.missing
    entry = random_below(state.random, coverage.counters[MISSING])
    for i in range(missing[STRENGTH, entry]):
        state.target[missing[COLUMN + 2 * i, entry]] = missing[LEVEL + 2 * i, entry]
    _price_rows(coverage, state, entry)
    if random_below(state.random, state.strategy.steps_per_random_move) == 0:
        r = random_below(state.random, len(state.cost))
        state.cost[r] -= _TABU_COST
    best, best_cost, proposed, tries = -1, _PINNED_COST // 2, -1, 0
    while True:
        r = _cheapest_row(state)
        settled = state.cost[r] >= best_cost or tries == _MOST_REPAIRS
        if settled and best in (-1, proposed):
            break
        proposed = best if settled else r
        extra = _propose(coverage, state, solver, entry, proposed)
        coverage.counters[WORK] += len(state.cost) // 3 + len(state.proposal) + 20
        if not settled:
            if state.cost[r] + extra < best_cost:
                best, best_cost = r, state.cost[r] + extra
            if extra == 0:
                break
            state.cost[r], tries = PINNED, tries + 1
    for i in range(missing[STRENGTH, entry]):
        state.target[missing[COLUMN + 2 * i, entry]] = FREE

    # With lambda above 1 a missing tuple still has holders, whose loss would go stale.
    if coverage.times == 1 and random_below(state.random, state.strategy.steps_per_weighing) == 0:
        for number in missing[NUMBER, : min(coverage.counters[MISSING], _MOST_WEIGHED)]:
            coverage.extra_weight[number] += coverage.extra_weight[number] < _MOST_WEIGHT
    for column in range(len(state.proposal) if best >= 0 else 0):
        if state.tabu_until[column, best] == PINNED and state.proposal[column] != coverage.rows[best, column]:
            return -1
    return best


@helper
def _choose_drop(coverage: CoverageCounts, state: TabuState) -> int:
    """Keep the array, which lacks nothing, and return the row that is needed least, or -1."""
    state.counters[BEST_ROWS], state.counters[WORK_AT_BEST] = (
        state.counters[ROWS_LEFT],
        coverage.counters[WORK],
    )
    for r in range(len(state.cost)):
        state.cost[r] = 0
        for column in range(len(state.proposal)):
            state.best[r, column] = coverage.rows[r, column]
    for column in range(len(state.proposal)):
        state.proposal[column] = FREE
        loss = coverage.loss[column]
        for r in range(len(state.cost)):
            state.cost[r] = min(state.cost[r] + loss[r], _PINNED_COST)
    for r in range(len(state.cost)):
        if state.changed_at[r] < 0:
            state.cost[r] = PINNED
    coverage.counters[WORK] += coverage.rows.size // 2
    r = _cheapest_row(state)
    return r if state.cost[r] != PINNED else -1


@helper
def _choose_release(coverage: CoverageCounts, state: TabuState) -> int:
    """Return a row, with a proposal that frees the next cell which nothing needs, or -1."""
    while state.counters[RELEASED] < coverage.rows.size:
        r, column = divmod(state.counters[RELEASED], len(state.proposal))
        state.counters[RELEASED] += 1
        if coverage.loss[column, r] == 0 and state.tabu_until[column, r] != PINNED:
            for other in range(len(state.proposal)):
                state.proposal[other] = FREE if other == column else coverage.rows[r, other]
            return int(r)
    return -1


@Kernel
def advance(
    coverage: CoverageCounts, state: TabuState, solver: Solver, fewest_rows: int, release: bool, until: int
) -> bool:
    """Work until the counted work reaches `until`. Return True if there is nothing more to do.

    Cells of `best` are entered, then rows dropped down to `fewest_rows`, or, with `release`, unneeded cells
    freed. All of it is one loop, so that `change` is compiled once.
    """
    counters = state.counters
    while coverage.counters[WORK] < until:
        entering, dropping = counters[ENTERED] < state.best.size, False
        if entering:  # A column at a time, which keeps to one part of the counts.
            column, r = divmod(counters[ENTERED], len(state.best))
            counters[ENTERED] += 1
            for other in range(len(state.proposal)):
                state.proposal[other] = state.best[r, other] if other <= column else FREE
        elif release:
            r = _choose_release(coverage, state)
            if r < 0:
                return True
        elif coverage.counters[MISSING] == 0:
            if counters[STEP] == 0:
                # What a sound array lacks, the rules exclude. A row may hold it midway through a move.
                for number in range(len(coverage.holders)):
                    if coverage.holders[number] == 0:
                        coverage.holders[number] = coverage.times + 1
                coverage.counters[WORK] += len(coverage.holders) // 4
            r, dropping = _choose_drop(coverage, state), True
            if r < 0 or counters[ROWS_LEFT] <= fewest_rows:
                return True
            counters[ROWS_LEFT] -= 1
            counters[STEP] += 1
        elif 2 * coverage.counters[MISSING] > coverage.missing.shape[1] or counters[STEP] >= MAX_STEPS:
            return True
        else:
            counters[STEP] += 1
            work_before = solver.work[0]
            r = _choose_move(coverage, state, solver)
            coverage.counters[WORK] += solver.work[0] - work_before + 40
            if r < 0:
                continue
        work_before = coverage.counters[WORK]
        for column in range(len(state.proposal)):
            if state.proposal[column] != coverage.rows[r, column]:
                change(coverage, r, column, wide(state.proposal[column]))
                if not entering:
                    tabu_until = counters[STEP] + state.strategy.min_tenure
                    tabu_until += random_below(state.random, state.strategy.tenure_spread)
                    state.tabu_until[column, r] = PINNED if dropping else tabu_until
        if not entering:
            coverage.counters[WORK] += (
                (coverage.counters[WORK] - work_before) * state.cache_miss_percent // 100
            )
        if dropping or state.changed_at[r] >= 0:
            state.changed_at[r] = -1 if dropping else counters[STEP]
    return False

"""A local search that keeps no coverage counts, for jobs in which one cell is part of very many tuples.

Like `tabu_search`, it drops a row and then writes each missing tuple into the row where that costs least. But a
move's cost is worked out only when the move looks best (`unique_tuples`). Until then it is bounded from below by
witnesses: tuples that were once unique and went through the changed cell, and that are quick to check again.

No move loses much more weight than it gains. A tuple that finds no such move gains weight instead (Morris, "The
Breakout Method for Escaping from Local Minima", 1993). Rows meet the rules throughout.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE, Cells
from .constraints import Solver, can_complete, repair
from .jit.runtime import Kernel, helper, subroutine
from .jit.vectors import LANES, Ints, Words, load, lowest_bit, splat, store, wide
from .primitives import clear_bit, has_bit, random_below, set_bit
from .tabu_search import MAX_STEPS, PINNED
from .unique_tuples import (
    FOUND,
    ROWS_LEFT,
    WORK,
    RowSets,
    Tuples,
    find_unique,
    holds,
    is_unique,
    long_word,
    weight_of,
    weight_place,
)

# Items of `LazyState.counters`.
ENTERED, STEP, MISSING, LOST, BEST_ROWS, STEP_AT_BEST, WORK_AT_BEST, RELEASED = range(8)

_BARRED = 1 << 40  # As a move's cost.
_MOST_WEIGHT = 60_000  # Weights take 16 bits.
_FEWEST_CANDIDATES = 4  # With fewer rows that lack one cell, those that lack two are tried too, and so on.
_MOST_PARTNERS = 128  # Other missing tuples that a move is credited for.
# Moves whose cost is worked out in one step. That ends once it passes the bound, by a margin that keeps doubling.
_MOST_TRIES, _TRIES_PER_DOUBLING = 32, 4
_TENURES = 3  # A changed cell is tabu for up to so many steps.
# Rows are compared for dropping while that has cost less than this part of mending the last drop.
_MOST_DROP_TRIES, _DROP_WORK_DIVISOR = 32, 16


class LazyState(NamedTuple):
    rows: Cells
    best: Cells  # The last array in which nothing was missing. Dropped rows are all FREE.
    fixed_rows: int  # So many come first, and are never dropped.
    movable: Words  # The rows in which some cell is not pinned.
    cell_at: Ints  # For each cell as the solver numbers them, its number here.
    column_of: Ints  # For each cell. The last has a column of its own, which no row has.
    level_of: Cells
    tabu_until: NDArray[np.int32]  # By row and column.
    changed_at: NDArray[np.int32]  # For each row.
    witnesses: Tuples  # By row and column,
    witness_count: NDArray[np.int8]  # likewise,
    unlisted: NDArray[np.int32]  # and the weight of those for which there was no room.
    missing: Tuples  # After them come those that the move at hand would lose.
    counters: Ints
    random: Ints
    tolerance: int  # How much more weight than it gains a move may lose.
    # Scratch space.
    candidates: Ints  # Rows, each with
    gain: Ints  # the weight of the other missing tuples that it would take up,
    bound: Ints  # and the least that the move can cost.
    is_proposed: NDArray[np.bool_]  # Whether the bound includes what the rules force to change too.
    at_distance: Words  # Of 512 rows, those that lack 0, 1, .. of a tuple's cells.
    target: Cells  # The tuple at hand, as a row that is otherwise FREE.
    proposal: Cells  # What a row may become,
    chosen: Cells  # and the best such so far.
    changed: Words  # The cells that the row would give up.


@helper
def _known_loss(sets: RowSets, state: LazyState, r: int, column: int) -> int:
    """Return the weight of a cell's witnesses, and forget those that are no longer unique."""
    if state.tabu_until[r, column] > state.counters[STEP]:
        return _BARRED
    witnesses, kept, loss = state.witnesses[r, column], 0, 0
    for w in range(state.witness_count[r, column]):
        if is_unique(sets, r, witnesses[w]):
            for i in range(witnesses.shape[1]):
                witnesses[kept, i] = witnesses[w, i]
            loss, kept = loss + weight_of(sets, witnesses[kept]), kept + 1
    if kept < state.witness_count[r, column]:  # The unlisted ones have likely thinned as much.
        state.unlisted[r, column] = state.unlisted[r, column] * kept // state.witness_count[r, column]
        state.witness_count[r, column] = kept
    return loss + wide(state.unlisted[r, column])


@subroutine
def _add_witness(sets: RowSets, state: LazyState, r: int, cells: NDArray[np.int32]) -> None:
    place = weight_place(sets, cells)
    for cell in cells:
        column = state.column_of[cell]
        if column < state.rows.shape[1]:
            witnesses, count = state.witnesses[r, column], wide(state.witness_count[r, column])
            is_new = count < len(witnesses)
            for w in range(count if is_new else 0):
                is_new &= weight_place(sets, witnesses[w]) != place
            if is_new:
                for i in range(len(cells)):
                    witnesses[count, i] = cells[i]
                state.witness_count[r, column] += 1
    sets.counters[WORK] += 20 * len(cells)


@helper
def _list_candidates(sets: RowSets, state: LazyState, cells: NDArray[np.int32]) -> int:
    """List the rows that lack the fewest of the tuple's cells, from a random place on. Return how many."""
    count, distance, words, at_distance = 0, 0, sets.holders.shape[1], state.at_distance
    start = 2 * random_below(state.random, words // 2)
    at = start - start % LANES
    while count < _FEWEST_CANDIDATES and distance < len(cells):
        distance += 1
        for _ in range(words // LANES):
            store(at_distance[0], 0, load(sets.holders[0], at) & load(state.movable, at))
            for d in range(1, distance + 1):
                store(at_distance[d], 0, splat(0))
            for cell in cells:
                holding, nearer = load(sets.rows_of[cell], at), splat(0)
                for d in range(distance + 1):
                    rows = load(at_distance[d], 0)
                    store(at_distance[d], 0, (rows & holding) | (nearer & ~holding))
                    nearer = rows
            sets.counters[WORK] += 20 + 4 * len(cells) * distance
            for word in range(start, start + LANES, 2):
                bits = long_word(at_distance[distance], word % LANES)
                while bits:
                    state.candidates[count] = 32 * (at + word % LANES) + lowest_bit(bits)
                    bits, count = bits & (bits - 1), count + 1
                    if count == len(state.candidates):
                        return count
            at = at + LANES if at + LANES < words else 0
    return count


@helper
def _bound_candidates(sets: RowSets, state: LazyState, entry: int, count: int) -> None:
    missing, target, counters = state.missing, state.target, state.counters
    for i in range(count):
        state.gain[i], state.is_proposed[i] = 0, False
    first = max(0, min(entry - _MOST_PARTNERS // 2, counters[MISSING] - _MOST_PARTNERS))
    for partner in range(first, min(first + _MOST_PARTNERS, counters[MISSING])):
        shares, clashes = False, partner == entry
        for cell in missing[partner]:
            wanted = target[state.column_of[cell]]
            shares |= wanted != FREE
            clashes |= (wanted != FREE) & (wanted != state.level_of[cell])
        if shares and not clashes:
            weight = weight_of(sets, missing[partner])
            for i in range(count):
                takes = True
                for cell in missing[partner]:
                    takes &= has_bit(sets.rows_of[cell], state.candidates[i]) | (
                        target[state.column_of[cell]] != FREE
                    )
                state.gain[i] += weight * takes
            sets.counters[WORK] += count * missing.shape[1]
    for i in range(count):
        r, state.bound[i] = state.candidates[i], -state.gain[i]
        for cell in missing[entry]:
            if not has_bit(sets.rows_of[cell], r):
                state.bound[i] += _known_loss(sets, state, r, state.column_of[cell])
    sets.counters[WORK] += 25 * count


@helper
def _propose(sets: RowSets, state: LazyState, solver: Solver, entry: int, r: int) -> int:
    """Set the proposal to row r holding the target. Return the known loss of what the rules change too."""
    proposal, row, loss = state.proposal, state.rows[r], 0
    for column in range(len(row)):
        proposal[column] = row[column] if state.target[column] == FREE else state.target[column]
    for cell in state.missing[entry]:
        column = state.column_of[cell]
        if not has_bit(sets.rows_of[cell], r) and not can_complete(solver, proposal, column):
            for other in solver.repaired[: repair(solver, proposal, column, state.target)]:
                loss += _known_loss(sets, state, r, other)
    for word in range(len(state.changed)):
        state.changed[word] = 0
    for column in range(len(row)):
        if proposal[column] != row[column]:
            set_bit(state.changed, state.cell_at[solver.first_cell[column] + row[column]])
    sets.counters[WORK] += 30 + len(row)
    return loss


@helper
def _learn(sets: RowSets, state: LazyState, r: int) -> None:
    """Keep what was found for the proposal. Each tuple starts with a changed cell."""
    found, room = sets.found[: sets.counters[FOUND]], state.witnesses.shape[2]
    for f in range(len(found)):
        column = state.column_of[found[f, 0 if found[f, 0] != sets.padding else 1]]
        if f == 0 or found[f, 0] != found[f - 1, 0]:
            state.witness_count[r, column], state.unlisted[r, column] = 0, 0
        if state.witness_count[r, column] < room:
            _add_witness(sets, state, r, found[f])
        else:
            state.unlisted[r, column] += weight_of(sets, found[f])


@helper
def _keep_found(sets: RowSets, state: LazyState) -> None:
    state.counters[LOST] = sets.counters[FOUND]
    for f in range(sets.counters[FOUND]):
        for i in range(sets.found.shape[1]):
            state.missing[state.counters[MISSING] + f, i] = sets.found[f, i]


@helper
def _choose_move(sets: RowSets, state: LazyState, solver: Solver) -> int:
    """Pick a missing tuple and a row for it. Return the row, with its new cells in `chosen`, or -1."""
    entry = random_below(state.random, state.counters[MISSING])
    cells, bound = state.missing[entry], state.bound
    for cell in cells:
        state.target[state.column_of[cell]] = state.level_of[cell]
    count = _list_candidates(sets, state, cells)
    _bound_candidates(sets, state, entry, count)
    best, best_cost, tries = -1, weight_of(sets, cells) + state.tolerance + 1, 0
    while tries < _MOST_TRIES:
        i, least, oldest = -1, best_cost, -1
        for j in range(count):
            changed_at = wide(state.changed_at[state.candidates[j]])
            if bound[j] < least or (bound[j] == least and changed_at < oldest):
                i, least, oldest = j, bound[j], changed_at
        sets.counters[WORK] += 2 * count
        if i < 0:
            break
        r = state.candidates[i]
        forced_loss = _propose(sets, state, solver, entry, r)
        if forced_loss and not state.is_proposed[i]:
            bound[i], state.is_proposed[i] = bound[i] + forced_loss, True
            continue
        limit = min(best_cost, bound[i] + (1 << tries // _TRIES_PER_DOUBLING)) + state.gain[i]
        loss, tries = find_unique(sets, r, state.changed, limit), tries + 1
        _learn(sets, state, r)
        bound[i] = loss - state.gain[i]
        if loss < limit:
            best, best_cost = r, bound[i]
            _keep_found(sets, state)
            for column in range(len(state.chosen)):
                state.chosen[column] = state.proposal[column]
    if best < 0:
        place = weight_place(sets, cells)
        sets.extra_weight[place] += sets.extra_weight[place] < _MOST_WEIGHT
    for cell in cells:
        state.target[state.column_of[cell]] = FREE
    return int(best)


@helper
def _keep_best(sets: RowSets, state: LazyState) -> None:
    counters = state.counters
    for r in range(len(state.rows)):
        if state.changed_at[r] > counters[STEP_AT_BEST]:
            for column in range(len(state.chosen)):
                state.best[r, column] = state.rows[r, column]
    sets.counters[WORK] += len(state.rows) // 2
    counters[BEST_ROWS], counters[STEP_AT_BEST] = sets.counters[ROWS_LEFT], counters[STEP]
    counters[WORK_AT_BEST] = sets.counters[WORK]


@helper
def _choose_drop(sets: RowSets, state: LazyState, until: int) -> int:
    """Return the least needed of some rows, or -1. The last is tried first: growth added it for few tuples."""
    best, least, r = -1, _BARRED, len(state.rows) - 1
    for _ in range(_MOST_DROP_TRIES):
        while r >= state.fixed_rows and not has_bit(sets.holders[0], r):
            r -= 1
        loss = find_unique(sets, r, sets.cells_of[r], least) if r >= state.fixed_rows else least
        if loss < least:
            best, least = r, loss
            _keep_found(sets, state)
        if best >= 0 and sets.counters[WORK] > until:
            break
        r = state.fixed_rows + random_below(state.random, len(state.rows) - state.fixed_rows)
    for column in range(len(state.chosen)):
        state.chosen[column] = FREE
    return best


@helper
def _choose_release(sets: RowSets, state: LazyState, r: int) -> None:
    """Set `chosen` to row r with only the cells that are pinned or in a unique tuple."""
    keeps_all = find_unique(sets, r, sets.cells_of[r], _BARRED) >= _BARRED
    for column in range(len(state.chosen)):
        is_kept = keeps_all or state.tabu_until[r, column] == PINNED
        state.chosen[column] = state.rows[r, column] if is_kept else FREE
    for f in range(sets.counters[FOUND]):
        for cell in sets.found[f]:
            if cell != sets.padding:
                state.chosen[state.column_of[cell]] = state.level_of[cell]


@helper
def _rewrite(sets: RowSets, state: LazyState, solver: Solver, r: int, cells: Cells) -> None:
    row, counters, missing = state.rows[r], state.counters, state.missing
    tabu_until = counters[STEP] + 1 + random_below(state.random, _TENURES)
    for column in range(len(row)):
        if row[column] != cells[column]:
            if row[column] != FREE:
                cell = state.cell_at[solver.first_cell[column] + row[column]]
                clear_bit(sets.rows_of[cell], r)
                clear_bit(sets.cells_of[r], cell)
                state.tabu_until[r, column], state.witness_count[r, column] = tabu_until, 0
                state.unlisted[r, column] = 0
            if cells[column] != FREE:
                cell = state.cell_at[solver.first_cell[column] + cells[column]]
                set_bit(sets.rows_of[cell], r)
                set_bit(sets.cells_of[r], cell)
            row[column] = cells[column]
    state.changed_at[r] = counters[STEP]
    counters[MISSING], counters[LOST] = counters[MISSING] + counters[LOST], 0
    for entry in range(counters[MISSING] - 1, -1, -1):
        if holds(sets, r, missing[entry]):
            _add_witness(sets, state, r, missing[entry])
            counters[MISSING] -= 1
            for i in range(missing.shape[1]):
                missing[entry, i] = missing[counters[MISSING], i]
    sets.counters[WORK] += 50 + 2 * len(row) + counters[MISSING] * missing.shape[1]


@Kernel
def advance(
    sets: RowSets, state: LazyState, solver: Solver, fewest_rows: int, release: bool, until: int
) -> bool:
    """Work until the counted work reaches `until`. Return True if there is nothing more to do.

    The rows of `best` are entered, then dropped down to `fewest_rows`, or, with `release`, unneeded cells freed.
    """
    counters = state.counters
    while sets.counters[WORK] < until:
        cells = state.chosen
        if counters[ENTERED] < len(state.rows):
            r, cells = wide(counters[ENTERED]), state.best[counters[ENTERED]]
            counters[ENTERED] += 1
        elif release:
            counters[RELEASED] += 1
            r = len(state.rows) - wide(counters[RELEASED])
            if r < 0:
                return True
            _choose_release(sets, state, r)
        elif counters[MISSING] == 0:
            spare_work = (sets.counters[WORK] - counters[WORK_AT_BEST]) // _DROP_WORK_DIVISOR
            _keep_best(sets, state)
            if sets.counters[ROWS_LEFT] <= max(fewest_rows, state.fixed_rows):
                return True
            r = _choose_drop(sets, state, sets.counters[WORK] + spare_work)
            if r < 0:
                return True
            clear_bit(sets.holders[0], r)
            sets.counters[ROWS_LEFT] -= 1
            counters[STEP] += 1
        elif counters[MISSING] + len(sets.found) > len(state.missing) or counters[STEP] >= MAX_STEPS:
            return True
        else:
            counters[STEP] += 1
            work_before = solver.work[0]
            r = _choose_move(sets, state, solver)
            sets.counters[WORK] += solver.work[0] - work_before + 50
            if r < 0:
                continue
        _rewrite(sets, state, solver, r, cells)
    return False

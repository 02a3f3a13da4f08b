"""A conflict-driven SAT solver that repairs a known model, so that a question costs only what it changes.

Marques-Silva and Sakallah, "GRASP", 1999, with the watched literals of Chaff (Moskewicz and others, 2001), the
assumptions of MiniSat (Een and Sorensson, 2003), and decisions on recent conflicts as in BerkMin (Goldberg and
Novikov, 2002).

A variable that is not on the trail counts as having its value in the model, which meets every clause. So only a
clause that has lost a literal to the trail can be broken, and the search ends as soon as none of those is.

Literal 2v says that variable v is false, and 2v + 1 that it is true. Variable 0 is always true. Clauses of two
literals are lists of implications. The others, and all that are learnt, follow each other in `arena`:

    | size | next watcher of literal 0 | next watcher of literal 1 | literal 0 | literal 1 | ..

A watcher is twice its clause's place, plus 0 or 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..support.errors import InputError
from .jit.runtime import Kernel, helper, subroutine
from .jit.vectors import Ints, wide
from .primitives import random_below

Literals = NDArray[np.int32]
Assignment = NDArray[np.int8]  # 0 or 1 for each variable.

NEVER, ALWAYS = range(2)  # The literals of variable 0.
NONE = -1
NEXT, LITERALS = 1, 3  # Places in a clause.
# Items of `Sat.counters`. The first three are places on the trail: its end, and how far it has been propagated,
# and is known to agree with the model. A caller that follows the trail keeps its own place in READ.
TRAIL, PROPAGATED, AGREED, READ, LEVEL, ASSUMED, ARENA_END, CONFLICTS, PRICE_COLUMN, WORK = range(10)

_FIRST_RESTART = 64  # Conflicts. Each restart waits a quarter longer.
_EASY_CONFLICTS = 8  # Up to here, a question is not worth decisions that change nothing.
_LONGEST_KEPT = 8  # Literals of a learnt clause that outlives a full arena.
_WORK_PER_STEP = 6  # In the units of `Budget`.


class TooHardError(InputError):
    """One question has taken the solver more work than it is allowed."""


class Sat(NamedTuple):
    """A formula and the state of one thread's search in it."""

    first_implied: Literals  # For each literal, where its part of `implied` starts.
    implied: Literals
    first_use: Literals  # For each literal, where its part of `uses` starts.
    uses: Literals  # The formula's own clauses in the arena that hold it.
    first_learnt: int
    most_work: int  # For one question.
    arena: Literals
    first_watcher: Literals
    truth: NDArray[np.int8]  # For each literal: 1, -1, or 0 if it is not on the trail.
    level: Literals
    reason: Literals  # A clause, or NONE for a decision, or -2 - the other literal of a clause of two.
    trail: Literals
    level_start: Literals  # Where on the trail the decision after so many stands.
    assumed: Literals  # Each takes a level, even if it is true already.
    activity: Ints
    counters: Ints
    random: Ints
    # Making a literal false costs prices[price_row[literal], PRICE_COLUMN]. Repairs take the cheapest way.
    price_row: Literals
    prices: NDArray[np.int32]
    # Scratch space.
    seen: NDArray[np.bool_]
    recent: Literals  # A ring of the latest learnt clauses.


@helper
def _assign(sat: Sat, literal: int, reason: int) -> None:
    sat.truth[literal], sat.truth[literal ^ 1] = 1, -1
    sat.level[literal >> 1], sat.reason[literal >> 1] = sat.counters[LEVEL], reason
    sat.trail[sat.counters[TRAIL]] = literal
    sat.counters[TRAIL] += 1


@helper
def _backtrack(sat: Sat, level: int) -> None:
    counters = sat.counters
    if level < counters[LEVEL]:
        end = wide(sat.level_start[level])
        for literal in sat.trail[end : counters[TRAIL]]:
            sat.truth[literal] = sat.truth[literal ^ 1] = 0
        for place in range(TRAIL, READ + 1):
            counters[place] = min(counters[place], end)
        counters[LEVEL] = level


@helper
def _watch(sat: Sat, clause: int, slot: int) -> None:
    literal = sat.arena[clause + LITERALS + slot]
    sat.arena[clause + NEXT + slot], sat.first_watcher[literal] = (
        sat.first_watcher[literal],
        2 * clause + slot,
    )


@helper
def _propagate(sat: Sat) -> tuple[int, int]:
    """Return a false literal whose clause is broken, and that clause as a reason; or else NONE twice."""
    arena, truth, counters, steps = sat.arena, sat.truth, sat.counters, 0
    broken, reason = NONE, NONE
    while counters[PROPAGATED] < counters[TRAIL] and broken == NONE:
        literal = wide(sat.trail[counters[PROPAGATED]])
        counters[PROPAGATED] += 1
        steps += 2 + (sat.first_implied[literal + 1] - sat.first_implied[literal] >> 2)
        for implied in sat.implied[sat.first_implied[literal] : sat.first_implied[literal + 1]]:
            if truth[implied] == 0:
                _assign(sat, wide(implied), -2 - (literal ^ 1))
            elif truth[implied] < 0:
                broken, reason = wide(implied), -2 - (literal ^ 1)
                break
        link, watcher = NONE, wide(sat.first_watcher[literal ^ 1])
        while watcher != NONE and broken == NONE:
            clause, slot = watcher >> 1, watcher & 1
            watcher, other = wide(arena[clause + NEXT + slot]), wide(arena[clause + LITERALS + 1 - slot])
            at, end = clause + LITERALS + 2, clause + LITERALS + arena[clause] * (truth[other] <= 0)
            while at < end and truth[arena[at]] < 0:
                at += 1
            steps += 1 + (at - clause >> 2)
            if at < end:
                arena[clause + LITERALS + slot], arena[at] = arena[at], literal ^ 1
                if link == NONE:
                    sat.first_watcher[literal ^ 1] = watcher
                else:
                    arena[link] = watcher
                _watch(sat, clause, slot)
            else:
                link = clause + NEXT + slot
                if truth[other] == 0:
                    _assign(sat, other, clause)
                elif truth[other] < 0:
                    broken, reason = other, clause
    counters[WORK] += _WORK_PER_STEP * steps
    return broken, reason


@helper
def _learn(sat: Sat, broken: int, reason: int) -> tuple[int, int]:
    """Write the clause of the first unique implication point after the arena's end.

    Return its size, and the level at which it implies its first literal.
    """
    arena, counters = sat.arena, sat.counters
    learnt, size, pending, at = counters[ARENA_END] + LITERALS, 1, 0, counters[TRAIL]
    resolved, back_to = NONE, 0
    counters[CONFLICTS] += 1
    while True:
        count = wide(arena[reason]) if reason >= 0 else 2 if resolved == NONE else 1
        counters[WORK] += _WORK_PER_STEP * count
        for i in range(count):
            literal = wide(arena[reason + LITERALS + i]) if reason >= 0 else broken if i else -2 - reason
            variable = literal >> 1
            if variable != resolved and not sat.seen[variable] and sat.level[variable] > 0:
                sat.seen[variable] = True
                sat.activity[variable] = (sat.activity[variable] + 16 * counters[CONFLICTS]) >> 1
                if sat.level[variable] == counters[LEVEL]:
                    pending += 1
                else:
                    arena[learnt + size] = literal
                    if sat.level[variable] > back_to:  # The latest to become false must be watched.
                        back_to = wide(sat.level[variable])
                        arena[learnt + size], arena[learnt + 1] = arena[learnt + 1], literal
                    size += 1
        at -= 1
        while not sat.seen[sat.trail[at] >> 1]:
            at -= 1
        resolved, pending = wide(sat.trail[at]) >> 1, pending - 1
        sat.seen[resolved], reason = False, wide(sat.reason[resolved])
        if pending == 0:
            break
    arena[learnt - LITERALS], arena[learnt] = size, sat.trail[at] ^ 1
    for literal in arena[learnt : learnt + size]:
        sat.seen[literal >> 1] = False
    return size, back_to


@helper
def _forget(sat: Sat) -> None:
    """At level 0, keep only short learnt clauses, in at most half of their room, and link all watchers anew."""
    arena, clause, end = sat.arena, 0, 0
    room = (len(arena) - len(sat.level) + sat.first_learnt) // 2
    for literal in range(len(sat.first_watcher)):
        sat.first_watcher[literal] = NONE
    while clause < sat.counters[ARENA_END]:
        length = LITERALS + wide(arena[clause])
        if clause < sat.first_learnt or (arena[clause] <= _LONGEST_KEPT and end + length < room):
            for i in range(length):
                arena[end + i] = arena[clause + i]
            for slot in range(2):
                _watch(sat, end, slot)
            end += length
        clause += length
    sat.counters[ARENA_END] = end


@helper
def _most_active(sat: Sat, model: Assignment, learnt: int) -> int:
    """From the latest of so many learnt clauses that is not yet met, return a literal of the model, or NONE."""
    for age in range(min(learnt, len(sat.recent))):
        clause, best = sat.recent[(learnt - 1 - age) % len(sat.recent)], NONE
        for literal in sat.arena[clause + LITERALS : clause + LITERALS + sat.arena[clause]]:
            sat.counters[WORK] += 2
            if sat.truth[literal] > 0:
                best = NONE
                break
            if sat.truth[literal] == 0 and (best == NONE or sat.activity[literal >> 1] > sat.activity[best]):
                best = wide(literal) >> 1
        if best != NONE:
            return 2 * best + wide(model[best])
    return NONE


@helper
def _cheapest_repair(sat: Sat, model: Assignment, lost: int) -> int:
    """Return a literal that mends the first clause which losing this one has broken, or NONE."""
    arena, truth, steps, best = sat.arena, sat.truth, 0, NONE
    for clause in sat.uses[sat.first_use[lost] : sat.first_use[lost + 1]]:
        literals, met = arena[clause + LITERALS : clause + LITERALS + arena[clause]], False
        for literal in literals:
            steps += 1
            if truth[literal] > 0 or (truth[literal] == 0 and model[literal >> 1] == literal & 1):
                met = True
                break
        if not met:
            least = 1 << 62
            for literal in literals:
                if truth[literal] == 0:
                    price = wide(sat.prices[sat.price_row[literal ^ 1], sat.counters[PRICE_COLUMN]])
                    price = (price << 8) + random_below(sat.random, 256)
                    if price < least:
                        best, least = wide(literal), price
            break
    sat.counters[WORK] += 3 * steps
    return best


@subroutine
def solve(sat: Sat, model: Assignment) -> bool:
    """Tell whether the assumptions can hold together. If so, the trail says how `model` must change.

    If not, those from the first that fails are withdrawn. Given an empty model, it stops once they are
    propagated, so that True proves nothing.
    """
    counters = sat.counters
    checked, learnt, conflicts, restart = counters[AGREED], 0, 0, _FIRST_RESTART
    most_work = counters[WORK] + sat.most_work
    while True:
        # The very first call has to link the watchers too.
        if counters[ARENA_END] + LITERALS + len(sat.level) > len(sat.arena) or counters[WORK] == 0:
            _backtrack(sat, 0)
            _forget(sat)
            checked, learnt = counters[AGREED], 0
        counters[WORK] += 4 * _WORK_PER_STEP
        broken, reason = _propagate(sat)
        literal = NONE
        if broken != NONE:
            if counters[LEVEL] == 0:
                counters[ASSUMED] = 0
                return False
            if counters[WORK] > most_work:
                raise TooHardError(
                    "the rules are too hard: one question about them took the solver more than its limit of "
                    "work; link fewer parameters by rules"
                )
            size, level = _learn(sat, broken, reason)
            conflicts += 1
            restarts = conflicts >= restart and counters[ASSUMED] < level
            _backtrack(sat, counters[ASSUMED] if restarts else level)
            checked, clause = counters[AGREED], counters[ARENA_END]
            if size > 1:
                for slot in range(2):
                    _watch(sat, clause, slot)
                counters[ARENA_END] += LITERALS + size
                sat.recent[learnt % len(sat.recent)] = clause
                learnt += 1
            if restarts:
                conflicts, restart = _EASY_CONFLICTS, restart + restart // 4
                continue
            literal, reason = wide(sat.arena[clause + LITERALS]), clause
        else:
            if counters[LEVEL] < counters[ASSUMED]:
                literal = wide(sat.assumed[counters[LEVEL]])
                if sat.truth[literal] < 0:
                    counters[ASSUMED] = counters[LEVEL]
                    return False
            elif len(model):
                if conflicts >= _EASY_CONFLICTS:
                    literal = _most_active(sat, model, learnt)
                while literal == NONE and checked < counters[TRAIL]:
                    if model[sat.trail[checked] >> 1] != sat.trail[checked] & 1:
                        literal = _cheapest_repair(sat, model, wide(sat.trail[checked]) ^ 1)
                    checked += literal == NONE
                    counters[WORK] += 2
            if literal == NONE:
                return True
            sat.level_start[counters[LEVEL]] = counters[TRAIL]
            counters[LEVEL] += 1
        if sat.truth[literal] == 0:
            _assign(sat, literal, reason)


@helper
def assume(sat: Sat, literal: int) -> None:
    """Add an assumption. The trail must hold no decisions, as after `retract` or `settle`."""
    sat.assumed[sat.counters[ASSUMED]] = literal
    sat.counters[ASSUMED] += 1


@helper
def retract(sat: Sat, count: int) -> None:
    """Keep so many assumptions, and no decisions."""
    sat.counters[ASSUMED] = count
    _backtrack(sat, count)


@helper
def consequences(sat: Sat) -> slice:
    """Return the part of the trail after what holds in every model."""
    return slice(
        wide(sat.level_start[0] if sat.counters[LEVEL] else sat.counters[TRAIL]), sat.counters[TRAIL]
    )


@subroutine
def settle(sat: Sat, model: Assignment) -> bool:
    """Make the model meet the assumptions, if they can hold together."""
    counters = sat.counters
    if not solve(sat, model):
        return False
    for literal in sat.trail[counters[AGREED] : counters[TRAIL]]:
        model[literal >> 1] = literal & 1
    counters[AGREED] = counters[TRAIL]
    _backtrack(sat, counters[ASSUMED])
    return True


@Kernel
def assume_in_turn(sat: Sat, model: Assignment, kept: int, literals: Literals) -> int:
    """After the first `kept` assumptions, add these until one cannot hold. Return how many could."""
    retract(sat, kept)
    for i in range(len(literals)):
        assume(sat, wide(literals[i]))
        if not settle(sat, model):
            return i
    return len(literals)

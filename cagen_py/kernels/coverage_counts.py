"""Keeps count, while cells change, of how many rows hold each tuple and of what each cell is needed for.

Scores that are updated with each change, not counted afresh, follow FastCA: Lin and others, "Towards More
Efficient Meta-heuristic Algorithms for Combinatorial Test Generation", 2019.

A group's tuples are numbered as in `tuple_table`: the sum, over a tuple's j-th cell at position m, of
`span[j, m] + level * span[j - 1, m]`. `holders` has the number of rows that hold a tuple in its low 16 bits, and
the sum of their row numbers in its high 16, which names the row once only one is left.

A tuple is critical if it has no holder to spare. `loss[column, row]` is the weight of the critical tuples that
changing that cell would break.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE, Cells
from .jit.runtime import helper
from .jit.vectors import Ints, Words, wide

INDEXES_FROM_ZERO = True

MAX_ROWS = 60_000  # Counts take 16 bits, with room for lambda.

# Items of `CoverageCounts.counters`.
MISSING, WORK = range(2)
# Items of a line of `groups`. Its columns come last.
GROUP_STRENGTH, GROUP_SIZE, FIRST_TUPLE, GROUP_COLUMNS = range(4)
# Lines of `missing`. Those of a tuple's i-th cell are 2 * i further on.
NUMBER, STRENGTH, COLUMN, LEVEL = range(4)


class CoverageCounts(NamedTuple):
    times: int  # How many rows must hold each tuple.
    rows: Cells
    by_column: Cells  # `rows` transposed, so that all rows can be compared with a tuple at once.
    loss: NDArray[np.int32]
    holders: Words
    extra_weight: NDArray[np.uint16]  # A tuple's weight is one more than this.
    counters: Ints
    groups: Ints
    span: Ints
    missing: Ints  # The tuples that too few rows hold, side by side.
    # Scratch space.
    others: Ints  # The columns of the row's other set cells.
    terms: Ints  # What each of them adds to a tuple's number as its lowest, next, .. cell.
    picks: Ints  # Which of them the tuple at hand has, lowest first.


@helper
def _charge(coverage: CoverageCounts, r: int, column: int, strength: int, amount: int) -> None:
    coverage.loss[column, r] += amount
    for i in range(strength - 1):
        coverage.loss[coverage.others[coverage.picks[i]], r] += amount


@helper
def _cross_threshold(
    coverage: CoverageCounts,
    r: int,
    column: int,
    level: int,
    strength: int,
    number: int,
    rest: int,
    sign: int,
) -> None:
    """Account for row r taking up (+1) or dropping (-1) a tuple whose other holders, `rest`, are few."""
    counters, missing, rows = coverage.counters, coverage.missing, coverage.rows
    amount = sign * (1 + wide(coverage.extra_weight[number]))
    counters[WORK] += 6 + 2 * strength
    if rest & 0xFFFF < coverage.times:
        _charge(coverage, r, column, strength, amount)
        if rest & 0xFFFF < coverage.times - 1:
            return
        if sign < 0:
            entry = counters[MISSING]
            counters[MISSING] += 1
            missing[NUMBER, entry], missing[STRENGTH, entry] = number, strength
            missing[COLUMN, entry], missing[LEVEL, entry] = column, level
            for i in range(1, strength):
                other = coverage.others[coverage.picks[i - 1]]
                missing[COLUMN + 2 * i, entry], missing[LEVEL + 2 * i, entry] = other, rows[r, other]
            return
        counters[WORK] += counters[MISSING] >> 2
        for entry in range(counters[MISSING] - 1, -1, -1):
            if missing[NUMBER, entry] == number:
                counters[MISSING] -= 1
                for field in range(len(missing)):
                    missing[field, entry] = missing[field, counters[MISSING]]
                return
    elif coverage.times == 1:
        _charge(coverage, rest >> 16, column, strength, -amount)
    else:
        counters[WORK] += strength * len(rows)
        for holder in range(len(rows)):
            holds = holder != r and rows[holder, column] == level
            for i in range(strength - 1):
                other = coverage.others[coverage.picks[i]]
                holds &= rows[holder, other] == rows[r, other]
            if holds:
                _charge(coverage, holder, column, strength, -amount)


@helper
def _change_in_group(coverage: CoverageCounts, group: int, r: int, column: int, new: int) -> None:
    strength, span = coverage.groups[group, GROUP_STRENGTH], coverage.span[group]
    terms, picks, holders, row = coverage.terms, coverage.picks, coverage.holders, coverage.rows[r]
    count, below, position = 0, 0, -1
    for m in range(coverage.groups[group, GROUP_SIZE]):
        other = coverage.groups[group, GROUP_COLUMNS + m]
        if other == column:
            position, below = m, count
        elif row[other] != FREE:
            coverage.others[count] = other
            for i in range(1, strength):
                rank = i + (position >= 0)
                terms[i - 1, count] = span[rank, m] + row[other] * span[rank - 1, m]
            count += 1
    coverage.counters[WORK] += coverage.groups[group, GROUP_SIZE] * strength
    if position < 0 or count < strength - 1:
        return
    if strength == 1:  # One stand-in that adds nothing lets the loops below run once.
        count, below, terms[0, 0] = 1, 0, 0

    # All picks but the lowest turn like an odometer; the lowest is the inner loop.
    top = max(strength - 1, 1)
    for i in range(top):
        picks[i] = i
    picks[top] = count
    token, old, lowest_terms = (r << 16) + 1, wide(row[column]), terms[0]
    while True:
        outer, rank = coverage.groups[group, FIRST_TUPLE], 2
        for i in range(1, top):
            outer += terms[i, picks[i]]
            rank += picks[i] < below
        coverage.counters[WORK] += 2 * picks[1] + 12
        for side in range(2):
            level, sign = (new, 1) if side else (old, -1)
            if level == FREE:
                continue
            under = outer + span[rank, position] + level * span[rank - 1, position] if strength > 1 else 0
            over = outer + span[1, position] + level
            for lowest in range(picks[1]):
                number = np.uint64((under if lowest < below else over) + lowest_terms[lowest])
                before = wide(holders[number])
                after = (before + sign * token) & 0xFFFFFFFF
                holders[number] = after
                rest = before if side else after
                if rest & 0xFFFF <= coverage.times:
                    picks[0] = lowest
                    _cross_threshold(coverage, r, column, level, strength, wide(number), rest, sign)
        i = 1
        while i < top and picks[i] + 1 == picks[i + 1]:
            picks[i] = i
            i += 1
        if i == top:
            return
        picks[i] += 1


@helper
def change(coverage: CoverageCounts, r: int, column: int, level: int) -> None:
    """Set one cell to another level, or to FREE."""
    for group in range(len(coverage.groups)):
        _change_in_group(coverage, group, r, column, level)
    coverage.rows[r, column] = level
    coverage.by_column[column, r] = level

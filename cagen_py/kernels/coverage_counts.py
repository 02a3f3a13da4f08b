"""Keeps count, while cells change, of how many rows hold each tuple and of what each cell is needed for.

A group's tuples are numbered as in `table`: the sum, over a tuple's j-th cell at position m, of
`span[j, m] + level * span[j - 1, m]`. `holders` has the number of rows that hold a tuple in its low 16 bits, and
the sum of their row numbers in its high 16, which names the row once only one is left.

A tuple is critical if it has no holder to spare. `loss[column, row]` is the weight of the critical tuples that
changing that cell would break.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE
from .jit.runtime import helper
from .jit.vectors import Cells, Ints, Words, wide

MAX_ROWS = 60_000  # Counts take 16 bits, with room for lambda.

# Items of `Ledger.counters`.
MISSING, WORK = range(2)


class Ledger(NamedTuple):
    times: int  # How many rows must hold each tuple.
    rows: Cells
    by_column: Cells  # `rows` transposed, so that all rows can be compared with a tuple at once.
    loss: NDArray[np.int32]
    holders: Words
    extra_weight: NDArray[np.uint16]  # A tuple's weight is one more than this.
    counters: Ints
    # For each group: strength, number of columns, first tuple, then its columns.
    groups: Ints
    span: Ints
    # For each tuple that too few rows hold: its number and strength, then column and level of each cell.
    missing: Ints
    # Scratch space.
    others: Ints  # The row's other set cells: column, then their term as a tuple's lowest, next, .. cell.
    picks: Ints  # Which of them the tuple at hand has, lowest first.


@helper
def _charge(ledger: Ledger, r: int, column: int, strength: int, amount: int) -> None:
    ledger.loss[column, r] += amount
    for i in range(strength - 1):
        ledger.loss[ledger.others[0, ledger.picks[i]], r] += amount


@helper
def _cross_threshold(
    ledger: Ledger, r: int, column: int, level: int, strength: int, number: int, rest: int, sign: int
) -> None:
    """Account for row r taking up (+1) or dropping (-1) a tuple whose other holders, `rest`, are few."""
    counters, missing, rows = ledger.counters, ledger.missing, ledger.rows
    amount = sign * (1 + wide(ledger.extra_weight[number]))
    counters[WORK] += 6 + 2 * strength
    if rest & 0xFFFF < ledger.times:
        _charge(ledger, r, column, strength, amount)
        if rest & 0xFFFF < ledger.times - 1:
            return
        if sign < 0:
            entry = counters[MISSING]
            counters[MISSING] += 1
            missing[0, entry], missing[1, entry] = number, strength
            missing[2, entry], missing[3, entry] = column, level
            for i in range(strength - 1):
                other = ledger.others[0, ledger.picks[i]]
                missing[4 + 2 * i, entry], missing[5 + 2 * i, entry] = other, rows[r, other]
            return
        counters[WORK] += counters[MISSING] >> 2
        for entry in range(counters[MISSING] - 1, -1, -1):
            if missing[0, entry] == number:
                counters[MISSING] -= 1
                for field in range(len(missing)):
                    missing[field, entry] = missing[field, counters[MISSING]]
                return
    elif ledger.times == 1:
        _charge(ledger, rest >> 16, column, strength, -amount)
    else:
        counters[WORK] += strength * len(rows)
        for holder in range(len(rows)):
            holds = holder != r and rows[holder, column] == level
            for i in range(strength - 1):
                other = ledger.others[0, ledger.picks[i]]
                holds &= rows[holder, other] == rows[r, other]
            if holds:
                _charge(ledger, holder, column, strength, -amount)


@helper
def _change_in_group(ledger: Ledger, group: int, r: int, column: int, new: int) -> None:
    strength, span = ledger.groups[group, 0], ledger.span[group]
    others, picks, holders, row = ledger.others, ledger.picks, ledger.holders, ledger.rows[r]
    count, below, position = 0, 0, -1
    for m in range(ledger.groups[group, 1]):
        other = ledger.groups[group, 3 + m]
        if other == column:
            position, below = m, count
        elif row[other] != FREE:
            others[0, count] = other
            for i in range(1, strength):
                rank = i + (position >= 0)
                others[i, count] = span[rank, m] + row[other] * span[rank - 1, m]
            count += 1
    ledger.counters[WORK] += ledger.groups[group, 1] * strength
    if position < 0 or count < strength - 1:
        return
    if strength == 1:  # One stand-in that adds nothing lets the loops below run once.
        count, below, others[1, 0] = 1, 0, 0

    # All picks but the lowest turn like an odometer; the lowest is the inner loop.
    top = max(strength - 1, 1)
    for i in range(top):
        picks[i] = i
    picks[top] = count
    token, old, terms = (r << 16) + 1, wide(row[column]), others[1]
    while True:
        outer, rank = ledger.groups[group, 2], 2
        for i in range(1, top):
            outer += others[i + 1, picks[i]]
            rank += picks[i] < below
        ledger.counters[WORK] += 2 * picks[1] + 12
        for side in range(2):
            level, sign = (new, 1) if side else (old, -1)
            if level == FREE:
                continue
            under = outer + span[rank, position] + level * span[rank - 1, position] if strength > 1 else 0
            over = outer + span[1, position] + level
            for lowest in range(picks[1]):
                number = np.uint64((under if lowest < below else over) + terms[lowest])
                before = wide(holders[number])
                after = (before + sign * token) & 0xFFFFFFFF
                holders[number] = after
                rest = before if side else after
                if rest & 0xFFFF <= ledger.times:
                    picks[0] = lowest
                    _cross_threshold(ledger, r, column, level, strength, wide(number), rest, sign)
        i = 1
        while i < top and picks[i] + 1 == picks[i + 1]:
            picks[i] = i
            i += 1
        if i == top:
            return
        picks[i] += 1


@helper
def change(ledger: Ledger, r: int, column: int, level: int) -> None:
    """Set one cell to another level, or to FREE."""
    for group in range(len(ledger.groups)):
        _change_in_group(ledger, group, r, column, level)
    ledger.rows[r, column] = level
    ledger.by_column[column, r] = level

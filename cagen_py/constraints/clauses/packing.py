"""Asks the solver whether some tuples fit into so many valid rows: one copy of the clauses for each row."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from ...kernels.sat import ALWAYS, NONE, WORK, Assignment, TooHardError, assume_in_turn
from ...model.spec import Cell
from ...support.progress import PLAIN_SECONDS_PER_WORK, Budget
from .encoding import Encoding
from .formula import new_search

_WORK_PER_CLAUSE = 1000  # To build the formula, in the units of `Budget`.
_WORK_PER_CALL = 5 * Budget.SLICE_WORK  # What has been learnt stays for the next call.


def packed_models(
    one_row: Encoding, apart: Sequence[list[Cell]], others: Sequence[list[Cell]], count: int, budget: Budget
) -> Assignment | None:
    """Return a model for each row, as `Constraints.rows_holding` describes them."""
    if count * len(one_row.clauses) * _WORK_PER_CLAUSE > budget.work_left:
        raise TooHardError
    all_rows, shift = Encoding([]), 2 * (len(one_row.column_of) - 1)
    all_rows.column_of += [NONE] * (count * shift // 2)

    def in_row(r: int, literal: int) -> int:
        return literal + r * shift * (literal > ALWAYS)

    clauses = all_rows.clauses
    for r in range(count):
        clauses += ([in_row(r, literal) for literal in clause] for clause in one_row.clauses)
    for r, cells in enumerate(apart):
        clauses += ([in_row(r, one_row.cells[column][level])] for column, level in cells)
    holds = [[all_rows.new_literal() for _ in others] for _ in range(count)]
    clauses += map(list, zip(*holds, strict=True))
    for r, literals in enumerate(holds):
        for held, cells in zip(literals, others, strict=True):
            parts = [in_row(r, one_row.cells[column][level]) for column, level in cells]
            clauses += [[held, *(part ^ 1 for part in parts)], *([held ^ 1, part] for part in parts)]
    for upper, lower in pairwise(holds[len(apart) :]):  # These rows are alike, so any one order will do.
        same = ALWAYS
        for a, b in zip(upper, lower, strict=True):
            still = all_rows.new_literal()
            clauses += [[same ^ 1, a, b ^ 1], [same ^ 1, a, still], [same ^ 1, b ^ 1, still]]
            same = still
    search = new_search(all_rows, [], 0)
    sat = search.sat._replace(most_work=_WORK_PER_CALL)
    budget.spend(_WORK_PER_CLAUSE * len(clauses))
    assume_in_turn.expect(PLAIN_SECONDS_PER_WORK * budget.work_left)
    fits = None
    while fits is None:
        if budget.work_left <= 0:
            raise TooHardError
        budget.pace.report(f"raising the lower bound: can {count:,} rows do?")
        before = int(sat.counters[WORK])
        with suppress(TooHardError):
            fits = assume_in_turn(sat, search.model, 0, np.array([ALWAYS], np.int32))
        budget.spend(int(sat.counters[WORK]) - before)
    if not fits:
        return None
    return np.insert(search.model[1 : 1 + count * shift // 2].reshape(count, -1), 0, 1, axis=1)

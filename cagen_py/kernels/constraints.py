"""All that kernels may ask about the rules. Only the first three questions go to an engine.

Columns that rules link form a component, and each question concerns the component of one column.

Each (column, level) has the cell number `first_cell[column] + level`, and the cells that rules read come
first. For these, bit b of `clashes[a]` says that no valid row holds both a and b. Diagrams find every such pair,
and clauses only those that propagation shows.

Numba drops a branch on whether an argument is None, so a model without clauses never compiles their solver.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE, Cells
from .clauses import ClauseSearch, admits_row, admits_tuple, may_break, mend
from .diagrams import FALSE, TRUE, DiagramSearch, find_path, follow_path
from .jit.runtime import Kernel, helper
from .jit.vectors import Ints, Words
from .primitives import has_bit

INDEXES_FROM_ZERO = True

UNCONSTRAINED = -1  # The component of a column that no rule restricts.
ON_CLAUSES = -2  # The one component of all rules that have no diagram.


class Solver(NamedTuple):
    """The rules with scratch space, so each thread needs its own."""

    levels: Ints
    component: Ints
    first_cell: Ints
    clashes: Words
    work: Ints  # One item: what all questions have cost, in the units of `Budget`.
    repaired: Ints  # The columns that the last `repair` changed.
    blank_row: Cells
    diagrams: DiagramSearch
    clauses: ClauseSearch | None


@helper
def can_complete(solver: Solver, row: Cells, column: int) -> bool:
    """Tell whether some choice for the row's free cells meets the rules."""
    if _is_on(solver.clauses, solver.component[column]):
        return admits_row(solver.clauses, row, solver.work)
    return find_path(solver.diagrams, column, row, row, TRUE, solver.work) >= 0


@helper
def can_break(solver: Solver, row: Cells, column: int) -> bool:
    """Tell whether some choice for the row's free cells breaks a rule. Clauses may say so though none does."""
    if _is_on(solver.clauses, solver.component[column]):
        return may_break(solver.clauses, row, solver.work)
    return find_path(solver.diagrams, column, row, row, FALSE, solver.work) >= 0


@helper
def repair(solver: Solver, row: Cells, column: int, kept: Cells) -> int:
    """Make a full row meet the rules by changing few cells, and none that `kept` sets. Return how many."""
    if _is_on(solver.clauses, solver.component[column]):
        return mend(solver.clauses, row, kept, solver.repaired, solver.work)
    length = find_path(solver.diagrams, column, kept, row, TRUE, solver.work)
    return follow_path(solver.diagrams, length, row, solver.repaired)


@helper
def _is_on(clauses: ClauseSearch | None, component: int) -> bool:
    return clauses is not None and component == ON_CLAUSES


@helper
def accepts(solver: Solver, row: Cells, columns: Ints, levels: Ints, count: int) -> bool:
    """Tell whether a sound row stays so once it holds the first `count` cells of a tuple."""
    for i in range(count):  # Swap the tuple into the row, and at the end out again.
        levels[i], row[columns[i]] = row[columns[i]], levels[i]
    sound = True
    for i in range(count):
        component = solver.component[columns[i]]
        unchecked = sound and component != UNCONSTRAINED and levels[i] == FREE
        for earlier in range(i):
            if solver.component[columns[earlier]] == component and levels[earlier] == FREE:
                unchecked = False
        if unchecked:
            sound = can_complete(solver, row, columns[i])
    for i in range(count):
        levels[i], row[columns[i]] = row[columns[i]], levels[i]
    return sound


@helper
def is_possible(solver: Solver, columns: Ints, levels: Ints, count: int) -> bool:
    """Tell whether some valid row holds the first `count` cells of a tuple."""
    pairs_settle_it, on_clauses = True, 0
    for i in range(count):
        component = solver.component[columns[i]]
        if component != UNCONSTRAINED:
            clashes = solver.clashes[solver.first_cell[columns[i]] + levels[i]]
            linked = 0
            for j in range(i + 1):
                if solver.component[columns[j]] == component:
                    linked += 1
                    if has_bit(clashes, solver.first_cell[columns[j]] + levels[j]):
                        return False
            pairs_settle_it &= linked <= 2 or component == ON_CLAUSES
            on_clauses += component == ON_CLAUSES
    if on_clauses > 1 and not admits_tuple(solver.clauses, columns, levels, count, solver.work):
        return False
    return pairs_settle_it or accepts(solver, solver.blank_row, columns, levels, count)


@Kernel
def check_rows(solver: Solver, columns: Ints, rows: Cells, sound: NDArray[np.bool_]) -> None:
    """Tell for each row whether it can be completed. `columns` has one of each component."""
    for r in range(len(rows)):
        sound[r] = True
        for column in columns:
            if not can_complete(solver, rows[r], column):
                sound[r] = False
                break

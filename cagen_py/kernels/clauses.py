"""The constraint engine on clauses: questions about rows, put to `sat`. Kernels reach it through `constraints`.

Each cell has a literal, `literal[first_literal[column] + level]`. The assumptions of one question stay for the
next, which mostly shares them. A function that is given None in place of the clauses is compiled to nothing.
"""

from typing import NamedTuple

from ..model.values import FREE, Cells
from .jit.runtime import Kernel, helper, subroutine
from .jit.vectors import Ints, Words, wide
from .primitives import set_bit
from .sat import ASSUMED, NONE, WORK, Assignment, Literals, Sat, assume, consequences, retract, settle


class ClauseSearch(NamedTuple):
    """Clauses, with the state of one thread."""

    sat: Sat
    model: Assignment
    columns: Ints  # Those that the rules read.
    first_literal: Ints
    literal: Literals
    column_of: Literals  # For each variable that stands for cells which rows hold; or else NONE.
    rule_literals: Literals  # The clauses that come from rules, each ended by NONE.


@helper
def _literal(clauses: ClauseSearch, column: int, level: int) -> int:
    return wide(clauses.literal[clauses.first_literal[column] + level])


@helper
def _charge(sat: Sat, before: int, work: Ints) -> None:
    work[0] += sat.counters[WORK] - before


@subroutine
def admits_row(clauses: ClauseSearch | None, row: Cells, work: Ints) -> bool:
    """Tell whether the row can be completed, and if so leave a completion in the model."""
    if clauses is None:
        return True
    sat, kept, before = clauses.sat, 0, clauses.sat.counters[WORK]
    while kept < sat.counters[ASSUMED]:
        column = clauses.column_of[sat.assumed[kept] >> 1]
        if (
            column == NONE
            or row[column] == FREE
            or _literal(clauses, column, row[column]) != sat.assumed[kept]
        ):
            break
        kept += 1
    retract(sat, kept)
    work[0] += 3 * len(clauses.columns)
    for column in clauses.columns:
        if row[column] != FREE and sat.truth[_literal(clauses, column, row[column])] <= 0:
            assume(sat, _literal(clauses, column, row[column]))
    sound = settle(sat, clauses.model)
    _charge(sat, before, work)
    return sound


@subroutine
def admits_tuple(clauses: ClauseSearch | None, columns: Ints, levels: Ints, count: int, work: Ints) -> bool:
    if clauses is None:
        return True
    sat, kept, before, held = clauses.sat, 0, clauses.sat.counters[WORK], True
    for i in range(count):
        literal = _literal(clauses, columns[i], levels[i])
        held &= clauses.model[literal >> 1] == literal & 1
        kept += kept == i and i < sat.counters[ASSUMED] and sat.assumed[i] == literal
    if held:
        return True
    retract(sat, kept)
    for i in range(kept, count):
        assume(sat, _literal(clauses, columns[i], levels[i]))
    sound = settle(sat, clauses.model)
    _charge(sat, before, work)
    return sound


@subroutine
def may_break(clauses: ClauseSearch | None, row: Cells, work: Ints) -> bool:
    """Return False only if one completion meets every clause without the help of the free cells."""
    if clauses is None:
        return False
    if not admits_row(clauses, row, work):
        return True
    work[0] += len(clauses.rule_literals)
    met = False
    for literal in clauses.rule_literals:
        if literal == NONE:
            if not met:
                return True
            met = False
        elif not met and clauses.model[literal >> 1] == literal & 1:
            column = clauses.column_of[literal >> 1]
            met = column == NONE or row[column] != FREE
    return False


@subroutine
def mend(clauses: ClauseSearch | None, row: Cells, kept: Cells, changed: Ints, work: Ints) -> int:
    """Take the kept cells, then each of the row's that still fits. List the columns that change."""
    if clauses is None:
        return 0
    sat, count = clauses.sat, 0
    admits_row(clauses, kept, work)
    before = sat.counters[WORK]
    for column in clauses.columns:
        if sat.truth[_literal(clauses, column, row[column])] == 0:
            assume(sat, _literal(clauses, column, row[column]))
            settle(sat, clauses.model)
    for column in clauses.columns:
        level = level_in(clauses, clauses.model, column)
        if row[column] != level:
            row[column], changed[count] = level, column
            count += 1
    _charge(sat, before, work)
    return count


@helper
def level_in(clauses: ClauseSearch, model: Assignment, column: int) -> int:
    level = 0
    while model[_literal(clauses, column, level) >> 1] != _literal(clauses, column, level) & 1:
        level += 1
    return level


@Kernel
def probe_cells(
    clauses: ClauseSearch, literals: Literals, cell_of: Literals, clashes: Words, cells: Ints
) -> None:
    """Mark what each of these cells excludes by propagation. One that no row holds excludes itself."""
    sat = clauses.sat
    for cell in cells:
        retract(sat, 0)
        assume(sat, wide(literals[cell]))
        if not settle(sat, clauses.model):
            set_bit(clashes[cell], cell)
            continue
        for literal in sat.trail[consequences(sat)]:
            other = wide(cell_of[literal ^ 1])
            if other != NONE:
                set_bit(clashes[cell], other)
                set_bit(clashes[other], cell)


@Kernel
def complete_rows(clauses: ClauseSearch, rows: Cells, models: Assignment, work: Ints) -> None:
    """Find a model for each of these rows, which can all be completed."""
    for r in range(len(rows)):
        admits_row(clauses, rows[r], work)
        for variable in range(len(clauses.model)):
            models[r, variable] = clauses.model[variable]

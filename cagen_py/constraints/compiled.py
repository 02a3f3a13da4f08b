"""`Constraints`: all that drivers may ask about the rules, whichever engine has compiled them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..kernels.clauses import ClauseSearch
from ..kernels.constraints import ON_CLAUSES, UNCONSTRAINED, Solver, check_rows
from ..kernels.diagrams import new_search, no_diagrams
from ..kernels.jit.vectors import Words
from ..kernels.sat import Assignment
from ..model.expression import Clause, Rule
from ..model.spec import Cell, ModelSpec
from ..model.values import FREE, Cells
from ..support import limits
from ..support.errors import InputError
from ..support.progress import Budget, Pace
from .components import Component, linked_rules
lazy from .clauses.component import ClauseComponent
lazy from .clauses.formula import levels_in
lazy from .clauses.packing import packed_models
lazy from .diagrams.builder import TooLargeError
lazy from .diagrams.component import DiagramComponent, flattened

_PLAIN_SECONDS_PER_CELL = 3e-6  # To check a row without Numba.
# Past these, no diagram is tried: for all the rules that are plain clauses, and for one set of any rules.
_MOST_CLAUSES_FOR_DIAGRAMS = 80
_MOST_RULES_FOR_DIAGRAMS = 5000
_MOST_NAMED = 20  # Rules in one message.


class ContradictionError(InputError):
    """No row meets the rules."""


class Constraints:
    def __init__(self, model: ModelSpec, rules: Sequence[Rule]) -> None:
        self.levels = np.array(model.levels, np.int64)
        self._model, self._rules = model, rules
        diagrams, self._clauses = _compiled(rules, model)
        compiled: list[Component] = [*diagrams, self._clauses] if self._clauses else [*diagrams]
        self._components = [component for component in compiled if component.columns]
        self._diagrams = no_diagrams(self.levels)
        if diagrams:
            self._diagrams = flattened([diagram for diagram in diagrams if diagram.columns], self.levels)
        self.worst_work = sum(component.worst_work for component in self._components)  # Of checking one row.
        self._component_of = np.full(len(self.levels), UNCONSTRAINED, np.int64)
        for number, component in enumerate(self._components):
            self._component_of[list(component.columns)] = ON_CLAUSES if component is self._clauses else number
        self.constrained = self._component_of != UNCONSTRAINED
        self.on_clauses = self._clauses is not None  # Whether some rules have no diagram.
        read = [column for component in self._components for column in component.columns]
        numbering = np.array([*read, *np.flatnonzero(~self.constrained)], np.int64)
        self.first_cell = np.empty_like(self.levels)
        self.first_cell[numbering] = np.cumsum(self.levels[numbering]) - self.levels[numbering]
        self.clashes = self._find_clashes()  # As `kernels.constraints` describes them.
        cells = np.arange(len(self.clashes))
        is_impossible = self.clashes[cells, cells >> 5] >> (cells & 31) & 1 == 1
        columns = np.repeat(numbering, self.levels[numbering])[: len(cells)][is_impossible]
        levels = cells[is_impossible] - self.first_cell[columns]
        # Values that no valid row holds.
        self.impossible: list[Cell] = sorted(zip(columns.tolist(), levels.tolist(), strict=True))

    def _find_clashes(self) -> Words:
        count = int(self.levels[self.constrained].sum())
        words = -(-count // 32)
        limits.require_memory(3 * count * words * 4, f"linking {count:,} values by rules")
        clashes = np.zeros((count, words), np.uint32)
        for component in self._components:
            component.mark_clashes(clashes, int(self.first_cell[component.columns[0]]))
        return clashes

    def all_as_clauses(self) -> ClauseSearch:
        """Return every rule as clauses, for kernels that steer the solver themselves. Each thread needs its own."""
        return self._all_clauses.search()

    def rows_of(self, models: Assignment) -> Cells:
        """Return the rows that models of `all_as_clauses` stand for."""
        return levels_in(models, self._all_clauses.encoding.cells[: len(self.levels)])

    def rows_holding(
        self, apart: Sequence[list[Cell]], others: Sequence[list[Cell]], count: int, budget: Budget
    ) -> Cells | None:
        """Return `count` valid rows that hold all these tuples, or None if there are none.

        No two of `apart` can share a row. Raises TooHardError if the budget runs out.
        """
        models = packed_models(self._all_clauses.encoding, apart, others, count, budget)
        return None if models is None else self.rows_of(models)

    @cached_property
    def _all_clauses(self) -> ClauseComponent:
        if self._clauses and len(self._clauses.rules) == len(self._rules):
            return self._clauses
        return ClauseComponent(self._rules, self._model)

    def solver(self) -> Solver:
        """Return the rules as kernels take them, with scratch space of their own."""
        return Solver(
            self.levels,
            self._component_of,
            self.first_cell,
            self.clashes,
            work=np.zeros(1, np.int64),
            repaired=np.empty_like(self.levels),
            blank_row=np.full(len(self.levels), FREE, np.int16),
            diagrams=new_search(self._diagrams),
            clauses=self._clauses.search() if self._clauses else None,
        )

    def possible_levels(self) -> NDArray[np.int64]:
        """Return how many of each column's values some valid row holds."""
        columns = np.array([column for column, _ in self.impossible], np.int64)
        return self.levels - np.bincount(columns, minlength=len(self.levels))

    @cached_property
    def clash_counts(self) -> NDArray[np.int64]:
        """For each column, how often one of its possible values clashes with one of another column's."""
        possible, counts = np.ones(len(self.clashes), np.bool_), np.zeros_like(self.levels)
        possible[[self.first_cell[column] + level for column, level in self.impossible]] = False
        for column in np.flatnonzero(self.constrained):
            own = slice(self.first_cell[column], self.first_cell[column] + self.levels[column])
            clashes = np.unpackbits(self.clashes[own].view(np.uint8), 1, len(possible), "little")
            clashes[:, own] = 0
            counts[column] = clashes[possible[own]][:, possible].sum()
        return counts

    def levels_by_freedom(self, column: int) -> list[int]:
        """Return the column's possible levels, those that clash with the fewest other cells first."""
        levels = range(self.levels[column])
        if not self.constrained[column]:
            return list(levels)
        clashes = np.bitwise_count(self.clashes[self.first_cell[column] :][: len(levels)]).sum(axis=1)
        possible = np.argsort(clashes, kind="stable")[: self.possible_levels()[column]]
        return list(map(int, possible))

    def allows(self, rows: Cells) -> NDArray[np.bool_]:
        """Tell for each row whether it can be completed."""
        sound = np.ones(len(rows), np.bool_)
        if self._components:
            solver, columns = self.solver(), np.array([c.columns[0] for c in self._components], np.int64)
            check_rows.expect(_PLAIN_SECONDS_PER_CELL * len(rows) * int(self.constrained.sum()))
            for part in Pace().slices(len(rows)):
                check_rows(solver, columns, np.array(rows[part], order="C"), sound[part])
        return sound

    def broken_by(self, row: Sequence[int]) -> str:
        """Name an irreducible set of rules that the row cannot meet."""
        conflicts = (component.conflict(row) for component in self._components)
        return _named(next(filter(None, conflicts), []))


def _compiled(
    rules: Sequence[Rule], model: ModelSpec
) -> tuple[list[DiagramComponent], ClauseComponent | None]:
    """This is where each set of linked rules gets its engine."""
    if not rules:
        return [], None
    diagrams, left = [], []
    sets = [
        (linked, all(type(rule.expression) is Clause for rule in linked)) for linked in linked_rules(rules)
    ]
    is_product_line = sum(len(linked) for linked, plain in sets if plain) > _MOST_CLAUSES_FOR_DIAGRAMS
    for linked, plain in sets:
        if not ((plain and is_product_line) or len(linked) > _MOST_RULES_FOR_DIAGRAMS):
            with suppress(TooLargeError):
                diagrams.append(DiagramComponent(linked, model))
                _require_satisfiable(diagrams[-1], model)
                continue
        left += linked
    if not left:
        return diagrams, None
    clauses = ClauseComponent(left, model)
    _require_satisfiable(clauses, model)
    return diagrams, clauses


def _require_satisfiable(component: Component, model: ModelSpec) -> None:
    if not component.satisfiable:
        culprits = component.conflict([FREE] * len(model.levels))
        verdict = "no row can meet this rule" if len(culprits) == 1 else "these rules contradict each other"
        raise ContradictionError(f"{verdict}: {_named(culprits)}")


def _named(rules: Sequence[Rule]) -> str:
    more = f"; and {len(rules) - _MOST_NAMED:,} more" if len(rules) > _MOST_NAMED else ""
    return "; ".join(map(str, rules[:_MOST_NAMED])) + more

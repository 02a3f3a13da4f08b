"""`Constraints`: all that drivers may ask about the rules, whichever engine has compiled them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..kernels.constraints import UNCONSTRAINED, Solver, check_rows
from ..kernels.diagrams import new_search
from ..model.expression import Rule
from ..model.spec import Cell, ModelSpec
from ..model.values import FREE, Cells
from ..support import limits
from ..support.errors import InputError
from ..support.progress import Pace
from .components import Component, linked_rules
from .diagrams.component import DiagramComponent, flattened

_PLAIN_SECONDS_PER_CELL = 3e-6  # To check a row without Numba.


class ContradictionError(InputError):
    """No row meets the rules."""


class Constraints:
    def __init__(self, model: ModelSpec, rules: Sequence[Rule]) -> None:
        if model.hidden:
            raise InputError("hidden parameters cannot be solved yet")
        self.levels = np.array(model.levels, np.int64)
        compiled = (_compiled(linked, model) for linked in linked_rules(rules))
        self._components = [component for component in compiled if component.columns]
        self._diagrams = flattened(
            [c for c in self._components if isinstance(c, DiagramComponent)], self.levels
        )
        self.worst_work = sum(component.worst_work for component in self._components)  # Of checking one row.
        self._component_of = np.full(len(self.levels), UNCONSTRAINED, np.int64)
        for number, component in enumerate(self._components):
            self._component_of[list(component.columns)] = number
        self.constrained = self._component_of != UNCONSTRAINED
        read = [column for component in self._components for column in component.columns]
        numbering = np.array([*read, *np.flatnonzero(~self.constrained)], np.int64)
        self.first_cell = np.empty_like(self.levels)
        self.first_cell[numbering] = np.cumsum(self.levels[numbering]) - self.levels[numbering]
        self.impossible: list[Cell] = []  # Values that no valid row holds.
        self._clashes = self._find_clashes()

    def _find_clashes(self) -> NDArray[np.uint32]:
        count = int(self.levels[self.constrained].sum())
        words = -(-count // 32)
        limits.require_memory(3 * count * words * 4, f"linking {count:,} values by rules")
        packed = bytearray()
        for component in self._components:
            cells = [(c, v) for c in component.columns for v in range(self.levels[c])]
            start, everything = int(self.first_cell[cells[0][0]]), (1 << len(cells)) - 1
            for cell, companions in zip(cells, component.companions(), strict=True):
                packed += ((everything ^ companions) << start).to_bytes(4 * words, "little")
                if not companions:
                    self.impossible.append(cell)
        self.impossible.sort()
        return np.frombuffer(packed, "<u4").astype(np.uint32).reshape(count, words)

    def solver(self) -> Solver:
        """Return the rules as kernels take them, with scratch space of their own."""
        return Solver(
            self.levels,
            self._component_of,
            self.first_cell,
            self._clashes,
            work=np.zeros(1, np.int64),
            repaired=np.empty_like(self.levels),
            blank_row=np.full(len(self.levels), FREE, np.int16),
            diagrams=new_search(self._diagrams),
        )

    def possible_levels(self) -> NDArray[np.int64]:
        """Return how many of each column's values some valid row holds."""
        columns = np.array([column for column, _ in self.impossible], np.int64)
        return self.levels - np.bincount(columns, minlength=len(self.levels))

    def levels_by_freedom(self, column: int) -> list[int]:
        """Return the column's possible levels, those that clash with the fewest other cells first."""
        levels = range(self.levels[column])
        if not self.constrained[column]:
            return list(levels)
        clashes = np.bitwise_count(self._clashes[self.first_cell[column] :][: len(levels)]).sum(axis=1)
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
        return "; ".join(map(str, next(filter(None, conflicts), ())))


def _compiled(rules: list[Rule], model: ModelSpec) -> Component:
    """This is where a set of linked rules gets its engine."""
    component = DiagramComponent(rules, model)
    if not component.satisfiable:
        culprits = component.conflict([FREE] * len(model.levels))
        verdict = "no row can meet this rule" if len(culprits) == 1 else "these rules contradict each other"
        raise ContradictionError(f"{verdict}: {'; '.join(map(str, culprits))}")
    return component

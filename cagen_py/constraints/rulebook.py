"""All of a model's rules, in the flat arrays that kernels read."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..kernels.constraints import FALSE, TRUE, Rules, check_rows
from ..kernels.jit.vectors import Cells
from ..model.expression import Rule
from ..model.spec import Cell, ModelSpec
from ..model.values import FREE
from ..support import limits
from ..support.progress import Pace
from .diagrams.component import Component, linked_rules


class Rulebook:
    def __init__(self, model: ModelSpec) -> None:
        components = (Component(rules, model) for rules in linked_rules(model.rules))
        self._components = [component for component in components if component.root != TRUE]
        self.levels = np.array(model.levels, np.int64)
        read = [column for component in self._components for column in component.diagrams.order]
        self.constrained = np.zeros(len(self.levels), np.bool_)
        self.constrained[read] = True
        numbering = np.array([*read, *np.flatnonzero(~self.constrained)], np.int64)
        self.first_cell = np.empty_like(self.levels)
        self.first_cell[numbering] = np.cumsum(self.levels[numbering]) - self.levels[numbering]
        self.impossible: list[Cell] = []  # Values that no valid row holds.
        self._clashes = self._find_clashes()
        self._flatten()

    def _find_clashes(self) -> NDArray[np.uint32]:
        count = int(self.levels[self.constrained].sum())
        words = -(-count // 32)
        limits.require_memory(3 * count * words * 4, f"linking {count:,} values by rules")
        packed = bytearray()
        for component in self._components:
            cells = [(c, v) for c in component.diagrams.order for v in range(self.levels[c])]
            start, everything = int(self.first_cell[cells[0][0]]), (1 << len(cells)) - 1
            for cell, companions in zip(cells, component.companions(), strict=True):
                packed += ((everything ^ companions) << start).to_bytes(4 * words, "little")
                if not companions:
                    self.impossible.append(cell)
        self.impossible.sort()
        return np.frombuffer(packed, "<u4").astype(np.uint32).reshape(count, words)

    def _flatten(self) -> None:
        self._root = np.full(len(self.levels), TRUE, np.int64)
        column, first_edge, edges = [0, 0], [0, 0], list[int]()
        for component in self._components:
            diagrams = component.diagrams
            inner = [node for node in component.nodes if node > TRUE]
            number = {FALSE: FALSE, TRUE: TRUE} | {node: i for i, node in enumerate(inner, len(column))}
            self._root[list(diagrams.order)] = number[component.root]
            for node in inner:
                column.append(diagrams.order[diagrams.depth[node]])
                first_edge.append(len(edges))
                edges += map(number.__getitem__, diagrams.children[node])
        self._nodes = [np.array(items, np.int32) for items in (column, first_edge, edges)]

    def for_kernels(self) -> Rules:
        """Return the rules with scratch space of their own."""
        column, first_edge, edges = self._nodes
        return Rules(
            self.levels,
            self._root,
            self.first_cell,
            self._clashes,
            column,
            first_edge,
            edges,
            seen=np.zeros(len(column), np.int64),
            path=np.empty((len(self.levels), 3), np.int64),
            blank_row=np.full(len(self.levels), FREE, np.int16),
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
        sound = np.ones(len(rows), np.bool_)
        if self._components:
            rules, roots = self.for_kernels(), np.unique(self._root[self.constrained])
            check_rows.expect(3e-6 * len(rows) * int(self.constrained.sum()))
            for part in Pace().slices(len(rows)):
                check_rows(rules, roots, rows[part], sound[part])
        return sound

    def broken_by(self, row: Sequence[int]) -> list[Rule]:
        """Return an irreducible set of rules that the row cannot meet."""
        return next(filter(None, (component.conflict(row) for component in self._components)), [])

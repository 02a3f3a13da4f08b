"""A set of rules that share parameters, compiled into one decision diagram."""

from __future__ import annotations

import gc
import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from ...kernels.constraints import FALSE, TRUE
from ...model.expression import Rule, columns_read
from ...model.spec import Cell, ModelSpec
from ...model.values import FREE
from ...support import limits
from ...support.errors import InputError
from .column_order import Order, narrowest_order, quick_orders
from .diagram import Diagrams, TooLargeError, Undefined

# How many edges an order of columns may follow before the next is tried.
_SHORT_TRIAL = 200_000
_LONG_TRIAL = 1_000_000


def linked_rules(rules: Sequence[Rule]) -> list[list[Rule]]:
    """Split rules into sets that share no parameter."""
    leader: dict[int, int] = {}

    def find(column: int) -> int:
        while leader.setdefault(column, column) != column:
            leader[column] = leader[leader[column]]
            column = leader[column]
        return column

    reads = [list(columns_read(rule.expression)) or [-1] for rule in rules]
    for columns in reads:
        for column in columns:
            leader[find(column)] = find(columns[0])
    sets = defaultdict(list)
    for rule, columns in zip(rules, reads, strict=True):
        sets[find(columns[0])].append(rule)
    return list(sets.values())


class Component:
    def __init__(self, rules: list[Rule], model: ModelSpec) -> None:
        self.rules = rules
        self._levels = model.levels
        self._build()
        self.nodes = self.diagrams.reachable(self.root)
        if self.root == FALSE:
            culprits = self.conflict([FREE] * len(model.levels))
            verdict = (
                "no row can meet this rule" if len(culprits) == 1 else "these rules contradict each other"
            )
            raise InputError(f"{verdict}: {'; '.join(map(str, culprits))}")
        for node in self.nodes:
            if isinstance(leaf := self.diagrams.value.get(node), Undefined):
                cells = model.describe(sorted(self._path_to(node)))
                raise InputError(f"{leaf.rule} cannot be worked out for {cells or 'any row'}: {leaf.cause}")

    def _build(self) -> None:
        reads = [sorted(set(columns_read(rule.expression))) for rule in self.rules]
        steps: float = limits.MAX_DIAGRAM_STEPS
        for order, edges in _attempts(reads):
            self.diagrams = Diagrams(order, self._levels, steps, edges)
            with suppress(TooLargeError), _room_to_build(len(order)):
                self._rule_roots = [self.diagrams.of_rule(rule) for rule in self.rules]
                self.root = self.diagrams.all_of(self._rule_roots)
                return
            if (steps := self.diagrams.steps_left) < 0:
                break
        linked = f", with the {len(self.rules) - 1:,} rules linked to it," if len(self.rules) > 1 else ""
        raise InputError(
            f"{self.rules[0]}{linked} takes more than the limit of {limits.MAX_DIAGRAM_STEPS:,} steps to compile; "
            "use fewer values, or link fewer parameters by rules"
        )

    def conflict(self, row: Sequence[int]) -> list[Rule]:
        """Return rules that no completion of `row` meets together, none of which can be left out."""
        diagrams = self.diagrams
        diagrams.steps_left = diagrams.edges_left = math.inf
        with _room_to_build(len(diagrams.order)):
            settled = diagrams.all_of(
                diagrams.branch(depth, tuple(int(v == row[column]) for v in range(self._levels[column])))
                for depth, column in enumerate(diagrams.order)
                if row[column] != FREE
            )
            culprits: list[int] = []
            suspects = sorted(range(len(self.rules)), key=lambda i: -diagrams.depth[self._rule_roots[i]])
            while settled != FALSE and suspects:
                # The rule that tips the balance is needed, and those after it are not.
                together, count = settled, 0
                while together != FALSE and count < len(suspects):
                    together, count = diagrams.both(together, self._rule_roots[suspects[count]]), count + 1
                if together != FALSE:
                    return []
                *suspects, culprit = suspects[:count]
                culprits.append(culprit)
                settled = diagrams.both(settled, self._rule_roots[culprit])
        return [self.rules[i] for i in sorted(culprits)]

    def _path_to(self, target: int) -> Iterator[Cell]:
        for node in reversed(self.nodes):
            if target in (children := self.diagrams.children[node]):
                yield self.diagrams.order[self.diagrams.depth[node]], children.index(target)
                target = node

    def companions(self) -> list[int]:
        """For each cell, numbered along the diagram's order: as bits, the cells that can share a row with it."""
        depth, children, order = self.diagrams.depth, self.diagrams.children, self.diagrams.order
        first = [0]
        for column in order:
            first.append(first[-1] + self._levels[column])

        def edges(node: int) -> list[tuple[int, int, int]]:
            """Child, own cell, and every cell that the edge allows: its own and those of columns it skips."""
            start, skip = first[depth[node]], 1 << first[depth[node] + 1]
            return [
                (child, cell, 1 << cell | (1 << first[depth[child]]) - skip)
                for cell, child in enumerate(children[node], start)
                if child != FALSE
            ]

        inner = [node for node in self.nodes if node > TRUE]
        below = defaultdict[int, int](int)
        for node in reversed(inner):
            for child, _, cells in edges(node):
                below[node] |= cells | below[child]
        above = defaultdict(int, {self.root: (1 << first[depth[self.root]]) - 1})
        skipping = defaultdict(int, {(0, depth[self.root]): above[self.root] | below[self.root]})
        companions = [0] * first[-1]
        for node in inner:
            for child, cell, cells in edges(node):
                above[child] |= above[node] | cells
                through = above[node] | cells | below[child]
                companions[cell] |= through
                skipping[depth[node] + 1, depth[child]] |= through
        when_skipped = [0] * len(order)
        for (start, end), through in skipping.items():
            for skipped in range(start, end):
                when_skipped[skipped] |= through
        return [
            companions[cell] | through
            for place, through in enumerate(when_skipped)
            for cell in range(first[place], first[place + 1])
        ]


def _attempts(reads: list[list[int]]) -> Iterator[tuple[Order, float]]:
    """Yield orders of columns to try, each with the number of edges that it may follow."""
    quick = quick_orders(reads)
    yield from ((order, _SHORT_TRIAL) for order in quick)
    narrowest = narrowest_order(reads, quick)
    if len(orders := dict.fromkeys([narrowest, *quick[:2]])) > 1:
        yield from ((order, _LONG_TRIAL) for order in orders)
    yield narrowest, math.inf


@contextmanager
def _room_to_build(columns: int) -> Iterator[None]:
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(limit + 2 * columns)
    gc.disable()  # The collector would go over millions of live nodes again and again.
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()

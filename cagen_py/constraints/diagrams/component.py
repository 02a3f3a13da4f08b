"""A set of rules that share parameters, compiled into one decision diagram."""

import gc
import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from ...kernels.diagrams import FALSE, TRUE, FlatDiagrams
from ...kernels.jit.vectors import Ints
from ...model.expression import Rule, columns_read
from ...model.spec import Cell, ModelSpec
from ...model.values import FREE
from ...support import limits
from ...support.errors import InputError
from .builder import Diagrams, TooLargeError, Undefined
from .column_order import Order, narrowest_order, quick_orders

# How many edges an order of columns may follow before the next is tried. A good order finishes early, so
# brief trials of several cost less than seeing a poor one through.
_SHORT_TRIAL = 200_000
_LONG_TRIAL = 1_000_000


class DiagramComponent:
    """A `Component` as one decision diagram."""

    def __init__(self, rules: list[Rule], model: ModelSpec) -> None:
        self.rules = rules
        self._levels = model.levels
        self._build()
        self.nodes = self.diagrams.reachable(self.root)
        self.columns = self.diagrams.order if self.root != TRUE else ()
        self.satisfiable = self.root != FALSE
        self.worst_work = sum(len(self.diagrams.children[node]) for node in self.nodes)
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


def flattened(components: Sequence[DiagramComponent], levels: Ints) -> FlatDiagrams:
    """Return the diagrams as kernels read them. Threads can share them."""
    root = np.full(len(levels), TRUE, np.int64)
    column, first_edge, edges = [0, 0], [0, 0], list[int]()
    for component in components:
        diagrams = component.diagrams
        inner = [node for node in component.nodes if node > TRUE]
        number = {FALSE: FALSE, TRUE: TRUE} | {node: i for i, node in enumerate(inner, len(column))}
        root[list(diagrams.order)] = number[component.root]
        for node in inner:
            column.append(diagrams.order[diagrams.depth[node]])
            first_edge.append(len(edges))
            edges += map(number.__getitem__, diagrams.children[node])
    return FlatDiagrams(levels, root, *(np.array(items, np.int32) for items in (column, first_edge, edges)))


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

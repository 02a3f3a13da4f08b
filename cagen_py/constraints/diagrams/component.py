"""A set of rules that share parameters, compiled into one decision diagram."""

import gc
import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from ...kernels.diagrams import FALSE, TRUE, FlatDiagrams
from ...kernels.jit.vectors import Ints, Words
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
_MOST_COLUMNS_FOR_LONG_TRIALS = 100  # With more, a diagram is either found at once or hardly ever.


class DiagramComponent:
    """A `Component` as one decision diagram. Raises TooLargeError if clauses would serve the rules better."""

    def __init__(self, rules: list[Rule], model: ModelSpec) -> None:
        self.rules, self._model, self._levels = rules, model, model.all_levels
        self._build()
        self.nodes = self.diagrams.reachable(self.root)
        self.columns = self.diagrams.order if self.root != TRUE else ()
        self.satisfiable = self.root != FALSE
        self.worst_work = sum(len(self.diagrams.children[node]) for node in self.nodes)

    def _build(self) -> None:
        reads = [sorted(set(columns_read(rule.expression))) for rule in self.rules]
        steps: float = limits.MAX_DIAGRAM_STEPS
        self._rule_roots = list[int]()
        for order, edges in _attempts(reads):
            # Past the trials, only a single rule is worth more effort: its clauses would be as many.
            if steps < 0 or (edges == math.inf and len(self._rule_roots) == len(self.rules)):
                break
            self._whole = Diagrams(order, self._levels, steps, edges)
            with suppress(TooLargeError), _room_to_build(len(order)):
                self._rule_roots = [self._whole.of_rule(rule) for rule in self.rules]
                self.diagrams, self.root = self._without_hidden(self._whole.all_of(self._rule_roots))
                return
            steps = self._whole.steps_left
        raise TooLargeError

    def _without_hidden(self, root: int) -> tuple[Diagrams, int]:
        whole = self._whole
        nodes = whole.reachable(root)
        for node in nodes:
            if isinstance(leaf := whole.value.get(node), Undefined):
                cells = self._model.describe(sorted(self._path_to(node, nodes)))
                raise InputError(f"{leaf.rule} cannot be worked out for {cells or 'any row'}: {leaf.cause}")
        order = [column for column in whole.order if column < len(self._model.levels)]
        if len(order) == len(whole.order):
            return whole, root
        shown = Diagrams(order, self._levels, whole.steps_left, whole.edges_left)
        return shown, shown.copy_of(whole, root)

    def conflict(self, row: Sequence[int]) -> list[Rule]:
        diagrams = self._whole
        diagrams.steps_left = diagrams.edges_left = math.inf
        with _room_to_build(len(diagrams.order)):
            settled = diagrams.all_of(
                diagrams.branch(depth, tuple(int(v == row[column]) for v in range(self._levels[column])))
                for depth, column in enumerate(diagrams.order)
                if column < len(row) and row[column] != FREE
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

    def _path_to(self, target: int, nodes: list[int]) -> Iterator[Cell]:
        for node in reversed(nodes):
            if target in (children := self._whole.children[node]):
                yield self._whole.order[self._whole.depth[node]], children.index(target)
                target = node

    def mark_clashes(self, clashes: Words, first: int) -> None:
        companions, size = self._companions(), clashes[0].nbytes
        everything = (1 << len(companions)) - 1
        packed = b"".join(((everything ^ cells) << first).to_bytes(size, "little") for cells in companions)
        clashes[first : first + len(companions)] = np.frombuffer(packed, "<u4").reshape(len(companions), -1)

    def _companions(self) -> list[int]:
        """For each cell, numbered along `columns`: as bits, the cells that can share a valid row with it."""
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
    if len(quick[0]) > _MOST_COLUMNS_FOR_LONG_TRIALS:
        return
    narrowest = narrowest_order(reads, quick)
    if len(orders := dict.fromkeys([narrowest, *quick[:2]])) > 1 or len(reads) > 1:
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

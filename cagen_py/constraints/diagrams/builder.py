"""Turns constraint trees into reduced, ordered decision diagrams.

A diagram's leaves are values of any kind, so one `combine` serves arithmetic, comparisons and logic alike.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

from ...kernels.diagrams import FALSE, TRUE
from ...model.expression import AllOf, AnyOf, Clause, Constant, Expression, Lookup, Rule, spelt_out
from ...model.operators import cause
from ...model.values import identity
from ...support.errors import InputError

# Following an edge is one step. These take about as long as so many.
_STEPS_PER_NODE = 8
_STEPS_PER_CALL = 8


class Undefined(NamedTuple):
    """The leaf of an expression that raised an error."""

    rule: str
    cause: str


class TooLargeError(Exception):
    """Building takes more steps or edges than it was allowed."""


class Diagrams:
    """Diagrams over one order of columns. A node is a number; FALSE and TRUE are the first two."""

    def __init__(self, order: Sequence[int], levels: Sequence[int], steps: float, edges: float) -> None:
        self.order = order
        self.steps_left, self.edges_left = steps, edges
        self.depth: list[int] = []  # A node's column as a place in `order`. Leaves come after all.
        self.children: list[tuple[int, ...]] = []
        self.value: dict[int, object] = {}
        self._depth_of = {column: depth for depth, column in enumerate(order)}
        self._levels = [levels[column] for column in order]
        self._levels_by_column = levels
        self._known: dict[Hashable, int] = {}
        self.leaf(False)
        self.leaf(True)

    def leaf(self, value: object) -> int:
        node = self._intern(("leaf", identity(value)), len(self.order), ())
        self.value.setdefault(node, value)
        return node

    def branch(self, depth: int, children: tuple[int, ...]) -> int:
        self.steps_left -= _STEPS_PER_NODE + len(children)
        self.edges_left -= len(children)
        if self.steps_left < 0 or self.edges_left < 0:
            raise TooLargeError
        if children.count(children[0]) == len(children):
            return children[0]
        return self._intern((depth, children), depth, children)

    def _intern(self, key: Hashable, depth: int, children: tuple[int, ...]) -> int:
        node = self._known.setdefault(key, len(self.depth))
        if node == len(self.depth):
            self.depth.append(depth)
            self.children.append(children)
        return node

    def of_rule(self, rule: Rule) -> int:
        return self._truth(rule.expression, rule)

    def both(self, left: int, right: int) -> int:
        return self._join(left, right, FALSE)

    def all_of(self, nodes: Iterable[int]) -> int:
        # Deepest first, so that each step leaves what lies below it alone.
        return reduce(self.both, sorted(nodes, key=lambda node: -self.depth[node]), TRUE)

    def copy_of(self, source: Diagrams, root: int) -> int:
        """Return the root's diagram without the columns that this order lacks: any level of theirs will do."""
        copies = {FALSE: FALSE, TRUE: TRUE}
        for node in reversed(source.reachable(root)):
            if children := tuple(copies[child] for child in source.children[node]):
                depth = self._depth_of.get(source.order[source.depth[node]])
                copies[node] = self._any_of(children) if depth is None else self.branch(depth, children)
        return copies[root]

    def reachable(self, root: int) -> list[int]:
        """Return the nodes under `root`, parents before children."""
        found, pending = {root}, [root]
        while pending:
            new = set(self.children[pending.pop()]) - found
            found |= new
            pending += new
        return sorted(found, key=lambda node: (self.depth[node], node))

    def _any_of(self, nodes: Iterable[int]) -> int:
        deepest_first = sorted(nodes, key=lambda node: -self.depth[node])
        return reduce(lambda left, right: self._join(left, right, TRUE), deepest_first, FALSE)

    def _truth(self, expression: Expression, rule: Rule) -> int:
        if isinstance(expression, AllOf):
            return self.all_of(self._truth(operand, rule) for operand in expression.operands)
        if isinstance(expression, AnyOf):
            return self._any_of(self._truth(operand, rule) for operand in expression.operands)
        return self._combine(bool, (self._build(expression, rule),), rule)

    def _build(self, expression: Expression, rule: Rule) -> int:
        if isinstance(expression, Constant):
            return self.leaf(expression.value)
        if isinstance(expression, Lookup):
            return self.branch(self._depth_of[expression.column], tuple(map(self.leaf, expression.table)))
        if isinstance(expression, Clause):
            return self._truth(spelt_out(expression, self._levels_by_column), rule)
        if isinstance(expression, AllOf | AnyOf):
            return self._truth(expression, rule)
        operands = tuple(self._build(operand, rule) for operand in expression.operands)
        return self._combine(expression.function, operands, rule)

    def _combine(self, function: Callable[..., Any], operands: tuple[int, ...], rule: Rule) -> int:
        depth, children, done = self.depth, self.children, dict[tuple[int, ...], int]()
        self._foresee(operands)

        def at_leaves(nodes: tuple[int, ...]) -> int:
            values = [self.value[node] for node in nodes]
            self.steps_left -= _STEPS_PER_CALL * (2 if Fraction in map(type, values) else 1)
            for node, value in zip(nodes, values, strict=True):
                if isinstance(value, Undefined):
                    return node
            try:
                return self.leaf(function(*values))
            except InputError:
                raise
            except Exception as error:
                return self.leaf(Undefined(str(rule), cause(error)))

        def visit(nodes: tuple[int, ...]) -> int:
            if nodes not in done:
                top = min([depth[node] for node in nodes], default=len(self.order))
                if top == len(self.order):
                    done[nodes] = at_leaves(nodes)
                else:
                    count = self._levels[top]
                    branches = [children[node] if depth[node] == top else (node,) * count for node in nodes]
                    done[nodes] = self.branch(top, tuple([visit(n) for n in zip(*branches, strict=True)]))
            return done[nodes]

        return visit(operands)

    def _foresee(self, operands: tuple[int, ...]) -> None:
        """Give up at once if operands that share no column have too many combinations of values."""
        most = max(1, min(self.edges_left, self.steps_left / _STEPS_PER_CALL))
        if len(operands) < 2 or len(operands) * math.log(len(self.value)) <= math.log(most):
            return
        combinations, taken = 1, set[int]()
        for nodes in map(self.reachable, operands):
            depths = {self.depth[node] for node in nodes if self.children[node]}
            if taken.isdisjoint(depths):
                taken |= depths
                combinations *= sum(node in self.value for node in nodes)
        if combinations > most:
            raise TooLargeError

    def _join(self, left: int, right: int, decisive: int) -> int:
        """AND (if FALSE is decisive) or OR. A decisive operand also overrules an undefined one."""
        depth, children, branch = self.depth, self.children, self.branch
        done: dict[tuple[int, int], int] = {}

        def visit(a: int, b: int) -> int:
            if a > b:
                a, b = b, a
            if a <= TRUE:
                return decisive if decisive in (a, b) else b
            node = a if a == b else done.get((a, b))
            if node is None:
                if depth[a] < depth[b]:
                    node = branch(depth[a], tuple([visit(child, b) for child in children[a]]))
                elif depth[b] < depth[a]:
                    node = branch(depth[b], tuple([visit(a, child) for child in children[b]]))
                elif children[a]:
                    pairs = zip(children[a], children[b], strict=True)
                    node = branch(depth[a], tuple([visit(x, y) for x, y in pairs]))
                else:
                    node = a
                done[a, b] = node
            return node

        return visit(left, right)

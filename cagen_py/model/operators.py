"""What every constraint language shares: operators, and building, folding and evaluating the tree."""

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from numbers import Number
from typing import Any

import numpy as np

from ..support import limits
from .exact_numbers import exact
from .expression import AllOf, AnyOf, Apply, Clause, Constant, Expression, Lookup
from .values import equal, identity

_LONGEST_SUM_IN_ORDER = 16  # Trees are walked by recursion, so long sums must not be deep.
_PLAIN_NUMBERS = frozenset({bool, int, Fraction})
_OWN_LEVEL = tuple(range(limits.MAX_LEVELS))  # As a table, it gives the level itself.


class OneOf:
    """Tests in constant time whether a value is `equal` to any of these."""

    def __init__(self, values: Iterable[object]) -> None:
        self._keys = set(map(_equality_key, values))

    def __call__(self, value: object) -> bool:
        return _equality_key(value) in self._keys


def _equality_key(value: object) -> Hashable:
    if isinstance(value, str):
        return value
    value = exact(value)
    if isinstance(value, Number) and not isinstance(value, bool) and value == value:
        return value
    return None, identity(value)


def on_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the operator without its meanings for text and lists, which could fill the memory."""

    def checked(*operands: Any) -> Any:
        if _PLAIN_NUMBERS.issuperset(map(type, operands)):
            return function(*operands)
        for operand in operands:
            if not isinstance(operand, Number | np.bool_):
                raise TypeError(f"arithmetic needs numbers, not {operand!r:.60}")
        # NumPy's scalars overflow, and add Booleans as `or`.
        return function(*(x.item() if isinstance(x, np.generic) else x for x in operands))

    return checked


def cause(error: Exception) -> str:
    """Say why a rule cannot be worked out, without the fractions that stand in for the user's numbers."""
    if isinstance(error, ZeroDivisionError):
        return "ZeroDivisionError: division by zero"
    return f"{type(error).__name__}: {error}".replace("'Fraction'", "'float'")


def unequal(left: object, right: object) -> bool:
    return not equal(left, right)


COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": equal,
    "!=": unequal,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
add = on_numbers(operator.add)


def negation(condition: Expression) -> Expression:
    return Apply(operator.not_, (condition,))


def implication(premise: Expression, consequence: Expression) -> Expression:
    return AnyOf((negation(premise), consequence))


def branch(test: Expression, then: Expression, otherwise: Expression) -> Expression:
    return AllOf((implication(test, then), AnyOf((test, otherwise))))


def total(terms: Sequence[Expression]) -> Expression:
    """Add from left to right, or by halves where that would make the tree deep."""
    if len(terms) == 1:
        return terms[0]
    cut = len(terms) // 2 if len(terms) > _LONGEST_SUM_IN_ORDER else -1
    return Apply(add, (total(terms[:cut]), total(terms[cut:])))


def capped_total(terms: Sequence[Expression], cap: int) -> Expression:
    """Add counts, but only up to `cap`, so that an engine has few sums to tell apart."""
    if len(terms) == 1:
        return terms[0]
    halves = terms[: len(terms) // 2], terms[len(terms) // 2 :]
    return Apply(lambda a, b: min(a + b, cap), tuple(capped_total(half, cap) for half in halves))


def evaluate(expression: Expression, read: Callable[[Lookup], object]) -> Any:
    """Work out the expression for one row. `read` gives the value of each Lookup."""
    if isinstance(expression, Constant):
        return exact(expression.value)
    if isinstance(expression, Lookup):
        return exact(read(expression))
    if isinstance(expression, Clause):
        return any(read(Lookup(column, _OWN_LEVEL)) in allowed for column, allowed in expression.literals)
    if isinstance(expression, Apply):
        return expression.function(*(evaluate(operand, read) for operand in expression.operands))
    deciding = isinstance(expression, AnyOf)
    failure = None
    for operand in expression.operands:
        try:
            if bool(evaluate(operand, read)) == deciding:
                return deciding
        except Exception as error:  # It counts only if no other operand decides.
            failure = failure or error
    if failure:
        raise failure
    return not deciding


def folded(expression: Expression) -> Expression:
    """Return the expression with exact numbers, and each part that reads at most one parameter worked out."""
    if isinstance(expression, Constant):
        return Constant(exact(expression.value))
    if isinstance(expression, Lookup):
        return Lookup(expression.column, tuple(map(exact, expression.table)))
    if isinstance(expression, Clause):
        return expression
    operands = [folded(operand) for operand in expression.operands]
    if isinstance(expression, Apply):
        table = _tabulated(expression.function, operands)
    else:
        kind = type(expression)
        operands = [leaf for x in operands for leaf in (x.operands if isinstance(x, kind) else (x,))]
        table = _tabulated(lambda *tests: all(tests) if kind is AllOf else any(tests), operands)
    return table or expression._replace(operands=tuple(operands))


def _tabulated(function: Callable[..., Any], operands: list[Expression]) -> Expression | None:
    leaves = [operand for operand in operands if isinstance(operand, Constant | Lookup)]
    sizes = {leaf.column: len(leaf.table) for leaf in leaves if isinstance(leaf, Lookup)}
    if len(leaves) < len(operands) or len(sizes) > 1:
        return None
    column, size = sizes.popitem() if sizes else (None, 1)
    arguments = [leaf.table if isinstance(leaf, Lookup) else (leaf.value,) * size for leaf in leaves]
    try:
        table = tuple(map(function, *arguments, strict=True)) if arguments else (function(),)
    except Exception:  # Whether it matters depends on the other rules.
        return None
    return Constant(table[0]) if column is None else Lookup(column, table)

"""The one constraint tree, which every reader yields."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple


class Constant(NamedTuple):
    value: object


class Lookup(NamedTuple):
    """`table[level]`, for the level that the row has in `column`.

    With the parameter's values as its table, this is the parameter itself. With Booleans, it is any test
    of one parameter: equality, membership, a pattern.
    """

    column: int
    table: tuple[object, ...]


class Apply(NamedTuple):
    """`function(*operands)`. The function is called once for each combination of operand values."""

    function: Callable[..., Any]
    operands: tuple[Expression, ...]


class AllOf(NamedTuple):
    """False if any operand is false, even where another cannot be worked out (`b != 0 and a / b > 1`)."""

    operands: tuple[Expression, ...]


class AnyOf(NamedTuple):
    """True if any operand is true, even where another cannot be worked out."""

    operands: tuple[Expression, ...]


Literal = tuple[int, tuple[int, ...]]  # A column, and the levels of it that make the literal true.


class Clause(NamedTuple):
    """True if any literal is. No column comes twice. It is cheap, for models with rules by the 100,000."""

    literals: tuple[Literal, ...]


Expression = Constant | Lookup | Clause | Apply | AllOf | AnyOf


class Rule(NamedTuple):
    """A condition that every row must meet, with its source text and place ("model.txt:12") for messages."""

    expression: Expression
    text: str
    place: str

    def __str__(self) -> str:
        text = " ".join(self.text.split())
        return f"{self.place} ({text if len(text) <= 120 else text[:117] + '...'})"


def spelt_out(clause: Clause, levels: Sequence[int]) -> AnyOf:
    """Return the clause as general nodes, given each column's number of levels."""
    tables = ((c, tuple(level in allowed for level in range(levels[c]))) for c, allowed in clause.literals)
    return AnyOf(tuple(Lookup(*table) for table in tables))


def columns_read(expression: Expression) -> Iterator[int]:
    """Yield a column each time that the expression mentions it."""
    if isinstance(expression, Lookup):
        yield expression.column
    elif isinstance(expression, Clause):
        for column, _ in expression.literals:
            yield column
    elif not isinstance(expression, Constant):
        for operand in expression.operands:
            yield from columns_read(operand)

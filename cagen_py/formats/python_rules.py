"""Constraints given from Python or JSON: an expression as text, or a callable."""

import inspect
import math
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..model import operators
from ..model.expression import Apply, Lookup, Rule, columns_read
from ..model.spec import ModelSpec, numbered
from ..support import limits
from ..support.errors import InputError, suggestion
from .python_syntax import Translator

Function = Callable[..., object]
Constraint = str | Function | Rule


class Predicate:
    """A constraint as a test of actual values. `parameters` names those that it reads."""

    def __init__(self, constraint: str | Function, names: Iterable[str], place: str = "constraint") -> None:
        self.constraint, self._names, self._place = constraint, tuple(names), place
        if isinstance(constraint, str):
            columns = {name: column for column, name in enumerate(self._names)}
            tree = Translator(columns, None, place).translate(constraint)
            self.parameters = tuple(self._names[column] for column in dict.fromkeys(columns_read(tree)))
            self._test: Callable[[Mapping[str, object]], object] = lambda row: operators.evaluate(
                tree, lambda leaf: row[self._names[leaf.column]]
            )
        else:  # A function gets the user's own objects, not exact numbers.
            read, function = _positional(constraint, self._names, place)
            self.parameters = tuple(dict.fromkeys(read))
            self._test = lambda row: function(*(row[name] for name in read))

    def __call__(self, row: Mapping[str, object]) -> bool:
        """Tell whether the row meets the constraint. Raises InputError if that cannot be worked out."""
        try:
            return bool(self._test(row))
        except Exception as error:
            shown = ", ".join(f"{name}={row[name]!r}" for name in self.parameters if name in row)
            cause = operators.cause(error)
            raise InputError(f"{self._place} ({_text(self.constraint)}) fails on {shown}: {cause}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return Predicate, (self.constraint, self._names, self._place)

    def __repr__(self) -> str:
        return f"<Predicate: {_text(self.constraint)}>"


def predicate(constraint: str | Function, names: Iterable[str], place: str = "constraint") -> Predicate:
    """Return a test of rows whose values need not be a model's levels. `place` starts error messages.

    `predicate("rate * trees <= 50", ["rate", "trees"])({"rate": 0.07, "trees": 300})` is true.
    """
    return Predicate(constraint.constraint if isinstance(constraint, Predicate) else constraint, names, place)


def rules_from(constraints: Iterable[Constraint], model: ModelSpec) -> tuple[Rule, ...]:
    rules, cells = [], 0
    for constraint, place in numbered("constraint", constraints):
        rules.append(constraint if isinstance(constraint, Rule) else _rule_from(constraint, model, place))
        cells += sum(model.all_levels[column] for column in columns_read(rules[-1].expression))
        limits.check_rule_cells(cells, place)
    return tuple(rules)


def _rule_from(constraint: str | Function, model: ModelSpec, place: str) -> Rule:
    if isinstance(constraint, Predicate):
        constraint = constraint.constraint
    if isinstance(constraint, str):
        tree = Translator(model.all_columns, model, place).translate(constraint)
        return Rule(operators.folded(tree), constraint, place)

    names, function = _positional(constraint, model.all_names, place)
    columns = [model.all_columns[name] for name in names]
    if (calls := math.prod(model.all_levels[column] for column in columns)) > limits.MAX_CALLABLE_CALLS:
        raise InputError(
            f"{place}: the function reads {len(columns)} parameters, with {min(calls, 10**300):.3g} "
            f"combinations of values, and the limit is {limits.MAX_CALLABLE_CALLS:,}; split it, or write "
            "it as text"
        )
    tables = [model.all_values[column] for column in columns]

    def on_levels(*levels: int) -> bool:
        return bool(function(*[table[level] for table, level in zip(tables, levels, strict=True)]))

    leaves = tuple(Lookup(column, tuple(range(model.all_levels[column]))) for column in columns)
    return Rule(Apply(on_levels, leaves), _text(constraint), place)


def _text(constraint: str | Function) -> str:
    return constraint if isinstance(constraint, str) else getattr(constraint, "__name__", repr(constraint))


def _positional(function: object, known: Sequence[str], place: str) -> tuple[Sequence[str], Function]:
    """Return the parameters that a callable reads, and a function that takes their values in that order."""
    if not callable(function):
        raise InputError(
            f"{place}: a constraint is an expression as text or a function, not {function!r:.60}"
        )
    by_keyword: list[str] = []
    if (names := getattr(function, "parameters", None)) is None:
        by_position, by_keyword = _arguments(function, known, place)
        names = [*by_position, *by_keyword]
    for name in names:
        if name not in known:
            raise InputError(f"{place}: there is no parameter {name!r}{suggestion(str(name), known)}")
    if not names:
        raise InputError(f"{place}: the function reads no parameter; name its arguments after parameters")
    if not by_keyword:
        return names, function
    cut = len(names) - len(by_keyword)
    return names, lambda *values: function(*values[:cut], **dict(zip(by_keyword, values[cut:], strict=True)))


def _arguments(function: Function, known: Sequence[str], place: str) -> tuple[list[str], list[str]]:
    try:
        arguments = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    except ValueError:
        raise InputError(f"{place}: {function!r} has no argument names; wrap it in a lambda") from None
    by_position: list[str] = []
    by_keyword: list[str] = []
    for number, argument in enumerate(arguments):
        if argument.kind is argument.VAR_KEYWORD:
            by_keyword += [name for name in known if name not in by_position and name not in by_keyword]
        elif argument.kind is argument.VAR_POSITIONAL:
            continue
        elif argument.default is argument.empty or argument.name in known:
            in_place = argument.kind is not argument.KEYWORD_ONLY and number == len(by_position)
            (by_position if in_place else by_keyword).append(argument.name)
    return by_position, by_keyword

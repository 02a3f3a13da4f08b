"""The meaning of a feature model, in whichever notation: a tree of Boolean features, and formulas over them."""

import operator
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, product
from math import prod
from typing import NamedTuple

from ..model import operators
from ..model.expression import AllOf, AnyOf, Apply, Constant, Expression, Lookup, Rule
from ..model.spec import ModelSpec, checked_count
from ..support import limits
from ..support.errors import InputError, suggestion
from .booleans import Booleans

# Past these, a formula stays a tree and a group becomes a count, so that clauses cannot fill the memory.
_MOST_CLAUSES_PER_FORMULA = 64
_MOST_EXCLUDED_PAIRS = 500_000  # In all groups together.


class Operation(NamedTuple):
    sign: str  # One of ! & | => <=>
    operands: Sequence[Formula]


Formula = Operation | str  # Text is a feature's name.


class _Group(NamedTuple):
    parent: str
    members: Sequence[str]
    least: int
    most: int
    line: int


class _TooManyClausesError(Exception):
    pass


class FeatureModel:
    """Collects what a reader finds. The first feature is the root, and abstract features are hidden."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._variables: dict[str, int] = {}
        self._abstract: set[int] = set()
        self._root_line = 0
        self._groups: list[_Group] = []
        self._formulas: list[tuple[Formula, int]] = []
        self._pairs_left = _MOST_EXCLUDED_PAIRS

    def add_feature(self, name: str, abstract: bool, line: int) -> None:
        place, variable = f"{self._path}:{line}", len(self._variables) + 1
        if self._variables.setdefault(name, variable) != variable:
            raise InputError(f"{place}: feature {name!r:.60} is declared twice")
        checked_count(f"{place}: the number of features", variable, limits.MAX_PARAMETERS)
        self._root_line = self._root_line or line
        if abstract:
            self._abstract.add(variable)

    def add_group(self, parent: str, members: Sequence[str], least: int, most: int, line: int) -> None:
        """The members need their parent, which needs from `least` to `most` of them."""
        if members:
            self._groups.append(_Group(parent, members, least, most, line))

    def add_formula(self, formula: Formula, line: int) -> None:
        self._formulas.append((formula, line))

    def model(self) -> ModelSpec:
        if not self._variables:
            raise InputError(f"{self._path}: the file declares no features")
        booleans = Booleans(self._path, list(self._variables), self._abstract)
        return booleans.model(
            chain(
                [booleans.clause([1], self._root_line)],
                *(self._group_rules(group, booleans) for group in self._groups),
                *(self._formula_rules(formula, line, booleans) for formula, line in self._formulas),
            )
        )

    def _group_rules(self, group: _Group, booleans: Booleans) -> Iterator[Rule | None]:
        parent, members = self._variables[group.parent], [self._variables[name] for name in group.members]
        least, most, line = group[2:]
        yield from (booleans.clause([-member, parent], line) for member in members)
        if least == len(members):
            yield from (booleans.clause([-parent, member], line) for member in members)
        elif least == 1:
            yield booleans.clause([-parent, *members], line)
        elif least:
            enough = Apply(operator.ge, (_count(members, least, booleans), Constant(least)))
            rule = operators.implication(_truth(parent, booleans), enough)
            yield Rule(rule, f"{group.parent} has at least {least} of its group", f"{self._path}:{line}")
        if most == 1 and (pairs := len(members) * (len(members) - 1) // 2) <= self._pairs_left:
            self._pairs_left -= pairs
            yield from (booleans.clause([-one, -other], line) for one, other in combinations(members, 2))
        elif most < len(members):
            rule = Apply(operator.le, (_count(members, most + 1, booleans), Constant(most)))
            yield Rule(rule, f"{group.parent} has at most {most} of its group", f"{self._path}:{line}")

    def _formula_rules(self, formula: Formula, line: int, booleans: Booleans) -> list[Rule | None]:
        place = f"{self._path}:{line}"
        text = self._text(formula, place)
        try:
            return [booleans.clause(clause, line, text) for clause in self._clauses(formula, True)]
        except _TooManyClausesError:
            return [Rule(self._tree(formula, booleans), text, place)]

    def _text(self, formula: Formula, place: str, nested: bool = False) -> str:
        """Spell the formula, and check its names."""
        if isinstance(formula, str):
            if formula not in self._variables:
                hint = suggestion(formula, self._variables)
                raise InputError(f"{place}: there is no feature {formula!r:.60}{hint}")
            return formula
        text = f" {formula.sign} ".join([self._text(operand, place, True) for operand in formula.operands])
        return f"!{text}" if formula.sign == "!" else f"({text})" if nested else text

    def _clauses(self, formula: Formula, wanted: bool) -> list[tuple[int, ...]]:
        """Return clauses which say that the formula has the wanted truth."""
        if isinstance(formula, str):
            return [(self._variables[formula] * (1 if wanted else -1),)]
        sign, operands = formula
        if sign == "!":
            return self._clauses(operands[0], not wanted)
        if sign == "<=>":
            left, right = operands
            return [
                *_either([self._clauses(left, False), self._clauses(right, wanted)]),
                *_either([self._clauses(left, True), self._clauses(right, not wanted)]),
            ]
        parts = [self._clauses(x, wanted != (sign == "=>" and n == 0)) for n, x in enumerate(operands)]
        return list(chain(*parts)) if wanted == (sign == "&") else _either(parts)

    def _tree(self, formula: Formula, booleans: Booleans) -> Expression:
        if isinstance(formula, str):
            return _truth(self._variables[formula], booleans)
        parts = tuple([self._tree(operand, booleans) for operand in formula.operands])
        if formula.sign == "!":
            return operators.negation(*parts)
        if formula.sign == "=>":
            return operators.implication(*parts)
        if formula.sign == "<=>":
            return Apply(operator.eq, parts)
        return AllOf(parts) if formula.sign == "&" else AnyOf(parts)


def _either(parts: list[list[tuple[int, ...]]]) -> list[tuple[int, ...]]:
    if prod(map(len, parts)) > _MOST_CLAUSES_PER_FORMULA:
        raise _TooManyClausesError
    return [tuple(chain(*choice)) for choice in product(*parts)]


def _truth(variable: int, booleans: Booleans) -> Lookup:
    return Lookup(booleans.column(variable), (False, True))


def _count(variables: list[int], cap: int, booleans: Booleans) -> Expression:
    return operators.capped_total([Lookup(booleans.column(variable), (0, 1)) for variable in variables], cap)

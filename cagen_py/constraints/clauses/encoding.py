"""Turns constraint trees into clauses.

What an expression comes to is stood for by a condition: literals that are all true whenever it does. Nothing
makes them false otherwise, so a condition can only be forbidden, and that takes half the clauses of a definition
(Plaisted and Greenbaum, 1986). Other functions than logic and sums are tabulated, value by value.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, combinations, pairwise, product
from typing import Any

from ...kernels.sat import ALWAYS, NEVER, NONE
from ...model.expression import AllOf, AnyOf, Apply, Clause, Constant, Expression, Lookup, Rule
from ...model.operators import COMPARISONS, add
from ...model.values import identity
from ...support import limits
from ...support.errors import InputError

Condition = Sequence[int]
Outcomes = list[tuple[Any, Condition]]  # Each value that an expression may take.
Number = int | Fraction

_UNDEFINED = object()  # The value of an expression that raises an error.
_MOST_PAIRWISE = 12  # Levels that exclude each other pair by pair. More take a chain of further variables.
_IMPOSSIBLE: Condition = (NEVER,)
_STEPS_PER_CALL = 8
# For each comparison of a sum with zero: whether it holds below zero, at zero, and above.
_SIGNS = {
    COMPARISONS[sign]: (
        "<" in sign or sign == "!=",
        "=" in sign and sign != "!=",
        ">" in sign or sign == "!=",
    )
    for sign in COMPARISONS
} | {operator.eq: (False, True, False)}


class Encoding:
    """Clauses whose models are the valid rows, with values for hidden parameters and further variables."""

    def __init__(self, levels: Sequence[int]) -> None:
        self.column_of = [NONE]  # For each variable.
        self.clauses: list[list[int]] = []
        self.cells = [self._cells(column, count) for column, count in enumerate(levels)]  # Their literals.
        self.first_of_rules = len(self.clauses)
        self._steps_left = limits.MAX_CLAUSE_STEPS
        self._known: dict[Hashable, Any] = {}
        self._met_undefined = False

    def new_literal(self, column: int = NONE) -> int:
        self.column_of.append(column)
        return 2 * len(self.column_of) - 1

    def require(self, rule: Rule, guard: Condition = ()) -> int | None:
        """Forbid that the rule is false while `guard` holds.

        If it may be impossible to work out, return a literal to assume in search of such a row.
        """
        if type(rule.expression) is Clause and not guard:  # There may be hundreds of thousands.
            self.clauses.append(self._literals(rule.expression))
            return None
        self._rule, self._met_undefined = rule, False
        self._known.clear()
        for condition in self._cases(rule.expression, False, False):
            self._forbid([*guard, *condition])
        if not self._met_undefined:
            return None
        undefined = self.new_literal()
        for condition in self._cases(rule.expression, True, False):
            self._forbid([undefined, *condition])
        return undefined

    def _cells(self, column: int, count: int) -> list[int]:
        if count <= 2:
            return [ALWAYS] if count == 1 else [(literal := self.new_literal(column)) ^ 1, literal]
        cells = [self.new_literal(column) for _ in range(count)]
        self.clauses.append(cells)
        if count <= _MOST_PAIRWISE:
            self.clauses += ([a ^ 1, b ^ 1] for a, b in combinations(cells, 2))
        else:
            up_to = [self.new_literal() for _ in cells]
            self.clauses += ([a ^ 1, b] for a, b in chain(zip(cells, up_to, strict=True), pairwise(up_to)))
            self.clauses += ([a ^ 1, b ^ 1] for a, b in zip(up_to, cells[1:], strict=False))
        return cells

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise InputError(
                f"{self._rule} takes the rules past the limit of {limits.MAX_CLAUSE_STEPS:,} steps to compile; "
                "use fewer values, or read fewer parameters in one calculation"
            )

    def _forbid(self, condition: Condition) -> None:
        self._spend(1 + len(condition))
        if NEVER not in condition:
            self.clauses.append([literal ^ 1 for literal in dict.fromkeys(condition) if literal != ALWAYS])

    def _either(self, cases: Iterable[Condition]) -> Condition:
        possible = [case for case in cases if NEVER not in case]
        if len(possible) < 2 or not all(possible):
            return min(possible, key=len, default=_IMPOSSIBLE)
        literal = self.new_literal()
        for case in possible:
            self._forbid([*case, literal ^ 1])
        return (literal,)

    def _literals(self, clause: Clause) -> list[int]:
        return [self.cells[column][level] for column, allowed in clause.literals for level in allowed]

    def _among(self, column: int, levels: Sequence[int]) -> Condition:
        cells, chosen = self.cells[column], set(levels)
        if len(chosen) < 2:
            return [cells[level] for level in chosen] or _IMPOSSIBLE
        self._spend(len(cells))
        return [literal ^ 1 for level, literal in enumerate(cells) if level not in chosen]

    def _when(self, expression: Expression, truth: bool, or_undefined: bool) -> Condition:
        key = id(expression), truth, or_undefined
        if key not in self._known:
            self._known[key] = self._either(self._cases(expression, truth, or_undefined))
        condition: Condition = self._known[key]
        return condition

    def _cases(self, expression: Expression, truth: bool, or_undefined: bool) -> Iterator[Condition]:
        """Yield conditions, one of which holds whenever the expression has this truth value."""
        if isinstance(expression, Clause):
            literals = self._literals(expression)
            yield from (
                ([literal] for literal in literals) if truth else [[literal ^ 1 for literal in literals]]
            )
        elif isinstance(expression, Lookup):
            levels = [level for level, value in enumerate(expression.table) if bool(value) == truth]
            yield self._among(expression.column, levels)
        elif isinstance(expression, Constant):
            yield () if bool(expression.value) == truth else _IMPOSSIBLE
        elif isinstance(expression, AllOf | AnyOf):
            if truth == isinstance(expression, AnyOf):
                for operand in expression.operands:
                    yield from self._cases(operand, truth, or_undefined)
            else:
                yield [x for operand in expression.operands for x in self._when(operand, truth, or_undefined)]
        elif expression.function is operator.not_:
            yield from self._cases(expression.operands[0], not truth, or_undefined)
        elif terms := self._terms_compared(expression):
            yield from self._signs(terms, *(holds == truth for holds in _SIGNS[expression.function]))
        else:
            for value, condition in self._table(expression, bool):
                if or_undefined if value is _UNDEFINED else value == truth:
                    yield condition

    def _outcomes(self, expression: Expression) -> Outcomes:
        if id(expression) not in self._known:
            self._known[id(expression)] = self._new_outcomes(expression)
        outcomes: Outcomes = self._known[id(expression)]
        return outcomes

    def _new_outcomes(self, expression: Expression) -> Outcomes:
        if isinstance(expression, Constant):
            return [(expression.value, ())]
        if isinstance(expression, Lookup):
            rows = zip(expression.table, ([cell] for cell in self.cells[expression.column]), strict=True)
            return self._merged(rows)
        if isinstance(expression, Apply) and not (
            expression.function is operator.not_ or self._terms_compared(expression)
        ):
            return self._merged(self._table(expression, lambda value: value))
        outcomes: Outcomes = [(truth, self._when(expression, truth, False)) for truth in (False, True)]
        if self._met_undefined:
            neither = [*self._when(expression, False, True), *self._when(expression, True, True)]
            outcomes.append((_UNDEFINED, neither))
        return outcomes

    def _merged(self, rows: Iterable[tuple[Any, Condition]]) -> Outcomes:
        values, cases = dict[Hashable, Any](), defaultdict[Hashable, list[Condition]](list)
        for value, condition in rows:
            values.setdefault(key := identity(value), value)
            cases[key].append(condition)
        return [(value, self._either(cases[key])) for key, value in values.items()]

    def _table(self, call: Apply, reading: Any) -> Iterator[tuple[Any, Condition]]:
        """Yield the call's value, as `reading` sees it, for each combination of its operands' values."""
        operands = [self._outcomes(operand) for operand in call.operands]
        self._spend(_STEPS_PER_CALL * math.prod(map(len, operands)))
        for combination in product(*operands):
            values = [value for value, _ in combination]
            try:
                result = (
                    _UNDEFINED if any(v is _UNDEFINED for v in values) else reading(call.function(*values))
                )
            except InputError:
                raise
            except Exception:  # Whether it matters depends on the other rules.
                result, self._met_undefined = _UNDEFINED, True
            yield result, [literal for _, condition in combination for literal in condition]

    def _terms_compared(self, call: Apply) -> list[Outcomes]:
        """If this compares a sum of plain numbers with another or with a number, return their difference."""
        if not any(call.function is compare for compare in _SIGNS) or not any(map(_is_sum, call.operands)):
            return []
        terms = []
        for sign, side in zip((1, -1), call.operands, strict=True):
            kinds = (int, Fraction, bool) if _is_sum(side) else (int, Fraction)  # A Boolean equals no number.
            for outcomes in map(self._outcomes, _summands(side)):
                if any(type(value) not in kinds for value, _ in outcomes):
                    return []
                terms.append([(sign * value, condition) for value, condition in outcomes])
        return terms

    def _signs(self, terms: list[Outcomes], below: bool, at: bool, above: bool) -> Iterator[Condition]:
        """Yield conditions for the sum being below, at or above zero, as far as those are asked for."""
        negated = [[(-value, condition) for value, condition in term] for term in terms]
        if above:
            yield self._exceeds(terms, or_equals=at)
        if below:
            yield self._exceeds(negated, or_equals=at)
        if at and not (above or below):
            yield [*self._exceeds(terms, or_equals=True), *self._exceeds(negated, or_equals=True)]

    def _exceeds(self, terms: list[Outcomes], or_equals: bool) -> Condition:
        """Return a condition for a sum above zero: a literal for each amount that the later terms must exceed.

        Unlike a table of partial sums, this lets propagation see at once what the sum rules out.
        """
        beats = operator.ge if or_equals else operator.gt
        lowest = [min(value for value, _ in term) for term in terms]
        highest = [max(value for value, _ in term) for term in terms]
        least, most, whole = sum(lowest), sum(highest), self.new_literal()
        amounts: dict[Number, int] = {0: whole}
        for term, low, high in zip(terms, lowest, highest, strict=True):
            least, most, later = least - low, most - high, dict[Number, int]()
            self._spend(len(amounts) * len(term))
            for (amount, literal), (value, condition) in product(amounts.items(), term):
                case = [literal ^ 1, *(condition if value > low else ())]
                if beats(least, amount - value):
                    self._forbid(case)
                elif beats(most, amount - value):
                    if amount - value not in later:
                        later[amount - value] = self.new_literal()
                    self._forbid([*case, later[amount - value]])
            amounts = later
        return (whole,)


def _is_sum(expression: Expression) -> bool:
    return isinstance(expression, Apply) and expression.function is add


def _summands(expression: Expression) -> Iterator[Expression]:
    if isinstance(expression, Apply) and expression.function is add:
        for operand in expression.operands:
            yield from _summands(operand)
    else:
        yield expression

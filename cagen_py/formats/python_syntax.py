"""Constraints written as Python expressions. They are parsed with `ast`, and never run."""

import ast
import operator
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from ..model import exact_numbers, operators
from ..model.expression import AllOf, AnyOf, Apply, Constant, Expression, Lookup, columns_read
from ..model.spec import ModelSpec
from ..support import limits
from ..support.errors import InputError, suggestion

_TEXT_OR_QUOTED_NAME = re.compile(r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|`([^`]*+)`|\xa0""")
_JSON_WORDS = {"true": True, "false": False, "null": None}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"abs": abs, "len": len, "min": min, "max": max}
_ORDERS: dict[type, str] = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: exact_numbers.divide,
    ast.FloorDiv: exact_numbers.floor_divide,
    ast.Mod: exact_numbers.modulo,
    ast.Pow: exact_numbers.power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_OTHER_LANGUAGES = {
    r"=>|->": "write `A => B` as `not (A) or B`",
    r"&&|\|\||!(?!=)|\b(AND|OR|NOT)\b": "use the words `and`, `or` and `not`",
    r"(?<![=!<>])=(?!=)": "compare with `==`",
    r"": "a rule is a Python expression, with backticks around odd names",
}
_TOO_DEEP = f"the rule is nested deeper than the limit of {limits.MAX_NESTING}"


class Translator:
    """Turns one rule into a tree. With a model, its leaves hold the values, and spelling is checked."""

    def __init__(self, columns: Mapping[str, int], model: ModelSpec | None, place: str) -> None:
        self.columns, self.model, self.place = columns, model, place
        self.quoted: dict[str, str] = {}
        self.cells = 0

    def translate(self, text: str) -> Expression:
        source = _TEXT_OR_QUOTED_NAME.sub(self._stand_in, text)
        try:
            return self._condition(ast.parse(f"({source}\n)", mode="eval").body, 0)
        except RecursionError, MemoryError:
            self._refuse(_TOO_DEEP)
        except (SyntaxError, UnicodeError) as error:
            if "too many nested" in str(error):
                self._refuse(_TOO_DEEP)
            bare = _TEXT_OR_QUOTED_NAME.sub("", text)
            hint = next(hint for sign, hint in _OTHER_LANGUAGES.items() if re.search(sign, bare))
            self._refuse(f"cannot read {text!r:.120}; {hint}")

    def _stand_in(self, match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0].strip() or " "  # A no-break space is a space, except in text.
        name = f"_quoted_{len(self.quoted)}_"
        self.quoted[name] = match[1]
        return f" {name} "

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(f"{self.place}: {cause}") from None

    def _deeper(self, depth: int) -> int:
        if depth > limits.MAX_NESTING:
            self._refuse(_TOO_DEEP)
        return depth + 1

    def _condition(self, node: ast.expr, depth: int) -> Expression:
        inner = self._deeper(depth)
        match node:
            case ast.BoolOp(op, operands):
                parts = tuple(self._condition(operand, inner) for operand in operands)
                return AllOf(parts) if isinstance(op, ast.And) else AnyOf(parts)
            case ast.IfExp(test, then, otherwise):
                # The test appears twice in the tree, so a test within a test must not be expanded too.
                return operators.branch(
                    self._truth(test, inner), self._condition(then, inner), self._condition(otherwise, inner)
                )
        return self._truth(node, depth)

    def _truth(self, node: ast.expr, depth: int) -> Expression:
        if isinstance(node, ast.BoolOp):
            return self._condition(node, depth)
        if isinstance(node, ast.Tuple | ast.List | ast.Set) and node.elts:
            self._refuse("a list is always true; join conditions with `and` or `or`, not with a comma")
        term = self._value(node, depth)
        if isinstance(term, Constant) and not isinstance(term.value, bool):
            self._refuse(f"{term.value!r:.60} is not a condition; compare it, or use `name in (a, b)`")
        if self.model and isinstance(term, Lookup) and all(v and isinstance(v, str) for v in term.table):
            name = self.model.all_names[term.column]
            self._refuse(f"{name} is text, not true or false; compare it, as in {name} == {term.table[0]!r}")
        return term

    def _value(self, node: ast.expr, depth: int) -> Expression:
        inner = self._deeper(depth)
        match node:
            case ast.Constant(value):
                return Constant(value)
            case ast.Name(name):
                return self._name(self.quoted.get(name, name))
            case ast.Attribute() if (name := ast.unparse(node)) in self.columns:
                return self._name(name)
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                kind = list if isinstance(node, ast.List) else tuple
                return _applied(lambda *values: kind(values), [self._value(item, inner) for item in items])
            case ast.UnaryOp(ast.Not(), operand):
                return operators.negation(self._condition(operand, inner))
            case ast.UnaryOp(sign, operand) if type(sign) in _ARITHMETIC:
                return _applied(operators.on_numbers(_ARITHMETIC[type(sign)]), [self._value(operand, inner)])
            case ast.BinOp(_, ast.Add(), _):
                return operators.total([self._value(term, inner) for term in _summands(node)])
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                sides = self._value(left, inner), self._value(right, inner)
                return Apply(operators.on_numbers(_ARITHMETIC[type(op)]), sides)
            case ast.Compare(first, ops, rest):
                if any(isinstance(middle, ast.Compare) for x in rest[:-1] for middle in ast.walk(x)):
                    self._refuse("split this chain of comparisons with `and`")
                links = zip([first, *rest], ops, rest, strict=False)
                return AllOf(tuple(self._comparison(*link, inner) for link in links))
            case ast.BoolOp(op, operands):
                if all(map(_is_boolean, operands)):
                    return self._condition(node, depth)
                choose = partial(_first_that_is, isinstance(op, ast.Or))
                return self._lazy(choose, [self._value(operand, inner) for operand in operands])
            case ast.IfExp(test, then, otherwise):
                parts = [self._truth(test, inner), self._value(then, inner), self._value(otherwise, inner)]
                return self._lazy(_chosen_branch, parts)
            case ast.Call(ast.Name("sum"), [ast.Tuple(items) | ast.List(items)], []) if items:
                return operators.total([self._value(item, inner) for item in items])
            case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
                return Apply(_FUNCTIONS[name], tuple(self._value(argument, inner) for argument in arguments))
        return self._unsupported(node)

    def _unsupported(self, node: ast.expr) -> NoReturn:
        shown = re.sub(r"_quoted_\d+_", lambda m: f"`{self.quoted.get(m[0], m[0])}`", ast.unparse(node))
        self._refuse(
            f"{shown!r:.80} is not supported; a rule has and, or, not, comparisons, in, if-else, "
            "arithmetic, abs, len, min, max and sum"
        )

    def _name(self, name: str) -> Expression:
        if name not in self.columns:
            if name in _JSON_WORDS:
                return Constant(_JSON_WORDS[name])
            # Python normalises identifiers: the micro sign becomes a Greek mu.
            name = next((n for n in self.columns if unicodedata.normalize("NFKC", n) == name), name)
        if name not in self.columns:
            hint = suggestion(name, self.columns)
            if self.model and any(operators.OneOf(values)(name) for values in self.model.all_values):
                hint = f"; did you mean the value {name!r}, in quotes?"
            self._refuse(f"there is no parameter {name!r}{hint}")
        return self._leaf(self.columns[name])

    def _leaf(self, column: int) -> Lookup:
        values = self.model.all_values[column] if self.model else ()
        self.cells += len(values)
        limits.check_rule_cells(self.cells, self.place)
        return Lookup(column, values)

    def _comparison(self, first: ast.expr, op: ast.cmpop, second: ast.expr, depth: int) -> Expression:
        left, right = self._value(first, depth), self._value(second, depth)
        if type(op) in _ORDERS:
            return Apply(operators.COMPARISONS[_ORDERS[type(op)]], (left, right))
        if not isinstance(op, ast.In | ast.NotIn):
            test = self._equality(left, right)
        elif isinstance(right, Constant):  # `in ("mac")` lacks a comma, but means the same.
            test = self._among(left, right.value if isinstance(right.value, tuple | list) else [right.value])
        else:
            test = Apply(_contains, (right, left))
        return operators.negation(test) if isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn) else test

    def _equality(self, left: Expression, right: Expression) -> Expression:
        if isinstance(right, Constant):
            return self._among(left, [right.value])
        if isinstance(left, Constant):
            return self._among(right, [left.value])
        if (
            self.model
            and isinstance(left, Lookup)
            and isinstance(right, Lookup)
            and not any(map(operators.OneOf(left.table), right.table))
        ):
            names = " and ".join(self.model.all_names[side.column] for side in (left, right))
            warnings.warn(f"{self.place}: {names} have no value in common", stacklevel=2)
        return Apply(operators.COMPARISONS["="], (left, right))

    def _among(self, term: Expression, wanted: list[object] | tuple[object, ...]) -> Expression:
        if self.model and isinstance(term, Lookup):
            known = operators.OneOf(term.table)
            wanted = [
                value if known(value) else term.table[self.model.level(term.column, value, self.place)]
                for value in wanted
            ]
        return Apply(operators.OneOf(wanted), (term,))

    def _lazy(self, choose: Callable[..., object], parts: list[Expression]) -> Expression:
        """Return one node that works out only the parts it needs, as in `a / b if b else 0`."""
        columns = sorted({column for part in parts for column in columns_read(part)})

        def function(*values: object) -> object:
            row = dict(zip(columns, values, strict=True))
            return choose(lambda part: operators.evaluate(part, lambda leaf: row[leaf.column]), parts)

        return Apply(function, tuple(map(self._leaf, columns)))


def _applied(function: Callable[..., object], operands: list[Expression]) -> Expression:
    """Fold literals such as `-1` and `(1, 5)` at once, so that their spelling can be checked."""
    values = [operand.value for operand in operands if isinstance(operand, Constant)]
    if len(values) == len(operands):
        with suppress(TypeError):  # Whether it matters depends on the other rules.
            return Constant(function(*values))
    return Apply(function, tuple(operands))


def _summands(node: ast.expr) -> list[ast.expr]:
    found = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        found.append(node.right)
        node = node.left
    return [node, *reversed(found)]


def _is_boolean(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp):
        return all(map(_is_boolean, node.values))
    return isinstance(node, ast.Compare) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not))


def _contains(whole: Any, part: object) -> bool:
    return part in whole if isinstance(whole, str) else operators.OneOf(whole)(part)  # type: ignore[operator]


def _chosen_branch(work_out: Callable[[Expression], object], parts: list[Expression]) -> object:
    return work_out(parts[1] if work_out(parts[0]) else parts[2])


def _first_that_is(truth: bool, work_out: Callable[[Expression], object], parts: list[Expression]) -> object:
    """Python's `or`, or with `truth` false its `and`."""
    for part in parts[:-1]:
        if bool(value := work_out(part)) == truth:
            return value
    return work_out(parts[-1])

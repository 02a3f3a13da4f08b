"""The meaning of ACTS's and CTWedge's rules."""

import operator
from collections.abc import Callable
from typing import Any

from lark import Token, Tree

from ..model import operators
from ..model.expression import Apply, Constant, Expression, Lookup
from .declarations import TRUTHS, Declarations, number
from .grammars import Node, RuleTranslator, unquoted

_ARITHMETIC = ("sum", "product", "signed")


def _quotient(left: Any, right: Any) -> Any:
    """Whole numbers divide as in Java, in which both tools are written: towards zero."""
    if isinstance(left, int) and isinstance(right, int):
        return left // right if (left < 0) == (right < 0) else -(-left // right)
    return left / right


def _remainder(left: Any, right: Any) -> Any:
    return abs(left) % abs(right) * (-1 if left < 0 else 1)


_PRODUCTS: dict[str, Callable[[Any, Any], Any]] = {"*": operator.mul, "/": _quotient, "%": _remainder}


class InfixTranslator(RuleTranslator):
    """`bare_values` says that in `a = b`, a value of `a` called b comes before a parameter called b."""

    def __init__(self, declared: Declarations, bare_values: bool) -> None:
        super().__init__(declared)
        self.bare_values = bare_values

    def term(self, node: Node, depth: int) -> Expression:
        if isinstance(node, Token):
            if not self._is_parameter(node) and node.casefold() in TRUTHS:
                return Constant(TRUTHS[node.casefold()])
            parameter = self.mentioned(_text(node))
            if parameter.truths is None:
                self.refuse(f"{parameter.name} is not Boolean; compare it with one of its values")
            return Lookup(parameter.column, parameter.truths)
        if node.data in _ARITHMETIC:
            self.refuse("a number is not a condition; compare it with something")
        if len(node.children) > 3:
            self.refuse("tools disagree on how to read a chain of => or <=>; add parentheses")
        left, sign, right = node.children
        if sign in ("=>", "->"):
            return operators.implication(self.condition(left, depth), self.condition(right, depth))
        if sign in ("<=>", "<->"):
            return self._equivalence(left, right, depth)
        if sign in ("=", "==", "!="):
            equality = self._equality(left, right, depth)
            return operators.negation(equality) if sign == "!=" else equality
        return Apply(
            operators.COMPARISONS[str(sign)], (self._number(left, depth), self._number(right, depth))
        )

    def _equivalence(self, left: Node, right: Node, depth: int) -> Expression:
        return Apply(operator.eq, (self.condition(left, depth), self.condition(right, depth)))

    def _equality(self, left: Node, right: Node, depth: int) -> Expression:
        if not self._is_parameter(left):
            left, right = right, left
        if isinstance(left, Token) and self._is_parameter(left):
            parameter = self.mentioned(_text(left))
            if isinstance(right, Token) and self._is_parameter(right):
                if not (self.bare_values and parameter.has(right)):
                    return Apply(operator.eq, parameter.compared_with(self.mentioned(_text(right))))
                return parameter.is_any([right], self.place)
            if (literal := _literal(right)) is not None:
                return parameter.is_any([literal], self.place)
        if any(isinstance(side, Tree) and side.data not in _ARITHMETIC for side in (left, right)):
            return self._equivalence(left, right, depth)
        # After the swap, a misspelt name is on the right.
        return Apply(operator.eq, (self._number(right, depth), self._number(left, depth)))

    def _number(self, node: Node, depth: int) -> Expression:
        self.check_depth(depth)
        if isinstance(node, Token):
            if not self._is_parameter(node) and (value := number(_text(node))) is not None:
                return Constant(value)
            if node.type == "STRING":
                self.refuse(f"{node:.60} is not a number")
            parameter = self.mentioned(_text(node))
            if parameter.numbers is None:
                self.refuse(f"{parameter.name} is not a number; only = and != apply to it")
            return Lookup(parameter.column, parameter.numbers)
        if node.data not in _ARITHMETIC:
            self.refuse("a condition cannot be used as a number")
        items = ["+", *node.children] if len(node.children) % 2 else node.children
        signs, operands = items[::2], node.children[1 - len(node.children) % 2 :: 2]
        if node.data == "product":
            depth += len(operands) - 1
        numbers = [self._number(operand, depth + 1) for operand in operands]
        if node.data != "product":
            pairs = zip(signs, numbers, strict=True)
            return operators.total([Apply(operator.neg, (x,)) if sign == "-" else x for sign, x in pairs])
        product = numbers[0]
        for sign, factor in zip(signs[1:], numbers[1:], strict=True):
            product = Apply(_PRODUCTS[str(sign)], (product, factor))
        return product

    def _is_parameter(self, node: Node) -> bool:
        if not isinstance(node, Token):
            return False
        return node.type == "QUOTED_NAME" or (node.type == "WORD" and self.declared.get(node) is not None)


def _text(token: Token) -> str:
    return str(token) if token.type == "WORD" else unquoted(token)


def _literal(node: Node) -> str | None:
    if isinstance(node, Token):
        return _text(node)
    digits = node.children[-1]
    if node.data == "signed" and isinstance(digits, Token) and number(digits) is not None:
        return f"{node.children[0]}{digits}"
    return None

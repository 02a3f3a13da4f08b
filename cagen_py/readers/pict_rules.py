"""The meaning of PICT's rules, in which letter case does not matter."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from fnmatch import fnmatchcase

from lark import Token, Tree

from .. import terms
from ..errors import suggestion
from ..expression import AllOf, AnyOf, Apply, Constant, Expression, Lookup, Rule
from ..model import Cell
from .declarations import Declarations, Parameter, number
from .grammars import Node, RuleTranslator, parse, tokens, unquoted

_BLANKS_AND_COMMENTS = re.compile(r"(\s+|#.*)*")


def rules(text: str, line: int, declared: Declarations, negatives: Set[Cell]) -> Iterator[Rule]:
    """Yield the rules in the part of a file that starts at `line`."""
    translator = _Translator(declared, negatives)
    tree = parse("pict", "rules", text, declared.path, line)
    position = 0
    for node, semicolon in zip(tree.children[::2], tree.children[1::2], strict=True):
        assert isinstance(semicolon, Token) and semicolon.end_pos
        gap = _BLANKS_AND_COMMENTS.match(text, position)
        start = gap.end() if gap else position
        line += text.count("\n", position, start)
        position = semicolon.end_pos
        yield translator.rule(node, text[start : position - 1], line)
        line += text.count("\n", start, position)


class _Translator(RuleTranslator):
    def __init__(self, declared: Declarations, negatives: Set[Cell]) -> None:
        super().__init__(declared)
        self.negatives = negatives

    def term(self, node: Node, depth: int) -> Expression:
        if not isinstance(node, Tree):
            return self._function(node)
        if node.data == "conditional":
            parts = [self.condition(child, depth) for child in node.children]
            return terms.branch(*parts) if len(parts) == 3 else terms.implication(*parts)
        name, *rest = tokens(node)
        parameter = self.mentioned(unquoted(name).strip())
        if node.data == "comparison":
            return self._comparison(parameter, "!=" if rest[0] == "<>" else str(rest[0]), rest[1])
        texts = [_text(token) for token in rest if token.type != "NOT"]
        if node.data == "pattern":
            test = self._pattern(parameter, texts[0])
        else:
            test = parameter.is_any(texts, self.place, any_case=True)
        return terms.negation(test) if rest[0].type == "NOT" else test

    def _comparison(self, parameter: Parameter, sign: str, other: Token) -> Expression:
        compare, ordered = terms.COMPARISONS[sign], sign not in ("=", "!=")
        if other.type == "PARAMETER":
            second = self.mentioned(unquoted(other).strip())
            if ordered and parameter.numbers and second.numbers:
                return Apply(compare, tuple(Lookup(p.column, p.numbers or ()) for p in (parameter, second)))
            if ordered and (parameter.numbers or second.numbers):
                self.refuse(f"only one of {parameter.name} and {second.name} has numbers for all its values")
            return Apply(compare, parameter.compared_with(second, any_case=True))
        if not ordered:
            test = parameter.is_any([_text(other)], self.place, any_case=True)
            return test if sign == "=" else terms.negation(test)
        if parameter.numbers:
            if (bound := number(_text(other))) is None:
                self.refuse(f"{parameter.name} is a number, and {other:.60} is not")
            return Apply(compare, (Lookup(parameter.column, parameter.numbers), Constant(bound)))
        if other.type == "NUMBER":
            odd = next(text for text in parameter.texts if number(text) is None)
            self.refuse(f"{parameter.name} has the value {odd!r:.60}, which is not a number; use IN {{...}}")
        return Lookup(
            parameter.column, tuple(compare(v.casefold(), _text(other).casefold()) for v in parameter.texts)
        )

    def _pattern(self, parameter: Parameter, pattern: str) -> Lookup:
        wildcards = pattern.casefold().replace("[", "[[]")  # Only * and ? are special.
        table = tuple(fnmatchcase(text.casefold(), wildcards) for text in parameter.texts)
        if not any(table):
            hint = suggestion(pattern, parameter.texts)
            self.refuse(f"no value of {parameter.name} is like {pattern!r:.60}{hint}")
        return Lookup(parameter.column, table)

    def _function(self, call: str) -> Expression:
        """IsNegative() asks whether any value is negative, and IsPositive() whether none is."""
        function, _, name = call[:-1].partition("(")
        names = [name.strip().strip("[]")] if name.strip() else list(self.declared.parameters)
        wanted = "negative" in function.lower()
        tests = tuple(
            Lookup(p.column, tuple(((p.column, v) in self.negatives) == wanted for v in range(len(p.texts))))
            for p in map(self.mentioned, names)
        )
        return AnyOf(tests) if wanted else AllOf(tests)


def _text(token: Token) -> str:
    return unquoted(token) if token.type == "STRING" else str(token)

"""Parsing with Lark, and the logic that all of its grammars have in common."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NoReturn

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.indenter import DedentError, PythonIndenter

from ..model import operators
from ..model.expression import AllOf, AnyOf, Expression, Rule
from ..support import limits
from ..support.errors import InputError
from .declarations import Declarations, Parameter

Node = Tree[Token] | Token

# How messages speak of the terminals that are patterns. The others are quoted as they are.
_TERMINALS = {
    "$END": "the end",
    "_AND": "AND",
    "_OR": "OR",
    "_NOT": "NOT",
    "_DEDENT": "less indentation",
    "_INDENT": "an indented line",
    "_NEWLINE": "the end of the line",
    "ADDITION": "an operator",
    "BOOLEAN_LEVEL": "Boolean",
    "COUNT": "a whole number",
    "ELEMENT": "a value",
    "FUNCTION": "IsNegative()",
    "GROUP": "a kind of group, such as optional",
    "IMPLIES": "an operator",
    "INTEGER": "a whole number",
    "MULTIPLICATION": "an operator",
    "NAME": "a name",
    "NUMBER": "a number",
    "PARAMETER": "a [parameter] in square brackets",
    "QUOTED_NAME": "a name",
    "RELATION": "a comparison",
    "SIGN": "+ or -",
    "STRING": 'a "quoted" value',
    "TEXT": "a value",
    "WORD": "a name",
}


class _Indenter(PythonIndenter):
    def handle_NL(self, token: Token) -> Iterator[Token]:
        try:
            yield from super().handle_NL(token)
        except DedentError:
            raise DedentError(token.end_line) from None


@cache
def _parser(grammar: str, start: str) -> Lark:
    indenter = _Indenter() if grammar == "uvl" else None
    return Lark.open_from_package(__name__, f"{grammar}.lark", parser="lalr", start=start, postlex=indenter)


def parse(
    grammar: str,
    start: str,
    text: str,
    path: str,
    first_line: int = 1,
    hints: Mapping[str, str] | None = None,
) -> Tree[Token]:
    """`hints` maps patterns to what is wrong with a faulty line that has them outside quotes."""
    parser = _parser(grammar, start)
    try:
        return parser.parse(text)
    except DedentError as error:
        raise InputError(f"{path}:{error}: the line is indented unlike any above it") from None
    except (UnexpectedToken, UnexpectedCharacters) as error:
        ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        position = len(text.rstrip()) if ended else error.pos_in_stream or 0
        rest = text[position : position + 30].partition("\n")[0]
        found = "the text ends" if ended else f"found {rest!r}" if rest else "the line ends"
        accepted = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
        expected = {
            _TERMINALS.get(name) or f"'{parser.get_terminal(name).pattern.value}'" for name in accepted
        }
        above = text.count("\n", 0, position)
        bare = re.sub('"[^"]*"', '""', text.split("\n")[above])
        causes = (cause for pattern, cause in (hints or {}).items() if re.search(pattern, bare))
        cause = next(causes, f"expected {' or '.join(sorted(expected))}, but {found}")
        raise InputError(f"{path}:{first_line + above}: {cause}") from None


def tokens(tree: Tree[Token]) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]


def unquoted(token: str) -> str:
    """Drop the quotes or brackets around a token, and the backslashes that escape them."""
    return re.sub(r"""\\([\\"'\]])""", r"\1", token[1:-1])


class RuleTranslator:
    """Turns parse trees into rules. A language adds its own kinds of condition in `term`."""

    def __init__(self, declared: Declarations) -> None:
        self.declared = declared
        self.place = declared.path
        self._cells = 0

    def rule(self, node: Node, text: str, line: int) -> Rule:
        self.place = f"{self.declared.path}:{line}"
        return Rule(operators.folded(self.condition(node, 0)), text.strip(), self.place)

    def condition(self, node: Node, depth: int) -> Expression:
        self.check_depth(depth)
        if not isinstance(node, Tree) or node.data not in ("any_of", "all_of", "negation"):
            return self.term(node, depth + 1)
        parts = tuple(self.condition(child, depth + 1) for child in node.children)
        if node.data == "negation":
            return operators.negation(parts[0])
        return AnyOf(parts) if node.data == "any_of" else AllOf(parts)

    def term(self, node: Node, depth: int) -> Expression:
        raise NotImplementedError

    def mentioned(self, name: str) -> Parameter:
        parameter = self.declared.find(name, self.place)
        self._cells += len(parameter.texts)
        limits.check_rule_cells(self._cells, self.place)
        return parameter

    def check_depth(self, depth: int) -> None:
        if depth > limits.MAX_NESTING:
            self.refuse(f"the rule is nested deeper than the limit of {limits.MAX_NESTING}")

    def refuse(self, cause: str) -> NoReturn:
        raise InputError(f"{self.place}: {cause}")

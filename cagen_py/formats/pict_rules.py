"""The meaning of PICT's rules, and the choice where a parameter has values that PICT cannot tell apart."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from fnmatch import fnmatchcase

from lark import Token, Tree

from ..model import operators
from ..model.expression import AllOf, AnyOf, Apply, Constant, Expression, Lookup, Rule
from ..model.spec import Cell
from ..support.errors import option, suggestion
from .declarations import Declarations, Parameter, number
from .grammars import Node, RuleTranslator, parse, tokens, unquoted
from .pict_dialect import NAMELESS, Dialect

_BLANKS_AND_COMMENTS = re.compile(r"(\s+|#.*)*")


def rules(
    text: str, line: int, declared: Declarations, negatives: Set[Cell], match: str | None, dialect: Dialect
) -> Iterator[Rule]:
    """Yield the rules in the part of a file that starts at `line`."""
    translator = (
        _Faithful(declared, negatives, dialect)
        if dialect.faithful
        else _Translator(declared, negatives, match)
    )
    tree = parse("pict", "rules", text, declared.path, line)
    position = 0
    for node, semicolon in zip(tree.children[::2], tree.children[1::2], strict=True):
        assert isinstance(semicolon, Token) and semicolon.end_pos
        gap = _BLANKS_AND_COMMENTS.match(text, position)
        start = gap.end() if gap else position
        line += text.count("\n", position, start)
        position = semicolon.end_pos
        try:
            yield translator.rule(node, text[start : position - 1], line)
        except _UnknownParameterError as error:
            warnings.warn(
                f"{translator.place}: there is no parameter {error}, so the rule is skipped", stacklevel=2
            )
        line += text.count("\n", start, position)


class _Translator(RuleTranslator):
    def __init__(self, declared: Declarations, negatives: Set[Cell], match: str | None) -> None:
        super().__init__(declared)
        self.negatives, self.match = negatives, match

    def term(self, node: Node, depth: int) -> Expression:
        if not isinstance(node, Tree):
            return self._function(node)
        if node.data == "conditional":
            parts = [self.condition(child, depth) for child in node.children]
            return operators.branch(*parts) if len(parts) == 3 else operators.implication(*parts)
        name, *rest = tokens(node)
        parameter = self._named(name)
        if node.data == "comparison":
            return self._comparison(parameter, "!=" if rest[0] == "<>" else str(rest[0]), rest[1])
        wanted = [token for token in rest if token.type != "NOT"]
        test = (
            self._pattern(parameter, wanted[0]) if node.data == "pattern" else self._is_any(parameter, wanted)
        )
        return operators.negation(test) if rest[0].type == "NOT" else test

    def _named(self, token: Token) -> Parameter:
        return self.mentioned(unquoted(token).strip())

    def _comparison(self, parameter: Parameter, sign: str, other: Token) -> Expression:
        compare, ordered = operators.COMPARISONS[sign], sign not in ("=", "!=")
        if other.type == "PARAMETER":
            second = self._named(other)
            if ordered and parameter.numbers and second.numbers:
                return Apply(compare, tuple(Lookup(p.column, p.numbers or ()) for p in (parameter, second)))
            if ordered and (parameter.numbers or second.numbers):
                self.refuse(f"only one of {parameter.name} and {second.name} has numbers for all its values")
            return Apply(compare, self._in_like_terms(parameter, second, ordered))
        if not ordered:
            test = self._is_any(parameter, [other])
            return test if sign == "=" else operators.negation(test)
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

    def _pattern(self, parameter: Parameter, token: Token) -> Lookup:
        pattern = _text(token)
        wildcards = pattern.casefold().replace("[", "[[]")  # Only * and ? are special.
        table = tuple(fnmatchcase(text.casefold(), wildcards) for text in parameter.texts)
        if not any(table):
            hint = suggestion(pattern, parameter.texts)
            self.refuse(f"no value of {parameter.name} is like {pattern!r:.60}{hint}")
        spelt = {text for text in parameter.texts if fnmatchcase(text, pattern.replace("[", "[[]"))}
        twins = {text.casefold() for text in spelt}
        exact = [
            like and (text in spelt or text.casefold() not in twins)
            for like, text in zip(table, parameter.texts, strict=True)
        ]
        return self._settled(parameter, table, exact)

    def _is_any(self, parameter: Parameter, wanted: list[Token]) -> Lookup:
        exact = parameter.is_any(list(map(_text, wanted)), self.place, any_case=True).table
        # PICT compares numbers only with numbers, so a quoted one can only mean its spelling.
        as_numbers = all(token.type == "NUMBER" for token in wanted)
        keys = _keys(parameter, as_numbers)
        found = {key for key, is_meant in zip(keys, exact, strict=True) if is_meant}
        return self._settled(parameter, [key in found for key in keys], exact)

    def _settled(self, parameter: Parameter, by_pict: Sequence[object], exact: Sequence[object]) -> Lookup:
        for text, one, other in zip(parameter.texts, by_pict, exact, strict=True):
            if one != other:
                self._require_match(f"{parameter.name} = {text:.60}")
        return Lookup(parameter.column, tuple(by_pict if self.match == "pict" else exact))

    def _in_like_terms(self, first: Parameter, second: Parameter, ordered: bool) -> tuple[Lookup, Lookup]:
        """Return what two parameters are compared by. Spelling counts only among values alike to PICT."""
        pair = first, second
        by_pict = [_keys(p, bool(first.numbers and second.numbers)) for p in pair]
        twins = {key for keys in by_pict for key, count in Counter(keys).items() if count > 1}
        shared = set() if ordered or self.match == "pict" else twins & set(by_pict[0]) & set(by_pict[1])
        exact = [
            tuple(text if key in shared else key for key, text in zip(keys, p.texts, strict=True))
            for p, keys in zip(pair, by_pict, strict=True)
        ]
        if shared:
            self._require_match(f"values of {first.name} and {second.name} that are spelt differently")
        return Lookup(first.column, exact[0]), Lookup(second.column, exact[1])

    def _require_match(self, what: str) -> None:
        if self.match is None:
            self.refuse(
                f"the rule matches {what} as PICT reads it, but not as it is spelt; "
                f"say which with {option('match', 'pict')} or {option('match', 'exact')}"
            )

    def _function(self, call: str) -> Expression:
        """IsNegative() asks whether any value is negative, and IsPositive() whether none is."""
        function, _, name = call[:-1].partition("(")
        names = (
            [name.strip().strip("[]")]
            if name.strip()
            else [n for n in self.declared.parameters if n[0] != "$"]
        )
        wanted = "negative" in function.lower()
        tests = tuple(
            Lookup(p.column, tuple(((p.column, v) in self.negatives) == wanted for v in range(len(p.texts))))
            for p in map(self.mentioned, names)
        )
        return AnyOf(tests) if wanted else AllOf(tests)


class _UnknownParameterError(Exception):
    pass


class _Faithful(_Translator):
    """PICT's own reading. A parameter is a number or text, and is compared only with its kind."""

    def __init__(self, declared: Declarations, negatives: Set[Cell], dialect: Dialect) -> None:
        super().__init__(declared, negatives, "pict")
        self.key = dialect.key

    def mentioned(self, name: str) -> Parameter:
        if not self.declared.get(name or NAMELESS):
            raise _UnknownParameterError(f"{name!r:.60}")
        return super().mentioned(name or NAMELESS)

    def _named(self, token: Token) -> Parameter:
        return self.mentioned(self._unquoted(token))

    def _unquoted(self, token: Token) -> str:
        if set(re.findall(r"\\(.)", token)) - set('\\"]'):
            self.refuse(f'{token:.60}: a backslash comes only before \\, " or ]')
        return unquoted(token)

    def _keys(self, parameter: Parameter) -> tuple[object, ...]:
        return parameter.numbers or tuple(map(self.key, parameter.texts))

    def _constant(self, parameter: Parameter, token: Token) -> object:
        value = number(token) if token.type == "NUMBER" else self.key(self._unquoted(token))
        if value is None or isinstance(value, str) == bool(parameter.numbers):
            kind = "numbers, which take no quotes" if parameter.numbers else "text, which takes quotes"
            self.refuse(f"{token:.60} does not fit {parameter.name}, whose values are {kind}")
        return value

    def _test(self, parameter: Parameter, table: Iterable[bool]) -> Lookup:
        test = Lookup(parameter.column, tuple(table))
        if len(set(test.table)) == 1:
            holders = "every" if test.table[0] else "no"
            warnings.warn(f"{self.place}: {holders} value of {parameter.name} meets its test", stacklevel=2)
        return test

    def _comparison(self, parameter: Parameter, sign: str, other: Token) -> Expression:
        compare = operators.COMPARISONS[sign]
        if other.type != "PARAMETER":
            constant = self._constant(parameter, other)
            return self._test(parameter, (compare(key, constant) for key in self._keys(parameter)))
        if (second := self._named(other)) is parameter:
            self.refuse(f"{parameter.name} is compared with itself")
        if bool(parameter.numbers) != bool(second.numbers):
            self.refuse(f"only one of {parameter.name} and {second.name} has numbers for all its values")
        return Apply(compare, tuple(Lookup(p.column, self._keys(p)) for p in (parameter, second)))

    def _pattern(self, parameter: Parameter, token: Token) -> Lookup:
        if parameter.numbers:
            self.refuse(f"LIKE is for text, and the values of {parameter.name} are numbers")
        wildcards = self.key(self._unquoted(token)).replace("[", "[[]")
        return self._test(parameter, (fnmatchcase(self.key(text), wildcards) for text in parameter.texts))

    def _is_any(self, parameter: Parameter, wanted: list[Token]) -> Lookup:
        constants = {self._constant(parameter, token) for token in wanted}
        return self._test(parameter, (key in constants for key in self._keys(parameter)))


def _keys(parameter: Parameter, as_numbers: bool) -> Sequence[object]:
    """Return the values as PICT compares them."""
    return (as_numbers and parameter.numbers) or [text.casefold() for text in parameter.texts]


def _text(token: Token) -> str:
    return unquoted(token) if token.type == "STRING" else str(token)

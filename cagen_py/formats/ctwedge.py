"""CTWedge models.

Parameters are `Boolean`, `{a, b}` or `[0 .. 10] step 2`. Rules stand between `#` signs. They are those of ACTS,
with `NOT`, `AND` and `OR` as well.
"""

from collections.abc import Sequence

from lark import Token, Tree

from ..model.spec import ModelSpec
from ..support.errors import InputError
from .declarations import TRUTHS, Declarations, typed
from .grammars import parse, tokens, unquoted
from .infix import InfixTranslator
from .model_file import ModelFile


def read(file: ModelFile) -> ModelSpec:
    text, path = file.text, file.path
    declared = Declarations(path)
    translator = InfixTranslator(declared, bare_values=True)
    rules = []
    for item in parse("infix", "ctwedge", text, path).children:
        if isinstance(item, Token):
            continue  # The model's name.
        first, body, line = tokens(item)[0], item.children[1], tokens(item)[0].line or 1
        if item.data == "constraint":
            rules.append(translator.rule(body, text[first.end_pos : tokens(item)[-1].start_pos], line))
        elif isinstance(body, Tree):
            declared.add(str(first), _values(body, f"{path}:{line}"), line)
    return declared.model(rules=rules)


def _values(domain: Tree[Token], place: str) -> Sequence[object]:
    if domain.data == "boolean":
        return [True, False]
    if domain.data == "range":
        low, high, step = (*map(int, tokens(domain)), 1)[:3]
        if step < 1 or low > high:
            raise InputError(f"{place}: a range runs upwards, as in [0 .. 10] step 2")
        return range(low, high + 1, step)
    texts = [unquoted(token) if token.type == "STRING" else str(token) for token in tokens(domain)]
    if any(token.type == "STRING" for token in tokens(domain)):
        return texts
    if sorted(map(str.casefold, texts)) == sorted(TRUTHS):
        return [TRUTHS[text.casefold()] for text in texts]
    return typed(texts)

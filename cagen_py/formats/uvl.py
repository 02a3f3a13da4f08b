"""UVL, the Universal Variability Language, at its Boolean level.

Each feature is a parameter with the values `false` and `true`, and abstract ones are hidden. It reads all groups,
`[2..3]` too, and constraints, also among a feature's attributes. Other attributes are ignored. Imports, typed
features, feature cardinalities and arithmetic are refused by name.
"""

import re

from lark import Token, Tree

from ..model.spec import ModelSpec
from ..support import limits
from ..support.errors import InputError
from .feature_model import FeatureModel, Formula, Operation
from .grammars import Node, parse, tokens
from .model_file import ModelFile

_SIGNS = {"negation": "!", "all_of": "&", "any_of": "|", "implication": "=>", "equivalence": "<=>"}
_QUOTED_OR_COMMENT = re.compile(r""""[^"\n]*"|(?<!\w)'[^'\n]*'|(?P<comment>//.*|/\*(?s:.*?)(\*/|\Z))""")
_BEYOND_BOOLEAN = {
    r"^\s*imports\b": "imports are",
    r"^\s*(Arithmetic|Type)(\.\S+)?\s*$": "the Arithmetic and Type levels are",
    r"^\s*(Integer|Real|String)\s+[\w\"]": "Integer, Real and String features are",
    r"\scardinality\s*\[": "feature cardinalities are",
    r"[=!]=|<(?!=>)|(?<![-=])>|\b(sum|avg|len|floor|ceil)\s*\(": "arithmetic and comparisons are",
}
_MIXED_INDENTS = "the group is not indented as it must be; the file mixes tabs and spaces, so use only one"
_HINTS = {
    sign: f"{what} not supported; only UVL's Boolean level is" for sign, what in _BEYOND_BOOLEAN.items()
}


def read(file: ModelFile) -> ModelSpec:
    path, features = file.path, FeatureModel(file.path)
    text = _QUOTED_OR_COMMENT.sub(lambda m: "\n" * m[0].count("\n") if m["comment"] else m[0], file.text)
    hints = _HINTS
    if re.search(r"^ *\t\s*\S", text, re.MULTILINE) and re.search(r"^\t* +\S", text, re.MULTILINE):
        hints = _HINTS | {r"^\s+(mandatory|optional|or|alternative)\s*$": _MIXED_INDENTS}
    tree = parse("uvl", "model", text + "\n", path, hints=hints)
    for node in tree.iter_subtrees_topdown():  # type: ignore[no-untyped-call]
        if node.data == "feature":
            _add_feature(node, features, path)
        elif node.data == "constraint":
            line = _line(node)
            features.add_formula(_formula(node.children[0], f"{path}:{line}", 0), line)
    return features.model()


def _add_feature(feature: Tree[Token], features: FeatureModel, path: str) -> None:
    attributes = [
        tokens(one) for listed in _parts(feature, "attributes") for one in _parts(listed, "attribute")
    ]
    abstract = any(key == "abstract" and value in ([], ["true"]) for key, *value in attributes)
    features.add_feature(name := _name(feature), abstract, _line(feature))
    for group in _parts(feature, "group"):
        members, kind = list(map(_name, _parts(group, "feature"))), tokens(group)[0]
        count = len(members)
        named = {"mandatory": (count, count), "optional": (0, count), "or": (1, count), "alternative": (1, 1)}
        bounds = named.get(kind) or [count if n == "*" else int(n) for n in re.findall(r"\d+|\*", kind)]
        if bounds[0] > min(count, bounds[-1]):
            raise InputError(f"{path}:{kind.line}: {kind} of {count} features cannot be chosen")
        features.add_group(name, members, bounds[0], bounds[-1], _line(group))


def _formula(node: Node, place: str, depth: int) -> Formula:
    if not isinstance(node, Tree):
        return node.strip('"')
    if depth > limits.MAX_NESTING:
        raise InputError(f"{place}: the rule is nested deeper than the limit of {limits.MAX_NESTING}")
    if node.data in ("implication", "equivalence") and len(node.children) > 2:
        raise InputError(f"{place}: tools disagree on how to read a chain of => or <=>; add parentheses")
    return Operation(_SIGNS[node.data], [_formula(child, place, depth + 1) for child in node.children])


def _parts(tree: Tree[Token], kind: str) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data == kind]


def _name(feature: Tree[Token]) -> str:
    return tokens(feature)[0].strip('"')


def _line(node: Node) -> int:
    while isinstance(node, Tree):
        node = node.children[0]
    return node.line or 0

"""CASA models: NAME.model, with its clauses in NAME.constraints beside it.

`NAME_2way.model` and `NAME_2wise.model` also find `NAME.constraints`; under other like names you are asked to
copy that file. The array gives each parameter's values from 0, where CASA numbers them across parameters.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lark import Token, Tree

from ..model.expression import AnyOf, Lookup, Rule
from ..model.spec import ModelSpec, checked_count
from ..support import limits
from ..support.errors import InputError
from .declarations import naming
from .grammars import parse, tokens
from .model_file import ModelFile

_STRENGTH_IN_NAME = re.compile(r"[-_.]\d+[-_]?(way|wise)$", re.IGNORECASE)


def _companion(path: Path) -> Path | None:
    """Return a model's file of clauses. NAME_2way.model and NAME_3wise.model share NAME.constraints."""
    if path.suffix.lower() == ".constraints":
        raise InputError(f"{path}: give the .model file; the .constraints file beside it is read with it")
    for stem in path.stem, _STRENGTH_IN_NAME.sub("", path.stem):
        if os.path.lexists(clauses := path.with_name(f"{stem}.constraints")):
            return clauses
    for other in sorted(path.parent.glob("*.[cC][oO][nN][sS][tT][rR]*")):
        alike = re.match(rf"{re.escape(other.stem)}([-_. ]|$)", path.stem, re.I)
        owner = other.with_suffix(path.suffix)
        if alike and (owner == path or not owner.exists()):
            raise InputError(
                f"{path}: {other.name} may hold its rules; if so copy it to {path.stem}.constraints, "
                "and if not leave an empty file of that name"
            )
    return None


def read(file: ModelFile) -> ModelSpec:
    text, path, clauses = file.text, file.path, _companion(Path(file.path))
    checked_count(f"{path}: the number of parameters", max(1, len(text.split()) - 2), limits.MAX_PARAMETERS)
    strength, count, *levels = tokens(parse("casa", "model", text, path))
    _check_count(count, len(levels), "level counts", path)
    checked_count(f"{path}:{strength.line}: strength", int(strength), len(levels))
    with naming(f"{path}:{levels[0].line}"):
        model = ModelSpec(list(map(int, levels)), strength=int(strength))
    if clauses:
        model.rules = tuple(_rules(file.read(str(clauses)), str(clauses), model))
    return model


def _check_count(stated: Token, found: int, what: str, path: str) -> None:
    if int(stated) != found:
        raise InputError(f"{path}:{stated.line}: {stated} {what} are announced, but {found} follow")


def _rules(text: str, path: str, model: ModelSpec) -> Iterator[Rule]:
    tree = parse("casa", "constraints", text, path)
    clauses = [tokens(child) for child in tree.children if isinstance(child, Tree)]
    if tree.children:
        _check_count(tokens(tree)[0], len(clauses), "clauses", path)
    cells = [(column, level) for column, count in enumerate(model.levels) for level in range(count)]
    size = 0
    for length, *literals in clauses:
        _check_count(length, len(literals) // 2, "values", path)
        place = f"{path}:{(literals or [length])[0].line}"
        tests, words = [], []
        for sign, index in zip(literals[::2], map(int, literals[1::2]), strict=True):
            if index >= len(cells):
                raise InputError(f"{place}: there is no value {index}; they run from 0 to {len(cells) - 1}")
            column, level = cells[index]
            limits.check_rule_cells(size := size + model.levels[column], place)
            table = [sign == "-"] * model.levels[column]
            table[level] = sign == "+"
            tests.append(Lookup(column, tuple(table)))
            words.append(f"{model.names[column]} {'==' if sign == '+' else '!='} {level}")
        yield Rule(AnyOf(tuple(tests)), " or ".join(words) or "an empty clause", place)

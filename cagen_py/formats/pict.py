"""PICT models: a line for each parameter and sub-model, and then the rules."""

from __future__ import annotations

import re
from typing import NamedTuple, NoReturn

from ..model.expression import Rule
from ..model.spec import Cell, Group, ModelSpec, checked_count
from ..support import limits
from ..support.errors import InputError, option
from .declarations import Declarations, typed
from .model_file import ModelFile

_NEGATIVE = "~"
_RULE = re.compile(
    r"((if|not)\b\s*+|\(\s*+)*(\[(?![^\]]*+\]\s*+:)|Is(Negative|Positive)\s*+\(|$)|if\b[^:]*+$",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"[\[{(][^\]}),]++,.*[^,\s]\s*+[\]})][,;]?(\s+#.*)?")
_WEIGHT = re.compile(r"\(\s*+0*+([1-9][0-9]{0,8})(\.[0-9]*+)?\s*+\)$")


class _Value(NamedTuple):
    names: list[str]  # The first is the value, and the others are its aliases.
    weight: int
    negative: bool

    def shown(self) -> list[str]:
        return [_NEGATIVE * self.negative + name for name in self.names]


def read(file: ModelFile) -> ModelSpec:
    path = file.path
    declared = Declarations(path, any_case=True)
    columns: list[list[_Value]] = []
    groups: list[Group] = []
    lines = file.text.split("\n")
    lists: dict[str, str] = {}  # Each parameter's text, by its place.
    first_rule = None
    for line, item in enumerate(map(str.strip, lines), 1):
        if not item or item.startswith("#"):
            continue
        if _RULE.match(item):
            first_rule = line
            break
        if item.startswith("{"):
            groups += _sub_model(item, declared, f"{path}:{line}")
        else:
            lists[f"{path}:{line}"] = item.partition(":")[2].strip()
            name, values = _parameter(item, declared, columns, f"{path}:{line}")
            spelt = [value.names[0] for value in values]
            shown = [value.shown()[0] for value in values]
            plain = iter(typed([text for text in shown if not text.startswith(_NEGATIVE)]))
            declared.add(name, [v.shown()[0] if v.negative else next(plain) for v in values], line, spelt)
            columns.append(values)
    if lists and not file.format_is_named:
        _check_is_pict(lists)
    cells: dict[Cell, _Value] = {
        (c, v): value for c, values in enumerate(columns) for v, value in enumerate(values)
    }
    negatives = {cell for cell, value in cells.items() if value.negative}
    constraints: list[Rule] = []
    if first_rule:
        from .pict_rules import rules  # Only a model with rules waits for Lark.

        constraints += rules("\n".join(lines[first_rule - 1 :]), first_rule, declared, negatives, file.match)
    return declared.model(
        rules=constraints,
        groups=groups,
        aliases={cell: value.shown()[1:] for cell, value in cells.items() if len(value.names) > 1},
        weights={cell: value.weight for cell, value in cells.items() if value.weight != 1},
        negatives=negatives,
    )


def _check_is_pict(lists: dict[str, str]) -> None:
    """Almost any `name: text` is valid PICT, so refuse what is far likelier to mean something else."""

    def refuse(place: str, cause: str) -> NoReturn:
        raise InputError(
            f"{place}: {cause}; write `name: a, b`, or read it as it is with {option('format', 'pict')}"
        )

    all_semicolons = len(lists) > 1 and all(";" in listed for listed in lists.values())
    for place, listed in lists.items():
        if _BRACKETED.fullmatch(listed):
            refuse(place, "the values are in brackets, as in YAML, but PICT would make those part of them")
        if all_semicolons or (";" in listed and "," not in listed):
            refuse(place, "PICT separates values with commas, not semicolons")
        if "\t" in listed and not re.search(r"[,|(]", listed):
            refuse(place, "PICT separates values with commas, not tabs")
    if not any("," in listed for listed in lists.values()):
        refuse(next(iter(lists)), "no parameter has two values separated by a comma, as in a PICT model")


def _parameter(
    item: str, declared: Declarations, columns: list[list[_Value]], place: str
) -> tuple[str, list[_Value]]:
    name, colon, listed = map(str.strip, item.partition(":"))
    if not colon:
        raise InputError(
            f"{place}: expected `name: value, value` as in a PICT model, not {item!r:.60}; "
            f"a comment starts with #, and {option('format')} names another format"
        )
    if name.startswith("$"):
        raise InputError(f"{place}: result parameters are not supported; remove {name:.60} and its rules")
    if re.search(r"@\s*+[0-9]+$", name):
        raise InputError(
            f"{place}: a parameter has no strength of its own; use a sub-model, {{ a, b, c }} @ 3"
        )
    values: list[_Value] = []
    for text in map(str.strip, listed.split(",") if listed else ()):
        # Among other values, <text> that names no parameter is plain text, as it is to PICT.
        if text[:1] + text[-1:] == "<>" and (text == listed or declared.get(text[1:-1].strip())):
            values += columns[declared.find(text[1:-1].strip(), place).column]
        else:
            values.append(_value(text))
        checked_count(f"{place}: the number of values", len(values), limits.MAX_LEVELS)
    if values and all(value.negative for value in values):
        raise InputError(f"{place}: {name} needs a value that is not negative")
    owners: dict[str, int] = {}
    for level, value in enumerate(values):
        for spelling in value.shown():
            if owners.setdefault(spelling, level) != level:
                raise InputError(f"{place}: {name} lists {spelling!r:.60} twice; a weight is written a (2)")
    return name, values


def _value(text: str) -> _Value:
    weight = _WEIGHT.search(text)
    names = (text[: weight.start()] if weight else text).split("|")
    stripped = [name.strip().removeprefix(_NEGATIVE).strip() for name in names]
    return _Value(stripped, int(weight[1]) if weight else 1, text.startswith(_NEGATIVE))


def _sub_model(item: str, declared: Declarations, place: str) -> list[Group]:
    if not (match := re.fullmatch(r"\{([^}]*)\}\s*(?:@\s*([0-9]{1,9}))?", item)):
        raise InputError(f"{place}: a sub-model is written {{ a, b, c }} @ 3")
    columns = declared.columns(match[1].split(","), place)
    if match[2] is None:
        return []  # It has the strength of the whole, which covers it.
    return [Group(columns, checked_count(f"{place}: strength", int(match[2]), len(columns)))]

"""ACTS's text models, which are also cAgen's input. A line holds one item of its [Section].

The sections are `[System]`, `[Parameter]`, `[Constraint]`, `[Relation]` (mixed strength) and `[Test Set]` (seed
rows, with or without a line of names). Comments start with `--`. The types are `enum`, `int` and `boolean`, or
none. An `enum`'s values are text, even `0` and `1`.

A rule is made of `! && || => <=>`, `= != < <= > >=` and `+ - * / %`. Whole numbers divide towards zero. Quotes
around a value are optional, and backticks quote an odd name. A chain such as `a => b => c` needs parentheses.

Invalid values (after `;`), base choices (`[a]`), groups (`{1, 2}`) and ranges are refused. Quote a value that
only looks like one.
"""

import csv
import re
from collections.abc import Iterator, Sequence

from ..model.expression import Rule
from ..model.spec import Group, ModelSpec, Seed, checked_count
from ..model.values import FREE
from ..support.errors import InputError, suggestion
from .declarations import TRUTHS, Declarations, number, typed
from .model_file import ModelFile
lazy from .grammars import parse
lazy from .infix import InfixTranslator

Line = tuple[int, str]

_SECTIONS = ("System", "Parameter", "Constraint", "Relation", "Test Set")
_TYPES = {"enum": "enum", "int": "int", "integer": "int", "number": "int", "boolean": "bool", "bool": "bool"}
_QUOTED_OR_COMMENT = re.compile(r'"[^"]*"|(?P<comment>\s--(\s|$))')
_NOT_VALUES = {
    r";": "ACTS's invalid values, after a semicolon, are not supported; separate the values with commas",
    r"(^|,)\s*+\{": "ACTS's groups of values, in braces, are not supported; list plain values",
    r"(^|,)\s*+\[[^,]*\]\s*+(,|$)": "ACTS's base choices, in brackets, are not supported; list plain values",
    r"(^|,)\s*+[\[(][^,\])]*+,": "ACTS's ranges, in brackets, are not supported; list each value",
}


def read(file: ModelFile) -> ModelSpec:
    path = file.path
    sections = _sections(file.text, path)
    for line, item in sections["System"]:
        if not re.match(r"name\s*:", item, re.IGNORECASE):
            raise InputError(f"{path}:{line}: [System] holds only `Name: ...`; is [Parameter] missing above?")
    declared = Declarations(path)
    for line, item in sections["Parameter"]:
        declared.add(*_parameter(item, f"{path}:{line}"), line)
    return declared.model(
        rules=list(rules(sections["Constraint"], declared)),
        groups=[_relation(item, declared, f"{path}:{line}") for line, item in sections["Relation"]],
        seeds=list(_seeds(sections["Test Set"], declared)),
    )


def _without_comment(line: str) -> str:
    comment = next((found for found in _QUOTED_OR_COMMENT.finditer(line) if found["comment"]), None)
    return (line[: comment.start()] if comment else line).strip()


def _sections(text: str, path: str) -> dict[str, list[Line]]:
    sections: dict[str, list[Line]] = {name: [] for name in _SECTIONS}
    by_key = {name.replace(" ", "").lower(): lines for name, lines in sections.items()}
    current = None
    for line, raw in enumerate(text.split("\n"), 1):
        item = _without_comment(raw)
        if not item or item.startswith("--"):
            continue
        if heading := re.fullmatch(r"\[([A-Za-z ]*)\]", item):
            current = by_key.get(heading[1].replace(" ", "").lower().removesuffix("s"))
            if current is None:
                hint = suggestion(heading[1], _SECTIONS)
                raise InputError(f"{path}:{line}: there is no section {item:.60}{hint}")
        elif current is None:
            raise InputError(f"{path}:{line}: expected [System] or [Parameter]; a comment starts with --")
        else:
            current.append((line, item))
    return sections


def _split(text: str, place: str) -> list[str]:
    try:
        cells = next(csv.reader([text.strip().replace(",\t", ", ")], skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{place}: {error}") from None
    if text.count('"') % 2 and any("," in cell for cell in cells):
        raise InputError(f"{place}: a quote is left open")
    return [cell.strip() for cell in cells]


def _parameter(item: str, place: str) -> tuple[str, Sequence[object]]:
    head, colon, listed = item.partition(":")
    if not colon:
        raise InputError(f"{place}: expected `name (enum): a, b`; rules go under [Constraint]")
    name, kind = head.strip(), None
    if name.endswith(")") and "(" in name:
        name, _, word = (part.strip() for part in name[:-1].rpartition("("))
        if (kind := _TYPES.get(word.lower())) is None:
            raise InputError(f"{place}: there is no type {word!r:.60}{suggestion(word, _TYPES)}")
    unquoted = re.sub(r'"[^"]*"', '""', listed)
    for pattern, cause in _NOT_VALUES.items():
        if re.search(pattern, unquoted):
            raise InputError(f"{place}: {cause}, and quote one that holds such a sign")
    texts = _split(listed.rstrip(","), place)
    if "" in texts and '""' not in listed:
        raise InputError(f"{place}: {name} has an empty value; remove the extra comma")
    return name, values_of(name, kind, texts, place)


def values_of(name: str, kind: str | None, texts: list[str], place: str) -> Sequence[object]:
    if kind == "bool":
        if odd := [text for text in texts if text.lower() not in TRUTHS]:
            raise InputError(
                f"{place}: {name} is Boolean, so {odd[0]!r:.60} must be true or false; or use (enum)"
            )
        return [TRUTHS[text.lower()] for text in texts] or [True, False]
    if kind == "int" and (odd := [text for text in texts if number(text) is None]):
        raise InputError(
            f"{place}: {odd[0]!r:.60} is not a number; list each number, or declare {name} (enum)"
        )
    return texts if kind == "enum" else typed(texts)


def rules(lines: list[Line], declared: Declarations) -> Iterator[Rule]:
    if not lines:
        return
    translator = InfixTranslator(declared, bare_values=False)
    for line, item in lines:
        yield translator.rule(parse("infix", "acts_rule", item, declared.path, line).children[0], item, line)


def _relation(item: str, declared: Declarations, place: str) -> Group:
    if not (match := re.fullmatch(r"(?:[^:(]*:\s*)?\((.+),\s*([0-9]{1,9})\s*\)", item)):
        raise InputError(f"{place}: a relation lists parameters and then a strength, as in R1: (a, b, c, 3)")
    columns = declared.columns(match[1].split(","), place)
    return Group(columns, checked_count(f"{place}: strength", int(match[2]), len(columns)))


def _seeds(lines: list[Line], declared: Declarations) -> Iterator[Seed]:
    rows = [(place, _split(item, place)) for line, item in lines for place in [f"{declared.path}:{line}"]]
    columns: Sequence[int] = range(len(declared.parameters))
    if rows and _is_header(rows[0][1], declared):
        place, names = rows.pop(0)
        columns = declared.columns(names, place)
    return (seed(cells, columns, declared, place) for place, cells in rows)


def _is_header(cells: list[str], declared: Declarations) -> bool:
    """One name that is not also a value in its place is enough, so that a misspelt name is reported as such."""
    names = [declared.get(cell) is not None for cell in cells]
    places = zip(names, cells, declared.parameters.values(), strict=False)
    return all(names) or any(is_name and not parameter.has(cell) for is_name, cell, parameter in places)


def seed(cells: list[str], columns: Sequence[int], declared: Declarations, place: str) -> Seed:
    if len(cells) != len(columns):
        raise InputError(f"{place}: expected {len(columns)} values, not {len(cells)}; * leaves one free")
    parameters = list(declared.parameters.values())
    levels = [FREE] * len(parameters)
    for column, cell in zip(columns, cells, strict=True):
        if cell not in ("*", "") or parameters[column].has(cell):
            levels[column] = parameters[column].levels(cell, place)[0]
    return Seed(tuple(levels), place)

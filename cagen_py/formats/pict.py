"""PICT models: a line for each parameter and sub-model, and then the rules.

Rules (`IF THEN ELSE`, `IN`, `LIKE`, `NOT`, `IsNegative()`, `IsPositive()`), aliases (`a | b`), reuse (`<Other>`),
lines such as `Name,a,b`, weights (`a (3)`), negative values (`~a`) and sub-models (`{ a, b, c } @ 3`) mean what
they do to PICT. Rules and Python rows use a value's first alias.

Only `cagen-py pict` reads the following. A `$result` parameter gets the one value that the rules leave it, or
else `?`. `name @ 3: ...` is combined at that strength with the parameters whose own is no lower. A value that is
listed twice is covered once, with twice the weight.

`load` and the other commands are stricter than PICT, so that a slip does not go unseen:

- An unknown parameter or value in a rule is an error, as is a `LIKE` that matches nothing.
- Letter case is ignored, as in PICT. With the values `3.1, 3.10` or `x, X`, PICT takes `[v] = 3.1` or `[v] = "x"`
  to mean both. Such a rule is refused until you give `--match pict` (both) or `--match exact` (the one spelt so).
  A quoted number, `[v] = "3.1"`, always means its spelling.
- Values in brackets as in YAML, values separated by semicolons or tabs, a model with no two values anywhere, and
  what looks like a CSV table are refused. `--model-format pict` reads them as PICT does.
"""

import re
import warnings
from typing import NamedTuple, NoReturn

from ..model.spec import Cell, ModelSpec, SubModel, checked_count
from ..support import limits
from ..support.errors import InputError, option, suggestion
from .declarations import Declarations, number, typed
from .model_file import ModelFile
from .pict_dialect import NAMELESS, Dialect
lazy from .pict_rules import rules

_RULE = re.compile(
    r"((if|not)\b\s*+|\(\s*+)*(\[(?![^\]]*+\]\s*+:)|Is(Negative|Positive)\s*+\(|$)|if\b[^:]*+$",
    re.IGNORECASE,
)
_RULE_TO_PICT = re.compile(r"if$|((if|\()[^\[]*+)?\[.*\]|if.*Is(Negative|Positive)", re.IGNORECASE)
_BRACKETED = re.compile(r"[\[{(][^\]}),]++,.*[^,\s]\s*+[\]})][,;]?(\s+#.*)?")
_WEIGHT = re.compile(r"\(\s*+0*+([1-9][0-9]{0,8})(\.[0-9]*+)?\s*+\)$")


class Value(NamedTuple):
    names: list[str]  # The first is the value, and the others are its aliases.
    weight: int
    prefix: str  # That of a negative value, or else empty.

    def shown(self) -> list[str]:
        return [self.prefix + name for name in self.names]


class Heading(NamedTuple):
    """A parameter as its line declares it."""

    name: str
    values: list[Value]
    strength: int | None  # Its own, as in `name @ 3: a, b`.
    line: int

    @property
    def is_result(self) -> bool:
        return self.name.startswith("$")


def read(file: ModelFile) -> ModelSpec:
    reader = Reader(file.text, file.path, Dialect())
    if not file.format_is_named:
        reader.check_is_pict()
    return reader.model(file.match)


class Reader:
    """Reads the parameters and sub-models at once, and the rules in `model`, as PICT tells their faults apart."""

    def __init__(self, text: str, path: str, dialect: Dialect) -> None:
        self._path, self._dialect, self._lines = path, dialect, text.split("\n")
        self._headings: dict[str, Heading] = {}
        self._first_rule = len(self._lines) + 1
        self._cells = 0
        sets: list[tuple[str, str]] = []
        for line, item in enumerate(map(str.strip, self._lines), 1):
            if not item or item.startswith("#"):
                continue
            if (_RULE_TO_PICT if dialect.faithful else _RULE).match(item):
                self._first_rule = line
                break
            if (sets or re.match(r"\{.*\}", item)) if dialect.faithful else item.startswith("{"):
                sets.append((item, f"{path}:{line}"))
            else:
                self._add_parameter(item, line)
        self.headings = list(self._headings.values())
        # Result parameters are hidden ones, whose columns come last.
        self.columns = sorted(self.headings, key=lambda heading: heading.is_result)
        self.declared = Declarations(path, any_case=not dialect.case_sensitive)
        for name, values, _, line in self.columns:
            positive = [value.names[0] for value in values if not value.prefix]
            plain = iter(positive if dialect.faithful else typed(positive))
            shown = [value.shown()[0] if value.prefix else next(plain) for value in values]
            self.declared.add(name or NAMELESS, shown, line, [value.names[0] for value in values])
        if all(heading.is_result for heading in self.headings):
            raise InputError(f"{path}: the file declares no parameters")
        self._submodels = [part for item, place in sets if (part := self._submodel(item, place))]

    def model(self, match: str | None = None) -> ModelSpec:
        cells: dict[Cell, Value] = {
            (column, level): value
            for column, heading in enumerate(self.columns)
            for level, value in enumerate(heading.values)
            if not heading.is_result
        }
        negatives = {cell for cell, value in cells.items() if value.prefix}
        constraints = []
        if text := "\n".join(self._lines[self._first_rule - 1 :]):
            constraints = list(rules(text, self._first_rule, self.declared, negatives, match, self._dialect))
        return self.declared.model(
            rules=constraints,
            submodels=self._submodels,
            aliases={cell: value.shown()[1:] for cell, value in cells.items() if len(value.names) > 1},
            weights={cell: value.weight for cell, value in cells.items() if value.weight != 1},
            negatives=negatives,
            hidden=[heading.name for heading in self.headings if heading.is_result],
        )

    def check_is_pict(self) -> None:
        """Almost any `name: text` is valid PICT, so refuse what is far likelier to mean something else."""

        def refuse(line: int, cause: str) -> NoReturn:
            advice = f"write `name: a, b`, or read it as it is with {option('format', 'pict')}"
            raise InputError(f"{self._path}:{line}: {cause}; {advice}")

        items = {heading.line: self._lines[heading.line - 1] for heading in self.headings}
        lists = {line: item.split(":", 1)[-1].strip() for line, item in items.items()}
        all_semicolons = len(lists) > 1 and all(";" in listed for listed in lists.values())
        for line, listed in lists.items():
            if _BRACKETED.fullmatch(listed):
                refuse(line, "the values are in brackets, as in YAML, but PICT would make those part of them")
            if all_semicolons or (";" in listed and "," not in listed):
                refuse(line, "PICT separates values with commas, not semicolons")
            if "\t" in listed and not re.search(r"[,|(]", listed):
                refuse(line, "PICT separates values with commas, not tabs")
        if not any("," in listed for listed in lists.values()):
            refuse(min(lists), "no parameter has two values separated by a comma, as in a PICT model")
        has_more = (
            self._submodels or self._first_rule <= len(self._lines) or self._path.lower().endswith(".pict")
        )
        is_rectangle = len({item.count(",") for item in items.values()}) == 1
        if is_rectangle and not has_more and not any(":" in item for item in items.values()):
            refuse(min(lists), "no line has a colon, so this may be a table rather than a PICT model")

    def _add_parameter(self, item: str, line: int) -> None:
        place, dialect = f"{self._path}:{line}", self._dialect
        # With a blank for a separator, blanks at the line's ends set off values too.
        name, sign, listed = self._lines[line - 1].partition(":" if ":" in item else dialect.value_separator)
        if not sign:
            raise InputError(
                f"{place}: expected `name: value, value` as in a PICT model, not {item!r:.60}; "
                "a comment starts with #"
                + ("" if dialect.faithful else f", and {option('format')} names another format")
            )
        name, strength = name.strip(), None
        if name.count("@") == 1 and (own := number(name.partition("@")[2].strip())) is not None:
            if not dialect.faithful:
                raise InputError(
                    f"{place}: a parameter has a strength of its own only in `cagen-py pict`; "
                    "use a sub-model, { a, b, c } @ 3"
                )
            name, strength = name.partition("@")[0].strip(), int(own) if own >= 1 else None
        if not dialect.faithful and name.startswith("$"):
            raise InputError(
                f"{place}: result parameters are not supported here; use `cagen-py pict`, "
                f"or remove {name:.60} and its rules"
            )
        if not dialect.faithful and not name:
            raise InputError(f"{place}: a parameter's name must be text that is not blank")
        if dialect.key(name) in self._headings:
            raise InputError(f"{place}: parameter {name!r:.60} is declared twice")
        checked_count(f"{place}: the number of parameters", len(self._headings) + 1, limits.MAX_PARAMETERS)
        values = self._values(name, listed, place)
        self._cells += len(values)
        checked_count(f"{place}: the number of values in all", self._cells or 1, limits.MAX_CELLS)
        self._headings[dialect.key(name)] = Heading(name, values, strength, line)

    def _values(self, name: str, listed: str, place: str) -> list[Value]:
        dialect = self._dialect
        values: list[Value] = []
        for text in map(
            str.strip, listed.split(dialect.value_separator) if dialect.faithful or listed.strip() else ()
        ):
            other = text[1:-1] if dialect.faithful else text[1:-1].strip()
            if text[:1] + text[-1:] == "<>" and dialect.key(other) in self._headings:
                values += self._headings[dialect.key(other)].values
            elif text[:1] + text[-1:] == "<>" and text == listed.strip() and not dialect.faithful:
                hint = suggestion(other, (heading.name for heading in self._headings.values()))
                raise InputError(f"{place}: there is no parameter {other!r:.60}{hint}")
            else:
                values.append(self._value(text))
            checked_count(f"{place}: the number of values", len(values), limits.MAX_LEVELS)
        if values and all(value.prefix for value in values):
            raise InputError(f"{place}: {name} needs a value that is not negative")
        if dialect.faithful:
            return _without_repeats(values)
        owners: dict[str, int] = {}
        for level, value in enumerate(values):
            for spelling in value.shown():
                if owners.setdefault(spelling, level) != level:
                    raise InputError(
                        f"{place}: {name} lists {spelling!r:.60} twice; a weight is written a (2)"
                    )
        return values

    def _value(self, text: str) -> Value:
        weight, prefix = _WEIGHT.search(text), self._dialect.negative_prefix
        names = (text[: weight.start()] if weight else text).strip().split(self._dialect.alias_separator)
        # PICT leaves the prefix on an alias, and so writes it twice.
        bare = [
            name if n and self._dialect.faithful else name.removeprefix(prefix).strip()
            for n, name in enumerate(map(str.strip, names))
        ]
        return Value(bare, int(weight[1]) if weight else 1, prefix if names[0].startswith(prefix) else "")

    def _submodel(self, item: str, place: str) -> SubModel | None:
        match = re.fullmatch(r"\{\s*+([^}]+)\}\s*+(?:@\s*+\+?([0-9]{1,9})(\.[0-9]*+)?)?", item)
        if not match:
            raise InputError(f"{place}: a sub-model is written {{ a, b, c }} @ 3, after all the parameters")
        names = match[1].split(",")
        if self._dialect.faithful:
            for separator in ",", self._dialect.value_separator:
                keys = [self._dialect.key(name.strip()) for name in match[1].strip().split(separator)]
                if all(key in self._headings for key in keys):
                    break
            else:
                warnings.warn(
                    f"{place}: the sub-model names an unknown parameter, and is skipped", stacklevel=2
                )
                return None
            if len(set(keys)) < len(keys):
                warnings.warn(f"{place}: the sub-model lists a parameter twice", stacklevel=2)
            if any(self._headings[key].is_result for key in keys):
                raise InputError(f"{place}: a sub-model cannot hold a result parameter")
            names = [self._headings[key].name or NAMELESS for key in dict.fromkeys(keys)]
        columns = self.declared.columns(names, place)
        strength = checked_count(f"{place}: strength", int(match[2]), len(columns)) if match[2] else None
        return SubModel(columns, strength)


def _without_repeats(values: list[Value]) -> list[Value]:
    """PICT covers a value as often as it is listed, which tests nothing more. Here it gains weight instead."""
    merged: dict[str, Value] = {}
    for value in values:
        if first := merged.get(value.shown()[0]):
            value = Value(
                list(dict.fromkeys(first.names + value.names)), first.weight + value.weight, value.prefix
            )
        merged[value.shown()[0]] = value
    owners = {
        spelling: spelling for spelling in merged
    }  # An alias of two values would leave the output in doubt.
    return [
        value._replace(
            names=[name for name in value.names if owners.setdefault(value.prefix + name, own) == own]
        )
        for own, value in merged.items()
    ]

"""What the text formats share: parameters as a file declares them, and finding them again by spelling."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from ..model.expression import Lookup
from ..model.spec import ModelSpec, checked_count, checked_values
from ..model.values import spell
from ..support import limits
from ..support.errors import InputError, suggestion

_NUMBER = re.compile(r"[-+]?([0-9]{1,100}(\.[0-9]{0,100})?|\.[0-9]{1,100})([eE][-+]?[0-9]{1,3})?")
TRUTHS = {"true": True, "false": False}


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Put the place in front of any InputError's message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def number(text: str) -> float | None:
    if not _NUMBER.fullmatch(text):
        return None
    value = int(text) if text.lstrip("+-").isdigit() else float(text)
    return value if math.isfinite(value) else None


def typed(texts: Sequence[str]) -> list[object]:
    """Return numbers if all the texts are numbers that print as they were written, and else the texts."""
    numbers = [number(text) for text in texts]
    exact = all(value is not None and str(value) == text for value, text in zip(numbers, texts, strict=True))
    return list(numbers if exact else texts)


class Parameter:
    """One parameter. `texts` are its values as rules spell them."""

    def __init__(self, name: str, column: int, values: Sequence[object], texts: Sequence[str]) -> None:
        self.name, self.column, self.values, self.texts = name, column, values, tuple(texts)

    @cached_property
    def numbers(self) -> tuple[float, ...] | None:
        found = [value for value in map(number, self.texts) if value is not None]
        return tuple(found) if len(found) == len(self.texts) else None

    @cached_property
    def truths(self) -> tuple[bool, ...] | None:
        folded = [text.casefold() for text in self.texts]
        return tuple(TRUTHS[text] for text in folded) if set(folded) <= set(TRUTHS) else None

    @cached_property
    def _levels(self) -> dict[tuple[str, object], list[int]]:
        found: dict[tuple[str, object], list[int]] = {}
        for level, text in enumerate(self.texts):
            for key in ("exact", text), ("folded", text.casefold()), ("number", number(text)):
                found.setdefault(key, []).append(level)
        found.pop(("number", None), None)
        return found

    def levels(self, text: str, place: str, any_case: bool = False) -> list[int]:
        """Return the levels that this text means. An exact spelling comes first: 3.1 is not 3.10."""
        keys: list[tuple[str, object]] = [("exact", text), ("number", number(text))]
        if any_case or self.truths:
            keys.append(("folded", text.casefold()))
        for key in keys:
            if key in self._levels:
                return self._levels[key]
        raise InputError(f"{place}: {self.name} has no value {text!r:.60}{suggestion(text, self.texts)}")

    def has(self, text: str) -> bool:
        return ("exact", text) in self._levels

    def compared_with(self, other: Parameter) -> tuple[Lookup, Lookup]:
        """Return both in like terms: as numbers, unless that would make 3.1 of 3.10, or else as text."""
        pair = self, other
        tables: list[tuple[object, ...]]
        if all(p.numbers and len(set(p.numbers)) == len(p.numbers) for p in pair):
            tables = [p.numbers or () for p in pair]
        elif self.truths and other.truths:
            tables = [tuple(text.casefold() for text in p.texts) for p in pair]
        else:
            tables = [p.texts for p in pair]
        return Lookup(self.column, tables[0]), Lookup(other.column, tables[1])

    def is_any(self, texts: Sequence[str], place: str, any_case: bool = False) -> Lookup:
        table = [False] * len(self.texts)
        for text in texts:
            for level in self.levels(text, place, any_case):
                table[level] = True
        return Lookup(self.column, tuple(table))


class Declarations:
    """A file's parameters. With `any_case`, letter case does not matter in their names."""

    def __init__(self, path: str, any_case: bool = False) -> None:
        self.path, self.any_case = path, any_case
        self.parameters: dict[str, Parameter] = {}
        self._cells = 0

    def add(self, name: str, values: Sequence[object], line: int, texts: Sequence[str] = ()) -> Parameter:
        with naming(f"{self.path}:{line}"):
            if self.get(name):
                raise InputError(f"parameter {name!r:.60} is declared twice")
            checked_count("the number of parameters", len(self.parameters) + 1, limits.MAX_PARAMETERS)
            values = checked_values(name, values)
            self._cells += len(values)
            checked_count("the number of values in all", self._cells, limits.MAX_CELLS)
        parameter = Parameter(name, len(self.parameters), values, texts or list(map(spell, values)))
        self.parameters[name.casefold() if self.any_case else name] = parameter
        return parameter

    def get(self, name: str) -> Parameter | None:
        return self.parameters.get(name.casefold() if self.any_case else name)

    def find(self, name: str, place: str) -> Parameter:
        if parameter := self.get(name):
            return parameter
        names = (parameter.name for parameter in self.parameters.values())
        raise InputError(f"{place}: there is no parameter {name!r:.60}{suggestion(name, names)}")

    def columns(self, names: Sequence[str], place: str) -> tuple[int, ...]:
        columns = tuple(self.find(name.strip(), place).column for name in names)
        if len(set(columns)) < len(columns):
            raise InputError(f"{place}: a parameter is listed twice")
        return columns

    def model(self, **options: Any) -> ModelSpec:
        with naming(self.path):
            if not self.parameters:
                raise InputError("the file declares no parameters")
            return ModelSpec({p.name: p.values for p in self.parameters.values()}, **options)

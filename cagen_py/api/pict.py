"""PICT's command: its arguments in, and its output or exit status out."""

import json
import random
import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from itertools import cycle
from time import monotonic
from typing import NamedTuple

import numpy as np

from ..formats.declarations import number
from ..formats.pict import Reader
from ..formats.pict_dialect import Dialect
from ..model.spec import Group, ModelSpec, Seed
from ..model.values import FREE, Cells
from ..support import limits
from ..support.dialect import LINE_END
from ..support.errors import InputError
from ..support.files import read_text, utf8_only
from ..support.progress import Progress
from .generation import generate
from .model import Model, as_model
from .verification import verify

BAD_OPTION, BAD_MODEL, BAD_RULES, BAD_SEEDS = 3, 4, 5, 6  # PICT's exit statuses.
BYTES_AS_THEY_ARE = "surrogateescape"  # PICT passes text through, in whichever encoding it is.

_CHARACTER = ":(.|space|tab)"
_NAMED_CHARACTERS = {"space": " ", "tab": "\t"}
# What may follow each option's letter. /p and /x trade coverage for speed, and /v traces: none is needed here.
_OPTIONS = {"o": ":(.+)", "e": ":(.+)", "r": "(?::(.+))?", "f": "(?::(text|json))?"}
_OPTIONS |= dict.fromkeys("dan", _CHARACTER) | dict.fromkeys("cspxv", "()")
_SEEDS = 1 << 16  # PICT's seed has 16 bits.


class PictError(InputError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Request(NamedTuple):
    path: str
    dialect: Dialect
    strength: int | None
    most_strength: bool  # /o:max
    seed_rows: str | None
    seed: int | None
    statistics: bool
    as_json: bool


@contextmanager
def _failing_with(status: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise PictError(str(error), status) from None


@_failing_with(BAD_OPTION)
def parse_arguments(arguments: Sequence[str]) -> Request:
    if not arguments or arguments[0] in ("/?", "-?"):
        raise InputError("name a model, and then the options (see --help)")
    given: dict[str, str] = {}
    for argument in arguments[1:]:
        letter = argument[1:2].lower()
        match = letter in _OPTIONS and re.fullmatch(f"[-/].{_OPTIONS[letter]}", argument, re.DOTALL)
        if not match:
            raise InputError(f"there is no option {argument!r:.60} (see --help)")
        if letter in given:
            raise InputError(f"the option /{letter} is given twice")
        given[letter] = match[1] or ""
    strength = None
    if given.get("o", "max") != "max" and (strength := int(number(given["o"].strip()) or 0)) < 1:
        raise InputError(f"/o takes a number from 1, or max, not {given['o']!r:.60}")
    seed = None
    if "r" in given:
        seed = int(number(given["r"].strip()) or 0) % _SEEDS if given["r"] else random.randrange(_SEEDS)
    signs = (given.get(letter, default) for letter, default in zip("dan", Dialect(), strict=False))
    values, aliases, negative = (_NAMED_CHARACTERS.get(str(sign), str(sign)) for sign in signs)
    return Request(
        path=arguments[0],
        dialect=Dialect(values, aliases, negative, case_sensitive="c" in given, faithful=True),
        strength=strength,
        most_strength=given.get("o") == "max",
        seed_rows=given.get("e"),
        seed=seed,
        statistics="s" in given,
        as_json=given.get("f") == "json",
    )


class Task:
    """A request's model, read as PICT reads it."""

    def __init__(self, request: Request) -> None:
        self._request, self._started = request, monotonic()
        with _failing_with(BAD_MODEL):
            self.reader = Reader(_text(request.path), request.path, request.dialect)
        with _failing_with(BAD_RULES):
            self.model = as_model(self.reader.model())
            if len(self.model.stages()) == 1 and self.model.negatives:
                raise InputError(f"{request.path}: the rules allow no row without a negative value")
        with _failing_with(BAD_MODEL):
            self.strength = self._settle_strength()
        with _failing_with(BAD_SEEDS):
            self.seeds = [] if request.seed_rows is None else self._seeds(request.seed_rows)

    def output(self, progress: Progress | None = None) -> str:
        with _failing_with(BAD_MODEL):
            rows = self._rows(progress)
        if self._request.statistics:
            tuples = verify(self.model, rows, self.strength, progress=progress).required
            elapsed = timedelta(seconds=int(monotonic() - self._started))
            return f"Combinations:   {tuples}\nGenerated tests:{len(rows)}\nGeneration time:{elapsed}\n"
        columns = self._spelt(rows)
        names = [heading.name for heading in self.reader.headings]
        table = list(zip(*(columns[name] for name in names), strict=True))
        if self._request.as_json:
            tests = [[{"key": k, "value": v} for k, v in zip(names, row, strict=True)] for row in table]
            return json.dumps(tests, indent=2, ensure_ascii=False) + "\n"
        return "".join("\t".join(row) + "\n" for row in (names, *table))

    def _rows(self, progress: Progress | None) -> Cells:
        seeded = Model.from_spec(self.model)
        seeded.seeds = _merged(self.seeds, self.model)
        rows = generate(seeded, self.strength, seed=self._request.seed or 0, progress=progress).indices
        if len(rows) > len(seeded.seeds):
            return rows
        needed = bisect_left(
            range(len(rows)), True, key=lambda n: verify(self.model, rows[:n], self.strength).ok
        )
        if needed < len(rows):
            cause = "earlier rows cover everything, so PICT stops before this one, and so does the output"
            warnings.warn(f"{seeded.seeds[needed].place}: {cause}", stacklevel=2)
        return rows[:needed]

    def _settle_strength(self) -> int:
        """Return the strength of the whole. Parameters with a higher one of their own become groups."""
        request, model = self._request, self.model
        strength = model.units if request.most_strength else request.strength or min(2, model.units)
        if strength > model.units:
            what = "sub-models and other parameters" if model.submodels else "parameters"
            raise InputError(f"{request.path}: order {strength} is above the number of {what}, {model.units}")
        own = {column: self.reader.columns[column].strength or strength for column in model.outside_submodels}
        least = strength if model.submodels else min(own.values())
        for wanted in sorted(set(own.values())):
            columns = tuple(column for column in own if own[column] >= wanted)
            if wanted > least:
                model.groups += (Group(columns, min(wanted, len(columns))),)
        return min(least, model.units)

    def _seeds(self, path: str) -> list[Seed]:
        """As in PICT, what does not fit the model is skipped."""
        model, key, prefix = self.model, self._request.dialect.key, self._request.dialect.negative_prefix
        header, *lines = _text(path).split("\n")
        known = {key(heading.name): column for column, heading in enumerate(self.reader.columns)}
        columns = [known.get(key(name.strip())) for name in header.split("\t")]
        if set(columns) == {None} and (header + "".join(lines)).strip():
            cause = "this line must name the parameters, with tabs between them and no quotes"
            warnings.warn(f"{path}:1: {cause}, so the file is skipped", stacklevel=2)
            return []
        for name, column in zip(header.split("\t"), columns, strict=True):
            if column is None and name.strip():
                warnings.warn(f"{path}:1: there is no parameter {name!r:.60}, so it is skipped", stacklevel=2)
        levels_of = [self._levels(column) for column in range(len(model.names))]
        seeds = []
        for line, item in enumerate(lines, 2):
            levels = [FREE] * len(model.names)
            for column, cell in zip(columns, map(str.strip, item.split("\t")), strict=False):
                if column is not None and column < len(levels) and cell:
                    spellings = (cell, key(cell), key(cell.removeprefix(prefix)))
                    levels[column] = next(
                        (levels_of[column][s] for s in spellings if s in levels_of[column]), FREE
                    )
                    if levels[column] == FREE:
                        cause = f"{model.names[column]} has no value {cell!r:.60}"
                        warnings.warn(f"{path}:{line}: {cause}, so it is skipped", stacklevel=2)
            if max(levels) > FREE:
                seeds.append(Seed(tuple(levels), f"{path}:{line}"))
        cells = np.array([seed.levels for seed in seeds], np.int16).reshape(len(seeds), len(model.names))
        allowed = model.allows(cells)
        for seed in (seed for seed, is_allowed in zip(seeds, allowed, strict=True) if not is_allowed):
            rules = model.compiled_rules.broken_by(seed.levels)
            warnings.warn(f"{seed.place}: the row breaks {rules}, so it is skipped", stacklevel=2)
        return [seed for seed, is_allowed in zip(seeds, allowed, strict=True) if is_allowed]

    def _levels(self, column: int) -> dict[str, int]:
        """Return a parameter's levels by their spellings. An exact one overrules one in another case."""
        values, key = list(enumerate(self.reader.columns[column].values))[::-1], self._request.dialect.key
        loose = {key(name): level for level, value in values for name in (*value.names, *value.shown())}
        return loose | {name: level for level, value in values for name in value.shown()}

    def _spelt(self, rows: Cells) -> dict[str, list[str]]:
        """Return each parameter's cells. A value's names take turns."""
        columns = {}
        for heading, levels in zip(
            self.reader.columns, _with_results(self.model, rows).T.tolist(), strict=True
        ):
            turns = [*(cycle(value.shown()) for value in heading.values), cycle("?")]
            columns[heading.name] = [next(turns[level]) for level in levels]
        return columns


def _text(path: str) -> str:
    with utf8_only():
        return LINE_END.sub("\n", read_text(path, limits.MAX_MODEL_BYTES, errors=BYTES_AS_THEY_ARE))


def _merged(seeds: list[Seed], model: Model) -> tuple[Seed, ...]:
    """Put each partial row into the first earlier row that it fits."""
    rows = np.empty((len(seeds), len(model.names)), np.int16)
    places: list[str] = []
    for seed in seeds:
        earlier, levels = rows[: len(places)], np.array(seed.levels, np.int16)
        agreeing = np.flatnonzero(((earlier == levels) | (earlier == FREE) | (levels == FREE)).all(axis=1))
        fitting = agreeing[model.allows(np.maximum(earlier[agreeing], levels))] if len(agreeing) else agreeing
        if len(fitting):
            rows[fitting[0]] = np.maximum(rows[fitting[0]], levels)
        else:
            rows[len(places)] = levels
            places.append(seed.place)
    return tuple(Seed(tuple(row), place) for row, place in zip(rows.tolist(), places, strict=False))


def _with_results(model: Model, rows: Cells) -> Cells:
    """Add the result parameters: the one level that the rules leave each in a row, or else a free cell."""
    if not model.hidden:
        return rows
    shown = as_model(ModelSpec(dict(zip(model.all_names, model.all_values, strict=True)), rules=model.rules))
    open_rows = np.pad(rows, ((0, 0), (0, len(model.hidden))), constant_values=FREE)
    settled = open_rows.copy()
    for column in range(len(model.names), len(model.all_names)):
        trial, possible = open_rows.copy(), []
        for level in range(model.all_levels[column]):
            trial[:, column] = level
            possible.append(shown.allows(trial))
        settled[:, column] = np.where(np.sum(possible, axis=0) == 1, np.argmax(possible, axis=0), FREE)
    return settled

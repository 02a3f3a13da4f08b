"""A column's type is decided once, from the training file, and saved with the model.

Training and prediction then make the column's features by the same code, each cell by itself. Types are read
off the whole table, without its labels.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cagen_py.support.errors import InputError, option, suggestion

from .cells import EXACT_IN_FLOAT64, Column, Dialect, by_row
from .dates import CALENDAR_PARTS, ISO, calendar_part, infer_dates, other_date, read_dates
from .keys import TEXT_DISTINCT
from .numbers import MOST_PLACEHOLDERS, Reading, infer_numbers, read_numbers
from .versions import part_kinds, split_versions

KINDS = ("number", "category", "date")  # That a user can ask for.
_LOW_BITS = "low bits"


@dataclass(frozen=True)
class ColumnType:
    """It holds only JSON values, so `asdict` saves it."""

    kind: str  # One of KINDS, or "version".
    spelling: str | None = None  # A number's decimal mark, or a date's format.
    parts: list[str] = field(default_factory=list)  # Further features of a number or a date.
    version: list[bool] = field(default_factory=list)  # Whether each part of a version is a number.

    @property
    def needs_words(self) -> bool:
        return self.kind != "number" or bool(self.parts)

    def feature_names(self, name: str) -> list[str]:
        if self.kind == "version":
            return [f"{name}[{position}]" for position in range(1, len(self.version) + 1)]
        return [name, *(f"{name}[{part}]" for part in self.parts)]


class Typed(NamedTuple):
    type: ColumnType
    features: dict[str, Column]
    note: str | None = None  # On cells that could not be read.


def parse_types(given: Mapping[str, str] | Iterable[str]) -> dict[str, ColumnType]:
    """Read `COLUMN=KIND` options, or the same as a mapping. A date may name its format: `date:%d/%m/%Y`."""
    given = [given] if isinstance(given, str) else given
    pairs = given.items() if isinstance(given, Mapping) else (one.rpartition("=")[::2] for one in given)
    types = {}
    for name, text in pairs:
        if name == "":
            raise InputError(f"{option('types')} {text}: write COLUMN=KIND, as in zip=category")
        kind, _, date_format = str(text).strip().partition(":")
        if (kind := kind.lower()) not in KINDS or (date_format and kind != "date"):
            raise InputError(f"{option('types')} {name}: unknown type {text!r}{suggestion(kind, KINDS)}")
        types[str(name)] = ColumnType(kind, date_format or None)
    return types


def infer_type(
    name: str,
    column: Column,
    dialect: Dialect,
    *,
    asked: ColumnType | None,
    declared: str | None,
    versions: bool,
) -> Typed:
    """Decide a training column's type: as `asked`, as its file has `declared` it, or by its cells."""
    if not isinstance(column, pd.Categorical):
        return Typed(ColumnType("number", dialect.decimal), {name: column})
    kind = asked.kind if asked else "category" if declared == "category" else None
    if kind in (None, "date") and (dated := _as_dates(name, column, asked)):
        return dated
    if versions and not asked and (numeric_parts := part_kinds(column)):
        return read_column(name, column, ColumnType("version", version=numeric_parts))
    words = Typed(ColumnType("category"), {name: column})
    if kind == "category":
        return words
    reading = infer_numbers(column, name, dialect)
    if kind == "number" and not reading.share:
        raise InputError(
            f"{option('types', f'{name}=number')}: the column holds no numbers, but {reading.example}"
        )
    # Text is kept as it was declared, unless it is nearly unique fractions, which as words would be left out.
    is_measured = (
        len(reading.values) >= TEXT_DISTINCT * reading.counts.sum() and (reading.values % 1 > 0).any()
    )
    if kind == "number" or (reading.fits and (is_measured or not declared)):
        wide = reading.values[np.abs(reading.values) >= EXACT_IN_FLOAT64]
        is_lossy = len(np.unique(wide)) < len(wide) and np.isfinite(wide).any()
        return _typed(name, ColumnType("number", reading.decimal, [_LOW_BITS] * bool(is_lossy)), reading)
    if reading.strays and reading.share >= 0.5:
        return words._replace(note=f"{_strays(name, reading, 'numbers')}: the column is read as categories.")
    return words


def _as_dates(name: str, column: pd.Categorical, asked: ColumnType | None) -> Typed | None:
    if asked and asked.spelling:
        try:
            found = asked.spelling, read_dates(column, asked.spelling)
        except ValueError as error:
            raise InputError(f"{option('types')} {name}: {error}") from None
    elif inferred := infer_dates(column, name, insist=bool(asked)):
        found = inferred
    elif not asked:
        return None
    else:
        raise InputError(
            f"{option('types', f'{name}=date')}: its format is not known; name it, as in '{name}=date:%d %m %Y'"
        )
    date_format, reading = found
    if not reading.share:
        raise InputError(
            f"{option('types')} {name}: {reading.example} is not a date of the form {date_format}"
        )
    _refuse_other_formats(name, reading, date_format)
    times = reading.values[~np.isnan(reading.values)]
    parts = [part for part in CALENDAR_PARTS if times.size and np.ptp(calendar_part(times, part))]
    return _typed(name, ColumnType("date", date_format, parts), reading)


def _refuse_other_formats(name: str, reading: Reading, date_format: str) -> None:
    if other := other_date(reading.column.categories[np.isnan(reading.values)]):
        form = "2024-01-31" if date_format == ISO else f"{date_format} or 2024-01-31"
        raise InputError(f"column {name!r} holds {other!r}, but its dates are read as {form}; write it so")


def read_column(name: str, column: Column, known: ColumnType) -> Typed:
    """Make the features of a column whose type is known."""
    if not isinstance(column, pd.Categorical) or known.kind == "category":
        return Typed(known, {name: column})
    if known.kind == "version":
        parts = split_versions(column, known.version)
        return Typed(known, dict(zip(known.feature_names(name), parts, strict=True)))
    if known.kind == "date":
        reading = read_dates(column, str(known.spelling))
        _refuse_other_formats(name, reading, str(known.spelling))
    else:
        reading = read_numbers(column, name, known.spelling)
    if not reading.fits and np.isnan(reading.values).sum() > (MOST_PLACEHOLDERS if reading.share else 1):
        raise InputError(f"column {name!r} should hold {known.kind}s, but holds {reading.example}")
    return _typed(name, known, reading)


def _typed(name: str, known: ColumnType, reading: Reading) -> Typed:
    values = [reading.values]
    values += [
        reading.low_bits() if known.kind == "number" else calendar_part(values[0], p) for p in known.parts
    ]
    features: dict[str, Column] = {
        feature: by_row(one, reading.column)
        for feature, one in zip(known.feature_names(name), values, strict=True)
    }
    note = f"{_strays(name, reading, known.kind + 's')}: they count as missing." if reading.strays else None
    return Typed(known, features, note)


def _strays(name: str, reading: Reading, others: str) -> str:
    return f"Column {name!r} has {others} and {reading.strays:,} other cells, such as {reading.example}"


def for_new_file(known: ColumnType, trained: Dialect | None, dialect: Dialect | None) -> ColumnType:
    """Return a type with the decimal mark that holds in a new file, or with none if that is in doubt.

    A file that is written like the training file is read like it, whatever its other rows hold.
    """
    if known.kind != "number":
        return known
    if dialect is None:  # Its numbers are typed, so any text among them is most likely copied from a file.
        return replace(known, spelling=known.spelling or ".")
    usual = "." if dialect.separator == "," else None
    if trained is None or trained.separator != dialect.separator:
        return replace(known, spelling=dialect.decimal or usual)
    saved = known.spelling or usual or dialect.decimal
    return replace(known, spelling=saved if dialect.decimal in (None, saved, trained.decimal) else None)

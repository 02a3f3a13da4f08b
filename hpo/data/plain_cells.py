"""The commonest kinds of cell, read in Python one by one. Reading a column takes a millisecond, however short.

A reader returns a cell's features, with a category as its code, or None to leave the cell to `read_column`.
"""

import math
import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from .cells import EXACT_IN_FLOAT64, MISSING
from .column_types import ColumnType
from .dates import CALENDAR_PARTS, ISO
from .preparation import are_dates, loose_codes

Features = tuple[float, ...]
CellReader = Callable[[Any], Features | None]

UNSEEN: Features = (float("nan"),)  # It is told from an empty cell by its identity.

_INTEGERS = {int, *(np.dtype(code).type for code in np.typecodes["AllInteger"])}
_FLOATS = {float, np.float64, np.float32, np.float16}
NUMBER_TYPES = {*_INTEGERS, *_FLOATS, bool, np.bool_, type(None)}  # NumPy makes NaN of None.

_MISSING_WORDS = set(MISSING.to_pylist())
_WHOLE = re.compile(r"-?[0-9]{1,15}")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+([eE][-+]?[0-9]+)?")
# Python takes 24:00 for the next day, and pandas for no time at all.
_ISO_TIME = re.compile(
    r"(19|20)\d\d-\d\d-\d\d([T ](?!24)\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-]\d\d:[0-5]\d)?)?", re.ASCII
)
# Trimmed ASCII that is no number with needless zeros: loose matching only lowers its case.
_PLAIN_WORD = re.compile(r"(?!-?\d+[.,]0*$|0\d+$)[!-~]([ -~]*[!-~])?")


def cell_reader(known: ColumnType, categories: list[str]) -> CellReader:
    if known.kind == "category":
        return _Category(categories)
    return partial({"number": _number, "date": _date}.get(known.kind, _neither), known)


def _is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell in _MISSING_WORDS
    return cell is None or cell is pd.NA or cell is pd.NaT or (type(cell) in _FLOATS and math.isnan(cell))


def _neither(known: ColumnType, cell: Any) -> None:
    return None


def _number(known: ColumnType, cell: Any) -> Features | None:
    if _is_empty(cell):
        return (math.nan,) * (1 + len(known.parts))
    if type(cell) in _INTEGERS:
        if abs(whole := int(cell)) >= 2**64:
            return None
        return (float(whole), whole % 2**32) if known.parts else (float(whole),)
    if isinstance(cell, str):
        is_plain = bool(_WHOLE.fullmatch(cell) or (known.spelling == "." and _FRACTION.fullmatch(cell)))
    else:
        is_plain = type(cell) in NUMBER_TYPES
    return (float(cell),) if is_plain and not known.parts else None


def _date(known: ColumnType, cell: Any) -> Features | None:
    if _is_empty(cell):
        return (math.nan,) * (1 + len(known.parts))
    if not (known.spelling == ISO and isinstance(cell, str | date) and _ISO_TIME.fullmatch(str(cell))):
        return None
    try:
        time = datetime.fromisoformat(str(cell))
    except ValueError:
        return None
    time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    stamp: Any = pd.Timestamp(time)
    return time.timestamp(), *(CALENDAR_PARTS[part](stamp) for part in known.parts)


class _Category:
    def __init__(self, known: list[str]) -> None:
        self._known, self._are_dates = known, are_dates(known)
        self._codes = {word: code for code, word in enumerate(known)}

    @cached_property
    def _loose(self) -> dict[Any, int]:
        return loose_codes(self._known).to_dict()

    def __call__(self, cell: Any) -> Features | None:
        if _is_empty(cell):
            return (math.nan,)
        if type(cell) in _INTEGERS or (
            type(cell) is float and cell % 1 == 0 and abs(cell) < EXACT_IN_FLOAT64
        ):
            cell = str(int(cell))
        if not isinstance(cell, str):
            return None
        if (code := self._codes.get(cell)) is None:
            if self._are_dates or not _PLAIN_WORD.fullmatch(cell):
                return None
            code = self._loose.get(cell.lower())
        return UNSEEN if code is None else (code,)

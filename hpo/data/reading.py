"""Reading a source's columns into compact features: a whole table for training, or batches for prediction."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cagen_py.support.errors import InputError

from .cells import (
    EXACT_IN_FLOAT64,
    Column,
    Dialect,
    as_numbers,
    as_text,
    as_words,
    compact,
    join_words,
    unusable,
)
from .column_types import ColumnType, Typed, read_column
from .dates import LOOKALIKE
from .sources import Source
from .threads import ahead, in_pairs
from .totals import TOTALS_NOTE, Totals

_GLANCE = 8  # Cells by which dates that look like numbers are first suspected.


class _Builder:
    """Collects one column batch by batch: as numbers, until a cell turns up whose spelling matters."""

    def __init__(self, name: str, is_text: bool, has_points: bool, may_be_dates: bool = False) -> None:
        self.name, self.is_text = name, is_text
        self.has_points = has_points  # Whether a point is surely a decimal mark.
        self.may_be_dates = may_be_dates
        self.plain = True  # No padding or missing-value words so far.
        self.chunks: list[Any] = []  # Of words.
        # Numbers grow in one buffer: the memory of many small pieces would never go back to the system.
        self.buffer = bytearray()
        self.dtype: np.dtype[Any] = np.dtype(np.bool_)  # Any type of number is wider.
        self.lost_spelling = False

    def add(self, cells: pa.Array) -> None:
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        if not self.is_text and (numbers := self._numbers(cells)) is not None:
            self._extend(numbers)
            return
        if not self.is_text:
            self.is_text, self.lost_spelling, self.buffer = True, bool(self.buffer), bytearray()
        if not self.lost_spelling:
            self.chunks.append(as_words(self._text(cells)))

    def _extend(self, numbers: NDArray[Any]) -> None:
        if (wider := np.result_type(self.dtype, numbers.dtype)) != self.dtype:
            self.buffer = bytearray(np.frombuffer(self.buffer, self.dtype).astype(wider).data)
            self.dtype = wider
        self.buffer += numbers.astype(wider, copy=False).tobytes()

    def _text(self, cells: pa.Array) -> pa.Array:
        try:
            return as_text(cells)
        except pa.ArrowException:
            raise unusable(self.name, cells.type) from None

    def _numbers(self, cells: pa.Array) -> NDArray[Any] | None:
        is_float = pa.types.is_floating(cells.type)
        parsed = cells if is_float or pa.types.is_integer(cells.type) else self._parsed(self._text(cells))
        if parsed is None:
            return None
        if self.may_be_dates and parsed.null_count < len(parsed):
            self.may_be_dates = False
            first = cells.filter(parsed.is_valid()) if parsed.null_count else cells
            if all(
                LOOKALIKE.fullmatch(str(cell).strip().removesuffix(".0"))
                for cell in first[:_GLANCE].to_pylist()
            ):
                return None
        numbers = parsed.to_numpy(zero_copy_only=False)
        # The first test spares most columns the copy that the second makes.
        if (
            not is_float
            and numbers.itemsize == 8
            and _is_wide(numbers)
            and _is_wide(numbers[np.isfinite(numbers)])
        ):
            return None
        return compact(numbers)

    def _parsed(self, text: pa.Array) -> pa.Array | None:
        if not self.has_points and pc.any(pc.match_substring(text, ".")).as_py():
            return None
        if self.plain and (numbers := as_numbers(text)) is not None:
            return numbers
        self.plain = False
        words = as_words(text)
        numbers = as_numbers(words.dictionary)
        return None if numbers is None else numbers.take(words.indices)

    def finish(self) -> Column:
        chunks, self.chunks = self.chunks, []
        return join_words(chunks) if self.is_text else np.frombuffer(self.buffer, self.dtype)


def _is_wide(numbers: NDArray[Any]) -> bool:
    """Whether a float could not tell some of these from their neighbours."""
    high, low = np.fmax.reduce(numbers, initial=0), np.fmin.reduce(numbers, initial=0)
    return max(float(high), -float(low)) >= EXACT_IN_FLOAT64


def _collect(source: Source, builders: Sequence[_Builder], limit: int) -> None:
    rows = 0
    for batch in ahead(source.batches([builder.name for builder in builders])):
        wanted = min(len(batch[0]), limit - rows)
        rows += wanted
        for builder, cells in zip(builders, batch, strict=True):
            if wanted:
                builder.add(cells[:wanted])
    if not rows:
        raise InputError(f"{source.label}: there are no rows below the header")


def read_table(
    source: Source, columns: Sequence[str], text: Collection[str], infer: Callable[[str, Column], Typed]
) -> tuple[dict[str, Typed], list[str]]:
    """Return each column as `infer` types it, and notes. Those in `text` reach it as words."""
    typed = _read_rows(source, columns, text, infer, sys.maxsize)
    numbers, notes = _numbers_of(typed), []
    if numbers and Totals().end_with(numbers):
        rows = len(next(iter(numbers.values()))) - 1
        del typed, numbers
        typed = _read_rows(source, columns, text, infer, rows)  # Its cells may have changed a column's type.
        notes.append(TOTALS_NOTE)
    return typed, [*source.notes, *(one.note for one in typed.values() if one.note), *notes]


def _numbers_of(typed: Mapping[str, Typed]) -> dict[str, NDArray[Any]]:
    return {name: np.asarray(one.features[name]) for name, one in typed.items() if one.type.kind == "number"}


def _read_rows(
    source: Source,
    columns: Sequence[str],
    text: Collection[str],
    infer: Callable[[str, Column], Typed],
    limit: int,
) -> dict[str, Typed]:
    dialect = source.dialect or Dialect()
    has_points = dialect.decimal == "." or dialect == Dialect()
    builders = {name: _Builder(name, name in text, has_points, may_be_dates=True) for name in columns}
    _collect(source, list(builders.values()), limit)
    if again := {name: _Builder(name, True, has_points) for name in columns if builders[name].lost_spelling}:
        builders |= again
        _collect(source, list(again.values()), limit)
    typed = in_pairs(lambda name: infer(name, builders[name].finish()), columns)
    pa.default_memory_pool().release_unused()
    return dict(zip(columns, typed, strict=True))


def read_batches(
    source: Source, types: Mapping[str, ColumnType], notes: dict[str, str]
) -> Iterator[pd.DataFrame]:
    """Yield the features of columns of known types, a batch at a time, so that a file may be of any size.

    `notes` gains what the user should hear, once for each column.
    """
    spelled = [source.require(name) for name in types]
    totals = Totals()
    held: dict[str, Typed] = {}  # A batch is held back until it is known whether it is the last.

    def frame(typed: Mapping[str, Typed]) -> pd.DataFrame:
        return pd.DataFrame({k: v for one in typed.values() for k, v in one.features.items()}, copy=False)

    for batch in source.batches(spelled, keep_blank_rows=True):
        if not len(batch[0]):
            continue
        if held:
            totals.add(_numbers_of(held))
            yield frame(held)
        held = {}
        for (name, known), cells in zip(types.items(), batch, strict=True):
            builder = _Builder(name, known.needs_words, known.spelling == ".")
            builder.add(cells)
            try:
                held[name] = typed = read_column(name, builder.finish(), known)
            except InputError as error:
                raise InputError(f"{source.label}: {error}") from None
            if typed.note:
                notes.setdefault(name, typed.note)
    if not held:
        raise InputError(f"{source.label}: there are no rows below the header")
    if source.dialect and totals.end_with(_numbers_of(held)):  # Only a spreadsheet adds them.
        notes[""] = TOTALS_NOTE
    yield frame(held).iloc[: -1 if "" in notes else None]

"""Reading a source into a compact frame, where each column is numbers or categories."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cagen_py import InputError

from .cells import Column, Dialect, as_numbers, as_words, compact, join_words, read_numbers
from .sources import Source
from .threads import ahead, in_pairs
from .totals import ends_in_totals


class _Builder:
    """Collects one column batch by batch: as numbers, until a word turns up."""

    def __init__(self, name: str, is_text: bool, dialect: Dialect) -> None:
        self.name, self.is_text, self.dialect = name, is_text, dialect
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
            self._extend(compact(numbers.to_numpy(zero_copy_only=False)))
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
            return cells.cast(pa.string())
        except pa.ArrowException:
            raise InputError(f"column {self.name!r} holds {cells.type}; leave it out with --drop") from None

    def _numbers(self, cells: pa.Array) -> pa.Array | None:
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            return cells
        cells = self._text(cells)
        if self.dialect.decimal == "," and pc.any(pc.match_substring(cells, ".")).as_py():
            return None  # Its points may separate thousands.
        if self.plain and (numbers := as_numbers(cells)) is not None:
            return numbers
        self.plain = False
        words = as_words(cells)
        numbers = as_numbers(words.dictionary)
        return None if numbers is None else numbers.take(words.indices)

    def finish(self) -> Column:
        chunks, self.chunks = self.chunks, []
        return join_words(chunks) if self.is_text else np.frombuffer(self.buffer, self.dtype)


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


def read_frame(
    source: Source, columns: Sequence[str], text: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """Return the columns, and notes on skipped rows and stray words. Those in `text` stay categories."""
    frame, notes = _read_rows(source, columns, text, sys.maxsize)
    if ends_in_totals(frame):
        rows = len(frame) - 1
        del frame
        frame, notes = _read_rows(source, columns, text, rows)  # Its cells may have changed a column's kind.
        notes.append("Skipped the last row, which holds the columns' totals.")
    return frame, [*source.notes, *notes]


def _read_rows(
    source: Source, columns: Sequence[str], text: Collection[str], limit: int
) -> tuple[pd.DataFrame, list[str]]:
    builders = {name: _Builder(name, name in text, source.dialect) for name in columns}
    _collect(source, list(builders.values()), limit)
    if again := {
        name: _Builder(name, True, source.dialect) for name in columns if builders[name].lost_spelling
    }:
        builders |= again
        _collect(source, list(again.values()), limit)
    notes: dict[str, str] = {}

    def finish(name: str) -> Column:
        column = builders[name].finish()
        if isinstance(column, pd.Categorical) and name not in text:
            reading = read_numbers(column, name, source.dialect)
            if reading.is_numeric:
                column = reading.numbers()
            if reading.strays and (reading.is_numeric or reading.share >= 0.5):
                fate = "they count as missing" if reading.is_numeric else "the column is read as categories"
                notes[name] = (
                    f"Column {name!r} has numbers and {reading.strays:,} other cells, "
                    f"such as {reading.example}: {fate}."
                )
        return column

    finished = dict(zip(columns, in_pairs(finish, columns), strict=True))
    pa.default_memory_pool().release_unused()
    return pd.DataFrame(finished, copy=False), [notes[name] for name in columns if name in notes]


def read_chunks(
    source: Source, numeric: Sequence[str], text: Sequence[str], strays: dict[str, str]
) -> Iterator[pd.DataFrame]:
    """Yield columns of known kinds a batch at a time, so that a file of any size can be read.

    `strays` gains an example for each column of numbers in which words were counted as missing.
    """
    names = [*numeric, *text]
    for batch in source.batches(names):
        if not len(batch[0]):
            continue
        chunk = {}
        for position, (name, cells) in enumerate(zip(names, batch, strict=True)):
            builder = _Builder(name, position >= len(numeric), source.dialect)
            builder.add(cells)
            column = builder.finish()
            if isinstance(column, pd.Categorical) and position < len(numeric):
                reading = read_numbers(column, name, source.dialect)
                placeholders = 3 if reading.share else 1
                if not reading.is_numeric and np.isnan(reading.values).sum() > placeholders:
                    raise InputError(
                        f"{source.label}: column {name!r} should hold numbers, but holds {reading.example}"
                    )
                if reading.strays:
                    strays.setdefault(name, reading.example)
                column = reading.numbers()
            chunk[name] = column
        yield pd.DataFrame(chunk, copy=False)

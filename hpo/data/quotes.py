"""Quotes in CSV that Arrow would misread: one that is left open, and one behind a space."""

from __future__ import annotations

import csv
import io
import re
from typing import IO, Any

import pyarrow as pa

from cagen_py import InputError


def spans_lines(batch: pa.RecordBatch) -> bool:
    """Whether a cell holds a line break, as one does that a stray quote has opened."""
    texts = (column.buffers()[2] for column in batch.columns)
    return any(b"\n" in (text := buffer.to_pybytes()) or b"\r" in text for buffer in texts if buffer)


def check_quotes(file: IO[bytes], label: str, separator: str, skip: int, width: int) -> None:
    """Refuse a quote that is never closed, or that swallows whole rows before another closes it."""
    lines = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
    for _ in range(skip):
        lines.readline()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        start = reader.line_num + 1
        try:
            is_sound = not any(_holds_rows(cell, separator, width) for cell in next(reader))
        except StopIteration:
            return
        except csv.Error:  # Within one line, no row is lost.
            is_sound = reader.line_num == start
        if not is_sound:
            raise InputError(
                f"{label}:{skip + start}: a quote is left open, and would swallow the rows below it; "
                'close it, or write it as "" inside a quoted cell'
            )


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    if "\n" not in cell and "\r" not in cell:
        return False
    first, *inner, last = re.split(r"\r\n?|\n", cell)
    counts = [line.count(separator) for line in (first + last, *filter(None, inner))]
    # Prose can have one line's worth of commas by chance, unless the table is wide.
    return set(counts) == {width - 1} and sum(counts) > 3


class Unpadded(io.RawIOBase):
    """A file without the spaces between a separator and an opening quote."""

    def __init__(self, file: IO[bytes], separator: str) -> None:
        self._lines, self._ready = io.BufferedReader(file), b""  # type: ignore[type-var]
        mark = re.escape(separator).encode()
        self._padding = re.compile(rb'(?<=%b) +(?="(?!")|""\s*(?:%b|$))' % (mark, mark), re.MULTILINE)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._ready = self._ready or self._padding.sub(
            b"", self._lines.read(len(buffer)) + self._lines.readline()
        )
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size

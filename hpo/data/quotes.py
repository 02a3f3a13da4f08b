"""Quotes in CSV that Arrow would misread: one that is left open, and one behind a space."""

import io
import re
from typing import IO, Any

import pyarrow as pa

from cagen_py.support.dialect import LINE_END, QuoteCheck, records

_CHANCE_SEPARATORS = 3  # Prose can have one line's worth of commas by chance, unless the table is wide.


def spans_lines(batch: pa.RecordBatch) -> bool:
    """Whether a cell holds a line break, as one does that a stray quote has opened."""
    texts = (column.buffers()[2] for column in batch.columns)
    return any(b"\n" in (text := buffer.to_pybytes()) or b"\r" in text for buffer in texts if buffer)


def check_quotes(file: IO[bytes], label: str, separator: str, skip: int, width: int) -> None:
    """Refuse a quote that is never closed, or that swallows whole rows before another closes it."""

    def holds_rows(cell: str) -> bool:
        if len(lines := LINE_END.split(cell)) == 1:
            return False
        counts = [line.count(separator) for line in (lines[0] + lines[-1], *filter(None, lines[1:-1]))]
        return set(counts) == {width - 1} and sum(counts) > _CHANCE_SEPARATORS

    check = QuoteCheck(label, lambda cells: any(map(holds_rows, cells)), within_lines=False)
    for _ in records(io.TextIOWrapper(file, "utf-8", errors="replace", newline=""), separator, skip, check):
        pass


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

"""What the first rows of a CSV file show: its separator, its decimal mark, and where its data begins."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from cagen_py import InputError

from .cells import MISSING, Dialect

_ROWS = 200
_MOST_UNIT_ROWS = 3
_LEAST_NUMBERS = 3  # Fewer may be a few codes among words.
_MISSING = frozenset(MISSING.to_pylist())
_NUMBER = re.compile(
    r"(?i)[^\w\[]{0,3}\d[\d.,'\u2019\s]*(e[+-]?\d+)?[^\w\]]{0,3}|[+-]?inf(inity)?|true|false"
)
_NO_UNIT = re.compile(r"\W*|[(\[].*[)\]]")  # What a row of units holds for a column of text.
# A mark that cannot be one of thousands: not three digits after it, or a zero before it.
_DECIMAL = r"\W{{0,2}}(0[{mark}]\d+|[\d{thousands}]*\d[{mark}](\d\d?|\d{{4,}}))\W{{0,2}}"
_DECIMALS = {mark: re.compile(_DECIMAL.format(mark=mark, thousands=other)) for mark, other in (".,", ",.")}


class Record(NamedTuple):
    line: int  # Its last.
    cells: list[str]


class Layout(NamedTuple):
    dialect: Dialect
    header: list[str]
    skip: int  # The lines above the data.
    notes: list[str]


def find_layout(text: str, label: str) -> Layout:
    tables = {separator: _table(text, separator) for separator in "\t;|,"}
    separator = max(tables, key=lambda separator: tables[separator][0])
    fit, records = tables[separator]
    if not records:
        raise InputError(f"{label}: there is no header row")
    header, *below = records
    below = [Record(line, [cell.strip() for cell in cells]) for line, cells in below]
    below = [record for record in below if len(record.cells) == len(header.cells)] if fit else []
    units = _unit_rows(below, label)
    return Layout(
        Dialect(separator if fit else ",", _decimal_mark(below)),
        header.cells,
        [header, *units][-1].line,
        [f"Skipped line {record.line}, which holds units or descriptions and no data." for record in units],
    )


def _table(text: str, separator: str) -> tuple[float, list[Record]]:
    """Return how well a separator fits the text, and the records from the header on."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = list(islice((Record(reader.line_num, row) for row in reader if "".join(row).strip()), _ROWS))
    except csv.Error:  # A quote that this separator leaves open.
        rows = []
    if not rows:
        return 0, []
    width, regular = Counter(len(row) for _, row in rows).most_common(1)[0]
    filled = [sum(bool(cell.strip()) for cell in row) for _, row in rows]
    # A title above the header has other cells than the table, or leaves most of them empty.
    least = min(max(filled), max(2, max(filled) // 2 + 1)) if width > 2 else 1
    for position, ((_, row), count) in enumerate(zip(rows, filled, strict=True)):
        if len(row) == width and count >= least and (width != 2 or row[1].strip()):
            return (width > 1) * (regular + (position == 0)), rows[position:]
    return 0, rows


def _decimal_mark(records: Sequence[Record]) -> str | None:
    """Return the decimal mark that all telling numbers have. It settles `1.250` in the other columns."""
    marks = [
        mark
        for mark, pattern in _DECIMALS.items()
        if any(mark in cell and pattern.fullmatch(cell) for record in records for cell in record.cells)
    ]
    return marks[0] if len(marks) == 1 else None


def _unit_rows(records: Sequence[Record], label: str) -> Sequence[Record]:
    """Return the rows under the header that describe the columns: words on top of columns of numbers."""
    for count in range(min(_MOST_UNIT_ROWS, len(records) - 1), 0, -1):
        if any(_numbers_in(record.cells) * 2 > len(record.cells) for record in records[:count]):
            continue  # Plainly data, which spares a look at every column.
        columns = [
            [cell for cell in column if cell not in _MISSING]
            for column in zip(*(record.cells for record in records[count:]), strict=True)
        ]
        numeric = [_numbers_in(column) >= max(_LEAST_NUMBERS, 0.9 * len(column)) for column in columns]
        if not all(_is_unlike(record, columns, numeric) for record in records[:count]):
            continue
        for line, cells in records[:count]:
            if any(
                _NUMBER.fullmatch(cell) if is_numeric else not _NO_UNIT.fullmatch(cell)
                for cell, is_numeric in zip(cells, numeric, strict=True)
                if cell not in _MISSING
            ):
                raise InputError(
                    f"{label}:{line}: this row has words above columns of numbers ({', '.join(cells):.60}); "
                    "delete it if it holds units or descriptions, or else empty those cells"
                )
        return records[:count]
    return []


def _numbers_in(cells: Sequence[str]) -> int:
    return sum(_NUMBER.fullmatch(cell) is not None for cell in cells)


def _is_unlike(record: Record, columns: Sequence[list[str]], numeric: Sequence[bool]) -> bool:
    """Whether a row has mostly words where numbers belong, and none of the words of the rows below it."""
    filled = [position for position, cell in enumerate(record.cells) if cell not in _MISSING]
    on_numbers = [record.cells[position] for position in filled if numeric[position]]
    return 2 * _numbers_in(on_numbers) < len(on_numbers) and not any(
        (cell := record.cells[position]) in columns[position]
        and not (numeric[position] and _NUMBER.fullmatch(cell))
        for position in filled
    )

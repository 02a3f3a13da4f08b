"""What the first rows of a CSV file show: its separator, its decimal mark, and where its data begins."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from cagen_py.support.dialect import Merit, Record, decimal_mark, find_start, lines_of, records
from cagen_py.support.errors import InputError

from .cells import MISSING, Dialect

_HEAD_ROWS = 200  # Enough for the table's own rows to outnumber any titles and comments above it.
_MOST_UNIT_ROWS = 3  # A description, a unit and a code, say.
_NEARLY_ALL = 0.9  # Of a column of numbers, which may hold a few stray words.
_LEAST_NUMBERS = 3  # Fewer may be a few codes among words.
_MISSING = frozenset(MISSING.to_pylist())
_NUMBER = re.compile(
    r"(?i)[^\w\[]{0,3}\d[\d.,'\u2019\s]*(e[+-]?\d+)?[^\w\]]{0,3}|[+-]?inf(inity)?|true|false"
)
_NO_UNIT = re.compile(r"\W*|[(\[].*[)\]]")  # What a row of units holds for a column of text.


class Layout(NamedTuple):
    dialect: Dialect
    header: list[str]
    skip: int  # The lines above the data.
    notes: list[str]


def find_layout(text: str, label: str) -> Layout:
    if (header := find_start(text, _rate_by_shape)) is None:
        raise InputError(f"{label}: there is no header row")
    if not header.merit[0]:  # No separator makes columns of it.
        return Layout(Dialect(), header.cells, header.line, [])
    below = {
        line: [cell.strip() for cell in cells]
        for line, cells in _head(records(lines_of(text), header.separator))
        if line > header.line and len(cells) == len(header.cells)
    }
    units = _unit_lines(below, label)
    return Layout(
        Dialect(header.separator, decimal_mark(cell for cells in below.values() for cell in cells)),
        header.cells,
        max(units, default=header.line),
        [f"Skipped line {line}, which holds units or descriptions and no data." for line in units],
    )


def _head(found: Iterator[Record]) -> list[Record]:
    return list(islice(((line, cells) for line, cells in found if "".join(cells).strip()), _HEAD_ROWS))


def _rate_by_shape(found: Iterator[Record], separator: str) -> Iterator[tuple[Merit, Record]]:
    """Yield the first record that has the usual width, rated by how many have it."""
    if not (rows := _head(found)):
        return
    width, regular = Counter(len(row) for _, row in rows).most_common(1)[0]
    filled = [sum(bool(cell.strip()) for cell in row) for _, row in rows]
    # A title above the header has other cells than the table, or leaves most of them empty.
    least = min(max(filled), max(2, max(filled) // 2 + 1)) if width > 2 else 1
    fit, header = 0, rows[0]
    for position, (_, row) in enumerate(rows):
        if len(row) == width and filled[position] >= least and (width != 2 or row[1].strip()):
            fit, header = (width > 1) * regular, rows[position]
            break
    yield (fit, separator != ","), header  # Commas that fit no better than another sign are within cells.


def _unit_lines(below: dict[int, list[str]], label: str) -> list[int]:
    """Return the lines under the header that describe the columns: words on top of columns of numbers."""
    lines, rows = list(below), list(below.values())
    for count in range(min(_MOST_UNIT_ROWS, len(rows) - 1), 0, -1):
        if any(_numbers_in(row) * 2 > len(row) for row in rows[:count]):
            continue  # Plainly data, which spares a look at every column.
        columns = [
            [cell for cell in column if cell not in _MISSING] for column in zip(*rows[count:], strict=True)
        ]
        numeric = [
            _numbers_in(column) >= max(_LEAST_NUMBERS, _NEARLY_ALL * len(column)) for column in columns
        ]
        if not all(_is_unlike(row, columns, numeric) for row in rows[:count]):
            continue
        for line in lines[:count]:
            if any(
                _NUMBER.fullmatch(cell) if is_numeric else not _NO_UNIT.fullmatch(cell)
                for cell, is_numeric in zip(below[line], numeric, strict=True)
                if cell not in _MISSING
            ):
                raise InputError(
                    f"{label}:{line}: this row has words above columns of numbers ({', '.join(below[line]):.60}); "
                    "delete it if it holds units or descriptions, or else empty those cells"
                )
        return lines[:count]
    return []


def _numbers_in(cells: Sequence[str]) -> int:
    return sum(_NUMBER.fullmatch(cell) is not None for cell in cells)


def _is_unlike(row: list[str], columns: Sequence[list[str]], numeric: Sequence[bool]) -> bool:
    """Whether a row has mostly words where numbers belong, and none of the words of the rows below it."""
    filled = [position for position, cell in enumerate(row) if cell not in _MISSING]
    on_numbers = [row[position] for position in filled if numeric[position]]
    return 2 * _numbers_in(on_numbers) < len(on_numbers) and not any(
        (cell := row[position]) in columns[position] and not (numeric[position] and _NUMBER.fullmatch(cell))
        for position in filled
    )

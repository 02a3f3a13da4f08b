"""Arrays as Excel workbooks. Text is stored as text, so nothing in it becomes a number, a date or a formula."""

from __future__ import annotations

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime, time
from typing import Any, NamedTuple

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils.escape import unescape

from ..model.values import spell
from ..support.errors import InputError

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT, _DIGITS = 1_048_576, 16_384, 32_767, 15  # Excel's own limits.
_MOST_CELLS = 20_000_000  # Some minutes of reading.
_MOST_BYTES = 1 << 30  # Once unpacked.
_TEXT_FORMAT = "@"  # Excel then leaves the text alone when the cell is edited.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_EXTRAS = re.compile(r"xl/(comments|drawings|tables|vbaProject)")


class Worksheet(NamedTuple):
    """A workbook's first visible sheet."""

    text: str  # As CSV, so that titles, headers and respelt values are treated as in any other file.
    typed: dict[tuple[int, str], object]  # By column and spelling, the cells that are not text.
    left_out: str  # What writing these cells back would lose.


def read_worksheet(path: str) -> Worksheet:
    try:
        with zipfile.ZipFile(path) as archive:
            parts = archive.infolist()
        if sum(part.file_size for part in parts) > _MOST_BYTES:
            raise InputError(f"{path}: the file unpacks to more than {_MOST_BYTES >> 20} MB")
        with warnings.catch_warnings(action="ignore"):  # Of features that only saving it again would drop.
            rows, extras = _values(path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except Exception as error:  # A damaged file raises whatever its zip or XML parser does.
        raise InputError(f"{path}: this is not an .xlsx workbook that can be read: {error}") from None
    if any(_EXTRAS.match(part.filename) for part in parts):
        extras.add("notes, tables or pictures")
    typed, width = dict[tuple[int, str], object](), max(map(len, rows), default=0)
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL, lineterminator="\n")
    for row in rows:
        texts = list(map(_text, row))
        typed |= {(c, texts[c]): value for c, value in enumerate(row) if not isinstance(value, str | None)}
        writer.writerow(texts and texts + [""] * (width - len(row)))
    return Worksheet(text.getvalue(), typed, f"its {', '.join(sorted(extras))}" if extras else "")


def _values(path: str) -> tuple[list[list[Any]], set[str]]:
    rows, extras, width = [], set[str](), 0
    for cells in _cells(path, extras, results=False):
        rows.append([cell.value for cell in cells])
        if len(rows) * (width := max(width, len(cells))) > _MOST_CELLS or len(rows) > _MOST_ROWS:
            raise InputError(f"{path}: the sheet is larger than the limit of {_MOST_CELLS:,} cells; use CSV")
        for cell in cells:
            if cell.data_type == "f":
                extras.add("formulas")
            if cell.value is not None and any(cell.style_array[:3]):  # Font, fill and border.
                extras.add("formatting")
    if "formulas" in extras:
        for row, cells in zip(rows, _cells(path, extras, results=True), strict=True):
            for column, cell in enumerate(cells):
                # A formula that was never worked out stays as its text, rather than pass for a free cell.
                if cell.value is not None or cell.data_type == "str":
                    row[column] = cell.value
    return rows, extras


def _cells(path: str, extras: set[str], results: bool) -> Iterator[Sequence[Any]]:
    with open(path, "rb") as file, closing(openpyxl.load_workbook(file, True, data_only=results)) as book:
        if len(book.sheetnames) > 1:
            extras.add("other sheets")
        sheet: Any = next(sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        sheet.reset_dimensions()  # Some programs state them wrongly.
        yield from sheet.iter_rows()


def _text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else unescape(value) if isinstance(value, str) else spell(value)


def typed_cell(value: object, text: str) -> object:
    """Return a number or a Boolean as itself if a workbook gives it back as it is spelt, and else the text."""
    if isinstance(value, str) or not re.fullmatch(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", text):
        return text
    plain = json.loads(text)
    return plain if spell(plain) == text and sum(map(str.isdigit, text)) <= _DIGITS else text


def check_size(rows: int, columns: int) -> None:
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS or rows * columns > _MOST_CELLS:
        raise InputError(
            f"a workbook takes {_MOST_ROWS:,} rows, {_MOST_COLUMNS:,} columns and {_MOST_CELLS:,} cells at most, "
            f"not {rows:,} by {columns:,}; write CSV"
        )


def escaped(cell: object) -> object:
    """Spell the characters that XML cannot hold as Excel does."""
    if not isinstance(cell, str):
        return cell
    if len(text := _NEEDS_ESCAPE.sub(lambda sign: f"_x{ord(sign[0]):04X}_", cell)) > _LONGEST_TEXT:
        raise InputError(f"{cell!r:.60} is longer than the {_LONGEST_TEXT:,} characters of a workbook's cell")
    return text


def workbook_bytes(rows: Iterable[Sequence[object]], header: bool) -> bytes:
    """Return a workbook of one sheet. The cells have been `escaped`."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Tests")
    if header:
        sheet.freeze_panes = "A2"

    def text_cell(text: str) -> object:
        cell = WriteOnlyCell(sheet, text)
        cell.data_type, cell.number_format = "s", _TEXT_FORMAT  # Or else `=1+1` would be a formula.
        return cell

    for row in rows:
        sheet.append([text_cell(cell) if isinstance(cell, str) else cell for cell in row])
    book.save(file := io.BytesIO())
    return file.getvalue()

"""Arrays as Excel workbooks. Text is stored as text, so nothing in it becomes a number, a date or a formula."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, time
from itertools import islice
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
_SHEET_EXTRAS = {  # By their tags, since openpyxl's quick reader gives only cells.
    b"hyperlinks": "links",
    b"dataValidations": "drop-down lists",
    b"conditionalFormatting": "formatting",
    b"mergeCells": "merged cells",
}
_TOP_ROWS = 30  # In which a sheet's header is looked for.

IsHeader = Callable[[list[str]], bool]


class Worksheet(NamedTuple):
    """The sheet of a workbook that holds the rows."""

    text: str  # As CSV, so that titles, headers and respelt values are treated as in any other file.
    typed: dict[tuple[int, str], object]  # By column and spelling, the cells that are not text.
    left_out: str  # What writing these cells back would lose.


def read_worksheet(path: str, is_header: IsHeader) -> Worksheet:
    """Read the first visible sheet that has a header, or else the first."""
    try:
        extras = _extras(path)
        with warnings.catch_warnings(action="ignore"):  # Of features that only saving it again would drop.
            title, is_first = _choose_sheet(path, is_header, extras)
            rows = _values(path, title, extras)
            if "merged cells" in extras:
                _fill_merged_cells(path, title, rows)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except Exception as error:  # A damaged file raises whatever its zip or XML parser does.
        raise InputError(f"{path}: this is not an .xlsx workbook that can be read: {error}") from None
    if not is_first:
        warnings.warn(f"{path}: read the sheet {title!r}, the first that names the parameters", stacklevel=2)
    typed, width = dict[tuple[int, str], object](), max(map(len, rows), default=0)
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL, lineterminator="\n")
    for row in rows:
        texts = list(map(_text, row))
        typed |= {(c, texts[c]): value for c, value in enumerate(row) if not isinstance(value, str | None)}
        writer.writerow(texts and texts + [""] * (width - len(row)))
    return Worksheet(text.getvalue(), typed, f"its {', '.join(sorted(extras))}" if extras else "")


def _extras(path: str) -> set[str]:
    extras = set()
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > _MOST_BYTES:
            raise InputError(f"{path}: the file unpacks to more than {_MOST_BYTES >> 20} MB")
        for name in archive.namelist():
            if _EXTRAS.match(name):
                extras.add("notes, tables or pictures")
            elif name.startswith("xl/worksheets/"):
                tags = re.findall(rb"<(?:\w+:)?(\w+)", archive.read(name).rpartition(b"sheetData>")[2])
                extras |= {_SHEET_EXTRAS[tag] for tag in tags if tag in _SHEET_EXTRAS}
    return extras


def _choose_sheet(path: str, is_header: IsHeader, extras: set[str]) -> tuple[str, bool]:
    with _opened(path) as book:
        if len(book.sheetnames) > 1:
            extras.add("other sheets")
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in visible if len(visible) > 1 else ():
            sheet.reset_dimensions()
            if any(is_header(list(map(_text, row))) for row in islice(sheet.values, _TOP_ROWS)):
                return sheet.title, sheet is visible[0]
        return visible[0].title, True


def _values(path: str, title: str, extras: set[str]) -> list[list[Any]]:
    rows, width, styles = [], 0, {}
    for cells in _cells(path, title, results=False):
        rows.append([cell.value for cell in cells])
        if len(rows) * (width := max(width, len(cells))) > _MOST_CELLS or len(rows) > _MOST_ROWS:
            raise InputError(f"{path}: the sheet is larger than the limit of {_MOST_CELLS:,} cells; use CSV")
        for cell in cells:
            if cell.data_type == "f":
                extras.add("formulas")
            if cell.value is not None:
                styles[cell._style_id, cell.data_type] = cell  # Looking a style up is slow.
    if any(map(_is_formatted, styles.values())):
        extras.add("formatting")
    if "formulas" in extras:
        for row, cells in zip(rows, _cells(path, title, results=True), strict=True):
            for column, cell in enumerate(cells):
                # A formula that was never worked out stays as its text, rather than pass for a free cell.
                if cell.value is not None or cell.data_type == "str":
                    row[column] = cell.value
    return rows


def _is_formatted(cell: Any) -> bool:
    shown_otherwise = cell.data_type == "n" and cell.number_format not in ("General", _TEXT_FORMAT)
    return shown_otherwise or any(cell.style_array[:3])  # Font, fill and border.


def _fill_merged_cells(path: str, title: str, rows: list[list[Any]]) -> None:
    """A cell that spans several rows holds for each of them, but only the first stores it."""
    with _opened(path, read_only=False) as book:
        spans = [span for span in book[title].merged_cells.ranges if span.min_col == span.max_col]
    for span in spans:
        spanned = rows[span.min_row - 1 : span.max_row]
        for row in spanned:
            row += [None] * (span.min_col - len(row))
            row[span.min_col - 1] = spanned[0][span.min_col - 1]


@contextmanager
def _opened(path: str, results: bool = False, read_only: bool = True) -> Iterator[Any]:
    with (
        open(path, "rb") as file,
        closing(openpyxl.load_workbook(file, read_only, data_only=results)) as book,
    ):
        yield book


def _cells(path: str, title: str, results: bool) -> Iterator[Sequence[Any]]:
    with _opened(path, results) as book:
        sheet = book[title]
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

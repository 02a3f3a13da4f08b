"""Splitting an array file into columns of cells, before any cell is given a meaning."""

import json
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa
lazy from pyarrow import csv as arrow_csv

from ..formats import ACTS_XML
from ..support.dialect import LINE_END, QuoteCheck, Record, first_line, lines_of, records
from ..support.errors import InputError
from .array_writer import FREE_CELL
lazy from ..formats import acts_xml, xml_tree

_SMALL_FILE = 1 << 20  # Characters that the csv module reads in the time it takes to import Arrow.
_BLOCK_BYTES = 4 << 20  # Arrow needs a whole row in one block, and its default is too small for the widest.
_LISTING_HEAD = 10_000  # Characters within which ACTS ends its preamble.


class Column(NamedTuple):
    """The distinct cells of a column, and for each row which of them it holds."""

    cells: list[Any]
    codes: NDArray[Any]


class Sheet(NamedTuple):
    """A file's cells, column by column."""

    columns: list[Column]
    place: Callable[[int], str]  # Of a row, for messages.
    comments: Sequence[int] = ()  # The lines of those between the rows.


def delimited_sheet(
    text: str,
    separator: str,
    skip: int,
    width: int,
    quotes: QuoteCheck,
    is_comment: Callable[[list[str]], bool],
    header: Mapping[int, str],
) -> Sheet:
    """Read the rows after `skip` lines. Cells beyond `width` must be empty.

    `header` has names by their places. Files that were joined repeat them, and such a line is no row.
    """
    path, comments = quotes.label, []
    names = [(position, _bare(name)) for position, name in header.items()]

    def is_header(record: list[str]) -> bool:
        return all(position < len(record) and _bare(record[position]) == name for position, name in names)

    def full_records() -> Iterator[Record]:
        for line, record in records(lines_of(text), separator, skip, quotes):
            if "#" in record[0] and is_comment(record):
                comments.append(line)
            elif names and is_header(record):
                continue
            elif len(record) == width:
                yield line, record
            elif len(record) > width and not "".join(record[width:]).strip():
                yield line, record[:width]
            elif "".join(record).strip():
                raise InputError(f"{path}:{line}: expected {width} cells in the row, not {len(record)}")

    def place(row: int) -> str:
        return f"{path}:{first_line(next(islice(full_records(), row, None)))}"

    columns = _arrow_columns(text, separator, skip, width) if len(text) > _SMALL_FILE else None
    if (
        columns is None
        or _may_hide_open_quote(text, columns)
        or any(is_comment([c]) for c in columns[0].cells)
        or (names and all(name in map(_bare, columns[position].cells) for position, name in names))
    ):
        cells = [cell for _, record in full_records() for cell in record]
        columns = [_coded(cells[position::width]) for position in range(width)]
    return Sheet(columns, place, comments)


def _bare(name: str) -> str:
    return name.strip('\ufeff" \t')


def _may_hide_open_quote(text: str, columns: list[Column]) -> bool:
    """Arrow lets an open quote run on, over line ends or to the end of the file."""
    last_line = text[text.rfind("\n") + 1 :]
    return last_line.count('"') % 2 == 1 or any(LINE_END.search("".join(cells)) for cells, _ in columns)


def _arrow_columns(
    text: str, separator: str, skip: int, width: int, quoted: bool = True
) -> list[Column] | None:
    """Read regular rows quickly. Return None for any others, which the csv module mends or names."""
    start = sum(len(line.encode()) for line in islice(lines_of(text), skip))
    names = list(map(str, range(width)))
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(text.encode())[start:],
            arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
            arrow_csv.ParseOptions(
                delimiter=separator, quote_char=quoted and '"', newlines_in_values=quoted and '"' in text
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))
            ),
        )
    except pa.ArrowInvalid:
        return None
    whole = (column.combine_chunks() for column in table.columns)
    return [Column(column.dictionary.to_pylist(), np.from_dlpack(column.indices)) for column in whole]


def _coded(cells: Sequence[Hashable]) -> Column:
    code_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    return Column(list(code_of), np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells)))


def json_sheet(
    path: object, text: str, width: int, is_parameter: Callable[[str], bool]
) -> tuple[list[str] | None, Sheet]:
    """Read a list of objects, or of lists. Return the names, if any, and the cells as JSON text."""

    def place(row: int) -> str:
        return f"{path}: row {row + 1}"

    if len(text) > _SMALL_FILE and (found := _object_lines(text)):
        return list(found), Sheet(list(found.values()), place)
    try:
        rows = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid JSON: {error}") from None
    kinds = set(map(type, rows)) if isinstance(rows, list) else {None}
    names = None
    if kinds == {dict}:
        names = [*rows[0], *sorted(set().union(*rows) - set(rows[0]))]
        if min(map(len, rows)) < len(names):
            absent = {name: FREE_CELL if is_parameter(name) else None for name in names}
            rows = [absent | row for row in rows]
    elif kinds - {list}:
        raise InputError(f"{path}: an array in JSON is a list of rows, all objects or all lists")
    elif (odd := next((n for n, row in enumerate(rows) if len(row) != width), None)) is not None:
        raise InputError(f"{path}: row {odd + 1}: expected {width} cells in the row, not {len(rows[odd])}")
    keys = range(width) if names is None else names
    columns = [_json_column(list(map(itemgetter(key), rows))) for key in keys]
    return names, Sheet(columns, place)


def _object_lines(text: str) -> dict[str, Column] | None:
    """Read our own layout, an object a line, by cutting at commas and parsing each distinct piece once."""
    if not (text.startswith("[\n{") and text.endswith("}\n]\n")):
        return None
    width = text.count(",", 0, text.index("\n", 2)) + 1
    columns = _arrow_columns(text[2:-3] + ",", ",", 0, width, quoted=False)
    if not columns or columns.pop().cells != [""]:
        return None
    found = {}
    for position, (pieces, codes) in enumerate(columns):
        opening, closing = "{" * (position > 0), "}" * (position < len(columns) - 1)
        try:
            members = [json.loads(opening + piece + closing) for piece in pieces]
            (name,) = {name for (name,) in members}
            found[name] = Column([json.dumps(member[name]) for member in members], codes)
        except ValueError, TypeError, RecursionError:  # A value holds a comma, or the keys change places.
            return None
    return found


def _json_column(values: list[Any]) -> Column:
    kinds = set(map(type, values)) - {str, type(None)}
    if len(kinds) > 1 or kinds & {list, dict}:  # As keys, true, 1 and 1.0 are one.
        reprs = list(map(repr, values))
        value_of = dict(zip(reprs, values, strict=True))
        return Column(list(map(json.dumps, value_of.values())), _coded(reprs).codes)
    distinct, codes = _coded(values)
    return Column(list(map(json.dumps, distinct)), codes)


def acts_xml_sheet(path: str, text: str) -> tuple[list[str], Sheet] | None:
    """Read the test set in a model that ACTS has saved."""
    if not re.match(ACTS_XML, text):
        return None
    names, rows = acts_xml.saved_tests(xml_tree.XmlTree(text, path, ("System",)))
    if not rows:
        raise InputError(f"{path}: the file has no test set")
    columns = [_coded(column) for column in zip(*(cells for _, cells in rows), strict=True)]
    return names, Sheet(columns, lambda row: rows[row][0])


def configurations_sheet(path: object, text: str) -> tuple[list[str], Sheet] | None:
    """Read ACTS's listing, in which `Configuration #1:` is followed by lines such as `1 = os=linux`."""
    if not re.search(r"^\s*Configuration #1:\s*^1 = ", text[:_LISTING_HEAD], re.MULTILINE):
        return None
    blocks = re.split(r"Configuration #\d+:", text)[1:]
    rows = [dict(re.findall(r"^\d+ = ([^=\r\n]+)=([^\r\n]*)", block, re.MULTILINE)) for block in blocks]
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = [_coded([row.get(name, FREE_CELL) for row in rows]) for name in names]
    return names, Sheet(columns, lambda row: f"{path}: configuration {row + 1}")

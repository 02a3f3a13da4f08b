"""Reading an array, ours or another tool's, as the levels of a model."""

import codecs
import json
import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model.spec import ModelSpec, Parameters, as_spec
from ..model.values import FREE, spell, spellings
from ..support import dialect, limits
from ..support.errors import InputError, option, suggestion
from ..support.files import checked_encoding, read_text
from .array_cells import Sheet, acts_xml_sheet, configurations_sheet, delimited_sheet, json_sheet
from .array_writer import FREE_CELL, aliases_of, json_cells, value_guards
from .formulas import guards
from .suite import OwnColumn, Suite, TextStyle
lazy from .workbook import read_worksheet

_CELLS = ("auto", "values", "indices")
_SEPARATORS = dialect.SEPARATORS + " "  # Research tools print indices with spaces between them.
_RECORDS_ABOVE_HEADER = 30  # Room for a title and a tool's comments, such as those of ACTS's export.
_UNKNOWN = -2  # A level or a column that the model does not have.
# What a record near the top of a file looks like. The last is the surest sign that the array starts there.
_COMMENT, _TEXT, _MOSTLY_VALUES, _FULL_WIDTH, _NAMES = range(5)


def read_array(
    path: str | os.PathLike[str],
    model: ModelSpec | Parameters,
    *,
    cells: str = "auto",
    by_position: bool = False,
    complete: bool = False,
    encoding: str | None = None,
) -> NDArray[np.int16]:
    """Return a file's rows as level indices, in the model's column order, with -1 for a free cell.

    cells: Whether the file holds "values" or "indices" from 0. You must say if both fit and differ.
    by_position: Skip a header of other names, if no parameter's name is out of place. For a level list that is
        always done.
    complete: Refuse a missing or empty column. Otherwise its cells are free.
    encoding: The file's; by default UTF-8.

    Cells may be separated by commas, tabs, semicolons, bars or spaces, and are quoted as in CSV. The header is
    optional, and its names may come in any order. Titles above it are skipped, as are its repeats and lines that
    start with `#` and are not rows. Other columns are allowed if they have no name, or if every parameter has its
    column.

    Respelt values such as `TRUE`, `None`, `1.0` and `0,5` are taken where they can mean only one value. An empty
    cell is the value `""` or `null` if the parameter has it, and else free.

    Of an `.xlsx` workbook, the first visible sheet that names the parameters is read, or else the first. A formula
    gives its last result, and a cell merged across rows holds for each. `.xls` and `.ods` are not read. ACTS's CSV
    export, its listing of configurations and the test set in its XML are read too.
    """
    reader = _Reader(str(path), as_spec(model), cells, encoding, by_position)
    rows = reader.levels()
    rows = rows[reader.filled_rows(rows)]
    if complete and len(rows):
        reader.require_every_column(rows)
    return rows


def read_suite(
    path: str | os.PathLike[str],
    model: ModelSpec | Parameters,
    *,
    cells: str = "auto",
    encoding: str | None = None,
    outdated: bool = False,
) -> Suite:
    """Read rows that will be kept, for `generate(extend=...)` or `shrink`, with the file's other columns.

    `cells` and `encoding` are as for `read_array`. Unlike that, it takes whole numbers for indices only if they
    cannot be mistyped values. If the suite is `outdated`, any column that the model lacks is one of its own, and
    a value that the model lacks is a free cell: that is for `update`. A heading or a total among the rows is then
    left out, with a warning.
    """
    reader = _Reader(str(path), as_spec(model), cells, encoding, outdated=outdated)
    sheet, rows = reader.sheet, reader.levels(to_keep=True)
    filled = reader.filled_rows(rows)
    layout: list[int | OwnColumn] = []
    for position, (column, (texts, codes)) in enumerate(zip(reader.columns, sheet.columns, strict=True)):
        if column is not None:
            layout.append(column)
            continue
        own_cells = list(map(json.loads, texts)) if reader.in_json else texts
        if reader.typed is not None:
            own_cells = [reader.typed.get((position, text), text) for text in texts]
        own = OwnColumn(reader.header[position], own_cells, codes)
        if own.name.strip() or own.filled().any():
            layout.append(own)
            filled |= own.filled()
    left_out = f"the comment on line {sheet.comments[0]}" if sheet.comments else reader.skipped
    if outdated and len(asides := np.flatnonzero(filled & reader.asides(rows))):
        place, more = sheet.place(int(asides[0])), f", as are {len(asides) - 1:,} more" * (len(asides) > 1)
        warnings.warn(f"{place}: this is no test, as it holds no value; it is left out{more}", stacklevel=2)
        filled[asides], left_out = False, left_out or f"the text at {place}"
    layout = [c if isinstance(c, int) else c._replace(codes=c.codes[filled]) for c in layout]
    typed = reader.in_json or reader.typed is not None
    names, with_aliases = reader.model.names, {column for column, _ in reader.model.aliases}
    as_written = {
        names[column]: OwnColumn(
            names[column], list(map(json.loads, texts)) if reader.in_json else texts, codes[filled]
        )
        for column, (texts, codes) in reader.used
        if outdated or column in with_aliases
    }
    style = TextStyle(reader.separator, reader.line_end, _encoding_of(path, encoding))
    return Suite(
        reader.model, rows[filled], Path(path).absolute(), typed, layout, left_out, as_written, style
    )


def _encoding_of(path: str | os.PathLike[str], encoding: str | None) -> str:
    """Excel needs the byte-order mark to know UTF-8."""
    if (encoding := checked_encoding(encoding)) != "utf-8" or not os.path.isfile(path):
        return encoding
    with open(path, "rb") as file:
        return "utf-8-sig" if file.read(3) == codecs.BOM_UTF8 else encoding


def array_text(
    path: str, encoding: str | None, is_header: Callable[[list[str]], bool] = lambda cells: True
) -> tuple[str, dict[tuple[int, str], object] | None, str]:
    """Return a file's text, a workbook's cells that are not text, and what was passed over to get them."""
    if (extension := os.path.splitext(path)[1].lower()) in (".xls", ".xlsb", ".ods", ".numbers"):
        raise InputError(f"{path}: {extension} files are not read; save it as .xlsx or CSV")
    if extension in (".xlsx", ".xlsm"):
        return read_worksheet(path, is_header)
    return read_text(path, limits.MAX_ARRAY_BYTES, encoding=encoding), None, ""


def is_json(path: str | os.PathLike[str], text: str) -> bool:
    opening = re.match(r'\s*(\[\s*(\{\s*"|\]\s*$)|\[\s*\n\s*\[|\[\s*\[.*\]\s*\]\s*$)', text)
    extension = os.path.splitext(path)[1].lower()
    return extension == ".json" or (opening is not None and extension not in (".csv", ".tsv"))


def _loosely(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().strip('"').casefold())


def _unambiguous(pairs: Iterable[tuple[Any, int]]) -> dict[Any, int]:
    found: dict[Any, int] = {}
    for key, number in pairs:
        found[key] = number if found.get(key, number) == number else _UNKNOWN
    return found


class _Spellings:
    """The ways in which a file may give one parameter's values. An exact spelling comes first."""

    def __init__(self, model: ModelSpec, column: int) -> None:
        self.name, self.values = model.names[column], model.values[column]
        texts, aliases = spellings(self.values), aliases_of(model, column)
        self.exact = {text: level for level, text in enumerate(texts)}
        for level, others in aliases.items():
            for alias in others:
                self.exact.setdefault(alias, level)
        self.exact |= {guarded: self.exact[text] for text, guarded in value_guards(texts, aliases).items()}

    @cached_property
    def has_whole_numbers(self) -> bool:
        return any(re.fullmatch(r"[-+]?\d+(\.0*)?", text) for text in self.exact)

    @cached_property
    def _in_json(self) -> dict[str, int]:
        return {json.dumps(json.loads(cell)): level for level, cell in enumerate(json_cells(self.values))}

    @cached_property
    def _loose(self) -> dict[object, int]:
        """Values as spreadsheets and pandas write them back: TRUE, None or nothing, 1.0 for 1."""
        pairs: list[tuple[object, int]] = [(_loosely(text), level) for text, level in self.exact.items()]
        for level, value in enumerate(self.values):
            if value is None:
                pairs += [("none", level), ("", level)]
            elif isinstance(value, int | float | np.number) and not isinstance(value, bool):
                pairs.append((value, level))
        return _unambiguous(pairs)

    def as_value(self, cell: str, in_json: bool = False) -> int:
        if in_json:
            return self._in_json[cell] if cell in self._in_json else self.as_value(spell(json.loads(cell)))
        if cell in self.exact:
            return self.exact[cell]
        if (text := _loosely(cell)) in self._loose:
            return self._loose[text]
        if text in ("", FREE_CELL):
            return FREE
        has_decimal_comma = dialect.decimal_mark([text.partition("e")[0]]) == ","
        try:
            number = float(text.replace(",", ".") if has_decimal_comma else text)
        except ValueError:
            return _UNKNOWN
        return self._loose.get(number, _UNKNOWN) if abs(number) < 2**53 or "e" in text else _UNKNOWN

    def as_either(self, cell: str) -> int:
        return max(self.as_value(cell), self.as_index(cell))

    def as_index(self, cell: str, in_json: bool = False) -> int:
        if (text := _loosely(cell)) in ("", FREE_CELL):
            return FREE
        whole = re.fullmatch(r"([0-9]{1,9})(\.0*)?", text)
        return int(whole[1]) if whole and int(whole[1]) < len(self.values) else _UNKNOWN


class _Reader:
    """A file, split into cells. `columns` has the model's column for each of the sheet's, or None."""

    def __init__(
        self,
        path: str,
        model: ModelSpec,
        cells: str,
        encoding: str | None,
        by_position: bool = False,
        outdated: bool = False,
    ) -> None:
        if cells not in _CELLS:
            raise InputError(f"cells cannot be {cells!r}{suggestion(str(cells), _CELLS)}")
        self.header: Sequence[str] = ()
        # A level list has no names of the user's to match.
        self.is_level_list = all(name == f"p{column}" for column, name in enumerate(model.names))
        self.path, self.model, self.by_position = path, model, by_position or self.is_level_list
        self.spellings = [_Spellings(model, column) for column in range(len(model.names))]
        self.exact_names = model.columns | {
            guarded: model.columns[name] for name, guarded in guards(model.names).items()
        }
        self.loose_names = _unambiguous((_loosely(name), column) for column, name in enumerate(model.names))
        text, self.typed, self.skipped = array_text(
            path, encoding, lambda record: self._names_in(record) >= min(2, len(model.names))
        )
        self.cells, self.in_json, self.outdated = cells, is_json(path, text), outdated
        self.separator, self.line_end = ",", "\r\n" if re.match(r"[^\n]*\r\n", text) else "\n"
        self.columns, self.sheet = self._split(text)
        paired = zip(self.columns, self.sheet.columns, strict=True)
        self.used = [(column, found) for column, found in paired if column is not None]

    def _split(self, text: str) -> tuple[list[int | None], Sheet]:
        if self.in_json:
            names, sheet = json_sheet(
                self.path, text, len(self.model.names), lambda name: self.column(name) != _UNKNOWN
            )
        elif listing := acts_xml_sheet(self.path, text) or configurations_sheet(self.path, text):
            names, sheet = listing
            self.skipped = "what ACTS wrote around the rows"
        else:
            return self._split_delimited(text)
        return self.columns_named(names, self.path), sheet

    def column(self, name: str) -> int:
        return self.exact_names.get(name, self.loose_names.get(_loosely(name), _UNKNOWN))

    def columns_named(self, names: Sequence[str] | None, place: str) -> list[int | None]:
        """Return the model's column for each of the file's, or None for row numbers and remarks."""
        count = len(self.model.names)
        if names is None:
            return list(range(count))
        self.header = names
        columns = [self.column(name) if name.strip() else None for name in names]
        # With every parameter there, no other name is a misspelling.
        if set(columns) >= set(range(count)) or (self.outdated and set(columns) - {None, _UNKNOWN}):
            columns = [None if column == _UNKNOWN else column for column in columns]
        if _UNKNOWN in columns:
            named = [column for column in columns if column is not None]
            # A name of ours in another place shows that the file's order is not the model's.
            in_place = all(column in (position, _UNKNOWN) for position, column in enumerate(named))
            if self.by_position and count == len(named) and (in_place or self.is_level_list):
                self.skipped = "the names in its header"
                positions = iter(range(count))
                return [None if column is None else next(positions) for column in columns]
            absent = [name for column, name in enumerate(self.model.names) if column not in columns]
            if columns.count(_UNKNOWN) > len(absent) and len(absent) < count:  # Some are the user's own.
                raise InputError(f"{place}: the header has no column for {absent[0]!r}")
            self.model.column(names[columns.index(_UNKNOWN)].strip(), place)
        first: dict[int, int] = {}
        for position, column in enumerate(columns):
            if column is not None and first.setdefault(column, position) != position:
                raise InputError(f"{place}: the header names {names[position].strip()} twice")
        return columns

    def _split_delimited(self, text: str) -> tuple[list[int | None], Sheet]:
        separators = _SEPARATORS if self.typed is None else ","
        if (start := dialect.find_start(text, self._rate_by_content, separators)) is None:
            raise InputError(f"{self.path}: the file has no rows")
        separator, quotes = start.separator, dialect.QuoteCheck(self.path)
        for line, record in dialect.records(dialect.lines_of(text), separator, check=quotes):
            if line >= start.line:
                break
            if "".join(record).strip():
                self.skipped = f"the text on line {line}"
        filled = list(filter(str.strip, start.cells))
        numbers = all(re.fullmatch(r"\s*-?[\d.]+\s*", cell) for cell in filled)  # A bad row, not other names.
        if self._names_in(start.cells) < len(filled) and (numbers or self._is_row(start.cells)):
            skip = dialect.first_line((start.line, start.cells)) - 1
            columns = self.columns_named(None, self.path)
        else:
            columns, skip = self.columns_named(start.cells, f"{self.path}:{start.line}"), start.line
        quotes = quotes._replace(hides_rows=lambda record: self._hides_rows(record, columns, separator))
        self.separator = "," if separator == " " else separator
        header = {place: name for place, name in enumerate(self.header) if columns[place] is not None}
        if self._values_in(start.cells, columns) == len(header):  # The names could be a row as well.
            header = {}
        return columns, delimited_sheet(
            text,
            separator,
            skip,
            len(columns),
            quotes,
            lambda record: self._is_comment(record, columns),
            header,
        )

    def _values_in(self, record: list[str], columns: list[int | None]) -> int:
        return sum(
            self.spellings[column].as_either(cell) > FREE
            for column, cell in zip(columns, record, strict=False)
            if column is not None and cell.strip()
        )

    def _is_comment(self, record: list[str], columns: list[int | None]) -> bool:
        """Tell a comment from a row that starts with #, be it an id, a colour, a mistyped one or #N/A."""
        first = record[0].lstrip()
        if not first.startswith("#") or self._values_in(record, columns):
            return False
        known = () if columns[0] is None else self.spellings[columns[0]].exact
        fills_a_row = len(record) == len(columns) and "".join(record[1:]).strip()
        return first.startswith("# ") or not (fills_a_row or any(text.startswith("#") for text in known))

    def _hides_rows(self, record: list[str], columns: list[int | None], separator: str) -> bool:
        """Tell whether a further line of one of the user's own cells has a value for every parameter."""
        own = [cell for column, cell in zip(columns, record, strict=False) if column is None]
        lines = (line.split(separator) for cell in own for line in cell.splitlines()[1:])
        parameters = len(columns) - columns.count(None)
        return any(
            len(line) == len(columns) and self._values_in(line, columns) == parameters for line in lines
        )

    def _rate_by_content(
        self, records: Iterator[dialect.Record], separator: str
    ) -> Iterator[tuple[dialect.Merit, dialect.Record]]:
        """Rate the records down to the first row by the model's names and values."""
        count = len(self.model.names)
        for line, record in islice(records, _RECORDS_ABOVE_HEADER):
            filled = [cell for cell in record if cell.strip()]
            names, is_row = self._names_in(filled), self._is_row(record)
            enough_names = 2 * names > len(filled) or (names > 1 and separator != " ")
            if filled and names == len(filled):
                merit = _NAMES, names
            elif filled and filled[0].startswith("#") and not is_row:
                merit = _COMMENT, 0
            elif (names if self.outdated else enough_names) and not is_row:
                merit = _NAMES, names  # A header with other names too.
            elif len(filled) == count and (count > 1 or is_row) and separator != " ":
                merit = _FULL_WIDTH, -line
            else:
                merit = (_MOSTLY_VALUES, -line) if is_row else (_TEXT, len(filled) if separator != " " else 0)
            if filled or is_row:
                yield merit, (line, record)
            if is_row:
                return

    def _names_in(self, cells: list[str]) -> int:
        return len({self.column(cell) for cell in cells} - {_UNKNOWN})

    def _is_row(self, cells: list[str]) -> bool:
        """Tell whether most of a record's cells are values or indices."""
        known = sum(
            spelling.as_either(cell) > (_UNKNOWN if cell.strip() else FREE)
            for spelling, cell in zip(self.spellings, cells, strict=False)
        )
        return 2 * known >= max(1, min(len(cells), len(self.spellings))) and (
            len(cells) > 1 or len(self.spellings) == 1
        )

    def levels(self, to_keep: bool = False) -> NDArray[np.int16]:
        cells, in_json, used = self.cells, self.in_json, self.used
        if not used:
            raise InputError(f"{self.path}: the file names no parameter")
        readings = {
            kind: [[read(self.spellings[c], cell, in_json) for cell in found.cells] for c, found in used]
            for kind, read in (("values", _Spellings.as_value), ("indices", _Spellings.as_index))
            if cells in ("auto", kind)
        }
        faults = {kind: sum(levels.count(_UNKNOWN) for levels in readings[kind]) for kind in readings}
        kind = min(faults, key=faults.__getitem__)
        if len(faults) == 2 and not any(faults.values()) and readings["values"] != readings["indices"]:
            raise InputError(
                f"{self.path}: the cells could be values or indices, and the rows would differ; "
                f"say which with {option('cells', 'values')} or {option('cells', 'indices')}"
            )
        advice = ""
        # One slip can make whole numbers fit as indices. Only a parameter with other values rules that out.
        if to_keep and cells == "auto" and kind == "indices":
            columns_set = (
                c for (c, _), levels in zip(used, readings[kind], strict=True) if max(levels) > FREE
            )
            if all(self.spellings[column].has_whole_numbers for column in columns_set):
                kind, advice = "values", f" (if the file holds indices, say {option('cells', 'indices')})"
        rows = np.full((len(self.model.names), len(used[0][1].codes)), FREE, np.int16)
        for (column, found), levels in zip(used, readings[kind], strict=True):
            rows[column] = np.array(levels, np.int16)[found.codes]
        if self.outdated:
            rows[rows == _UNKNOWN] = FREE
        elif faults[kind]:
            row, position = np.argwhere(rows[[column for column, _ in used]].T == _UNKNOWN)[0]
            column, found = used[position]
            fault = self._fault(column, found.cells[found.codes[row]], kind)
            raise InputError(f"{self.sheet.place(int(row))}: {fault}{advice}")
        return np.ascontiguousarray(rows.T)

    def filled_rows(self, rows: NDArray[np.int16]) -> NDArray[np.bool_]:
        """Tell rows from a spreadsheet's empty lines. Empty cells are a row if each of them is a value."""
        if FREE not in rows or any(all(map(str.strip, found.cells)) for _, found in self.used):
            return np.ones(len(rows), np.bool_)
        filled = [np.array([bool(cell.strip()) for cell in cells])[codes] for _, (cells, codes) in self.used]
        return np.asarray(np.any(filled, axis=0) | (rows[:, [c for c, _ in self.used]] != FREE).all(axis=1))

    def asides(self, rows: NDArray[np.int16]) -> NDArray[np.bool_]:
        """Tell headings and totals from tests whose values are all gone: they have more blanks than any test."""
        blank = np.array(
            [np.array([not c.strip() for c in cells], bool)[codes] for _, (cells, codes) in self.used]
        )
        is_test = ((rows.T[[column for column, _ in self.used]] != FREE) & ~blank).any(axis=0)
        blanks = blank.sum(axis=0)
        return np.asarray(~is_test & (blanks > blanks[is_test].max(initial=0)))

    def require_every_column(self, rows: NDArray[np.int16]) -> None:
        given = {c for c, found in self.used if "".join(found.cells).strip() or FREE not in rows[:, c]}
        if missing := [repr(name) for column, name in enumerate(self.model.names) if column not in given]:
            raise InputError(
                f"{self.path}: the column is missing or empty for {', '.join(missing):.200}; "
                f"give every parameter its values, or {FREE_CELL} where any will do"
            )

    def _fault(self, column: int, cell: str, kind: str) -> str:
        known = self.spellings[column]
        cell = spell(json.loads(cell)) if self.in_json else cell
        if kind == "indices":
            return f"{known.name} has indices 0 to {len(known.values) - 1}, not {cell!r:.60}"
        return f"{known.name} has no value {cell!r:.60}{suggestion(cell, known.exact)}"

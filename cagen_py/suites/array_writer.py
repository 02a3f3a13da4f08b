"""Array files. Each value is spelt once, with its punctuation; a block of rows is a look-up and a join."""

import codecs
import json
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, cycle
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.spec import ModelSpec
from ..model.values import FREE, spell, spellings
from ..support.errors import InputError, suggestion
from ..support.files import check_not_input, replacing
from .formulas import guard_formula, guards
from .suite import OwnColumn, Suite, TextStyle
lazy from .workbook import check_size, escaped, typed_cell, workbook_bytes

FREE_CELL = "*"
FORMATS = ("csv", "tsv", "json", "xlsx")
_CELLS_PER_BLOCK = 1 << 17  # About a megabyte of text, so memory stays flat whatever the array's size.
_LEAST_ROWS_PER_BLOCK = 128  # Each block costs a step for every column, which wide arrays must spread out.


class _Column(NamedTuple):
    """One column of a file, spelt but not yet quoted."""

    name: str
    cells: list[Any]  # Text, unless it is for a workbook. The one for the code -1 comes first.
    aliases: dict[int, Sequence[str]]
    codes: NDArray[Any]
    guarded: int = 0
    name_guarded: bool = False


def check_output(
    target: str | os.PathLike[str] | BinaryIO | None,
    format: str | None,
    model: ModelSpec | None = None,
    suite: Suite | None = None,
) -> str:
    """Return the format to write. Call it before a long job, to learn early that its result has nowhere to go.

    The target may be no file of `model`. It may be that of `suite`, unless that would lose a title, a comment, or
    the suite's own cells in rows that `shrink` removed or changed. Only a workbook's cells are written back, so
    one with other sheets, formulas, links, formatted cells or notes is not rewritten in place. A text file keeps
    its separator, line ends and encoding.
    """
    extension = ""
    if isinstance(target, str | os.PathLike):
        extension = Path(target).suffix[1:].lower()
        if Path(target).is_dir() or not Path(target).parent.is_dir():
            cause = "it is a folder" if Path(target).is_dir() else "its folder does not exist"
            raise InputError(f"{target}: cannot be written: {cause}")
        if model is not None:
            check_not_input(target, model.files)
        if suite is not None:
            suite.check_rewrite(target)
    if format is None:
        if extension and extension not in FORMATS:
            raise InputError(
                f"{target}: there is no array format for .{extension}; "
                f"end the name in .{', .'.join(FORMATS)}, or say which of these formats to write"
            )
        return extension or "csv"
    if str(format).lower() not in FORMATS:
        raise InputError(f"there is no array format {format!r}{suggestion(str(format), FORMATS)}")
    return format.lower()


def write_array(
    model: ModelSpec,
    rows: NDArray[np.int16],
    target: str | os.PathLike[str] | BinaryIO,
    format: str | None,
    indices: bool,
    header: bool,
    suite: Suite | None = None,
) -> int:
    """Write the rows, and return how many names and values were guarded against being run as formulas."""
    format = check_output(target, format, model, suite)
    if not indices:
        _check_free_cells(model, rows)
    columns = _columns(model, rows, format, indices, suite)
    blocks: Iterable[bytes]
    if format == "xlsx":
        blocks = [_workbook(columns, header)]
    else:
        style = suite.style if suite is not None and suite.is_at(target) else TextStyle()
        errors = "backslashreplace" if style.encoding.startswith("utf") else "strict"
        blocks = codecs.iterencode(_text(columns, format, header, style), style.encoding, errors)
    if isinstance(target, str | os.PathLike):
        try:
            with replacing(target) as scratch, open(scratch, "wb") as file:
                file.writelines(blocks)
        except BrokenPipeError:
            raise
        except UnicodeEncodeError as error:
            sign = error.object[error.start]
            raise InputError(f"{target}: its encoding has no {sign!r}; name another output") from None
        except OSError as error:
            raise InputError(f"{target}: cannot be written: {error.strerror}") from None
    else:
        target.writelines(blocks)
    return sum(column.guarded + (header and column.name_guarded) for column in columns)


def aliases_of(model: ModelSpec, column: int) -> dict[int, Sequence[str]]:
    levels = range(model.levels[column] if model.aliases else 0)
    return {level: model.aliases[column, level] for level in levels if (column, level) in model.aliases}


def value_guards(texts: Sequence[str], aliases: dict[int, Sequence[str]]) -> dict[str, str]:
    return guards([*texts, *chain.from_iterable(aliases.values())])


def json_cells(values: tuple[object, ...]) -> list[str]:
    """Spell one parameter's values in JSON. What JSON cannot hold is given as its text."""
    texts = spellings(values)
    cells = [_json_cell(value, text) for value, text in zip(values, texts, strict=True)]
    return cells if len(set(cells)) == len(cells) else list(map(_json_text, texts))


def _json_cell(value: object, text: str) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return text if math.isfinite(value) else _json_text(text)
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except TypeError, ValueError:
        return _json_text(text)


def _json_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _check_free_cells(model: ModelSpec, rows: NDArray[np.int16]) -> None:
    for column, values in enumerate(model.values):
        if any(isinstance(value, str) and value == FREE_CELL for value in values) and FREE in rows[:, column]:
            raise InputError(
                f"{model.names[column]} has the value {FREE_CELL}, which also marks a free cell; "
                "write indices, or let the free cells be filled"
            )


def _quoted(text: str, separator: str) -> str:
    if not text or text != text.strip() or any(sign in text for sign in (separator, '"', "\n", "\r")):
        return '"' + text.replace('"', '""') + '"'
    return text


def _columns(
    model: ModelSpec, rows: NDArray[np.int16], format: str, indices: bool, suite: Suite | None
) -> list[_Column]:
    """Return the parameters in the model's order, or in the suite's if it has columns of its own."""
    in_json = format == "json"
    names = guards(model.names) if format in ("csv", "tsv") else {}
    parameters = []
    for column, name in enumerate(model.names):
        values = tuple(range(model.levels[column])) if indices else model.values[column]
        aliases = {} if indices else aliases_of(model, column)
        cells: list[Any]
        guarded: dict[str, str] = {}
        if format == "xlsx":
            cells = [FREE_CELL, *map(typed_cell, values, spellings(values), strict=True)]
        elif in_json:
            cells = [_json_text(FREE_CELL), *json_cells(values)]
            aliases = {level: list(map(_json_text, texts)) for level, texts in aliases.items()}
        else:
            guarded = value_guards(texts := spellings(values), aliases)
            cells = [FREE_CELL, *(guarded.get(text, text) for text in texts)]
            aliases = {level: [guarded.get(text, text) for text in texts] for level, texts in aliases.items()}
        parameter = _Column(
            names.get(name, name), cells, aliases, rows[:, column], len(guarded), name in names
        )
        if aliases and suite is not None and name in suite.as_written:
            parameter = _with_the_same_aliases(parameter, model, column, suite.as_written[name])
        parameters.append(parameter)
    if suite is None or not suite.own_columns:
        return parameters
    layout = [*suite.layout, *(column for column in range(len(parameters)) if column not in suite.layout)]
    columns, taken = [], set(model.names)
    for entry in layout:
        if isinstance(entry, int):
            columns.append(parameters[entry])
            continue
        while in_json and entry.name in taken:  # An object cannot hold a key twice.
            entry = entry._replace(name=f"{entry.name}_")
        taken.add(entry.name)
        columns.append(_own_column(entry, format, suite.in_json))
    return columns


def _with_the_same_aliases(parameter: _Column, model: ModelSpec, column: int, written: OwnColumn) -> _Column:
    """Give each spelling in a suite a cell of its own, so that only new rows take their turn at the aliases."""
    cells, codes = list(parameter.cells), parameter.codes.astype(np.int32)
    for level, aliases in parameter.aliases.items():
        texts = [spell(model.values[column][level]), *model.aliases[column, level]]
        for text, cell in zip(texts, [cells[level + 1], *aliases], strict=True):
            spelt_so = [code for code, found in enumerate(written.cells) if spell(found) in (text, cell)]
            codes[(parameter.codes == level) & np.isin(written.codes, spelt_so)] = len(cells) - 1
            cells.append(cell)
    return parameter._replace(cells=cells, codes=codes)


def _own_column(column: OwnColumn, format: str, typed: bool) -> _Column:
    """`typed` says that the cells come from JSON or a workbook, where text is never a formula."""
    cells = [None, *column.cells]
    if format == "json":
        spelt = [json.dumps(cell, ensure_ascii=False, default=str) for cell in cells]
        return _Column(column.name, spelt, {}, column.codes)
    if format == "xlsx":
        plain = [
            spell(cell) if isinstance(cell, list | dict) else None if cell == "" else cell for cell in cells
        ]
        return _Column(column.name, plain, {}, column.codes)
    texts = ["" if cell is None else spell(cell) for cell in cells]
    if not typed:  # A formula that was in a CSV already is the user's own.
        return _Column(column.name, texts, {}, column.codes)
    name, safe = guard_formula(column.name), list(map(guard_formula, texts))
    return _Column(name, safe, {}, column.codes, len(guards(texts)), name != column.name)


def _workbook(columns: list[_Column], header: bool) -> bytes:
    check_size(len(columns[0].codes) + header, len(columns))
    table = []
    for column in columns:
        turns = [
            cycle(map(escaped, [cell, *column.aliases.get(n, ())])) for n, cell in enumerate(column.cells, -1)
        ]
        table.append(
            [escaped(column.name)] * header + [next(turns[code + 1]) for code in column.codes.tolist()]
        )
    return workbook_bytes(zip(*table, strict=True), header)


def _text(columns: list[_Column], format: str, header: bool, style: TextStyle) -> Iterator[str]:
    separator = "\t" if format == "tsv" else style.separator
    last = len(columns) - 1

    def punctuated(position: int, cell: str) -> str:
        if format != "json":
            bare = not cell and not columns[position].cells[0]  # Only a parameter has the value "".
            return ("" if bare else _quoted(cell, separator)) + (
                style.line_end if position == last else separator
            )
        opening, closing = "{}" if header else "[]"
        key = f"{_json_text(columns[position].name)}: " if header else ""
        return (", " if position else f",\n{opening}") + key + cell + (closing if position == last else "")

    table: list[str] = []
    starts = []  # Where each column's level 0 is in the table. Its free cell comes just before.
    rotations = {}
    for position, column in enumerate(columns):
        starts.append(len(table) + 1)
        table += [punctuated(position, cell) for cell in column.cells]
        for level, aliases in column.aliases.items():
            code = starts[-1] + level
            rotations[position, code] = np.array([code, *range(len(table), len(table) + len(aliases))])
            table += [punctuated(position, alias) for alias in aliases]

    if format == "json":
        yield "["
    elif header:
        yield "".join(punctuated(position, column.name) for position, column in enumerate(columns))
    lookup, offsets = np.array(table, dtype=object), np.array(starts)
    step = max(_CELLS_PER_BLOCK // len(starts), _LEAST_ROWS_PER_BLOCK)
    for start in range(0, len(columns[0].codes), step):
        codes = np.stack([column.codes[start : start + step] for column in columns], axis=1) + offsets
        for (position, code), rotation in rotations.items():
            uses = np.flatnonzero(codes[:, position] == code)
            codes[uses, position] = np.resize(rotation, len(uses))
            rotations[position, code] = np.roll(rotation, -len(uses))
        text = "".join(lookup[codes].ravel().tolist())
        yield text[1:] if format == "json" and start == 0 else text
    if format == "json":
        yield "\n]\n"

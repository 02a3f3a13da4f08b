"""A suite that has no model: each column is a parameter, and its cells are the values."""

import json
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ..formats import FORMATS
from ..model.spec import ModelSpec
from ..model.values import FREE, Cells, identity
from ..support import dialect, limits
from ..support.errors import InputError, option, suggestion
from .array_cells import Column, acts_xml_sheet, configurations_sheet, delimited_sheet, json_sheet
from .array_reader import array_text, is_json
from .array_writer import FREE_CELL
from .python_rows import python_columns
from .suite import MARK_COLUMN

_SAMPLE = 40  # Records in which the table must begin.
_FEW_ROWS = 4  # In so few, all the cells of a parameter may well differ.
# `verify MODEL` is a likely slip. A model in PICT's or ACTS's text form could pass for a table.
_MODEL_EXTENSIONS = {one for format in FORMATS.values() for one in format.extensions} - {".json"}
_MODEL_OPENING = re.compile(r"(\s*+(#|--).*+)*+\s*+(\[System\]|([\w ]++:.*+\s++){2})")
_NUMBER = re.compile(r"\s*(-?[\d.]+|\*)\s*")


def implied_model(suite: Any, ignore: Iterable[str], encoding: str | None) -> tuple[ModelSpec, Cells]:
    """Return the model of the values that the suite holds, and its rows. An empty cell or `*` is free."""
    if isinstance(suite, str | os.PathLike):
        place, (names, columns) = str(suite), _file_columns(str(suite), encoding)
    else:
        place, found = "the suite", python_columns(suite)
        names, columns = [one.name for one in found], [Column(one.cells, one.codes) for one in found]
    ignored = [ignore] if isinstance(ignore, str) else list(ignore)
    for name in set(ignored) - set(names):
        raise InputError(f"{place}: there is no column {name!r} to ignore{suggestion(str(name), names)}")
    kept = [
        (n, _without_blanks(c))
        for n, c in zip(names, columns, strict=True)
        if n not in (*ignored, "", MARK_COLUMN)
    ]
    for name, count in Counter(name for name, _ in kept).items():
        if count > 1:
            raise InputError(f"{place}: the header names {name} twice")
    parameters = {name: column for name, column in kept if column.cells}
    if not parameters:
        raise InputError(f"{place}: there are no values")
    filled = np.any([codes != FREE for _, codes in parameters.values()], axis=0)
    ids = [n for n, (values, codes) in parameters.items() if len(values) == (codes != FREE).sum() > _FEW_ROWS]
    if ids and len(ids) < len(parameters):
        warnings.warn(f"left out, as no two rows have the same value: {', '.join(ids):.200}", stacklevel=3)
        parameters = {name: column for name, column in parameters.items() if name not in ids}
    for name, (values, _) in parameters.items():
        if len(values) > limits.MAX_LEVELS:
            raise InputError(
                f"{place}: {name} has more than the limit of {limits.MAX_LEVELS:,} values; "
                f"leave it out with {option('ignore', [name])}"
            )
        spellings = Counter(value.casefold() for value in values if isinstance(value, str))
        if twins := [repr(v) for v in values if isinstance(v, str) and spellings[v.casefold()] > 1]:
            warnings.warn(f"{name}: {', '.join(twins):.100} count as different values", stacklevel=3)
    rows = np.stack([codes[filled] for _, codes in parameters.values()], axis=1)
    return ModelSpec({name: values for name, (values, _) in parameters.items()}), rows.astype(np.int16)


def _without_blanks(column: Column) -> Column:
    values: dict[object, tuple[int, object]] = {}
    levels = []
    for cell in column.cells:
        value = cell.strip() if isinstance(cell, str) else cell
        is_free = isinstance(value, str) and value in ("", FREE_CELL)
        levels.append(FREE if is_free else values.setdefault(identity(value), (len(values), value))[0])
    return Column([value for _, value in values.values()], np.array([*levels, FREE], np.int32)[column.codes])


def _file_columns(path: str, encoding: str | None) -> tuple[Sequence[str], list[Column]]:
    text, typed, _ = array_text(path, encoding)
    extension = os.path.splitext(path)[1].lower()
    if extension in _MODEL_EXTENSIONS or (extension not in (".csv", ".tsv") and _MODEL_OPENING.match(text)):
        raise InputError(f"{path}: this is a model; give the array to check after it")
    if is_json(path, text):
        names, sheet = json_sheet(path, text, _first_width(text), lambda _: True)
        columns = [Column(list(map(json.loads, cells)), codes) for cells, codes in sheet.columns]
    elif listing := acts_xml_sheet(path, text) or configurations_sheet(path, text):
        names, columns = listing[0], listing[1].columns
    else:
        names, columns = _delimited_columns(
            path, text, "," if typed is not None else f"{dialect.SEPARATORS} "
        )
    return [f"p{n}" for n in range(len(columns))] if names is None else [n.strip() for n in names], columns


def _first_width(text: str) -> int:
    """Return the length of the first row of a JSON array. `json_sheet` names any fault."""
    try:
        return len(json.JSONDecoder().raw_decode(text.lstrip()[1:].lstrip())[0])
    except ValueError, TypeError, RecursionError:
        return 0


def _delimited_columns(path: str, text: str, separators: str) -> tuple[list[str] | None, list[Column]]:
    if (start := dialect.find_start(text, _rate_by_shape, separators)) is None:
        raise InputError(f"{path}: the file has no rows")
    quotes, width = dialect.QuoteCheck(path), len(start.cells)
    header = dict(enumerate(start.cells)) if width > 1 else {}
    columns = delimited_sheet(text, start.separator, start.line, width, quotes, _is_comment, header).columns
    # A header is not all numbers, and its names are not found again below it.
    cells = [(cell, column.cells) for cell, column in zip(start.cells, columns, strict=True) if cell.strip()]
    if all(_NUMBER.fullmatch(cell) for cell, _ in cells) or 2 * sum(c in below for c, below in cells) > len(
        cells
    ):
        skip = dialect.first_line((start.line, start.cells)) - 1
        return None, delimited_sheet(text, start.separator, skip, width, quotes, _is_comment, {}).columns
    return start.cells, columns


def _is_comment(record: list[str]) -> bool:
    return record[0].startswith("# ") or (record[0].startswith("#") and len(record) == 1)


def _rate_by_shape(
    records: Iterator[dialect.Record], separator: str
) -> Iterator[tuple[dialect.Merit, dialect.Record]]:
    """The table has the commonest width, and begins where more than half of the cells in use are filled."""
    sample = [r for r in islice(records, _SAMPLE) if "".join(r[1]).strip() and not _is_comment(r[1])]
    if not sample or (separator == " " and not all(_NUMBER.fullmatch(c) for c in sample[-1][1] if c)):
        return
    width, agreeing = Counter(len(cells) for _, cells in reversed(sample)).most_common(1)[0]
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in sample]
    for record, count in zip(sample, filled, strict=True):
        if len(record[1]) >= min(width, max(filled)) and 2 * count > min(width, max(filled)):
            yield (width > 1, agreeing, width), record
            return

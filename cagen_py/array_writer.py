"""Array files. Each value is spelt once, with its punctuation; a block of rows is a look-up and a join."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, suggestion
from .files import replacing
from .model import Model
from .values import FREE, spellings

FREE_CELL = "*"
FORMATS = ("csv", "tsv", "json")
_CELLS_PER_BLOCK = 1 << 17


def check_output(target: str | os.PathLike[str] | BinaryIO | None, format: str | None) -> str:
    """Return the format to write. Call it before a long job, to learn early that its result has nowhere to go."""
    extension = ""
    if isinstance(target, str | os.PathLike):
        extension = Path(target).suffix[1:].lower()
        if Path(target).is_dir() or not Path(target).parent.is_dir():
            cause = "it is a folder" if Path(target).is_dir() else "its folder does not exist"
            raise InputError(f"{target}: cannot be written: {cause}")
    if format is None:
        return extension if extension in FORMATS else "csv"
    if str(format).lower() not in FORMATS:
        raise InputError(f"there is no array format {format!r}{suggestion(str(format), FORMATS)}")
    return format.lower()


def write_array(
    model: Model,
    rows: NDArray[np.int16],
    target: str | os.PathLike[str] | BinaryIO,
    format: str | None,
    indices: bool,
    header: bool,
) -> None:
    format = check_output(target, format)
    if not indices:
        _check_free_cells(model, rows)
    blocks = (text.encode(errors="backslashreplace") for text in _text(model, rows, format, indices, header))
    if not isinstance(target, str | os.PathLike):
        target.writelines(blocks)
        return
    try:
        with replacing(target) as scratch, open(scratch, "wb") as file:
            file.writelines(blocks)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}") from None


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
    except (TypeError, ValueError):
        return _json_text(text)


def _json_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _check_free_cells(model: Model, rows: NDArray[np.int16]) -> None:
    for column, values in enumerate(model.values):
        if any(isinstance(value, str) and value == FREE_CELL for value in values) and FREE in rows[:, column]:
            raise InputError(
                f"{model.names[column]} has the value {FREE_CELL}, which also marks a free cell; "
                "write indices, or let the free cells be filled"
            )


def _quoted(text: str, delimiter: str) -> str:
    if not text or text != text.strip() or any(sign in text for sign in (delimiter, '"', "\n", "\r")):
        return '"' + text.replace('"', '""') + '"'
    return text


def _text(model: Model, rows: NDArray[np.int16], format: str, indices: bool, header: bool) -> Iterator[str]:
    delimiter = "\t" if format == "tsv" else ","
    last = len(model.names) - 1

    def punctuated(column: int, cell: str) -> str:
        if format != "json":
            return _quoted(cell, delimiter) + ("\n" if column == last else delimiter)
        opening, closing = "{}" if header else "[]"
        key = f"{_json_text(model.names[column])}: " if header else ""
        return (", " if column else f",\n{opening}") + key + cell + (closing if column == last else "")

    spell_text = _json_text if format == "json" else str
    table: list[str] = []
    starts = []  # Where each column's level 0 is in the table. Its free cell comes just before.
    for column, values in enumerate(model.values):
        cells = (json_cells if format == "json" else spellings)(
            tuple(range(len(values))) if indices else values
        )
        starts.append(len(table) + 1)
        table += [punctuated(column, cell) for cell in (spell_text(FREE_CELL), *cells)]
    rotations = {}
    for (column, level), aliases in ({} if indices else model.aliases).items():
        code = starts[column] + level
        rotations[column, code] = np.array([code, *range(len(table), len(table) + len(aliases))])
        table += [punctuated(column, spell_text(alias)) for alias in aliases]

    if format == "json":
        yield "["
    elif header:
        yield "".join(punctuated(column, name) for column, name in enumerate(model.names))
    lookup, offsets = np.array(table, dtype=object), np.array(starts)
    step = _CELLS_PER_BLOCK // len(starts) + 1
    for start in range(0, len(rows), step):
        codes = rows[start : start + step] + offsets
        for (column, code), rotation in rotations.items():
            uses = np.flatnonzero(codes[:, column] == code)
            codes[uses, column] = np.resize(rotation, len(uses))
            rotations[column, code] = np.roll(rotation, -len(uses))
        text = "".join(lookup[codes].ravel().tolist())
        yield text[1:] if format == "json" and start == 0 else text
    if format == "json":
        yield "\n]\n"

"""From the rows that a program holds to the matrix that a model takes.

It gives what `read_batches` and `Preparation.transform` give, but takes all plain numbers at once, and leaves to
those only the columns that need them. `batches` yields values (numbers as they are, categories as codes), and
`prepare` makes the matrix of any block of them, so that threads can share that work.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from cagen_py.support.errors import InputError

from .column_types import ColumnType, for_new_file
from .plain_cells import NUMBER_TYPES, UNSEEN, cell_reader
from .preparation import Matrix, Preparation, as_float32, rank_among
from .reading import read_batches
from .sources import Source, open_source
from .unseen import Unseen

Values = NDArray[Any]
Record = Mapping[Any, Any]

_BATCH_CELLS, _BATCH_ROWS = 1 << 24, 1 << 17
_FEW_CELLS = 1000  # Of a frame's column, up to which Python reads them sooner than Arrow.
_LEAST_UNSEEN = 10  # A service would otherwise warn of every row that has a new category.
_SURROGATE = re.compile("[\ud800-\udfff]")  # What Python makes of a file name's undecodable bytes.
_ROWS, _FRAME = "the rows", "the data frame"


def find_columns(source: Source, names: Sequence[str]) -> list[int]:
    """Return the positions of the columns that a model needs."""
    positions: dict[str | None, int] = {name: position for position, name in enumerate(source.names)}
    found = [name if name in positions else source.find(name) for name in names]
    if missing := [name for name, spelled in zip(names, found, strict=True) if spelled is None]:
        listed = ", ".join(map(repr, missing[:8])) + (", ..." if len(missing) > 8 else "")
        raise InputError(
            f"{source.label}: {len(missing)} column(s) that the model needs are missing: {listed}"
        )
    return [positions[name] for name in found]


@lru_cache(maxsize=8)
def _positions(given: tuple[Any, ...], names: tuple[str, ...]) -> list[int]:
    source = open_source(pd.DataFrame(columns=list(map(str, given))))
    source.label = _FRAME
    return find_columns(source, names)


def as_rows(data: Any) -> Any:
    """Return a list of mappings, a data frame, a two-dimensional array or a sparse matrix."""
    if isinstance(data, Mapping):
        return [data]
    if isinstance(data, list | tuple) and (not data or isinstance(data[0], Mapping)):
        for number, row in enumerate(data):
            if not isinstance(row, Mapping):
                raise InputError(f"row {number} is of type {type(row).__name__}, among dicts")
        return data
    if isinstance(data, pd.Series):
        return [data.to_dict()]
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "to_pandas"):  # As an array, a table of Arrow or Polars would lose its names.
        return as_rows(data.to_pandas())
    if isinstance(data, list | tuple):
        data = np.array(data, object)
    elif not isinstance(data, np.ndarray) and not sparse.issparse(data):
        advice = "; hpo.predict reads files" if isinstance(data, str) or hasattr(data, "__fspath__") else ""
        raise InputError(
            "rows are a data frame, an array, a sparse matrix, a dict or a list of dicts, "
            f"not {type(data).__name__}{advice}"
        )
    if data.dtype.names:
        return pd.DataFrame(data)
    if data.ndim != 2:
        raise InputError(
            f"the array has shape {data.shape}, and needs rows of equal length; one row is written [row]"
        )
    if data.dtype.kind == "c":
        raise InputError("the array holds complex numbers")
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(float if data.dtype.kind in "biuf" else object), np.nan)
    return data if sparse.issparse(data) else np.asarray(data)


def check_width(rows: Any, width: int) -> None:
    if rows.shape[1] != width:
        raise InputError(
            f"the {'sparse matrix' if sparse.issparse(rows) else 'array'} has {rows.shape[1]:,} columns, "
            f"and the model takes the {width:,} of its feature_names_in_, in that order"
        )


class Doubts:
    """What the user should hear of the cells of one call."""

    def __init__(self, preparation: Preparation, label: str) -> None:
        self.unseen, self.strays = Unseen(preparation, label), dict[str, str]()

    def notes(self) -> list[str]:
        return [*self.strays.values(), *self.unseen.notes(_LEAST_UNSEEN)]


class RowReader:
    def __init__(self, types: Mapping[str, ColumnType], preparation: Preparation) -> None:
        self.types, self.preparation, self.names = types, preparation, tuple(types)
        self._types = {name: for_new_file(known, None, None) for name, known in types.items()}
        self._cell_readers = {
            name: cell_reader(known, preparation.categories.get(name, []))
            for name, known in self._types.items()
        }
        self._place = place = {name: position for position, name in enumerate(preparation.columns)}
        self._numbers = [name for name, known in types.items() if not known.needs_words]
        self._words = [name for name, known in types.items() if known.needs_words]
        self._number_places = np.array([place[name] for name in self._numbers], np.intp)
        self._is_as_given = not self._words and list(types) == preparation.columns
        self._get_numbers = itemgetter(*self._numbers) if len(self._numbers) > 1 else None
        self._batch_rows = min(_BATCH_ROWS, _BATCH_CELLS // max(len(types), len(place)) + 1)
        self._knots = [
            (place[name], np.array(knots), np.arange(len(knots), dtype=np.float64))
            for name, knots in preparation.ranks.items()
        ]
        self._medians = np.array([preparation.medians.get(name, np.nan) for name in place], np.float32)
        self._scales = np.array([preparation.scales.get(name, (0, 1)) for name in place], np.float64).T

    @property
    def width(self) -> int:
        return len(self.names)

    def prepare(self, values: Values) -> Matrix:
        if values.dtype != np.float32:
            values = values.astype(np.float64, copy=False)
        matrix = as_float32(values, "C")
        for place, knots, ranks in self._knots:
            matrix[:, place] = rank_among(values[:, place], knots, ranks)
        if self.preparation.medians:
            matrix = np.where(np.isnan(matrix), self._medians, matrix)
        if self.preparation.scales:
            matrix = as_float32((matrix - self._scales[0]) / self._scales[1])
        return matrix

    def doubts(self, rows: Any) -> Doubts:
        return Doubts(self.preparation, _FRAME if isinstance(rows, pd.DataFrame) else _ROWS)

    def batches(self, rows: Any, doubts: Doubts) -> Iterator[Values]:
        """Yield the values of what `as_rows` returned."""
        step = self._batch_rows
        if isinstance(rows, list | tuple):
            for start in range(0, len(rows), step):
                yield self._from_records(rows[start : start + step], start, doubts)
        elif isinstance(rows, pd.DataFrame):
            positions = self._positions_in(rows)
            for start in range(0, len(rows), step):
                yield self._from_frame(rows.iloc[start : start + step], positions, doubts)
        else:
            check_width(rows, self.width)
            rows = rows.tocsr() if sparse.issparse(rows) else rows
            for start in range(0, rows.shape[0], step):
                batch = rows[start : start + step]
                batch = batch.toarray() if sparse.issparse(batch) else batch
                if self._is_as_given and batch.dtype.kind in "biuf":
                    yield batch
                else:
                    yield self._from_frame(pd.DataFrame(batch).infer_objects(), range(self.width), doubts)

    def _positions_in(self, frame: pd.DataFrame) -> Sequence[int]:
        is_array = frame.columns.equals(pd.RangeIndex(self.width)) and not "".join(self.names).isdigit()
        return range(self.width) if is_array else _positions(tuple(frame.columns.tolist()), self.names)

    def _from_frame(self, frame: pd.DataFrame, positions: Sequence[int], doubts: Doubts) -> Values:
        where, dtypes = dict(zip(self.names, positions, strict=True)), frame.dtypes.tolist()
        plain = {name: where.pop(name) for name in self._numbers if dtypes[where[name]].kind in "biuf"}
        numbers = frame.take(list(plain.values()), axis=1).to_numpy(np.float64)
        if self._is_as_given and not where:
            return numbers
        values = np.empty((len(frame), len(self._place)), order="F")
        values[:, [self._place[name] for name in plain]] = numbers
        columns = {name: frame.iloc[:, position] for name, position in where.items()}
        if len(frame) <= _FEW_CELLS:
            columns = {
                name: column
                for name, column in columns.items()
                if not self._read_cells(name, column.tolist(), values, doubts)
            }
        self._read_columns(columns, values, doubts)
        return values

    def _from_records(self, rows: Sequence[Record], start: int, doubts: Doubts) -> Values:
        try:
            numbers, cells = self._cells_of(rows)
        except KeyError:
            numbers, cells = self._cells_of([self._respelled(row, n) for n, row in enumerate(rows, start)])
        values = np.empty((len(rows), len(self._place)))
        if not self._took_numbers(numbers, values):
            odd = {n for row in numbers for n, cell in enumerate(row) if type(cell) not in NUMBER_TYPES}
            others = [[None if n in odd else cell for n, cell in enumerate(row)] for row in numbers]
            for n in sorted(odd) if self._took_numbers(others, values) else range(len(self._numbers)):
                cells[self._numbers[n]] = [row[n] for row in numbers]
        columns = {
            name: self._as_column(name, own)
            for name, own in cells.items()
            if not self._read_cells(name, own, values, doubts)
        }
        self._read_columns(columns, values, doubts)
        return values

    def _cells_of(self, rows: Sequence[Record]) -> tuple[list[Sequence[Any]], dict[str, list[Any]]]:
        """Return each row's cells of plain numbers, and each other column's cells."""
        get = self._get_numbers or (lambda row: [row[name] for name in self._numbers])
        return list(map(get, rows)), {name: [row[name] for row in rows] for name in self._words}

    def _respelled(self, row: Record, number: int) -> Record:
        try:
            positions, cells = _positions(tuple(row), self.names), list(row.values())
        except InputError as error:
            raise InputError(str(error).replace(_FRAME, f"row {number}", 1)) from None
        return {name: cells[position] for name, position in zip(self.names, positions, strict=True)}

    def _took_numbers(self, rows: Sequence[Sequence[Any]], values: Values) -> bool:
        if NUMBER_TYPES.issuperset(map(type, chain.from_iterable(rows))):
            with suppress(OverflowError):  # Python's integers have no end.
                values[:, self._number_places] = np.array(rows, np.float64)
                return True
        return False

    def _as_column(self, name: str, cells: list[Any]) -> pd.Series[Any]:
        for cell in cells:
            if not pd.api.types.is_scalar(cell):
                raise InputError(
                    f"{_ROWS}: column {name!r} holds a {type(cell).__name__}, not a single value"
                )
            if isinstance(cell, str) and _SURROGATE.search(cell):
                raise InputError(f"{_ROWS}: column {name!r} holds {cell!r:.40}, which is not valid Unicode")
        # Beside a gap, pandas would make floats of integers, and lose the last digits of long ones.
        return pd.Series(cells, dtype=object if any(map(pd.api.types.is_integer, cells)) else None)

    def _read_cells(self, name: str, cells: list[Any], values: Values, doubts: Doubts) -> bool:
        """Fill in a column's features, if all its cells are plain."""
        found: list[Any] = list(map(self._cell_readers[name], cells))
        if None in found:
            return False
        for feature, own in zip(self._types[name].feature_names(name), zip(*found, strict=True), strict=True):
            if feature in self._place:
                values[:, self._place[feature]] = own
        if len(cells) >= _LEAST_UNSEEN and name in self.preparation.categories:
            new = [cell for cell, one in zip(cells, found, strict=True) if one is UNSEEN]
            known = sum(code == code for (code,) in found)
            doubts.unseen.add(name, known + len(new), len(new), new and new[0])
        return True

    def _read_columns(self, columns: Mapping[str, pd.Series[Any]], values: Values, doubts: Doubts) -> None:
        if not columns:
            return
        source = open_source(
            pd.DataFrame({name: one.reset_index(drop=True) for name, one in columns.items()})
        )
        source.label, start = doubts.unseen.label, 0
        for features in read_batches(source, {name: self._types[name] for name in columns}, doubts.strays):
            doubts.unseen.count(features)
            rows = slice(start, start := start + len(features))
            for name in self._place.keys() & set(features):
                values[rows, self._place[name]] = self.preparation.values(features, name)

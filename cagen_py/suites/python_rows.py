"""Turns rows, in whichever form Python code has them, into level indices."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from ..model.spec import ModelSpec
from ..model.values import FREE, Cells, identity
from ..support.errors import InputError
from .array import CoveringArray
from .suite import OwnColumn, Suite

Rows = CoveringArray | np.ndarray | Iterable[Mapping[str, Any]] | Iterable[Sequence[Any]]


def as_levels(rows: Rows | Suite, model: ModelSpec) -> Cells:
    """A NumPy array of integers holds level indices. Anything else holds values."""
    if isinstance(rows, CoveringArray | Suite) and _same_parameters(rows.model, model):
        return rows.indices
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "iu":
        return model.checked_levels(rows)
    if hasattr(rows, "itertuples") and hasattr(rows, "columns"):
        rows = _frame_rows(rows, model)
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise InputError("expected a list of rows; use read_array() for a file")
    known = [{identity(value): level for level, value in enumerate(values)} for values in model.values]
    table = []
    for number, row in enumerate(rows, 1):
        place = f"row {number}"
        if isinstance(row, Mapping):
            cells = [(model.column(name, place), value) for name, value in row.items()]
        elif isinstance(row, Sequence | np.ndarray) and not isinstance(row, str) and len(row) == len(known):
            cells = list(enumerate(row))
        else:
            raise InputError(f"{place}: expected a dict, or a list of {len(known)} values")
        levels = [FREE] * len(known)
        for column, value in cells:
            level = known[column].get(identity(value))
            levels[column] = model.level(column, value, place) if level is None else level
        table.append(levels)
    return np.array(table, np.int16).reshape(len(table), len(known))


def _frame_rows(frame: Any, model: ModelSpec | None) -> list[dict[str, Any]]:
    """`pd.NA` is a free cell, as in `to_frame`. pandas reads `None` back as NaN."""
    nan = identity(float("nan"))
    parameters = () if model is None else zip(model.names, model.values, strict=True)
    with_nan = {name for name, values in parameters if nan in map(identity, values)}
    return [
        {
            name: None if name not in with_nan and identity(value) == nan else value
            for name, value in zip(frame.columns, row, strict=True)
            if value is not pd.NA
        }
        for row in frame.itertuples(index=False, name=None)
    ]


def python_columns(rows: Rows) -> list[OwnColumn]:
    """Return the columns of rows whose model is not known. A cell that a row leaves out has the code -1."""
    if isinstance(rows, CoveringArray):
        model = rows.model
        columns = list(map(OwnColumn, model.names, map(list, model.values), rows.indices.T, strict=True))
        layout = () if rows.suite is None else rows.suite.layout
        placed = [columns[entry] if isinstance(entry, int) else entry for entry in layout]
        return placed + [column for place, column in enumerate(columns) if place not in layout]
    if hasattr(rows, "itertuples") and hasattr(rows, "columns"):
        rows = _frame_rows(rows, None)
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise InputError("expected a file, or a list of rows")
    table, found = list(rows), dict[str, tuple[dict[object, tuple[int, object]], NDArray[np.int32]]]()
    for r, row in enumerate(table):
        if isinstance(row, str) or not isinstance(row, Mapping | Sequence | np.ndarray):
            raise InputError(f"row {r + 1}: expected a dict, or a list of values")
        for name, value in (
            row.items() if isinstance(row, Mapping) else ((f"p{c}", v) for c, v in enumerate(row))
        ):
            if (name := str(name)) not in found:
                found[name] = {}, np.full(len(table), -1, np.int32)
            values, codes = found[name]
            codes[r] = values.setdefault(identity(value), (len(values), value))[0]
    if not found:
        raise InputError("the suite has no rows")
    return [
        OwnColumn(name, [v for _, v in values.values()], codes) for name, (values, codes) in found.items()
    ]


def matching_rows(cells: Cells, levels: Sequence[int]) -> NDArray[np.bool_]:
    """Tell which rows hold all the set cells of a partial row."""
    wanted = np.array(levels)
    return np.asarray(((cells == wanted) | (wanted == FREE)).all(axis=1))


def _same_parameters(one: ModelSpec, other: ModelSpec) -> bool:
    return one.names == other.names and (
        one.values is other.values or identity(one.values) == identity(other.values)
    )

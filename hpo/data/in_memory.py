"""scikit-learn's `X` and `y`, and any groups, times or weights beside them, as one frame with named columns."""

import os
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cagen_py.support.errors import InputError, option

from .preparation import as_csr
from .sources import Data

Features = Any  # A file, a data frame, an array, a list of rows or a SciPy sparse matrix.
Values = Any  # A column's name, or a value for each row.

MAX_SPARSE_COLUMNS = 1 << 22  # Four times the default of scikit-learn's hashers.


class Given(NamedTuple):
    data: Data | None
    columns: dict[str, str]  # By option: the column that it names, or that holds its values.
    numbers: pd.DataFrame | None = None  # An array's columns. They are features as they stand.
    sparse: Any = None  # CSR without explicit zeros. The frame then has only the options' columns.
    has_classes: bool = False  # Whether the labels were declared as categories.


def position_names(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


def as_given(data: Features, values: Mapping[str, Values]) -> Given:
    """`values` has what was given for the options that name a column."""
    columns = {role: one for role, one in values.items() if isinstance(one, str)}
    vectors = {role: one for role, one in values.items() if one is not None and role not in columns}
    if data is None or isinstance(data, str | os.PathLike):
        if vectors:
            raise InputError(
                f"{option(next(iter(vectors)))} must name a column, unless the data is in memory"
            )
        return Given(data, columns)
    numbers = sparse = None
    if isinstance(data, pd.DataFrame):
        frame = data.copy(deep=False)
    elif "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
        sparse = _sparse(data)
        frame = pd.DataFrame(index=range(sparse.shape[0]))
    else:
        frame = _frame(data)
        is_numeric = isinstance(data, np.ndarray | list | tuple) and {t.kind for t in frame.dtypes} <= {
            *"biuf"
        }
        numbers = frame.copy(deep=False) if is_numeric else None
    if "target" not in columns and "target" not in vectors and not isinstance(data, pd.DataFrame):
        raise InputError(f"give the labels as {option('target')}, one for each row")
    for role, given in vectors.items():
        vector = _vector(given, role, len(frame))
        name = vector.name if isinstance(vector.name, str) and vector.name.strip() else role
        if role == "target" and name == vector.name and name in frame:
            if not frame[name].reset_index(drop=True).equals(vector):
                raise InputError(
                    f"the data has a column {name!r}, as the labels are named, and it may give them away; "
                    "leave it out, or rename the labels"
                )
        else:
            while name in frame:
                name += "_"
            frame[name] = vector.array
        columns[role] = name
    labels: Any = frame.get(columns.get("target", ""))
    has_classes = isinstance(labels, pd.Series) and isinstance(labels.dtype, pd.CategoricalDtype)
    if (
        has_classes and (kind := labels.cat.categories.dtype.kind) in "iub"
    ):  # Or they would come back as text.
        frame[columns["target"]] = labels.astype("boolean" if kind == "b" else "Int64")
    return Given(frame, columns, numbers, sparse, has_classes)


def _frame(data: Any) -> pd.DataFrame:
    if isinstance(data, Mapping) or not hasattr(data, "__len__"):
        raise InputError(
            f"{option('data')} must be a file, a data frame, an array or a sparse matrix, not {type(data).__name__}"
        )
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        return pd.DataFrame(data)
    array = np.asarray(data, object if isinstance(data, list | tuple) else None)
    if array.ndim != 2 or not array.size:
        raise InputError(
            f"{option('data')} must have rows of equally many columns, not the shape {array.shape}"
        )
    names = getattr(data, "columns", position_names(array.shape[1]))
    return pd.DataFrame(array, columns=names, copy=False).infer_objects()


def _sparse(data: Any) -> Any:
    if data.ndim != 2 or not 0 < data.shape[1] <= MAX_SPARSE_COLUMNS or data.dtype.kind not in "biuf":
        raise InputError(
            f"a sparse matrix must hold real numbers in 1 to {MAX_SPARSE_COLUMNS:,} columns, "
            f"not {data.dtype} in the shape {data.shape}"
        )
    return as_csr(data)


def _vector(given: Any, role: str, rows: int) -> pd.Series[Any]:
    """Values go by position, as in scikit-learn, and not by index."""
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if not isinstance(given, pd.Series | pd.Categorical | pd.Index):
        given = np.asarray(given, object if isinstance(given, list | tuple) else None)
        given = given[:, 0] if given.shape[1:] == (1,) else given
    if given.shape != (rows,):
        found = f"the shape {given.shape}" if given.shape else repr(given.item())[:60]
        raise InputError(
            f"{option(role)} must name a column or have one value for each of the {rows:,} rows, not {found}"
        )
    vector: pd.Series[Any] = pd.Series(given).reset_index(drop=True)
    return vector if isinstance(given, pd.Series) else vector.infer_objects()

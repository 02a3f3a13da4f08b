"""Test rows from a file or frame of their own, read as the training file was."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy.sparse import vstack

from cagen_py.support.errors import InputError, option

from .column_types import ColumnType, for_new_file
from .in_memory import Features, as_given
from .preparation import codes_of
from .reading import read_batches
from .sources import open_source
from .table import Table, checked_weights


def with_test_file(table: Table, data: Features, encoding: str | None, decimal: str | None) -> Table:
    """Return the table with the labelled rows of `data` at its end. That may also be a pair, X and y."""
    name, notes = table.target.name, dict[str, str]()
    is_pair = isinstance(data, tuple) and len(data) == 2
    if not (is_pair or isinstance(data, str | os.PathLike | pd.DataFrame)):
        raise InputError(f"{option('test')} must be a share, a file, a data frame or a pair (X, y)")
    outside = as_given(data[0] if is_pair else data, {"target": data[1] if is_pair else name})
    if (outside.sparse is None) != (table.sparse is None) or (
        outside.sparse is not None and outside.sparse.shape[1] != table.width
    ):
        raise InputError(f"{option('test')}: the rows must be sparse if the data is, and have its columns")
    assert outside.data is not None
    source, labelled_by = open_source(outside.data, encoding, decimal), outside.columns["target"]
    types = {
        column: for_new_file(known, None if decimal else table.dialect, source.dialect)
        for column, known in table.types.items()
    }
    as_number = for_new_file(ColumnType("number"), None, source.dialect)
    weight = table.weight_name if source.find(table.weight_name or "") else None
    types |= {weight: as_number} if weight else {}
    types[labelled_by] = ColumnType("category") if table.target.classes else as_number
    chunks = list(read_batches(source, types, notes))
    given = pd.concat(
        [chunk[labelled_by].astype(object if table.target.classes else float) for chunk in chunks]
    )
    labelled = (given.notna() & ~given.isin([np.inf, -np.inf])).to_numpy()
    if not labelled.any():
        raise InputError(f"{source.label}: no test row has a label")
    labels = (
        _classes(table, given[labelled], source.label) if table.target.classes else given[labelled].to_numpy()
    )
    rows = np.append(np.ones(len(table.labels), bool), labelled)
    weights, sparse = table.weights, table.sparse
    if weights is not None and weight:
        column = np.concatenate([chunk[weight] for chunk in chunks])
        weights = np.append(weights, checked_weights(column, labelled, weight, source.label))
    elif weights is not None:
        weights = np.append(weights, np.full(len(labels), weights.mean()))
        notes["weights"] = "the test rows have no weights, so they count equally."
    if sparse is not None:
        sparse = vstack((sparse, outside.sparse[labelled]), "csr")

    def joined(column: str) -> Any:
        pieces = [frame[column].array for frame in (table.features, *chunks)]
        is_words = isinstance(pieces[0], pd.Categorical)
        return (pd.api.types.union_categoricals(pieces) if is_words else np.concatenate(pieces))[rows]

    def padded(values: NDArray[Any] | None, own: NDArray[Any]) -> NDArray[Any] | None:
        return None if values is None else np.append(values, values.max() + own)

    return replace(
        table,
        features=pd.DataFrame(
            {column: joined(column) for column in table.features.columns}, range(rows.sum()), copy=False
        ),
        weights=weights,
        sparse=sparse,
        labels=np.append(table.labels, labels),
        groups=padded(table.groups, np.arange(1, len(labels) + 1)),
        times=padded(table.times, np.zeros(len(labels), int)),
        notes=[*table.notes, *(f"{source.label}: {note}" for note in notes.values())],
    )


def _classes(table: Table, words: pd.Series[Any], label: str) -> NDArray[np.int16]:
    known = pd.Index([str(one) for one in table.target.classes], dtype="str")
    codes = codes_of(list(known), pd.Index(words, dtype="str"))[:-1]
    if (unknown := np.isnan(codes)).any():
        raise InputError(
            f"{label}: the label {words.iloc[int(unknown.argmax())]!r} is none of the training file's classes"
        )
    return codes.astype(np.int16)

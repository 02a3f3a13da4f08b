"""Test rows from a file of their own, read as the training file was."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cagen_py.support.errors import InputError

from .column_types import ColumnType, for_new_file
from .preparation import codes_of
from .reading import read_batches
from .sources import Data, open_source
from .table import Table


def with_test_file(table: Table, data: Data, encoding: str | None, decimal: str | None) -> Table:
    """Return the table with the file's labelled rows at its end."""
    source, name = open_source(data, encoding, decimal), table.target.name
    types = {
        column: for_new_file(known, None if decimal else table.dialect, source.dialect)
        for column, known in table.types.items()
    }
    as_number = for_new_file(ColumnType("number"), None, source.dialect)
    notes: dict[str, str] = {}
    chunks = list(
        read_batches(
            source, types | {name: ColumnType("category") if table.target.classes else as_number}, notes
        )
    )
    given = pd.concat([chunk[name].astype(object if table.target.classes else float) for chunk in chunks])
    labelled = (given.notna() & ~given.isin([np.inf, -np.inf])).to_numpy()
    if not labelled.any():
        raise InputError(f"{source.label}: no test row has a label")
    labels = (
        _classes(table, given[labelled], source.label) if table.target.classes else given[labelled].to_numpy()
    )
    rows = np.append(np.ones(len(table.labels), bool), labelled)

    def joined(column: str) -> Any:
        pieces = [frame[column].array for frame in (table.features, *chunks)]
        is_words = isinstance(pieces[0], pd.Categorical)
        return (pd.api.types.union_categoricals(pieces) if is_words else np.concatenate(pieces))[rows]

    def padded(values: NDArray[Any] | None, own: NDArray[Any]) -> NDArray[Any] | None:
        return None if values is None else np.append(values, values.max() + own)

    return replace(
        table,
        features=pd.DataFrame({column: joined(column) for column in table.features.columns}, copy=False),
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

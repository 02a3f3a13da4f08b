"""Whether the settings of one run were tuned on rows that another run holds out, whatever their order."""

import base64
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .preparation import Rows
from .table import Table

_ROWS, _COLUMNS = 400, 32  # If a hundredth of the tuned rows are held out, 98% of such samples show it.


def _cell_hashes(table: Table, name: str, rows: Rows) -> NDArray[np.uint32]:
    column = table.features[name].iloc[rows]
    is_words = isinstance(column.dtype, pd.CategoricalDtype)
    hashes = pd.util.hash_pandas_object(column if is_words else column.astype(np.float64) + 0, index=False)
    return np.where(column.isna(), 0, hashes).astype(np.uint32)


def sample_rows(table: Table, rows: Rows) -> dict[str, Any]:
    """Return hashes of some of these rows' cells, in the most telling columns, as JSON values."""
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_ROWS])
    variety = table.features.iloc[rows].nunique().sort_values(ascending=False, kind="stable")
    names = map(str, variety.index[:_COLUMNS])
    cells = {
        name: base64.b64encode(_cell_hashes(table, name, rows).astype("<u4").data).decode() for name in names
    }
    return {"positions": rows.tolist(), "cells": cells}


def holds_out_any(sample: dict[str, Any], table: Table, test: Rows) -> bool:
    """Whether a test row is one of the sampled rows, by the columns that both runs use."""
    if not (names := [name for name in sample["cells"] if name in table.features]):
        return False

    def joined(cells: list[NDArray[np.uint32]]) -> NDArray[Any]:
        return pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(cells))), index=False).to_numpy()

    theirs = joined([np.frombuffer(base64.b64decode(sample["cells"][name]), "<u4") for name in names])
    positions = np.array(sample["positions"])
    if positions.max() < len(table.labels):
        in_place = joined([_cell_hashes(table, name, positions) for name in names])
        if (in_place == theirs).all():  # The same order, so even identical rows can be told apart.
            return bool(np.isin(positions, test).any())
    return bool(np.isin(theirs, joined([_cell_hashes(table, name, test) for name in names])).any())

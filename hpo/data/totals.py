"""Telling a spreadsheet's row of totals from data."""

from __future__ import annotations

import numpy as np
import pandas as pd

_LEAST_TERMS = 5  # Fewer could add up to the next number by chance.
_GLANCE = 1000


def ends_in_totals(frame: pd.DataFrame) -> bool:
    """Whether most numbers of the last row are the sums of the numbers above them."""
    columns = [column.to_numpy() for _, column in frame.select_dtypes("number").items()]
    columns = [values for values in columns if np.isfinite(values[-1]) and values[-1]]
    # A glance at the first rows spares adding up most tables.
    if not any((np.abs(values[:-1][:_GLANCE]) >= abs(float(values[-1]))).sum() == 0 for values in columns):
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        sums = [
            values
            for values in columns
            if np.isclose(np.nansum(values[:-1], dtype=float), values[-1], rtol=1e-4, atol=0)
        ]
    return 2 * len(sums) > len(columns) and any(
        np.count_nonzero(np.nan_to_num(values[:-1])) >= _LEAST_TERMS for values in sums
    )

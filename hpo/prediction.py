"""Scoring new rows with a run's saved model."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import IO

import pandas as pd

from cagen_py import InputError

from .data.reading import read_chunks
from .data.sources import Data, open_source
from .model_files import load_model
from .spreadsheet import write_csv


def predict_chunks(run: str | os.PathLike[str], data: Data) -> Iterator[pd.DataFrame]:
    """Yield predictions for a batch of rows at a time. Columns are matched by name; others are ignored."""
    model, source = load_model(run), open_source(data)
    numeric, text = model.inputs()
    features = [*numeric, *text]
    if missing := [name for name in features if source.find(name) is None]:
        listed = ", ".join(map(repr, missing[:8])) + (", ..." if len(missing) > 8 else "")
        raise InputError(
            f"{source.label}: {len(missing)} column(s) that the model needs are missing: {listed}"
        )
    shown = [name for name in model.identifiers if source.find(name)]
    spelled = {name: source.require(name) for name in (*features, *shown)}
    empty = True
    for chunk in read_chunks(source, [spelled[n] for n in numeric], [spelled[n] for n in (*text, *shown)]):
        empty = False
        chunk = chunk.rename(columns={theirs: ours for ours, theirs in spelled.items()})
        yield pd.concat([chunk[shown], pd.DataFrame(model.predictions(chunk))], axis="columns")
    if empty:
        raise InputError(f"{source.label}: there are no rows below the header")


def predict(run: str | os.PathLike[str], data: Data) -> pd.DataFrame:
    """Return each row's identifiers, prediction and class probabilities, in the order of `data`."""
    return pd.concat(predict_chunks(run, data), ignore_index=True)


def write_predictions(run: str | os.PathLike[str], data: Data, file: IO[str]) -> int:
    """Write predictions as CSV, in constant memory, and return the number of rows."""
    rows = 0
    for chunk in predict_chunks(run, data):
        write_csv(chunk, file, header=not rows)
        rows += len(chunk)
    return rows

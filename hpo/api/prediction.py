"""Scoring new rows with a run's saved model."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from cagen_py.support.files import check_not_input

from ..data.column_types import ColumnType, for_new_file
from ..data.new_rows import as_rows, find_columns
from ..data.reading import read_batches
from ..data.sources import Data, open_source
from ..data.sparse_rows import SparseReader
from ..data.threads import ahead
from ..data.unseen import Unseen
from ..runs.saved_model import saved_files
from ..runs.spreadsheet import write_csv
from ..runs.store import STORE
from .loading import load


def predict_chunks(
    run: str | os.PathLike[str],
    data: Data,
    encoding: str | None = None,
    decimal: str | None = None,
    threshold: float | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield predictions for a batch of rows at a time. Columns are matched by name; others are ignored."""
    model, source = load(run, threshold=threshold), open_source(data, encoding, decimal)
    saved, reader = model.saved, model.reader
    find_columns(source, reader.names)
    reader, prepare = (
        (reader.dense, reader.prepare) if isinstance(reader, SparseReader) else (reader, np.ascontiguousarray)
    )
    trained = None if decimal else saved.dialect
    types = {name: for_new_file(known, trained, source.dialect) for name, known in reader.types.items()}
    shown = [name for name in saved.identifiers if source.find(name)]
    unseen, notes = Unseen(reader.preparation, source.label), dict[str, str]()
    for chunk in ahead(read_batches(source, types | dict.fromkeys(shown, ColumnType("category")), notes)):
        unseen.count(chunk)
        if len(chunk):
            output = saved.output([reader.preparation.transform(chunk)], prepare)
            predictions = pd.DataFrame(saved.columns(output, model.threshold_))
            identifiers = chunk[shown].rename(columns={name: f"input_{name}" for name in predictions})
            yield pd.concat([identifiers, predictions], axis="columns")
    for note in (*source.notes, *notes.values(), *unseen.notes()):
        warnings.warn(note, stacklevel=3)


def predict(
    run: str | os.PathLike[str],
    data: Any,
    *,
    threshold: float | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Return each row's prediction and class probabilities, with a table's identifiers and a data frame's index.

    run: The folder of a finished run.
    data: A CSV or Parquet file, or any rows that a loaded model takes. Other columns than its own are ignored.
    threshold: Predict the positive class above this probability; by default the run's threshold, or else 0.5.
    encoding: Of a CSV file; by default UTF-8.
    decimal: A CSV file's decimal mark, where `1.250` is in doubt.

    Cells are read as in training, each by itself, and dates may also be ISO. Words among numbers and new
    categories count as missing. The former get a warning, as does a column whose categories are mostly new. A
    file's row of totals gets no prediction.
    """
    if not isinstance(data, str | os.PathLike) and not isinstance(data := as_rows(data), pd.DataFrame):
        model = load(run, threshold=threshold)
        return pd.DataFrame(model.saved.columns(model.output(data), model.threshold_))
    predictions = pd.concat(list(predict_chunks(run, data, encoding, decimal, threshold)), ignore_index=True)
    return predictions.set_axis(data.index) if isinstance(data, pd.DataFrame) else predictions


def check_output(run: str | os.PathLike[str], data: Path, output: Path) -> None:
    """Refuse to write predictions over what they are made from."""
    own = (Path(run, name) for name in (STORE, "trials.csv", *saved_files(run)))
    check_not_input(output, [data, *data.parents, *own])  # The data may be a file inside an archive.


def write_predictions(chunks: Iterable[pd.DataFrame], file: IO[str]) -> int:
    """Write predictions as CSV, in constant memory, and return the number of rows."""
    rows = 0
    for chunk in chunks:
        write_csv(chunk, file, header=not rows)
        rows += len(chunk)
    return rows

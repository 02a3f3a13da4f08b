"""Scoring new rows with a run's saved model."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from cagen_py.support.errors import InputError
from cagen_py.support.files import check_not_input

from ..data.column_types import ColumnType, for_new_file
from ..data.dates import other_date, seconds
from ..data.preparation import Preparation, are_dates
from ..data.reading import read_batches
from ..data.sources import Data, open_source
from ..runs.saved_model import load_model, saved_files
from ..runs.spreadsheet import write_csv
from ..runs.store import STORE


class _Unseen:
    """The categories that the model has to take as missing."""

    def __init__(self, preparation: Preparation, label: str) -> None:
        self._preparation, self._label = preparation, label
        self._examples: dict[str, str] = {}
        self._filled: Counter[str] = Counter()
        self._unseen: Counter[str] = Counter()

    def count(self, chunk: pd.DataFrame) -> None:
        for name, known in self._preparation.categories.items():
            words, cells = self._preparation.unseen(chunk, name)
            self._filled[name] += int(chunk[name].count())
            self._unseen[name] += cells
            if not cells:
                continue
            self._examples.setdefault(name, repr(words[0][:40]))
            if are_dates(known) and (odd := other_date(words[np.isnan(seconds(words))])):
                raise InputError(
                    f"{self._label}: column {name!r} holds {odd!r}; "
                    f"write dates as in training, such as {known[0]}"
                )

    def notes(self) -> Iterator[str]:
        for name, count in self._unseen.items():
            if 2 * count > self._filled[name]:  # A few new categories are to be expected.
                yield (
                    f"Column {name!r} has {count:,} cell(s) of categories that training did not see, "
                    f"such as {self._examples[name]}: they count as missing."
                )


def predict_chunks(
    run: str | os.PathLike[str], data: Data, encoding: str | None = None, decimal: str | None = None
) -> Iterator[pd.DataFrame]:
    """Yield predictions for a batch of rows at a time. Columns are matched by name; others are ignored."""
    model, source = load_model(run), open_source(data, encoding, decimal)
    if missing := [name for name in model.types if source.find(name) is None]:
        listed = ", ".join(map(repr, missing[:8])) + (", ..." if len(missing) > 8 else "")
        raise InputError(
            f"{source.label}: {len(missing)} column(s) that the model needs are missing: {listed}"
        )
    if not model.is_final:
        warnings.warn(f"{run} has not finished, so this is its best model so far.", stacklevel=3)
    trained = None if decimal else model.dialect
    types = {name: for_new_file(known, trained, source.dialect) for name, known in model.types.items()}
    shown = [name for name in model.identifiers if source.find(name)]
    unseen, notes = _Unseen(model.preparation, source.label), dict[str, str]()
    for chunk in read_batches(source, types | dict.fromkeys(shown, ColumnType("category")), notes):
        unseen.count(chunk)
        if len(chunk):
            predictions = pd.DataFrame(model.predictions(chunk))
            identifiers = chunk[shown].rename(columns={name: f"input_{name}" for name in predictions})
            yield pd.concat([identifiers, predictions], axis="columns")
    for note in (*source.notes, *notes.values(), *unseen.notes()):
        warnings.warn(note, stacklevel=3)


def predict(
    run: str | os.PathLike[str], data: Data, *, encoding: str | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """Return each row's identifiers, prediction and class probabilities, with the index of a data frame.

    run: The folder of a finished run.
    data: A CSV or Parquet file, or a data frame. Columns are matched by name, and others are ignored.
    encoding: Of a CSV file; by default UTF-8.
    decimal: A CSV file's decimal mark, where `1.250` is in doubt.
    """
    predictions = pd.concat(list(predict_chunks(run, data, encoding, decimal)), ignore_index=True)
    return (
        predictions.set_axis(data.index[: len(predictions)])
        if isinstance(data, pd.DataFrame)
        else predictions
    )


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

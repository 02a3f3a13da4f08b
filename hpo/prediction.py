"""Scoring new rows with a run's saved model."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pandas as pd

from cagen_py import InputError

from .data.cells import moments
from .data.preparation import Preparation, are_dates
from .data.reading import read_chunks
from .data.sources import Data, open_source
from .model_files import load_model, saved_files
from .spreadsheet import write_csv
from .store import STORE


class _Losses:
    """The filled cells that the model has to take as missing."""

    def __init__(self, preparation: Preparation, label: str) -> None:
        self.strays: dict[str, str] = {}
        self._preparation, self._label = preparation, label
        self._examples: dict[str, str] = {}
        self._filled: Counter[str] = Counter()
        self._unseen: Counter[str] = Counter()

    def count(self, chunk: pd.DataFrame) -> None:
        for name, known in self._preparation.categories.items():
            if name not in chunk:  # A part of a version.
                continue
            words, cells = self._preparation.unseen(chunk, name)
            self._filled[name] += int(chunk[name].count())
            self._unseen[name] += cells
            if not cells:
                continue
            self._examples.setdefault(name, repr(words[0][:40]))
            if are_dates(known) and len(odd := words[moments(words).isna() & words.str.contains("[1-9]")]):
                raise InputError(
                    f"{self._label}: column {name!r} holds {odd[0][:40]!r}; "
                    f"write dates as in training, such as {known[0]}"
                )

    def notes(self) -> Iterator[str]:
        for name, example in self.strays.items():
            yield f"Column {name!r} should hold numbers; cells such as {example} count as missing."
        for name, count in self._unseen.items():
            if 2 * count > self._filled[name]:  # A few new categories are to be expected.
                yield (
                    f"Column {name!r} has {count:,} cell(s) of categories that training did not see, "
                    f"such as {self._examples[name]}: they count as missing."
                )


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
    losses, empty = _Losses(model.preparation, source.label), True
    names = [spelled[name] for name in numeric], [spelled[name] for name in (*text, *shown)]
    for chunk in read_chunks(source, *names, losses.strays):
        empty = False
        chunk = chunk.rename(columns={theirs: ours for ours, theirs in spelled.items()})
        losses.count(chunk)
        predictions = pd.DataFrame(model.predictions(chunk))
        identifiers = chunk[shown].rename(columns={name: f"input_{name}" for name in predictions})
        yield pd.concat([identifiers, predictions], axis="columns")
    if empty:
        raise InputError(f"{source.label}: there are no rows below the header")
    for note in (*source.notes, *losses.notes()):
        warnings.warn(note, stacklevel=3)


def predict(run: str | os.PathLike[str], data: Data) -> pd.DataFrame:
    """Return each row's identifiers, prediction and class probabilities, in the order of `data`."""
    return pd.concat(list(predict_chunks(run, data)), ignore_index=True)


def check_output(run: str | os.PathLike[str], data: Path, output: Path) -> None:
    """Refuse to write predictions over what they are made from."""
    if not output.is_file():
        return
    # The data may be a file inside an archive.
    if any(path.exists() and output.samefile(path) for path in (data, *data.parents)):
        raise InputError(f"{output}: the predictions would overwrite the data")
    own = (Path(run, name) for name in (STORE, "trials.csv", *saved_files(run)))
    if any(path.exists() and output.samefile(path) for path in own):
        raise InputError(f"{output}: the predictions would overwrite a file of the run")


def write_predictions(run: str | os.PathLike[str], data: Data, file: IO[str]) -> int:
    """Write predictions as CSV, in constant memory, and return the number of rows."""
    rows = 0
    for chunk in predict_chunks(run, data):
        write_csv(chunk, file, header=not rows)
        rows += len(chunk)
    return rows

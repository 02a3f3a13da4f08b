"""CSV files whose text stays text when a spreadsheet opens them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import pandas as pd

from cagen_py import guard_formula
from cagen_py.support.files import replacing

from ..evaluation.trial import Trial


def _escaped(cell: Any) -> Any:
    return guard_formula(cell) if isinstance(cell, str) else cell


def write_csv(frame: pd.DataFrame, file: IO[str], *, header: bool = True) -> None:
    """Write a frame, with a quote before any text that a spreadsheet would run as a formula."""
    frame = frame.copy()
    for position, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            frame.isetitem(position, column.map(_escaped))  # type: ignore[arg-type]
    names = [_escaped(name) for name in frame.columns]
    frame.to_csv(file, header=names if header else False, index=False, lineterminator="\n")


def write_trials(trials: Sequence[Trial], path: Path) -> None:
    rows = [
        {"strategy": trial.strategy, "number": trial.number, "run": trial.run, "state": trial.state}
        | {"score": trial.score, "seconds": round(trial.seconds, 4), "finished": round(trial.finished, 3)}
        | {f"param_{name}": v if isinstance(v, str) else json.dumps(v) for name, v in trial.params.items()}
        | {"error": trial.error}
        for trial in trials
    ]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        write_csv(pd.DataFrame(rows), file)

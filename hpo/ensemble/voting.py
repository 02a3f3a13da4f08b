"""Joining the members' outputs, and the saved ensemble."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..learners.base import Output
from ..model_files import SavedModel
from .versions import Versions

VOTES = ("majority", "average")


class Tally(NamedTuple):
    mean: Output
    votes: Output | None  # For each row and class. A regression has none.

    def decision(self, vote: str) -> Output:
        """Return output whose largest column is the chosen class. Mean probability settles a tied vote."""
        return self.mean if vote == "average" or self.votes is None else self.votes + self.mean / 2


def tally(outputs: Iterable[Output]) -> Tally:
    total, votes, count = np.zeros(1), np.zeros(1, np.int16), 0
    for output in outputs:
        total, count = total + output, count + 1
        if output.ndim == 2:
            votes = votes + (output.argmax(axis=1)[:, None] == np.arange(output.shape[1]))
    return Tally(total / count, votes if total.ndim == 2 else None)


@dataclass(frozen=True)
class SavedEnsemble(SavedModel):
    vote: str
    versions: Versions

    def inputs(self) -> tuple[list[str], list[str]]:
        sources = self.versions.sources()
        numeric, text = super().inputs()
        versions = dict.fromkeys(sources[name] for name in self.preparation.columns if name in sources)
        return [n for n in numeric if n not in sources], [*(n for n in text if n not in sources), *versions]

    def predictions(self, features: pd.DataFrame) -> dict[str, Any]:
        matrix = np.ascontiguousarray(self.preparation.transform(self.versions.split(features)))
        joined = tally(member(matrix) for member in self.predictors)
        columns = self.columns(joined.mean)
        if self.vote == "majority" and joined.votes is not None:
            chosen = joined.decision(self.vote).argmax(axis=1)
            columns["prediction"] = np.array(self.target.classes)[chosen]
            columns["votes"] = joined.votes[np.arange(len(chosen)), chosen]
        return columns

"""Workers' tasks for forests: every candidate is scouted with a few trees, and only the leaders are grown.

A forest is an average, so its squared error is that of an endless forest plus the spread among its trees
divided by their number. A few trees show both.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..learners.base import Output, Predictions
from ..problem import Fit, Problem
from ..trials import Outcome
from .curves import charged, squared_errors
from .race import Entry, Result
from .stages import Marks, is_behind

SCOUT_TREES = 16
_SPARE_VOTE = 0.15  # For each class. A small forest rules out classes that a large one would not.
_LABEL_METRICS = ("accuracy", "balanced_accuracy", "f1", "jaccard", "matthews", "precision", "recall")
_UNSEEN_GAIN = 0.1  # Standard errors of the Brier score.


class _Forest:
    def __init__(self, problem: Problem, entry: Entry, fold: int) -> None:
        self.fit = Fit(problem, entry.params, fold)
        self.largest = entry.eligible[-1]
        self.outcomes: list[Outcome] = []
        self.size, self.spread = 0, 0.0
        self.output: Output = np.empty(0)
        self.errors: list[float] = []  # The mean squared error at each size.

    def grow(self, sizes: Sequence[int]) -> Iterator[int]:
        """Yield each size once it is scored, until one fails."""
        for size in sizes:
            self.outcomes.append(self.fit.score_at(size))
            if self.fit.training is None or self.outcomes[-1].error:
                return
            output = self.fit.training.model().output(self.fit.data.valid_x)
            if self.size:
                self.spread = float(np.square(output - self.output).mean()) / (1 / self.size - 1 / size)
            self.size, self.output = size, output
            self.errors.append(float(squared_errors(self.fit.data, output).mean()))
            yield size

    def gain_left(self) -> float:
        return self.spread * (1 / self.size - 1 / self.largest)

    def outlook(self) -> list[float]:
        """Return stand-ins for the grown forest's metric and squared error."""
        metric = self._extrapolated() if self.fit.data.classes is None else self._softened()
        return [metric, self.gain_left() - self.errors[-1]]

    def _extrapolated(self) -> float:
        """Take the metric to go on moving with the squared error, as it has so far."""
        first, last = self.outcomes[0].score, self.outcomes[-1].score
        gained = self.errors[0] - self.errors[-1]
        return last + (max(0.0, last - first) / gained * self.gain_left() if gained > 0 else 0.0)

    def _softened(self) -> float:
        assert self.fit.training is not None
        votes, spare = self.fit.training.model().output, _SPARE_VOTE / self.size

        def output(x: Any) -> Output:
            return np.asarray((votes(x) + spare) / (1 + spare * self.output.shape[1]))

        return next(iter(self.fit.scores_of(Predictions(output, self.fit.data.classes)).values()))

    def has_settled(self) -> bool:
        """Whether the metric only counts labels, and further trees would gain too little for it to show."""
        if not next(iter(self.outcomes[-1].scores)).startswith(_LABEL_METRICS):
            return False
        errors = squared_errors(self.fit.data, self.output)
        return self.gain_left() <= _UNSEEN_GAIN * float(errors.std()) / math.sqrt(len(errors))


def _first_sizes(entry: Entry) -> list[int]:
    size = min(SCOUT_TREES, entry.eligible[-1])
    return sorted({(size + 1) // 2, size})


def scout(problem: Problem, entry: Entry, bars: Marks) -> Result:
    marks: Marks = {}
    outcomes, outlooks = [], []
    for fold in range(len(problem.folds)):
        forest = _Forest(problem, entry, fold)
        list(forest.grow(_first_sizes(entry)))
        outcomes.append(charged(forest.outcomes))
        if outcomes[-1].error:
            break
        outlooks.append(forest.outlook())
        marks[str(fold)] = np.mean(outlooks, axis=0).tolist()
        if is_behind(marks[str(fold)], bars.get(str(fold))):
            break
    return Result(entry.eligible[0], outcomes, marks, stopped=not outcomes[-1].error)


def finish(problem: Problem, entry: Entry) -> Result:
    """Grow a forest to the most trees allowed, or until it has settled on the first fold."""
    forest = _Forest(problem, entry, 0)
    sizes = sorted({*_first_sizes(entry), *entry.eligible})
    size = next(
        (
            size
            for size in forest.grow(sizes)
            if size >= SCOUT_TREES and size in entry.eligible and forest.has_settled()
        ),
        forest.largest,
    )
    outcomes = [charged(forest.outcomes)]
    while len(outcomes) < len(problem.folds) and not outcomes[-1].error:
        outcomes.append(Fit(problem, entry.params, len(outcomes)).score_at(size))
    return Result(size, outcomes, {})

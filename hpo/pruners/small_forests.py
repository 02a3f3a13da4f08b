"""Workers' tasks for forests: forecast a large one from a few trees, or grow it.

A forest is an average, so its squared error is that of an endless forest plus the spread among its trees
divided by their number. A few trees show both.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from ..evaluation.on_folds import LearnerOnFolds
from ..evaluation.roles import Result
from ..evaluation.trial import IntermediateValues, Outcome, Scores
from ..learners.params import Params
from ..learners.predictions import Output, Predictions
from .curves import charged
from .thresholds import is_behind

_FEW_TREES = 16  # Enough to show the spread among trees.
_SPARE_VOTE = 0.15  # For each class. A small forest rules out classes that a large one would not.
_LABEL_METRICS = ("accuracy", "balanced_accuracy", "f1", "jaccard", "matthews", "precision", "recall")
_UNSEEN_GAIN = 0.1  # Standard errors of the Brier score.


class _Forest:
    def __init__(self, objective: LearnerOnFolds[Any], params: Params, largest: int, fold: int) -> None:
        self.fit = objective.start(params, fold)
        self.largest = largest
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
            self.errors.append(float(self.fit.squared_errors(output).mean()))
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
        errors = self.fit.squared_errors(self.output)
        return self.gain_left() <= _UNSEEN_GAIN * float(errors.std()) / math.sqrt(len(errors))


def _first_sizes(largest: int) -> list[int]:
    size = min(_FEW_TREES, largest)
    return sorted({(size + 1) // 2, size})


def try_small_forest(
    params: Params,
    sizes: Sequence[int],
    needed: IntermediateValues,
    exports: bool,
    objective: LearnerOnFolds[Any],
) -> Result:
    values: IntermediateValues = {}
    outcomes, outlooks = [], []
    for fold in range(objective.fold_count):
        forest = _Forest(objective, params, sizes[-1], fold)
        list(forest.grow(_first_sizes(sizes[-1])))
        outcomes.append(charged(forest.outcomes))
        if outcomes[-1].error:
            break
        outlooks.append(forest.outlook())
        values[str(fold)] = Scores(*np.mean(outlooks, axis=0).tolist())
        if is_behind(values[str(fold)], needed.get(str(fold))):
            break
    model = forest.fit.export() if exports else None
    return Result(sizes[0], outcomes, values, stopped=not outcomes[-1].error, model=model)


def sizes_within(seconds: float, sizes: Sequence[int], small: Sequence[Outcome]) -> Sequence[int]:
    """Return the sizes that a fold can reach in time, by the outcomes of the small forest; or else the least."""
    per_tree = fmean(outcome.fit_seconds for outcome in small) / _first_sizes(sizes[-1])[-1]
    return [size for size in sizes if size * per_tree <= seconds] or sizes[:1]


def grow_forest(params: Params, sizes: Sequence[int], objective: LearnerOnFolds[Any]) -> Result:
    """Grow a forest to the most trees allowed, or until it has settled on the first fold."""
    forest = _Forest(objective, params, sizes[-1], 0)
    grown = forest.grow(sorted({*_first_sizes(sizes[-1]), *sizes}))
    size = next((n for n in grown if n >= _FEW_TREES and n in sizes and forest.has_settled()), sizes[-1])
    outcomes = [charged(forest.outcomes)]
    while len(outcomes) < objective.fold_count and not outcomes[-1].error:
        outcomes.append(objective.start(params, len(outcomes)).score_at(size))
    return Result(size, outcomes)

"""The objective of tuning: a learner's score on validation folds."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol
from zlib import crc32

import numpy as np
import sklearn
from numpy.typing import NDArray

from ..executors.base import describe
from ..learners.base import Learner, Training
from ..learners.fold_data import FoldData
from ..learners.params import Params
from ..learners.predictions import Output, Predictions
from .objective import Fit, Objective
from .trial import Outcome

Scorer = Callable[[Any, FoldData, int], dict[str, float]]  # From a model, its fold's data and number.

_KEPT_CELLS = 500_000_000  # Two gigabytes of prepared folds.
_LEAST_SUBSAMPLED_ROWS = 4000  # A quarter of fewer ranks candidates poorly, and saves little.
_SMOOTH_METRICS = ("neg_log_loss", "neg_brier_score")
_lock = threading.Lock()


class Folds(Protocol):
    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of the largest training set."""

    def __len__(self) -> int: ...

    def load(self, number: int) -> FoldData: ...


@dataclass
class LearnerOnFolds[AnyFolds: Folds](Objective):
    learner: Learner
    folds: AnyFolds
    scorer: Scorer  # The first of its scores ranks the candidates.
    threads: int | None = 1  # For each model; None leaves the estimator's own setting.
    raise_errors: bool = False
    config: dict[str, Any] = field(default_factory=sklearn.get_config)  # Workers do not inherit it.
    _loaded: dict[int, FoldData] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.tunable, self.fold_count, self.shape = self.learner, len(self.folds), self.folds.shape
        self.can_subsample = self.shape[0] >= _LEAST_SUBSAMPLED_ROWS and not self.raise_errors

    def start(self, params: Params, fold: int, subsample: bool = False) -> LearnerFit:
        data = self.fold(fold)
        return LearnerFit(self, params, fold, data.reuse("sample", data.sample) if subsample else data)

    def fold(self, number: int) -> FoldData:
        """Return a fold's data, which each worker process prepares once."""
        # An unknown estimator may write to its input, and many large folds would not fit in memory.
        if not self.learner.shares or (len(self.folds) - 1) * math.prod(self.folds.shape) > _KEPT_CELLS:
            return self.folds.load(number)
        with _lock:
            if number not in self._loaded:
                self._loaded[number] = self.folds.load(number)
            return self._loaded[number]


class PartlyScored(Exception):
    """A scorer's failure to give the score that ranks, raised from its cause. It has the other scores."""

    def __init__(self, scores: dict[str, float]) -> None:
        self.scores = scores


class LearnerFit(Fit):
    def __init__(self, objective: LearnerOnFolds[Any], params: Params, fold: int, data: FoldData) -> None:
        self.objective, self.params, self.fold, self.data = objective, params, fold, data
        self.training: Training | None = None
        self.seconds = 0.0

    def score_at(self, size: int) -> Outcome:
        with sklearn.config_context(**self.objective.config):
            return self._score_at(size)

    def proxy(self, outcome: Outcome) -> float:
        """Return the Brier score, which moves with every tree while accuracy and its kin jump about."""
        is_smooth = self.data.classes is None or next(iter(outcome.scores)) in _SMOOTH_METRICS
        if is_smooth or not self.training or not isinstance(model := self.training.model(), Predictions):
            return outcome.score
        return -float(self.squared_errors(model.output(self.data.valid_x)).mean())

    def squared_errors(self, output: Output) -> NDArray[np.float64]:
        """Return each validation row's squared error: for classes, its Brier score."""
        truth, classes = np.asarray(self.data.valid_y)[:, None], self.data.classes
        if classes is None:
            return np.asarray(np.square(output - truth[:, 0]))
        return np.asarray(np.square(output[:, : len(classes)] - (truth == classes)).mean(axis=1))

    def scores_of(self, model: Any) -> dict[str, float]:
        with sklearn.config_context(**self.objective.config):
            return self.objective.scorer(model, self.data, self.fold)

    def _score_at(self, size: int) -> Outcome:
        start = time.perf_counter()
        try:
            self.training = self.training or self.objective.learner.start(
                self.params, self.data, self.objective.threads
            )
            self.training.grow(size)
            trained = time.perf_counter()
            scores = self.objective.scorer(self.training.model(), self.data, self.fold)
        except Exception as error:
            if self.objective.raise_errors:
                raise
            self.training = None
            scores, cause = (
                (error.scores, error.__cause__) if isinstance(error, PartlyScored) else ({}, error)
            )
            return Outcome(scores, self.seconds + time.perf_counter() - start, error=describe(cause or error))
        self.seconds += trained - start
        name, score = next(iter(scores.items()))
        problem = None if math.isfinite(score) else f"the {name} is {score}"
        setup = {
            f"{self.fold} {crc32(key.encode()):x}": saved for key, saved in self.data.latest_setup().items()
        }
        return Outcome(scores, self.seconds, time.perf_counter() - trained, problem, setup)

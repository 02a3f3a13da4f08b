"""What a worker needs to score any candidate: the learner, the rows, the folds and the scorers."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol
from zlib import crc32

import sklearn

from .learners.base import FoldData, Learner, Params, Training
from .trials import Outcome

Scorer = Callable[[Any, FoldData, int], dict[str, float]]  # From a model, its fold's data and number.

_KEPT_CELLS = 500_000_000
_lock = threading.Lock()


class Folds(Protocol):
    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of the largest training set."""

    def __len__(self) -> int: ...

    def load(self, number: int) -> FoldData: ...


@dataclass
class Problem:
    learner: Learner
    folds: Folds
    scorer: Scorer  # The first of its scores ranks the candidates.
    threads: int | None = 1  # For each model; None leaves the estimator's own setting.
    raise_errors: bool = False
    config: dict[str, Any] = field(default_factory=sklearn.get_config)  # Workers do not inherit it.
    _loaded: dict[int, FoldData] = field(default_factory=dict, init=False)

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


def describe(error: BaseException) -> str:
    first_lines = " ".join(str(error).split("Stack trace")[0].split())
    return f"{type(error).__name__}: {first_lines}"[:400]


class Fit:
    """One plan on one fold, scored as it grows."""

    def __init__(self, problem: Problem, params: Params, fold: int, sample: bool = False) -> None:
        self.problem, self.params, self.fold = problem, params, fold
        data = problem.fold(fold)
        self.data = data.reuse("sample", data.sample) if sample else data
        self.training: Training | None = None
        self.seconds = 0.0

    def score_at(self, size: int) -> Outcome:
        with sklearn.config_context(**self.problem.config):
            return self._score_at(size)

    def scores_of(self, model: Any) -> dict[str, float]:
        with sklearn.config_context(**self.problem.config):
            return self.problem.scorer(model, self.data, self.fold)

    def _score_at(self, size: int) -> Outcome:
        start = time.perf_counter()
        try:
            self.training = self.training or self.problem.learner.start(
                self.params, self.data, self.problem.threads
            )
            self.training.grow(size)
            trained = time.perf_counter()
            scores = self.problem.scorer(self.training.model(), self.data, self.fold)
        except Exception as error:
            if self.problem.raise_errors:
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


def fit_sizes(problem: Problem, params: Params, sizes: Sequence[int], fold: int) -> list[Outcome]:
    """A worker's task: train once, and score the model at each of the ascending sizes."""
    fit = Fit(problem, params, fold)
    return [fit.score_at(size) for size in sizes]

"""One fold's scores as a model grows, and where they are heading."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..learners.base import FoldData, Output, Predictions
from ..problem import Fit
from ..trials import Outcome

Scores = NDArray[np.float64]  # The metric, then a smooth stand-in for it. Larger is better.

_SMOOTH_METRICS = ("neg_log_loss", "neg_brier_score")
_STEP = 0.7  # A curve is judged by its gains since this share of its trees, and in the step before that.
_LEAST_SHARE, _MOST_SHARE = 0.55, 1.3
_MOST_FORESEEN = 2.5  # Times the last step's gain.


def squared_errors(data: FoldData, output: Output) -> NDArray[np.float64]:
    """Return each validation row's squared error: for classes, its Brier score."""
    truth = np.asarray(data.valid_y)[:, None]
    if data.classes is None:
        return np.asarray(np.square(output - truth[:, 0]))
    return np.asarray(np.square(output[:, : len(data.classes)] - (truth == data.classes)).mean(axis=1))


class Curve:
    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.sizes: list[int] = []
        self.outcomes: list[Outcome] = []
        self.scores: list[tuple[float, float]] = []

    def extend(self, size: int) -> bool:
        """Score the model at a larger size, and tell whether that worked."""
        outcome = self.fit.score_at(size)
        self.sizes.append(size)
        self.outcomes.append(outcome)
        if not outcome.error:
            name, score = next(iter(outcome.scores.items()))
            self.scores.append((score, score if name in _SMOOTH_METRICS else self._smooth(score)))
        return not outcome.error

    def _smooth(self, score: float) -> float:
        """Return the Brier score, which moves with every tree while accuracy and its kin jump about."""
        data, training = self.fit.data, self.fit.training
        model: Any = training and training.model()
        if data.classes is None or not isinstance(model, Predictions):
            return score
        return -float(squared_errors(data, model.output(data.valid_x)).mean())

    def has_peaked(self) -> bool:
        best: int = max(self.sizes[index] for index in np.argmax(self.scores, axis=0))
        return self.sizes[-1] >= 1.2 * best + 8

    def outlook(self, largest: int) -> tuple[Scores, Scores, Scores]:
        """Return a booster's best so far, how much more is likely, and how much more is possible.

        Each step is taken to gain a fixed share of what the one before it gained.
        """
        size, best = self.sizes[-1], np.maximum.accumulate(np.array(self.scores))
        earlier, before, now = np.array(
            [np.interp([size * _STEP**2, size * _STEP, size], self.sizes, column) for column in best.T]
        ).T
        gain = now - before
        share = gain / np.maximum(before - earlier, 1e-12 * abs(now) + 1e-200)
        share = np.clip(share, _LEAST_SHARE, _MOST_SHARE)
        share[abs(share - 1) < 1e-3] = 1.001
        ahead = share * (1 - share ** math.log(size / largest, _STEP)) / (1 - share)
        return now, gain * np.minimum(ahead, _MOST_FORESEEN), gain * ahead


def charged(outcomes: Sequence[Outcome], best: int = -1) -> Outcome:
    """Return the best outcome, with the cost of the whole curve that it took to find it."""
    scoring = sum(one.score_seconds for one in outcomes)
    return replace(outcomes[-1], scores=outcomes[best].scores, score_seconds=scoring)

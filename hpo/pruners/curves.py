"""One fold's scores as a model grows, and where they are heading."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..evaluation.objective import Fit
from ..evaluation.trial import Outcome, Scores

Pair = NDArray[np.float64]  # As Scores, for arithmetic.

_STEP = 0.7  # A curve is judged by its gains since this share of its trees, and in the step before that.
_LEAST_SHARE, _MOST_SHARE = 0.55, 1.3  # Of the step before. One noisy step must neither end nor save a curve.
_MOST_FORESEEN = 2.5  # Times the last step's gain.
_PATIENCE_SHARE, _PATIENCE_TREES = 1.2, 8  # Past its best. The second keeps the first from being tiny.


class Curve:
    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.sizes: list[int] = []
        self.outcomes: list[Outcome] = []
        self.scores: list[Scores] = []

    def extend(self, size: int) -> bool:
        """Score the model at a larger size, and tell whether that worked."""
        outcome = self.fit.score_at(size)
        self.sizes.append(size)
        self.outcomes.append(outcome)
        if not outcome.error:
            self.scores.append(Scores(outcome.score, self.fit.proxy(outcome)))
        return not outcome.error

    def has_peaked(self) -> bool:
        best: int = max(self.sizes[index] for index in np.argmax(self.scores, axis=0))
        return self.sizes[-1] >= _PATIENCE_SHARE * best + _PATIENCE_TREES

    def outlook(self, largest: int) -> tuple[Pair, Pair, Pair]:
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

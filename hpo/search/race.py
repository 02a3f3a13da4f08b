"""A worker's task: train a candidate stage by stage, for as long as it may still catch the leaders.

The stages are a sample of the rows (for a learner without trees to count), then a growing number of trees
on the first fold, then each further fold. The model stays in memory as it grows, so no tree is built twice.
Every decision rests on scores and counts, never on the clock.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..learners.base import Params, Predictions
from ..problem import Fit, Problem
from ..trials import Outcome
from .stages import CURVE, SAMPLE, Marks

Scores = NDArray[np.float64]  # The metric, then a smooth stand-in for it. Larger is better.

_SMOOTH_METRICS = ("neg_log_loss", "neg_brier_score")
_FIRST_JUDGED = 20  # Trees. Before that, a curve says little of where it will end.
_LEAST_SHARE = 0.55
_MOST_FORESEEN = 1.2  # Times the last doubling's gain.


@dataclass(frozen=True)
class Entry:
    params: Params  # As planned.
    checkpoints: Sequence[int]  # The sizes to score at; just 0 for a learner without trees to count.
    eligible: Sequence[int]  # Those that the space allows.
    sample_first: bool = False


@dataclass(frozen=True)
class Result:
    size: int
    outcomes: list[Outcome]
    marks: Marks
    stopped: bool = False
    doubt: Sequence[float] = (0.0, 0.0)  # How much of the last mark is extrapolated.


class _Curve:
    """One fold's scores as its model grows."""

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
        truth = np.asarray(data.valid_y)[:, None] == data.classes
        return -float(np.square(model.output(data.valid_x)[:, : len(data.classes)] - truth).mean())

    def has_peaked(self) -> bool:
        best: int = max(self.sizes[index] for index in np.argmax(self.scores, axis=0))
        return self.sizes[-1] >= 1.3 * best + 15

    def outlook(self, largest: int) -> tuple[Scores, Scores, Scores]:
        """Return the best so far, how much more is likely, and how much more is possible.

        Each doubling of the trees is taken to gain a fixed share of what the one before it gained. For a
        forest that share is a half; a booster's is read off its curve, but never taken to be less.
        """
        size, logs = self.sizes[-1], np.log(self.sizes)
        best = np.maximum.accumulate(np.array(self.scores))
        quarter, half, now = np.array(
            [np.interp(np.log([size / 4, size / 2, size]), logs, b) for b in best.T]
        ).T
        gain = now - half
        share = np.clip(gain / np.maximum(half - quarter, 1e-12 * abs(now) + 1e-200), _LEAST_SHARE, 2)
        share[abs(share - 1) < 1e-3] = 1.001
        ahead = share * (1 - share ** math.log2(largest / size)) / (1 - share)
        return now, gain * np.minimum(ahead, _MOST_FORESEEN), gain * ahead


def _is_behind(scores: Any, bar: Sequence[float] | None) -> bool:
    return bar is not None and bool(np.less(scores, bar).all())


def race(problem: Problem, entry: Entry, bars: Marks) -> Result:
    marks: Marks = {}
    smallest, largest = entry.eligible[0], entry.eligible[-1]
    if entry.sample_first:
        curve = _Curve(Fit(problem, entry.params, 0, sample=True))
        if curve.extend(largest):  # If not, the fit may just need more rows than the sample has.
            marks[SAMPLE] = list(curve.scores[0])
            if _is_behind(marks[SAMPLE], bars.get(SAMPLE)):
                return Result(smallest, curve.outcomes, marks, stopped=True)

    curve = _Curve(Fit(problem, entry.params, 0))
    for size in entry.checkpoints:
        if not curve.extend(size):
            return Result(smallest, curve.outcomes[-1:], marks)
        if _FIRST_JUDGED <= size < largest:
            if problem.learner.rate_name and size >= smallest and curve.has_peaked():
                break
            now, likely, possible = curve.outlook(largest)
            if _is_behind(now + possible, bars.get(CURVE)):
                marks["0"] = (now + likely).tolist()
                reached = max((one for one in entry.eligible if one <= size), default=smallest)
                return Result(reached, [_charged(curve.outcomes, -1)], marks, True, likely.tolist())

    steps = [step for step, size in enumerate(curve.sizes) if size in entry.eligible]
    if not problem.learner.rate_name:
        steps = steps[-1:]  # A forest only gains from more trees; a smaller one leads by luck.
    sizes = [curve.sizes[step] for step in steps]
    scores, outcomes = [np.array(curve.scores)[steps]], [[curve.outcomes[step] for step in steps]]
    while True:
        mean, fold = np.mean(scores, axis=0), len(scores) - 1
        best = int(np.lexsort((-mean[:, 1], -mean[:, 0]))[0])
        marks[str(fold)] = mean[best].tolist()
        last = fold + 1 == len(problem.folds)
        if last or _is_behind(mean[best], bars.get(str(fold))):
            return Result(sizes[best], [_charged(row, best) for row in outcomes], marks, stopped=not last)
        curve = _Curve(Fit(problem, entry.params, fold + 1))
        if not all(map(curve.extend, sizes)):
            return Result(sizes[0], [*(row[0] for row in outcomes), curve.outcomes[-1]], marks)
        scores.append(np.array(curve.scores))
        outcomes.append(curve.outcomes)


def _charged(outcomes: Sequence[Outcome], best: int) -> Outcome:
    """Return the best outcome, with the cost of the whole curve that it took to find it."""
    scoring = sum(one.score_seconds for one in outcomes)
    return replace(outcomes[-1], scores=outcomes[best].scores, score_seconds=scoring)

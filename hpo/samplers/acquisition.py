"""Which candidate comes next. Each choice is a function of the seed, its number and earlier trials alone."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..evaluation.intermediate import expected_scores
from ..evaluation.trial import Trial
from ..learners.params import Params
from .axes import Axis
from .gaussian_process import Floats, ScalePriors, Surrogate, expected_improvement, fit_scales

Points = NDArray[np.intp]  # A row of axis indices for each candidate.

_MAX_OBSERVED = 150  # Fitting takes time by the cube of this.
_MAX_LISTED = 100_000  # A grid up to this size is searched to its end.
_PRIOR_WEIGHT, _TYPICAL_REGRET = 0.7, 3.0  # They put regrets on the scale of the targets.
_REACH = 0.3  # Of a step from a leader, along an axis from 0 to 1.
# Sizes of the pools that are scored for one choice, which keep it to about a millisecond.
_LEADERS, _NEAR, _ANYWHERE, _NEARER, _FALLBACK = 4, 250, 30, 100, 2000
_MOST_MOVED, _AXES_MOVED, _CATEGORY_MOVED = 0.7, 6, 0.25  # So that a step keeps much of its leader.
_THRIFT = 0.5  # A candidate must promise more by this power of its cost.
_MOST_SAVED = math.log(3)  # Against the leader. Otherwise stumps would be tried for being all but free.
_PROMOTION_THRIFT = 0.2  # The same, for a trial that is grown in full.
_APART = 0.5  # From this distance on, two candidates have little luck in common.


class Evidence(NamedTuple):
    points: Points
    scores: Floats  # Two for each trial, as in Scores; NaN if it failed.
    doubts: Floats  # How much of each is extrapolated.

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> Evidence:
        points = np.array([trial.point for trial in trials], dtype=np.intp)
        return cls(points, expected_scores(trials), np.array([trial.extrapolated for trial in trials]))

    def only(self, rows: slice | Points) -> Evidence:
        return Evidence(self.points[rows], self.scores[rows], self.doubts[rows])

    def targets(self) -> tuple[Floats, Floats]:
        """Return standardised targets, and how far off each may be.

        On their scale the gaps among good trials count, and disasters do not swamp them.
        """
        gaps = np.nanmax(self.scores, axis=0) - self.scores
        scale = np.array([np.nanmedian(column) or np.nanmax(column) or 1.0 for column in gaps.T])
        gaps = np.where(np.isnan(gaps), np.nanmax(gaps, axis=0) + scale, gaps)
        targets = -np.log1p(gaps / scale).mean(axis=1)
        errors = np.log1p(self.doubts / 2 / (gaps + scale)).mean(axis=1)
        unit = targets.std() or 1.0
        return (targets - targets.mean()) / unit, errors / unit


class Acquisition:
    scale_priors = ScalePriors()
    refit_every = 5  # Trials. The scales change slowly.

    def __init__(self, axes: Sequence[Axis], seed: int, efforts: Sequence[Floats] = ()) -> None:
        """`efforts` has, for each axis, the logarithm of each value's relative cost."""
        self.axes, self.seed, self._efforts = axes, seed, efforts
        widths = np.array([1 if axis.ordered else len(axis.values) for axis in axes], dtype=int)
        self._owners = np.repeat(np.arange(len(axes)), widths)
        self._scales: tuple[bytes, Floats] | None = None

    def params_at(self, point: Sequence[int]) -> Params:
        return {axis.name: axis.values[index] for axis, index in zip(self.axes, point, strict=True)}

    def prior(self, points: Points) -> Floats:
        """Return the targets expected before any trial."""
        regrets = (axis.regrets[column] for axis, column in zip(self.axes, points.T, strict=True))
        return -_PRIOR_WEIGHT * np.log1p(sum(regrets, np.zeros(len(points))) / _TYPICAL_REGRET)

    def worth(self, evidence: Evidence, chosen: Points) -> Floats:
        """Return how much each trial deserves a closer look, given that those at `chosen` get one."""
        points = evidence.points
        if not self.axes:
            return evidence.targets()[0]
        features = self._features(points)
        expected = self._surrogate(self._recent(evidence), points[:0]).predict(features)[0] + self.prior(
            points
        )
        gaps = np.linalg.norm(features[:, None] - self._features(chosen), axis=2).min(axis=1, initial=_APART)
        return np.asarray(expected + gaps / _APART - _PROMOTION_THRIFT * self._cost(points))

    def _cost(self, points: Points) -> Floats:
        parts = (effort[column] for effort, column in zip(self._efforts, points.T, strict=False))
        return sum(parts, np.zeros(len(points)))

    def ranked(
        self, number: int, evidence: Evidence, running: Points, fixed: Mapping[str, int], cautious: bool
    ) -> Iterator[Params]:
        """Yield candidates, the most promising first, and in the end any at all.

        The promising ones have the values `fixed`. If `cautious`, uncertainty counts against them.
        """
        rng = np.random.default_rng([self.seed, number])
        counts = [len(axis.values) for axis in self.axes]

        def pools() -> Iterator[Iterable[Sequence[int]]]:
            if np.isfinite(evidence.scores).any():
                yield self._promising(evidence, running, fixed, cautious, rng).tolist()
            yield self._random(_FALLBACK, rng).tolist()
            if math.prod(counts) <= _MAX_LISTED:
                yield itertools.product(*map(range, counts))

        offered = set()
        for point in map(tuple, itertools.chain.from_iterable(pools() if self.axes else ())):
            if point not in offered:
                offered.add(point)
                yield self.params_at(point)

    def _features(self, points: Points) -> Floats:
        return np.hstack([axis.features(column) for axis, column in zip(self.axes, points.T, strict=True)])

    def _recent(self, evidence: Evidence) -> Evidence:
        """Return the best trials and the latest, if there are too many to fit."""
        if (count := len(evidence.points)) <= _MAX_OBSERVED:
            return evidence
        best = np.argsort(-evidence.targets()[0], kind="stable")[: _MAX_OBSERVED // 2]
        return evidence.only(np.union1d(best, np.arange(count - _MAX_OBSERVED // 2, count)))

    def _surrogate(self, evidence: Evidence, running: Points) -> Surrogate:
        return Surrogate(
            *self._observations(evidence), self._features(running), self._owners, self._fit(evidence)
        )

    def _promising(
        self,
        evidence: Evidence,
        running: Points,
        fixed: Mapping[str, int],
        cautious: bool,
        rng: np.random.Generator,
    ) -> Points:
        evidence = self._recent(evidence)
        surrogate = self._surrogate(evidence, running)

        def pinned(pool: Points) -> Points:
            for column, axis in enumerate(self.axes):
                pool[:, column] = fixed.get(axis.name, pool[:, column])
            return pool

        def predict(pool: Points) -> tuple[Floats, Floats]:
            mean, deviation = surrogate.predict(self._features(pool))
            return mean + self.prior(pool), deviation

        tried = pinned(evidence.points.copy())
        expected = predict(tried)[0]

        least_cost = self._cost(tried)[expected.argmax()] - _MOST_SAVED

        def by_merit(pool: Points) -> Points:
            mean, deviation = predict(pinned(pool))
            price = np.exp(_THRIFT * np.maximum(self._cost(pool), least_cost))
            hope = expected_improvement(mean, deviation, expected.max()) / price
            return pool.take(np.argsort(deviation / 2 - mean if cautious else -hope, kind="stable"), axis=0)

        leaders = tried[np.argsort(-expected, kind="stable")[:_LEADERS]]
        pool = by_merit(np.vstack((self._near(leaders, _NEAR, _REACH, rng), self._random(_ANYWHERE, rng))))
        return by_merit(np.vstack((pool, self._near(pool[:_LEADERS], _NEARER, _REACH / 2, rng))))

    def _observations(self, evidence: Evidence) -> tuple[Floats, Floats, Floats]:
        targets, errors = evidence.targets()
        return self._features(evidence.points), targets - self.prior(evidence.points), errors

    def _fit(self, evidence: Evidence) -> Floats:
        """Fit the surrogate's scales to whole rounds only: that is seldom, and a resumed run agrees."""
        rounds = evidence.only(slice(len(evidence.points) // self.refit_every * self.refit_every))
        evidence = rounds if np.isfinite(rounds.scores).any() else evidence
        key = b"".join(part.tobytes() for part in evidence)
        if self._scales is None or self._scales[0] != key:
            self._scales = key, fit_scales(*self._observations(evidence), self._owners, self.scale_priors)
        return self._scales[1]

    def _random(self, count: int, rng: np.random.Generator) -> Points:
        return np.column_stack([axis.at(rng.random(count)) for axis in self.axes])

    def _near(self, centres: Points, count: int, reach: float, rng: np.random.Generator) -> Points:
        pool = centres[rng.integers(len(centres), size=count)]
        for axis, column in zip(self.axes, pool.T, strict=True):
            if axis.ordered:
                step = rng.normal(scale=max(reach, 0.7 / len(axis.values)), size=count)
                moved, chance = (
                    axis.at(axis.places[column] + step),
                    min(_MOST_MOVED, _AXES_MOVED / len(self.axes)),
                )
            else:
                moved, chance = axis.at(rng.random(count)), _CATEGORY_MOVED
            column[:] = np.where((rng.random(count) < chance) | (column < 0), moved, column)
        return pool

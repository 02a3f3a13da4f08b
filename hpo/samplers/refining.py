"""The guided sampler for a plain function, which may be exact and may ignore some of its parameters."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..evaluation.function import HUGE, oriented
from ..evaluation.objective import Objective
from ..evaluation.roles import Proposal
from ..evaluation.trial import Origin, Trial
from ..space.space import Space
from .acquisition import Acquisition, Evidence, Points
from .gaussian_process import Floats, ScalePriors, expected_improvement
from .guided import GuidedSampler

_STEPS = 4800  # Along an axis. An exact function rewards far finer steps than a validation score does.
_OPENING_BUDGET = 30  # The array is fitted to this and not to the budget, so that a run can be extended.
_REACHES = (0.25, 0.1, 0.03, 0.008)  # Each pool lies so far around the best of the one before.
_POOL, _CENTRES = 150, 3  # They keep a choice to some milliseconds.


class _Refinement(Acquisition):
    # Lengths may grow until a parameter is idle, and the noise may all but vanish. Most of the
    # variance is expected from single parameters, which few trials can teach.
    scale_priors = ScalePriors(
        length=(0.5, 1), signal=(0.3, 1.5), noise=(0.001, 2), additive=(1, 1), steps=25
    )
    refit_every = 2  # Scales with such wide priors move quickly.

    def _observations(self, evidence: Evidence) -> tuple[Floats, Floats, Floats]:
        """Count large gaps to the best value by their logarithm, and a failure as worse than any."""
        scores = evidence.scores[:, 0].clip(-HUGE, HUGE)
        gaps = np.nanmax(scores) - scores
        scale = np.nanmedian(gaps) or np.nanmax(gaps) or 1.0
        targets = -np.log1p(np.where(np.isnan(gaps), np.nanmax(gaps) + scale, gaps) / scale)
        targets = (targets - targets.mean()) / (targets.std() or 1.0)
        return self._features(evidence.points), targets, np.zeros(len(targets))

    def _promising(
        self,
        evidence: Evidence,
        running: Points,
        fixed: Mapping[str, int],
        cautious: bool,
        rng: np.random.Generator,
    ) -> Points:
        """Climb the expected improvement from the leaders, in ever smaller steps."""
        evidence = self._recent(evidence)
        surrogate = self._surrogate(evidence, running)
        expected = surrogate.predict(self._features(evidence.points))[0]
        pool, hopes = evidence.points[:0], np.zeros(0)
        centres = leaders = evidence.points[np.argsort(-expected, kind="stable")[:_CENTRES]]
        for reach in _REACHES:
            new = self._near(np.vstack((centres, leaders[:1])), _POOL, reach, rng)
            mean, deviation = surrogate.predict(self._features(new))
            pool = np.vstack((pool, new))
            hopes = np.append(hopes, expected_improvement(mean, deviation, expected.max()))
            order = np.argsort(-hopes, kind="stable")
            centres = pool[order[:_CENTRES]]
        return pool[order]


class RefiningSampler(GuidedSampler):
    axis_steps, acquisition_type = _STEPS, _Refinement

    def __init__(self, space: Space, objective: Objective, *, seed: int, sign: int, workers: int) -> None:
        """`sign` is -1 if smaller scores are better."""
        super().__init__(space, objective, budget=_OPENING_BUDGET, seed=seed)
        self._sign, self._workers = sign, workers

    def propose(self, number: int, seen: Sequence[Trial]) -> Proposal | None:
        return super().propose(number, oriented(seen, self._sign))

    def lag(self, number: int, origin: Origin | None) -> int:
        return self._workers  # Calls are few and dear, so each choice sees all that it can.

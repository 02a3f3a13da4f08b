"""Training winners again, on more rows, in the time that is left."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ..data.splits import Fold
from ..evaluation.loop import Loop
from ..evaluation.table_folds import ALL_ROWS, TableObjective, Trained
from ..evaluation.trial import Trial
from ..learners.params import Params
from ..learners.predictions import Output
from .study import Study

_GROWTH = 0.3  # The trees that a booster can use grow by this power of its rows.
# A lower rate with more trees gives a better model, for the cost of one fit and not of a search.
_USUAL_SLOWDOWN, _MOST_SLOWDOWN, _LEAST_SLOWDOWN = 2.5, 5.0, 0.6
_LIGHT, _SLOWDOWN_FOR_LIGHT = (
    0.12,
    1.3,
)  # A member of less weight is left out, unless the others have time to spare.
_PACKING = 0.95  # Of the workers' time, that unequal fits can be expected to fill.
ENDING_SECONDS = 0.6  # For saving, the summary and leaving.

_LEAST_SECONDS = 0.7  # Even out of time: a model of a few trees would be of no use.


class Job(NamedTuple):
    params: Params
    fold: Fold | None  # Without one, it learns from all rows.
    export: bool = False


class Refit(NamedTuple):
    params: Params  # With the trees that it really has,
    share: float  # which may be fewer than were asked for.
    output: Output  # On the fold's held-out rows.
    model: Trained | None


def _refit(job: Job, deadline: float, objective: TableObjective) -> Refit:
    data = objective.fold(ALL_ROWS) if job.fold is None else objective.folds.prepare(job.fold)
    growth = objective.begin(job.params, data)
    *_, size = growth.steps(deadline - time.time())
    params = job.params | ({growth.fidelity.name: size} if growth.fidelity and size < growth.size else {})
    output = objective.folds.scale.undo(growth.output())
    return Refit(params, size / growth.size if size else 1, output, growth.trained() if job.export else None)


def refit(loop: Loop, jobs: Sequence[Job], end: float = math.inf) -> list[Refit]:
    """Train the jobs side by side, in this order. Growing stops in time for the run's `end`."""
    deadline = time.time() + _seconds_left(end)  # Other machines share no other clock.
    return loop.train("refitting", [(str(job.params), partial(_refit, job, deadline)) for job in jobs])


def _seconds_left(end: float) -> float:
    return max(end - time.monotonic() - ENDING_SECONDS, _LEAST_SECONDS)


def refit_seconds(study: Study, trial: Trial) -> float:
    """Foresee one core's time for a trial's settings on all rows."""
    return fmean(outcome.fit_seconds for outcome in trial.outcomes) * _more_rows(study)


def _more_rows(study: Study) -> float:
    return len(study.splits.everything) / study.folds.shape[0]


def paced(
    study: Study, winners: Sequence[tuple[Trial, float]], cores: float, end: float, may_slow: bool
) -> list[tuple[Params, float]]:
    """Return the settings with which the first so many weighted winners fit the time, and each one's seconds.

    A model that would take too long is made coarser. If they `may_slow`, spare time makes them finer.
    """
    learners = [study.learner.choose(one.params)[0] for one, _ in winners]
    more = _more_rows(study) ** _GROWTH if may_slow else 1
    grown = [learner.grown(one.params, more) for learner, (one, _) in zip(learners, winners, strict=True)]
    costs = [refit_seconds(study, one) * factor for (one, _), (_, factor) in zip(winners, grown, strict=True)]
    most = 1 if not may_slow else _USUAL_SLOWDOWN if math.isinf(end) else _MOST_SLOWDOWN
    left = _PACKING * _seconds_left(end)

    def at(slowdown: float) -> list[tuple[Params, float]]:
        plans = (
            learner.refined(params, min(slowdown, left / max(cost, 1e-6)), study.classes)
            for learner, (params, _), cost in zip(learners, grown, costs, strict=False)
        )
        return [(params, cost * factor) for (params, factor), cost in zip(plans, costs, strict=True)]

    def fits(slowdown: float) -> bool:
        return sum(seconds for _, seconds in at(slowdown)) <= left * cores

    while len(costs) > 1 and not fits(
        _SLOWDOWN_FOR_LIGHT if winners[len(costs) - 1][1] < _LIGHT else _LEAST_SLOWDOWN
    ):
        costs.pop()
    return at(next(filter(fits, np.geomspace(most, most / 200, 100).tolist()), most / 200))

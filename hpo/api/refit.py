"""Training winners again, on more rows, in the time that is left."""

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
from ..learners.base import Fidelity
from ..learners.params import Params
from ..learners.predictions import Output
from .study import Study
from .validation import sample_of

_GROWTH = 0.3  # The trees that a booster can use grow by this power of its rows.
# A lower rate with more trees gives a better model, for the cost of one fit and not of a search.
_USUAL_SLOWDOWN, _MOST_SLOWDOWN, _LEAST_SLOWDOWN = 2.5, 5.0, 0.45
# A member of less weight is left out, unless the others have time to spare.
_LIGHT, _SLOWDOWN_FOR_LIGHT = 0.12, 1.3
_STEPS = 40  # Between the least and the most rows, and slowdowns.
_WORTH_SAMPLING = 1.3  # Up to so many times the rows that fit, all are taken and the last trees are cut.
_FOREST_IN_ALL = 1.5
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


def _afterwards(fidelity: Fidelity | None) -> float:
    """Return a refit's time over that of its training. A forest is large, and slow to ask and to save."""
    return _FOREST_IN_ALL if fidelity and fidelity.averages else 1


def _refit(job: Job, deadline: float, objective: TableObjective) -> Refit:
    data = objective.fold(ALL_ROWS) if job.fold is None else objective.folds.prepare(job.fold)
    growth = objective.begin(job.params, data)
    *_, size = growth.steps((deadline - time.time()) / _afterwards(growth.fidelity))
    params = job.params | ({growth.fidelity.name: size} if growth.fidelity and size < growth.size else {})
    output = objective.folds.scale.undo(growth.output())
    return Refit(params, size / growth.size if size else 1, output, growth.trained() if job.export else None)


def refit(loop: Loop, jobs: Sequence[Job], end: float = math.inf) -> list[Refit]:
    """Train the jobs side by side, in this order. Growing stops in time for the run's `end`."""
    deadline = time.time() + _seconds_left(end)  # Other machines share no other clock.
    return loop.train("refitting", [(str(job.params), partial(_refit, job, deadline)) for job in jobs])


def _seconds_left(end: float) -> float:
    return max(end - time.monotonic() - ENDING_SECONDS, _LEAST_SECONDS)


def refit_seconds(study: Study, trial: Trial, rows: int) -> float:
    """Foresee one core's time for a trial's settings on so many rows."""
    per_row = fmean(outcome.fit_seconds for outcome in trial.outcomes) / study.folds.shape[0]
    return per_row * rows * _afterwards(study.learner.choose(trial.params)[0].fidelity)


class RefitPlan(NamedTuple):
    settings: list[Params]  # For the first so many winners.
    seconds: list[float]
    sample: Fold | None = None  # Only if not even one sound model of all rows fits the time.

    def job(self, place: int) -> Job:
        return Job(self.settings[place], self.sample, export=True)


def plan_refit(study: Study, winners: Sequence[tuple[Trial, float]], cores: float, end: float) -> RefitPlan:
    """Fit weighted winners, the heaviest first, into the time. Spare time makes them finer."""
    everything, searched = study.splits.everything, study.folds.shape[0]
    most, left = _USUAL_SLOWDOWN if math.isinf(end) else _MOST_SLOWDOWN, _PACKING * _seconds_left(end)
    per_row = [refit_seconds(study, trial, 1) for trial, _ in winners]

    def fits(plan: RefitPlan) -> bool:
        return sum(plan.seconds) <= left * cores and max(plan.seconds) <= left + 1e-9

    def at(rows: int, count: int, slowdown: float) -> RefitPlan:
        plan = RefitPlan([], [])
        for (trial, _), seconds in zip(winners[:count], per_row, strict=False):
            learner = study.learner.choose(trial.params)[0]
            params, more = learner.grown(trial.params, (rows / searched) ** _GROWTH)
            cost = max(seconds * rows * more, 1e-6)
            params, factor = learner.refined(
                params, max(_LEAST_SLOWDOWN, min(slowdown, left / cost)), study.classes
            )
            plan.settings.append(params)
            plan.seconds.append(cost * factor)
        return plan

    sizes = np.geomspace(len(everything), searched, _STEPS).round().astype(int).tolist()
    rows, count = next((size for size in sizes if fits(at(size, 1, _LEAST_SLOWDOWN))), searched), len(winners)
    while count > 1 and not fits(
        at(rows, count, _SLOWDOWN_FOR_LIGHT if winners[count - 1][1] < _LIGHT else _LEAST_SLOWDOWN)
    ):
        count -= 1
    plans = [at(rows, count, slowdown) for slowdown in np.geomspace(most, _LEAST_SLOWDOWN, _STEPS).tolist()]
    plan = next(filter(fits, plans), plans[-1])
    if _WORTH_SAMPLING * rows >= len(everything):
        return plan
    study.note(f"To fit the time, the saved model learns from a sample of the {len(everything):,} rows.")
    sample = sample_of(study.table, np.random.default_rng(study.options.seed), everything, rows)
    return plan._replace(sample=study.splits.final(sample))

"""What a strategy would take by itself, although a comparison trains each model only once."""

import heapq
from collections.abc import Iterable, Sequence

from hpo.evaluation.objective import Objective
from hpo.evaluation.trial import Trial
from hpo.learners.params import Params

Efforts = dict[tuple[str, int], float]  # By fit and size.


def fit_costs(trials: Iterable[Trial]) -> list[float]:
    """Return the seconds of each fit that these trials need, sharing among themselves but with no others."""
    longest: dict[tuple[str, int], float] = {}
    for trial in trials:
        for fold, outcome in enumerate(trial.outcomes):
            seconds = outcome.fit_seconds + outcome.score_seconds
            longest[trial.fit, fold] = max(longest.get((trial.fit, fold), 0.0), seconds)
    return list(longest.values())


def borrowed_seconds(trials: Iterable[Trial]) -> float:
    """Return the cost of the binning that these trials used, and that only other trials paid for."""
    saved: dict[str, float] = {}
    for trial in trials:
        for outcome in trial.outcomes:
            for name, seconds in outcome.setup.items():
                saved[name] = min(saved.get(name, seconds), seconds)
    return sum(saved.values())


def seconds_alone(trials: Sequence[Trial], workers: int, scale: float = 1.0) -> float:
    """Replay the trials' fits on the workers, longest first. They are a sample of `scale` times the work."""
    costs = sorted(fit_costs(trials), reverse=True)
    ends = [0.0] * workers
    for cost in costs:
        heapq.heapreplace(ends, ends[0] + cost)
    # Each worker bins for itself.
    return max(*ends, scale * sum(costs) / workers) + borrowed_seconds(trials)


def efforts(objective: Objective, candidates: Iterable[Params]) -> Efforts:
    """Return the learner's guess at each candidate's relative cost."""
    plans = map(objective.plan, candidates)
    return {(fit, plan.size): objective.tunable.effort(plan) for fit, plan in plans}


def total_effort(needed: Efforts) -> float:
    """Each fit counts once, at its largest size."""
    return sum({fit: effort for (fit, _), effort in sorted(needed.items())}.values())

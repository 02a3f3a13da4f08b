"""The best score so far, against time."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..evaluation.trial import Trial


class Curve(NamedTuple):
    seconds: NDArray[np.float64]
    scores: NDArray[np.float64]


def _best_so_far(trials: Sequence[Trial], seconds: Sequence[float]) -> Curve:
    scores = np.array([trial.score if trial.state == "complete" else None for trial in trials], dtype=float)
    return Curve(np.maximum(seconds, 1e-4), np.fmax.accumulate(scores))


def as_it_ran(trials: Sequence[Trial]) -> Curve:
    ordered = sorted(trials, key=lambda trial: trial.finished)
    return _mean([_best_so_far(ordered, [trial.finished for trial in ordered])])


def replayed(trials: Sequence[Trial], run_seconds: Sequence[float] | None, workers: int) -> Curve:
    """Return the mean of a compared strategy's runs, each trial charged for what it adds to its run's fits."""
    runs = defaultdict(list)
    for trial in trials:
        runs[trial.run].append(trial)
    curves = []
    for run, own in runs.items():
        paid: dict[str, float] = defaultdict(float)
        added = []
        for trial in own:
            added.append(max(0.0, trial.seconds - paid[trial.fit]))
            paid[trial.fit] += added[-1]
        scale = run_seconds[run] / (sum(added) or 1) if run_seconds else 1 / workers
        curves.append(_best_so_far(own, (np.cumsum(added) * scale).tolist()))
    return _mean(curves)


def _mean(curves: Sequence[Curve]) -> Curve:
    """Average the runs that found a score, from when all have one, and keep only the steps."""
    curves = [curve for curve in curves if not np.isnan(curve.scores[-1])]
    if not curves:
        return Curve(np.zeros(0), np.zeros(0))
    start = max(curve.seconds[~np.isnan(curve.scores)][0] for curve in curves)
    times = np.unique(np.concatenate([curve.seconds[curve.seconds >= start] for curve in curves]))
    scores = np.mean([one.scores[np.searchsorted(one.seconds, times, "right") - 1] for one in curves], axis=0)
    steps = np.flatnonzero(np.diff(scores, prepend=-np.inf) > 0)
    kept = np.append(steps, len(times) - 1)
    return Curve(times[kept], scores[kept])

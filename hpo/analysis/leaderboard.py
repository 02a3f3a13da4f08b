"""A search's best trials."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..evaluation.trial import Trial, best_trial

_LEADERS = 10


def leaderboard(trials: Sequence[Trial], weights: Mapping[int, float] | None = None) -> list[dict[str, Any]]:
    """Return the best complete trials, and any others that have a weight, by their number, in a blend."""
    weights, best = weights or {}, best_trial(trials)
    complete = (one for one in trials if one.state == "complete")
    return [
        {
            "trial": one.number,
            "score": one.score,
            "seconds": one.seconds,
            "weight": weights.get(one.number, 0.0),
            "params": one.params,
        }
        for place, one in enumerate(sorted(complete, key=lambda one: (one is not best, -(one.score or 0))))
        if place < _LEADERS or one.number in weights
    ]

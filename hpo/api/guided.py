"""What `tune` and `optimize` both check and report of a guided search."""

from __future__ import annotations

import math
from collections.abc import Sequence

from cagen_py import InputError

from ..analysis.effects import estimate_effects
from ..evaluation.search import Search
from ..evaluation.trial import Trial
from ..learners.params import is_number
from ..runs.summary import Summary, describe_trials
from ..samplers.guided import GuidedSampler
from ..space.space import Space
from .options import check_count


def check_limits(budget: int | None, seconds: float | None) -> None:
    check_count("budget", budget)
    if seconds is not None and not (is_number(seconds) and 0 < seconds < math.inf):
        raise InputError(f"--time must be a number of seconds above 0, not {seconds}")


def search_notes(search: Search, sampler: GuidedSampler, trials: Sequence[Trial]) -> list[str]:
    exhausted = ["The search ended early: it found no untried candidate in the space."] * search.is_exhausted
    return sampler.notes(len(trials)) + exhausted


def describe_search(space: Space, trials: Sequence[Trial], strategy: str) -> Summary:
    return describe_trials(trials, estimate_effects(space, trials)) | {
        "strategy": strategy,
        "defaults": any(trial.origin == "default" for trial in trials),
        "rows": sum(trial.origin == "array" for trial in trials),
        "stopped": sum(trial.state == "stopped" for trial in trials),
    }

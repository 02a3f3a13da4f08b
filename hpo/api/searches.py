"""What the kinds of search check and report alike."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from cagen_py.support.errors import InputError, option

from ..analysis.effects import estimate_effects
from ..evaluation.search import Search
from ..evaluation.trial import Trial, best_trial
from ..learners.params import is_number
from ..runs.summary import Summary
from ..samplers.guided import GuidedSampler
from ..space.space import Space
from .options import check_count


def check_limits(budget: int | None, seconds: float | None) -> None:
    check_count("budget", budget)
    if seconds is not None and not (is_number(seconds) and 0 < seconds < math.inf):
        raise InputError(f"{option('seconds')} must be a number of seconds above 0, not {seconds}")


def search_notes(search: Search, sampler: GuidedSampler, trials: Sequence[Trial]) -> list[str]:
    exhausted = ["The search ended early: it found no untried candidate in the space."] * search.is_exhausted
    return sampler.notes(len(trials)) + exhausted


def describe_trials(trials: Sequence[Trial], effects: Mapping[str, list[dict[str, Any]]]) -> Summary:
    failed = [trial for trial in trials if trial.state == "failed"]
    return {
        "best_params": best_trial(trials).params,
        "evaluations": len(trials),
        "failed": len(failed),
        "first_failure": failed[0].error if failed else None,
        "effects": effects["effects"],
        "interactions": effects["interactions"],
    }


def describe_search(space: Space, trials: Sequence[Trial], strategy: str, sign: int = 1) -> Summary:
    return describe_trials(trials, estimate_effects(space, trials, sign)) | {
        "strategy": strategy,
        "defaults": any(trial.origin == "default" for trial in trials),
        "rows": sum(trial.origin == "array" for trial in trials),
        "stopped": sum(trial.state == "stopped" for trial in trials),
    }

"""The objective of `optimize`: what a user's function returns. Its trials' scores keep the user's sign."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..executors.base import describe
from ..learners.params import Params
from .objective import Fit, Objective
from .trial import Outcome, Trial

SIGNS = {"minimize": -1, "maximize": 1}
HUGE = 1e100  # Statistics cap a value here, such as a penalty of 1e308, whose square would overflow.


def oriented(trials: Sequence[Trial], sign: int) -> list[Trial]:
    """Return the trials with scores of which the larger is better."""
    return [one if one.score is None else replace(one, score=sign * one.score) for one in trials]


@dataclass
class FunctionObjective(Objective):
    function: Callable[[Params], Any]
    has_costs, needs_callers_thread = False, True

    def start(self, params: Params, fold: int, subsample: bool = False) -> Fit:
        return _Call(self.function, params)


@dataclass
class _Call(Fit):
    function: Callable[[Params], Any]
    params: Params

    def score_at(self, size: int) -> Outcome:
        start = time.perf_counter()
        try:
            value = _number(self.function(copy.deepcopy(self.params)))
        except (Exception, SystemExit) as error:  # A wrapped script may end with `sys.exit`.
            return Outcome({}, time.perf_counter() - start, error=describe(error))
        return Outcome({"value": value}, time.perf_counter() - start)


def _number(returned: Any) -> float:
    """Take NumPy's scalars and tensors of one number too, but no text."""
    if isinstance(returned, str | bytes) or not hasattr(returned, "__float__"):
        raise TypeError(f"the function returned {returned!r:.60}, which is not a number")
    if not math.isfinite(value := float(returned)):
        raise ValueError(f"the function returned {value}")
    return value

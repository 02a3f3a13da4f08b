"""A scikit-learn search's time limit, which has to hold the refit too."""

import math
import time
from statistics import fmean
from typing import Any

from ..evaluation.loop import Loop
from ..evaluation.search import Search
from ..evaluation.trial import any_complete, best_trial
from ..executors.base import Executor, Stopped, this_thread
from ..pruners import pruner_for
from ..samplers.guided import GuidedSampler

_SAFETY = 1.25  # For a refit whose time grows faster than its rows.
_CANDIDATE_SHARE = 0.6  # Of the time that is left, for one candidate's folds and its refit.


class TimeLimit:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds
        self._cutoff = math.inf  # Of the search that is running.

    def is_set(self) -> bool:
        """Whether a fit should be given up. It stands in for a worker thread's event."""
        return time.monotonic() >= self._cutoff

    def run(
        self,
        loop: Loop,
        strategy: str,
        sampler: GuidedSampler,
        budget: int | None,
        share: float,
        refit_rows: float,
    ) -> None:
        """Search for a share of the time that is left. The refit has `refit_rows` times a fold's rows."""
        seconds = share * (self._end - time.monotonic())
        end, by_loop = time.monotonic() + seconds, loop.clock() + seconds
        refit_cost = share * _SAFETY * refit_rows  # In fits on a fold.

        def longest_fit() -> float:
            return _CANDIDATE_SHARE * (end - time.monotonic()) / (loop.objective.fold_count + refit_cost)

        def kept_back() -> float:
            trials, needed = [*loop.trials.values()], 0.0
            if any_complete(trials):
                fit_seconds = fmean(outcome.fit_seconds for outcome in best_trial(trials).outcomes)
                needed = refit_cost * fit_seconds
            self._cutoff = end - needed if any_complete(loop.trials_of(strategy)) else math.inf
            return needed

        pruner = pruner_for(loop.objective, sampler, longest_fit=longest_fit(), longest_growth=longest_fit)
        Search(loop, strategy, sampler, pruner, budget).run(by_loop, kept_back)


class UntilLimit(Executor):
    """Runs tasks on the caller's thread, and gives one up at its first checkpoint past the limit."""

    def __init__(self, shared: Any, limit: TimeLimit) -> None:
        super().__init__(shared)
        self._limit = limit

    def next_done(self, timeout: float | None = None) -> tuple[Any, Any] | None:
        outer, this_thread.stop = getattr(this_thread, "stop", None), self._limit
        job = self._waiting[0]
        try:
            return super().next_done(timeout)
        except Stopped:
            self._waiting.appendleft(job)  # It is unfinished, until the loop cancels it.
            return None
        finally:
            this_thread.stop = outer

"""A search: a sampler's proposals, raced by a pruner or else evaluated in full.

Trials overlap, yet the outcome is the same for any number of workers. What a proposal may see is fixed by
counting: trial j is visible from trial j + lag(j) on, and the search waits for it if it has to.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from ..executors.base import Failure
from ..learners.base import Plan
from ..learners.params import Params, is_count
from .loop import Loop
from .objective import Objective
from .roles import Proposal, Pruner, Result, Sampler
from .trial import SUBSAMPLE, Outcome, Trial, any_complete, judged

_GRACE_TRIALS = 4  # Past the opening and out of time, so many more may try for a first complete trial.


class Search:
    def __init__(
        self,
        loop: Loop,
        strategy: str,
        sampler: Sampler,
        pruner: Pruner | None = None,
        budget: int | None = None,
        keep: Callable[[Trial, Any], None] | None = None,
    ) -> None:
        """Several searches may share a loop, each under its own name for the `strategy`.

        `keep` gets each model that a race hands in, with its trial.
        """
        self._loop, self._strategy, self._sampler, self._pruner = loop, strategy, sampler, pruner
        self._budget, self._keep = budget, keep
        self._started = 0
        self._seen_from: list[int] = []  # For each trial of an adaptive sampler.
        self._running: dict[int, Proposal] = {}
        self._promoted = 0  # How many such trials are running.
        self.is_exhausted = False
        sampler.restore(loop.trials_of(strategy))

    def run(self, seconds: float | None = None, kept_back: Callable[[], float] = lambda: 0) -> list[Trial]:
        """Search, or carry on from the store, for `seconds` less those kept back, and until a trial is complete."""
        # A sampler's linear algebra must leave the cores to the workers.
        with threadpool_limits(1, "blas") if self._sampler.is_adaptive else nullcontext():
            self._loop.run(self._activity, self._refill, partial(self._seconds_left, seconds, kept_back))
        return self._loop.trials_of(self._strategy)

    def _activity(self) -> str:
        of_all = "" if self._sampler.is_adaptive else f" of {self._started:,}"
        return f"{self._strategy}: {self._started - len(self._running):,}{of_all} trials"

    def _seconds_left(self, seconds: float | None, kept_back: Callable[[], float]) -> float:
        left = math.inf if seconds is None else seconds - kept_back() - self._loop.clock()
        if left > 0 or any_complete(self._loop.trials_of(self._strategy)):
            return left
        is_hopeless = self._started > self._sampler.opening_size + _GRACE_TRIALS and not self._promoted
        return left if is_hopeless else math.inf

    def _refill(self) -> None:
        fresh = []
        while (number := self._started) != self._budget and not self.is_exhausted and not self._must_wait():
            seen = [
                self._loop.trials[self._strategy, j] for j, due in enumerate(self._seen_from) if due <= number
            ]
            self._promote(number, seen)
            stored = self._loop.trials.get((self._strategy, number))
            if (chosen := stored or self._sampler.propose(number, seen)) is None:
                self.is_exhausted = True
                break
            self._started += 1
            if self._sampler.is_adaptive:
                self._seen_from.append(number + self._sampler.lag(number, chosen.origin))
            if isinstance(chosen, Proposal):
                self._running[number] = chosen
                if self._pruner:
                    plan = self._loop.objective.plan(chosen.candidate.params)[1]
                    self._loop.submit(
                        partial(self._raced, number), self._pruner.race(chosen, plan.params, seen)
                    )
                else:
                    fresh.append(number)
        if fresh:
            self._evaluate_in_full(fresh)
        if self._pruner and not self._running:
            self._promote(None, self._loop.trials_of(self._strategy))

    def _must_wait(self) -> bool:
        return self._sampler.is_adaptive and any(self._seen_from[j] <= self._started for j in self._running)

    def _end(self, number: int, fit: str, outcomes: list[Outcome]) -> Trial:
        proposal = self._running.pop(number)
        return Trial(
            self._strategy,
            number,
            **vars(proposal.candidate),
            **judged(outcomes),
            fit=fit,
            finished=self._loop.clock(),
            origin=proposal.origin,
            key=proposal.key,
            point=list(proposal.point),
        )

    def _evaluate_in_full(self, numbers: Sequence[int]) -> None:
        """Train each distinct model once for each fold. Smaller sizes are read off the largest."""
        loop, objective, folds = self._loop, self._loop.objective, range(self._loop.objective.fold_count)
        sizes_of: dict[str, dict[int, int]] = defaultdict(dict)  # By fit, then by the trial's number.
        plans: dict[str, Plan] = {}
        for number in numbers:
            fit, plan = objective.plan(self._running[number].candidate.params)
            sizes_of[fit][number] = plan.size
            plans[fit] = max(plans.get(fit, plan), plan, key=lambda plan: plan.size)
        unfinished = dict.fromkeys(plans, 0)

        def ended(fit: str) -> list[Trial]:
            served = () if unfinished[fit] else sizes_of[fit].items()
            return [self._end(n, fit, [loop.outcomes[fit, size, f] for f in folds]) for n, size in served]

        def on_done(fit: str, sizes: list[int], fold: int, result: list[Outcome] | Failure) -> None:
            found = [Outcome({}, error=result.reason)] * len(sizes) if isinstance(result, Failure) else result
            new = {(fit, size, fold): outcome for size, outcome in zip(sizes, found, strict=True)}
            loop.outcomes |= new
            loop.fits += 1
            unfinished[fit] -= 1
            loop.record(ended(fit), new)

        for fit in sorted(plans, key=lambda fit: -objective.tunable.effort(plans[fit])):
            for fold in folds:
                if sizes := sorted(
                    {n for n in sizes_of[fit].values() if (fit, n, fold) not in loop.outcomes}
                ):
                    loop.submit(
                        partial(on_done, fit, sizes, fold), _score_sizes, plans[fit].params, sizes, fold
                    )
                    unfinished[fit] += 1
        if known := [trial for fit in plans for trial in ended(fit)]:
            loop.record(known)
            self._refill()  # No task's end will call for it.

    def _raced(self, number: int, result: Result | Failure) -> None:
        proposal = self._running[number]
        if isinstance(result, Failure):
            result = Result(proposal.sizes[0], [Outcome({}, error=result.reason)])
        trial = self._end(number, self._loop.objective.plan(proposal.candidate.params)[0], result.outcomes)
        values = result.intermediate_values
        self._loop.fits += len(result.outcomes) + (SUBSAMPLE in values and len(values) > 1)
        state = "stopped" if result.stopped else trial.state
        trial = replace(trial, state=state, intermediate_values=values, extrapolated=result.extrapolated)
        self._loop.record([trial := self._at_size(trial, result.size)])
        if result.model and self._keep:
            self._keep(trial, result.model)

    def _promote(self, number: int | None, seen: Sequence[Trial]) -> None:
        for trial, race in self._pruner.promote(number, seen) if self._pruner else ():
            self._promoted += 1
            self._loop.submit(partial(self._finished, trial), race)

    def _finished(self, trial: Trial, result: Result | Failure) -> None:
        """Replace a promoted trial's result. Its intermediate values stay, so no later proposal changes."""
        self._promoted -= 1
        if isinstance(result, Failure):
            self._loop.record([replace(trial, error=result.reason)])
            return
        self._loop.fits += len(result.outcomes)
        grown = replace(
            self._at_size(trial, result.size), **judged(result.outcomes), finished=self._loop.clock()
        )
        self._loop.record([replace(trial, error=grown.error) if grown.error else grown])

    def _at_size(self, trial: Trial, size: int) -> Trial:
        fidelity = self._loop.objective.tunable.fidelity
        is_sized = fidelity and size and is_count(trial.params.get(fidelity.name))
        return replace(trial, params=trial.params | {fidelity.name: size}) if fidelity and is_sized else trial


def _score_sizes(objective: Objective, params: Params, sizes: Sequence[int], fold: int) -> list[Outcome]:
    return list(map(objective.start(params, fold).score_at, sizes))

"""The one place where candidates are evaluated: work is shared, spread over workers and stored."""

from __future__ import annotations

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

from .learners.base import Plan, identity
from .problem import Problem, fit_sizes
from .store import OutcomeKey, Store
from .trials import Candidate, Outcome, Trial
from .workers import Died, Workers


class Evaluator:
    def __init__(
        self,
        problem: Problem,
        workers: Workers,
        store: Store | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self.problem, self.workers, self.store, self.progress = problem, workers, store, progress
        self.fits = 0  # Models trained through this object, not found in the store.
        self.outcomes = store.outcomes() if store else {}
        self.trials = {(trial.strategy, trial.number): trial for trial in (store.trials() if store else ())}
        self._rows = problem.folds.shape[0]
        self._began = time.monotonic() - max((trial.finished for trial in self.trials.values()), default=0)

    def clock(self) -> float:
        """Return how long the run has been working, over all the times it was started."""
        return time.monotonic() - self._began

    def plan(self, params: dict[str, Any]) -> tuple[str, Plan]:
        """Return the name of the fit that serves a candidate, and its plan."""
        plan = self.problem.learner.plan(params, self._rows)
        return hashlib.sha256(identity(plan.params).encode()).hexdigest()[:20], plan

    def evaluate(self, candidates: Sequence[Candidate], strategy: str) -> list[Trial]:
        """Return a trial for each candidate. Nothing that the run has trained is trained again."""
        folds = range(len(self.problem.folds))
        waiting: dict[str, list[tuple[int, int]]] = defaultdict(list)  # By fit: each trial's number and size.
        plans: dict[str, Plan] = {}
        for number, candidate in enumerate(candidates):
            if (strategy, number) not in self.trials:
                fit, plan = self.plan(candidate.params)
                waiting[fit].append((number, plan.size))
                plans[fit] = max(plans.get(fit, plan), plan, key=lambda plan: plan.size)

        def ended(fit: str) -> list[Trial]:
            return [
                self.trial(
                    strategy, number, candidates[number], fit, [self.outcomes[fit, size, f] for f in folds]
                )
                for number, size in waiting.pop(fit)
            ]

        unfinished = dict.fromkeys(plans, 0)
        for fit in sorted(plans, key=lambda fit: -self.problem.learner.effort(plans[fit])):
            for fold in folds:
                if sizes := sorted(
                    {size for _, size in waiting[fit] if (fit, size, fold) not in self.outcomes}
                ):
                    self.workers.submit((fit, sizes, fold), fit_sizes, plans[fit].params, sizes, fold)
                    unfinished[fit] += 1
        self.record([trial for fit in plans if not unfinished[fit] for trial in ended(fit)])
        done = len(candidates) - sum(map(len, waiting.values()))
        while waiting:
            self.report(f"{strategy}: {done:,} of {len(candidates):,} trials")
            if (finished := self.workers.next_done(timeout=1)) is None:
                continue
            (fit, sizes, fold), result = finished
            outcomes = [Outcome({}, error=result.reason)] * len(sizes) if isinstance(result, Died) else result
            new = {(fit, size, fold): outcome for size, outcome in zip(sizes, outcomes, strict=True)}
            self.outcomes |= new
            self.fits += 1
            unfinished[fit] -= 1
            trials = [] if unfinished[fit] else ended(fit)
            self.record(trials, new)
            done += len(trials)
        return [self.trials[strategy, number] for number in range(len(candidates))]

    def trial(
        self, strategy: str, number: int, candidate: Candidate, fit: str, outcomes: list[Outcome]
    ) -> Trial:
        """Return a candidate's trial, ended now. It has failed if any fold has."""
        error = next((outcome.error for outcome in outcomes if outcome.error), None)
        score = None if error else fmean(outcome.score for outcome in outcomes)
        return Trial(
            strategy=strategy,
            number=number,
            run=candidate.run,
            params=candidate.params,
            levels=candidate.levels,
            state="failed" if error else "complete",
            score=score,
            outcomes=outcomes,
            fit=fit,
            finished=self.clock(),
            error=error,
        )

    def record(self, trials: Sequence[Trial], outcomes: Mapping[OutcomeKey, Outcome] | None = None) -> None:
        self.trials |= {(trial.strategy, trial.number): trial for trial in trials}
        if self.store:
            self.store.commit(trials, outcomes or {})

    def report(self, text: str) -> None:
        if self.progress:
            self.progress(f"{text}, {self.clock():.0f} s")

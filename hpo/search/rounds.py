"""The search loop. Trials overlap, yet the outcome is the same for any number of workers.

That works because what a choice may see is fixed by counting: trial j is visible from trial j + lag(j) on,
and the loop waits for it if it has to.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import replace

from threadpoolctl import threadpool_limits

from ..evaluator import Evaluator
from ..learners.base import Params
from ..space import Space
from ..trials import Candidate, Outcome, Trial, best_trial
from ..workers import Died
from .choices import Choices
from .entries import Start
from .finals import Final, Finals
from .forests import scout
from .race import Result, race
from .stages import SAMPLE, bars

# Into which a whole range is cut. A finer array leaves fewer guided trials, and did no better.
SEARCH_LEVELS = 2
_LAG, _SLOW_LAG = 4, 8


class Search:
    def __init__(
        self,
        space: Space,
        evaluator: Evaluator,
        *,
        budget: int | None,
        seed: int,
        spell: Callable[[Params], Params] = dict,
        strategy: str = "tune",
        any_defaults: bool = False,
        taken: Collection[str] = (),
    ) -> None:
        """`taken` names the candidates that an earlier search over a related space has already tried.

        The library's defaults are a candidate if they lie in the space or, with `any_defaults`, even if not.
        """
        self.evaluator, self.budget, self.strategy = evaluator, budget, strategy
        self._choices = choices = Choices(space, evaluator, budget, seed, spell, any_defaults, taken)
        self._finals = Finals(evaluator, choices.entries, choices.planner)
        self._learner = evaluator.problem.learner
        self._running: dict[int, Start] = {}
        self._exhausted = False
        self._disqualify_defaults()
        self._stored = {trial.race["key"] for trial in self._trials()}

    def _disqualify_defaults(self) -> None:
        """A run of the first release may hold defaults from outside the space. They must not win."""
        evaluator, trials = self.evaluator, self._trials()
        if not trials or trials[0].race["kind"] != "default" or self._choices.entries.defaults:
            return
        default, *others = trials
        if default.state == "complete":
            if evaluator.store and evaluator.store.get("summary") and best_trial(trials) is not default:
                return
            if evaluator.store:
                evaluator.store.put("summary", None)
            evaluator.record([replace(default, state="stopped")])
        elif any(trial.state == "complete" for trial in others):
            return
        for trial in others:  # Those that fell behind the defaults race again.
            if trial.state == "stopped":
                del evaluator.trials[self.strategy, trial.number]

    def notes(self) -> list[str]:
        """Return what a user should know about how the search went."""
        choices, opening = self._choices, len(self._choices.opening)
        forbidden = choices.entries.defaults_forbidden
        short = len(self._trials()) < opening
        notes = {
            "The constraints forbid the library's defaults, so they were no candidate.": forbidden,
            "Neighbouring levels were merged to fit the array into the budget.": choices.merged and not short,
            f"The search ended before the array did, which takes a budget of {opening}.": short,
            "The search ended early: it found no untried candidate in the space.": self._exhausted,
        }
        return [text for text, applies in notes.items() if applies]

    def run(self, seconds: float | None = None) -> list[Trial]:
        """Search, or carry on from the store. Past `seconds`, only a first complete trial is waited for."""
        evaluator, running, finals = self.evaluator, self._running, self._finals
        with threadpool_limits(1, "blas"):  # The workers have the cores.
            while (left := self._time_left(seconds)) > 0:
                while len(self._choices.kinds) != self.budget and self._start_next(seconds is not None):
                    pass
                if self._learner.is_forest:
                    finals.start_defaults(evaluator.trials.get((self.strategy, 0)))
                    if not running:
                        finals.start_last(self._trials())
                if not running and not finals.running:
                    break
                evaluator.report(f"{self.strategy}: {len(self._choices.kinds) - len(running):,} trials")
                if finished := evaluator.workers.next_done(timeout=min(1, left)):
                    tag, result = finished
                    if isinstance(tag, Final):
                        finals.record(tag, result)
                    else:
                        self._record(tag, result)
        evaluator.workers.cancel()
        return self._trials()

    def _time_left(self, seconds: float | None) -> float:
        left = math.inf if seconds is None else seconds - self.evaluator.clock()
        if left > 0 or any(trial.state == "complete" for trial in self._trials()):
            return left
        hopeless = len(self._choices.kinds) > len(self._choices.opening) + _LAG and not self._finals.running
        return left if hopeless else math.inf

    def _trials(self) -> list[Trial]:
        return [trial for key, trial in sorted(self.evaluator.trials.items()) if key[0] == self.strategy]

    def _lag(self, number: int) -> int:
        if number == 0 and self._learner.rate_name:
            return 2  # Until one curve is seen, none can be stopped.
        # Long runs can afford staler news, which lets them use more workers.
        return max(_LAG, number // 16) + _SLOW_LAG * (self._choices.kinds[number] == "slow")

    def _start_next(self, timed: bool) -> bool:
        number, trials = len(self._choices.kinds), self.evaluator.trials
        if self._exhausted or any(earlier + self._lag(earlier) <= number for earlier in self._running):
            return False
        seen = [trials[self.strategy, j] for j in range(number) if j + self._lag(j) <= number]
        if self._learner.is_forest and timed:
            self._finals.start_if_due(number - len(self._choices.opening), seen)
        if stored := trials.get((self.strategy, number)):
            self._choices.recall(stored)
            return True
        if (start := self._choices.next(seen, self._stored)) is None:
            self._exhausted = True
            return False
        self._running[number] = start
        # A trial with a brisk rate and few trees is not held to the slow ones' scores.
        rivals = [trial for trial in seen if start.kind == "slow" or trial.race["kind"] != "slow"]
        if not self._choices.entries.defaults:  # Nor is any held to defaults that cannot win.
            rivals = [trial for trial in rivals if trial.race["kind"] != "default"]
        self.evaluator.workers.submit(
            number, scout if self._learner.is_forest else race, start.entry, bars(rivals)
        )
        return True

    def _record(self, number: int, result: Result | Died) -> None:
        start, entries = self._running.pop(number), self._choices.entries
        if isinstance(result, Died):
            result = Result(start.entry.eligible[0], [Outcome({}, error=result.reason)], {})
        params = entries.sized(start.params, result.size)
        levels = {
            name: axis.level_of(params[name])
            for name, axis in self._choices.axes.items()
            if name != entries.size and start.kind != "default"
        }
        candidate = Candidate(entries.spell(params), levels)
        trial = self.evaluator.trial(self.strategy, number, candidate, start.fit, result.outcomes)
        facts = {
            "kind": start.kind,
            "key": start.key,
            "point": self._choices.points[number],
            "marks": result.marks,
            "doubt": result.doubt,
        }
        self.evaluator.fits += len(result.outcomes) + (SAMPLE in result.marks and len(result.marks) > 1)
        self.evaluator.record(
            [replace(trial, state="stopped" if result.stopped else trial.state, race=facts)]
        )

"""The search loop. Trials overlap, yet the outcome is the same for any number of workers.

That works because what a choice may see is fixed by counting: trial j is visible from trial j + lag(j) on,
and the loop waits for it if it has to.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from ..evaluator import Evaluator
from ..learners.base import Params, Plan
from ..space import Space
from ..trials import Candidate, Outcome, Trial
from ..workers import Died
from .axes import Axis
from .entries import Entries, Start
from .opening import opening_array
from .planner import Evidence, Planner
from .race import Result, race
from .rates import Rates
from .stages import SAMPLE, bars, expected_scores

SEARCH_LEVELS = (
    2  # Into which a whole range is cut. A finer array leaves fewer guided trials, and did no better.
)
_LAG = 4
_UNBUDGETED_ROWS = 60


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
        with_defaults: bool = True,
        taken: Collection[str] = (),
    ) -> None:
        """`taken` names the candidates that an earlier search over a related space has already tried."""
        self.evaluator, self.budget, self.strategy = evaluator, budget, strategy
        usual = evaluator.problem.learner.usual
        self._axes = axes = {one.name: Axis(one, usual.get(one.name)) for one in space.parameters}
        self._entries = entries = Entries(space, axes, evaluator, spell)
        rate, self._rates = axes.get(entries.learner.rate_name or ""), None
        if rate and entries.size and rate.ordered and all(value and value > 0 for value in rate.values):
            self._rates = Rates(rate, entries.size, entries.sizes[-1])
        self._planner = Planner([axis for name, axis in axes.items() if name != entries.size], seed)
        self._started: list[tuple[str, list[int]]] = []  # Each trial's kind and point.
        self._keys = set(taken)
        self._exhausted = False

        room = _UNBUDGETED_ROWS if budget is None else max(budget * 2 // 3, budget - 12)
        rows, self._merged = opening_array(space, axes, entries.size, self._rates, room, seed)
        array = sorted(
            filter(None, (self._start("array", row.params, 0) for row in rows)), key=self._priority
        )
        default = entries.default() if with_defaults else None
        self._defaults_forbidden = with_defaults and default is None
        opening: dict[str, Start] = {}
        for start in filter(None, [default, self._first_guess(), *array]):
            if start.key not in self._keys:
                opening.setdefault(start.key, start)
        self._opening = list(opening.values())

    def _start(self, kind: str, params: Params, number: int) -> Start | None:
        if self._rates and kind != "slow":
            return self._entries.start(kind, params, self._rates.scout_trees(params, number))
        return self._entries.start(kind, params)

    def _first_guess(self) -> Start | None:
        """Return a booster's usual settings at a low rate: slow to train, hard to beat, and so started early."""
        if not self._rates:
            return None
        params = {name: axis.middle(self._entries.learner.default(name)) for name, axis in self._axes.items()}
        return self._entries.start("slow", params | {self._rates.axis.name: self._rates.first_slow()})

    def _priority(self, start: Start) -> tuple[float, float]:
        """Likely and cheap rows go first: they set the bar that cuts the others short."""
        prior = self._planner.prior(np.array([self._planner.locate(start.params)], dtype=np.intp))[0]
        effort = self._entries.learner.effort(Plan(start.entry.params, start.entry.eligible[-1]))
        return -round(float(prior), 1), effort

    def notes(self) -> list[str]:
        """Return what a user should know about how the search went."""
        short = len(self._trials()) < len(self._opening)
        notes = {
            "The constraints forbid the library's defaults, so they were no candidate.": self._defaults_forbidden,
            "Neighbouring levels were merged to fit the array into the budget.": self._merged and not short,
            f"The search ended before the array did, which takes a budget of {len(self._opening)}.": short,
            "The search ended early: it found no untried candidate in the space.": self._exhausted,
        }
        return [text for text, applies in notes.items() if applies]

    def run(self, seconds: float | None = None) -> list[Trial]:
        """Search, or carry on from the store. Past `seconds`, only a first complete trial is waited for."""
        evaluator = self.evaluator
        running: dict[int, Start] = {}

        def time_left() -> float:
            left = math.inf if seconds is None else seconds - evaluator.clock()
            usable = left <= 0 and any(trial.state == "complete" for trial in self._trials())
            return left if left > 0 or usable or len(self._started) > len(self._opening) else math.inf

        with threadpool_limits(1, "blas"):  # The workers have the cores.
            while time_left() > 0:
                while len(self._started) != self.budget and self._start_next(running):
                    pass
                if not running:
                    break
                evaluator.report(f"{self.strategy}: {len(self._started) - len(running):,} trials")
                if finished := evaluator.workers.next_done(timeout=min(1, time_left())):
                    number, result = finished
                    self._record(number, running.pop(number), result)
        evaluator.workers.cancel()
        return self._trials()

    def _trials(self) -> list[Trial]:
        return [trial for key, trial in sorted(self.evaluator.trials.items()) if key[0] == self.strategy]

    def _lag(self, number: int) -> int:
        if number == 0:
            return 2  # Until one trial is seen, none can be stopped.
        # Long runs can afford staler news, which lets them use more workers.
        return max(_LAG, number // 16) + _LAG * (self._started[number][0] == "slow")

    def _start_next(self, running: dict[int, Start]) -> bool:
        number, trials = len(self._started), self.evaluator.trials
        if stored := trials.get((self.strategy, number)):
            self._started.append((stored.race["kind"], stored.race["point"]))
            self._keys.add(stored.race["key"])
            return True
        if self._exhausted or any(earlier + self._lag(earlier) <= number for earlier in running):
            return False
        seen = [trials[self.strategy, j] for j in range(number) if j + self._lag(j) <= number]
        if (start := self._choose(number, seen)) is None:
            self._exhausted = True
            return False
        self._started.append((start.kind, self._planner.locate(start.params)))
        self._keys.add(start.key)
        running[number] = start
        rivals = [trial for trial in seen if start.kind == "slow" or trial.race["kind"] != "slow"]
        self.evaluator.workers.submit(number, race, start.entry, bars(rivals))
        return True

    def _choose(self, number: int, seen: Sequence[Trial]) -> Start | None:
        if number < len(self._opening):
            return self._opening[number]
        slow, fixed = self._rates.choose(number - len(self._opening), seen) if self._rates else (False, {})
        points = np.array([point for _, point in self._started], dtype=np.intp)
        is_seen = np.isin(np.arange(number), [trial.number for trial in seen])
        doubts = np.array([trial.race["doubt"] for trial in seen])
        evidence = Evidence(points[is_seen], expected_scores(seen), doubts)
        for params in self._planner.ranked(number, evidence, points[~is_seen], fixed, slow):
            start = self._start("slow" if slow else "guided", params, number)
            if start and start.key not in self._keys:
                return start
        return None

    def _record(self, number: int, start: Start, result: Result | Died) -> None:
        if isinstance(result, Died):
            result = Result(start.entry.eligible[0], [Outcome({}, error=result.reason)], {})
        size = self._entries.size
        params = start.params | ({size: result.size} if size and result.size else {})
        levels = {
            name: axis.level_of(params[name])
            for name, axis in self._axes.items()
            if name != size and start.kind != "default"
        }
        candidate = Candidate(self._entries.spell(params), levels)
        trial = self.evaluator.trial(self.strategy, number, candidate, start.fit, result.outcomes)
        facts = {
            "kind": start.kind,
            "key": start.key,
            "point": self._started[number][1],
            "marks": result.marks,
            "doubt": result.doubt,
        }
        self.evaluator.fits += len(result.outcomes) + (SAMPLE in result.marks and len(result.marks) > 1)
        self.evaluator.record(
            [replace(trial, state="stopped" if result.stopped else trial.state, race=facts)]
        )

"""A search's candidates in order: the defaults, an array, then the planner's choices. None comes twice."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Sequence

import numpy as np

from ..evaluator import Evaluator
from ..learners.base import Params, Plan
from ..space import Space
from ..trials import Trial
from .axes import Axis
from .entries import Entries, Start
from .opening import opening_array
from .planner import Evidence, Planner
from .rates import Rates

_MOST_SKIPPED = 100  # Candidates that look like earlier ones, before the best of them has to do.
_UNBUDGETED_ROWS = 60


class Choices:
    def __init__(
        self,
        space: Space,
        evaluator: Evaluator,
        budget: int | None,
        seed: int,
        spell: Callable[[Params], Params],
        any_defaults: bool,
        taken: Collection[str],
    ) -> None:
        learner = evaluator.problem.learner
        regrets = learner.regrets(evaluator.problem.folds.shape)
        self.axes = axes = {one.name: Axis(one, regrets.get(one.name)) for one in space.parameters}
        self.entries = entries = Entries(space, axes, evaluator, spell)
        rate, self._rates = axes.get(learner.rate_name or ""), None
        if rate and entries.size and rate.ordered and all(value and value > 0 for value in rate.values):
            self._rates = Rates(rate, entries.size, entries.sizes[-1])
        planned = [axis for name, axis in axes.items() if name != entries.size]
        # Where a curve picks the number of trees, no setting foretells the cost.
        self.planner = Planner(
            planned, seed, () if learner.rate_name and entries.size else entries.efforts(planned)
        )
        self.kinds: list[str] = []  # Of the trials started so far.
        self.points: list[list[int]] = []
        self._keys = set(taken)
        self._looks: set[str] = set()

        room = _UNBUDGETED_ROWS if budget is None else max(budget * 2 // 3, budget - 12)
        rows, self.merged = opening_array(space, axes, entries.size, self._rates, room, seed)
        array = sorted(
            filter(None, (self._start("array", row.params, 0) for row in rows)), key=self._priority
        )
        default = entries.enter_defaults(any_defaults)
        opening: dict[str, Start] = {}
        for start in filter(None, [default, self._first_guess(), *array]):
            if start.key not in self._keys:
                opening.setdefault(start.key, start)
        self.opening = list(opening.values())
        self._unopened = iter(self.opening)

    def next(self, seen: Sequence[Trial], ended: Collection[str]) -> Start | None:
        """Choose the next trial in the light of those seen, or return None if nothing is left to try.

        `ended` has the keys of all trials so far: a resumed run may hold some that come later.
        """
        start = next((one for one in self._unopened if one.key not in ended), None)
        start = start or self._guided(len(self.kinds), seen)
        if start:
            self._remember(start.kind, self.planner.locate(start.params), start.key, start.params)
        return start

    def recall(self, stored: Trial) -> None:
        """Take a stored trial as the next one."""
        self._remember(stored.race["kind"], stored.race["point"], stored.race["key"], stored.params)

    def _remember(self, kind: str, point: list[int], key: str, params: Params) -> None:
        self.kinds.append(kind)
        self.points.append(point)
        self._keys.add(key)
        self._looks.add(self.entries.look(params))

    def _start(self, kind: str, params: Params, number: int) -> Start | None:
        if self._rates and kind != "slow":
            return self.entries.start(kind, params, self._rates.most_for_scout(params, number))
        return self.entries.start(kind, params)

    def _first_guess(self) -> Start | None:
        """Return a booster's usual settings at a low rate: slow to train, hard to beat, and so started early."""
        if not self._rates:
            return None
        params = self.entries.best_guess(self.axes.values())
        return self.entries.start("slow", params | {self._rates.axis.name: self._rates.first_slow()})

    def _priority(self, start: Start) -> tuple[float, float]:
        """Likely and cheap rows go first: they set the bar that cuts the others short."""
        prior = self.planner.prior(np.array([self.planner.locate(start.params)], dtype=np.intp))[0]
        effort = self.entries.learner.effort(Plan(start.entry.params, start.entry.eligible[-1]))
        return -round(float(prior), 1), effort

    def _guided(self, number: int, seen: Sequence[Trial]) -> Start | None:
        slow, fixed = self._rates.choose(number - len(self.opening), seen) if self._rates else (False, {})
        unseen = np.delete(np.array(self.points, dtype=np.intp), [trial.number for trial in seen], axis=0)
        ranked = self.planner.ranked(number, Evidence.of(seen), unseen, fixed, slow)
        starts = (self._start("slow" if slow else "guided", params, number) for params in ranked)
        untried = (start for start in starts if start and start.key not in self._keys)
        alike = None
        for start in itertools.islice(untried, _MOST_SKIPPED):
            if self.entries.look(start.params) not in self._looks:
                return start
            alike = alike or start
        return alike

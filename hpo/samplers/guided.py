"""The adaptive sampler: the defaults, a covering array, then a Gaussian process's choices. None comes twice."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Collection, Sequence

import numpy as np

from ..evaluation.objective import Objective
from ..evaluation.roles import Proposal, Sampler
from ..evaluation.trial import Origin, Trial
from ..learners.base import Plan
from ..learners.params import Params, is_number
from ..space.space import Space
from .acquisition import Acquisition, Evidence
from .axes import STEPS, Axis
from .learning_rates import LearningRates
from .opening import opening_array
from .proposals import Proposals

# Into which a whole range is cut. A finer array leaves fewer guided trials, and did no better.
SEARCH_LEVELS = 2
_LAG = 4  # It keeps as many cores busy. Choices that saw every earlier result gained little.
_SLOW_LAG = 8  # More, for a trial at a low learning rate, which takes as long as several others.
_TRIALS_PER_LAG = 16  # Long runs can afford staler news, which lets them use more workers.
_MOST_SKIPPED = 100  # Candidates that look like earlier ones, before the best of them has to do.
_UNBUDGETED_ROWS = 60  # Of the array, when only the clock ends the search.
_ENOUGH_GUIDED = 12  # The array leaves this many trials of the budget, or a third of it if that is less.


class GuidedSampler(Sampler):
    is_adaptive = True
    axis_steps, acquisition_type = STEPS, Acquisition

    def __init__(
        self,
        space: Space,
        objective: Objective,
        *,
        budget: int | None,
        seed: int,
        spell: Callable[[Params], Params] = dict,
        any_defaults: bool = False,
        taken: Collection[str] = (),
    ) -> None:
        """`taken` has the keys of what a search over a related space has tried.

        The library's defaults are a candidate if they lie in the space or, with `any_defaults`, even if not.
        """
        priors, fidelity = objective.tunable.priors(objective.shape), objective.tunable.fidelity
        axes = {one.name: Axis(one, priors.get(one.name), self.axis_steps) for one in space.parameters}
        self._proposals = proposals = Proposals(space, axes, objective, spell)
        self._objective, self._axes, self._rates = objective, axes, None
        self._has_curves = bool(fidelity and fidelity.rate)
        rate = axes.get(fidelity.rate or "") if fidelity and proposals.size else None
        if rate and rate.ordered and all(value and value > 0 for value in rate.values):
            self._rates = LearningRates(rate, str(proposals.size), proposals.sizes[-1])
        # Where a curve picks the number of trees, no setting foretells the cost.
        costs = (
            () if not objective.has_costs or (self._has_curves and proposals.size) else proposals.efforts()
        )
        self._acquisition = self.acquisition_type(proposals.searched, seed, costs)
        self._points: list[Sequence[int]] = []  # Of the trials started so far.
        self._stored: dict[int, Trial] = {}
        self._keys, self._looks = set(taken), set[str]()

        room = _UNBUDGETED_ROWS if budget is None else max(budget * 2 // 3, budget - _ENOUGH_GUIDED)
        rows, self._merged = opening_array(space, axes, proposals.size, self._rates, room, seed)
        array = sorted(
            filter(None, (self._brisk("array", row.params, 0) for row in rows)), key=self._priority
        )
        self.defaults = proposals.of_defaults(any_defaults)
        opening: dict[str, Proposal] = {}
        for proposal in filter(None, [self.defaults, self._first_guess(), *array]):
            if proposal.key not in self._keys:
                opening.setdefault(proposal.key, proposal)
        self._opening, self.opening_size = deque(opening.values()), len(opening)

    def restore(self, stored: Sequence[Trial]) -> None:
        self._stored, ended = {trial.number: trial for trial in stored}, {trial.key for trial in stored}
        self._opening = deque(proposal for proposal in self._opening if proposal.key not in ended)

    def propose(self, number: int, seen: Sequence[Trial]) -> Proposal | None:
        for earlier in map(self._stored.__getitem__, range(len(self._points), number)):
            self._remember(earlier.point, earlier.key, earlier.params)
        proposal = self._opening.popleft() if self._opening else self._guided(number, seen)
        if proposal:
            self._remember(proposal.point, proposal.key, proposal.candidate.params)
        return proposal

    def lag(self, number: int, origin: Origin | None) -> int:
        if number == 0 and self._has_curves:
            return 2  # Until one curve is seen, none can be stopped.
        return max(_LAG, number // _TRIALS_PER_LAG) + _SLOW_LAG * (origin == "slow")

    def most_worthy(self, trials: Sequence[Trial], among: Sequence[int], chosen: Sequence[int]) -> Trial:
        """Return the trial, of those at the places `among`, that most deserves a look beside the `chosen`."""
        evidence = Evidence.of(trials)
        worth = self._acquisition.worth(evidence, evidence.points[list(chosen)])
        return trials[max(among, key=worth.__getitem__)]

    def again(self, trial: Trial) -> Proposal | None:
        """Return the proposal that a trial began as."""
        if trial.origin == "default":
            return self.defaults
        # The point has the space's own spelling of each word, but only the nearest to a drawn number.
        numbers = {name: value for name, value in trial.params.items() if is_number(value)}
        return self._proposals.of("guided", self._acquisition.params_at(trial.point) | numbers)

    def notes(self, trials: int) -> list[str]:
        """Return what a user should know about a search that made so many trials."""
        is_short, forbidden = trials < self.opening_size, self._proposals.defaults_forbidden
        notes = {
            "The constraints forbid the library's defaults, so they were no candidate.": forbidden,
            "Neighbouring levels were merged to fit the array into the budget.": self._merged
            and not is_short,
            f"The search ended before the array did, which takes a budget of {self.opening_size}.": is_short,
        }
        return [text for text, applies in notes.items() if applies]

    def _remember(self, point: Sequence[int], key: str, params: Params) -> None:
        self._points.append(point)
        self._keys.add(key)
        self._looks.add(self._proposals.look(params))

    def _brisk(self, origin: Origin, params: Params, number: int) -> Proposal | None:
        return self._proposals.of(
            origin, params, self._rates.most_trees(params, number) if self._rates else math.inf
        )

    def _first_guess(self) -> Proposal | None:
        """Return a booster's usual settings at a low rate: slow to train, hard to beat, and so started early."""
        if not self._rates:
            return None
        params = self._proposals.best_guess(self._axes.values())
        return self._proposals.of("slow", params | {self._rates.axis.name: self._rates.first_slow()})

    def _priority(self, proposal: Proposal) -> tuple[float, float]:
        """Likely and cheap rows go first: they set the scores that cut the others short."""
        prior = self._acquisition.prior(np.array([proposal.point], dtype=np.intp))[0]
        plan = self._objective.plan(proposal.candidate.params)[1]
        return -round(float(prior), 1), self._objective.tunable.effort(Plan(plan.params, proposal.sizes[-1]))

    def _guided(self, number: int, seen: Sequence[Trial]) -> Proposal | None:
        slow, fixed = self._rates.choose(number - self.opening_size, seen) if self._rates else (False, {})
        unseen = np.delete(np.array(self._points, dtype=np.intp), [trial.number for trial in seen], axis=0)
        ranked = self._acquisition.ranked(number, Evidence.of(seen), unseen, fixed, slow)
        made = (
            self._proposals.of("slow", one) if slow else self._brisk("guided", one, number) for one in ranked
        )
        alike = None
        for proposal in itertools.islice(
            (one for one in made if one and one.key not in self._keys), _MOST_SKIPPED
        ):
            if self._proposals.look(proposal.candidate.params) not in self._looks:
                return proposal
            alike = alike or proposal
        return alike

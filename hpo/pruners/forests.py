"""Every forest is first tried with a few trees and stopped. Only the leaders are promoted, and grown in full.

No later proposal reads a grown forest's score, so nothing waits for one.

A leader gets the most trees allowed or, for a metric that counts labels, as many as could still change it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol

from ..evaluation.objective import Objective
from ..evaluation.roles import Proposal, Pruner, Race
from ..evaluation.trial import Trial
from ..learners.params import Params
from .small_forests import grow_forest, sizes_within, try_small_forest
from .thresholds import thresholds

# A grown forest costs about as much as a dozen small ones, so each kind gets about half of the time.
_TRIALS_PER_PROMOTION, _TRIALS_PER_LAST_PROMOTION = 12, 15
_LEAST_PROMOTIONS = 2  # A few trees cannot tell the best from the second best.


class Guide(Protocol):
    """What promotion asks of the sampler."""

    opening_size: int

    def most_worthy(self, trials: Sequence[Trial], among: Sequence[int], chosen: Sequence[int]) -> Trial: ...

    def again(self, trial: Trial) -> Proposal | None: ...


class ForestPruner(Pruner):
    typical_cost = 0.1

    def __init__(
        self,
        objective: Objective,
        guide: Guide,
        is_timed: bool,
        longest_growth: Callable[[], float],
        exports: bool,
    ) -> None:
        self._objective, self._guide, self._is_timed = objective, guide, is_timed
        self._chosen: set[int] = set()
        self._has_defaults = self._has_closed = False
        self._longest_growth, self._exports = longest_growth, exports

    def race(self, proposal: Proposal, params: Params, seen: Sequence[Trial]) -> Race:
        exports, self._exports = self._exports, False  # Only the first, as a forest is slow to save.
        return partial(try_small_forest, params, proposal.sizes, thresholds(seen), exports)

    def promote(self, number: int | None, seen: Sequence[Trial]) -> Iterator[tuple[Trial, Race]]:
        for trial in self._choose(number, seen):
            proposal = self._guide.again(trial)
            # Or it was grown before a resumption.
            if proposal and trial.state == "stopped" and not trial.error:
                plan = self._objective.plan(proposal.candidate.params)[1]
                sizes = sizes_within(self._longest_growth(), proposal.sizes, trial.outcomes)
                yield trial, partial(grow_forest, plan.params, sizes)

    def _choose(self, number: int | None, seen: Sequence[Trial]) -> Iterator[Trial]:
        if seen and seen[0].origin == "default" and not self._has_defaults:
            self._has_defaults = True
            yield seen[0]  # Whatever their promise, so that the winner is no worse.
        if number is None:
            count = 0 if self._has_closed else max(_LEAST_PROMOTIONS, len(seen) // _TRIALS_PER_LAST_PROMOTION)
            self._has_closed = True
        else:  # The clock may end a search at any moment, so its best guess is grown now and then.
            guided = number - self._guide.opening_size
            count = (
                self._is_timed and guided >= 0 and (guided % _TRIALS_PER_PROMOTION == 0 or not self._chosen)
            )
        rivals = [n for n, one in enumerate(seen) if one.state != "failed" and one.origin != "default"]
        for _ in range(count):
            if waiting := [n for n in rivals if seen[n].number not in self._chosen]:
                best = self._guide.most_worthy(seen, waiting, sorted({*rivals} - {*waiting}))
                self._chosen.add(best.number)
                yield best

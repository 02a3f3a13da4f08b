"""The two roles in a search. A sampler only proposes, and a pruner only stops or promotes.

Unless the run has a time limit, both decide by numbers and scores alone, so a search is the same on any number of
workers.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from ..learners.params import Params
from ..space.space import Candidate
from .trial import NO_SCORES, IntermediateValues, Origin, Outcome, Scores, Trial


class Proposal(NamedTuple):
    candidate: Candidate  # At its largest fidelity.
    origin: Origin | None = None  # The rest is for samplers that learn from results.
    key: str = ""  # Equal for proposals that would repeat each other.
    point: Sequence[int] = ()  # In the sampler's own coordinates.
    sizes: Sequence[int] = ()  # The fidelities that may win,
    checkpoints: Sequence[int] = ()  # and all those worth scoring on the way.


class Sampler:
    is_adaptive = False  # Whether it needs to see results.
    opening_size = 0  # How many proposals it has ready without them.

    def propose(self, number: int, seen: Sequence[Trial]) -> Proposal | None:
        """Return trial `number`, or None if nothing is left. The same trials seen give the same answer."""
        raise NotImplementedError

    def lag(self, number: int, origin: Origin | None) -> int:
        """Return how many trials later this one is first seen. So many can run side by side."""
        return 1

    def restore(self, stored: Sequence[Trial]) -> None:
        """Learn of a resumed run's trials, whose numbers will not be asked for."""


@dataclass(frozen=True)
class Result:
    size: int  # The fidelity at which the candidate is recorded.
    outcomes: list[Outcome]  # For each fold that it reached.
    intermediate_values: IntermediateValues = field(default_factory=dict)
    stopped: bool = False
    extrapolated: Scores = NO_SCORES
    model: Any = None  # A leader's, from one fold, if the pruner was asked to keep such.


Race = Callable[[Any], Result]  # A worker's task. It is given the objective.


class Pruner:
    typical_cost: ClassVar[float]  # A guess, as a share of a whole fit. Only estimates of time use it.

    def race(self, proposal: Proposal, params: Params, seen: Sequence[Trial]) -> Race:
        """Return the task that trains a proposal's planned `params` for as long as it may catch those seen."""
        raise NotImplementedError

    def promote(self, number: int | None, seen: Sequence[Trial]) -> Iterable[tuple[Trial, Race]]:
        """Yield stopped trials to finish after all: before trial `number` starts or, with None, at the end."""
        return ()

"""Candidates that are known in advance: the rows of a covering array, of a grid, or drawn at random."""

from collections.abc import Sequence

from ..evaluation.loop import Loop
from ..evaluation.roles import Proposal, Sampler
from ..evaluation.search import Search
from ..evaluation.trial import Trial
from ..space.space import Candidate


class ArraySampler(Sampler):
    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._candidates, self.opening_size = candidates, len(candidates)

    def propose(self, number: int, seen: Sequence[Trial]) -> Proposal | None:
        return Proposal(self._candidates[number]) if number < len(self._candidates) else None


def evaluate_all(loop: Loop, strategy: str, candidates: Sequence[Candidate]) -> list[Trial]:
    """Return a trial for each candidate. The store may hold further ones, from a larger request."""
    return Search(loop, strategy, ArraySampler(candidates), budget=len(candidates)).run()[: len(candidates)]

"""Joining the members' outputs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..learners.predictions import Output

VOTES = ("majority", "average")


class Tally(NamedTuple):
    mean: Output
    votes: Output | None  # For each row and class. A regression has none.

    def decision(self, vote: str) -> Output:
        """Return output whose largest column is the chosen class. Mean probability settles a tied vote."""
        return self.mean if vote == "average" or self.votes is None else self.votes + self.mean / 2


def concatenated(parts: Sequence[Tally]) -> Tally:
    if len(parts) == 1:
        return parts[0]
    votes = [part.votes for part in parts if part.votes is not None]
    return Tally(np.concatenate([part.mean for part in parts]), np.concatenate(votes) if votes else None)


def tally(outputs: Iterable[Output]) -> Tally:
    total, votes, count = np.zeros(1), np.zeros(1, np.int16), 0
    for output in outputs:
        total, count = total + output, count + 1
        if output.ndim == 2:
            votes = votes + (output.argmax(axis=1)[:, None] == np.arange(output.shape[1]))
    return Tally(total / count, votes if total.ndim == 2 else None)

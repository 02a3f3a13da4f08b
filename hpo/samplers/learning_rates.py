"""A booster's learning rate as a matter of effort.

A low rate gives a better model for many times the trees, and suits much the same other settings as a high
one. So a search starts at a brisk rate that sinks as it goes on, and one trial in a round tries the best guess
so far at a rate lower still.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..evaluation.trial import Trial
from ..learners.params import Params
from ..space.domains import Choice, Domain
from .axes import Axis

_ROUND = 6  # Trials, of which one is slow and costs about as much as the others together.
_ARRAY = (0.13, 0.26)  # The opening's rates. By the priors, they lose 1% to 4%.
_FIRST, _SINKING, _LAST = 0.15, 0.9, 0.05  # By round. Below the last, the priors show next to no gain.
_SLOWDOWN = 2.0
_ALL_USED, _MARGIN = 0.9, 1.2  # Of the trees allowed, and the room that is left above those needed.
_BRISK_REACH = 25  # Rate times trees. Most curves have flattened by then.


@dataclass(frozen=True)
class LearningRates:
    axis: Axis
    size: str
    largest: int

    def opening_levels(self) -> list[Domain]:
        """Return two bands of brisk rates, or of the nearest that the space has."""
        lowest, highest = self.axis.values[0], self.axis.values[-1]
        width = _ARRAY[1] / _ARRAY[0]
        top = min(highest, max(_ARRAY[1], lowest * width))
        return Choice(self.axis.values[self.axis.locate(top / width) : self.axis.locate(top) + 1]).cut(2)

    def first_slow(self) -> float:
        return float(self.axis.values[self.axis.locate(min(_FIRST, self.axis.values[-1]) / _SLOWDOWN)])

    def most_trees(self, params: Params, number: int) -> float:
        """Return the most trees for a trial that is not a slow one. A long search can afford more."""
        return float(max(_BRISK_REACH, 2 * number) / params[self.axis.name])

    def choose(self, step: int, seen: Sequence[Trial]) -> tuple[bool, dict[str, int]]:
        """Return whether this guided trial is a slow one, and its rate as an index on the axis."""
        name, slow = self.axis.name, step % _ROUND == _ROUND // 2
        rate = min(max(_LAST, _FIRST * _SINKING ** (step // _ROUND)), self.axis.values[-1])
        rate /= _SLOWDOWN if slow else 1
        if complete := [one for one in seen if one.state == "complete" and one.origin != "default"]:
            best = max(complete, key=lambda trial: trial.score or 0).params
            # The trees needed grow as the rate falls. If the best ran out of trees, its rate was too low.
            used = best[self.size] / self.largest
            rate = max(rate, (_SLOWDOWN if used > _ALL_USED else _MARGIN) * used * best[name])
        return slow, {name: self.axis.locate(rate)}

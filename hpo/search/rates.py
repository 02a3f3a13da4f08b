"""A booster's learning rate as a matter of effort.

A low rate gives a better model for many times the trees, and suits much the same other settings as a high
one. So most trials scout at a high rate, and one in a round tries the best guess so far at a low rate.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..domains import Choice
from ..learners.base import Params
from ..trials import Trial
from .axes import Axis

_ROUND = 6
_SLOWDOWN = 5
# Places on the rate's axis. Scouts start near the top and sink a little each round.
_ARRAY_FROM, _FIRST_SCOUT, _SINKING, _LAST_SCOUT = 0.8, 0.95, 0.05, 0.5
_SCOUT_REACH = 30  # Rate times trees. Most curves have flattened by then.


@dataclass(frozen=True)
class Rates:
    axis: Axis
    size: str
    most_trees: int

    def opening_levels(self) -> list[Choice]:
        return self.axis.bands(2, start=_ARRAY_FROM)

    def first_slow(self) -> float:
        return float(
            self.axis.values[self.axis.locate(self.axis.values[self.axis.at(_FIRST_SCOUT)] / _SLOWDOWN)]
        )

    def scout_trees(self, params: Params, number: int) -> float:
        """Return the most trees that a scout gets. A long search can afford more."""
        return float(max(_SCOUT_REACH, number) / params[self.axis.name])

    def choose(self, step: int, seen: Sequence[Trial]) -> tuple[bool, dict[str, int]]:
        """Return whether this guided trial is a slow one, and its rate as an index on the axis."""
        name = self.axis.name
        scouting = int(self.axis.at(max(_LAST_SCOUT, _FIRST_SCOUT - _SINKING * (step // _ROUND))))
        complete = [trial for trial in seen if trial.state == "complete" and trial.race["kind"] != "default"]
        if step % _ROUND or not complete:
            return False, {name: scouting}
        best = max(complete, key=lambda trial: trial.score or 0).params
        # The trees needed grow as the rate falls. If the best ran out of trees, its rate was too low.
        used = best[self.size] / self.most_trees
        lowest = (2 if used > 0.9 else 1.2) * used * best[name]
        return True, {name: self.axis.locate(max(self.axis.values[scouting] / _SLOWDOWN, lowest))}

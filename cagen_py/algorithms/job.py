"""One request for an array, in the terms that the algorithms work with."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..constraints.compiled import Constraints
from ..model.spec import Group, ModelSpec
from ..model.values import Cells


class Job(NamedTuple):
    model: ModelSpec
    constraints: Constraints
    groups: list[Group]
    times: int  # Lambda: how many rows must hold each tuple.
    fixed: Cells  # Rows that come first in the array, with their set cells as they are.
    distinct: Cells  # Those of them that need a row each in any array: partial seeds might share one.
    seed: int
    levels_per_clash: float = 0  # Growth takes columns by falling levels, and counts so many for each clash.

    def ranks(self) -> NDArray[np.float64]:
        """Return what growth orders the columns by."""
        levels = self.constraints.possible_levels().astype(np.float64)
        return (
            levels + self.levels_per_clash * self.constraints.clash_counts
            if self.levels_per_clash
            else levels
        )

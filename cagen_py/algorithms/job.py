"""One request for an array, in the terms that the algorithms work with."""

from typing import NamedTuple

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

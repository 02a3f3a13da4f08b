"""One request for an array, in the terms that the algorithms work with."""

from __future__ import annotations

from typing import NamedTuple

from ..api.model import Model
from ..kernels.jit.vectors import Cells
from ..model.spec import Group


class Job(NamedTuple):
    model: Model
    groups: list[Group]
    times: int  # Lambda: how many rows must hold each tuple.
    fixed: Cells  # Rows that come first in the array, with their set cells as they are.
    distinct: Cells  # Those of them that need a row each in any array: partial seeds might share one.
    seed: int

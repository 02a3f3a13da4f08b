"""What a construction is asked for."""

from typing import NamedTuple

from ...support.progress import Budget


class Target(NamedTuple):
    levels: list[int]  # Of each column, falling.
    strength: int
    most_rows: float  # An array this large is of no use.
    budget: Budget  # For a construction that searches.

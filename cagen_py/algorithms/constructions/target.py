"""What a construction is asked for."""

import math
from typing import NamedTuple

from ...support.progress import Budget
from .fields import is_prime_power

_MANY_COLUMNS = 10
_MOST_SHORTFALL = 2.5  # An array with so many times too few tuples leaves most of the job to growth.


class Target(NamedTuple):
    levels: list[int]  # Of each column, falling.
    strength: int
    most_rows: float  # An array this large is of no use.
    budget: Budget  # For a construction that searches.

    def suits(self, symbols: int) -> bool:
        """Whether an array of so many symbols could be of use."""
        fewest_rows = math.prod(self.levels[: self.strength]) / _MOST_SHORTFALL
        return 1 < self.strength < len(self.levels) and fewest_rows < symbols**self.strength < self.most_rows

    def nearby_level_counts(self) -> list[int]:
        """Return those to which enough of the columns come close, the likeliest first."""
        most, least = self.levels[0], self.levels[self.strength - 1]
        counts = [most, most + 1] if self.levels.count(most) > self.strength + 1 else []
        if len(self.levels) >= _MANY_COLUMNS and self.levels[_MANY_COLUMNS - 1] >= least - 1:
            counts += [most, least] + ([] if is_prime_power(least) else [least - 1])
        return list(filter(self.suits, dict.fromkeys(counts)))

    def column_counts(self, symbols: int) -> list[int]:
        """An array may serve all columns, or leave the small ones to growth."""
        large = sum(level_count >= min(symbols, self.levels[self.strength]) for level_count in self.levels)
        return sorted({large, len(self.levels)}, reverse=True)

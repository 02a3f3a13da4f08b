"""How many tuples a model has, and how many rows it is likely to need."""

import math
from collections.abc import Sequence

from ..support import limits
from ..support.errors import InputError
from .spec import Group

_TABLES_MEASURED = 8  # The latest are nearly always the largest, and measuring all is quadratic.


def count_choices(levels: Sequence[int], chosen: int) -> int:
    """Return in how many ways so many columns can be chosen, with a level for each."""
    ways = [1] + [0] * chosen
    for seen, count in enumerate(levels, 1):
        for j in range(min(chosen, seen), max(0, chosen - 1 - len(levels) + seen), -1):
            ways[j] += ways[j - 1] * count
    return ways[chosen]


def checked_tuple_count(levels: Sequence[int], strength: int) -> int:
    sets = math.comb(len(levels), strength)
    tuples = sets if sets > limits.MAX_TUPLES else count_choices(levels, strength)
    if tuples > limits.MAX_TUPLES:
        raise InputError(
            f"strength {strength} has at least 10^{int(math.log10(tuples))} tuples, above the limit of "
            f"{limits.MAX_TUPLES:,}; lower the strength, or raise it only for a group"
        )
    return tuples


def require_room(possible_levels: Sequence[int], group: Group, times: int) -> None:
    """Refuse at once a job whose rows and largest table cannot fit in memory."""
    levels = sorted((possible_levels[column] for column in group.columns), reverse=True)
    rows = times * math.prod(levels[: group.strength])
    table_bits = 0
    if rows < limits.MAX_TUPLES:
        # Greedy arrays grow with the logarithm of how many sets of columns are nearly as large as the largest.
        rivals = sum(count >= 0.9 * levels[group.strength - 1] for count in levels)
        rows = int(rows * max(1, math.log(math.comb(rivals, group.strength)) / 2))
        # A table is at its largest for the last column of each level count.
        lasts = {count: place for place, count in enumerate(levels) if place >= group.strength - 1}
        for count, place in sorted(lasts.items(), key=lambda last: -last[1])[:_TABLES_MEASURED]:
            sets = math.comb(place, group.strength - 1)
            tuples = sets if sets > limits.MAX_TUPLES else count_choices(levels[:place], group.strength - 1)
            table_bits = max(table_bits, tuples * count * (1 + (times.bit_length() if times > 1 else 0)))
    size = min(rows * (6 * len(possible_levels) + 24) + table_bits // 8, 10**300)
    limits.require_memory(
        size, f"strength {group.strength}, with some {limits.about(min(rows, 10**300))} rows,"
    )
    checked_tuple_count(levels, group.strength)

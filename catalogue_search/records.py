"""The best entries so far for one strength and level count."""

import json
import math

from cagen_py import generate
from cagen_py.algorithms.constructions import catalogue
from cagen_py.algorithms.constructions.catalogue import Entry
from cagen_py.algorithms.constructions.families import arc_size, rows_of_family
from cagen_py.algorithms.constructions.fields import is_prime_power

_SHARE_OF_GREEDY = 0.9  # The local search needs no catalogue to get this far.


class Records:
    def __init__(self, strength: int, levels: int) -> None:
        self.strength, self.levels = strength, levels
        self.entries = [entry for entry in catalogue.entries(strength) if entry.levels == levels]
        self._sizes = _sizes_by_formula(strength, levels) + [(one.columns, one.rows) for one in self.entries]
        self._greedy: dict[int, int] = {}

    def fewest_rows(self, columns: int) -> float:
        return min((rows for most, rows in self._sizes if most >= columns), default=math.inf)

    def most_columns(self, rows: int) -> int:
        return max(columns for columns, fewest in self._sizes if fewest <= rows)

    def rows_to_beat(self, columns: int) -> int:
        if columns not in self._greedy:
            array = generate([self.levels] * columns, self.strength, algorithm="fipog", best_first=False)
            self._greedy[columns] = len(array)
        return int(min(_SHARE_OF_GREEDY * self._greedy[columns], self.fewest_rows(columns)))

    def offer(self, entry: Entry) -> None:
        """Save an entry that no other array matches in both rows and columns, and drop those that it does."""
        if entry.rows >= self.fewest_rows(entry.columns):
            return
        self._sizes.append((entry.columns, entry.rows))
        kept = [one for one in self.entries if one.columns > entry.columns or one.rows < entry.rows]
        self.entries = [*kept, entry]
        others = [one for one in catalogue.entries(self.strength) if one.levels != self.levels]
        fields = [
            {key: value for key, value in one._asdict().items() if value}
            for one in sorted(others + self.entries)
        ]
        lines = [json.dumps(one, separators=(",", ":")) + "\n" for one in fields]
        catalogue.path_for(self.strength).write_text("".join(lines))
        catalogue.entries.cache_clear()


def _sizes_by_formula(strength: int, levels: int) -> list[tuple[int, int]]:
    """Return columns and rows."""
    sizes = [(strength + 1, levels**strength)]
    if is_prime_power(levels):
        sizes.append((arc_size(levels, strength), levels**strength))
        if strength == 2:
            sizes += [(levels**layers, rows_of_family(levels, 2, layers, 1)) for layers in (2, 3, 4)]
        if strength == 3:
            sizes.append((levels**2 + levels + 1, rows_of_family(levels, 3, 2, 0)))
    return sizes

"""Frees the fewest cells of rows that break a rule, so that they can be completed again.

A conflict is an irreducible set of cells that no valid row holds. The cells to free must meet every conflict in
the row, and conflicts are found only as they are needed: the implicit hitting set method of MaxSAT solvers.
"""

from bisect import bisect_left
from collections import defaultdict

import numpy as np

from ..constraints.compiled import Constraints
from ..model.spec import Cell
from ..model.values import FREE, Cells
from ..support.progress import Pace

# A rule such as "at most 3 of these 50" has too many conflicts to list. Past these efforts, each further conflict
# frees one more cell, and the cells that can return do so at the end.
_EXACT_ROUNDS = 24
_MOST_BRANCHES = 5000


def with_fewest_cells_freed(constraints: Constraints, rows: Cells, pace: Pace) -> Cells:
    conflicts, mended = _Conflicts(constraints), rows.copy()
    broken, rounds = np.flatnonzero(~constraints.allows(rows)), 0
    inexact: set[int] = set()
    while len(broken):
        for done, r in enumerate(broken.tolist()):
            pace.report(f"repairing: {len(broken) - done:,} rows left")
            held = conflicts.held_by(mended[r]) or [conflicts.find(mended[r])]
            fewest = None if rounds >= _EXACT_ROUNDS or r in inexact else _fewest(conflicts.held_by(rows[r]))
            if fewest is None:
                inexact.add(r)
                mended[r, held[0][0]] = FREE
            else:
                mended[r] = rows[r]
                mended[r, fewest] = FREE
        broken, rounds = broken[~constraints.allows(mended[broken])], rounds + 1
    for r in inexact:
        for column in np.flatnonzero(mended[r] != rows[r]):
            mended[r, column] = rows[r, column]
            if not constraints.allows(mended[r : r + 1])[0]:
                mended[r, column] = FREE
    return mended


class _Conflicts:
    """Those found so far, which all rows share. Each lists the columns with the fewest levels first, since the
    tuples of such a cell are the likeliest to be in other rows too."""

    def __init__(self, constraints: Constraints) -> None:
        self._constraints = constraints
        self._starting_with: dict[Cell, list[list[Cell]]] = defaultdict(list)

    def held_by(self, row: Cells) -> list[list[int]]:
        levels = row.tolist()
        return [
            [column for column, _ in conflict]
            for first in enumerate(levels)
            for conflict in self._starting_with.get(first, ())
            if all(levels[column] == level for column, level in conflict)
        ]

    def find(self, row: Cells) -> list[int]:
        """The last cell of the shortest prefix that breaks a rule is needed. The rest lie before it."""
        constraints, needed = self._constraints, list[int]()
        columns = np.flatnonzero((row != FREE) & constraints.constrained[: len(row)]).tolist()

        def breaks(count: int) -> bool:
            part, kept = np.full_like(row, FREE), needed + columns[:count]
            part[kept] = row[kept]
            return not constraints.allows(part[None])[0]

        while count := bisect_left(range(len(columns)), True, key=breaks):
            needed.append(columns[count - 1])
            del columns[count - 1 :]
        needed.sort(key=lambda column: constraints.levels[column])
        conflict = [(column, int(row[column])) for column in needed]
        self._starting_with[conflict[0]].append(conflict)
        return needed


def _fewest(conflicts: list[list[int]]) -> list[int] | None:
    """Return the fewest columns that meet every conflict, or None if that takes too long to find."""
    branches = 0

    def within(left: list[list[int]], room: int) -> list[int] | None:
        nonlocal branches
        if not left:
            return []
        if (branches := branches + 1) > _MOST_BRANCHES or _disjoint_count(left) > room:
            return None
        for column in left[0]:
            if (rest := within([one for one in left if column not in one], room - 1)) is not None:
                return [column, *rest]
        return None

    conflicts = sorted(conflicts, key=len)
    rooms = range(_disjoint_count(conflicts), min(len(conflicts), _EXACT_ROUNDS) + 1)
    return next(filter(None, (within(conflicts, room) for room in rooms)), None)


def _disjoint_count(conflicts: list[list[int]]) -> int:
    """Conflicts that share no column need one each."""
    used, count = set[int](), 0
    for conflict in conflicts:
        if used.isdisjoint(conflict):
            used.update(conflict)
            count += 1
    return count

"""Checks an array for a DIMACS file with python-sat and matrix products. It shares no code with the generator."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pysat.formula import CNF
from pysat.solvers import Minisat22

_ROWS_AT_ONCE = 4096


class Referee:
    def __init__(self, path: Path) -> None:
        formula = CNF(from_file=str(path))
        shown = [
            int(x) for line in formula.comments if line.startswith("c p show") for x in line.split()[3:-1]
        ]
        declared = next(
            int(line.split()[2]) for line in path.read_text("utf-8").splitlines() if line[:2] == "p "
        )
        self.variables = np.array(sorted(shown) or range(1, declared + 1))
        self._solver, self._switch = Minisat22(bootstrap_with=formula.clauses), declared

    def require_valid(self, rows: NDArray[Any]) -> None:
        for number, row in enumerate(rows, 1):
            if not self._solver.solve(np.where(row == 1, self.variables, -self.variables).tolist()):
                raise AssertionError(f"row {number} breaks a clause")

    def require_impossible(self, together: list[int], with_any: list[int]) -> None:
        self._switch += 1
        self._solver.add_clause([-self._switch, *with_any])
        if self._solver.solve([*together, self._switch]):
            raise AssertionError(f"no row holds {together} with one of {with_any[:10]}, but one could")
        self._solver.add_clause([-self._switch])

    def require_pairs(
        self, held: NDArray[np.bool_], wanted: NDArray[np.bool_], first: int, given: list[int]
    ) -> int:
        """Show that each wanted pair which is not held is impossible beside `given`. Return how many are held."""
        literals = np.column_stack([-self.variables[first:], self.variables[first:]]).ravel()
        lacking, count = wanted & ~held, int(np.count_nonzero(held & wanted))
        for a in np.flatnonzero(lacking.any(axis=1)):
            self.require_impossible([*given, int(literals[a])], literals[lacking[a]].tolist())
        return count


def held_pairs(rows: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell which values some row holds together. Value v of column c has the number 2c + v."""
    both = np.zeros((rows.shape[1],) * 2, np.float32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[start : start + _ROWS_AT_ONCE].astype(np.float32)
        both += part.T @ part
    ones, held = both.diagonal(), np.empty((2 * len(both),) * 2, np.bool_)
    held[1::2, 1::2], held[1::2, ::2], held[::2, 1::2] = both > 0, both < ones[:, None], both < ones
    held[::2, ::2] = both - ones > ones[:, None] - len(rows)
    return held


def check(path: Path, rows: NDArray[Any], strength: int) -> int:
    """Raise AssertionError unless the rows are valid and hold every possible tuple. Return how many those are."""
    referee = Referee(path)
    referee.require_valid(rows)
    pairs, column = held_pairs(rows), np.arange(2 * rows.shape[1]) // 2
    ever = pairs.diagonal()
    for c, value in np.argwhere(~ever.reshape(-1, 2)).tolist():
        referee.require_impossible([], [int(referee.variables[c]) * (2 * value - 1)])
    rising = (column[:, None] < column) & ever & ever[:, None]
    count = referee.require_pairs(pairs, rising, 0, [])
    if strength == 2:
        return count
    rising &= pairs
    count = 0
    for c, value in product(range(rows.shape[1] - 2), range(2)):
        later = slice(2 * c + 2, None)
        fits = pairs[2 * c + value, later]
        held = held_pairs(rows[rows[:, c] == value, c + 1 :])
        given = [int(referee.variables[c]) * (2 * value - 1)]
        count += referee.require_pairs(held, rising[later, later] & fits & fits[:, None], c + 1, given)
    return count

"""Fills free cells so that each column's levels come out balanced and every row stays valid.

It follows no paper: each free cell takes, greedily, the valid level with the least load.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE, Cells
from .constraints import Solver, can_break, can_complete
from .jit.runtime import Kernel
from .jit.vectors import Ints
from .primitives import random_below

INDEXES_FROM_ZERO = True


class Balance(NamedTuple):
    load: NDArray[np.float64]  # For each cell: its uses, plus one, over its weight.
    load_per_use: NDArray[np.float64]
    least_load: NDArray[np.float64]  # For each column. No level is below it, so a search may stop there.
    refused: NDArray[np.bool_]  # For each level: it breaks a rule in the cell at hand.
    random: Ints


@Kernel
def fill_rows(balance: Balance, solver: Solver, rows: Cells) -> None:
    load, refused = balance.load, balance.refused
    for r in range(len(rows)):
        row = rows[r]
        for column in range(len(row)):
            refusals = 0
            while row[column] == FREE:
                count, first = solver.levels[column], solver.first_cell[column]
                # Starting at random keeps columns from being filled in step with each other.
                best, best_load, level = FREE, np.inf, random_below(balance.random, count)
                for _ in range(count):
                    level = level + 1 if level + 1 < count else 0
                    if load[first + level] < best_load and not refused[level]:
                        best, best_load = level, load[first + level]
                        if best_load <= balance.least_load[column]:
                            break
                if refusals == 0:
                    balance.least_load[column] = best_load
                row[column] = best
                if can_complete(solver, row, column):
                    load[first + best] += balance.load_per_use[first + best]
                else:
                    row[column], refused[best], refusals = FREE, True, refusals + 1
            for level in range(solver.levels[column] if refusals else 0):
                refused[level] = False


@Kernel
def copy_what_fits(solver: Solver, sources: Cells, rows: Cells) -> None:
    """Copy cells into blank rows, except those with which a row could not be completed."""
    for r in range(len(rows)):
        row = rows[r]
        for column in range(len(row)):
            row[column] = sources[r, column]
            if row[column] != FREE and not can_complete(solver, row, column):
                row[column] = FREE


@Kernel
def reopen_cells(solver: Solver, rows: Cells, unneeded: NDArray[np.bool_]) -> None:
    """Free the unneeded cells of full rows, as far as no choice of levels for them could break a rule."""
    for r in range(len(rows)):
        row = rows[r]
        for column in range(len(row)):
            if unneeded[r, column]:
                level, row[column] = row[column], FREE
                if can_break(solver, row, column):
                    row[column] = level

"""Fills free cells so that each column's levels come out balanced and every row stays valid."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE
from .constraints import FALSE, Rules, can_complete, find_path
from .jit.runtime import Kernel
from .jit.vectors import Cells, Ints, random_below


class Balance(NamedTuple):
    load: NDArray[np.float64]  # For each cell: its uses, plus one, over its weight.
    load_per_use: NDArray[np.float64]
    least_load: NDArray[np.float64]  # For each column. No level is below it, so a search may stop there.
    refused: (
        Ints  # For each level, the last attempt in which it broke a rule. The last item numbers attempts.
    )
    random: Ints


@Kernel
def fill_rows(balance: Balance, rules: Rules, rows: Cells) -> None:
    load, refused = balance.load, balance.refused
    for r in range(len(rows)):
        row = rows[r]
        for column in range(len(row)):
            refused[-1] += 1
            first_try = True
            while row[column] == FREE:
                count, first = rules.levels[column], rules.first_cell[column]
                # Starting at random keeps columns from being filled in step with each other.
                best, best_load, level = FREE, np.inf, random_below(balance.random, count)
                for _ in range(count):
                    level = level + 1 if level + 1 < count else 0
                    if load[first + level] < best_load and refused[level] != refused[-1]:
                        best, best_load = level, load[first + level]
                        if best_load <= balance.least_load[column]:
                            break
                if first_try:
                    balance.least_load[column], first_try = best_load, False
                row[column] = best
                if can_complete(rules, row, column):
                    load[first + best] += balance.load_per_use[first + best]
                else:
                    row[column], refused[best] = FREE, refused[-1]


@Kernel
def copy_what_fits(rules: Rules, sources: Cells, rows: Cells) -> None:
    """Copy cells into blank rows, except those with which a row could not be completed."""
    for r in range(len(rows)):
        row = rows[r]
        for column in range(len(row)):
            row[column] = sources[r, column]
            if row[column] != FREE and not can_complete(rules, row, column):
                row[column] = FREE


@Kernel
def reopen_cells(rules: Rules, rows: Cells, unneeded: NDArray[np.bool_]) -> None:
    """Free the unneeded cells of full rows, as far as no choice of levels for them could break a rule."""
    for r in range(len(rows)):
        row = rows[r]
        for column in range(len(row)):
            if unneeded[r, column]:
                level, row[column] = row[column], FREE
                if find_path(rules, rules.root[column], row, row, FALSE) >= 0:
                    row[column] = level

"""The constraint engine on multi-valued decision diagrams. Kernels reach it only through `constraints`.

Bryant, "Graph-Based Algorithms for Boolean Function Manipulation", 1986.

Columns that rules link share a diagram, whose root is `root[column]` (TRUE for a column that no rule reads).
A node tests `column[node]`, and level v leads to `edges[first_edge[node] + v]`. Columns that a path skips may
hold anything.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE, Cells
from .jit.runtime import helper
from .jit.vectors import Ints

INDEXES_FROM_ZERO = True

FALSE, TRUE = range(2)  # The two leaves.
_WORK_PER_STEP = 8  # A step waits for several loads, each of which depends on the one before.


class FlatDiagrams(NamedTuple):
    levels: Ints
    root: Ints
    column: NDArray[np.int32]
    first_edge: NDArray[np.int32]
    edges: NDArray[np.int32]


class DiagramSearch(NamedTuple):
    """Diagrams, with the scratch space of one thread."""

    diagrams: FlatDiagrams
    searches: Ints  # One item: how many have begun.
    last_search: Ints  # That reached each node, so that nothing has to be cleared between them.
    path: Ints  # For each step: node, level taken, levels tried.


def no_diagrams(levels: Ints) -> FlatDiagrams:
    leaves = np.zeros(2, np.int32)
    return FlatDiagrams(levels, np.full(len(levels), TRUE, np.int64), leaves, leaves, leaves[:0])


def new_search(diagrams: FlatDiagrams) -> DiagramSearch:
    path = np.empty((len(diagrams.levels), 3), np.int64)
    return DiagramSearch(diagrams, np.zeros(1, np.int64), np.zeros(len(diagrams.column), np.int64), path)


@helper
def find_path(state: DiagramSearch, start: int, row: Cells, preferred: Cells, goal: int, work: Ints) -> int:
    """Search the diagram of column `start` for a path to `goal` that agrees with the row's set cells.

    Preferred levels are tried first. Return the path's length, or -1 if there is none.
    """
    diagrams, last_search, path = state.diagrams, state.last_search, state.path
    node = diagrams.root[start]
    if node <= TRUE:
        return 0 if node == goal else -1
    state.searches[0] += 1
    search, depth, tried = state.searches[0], 0, 0
    while True:
        column = diagrams.column[node]
        count = diagrams.levels[column]
        first = int(row[column]) if row[column] != FREE else max(int(preferred[column]), 0)
        options = count if row[column] == FREE else 1
        child, level = -1, 0
        while tried < options and child < 0:
            level = first + tried - (count if first + tried >= count else 0)
            tried += 1
            target = diagrams.edges[diagrams.first_edge[node] + level]
            if target == goal or (target > TRUE and last_search[target] != search):
                child = target
        work[0] += _WORK_PER_STEP
        if child >= 0:
            path[depth, 0], path[depth, 1], path[depth, 2] = node, level, tried
            depth += 1
            if child == goal:
                return depth
            last_search[child] = search
            node, tried = child, 0
        elif depth == 0:
            return -1
        else:
            depth -= 1
            node, tried = path[depth, 0], path[depth, 2]


@helper
def follow_path(state: DiagramSearch, length: int, row: Cells, changed: Ints) -> int:
    """Give the row the levels of the last path found. List the columns that changed, and return how many."""
    count = 0
    for depth in range(length):
        column, level = state.diagrams.column[state.path[depth, 0]], state.path[depth, 1]
        if row[column] != level:
            row[column], changed[count] = level, column
            count += 1
    return count

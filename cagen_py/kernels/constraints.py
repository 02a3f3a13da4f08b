"""Answers "can this partial row be completed?" from the rules' decision diagrams.

Columns that rules link share a diagram, whose root is `root[column]` (TRUE for a column that no rule reads).
A node tests `column[node]`, and level v leads to `edges[first_edge[node] + v]`. Columns that a path skips may
hold anything.

Each (column, level) has the cell number `first_cell[column] + level`, and the cells that rules read come
first. For these, bit b of `clashes[a]` says that no valid row holds both a and b.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE
from .jit.runtime import Kernel, helper
from .jit.vectors import Cells, Ints, Words, has_bit

FALSE = 0
TRUE = 1
WORK_PER_STEP = 8  # What a step through a diagram costs, in the units of `Allowance`.


class Rules(NamedTuple):
    levels: Ints
    root: Ints
    first_cell: Ints
    clashes: Words
    column: NDArray[np.int32]
    first_edge: NDArray[np.int32]
    edges: NDArray[np.int32]
    # Scratch space, so each thread needs its own.
    seen: (
        Ints  # The last search that reached each node. Item FALSE numbers the searches, and TRUE counts work.
    )
    path: Ints  # For each step: node, level taken, levels tried.
    blank_row: Cells


@helper
def find_path(rules: Rules, root: int, row: Cells, preferred: Cells, goal: int) -> int:
    """Search for a path to `goal` that agrees with the row's set cells, trying preferred levels first.

    Return its length, leaving it in `rules.path`, or -1 if there is none.
    """
    if root <= TRUE:
        return 0 if root == goal else -1
    seen, path = rules.seen, rules.path
    seen[FALSE] += 1
    search = seen[FALSE]
    depth, node, tried = 0, root, 0
    while True:
        column = rules.column[node]
        count = rules.levels[column]
        first = int(row[column]) if row[column] != FREE else max(int(preferred[column]), 0)
        options = count if row[column] == FREE else 1
        child, level = -1, 0
        while tried < options and child < 0:
            level = first + tried - (count if first + tried >= count else 0)
            tried += 1
            target = rules.edges[rules.first_edge[node] + level]
            if target == goal or (target > TRUE and seen[target] != search):
                child = target
        seen[TRUE] += 1
        if child >= 0:
            path[depth, 0], path[depth, 1], path[depth, 2] = node, level, tried
            depth += 1
            if child == goal:
                return depth
            seen[child] = search
            node, tried = child, 0
        elif depth == 0:
            return -1
        else:
            depth -= 1
            node, tried = path[depth, 0], path[depth, 2]


@helper
def can_complete(rules: Rules, row: Cells, column: int) -> bool:
    """Tell whether the row can still meet the rules that are linked to `column`."""
    return find_path(rules, rules.root[column], row, row, TRUE) >= 0


@helper
def accepts(rules: Rules, row: Cells, columns: Ints, levels: Ints, count: int) -> bool:
    """Tell whether a sound row stays so once it holds the first `count` cells of a tuple."""
    for i in range(count):
        levels[i], row[columns[i]] = row[columns[i]], levels[i]
    sound = True
    for i in range(count):
        root = rules.root[columns[i]]
        unchecked = sound and root != TRUE and levels[i] == FREE
        for earlier in range(i):
            if rules.root[columns[earlier]] == root and levels[earlier] == FREE:
                unchecked = False
        if unchecked:
            sound = can_complete(rules, row, columns[i])
    for i in range(count):
        levels[i], row[columns[i]] = row[columns[i]], levels[i]
    return sound


@helper
def is_possible(rules: Rules, columns: Ints, levels: Ints, count: int) -> bool:
    """Tell whether some valid row holds the first `count` cells of a tuple."""
    pairs_settle_it = True
    for i in range(count):
        root = rules.root[columns[i]]
        if root != TRUE:
            clashes = rules.clashes[rules.first_cell[columns[i]] + levels[i]]
            linked = 0
            for j in range(i + 1):
                if rules.root[columns[j]] == root:
                    linked += 1
                    if has_bit(clashes, rules.first_cell[columns[j]] + levels[j]):
                        return False
            pairs_settle_it &= linked <= 2
    return pairs_settle_it or accepts(rules, rules.blank_row, columns, levels, count)


@Kernel
def check_rows(rules: Rules, roots: Ints, rows: Cells, sound: NDArray[np.bool_]) -> None:
    for r in range(len(rows)):
        sound[r] = True
        for root in roots:
            if find_path(rules, root, rows[r], rows[r], TRUE) < 0:
                sound[r] = False
                break

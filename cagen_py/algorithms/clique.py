"""Finds tuples that exclude each other. Each needs a row of its own, which bounds the rows from below.

A sound array holds just the pairs of cells that the rules allow, so it tells which tuples cannot share a row. It
also tells where to look: if a clique is as large as the array, each of its tuples is held by one row only.

The clique grows by tabu search over additions and swaps. It is NumPy alone, and compiles nothing.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.jit.vectors import Ints
from ..model.spec import Cell
from ..model.values import Cells
from ..support.progress import Budget
from .job import Job

RowSets = NDArray[np.uint64]  # For each item, a bit for each row.

# In the units of `Budget`.
_WORK_PER_WORD, _WORK_PER_TUPLE, _WORK_PER_MOVE = 1, 3, 10_000
_WORDS_AT_ONCE = 1 << 20
_MOST_CANDIDATES = 20_000  # Unless the rows are many.
_MEMBER = 1 << 62  # As a candidate's `tabu_until`.
_TENURE = 7
_FRONT = 32  # One of the first so many candidates that fit joins.
_STEPS_PER_SHAKE = 100  # So often a candidate joins whatever it ousts.
_PATIENCE_PER_CANDIDATE = 5  # Steps in vain.


class HeldCells(NamedTuple):
    """The cells that some rows hold and some do not, the rarest first."""

    column: Ints
    level: Ints
    holders: RowSets

    def named(self, tuples: Ints) -> list[list[Cell]]:
        pairs = zip(self.column[tuples].tolist(), self.level[tuples].tolist(), strict=True)
        return [list(zip(columns, levels, strict=True)) for columns, levels in pairs]


def least_work(rows: Cells) -> int:
    """Return the work without which no clique could come near the size of this array."""
    return 2 * len(rows) * _WORK_PER_MOVE + 4 * rows.size


def held_cells(job: Job, rows: Cells, budget: Budget) -> HeldCells:
    """Return those of the strongest group."""
    columns, words, parts = np.array(job.groups[0].columns), -(-len(rows) // 64), []
    for chosen in _batches(columns, 2 * len(rows), budget):
        levels = job.constraints.levels[chosen]
        places = np.repeat(np.arange(len(chosen)), levels)
        level = np.arange(len(places)) - (np.cumsum(levels) - levels)[places]
        by_column, bits = (
            np.ascontiguousarray(rows[:, chosen].T),
            np.zeros((len(places), 64 * words), np.bool_),
        )
        np.equal(by_column[places], level[:, None].astype(np.int16), out=bits[:, : len(rows)])
        parts.append((chosen[places], level, np.packbits(bits, axis=1, bitorder="little").view("<u8")))
    column, level, holders = map(np.concatenate, zip(*parts, strict=True))
    counts = np.bitwise_count(holders).sum(axis=1)
    order = np.argsort(counts, kind="stable")
    order = order[(counts[order] > 0) & (counts[order] < len(rows))]
    return HeldCells(column[order], level[order], holders[order])


def find_clique(holders: RowSets, strength: int, rows: int, budget: Budget, random: Random) -> Ints:
    """Return tuples of these cells, no two of which can share a row. The array must hold every allowed pair."""
    tuples = _candidates(holders, strength, rows, budget.share(0.6))
    return tuples[_largest_clique(holders, tuples, rows, budget, random)] if len(tuples) else tuples


def shared_rows(some: RowSets, others: RowSets) -> NDArray[np.int32]:
    """Count the rows that each of some sets has in common with each of the others."""
    counts = np.zeros((len(some), len(others)), np.int32)
    for left, right in zip(some.T, np.ascontiguousarray(others.T), strict=True):
        counts += np.bitwise_count(left[:, None] & right)
    return counts


def _candidates(holders: RowSets, strength: int, rows: int, budget: Budget) -> Ints:
    """Return tuples that few rows hold, the most promising first. The budget may limit them to rare cells."""
    cost, count = _WORK_PER_WORD * holders.shape[1] + _WORK_PER_TUPLE, len(holders)
    while count > strength and (math.comb(count, strength) + count**2) * cost > budget.work_left:
        count -= 1 + count // 50
    if count <= strength:
        return np.empty((0, strength), np.int64)
    clashes, unimplied = _relations(holders[:count], budget)
    cells, found = np.flatnonzero(unimplied.any(axis=1)), [np.empty((0, strength + 1), np.int64)]
    most_held = 1 if math.comb(len(cells), strength) > _MOST_CANDIDATES else 3
    # In this order the heads of a batch end alike, and so have the same tails.
    heads = np.array(list(combinations(cells[::-1].tolist(), strength - 1)), np.int64).reshape(
        -1, strength - 1
    )
    for some in _batches(heads, len(cells) * cost // strength, budget):
        tails = cells[cells > some[:, 0].min()]
        held = shared_rows(np.bitwise_and.reduce(holders[some], axis=1), holders[tails])
        head, tail = np.nonzero((held > 0) & (held <= most_held) & (tails > some[:, :1]))
        tuples = np.column_stack([some[head], tails[tail]])
        bits = np.bitwise_and.reduce(unimplied[tuples], axis=1)
        kept = np.flatnonzero(bits.any(axis=1))
        word = (bits[kept] != 0).argmax(axis=1)
        below_first = (bits[kept, word] - 1) & ~bits[kept, word]
        found.append(np.column_stack([tuples[kept], 64 * word + np.bitwise_count(below_first)]))
        budget.spend(5 * tuples.size * cost)
    tuples, row = np.split(np.concatenate(found), [strength], axis=1)
    hardness = clashes[tuples].sum(axis=1)
    order = np.lexsort((-hardness, row[:, 0]))
    rank = np.arange(len(order)) - np.searchsorted(row[order, 0], row[order, 0])
    order = order[np.argsort(rank, kind="stable")[: max(_MOST_CANDIDATES, 4 * rows)]]  # Each row has its say.
    budget.spend(200 * len(tuples))
    # A row with few candidates leaves a full clique little choice.
    return tuples.take(order[np.lexsort((-hardness[order], np.bincount(row[:, 0])[row[order, 0]]))], axis=0)


def _batches(items: Ints, work_each: int, budget: Budget) -> Iterator[Ints]:
    step = max(1, _WORDS_AT_ONCE // (1 + work_each))
    for start in range(0, len(items), step):
        budget.pace.report("raising the lower bound")
        yield items[start : start + step]
    budget.spend(len(items) * work_each)


def _relations(holders: RowSets, budget: Budget) -> tuple[Ints, RowSets]:
    """Return how many cells each clashes with, and its rows in which no rarer cell implies it.

    Where one does, a tuple with that one excludes all that a tuple with this one would.
    """
    clashes, unimplied = np.empty(len(holders), np.int64), holders.copy()
    counts = np.bitwise_count(holders).sum(axis=1, dtype=np.int32)
    for some in _batches(np.arange(len(holders)), holders.size + _WORK_PER_TUPLE * len(holders), budget):
        shared = shared_rows(holders[some], holders)
        clashes[some] = np.count_nonzero(shared == 0, axis=1)
        implies = (shared == counts) & (np.arange(len(holders)) < some[:, None])
        for i in np.flatnonzero(implies.any(axis=1)).tolist():
            unimplied[some[i]] &= ~np.bitwise_or.reduce(holders[implies[i]])
    return clashes, unimplied


def _largest_clique(holders: RowSets, tuples: Ints, enough: int, budget: Budget, random: Random) -> Ints:
    used, places = np.unique(tuples.T, return_inverse=True)
    by_word = np.ascontiguousarray(holders[used].T)

    @cache
    def goes_with(cell: int) -> NDArray[np.uint8]:
        budget.spend(by_word.size + 2 * tuples.size + _WORK_PER_MOVE)
        return np.packbits((by_word & holders[cell][:, None]).any(axis=0).take(places).all(axis=0))

    def rivals(candidate: int) -> NDArray[np.uint8]:
        """Mark the candidates that are not known to exclude this one."""
        marks, *others = map(goes_with, tuples[candidate].tolist())
        for other in others:
            marks = marks & other
        return np.unpackbits(marks, count=len(tuples))

    rival_count, tabu_until = np.zeros(len(tuples), np.int32), np.zeros(len(tuples), np.int64)
    best = members = np.empty(0, np.int64)
    step = best_step = 0
    while len(best) < enough and step - best_step < _PATIENCE_PER_CANDIDATE * len(tuples):
        if (step := step + 1) % 1024 == 0:
            budget.pace.report("raising the lower bound")
        if budget.work_left <= 0:
            break
        near = np.flatnonzero(rival_count <= 1)
        near = near[tabu_until[near] < step]
        budget.spend(_WORK_PER_MOVE + len(tuples) // 2 + 4 * len(near))
        if len(fitting := near[rival_count[near] == 0]):
            new = int(fitting[int(random.random() ** 2 * min(len(fitting), _FRONT))])
        elif len(near) and step % _STEPS_PER_SHAKE:
            new = int(near[int(random.random() ** 2 * len(near))])
        elif tabu_until[new := int(random.random() * len(tuples))] == _MEMBER:
            continue
        rival_count += (marks := rivals(new))
        is_ousted = marks[members] == 1
        for old in members[is_ousted].tolist():
            rival_count -= rivals(old)
            tabu_until[old] = step + int(_TENURE * (1 + random.random()))
            budget.spend(len(tuples) // 4)
        members, tabu_until[new] = np.append(members[~is_ousted], new), _MEMBER
        if len(members) > len(best):
            best, best_step = members, step
    return best

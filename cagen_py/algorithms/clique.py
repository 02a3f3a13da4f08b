"""A lower bound from tuples that exclude each other: each needs a row of its own.

A sound array holds just the pairs of cells that the rules allow, so it tells which tuples cannot share a row. It
also tells where to look. If a clique is as large as the array, each of its tuples is held by one row only.

The clique grows by tabu search over additions and swaps (Gendreau, Soriano and Salvail, 1993). It is NumPy alone,
and compiles nothing. A cell is a set of rows here, as bits.
"""

import math
from functools import cache
from itertools import combinations
from random import Random

import numpy as np
from numpy.typing import NDArray

from ..kernels.jit.vectors import Ints
from ..model.values import Cells
from ..support.progress import Budget
from .job import Job

RowSets = NDArray[np.uint64]

_WORK_PER_WORD = 2  # In the units of `Budget`, as are the next two.
_WORK_PER_TUPLE = 6
_WORK_PER_MOVE = 15_000
_WORDS_AT_ONCE = 1 << 20
_CANDIDATES_PER_ROW = 300
_MOST_CANDIDATES = 30_000  # Unless there are more rows.
_MEMBER = 1 << 62  # As a candidate's `tabu_until`.
_TENURE = 7
_STEPS_PER_SHAKE = 100


def clique_bound(job: Job, rows: Cells, budget: Budget, stream: int = 0) -> int:
    """Return a bound on the rows, given a sound array. It stops early if that proves the array optimal."""
    group = job.groups[0]
    if not any(len(other.columns) == rows.shape[1] and other.strength > 1 for other in job.groups):
        return 0  # The array need not hold every pair.
    if budget.work_left < len(rows) * _WORK_PER_MOVE + _WORK_PER_WORD * rows.size:
        return 0
    column, holders = _cells(job, rows, group.columns, budget)
    tuples = _candidates(column, holders, group.strength, len(rows), budget)
    if not len(tuples):
        return 0
    return job.times * _largest_clique(holders, tuples, len(rows) // job.times, budget, Random(stream))


def _cells(job: Job, rows: Cells, columns: tuple[int, ...], budget: Budget) -> tuple[Ints, RowSets]:
    """Return the column and the rows of each cell that some rows hold and some do not, the rarest first."""
    words, found, sets = -(-len(rows) // 64), [], []
    for part in budget.pace.slices(len(columns), 64):
        chosen = np.array(columns[part])
        levels = job.constraints.levels[chosen]
        places = np.repeat(np.arange(len(chosen)), levels)
        level = (np.arange(len(places)) - (np.cumsum(levels) - levels)[places]).astype(np.int16)
        bits = np.zeros((len(places), 64 * words), np.bool_)
        np.equal(np.ascontiguousarray(rows[:, chosen].T)[places], level[:, None], out=bits[:, : len(rows)])
        found.append(chosen[places])
        sets.append(np.packbits(bits, axis=1, bitorder="little").view("<u8"))
    budget.spend(_WORK_PER_WORD * rows.size)
    column, holders = np.concatenate(found), np.concatenate(sets)
    counts = np.bitwise_count(holders).sum(axis=1)
    order = np.argsort(counts, kind="stable")
    order = order[(counts[order] > 0) & (counts[order] < len(rows))]
    return column[order], holders[order]


def _candidates(column: Ints, holders: RowSets, strength: int, rows: int, budget: Budget) -> Ints:
    """Return tuples that few rows hold. They are made of the rarest cells, as many as half the budget allows."""
    words = holders.shape[1]
    affordable = budget.work_left / 2 / (_WORK_PER_WORD * words + _WORK_PER_TUPLE)
    count = len(column)
    while count > strength and math.comb(count, strength - 1) * count > affordable:
        count -= 1 + count // 50
    if count <= strength:
        return np.empty((0, strength), np.int64)
    holders, found, step = holders[:count], [], max(1, _WORDS_AT_ONCE // (count * words))
    heads = np.array(list(combinations(range(count), strength - 1)), np.int64)
    for start in range(0, len(heads), step):
        budget.pace.report("raising the lower bound")
        some = heads[start : start + step]
        shared = np.bitwise_and.reduce(holders[some], axis=1)[:, None] & holders
        held = np.bitwise_count(shared).sum(axis=2, dtype=np.int32)
        head, tail = np.nonzero((held == 1) & (np.arange(count) > some[:, -1:]))
        bits = shared[head, tail]
        word = (bits != 0).argmax(axis=1)
        bits = bits[np.arange(len(word)), word]
        found.append(np.column_stack([some[head], tail, 64 * word + np.bitwise_count((bits - 1) & ~bits)]))
    budget.spend(len(heads) * count * (_WORK_PER_WORD * words + _WORK_PER_TUPLE))
    tuples, row = np.concatenate(found)[:, :-1], np.concatenate(found)[:, -1]
    # Each row offers its tuples that exclude the most.
    clashes = np.array([np.count_nonzero(~(holders & cell).any(axis=1)) for cell in holders])
    hardness = clashes[tuples].sum(axis=1)
    order = np.lexsort((-hardness, row))
    rank = np.arange(len(order)) - np.searchsorted(row[order], row[order])
    order = order[rank < min(_CANDIDATES_PER_ROW, max(2, _MOST_CANDIDATES // rows))]
    chosen: Ints = tuples[order[np.argsort(-hardness[order], kind="stable")]]
    return chosen


def _largest_clique(holders: RowSets, tuples: Ints, enough: int, budget: Budget, random: Random) -> int:
    holders, by_place = holders[: tuples.max() + 1], np.ascontiguousarray(tuples.T)

    @cache
    def goes_with(cell: int) -> NDArray[np.uint8]:
        budget.spend(_WORK_PER_WORD * (holders.size + tuples.size) + _WORK_PER_MOVE)
        return np.packbits((holders & holders[cell]).any(axis=1).take(by_place).all(axis=0))

    def rivals(candidate: int) -> NDArray[np.uint8]:
        """Mark the candidates that are not known to exclude this one."""
        first, *others = map(goes_with, tuples[candidate].tolist())
        for other in others:
            first = first & other
        return np.unpackbits(first, count=len(tuples))

    rival_count, tabu_until = np.zeros(len(tuples), np.int32), np.zeros(len(tuples), np.int64)
    members, best, step = np.empty(0, np.int64), 0, 0
    while best < enough and budget.work_left > 0:
        step += 1
        near = np.flatnonzero(rival_count <= 1)
        near = near[tabu_until[near] < step]
        fitting = near[rival_count[near] == 0]
        if len(fitting):
            new = int(fitting[int(random.random() ** 3 * len(fitting))])
        elif len(near) and step % _STEPS_PER_SHAKE:
            new = int(near[int(random.random() ** 2 * len(near))])
        elif tabu_until[new := random.randrange(len(tuples))] == _MEMBER:
            budget.spend(_WORK_PER_MOVE)
            continue
        marks = rivals(new)
        rival_count += marks
        is_ousted = marks[members] == 1
        for old in members[is_ousted].tolist():
            rival_count -= rivals(old)
            tabu_until[old] = step + _TENURE + random.randrange(_TENURE)
            budget.spend(len(tuples) // 2)
        members, tabu_until[new] = np.append(members[~is_ousted], new), _MEMBER
        best = max(best, len(members))
        budget.spend(_WORK_PER_MOVE + len(tuples) // 2 + 3 * len(members))
    return best

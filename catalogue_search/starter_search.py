"""Draws a group and a list of starters that would set a record, and anneals them while that looks hopeful."""

import math
from collections.abc import Iterator
from functools import cache
from random import Random

import numpy as np

from cagen_py import generate
from cagen_py.algorithms.constructions.catalogue import Entry, encode
from cagen_py.algorithms.constructions.products import constant_rows, smallest_pairs
from cagen_py.algorithms.constructions.starters import Symmetry, develop
from cagen_py.model.values import Cells
from cagen_py.support.progress import Budget

from .annealing import WORK, Annealing, anneal
from .groups import Group, draw_element, draw_group
from .orbits import Orbits, Pattern, pattern, starters_of
from .records import Records

MOST_COLUMNS, MOST_TUPLES = 64, 1_000_000

_FEW_STARTERS = 1.5
_MOST_GAIN = 0.25  # As a share of the rows to beat.
_TRIES_PER_GROUP = 5
_FIRST_SWEEPS, _MOST_WORK = 4, 200_000_000  # Of the shortest run, and of the longest.
# Costs outside the annealing, in the units of `Budget`.
_WORK_PER_DRAW, _WORK_PER_TRY, _WORK_PER_TUPLE = 80_000, 300_000, 15


def search(records: Records, random: Random, budget: Budget) -> None:
    strength, levels = records.strength, records.levels
    tuples = {k: math.comb(k, strength) * levels**strength for k in range(MOST_COLUMNS + 1)}
    first = records.most_columns(levels**strength) + 1
    widths = [k for k in tuples if k >= first and tuples[k] <= MOST_TUPLES]
    # Small arrays are wanted more often, and cost less to try.
    weights = [1 / k / math.sqrt(1 + tuples[k] / 30_000) for k in widths]
    while widths and budget.work_left > 0:
        columns = random.choices(widths, weights)[0]
        group, orbits = draw_group(random, strength, levels, columns), None
        budget.spend(_WORK_PER_DRAW)
        for patterns, given in _plans(records, group, random):
            if orbits is None:
                orbits = Orbits(group.generators, strength)
                budget.spend(_WORK_PER_TUPLE * tuples[columns])
            state = orbits.annealing(patterns, given, random.getrandbits(32))
            found = _race(state, random)
            budget.spend(_WORK_PER_TRY + tuples[columns] + 2 * int(state.counters[WORK]))
            if found:
                records.offer(entry_of(levels, group.generators, starters_of(state, patterns), given))


def entry_of(levels: int, generators: list[Symmetry], starters: Cells, given: Cells) -> Entry:
    # Constant rows are starters too: a code develops from the row of zeros.
    if (given == given[:, :1]).all():
        starters, given = np.concatenate([given, starters]), given[:0]
    return Entry(
        levels,
        columns=starters.shape[1],
        rows=len(develop(starters, generators)) + len(given),
        generators=[[one.columns.tolist(), one.symbols.tolist()] for one in generators],
        starters=encode(starters),
        other_rows=encode(given),
    )


def _plans(records: Records, group: Group, random: Random) -> Iterator[tuple[list[Pattern], Cells]]:
    """Yield patterns for starters, and rows to add to their images, that would make a record if they covered."""
    strength, levels, columns = records.strength, records.levels, len(group.generators[0].columns)
    # Few starters are quickly tried, and set most records.
    if random.random() > (_FEW_STARTERS * group.order / records.rows_to_beat(columns)) ** 2:
        return
    plain = pattern(Symmetry(np.arange(columns), np.arange(levels)))
    symmetric = [pattern(draw_element(random, group)) for _ in range(3 * len(group.moving))]
    symmetric = [one for one in symmetric if one.free_columns <= 1]
    tried = set()
    for _ in range(_TRIES_PER_GROUP):
        given = _given_rows(levels, columns, group, random)
        rows, most_rows, patterns = len(given) * group.words, records.rows_to_beat(columns) - 1, []
        least_rows = max(levels**strength, (1 - _MOST_GAIN) * most_rows)
        most_rows -= int(most_rows * _MOST_GAIN * random.random() ** 3)
        kinds = random.choice([[plain], [plain, *symmetric], symmetric])
        while fitting := [one for one in kinds if rows + group.order // one.period <= most_rows]:
            patterns.append(
                plain if fitting[0] is plain and random.random() < 0.9 else random.choice(fitting)
            )
            rows += group.order // patterns[-1].period
        key = len(given), *sorted(map(id, patterns))
        if patterns and rows > least_rows and key not in tried:
            tried.add(key)
            yield patterns, given


def _given_rows(levels: int, columns: int, group: Group, random: Random) -> Cells:
    """Return rows for the tuples in short orbits, on which a starter would be wasted."""
    fixed = group.fixed_symbols
    if group.words > 1:
        return constant_rows([0], columns)
    if fixed > 1 and random.random() < 0.7:
        return _pairs(fixed, columns) + np.int16(levels - fixed)
    constant = random.choice([levels, fixed, fixed] if fixed else [levels, 0])
    return constant_rows(range(levels - constant, levels), columns)


@cache
def _pairs(levels: int, columns: int) -> Cells:
    known = smallest_pairs(levels, columns)
    return np.array(generate([levels] * columns, 2).indices, np.int16) if known is None else known


def _race(state: Annealing, random: Random) -> bool:
    """Anneal for longer and longer, while the gain of one run over the last suggests that none will be missed."""
    sweep = int(((state.blocks[:, 2] - state.blocks[:, 1] + 8) * (state.blocks[:, 3] + 3)).sum())
    choices = float(np.log(state.blocks[:, 3]).sum())
    work, fewest, patience = _FIRST_SWEEPS * sweep, math.inf, 2
    while work < _MOST_WORK:
        missed = anneal(state, work, random.uniform(0.5, 1), random.uniform(0.25, 0.45))
        if not missed:
            return True
        if math.log(work / sweep) > choices - 3 or missed > 3 + choices / 3:
            return False
        if missed > 4 * (fewest - missed):
            patience -= missed
            if patience < 0:
                return False
        work, fewest = 4 * work, min(fewest, missed)
    return False

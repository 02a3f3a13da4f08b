"""Puts the rows of an array best first, so that a run that is cut short has covered the most.

Three orders compete: the one that growth has left; the greedy one, whose next row holds the most tuples not yet
covered; and the greedy one that starts with the rows of an opening (see `opening.py`). The rows of the best are
then sorted by the tuples that each is first to hold, which lowers the coverage of no prefix.

The effort is a share of what the array cost. Where that is too little, samples of the sets of columns stand for
all of them, and a greedy step takes several rows. Growth often leaves an order that those cannot better, so a
rough trial comes first. It is NumPy alone, and compiles nothing.

    tuples[s, r]    the number of the tuple that row r holds in set s, or 0 if that one covers nothing
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..kernels.jit.vectors import Ints
from ..model.spec import Group, ModelSpec
from ..model.values import FREE, Cells

# In the units of `Budget`. Half of the effort is for the tuples, and half for the greedy steps.
_SHARE_OF_WORK = 1 / 12
_LEAST_WORK = 5_000_000  # Nobody notices so little, and it orders a small array exactly.
_WORK_PER_ENTRY = 50  # Of `tuples`.
_WORK_PER_STEP, _WORK_PER_ROW_AND_STEP = 25_000, 8
_MOST_ENTRIES = 1 << 22  # They take some 200 MB.
_SETS_PER_COLUMN = 50  # A larger sample tells rows apart no better.
_FEWEST_SETS, _FEWEST_STEPS = 16, 8  # With less, the order that growth has left is as good.
_TRIAL_SHARE = 1 / 10  # Of the sample.
_OPENING_HANDICAP = 1.1  # A trial's few steps hide most of an opening's gain.
_MOST_WORK_FOR_TRIAL = 500_000_000  # After a search, growth's order is gone.
_NUMBERS_PER_ROW = 8  # A set has more tuples only if rules forbid most of them. They then share numbers.
_GOLDEN = 2654435761  # 2^32 over the golden ratio. Its multiples spread tied rows evenly over the array.


def allowance(work: float) -> float:
    """Return the effort for ordering an array that took so much."""
    return max(_LEAST_WORK, work * _SHARE_OF_WORK)


def ordered(
    model: ModelSpec,
    groups: Sequence[Group],
    rows: Cells,
    fixed: int,
    work: float,
    opening: Sequence[int] = (),
) -> Cells:
    """Return the rows best first, but for the first `fixed`. `work` is what making them took."""
    set_count = sum(math.comb(len(group.columns), group.strength) for group in groups)
    half = allowance(work) / 2
    affordable = min(half / _WORK_PER_ENTRY, _MOST_ENTRIES) / max(1, len(rows))
    steps = int(half / (_WORK_PER_STEP + _WORK_PER_ROW_AND_STEP * len(rows)))
    if len(rows) - fixed < 2 or affordable < min(set_count, _FEWEST_SETS) or steps < _FEWEST_STEPS:
        return rows
    share = min(1, min(affordable, _SETS_PER_COLUMN * max(len(model.levels), 100)) / set_count)
    rivals = partial(_rivals, model, groups, rows, fixed, opening)
    if share < 1 and work < _MOST_WORK_FOR_TRIAL:
        *greedy, grown = rivals(
            max(_TRIAL_SHARE * share, min(share, _FEWEST_SETS / set_count)), _FEWEST_STEPS
        )
        if min(rival.delay for rival in greedy) > grown.delay * (_OPENING_HANDICAP if opening else 1):
            return rows
    order, firsts, _ = min(rivals(share, steps), key=lambda rival: rival.delay)
    order[fixed:] = order[fixed:][np.argsort(-firsts[fixed:], kind="stable")]
    return rows.take(order, axis=0)


class _Rival(NamedTuple):
    order: Ints
    firsts: Ints  # How many tuples each place is the first to hold.
    delay: int  # The sum of the places at which the tuples are first held.


def _rivals(
    model: ModelSpec,
    groups: Sequence[Group],
    rows: Cells,
    fixed: int,
    opening: Sequence[int],
    share: float,
    steps: int,
) -> list[_Rival]:
    """Return the greedy orders on a share of the sets, and then the order that the rows have."""
    tuples = _tuples(model, rows, [_even_sample(group, share, 0) for group in groups])
    gains, batch = _Gains(tuples), -(-(len(rows) - fixed) // steps)
    orders = [_greedy_order(gains, fixed, batch, first) for first in ([(), opening] if opening else [()])]
    if share < 1:  # Its own sample would flatter a greedy order.
        tuples = _tuples(model, rows, [_even_sample(group, share, 0.5) for group in groups])
    places = np.arange(len(rows))
    judged = [(order, _first_holders(tuples, order)) for order in (*orders, places)]
    return [_Rival(order, firsts, int(firsts @ places)) for order, firsts in judged]


def _even_sample(group: Group, share: float, offset: float) -> Ints:
    """Return a share of the group's sets of columns, at even steps through their colexicographic order."""
    total = math.comb(len(group.columns), group.strength)
    count = math.ceil(share * total)
    ranks = np.floor((np.arange(count) + offset) * (total / count))
    # Row i has, for each place, in how many ways i columns can be chosen before it.
    ways = np.zeros((group.strength + 1, len(group.columns)))
    ways[0] = 1
    for i in range(group.strength):
        ways[i + 1, 1:] = np.minimum(ways[i, :-1].cumsum(), total)
    places = np.empty((group.strength, count), np.int64)
    for i in reversed(range(group.strength)):
        places[i] = ways[i + 1].searchsorted(ranks, side="right") - 1
        ranks -= ways[i + 1, places[i]]
    return np.array(group.columns)[places]


def _tuples(model: ModelSpec, rows: Cells, samples: list[Ints]) -> Ints:
    by_column, levels = np.ascontiguousarray(rows.T), np.array(model.levels)
    is_free, is_negative = by_column == FREE, np.zeros(by_column.shape, np.bool_)
    for column, level in model.negatives:
        is_negative[column] |= by_column[column] == level
    parts, first = [], 1
    for sets in samples:
        numbers = by_column[sets[0]].astype(np.int64)
        for columns in sets[1:]:
            numbers *= levels[columns, None]
            numbers += by_column[columns]
        sizes = levels[sets].prod(axis=0)
        if sizes.max() > (most := _NUMBERS_PER_ROW * len(rows) + 1):
            numbers, sizes = numbers % most, np.minimum(sizes, most)
        numbers += (first + sizes.cumsum() - sizes)[:, None]
        first += int(sizes.sum())
        if is_free.any():
            numbers[is_free[sets].any(axis=0)] = 0
        if model.negatives:  # An invalid input masks the tuples that it is no part of.
            numbers[is_negative.any(axis=0) & ~is_negative[sets].any(axis=0)] = 0
        parts.append(numbers)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _first_holders(tuples: Ints, order: Ints) -> Ints:
    """Return how many tuples each row of the order is the first to hold."""
    first = np.full(tuples.max() + 1, len(order), np.int32)
    np.minimum.at(first, tuples.ravel(), np.tile(order.argsort().astype(np.int32), len(tuples)))
    return np.bincount(first[1:], minlength=len(order) + 1)[:-1]


class _Gains:
    """How many uncovered tuples each row holds. An index from each tuple to its rows keeps that up to date."""

    def __init__(self, tuples: Ints) -> None:
        self._tuples, self._held = tuples, np.count_nonzero(tuples, axis=0)
        row_bits = tuples.shape[1].bit_length()
        entries = tuples << row_bits
        entries |= np.arange(tuples.shape[1])
        entries.sort(axis=1)
        self._holders = entries[entries >= 1 << row_bits] & ((1 << row_bits) - 1)
        self._counts = np.bincount(tuples.ravel())
        self._counts[0] = 0
        self._ends = self._counts.cumsum()

    def start_afresh(self) -> None:
        self.of_row = self._held.copy()
        self._waiting = self._counts.copy()  # Each tuple's count of rows, until it is covered.

    def cover(self, rows: Ints) -> None:
        tuples = self._tuples.take(rows, axis=1).ravel()
        tuples = tuples[self._waiting.take(tuples) > 0]
        if len(rows) > 1:
            tuples.sort()
            tuples = np.concatenate([tuples[:1], tuples[1:][tuples[1:] != tuples[:-1]]])
        sizes = self._waiting.take(tuples)
        self._waiting[tuples] = 0
        places = (self._ends.take(tuples) - sizes.cumsum()).repeat(sizes)
        places += np.arange(len(places))
        self.of_row -= np.bincount(self._holders.take(places), minlength=len(self.of_row))


def _greedy_order(gains: _Gains, fixed: int, batch: int, first: Sequence[int] = ()) -> Ints:
    gains.start_afresh()
    count = len(gains.of_row)
    order, bonus = np.arange(count), -(np.arange(count) * _GOLDEN % 2**32)
    bonus[list(first)] += 1 << 60
    taken, done = order[:fixed], fixed
    while done < count:
        gains.cover(taken)
        bonus[taken] = -1 << 60
        scores = (gains.of_row << 32) + bonus  # No two are equal, so every machine sorts them alike.
        size = min(batch, count - done)
        if size == 1:
            taken = scores.argmax(keepdims=True)
        else:
            taken = scores.argpartition(count - size)[-size:]
            taken = taken[(-scores[taken]).argsort()]
        order[done : done + size] = taken
        done += size
    return order

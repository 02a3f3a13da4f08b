"""Weighs the suspects. An explanation is a few of them, of which each failing row holds one.

Beforehand a cause is as likely to have one value as two or three, and each further cause makes an explanation
far less likely. Suspects that the same failing rows hold form a class, and a beam search over the classes finds
the shortest explanations. A suspect's chance is its share of their weight: an estimate, good enough to rank by.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit.vectors import Ints
from .suspects import Suspects

_BEAM = 24
FEW_CAUSES = 4  # Beyond so many, only the best partial explanation is followed, and chances are too high.
_ODDS_OF_A_FURTHER_CAUSE = 0.3

Floats = NDArray[np.float64]
Bits = NDArray[np.uint64]


class Explanation(NamedTuple):
    causes: list[int]  # Places in `Suspects.tuples`.
    own_rows: list[Ints]  # For each cause, the failing rows that hold no other.
    chances: Floats  # For each suspect.
    failures: Ints  # For each suspect, how many failing rows hold it.
    unexplained: Ints  # The failing rows that hold no suspect.


class _Partial(NamedTuple):
    log_weight: float
    classes: list[int]
    left: Bits


def explain(suspects: Suspects) -> Explanation:
    holders, priors = suspects.holders(), _priors(suspects)
    explainable = np.bitwise_or.reduce(holders, axis=0)
    unexplained = np.setdiff1d(np.arange(len(suspects.failing)), _rows_in(explainable), assume_unique=True)
    failures = np.bitwise_count(holders).sum(axis=1, dtype=np.int64)
    if not len(holders):
        return Explanation([], [], priors, failures, unexplained)
    as_one = holders.view(f"V{8 * holders.shape[1]}") if holders.shape[1] > 1 else holders
    _, firsts, class_of = np.unique(as_one.ravel(), return_index=True, return_inverse=True)
    weights = np.bincount(class_of, priors)
    best, shares = _weighed(holders[firsts], np.log(weights), explainable)
    causes = [int(np.where(class_of == number, priors, 0).argmax()) for number in best]
    for cause in reversed(causes):
        if not len(_own_rows(holders, causes, cause)):
            causes.remove(cause)
    causes.sort(key=lambda cause: -failures[cause])
    chances = np.minimum(1, priors * (1 + (shares / weights)[class_of]))
    return Explanation(
        causes, [_own_rows(holders, causes, c) for c in causes], chances, failures, unexplained
    )


def _priors(suspects: Suspects) -> Floats:
    width, tuples = len(suspects.levels), suspects.tuples
    sets = np.array([float(math.comb(width, size)) for size in range(suspects.strength + 1)])
    in_set = np.append(suspects.levels, 1.0)[suspects.column_of[tuples]].prod(axis=1)
    return np.asarray(_ODDS_OF_A_FURTHER_CAUSE / (sets[(tuples != suspects.blank).sum(axis=1)] * in_set))


def _rows_in(bits: Bits) -> Ints:
    return np.flatnonzero(np.unpackbits(bits.astype("<u8").view(np.uint8), bitorder="little"))


def _own_rows(holders: Bits, causes: list[int], cause: int) -> Ints:
    others = np.bitwise_or.reduce(holders[[other for other in causes if other != cause]], axis=0)
    return _rows_in(holders[cause] & ~others)


def _weighed(classes: Bits, log_weights: Floats, rows: Bits) -> tuple[list[int], Floats]:
    """Return the classes of the likeliest explanation, and each class's share of all that were found."""
    found = [
        (partial.classes, lasts, partial.log_weight + log_weights[lasts])
        for partial, lasts in _completions(classes, log_weights, rows)
    ]
    firsts, lasts, top = max(found, key=lambda one: one[2].max())
    shares, total = np.zeros(len(classes)), 0.0
    for its_firsts, its_lasts, logs in found:
        weights = np.exp(logs - top.max())
        shares[its_firsts] += weights.sum()
        shares[its_lasts] += weights
        total += weights.sum()
    return [*firsts, int(lasts[top.argmax()])], shares / total


def _completions(classes: Bits, log_weights: Floats, rows: Bits) -> Iterator[tuple[_Partial, Ints]]:
    """Yield partial explanations with the classes that complete them: the shortest, and those one longer."""
    beam, depth, last_depth = [_Partial(0, [], rows)], 0, math.inf
    while beam and depth <= last_depth:
        longer, width = [], _BEAM if depth < FEW_CAUSES else 1
        for partial in beam:
            word, bit = divmod(int(_rows_in(partial.left)[0]), 64)  # Some class must explain this row.
            options = np.flatnonzero(classes[:, word] & np.uint64(1 << bit))
            left = np.bitwise_count(partial.left & ~classes.take(options, axis=0)).sum(axis=1)
            if not left.all():
                yield partial, options[left == 0]
                last_depth = min(last_depth, depth + 1)
            options, left = options[left > 0], left[left > 0]
            if len(left) > width:  # Sorting them all would take most of the time.
                is_good = left <= np.partition(left, width)[width]
                options, left = options[is_good], left[is_good]
            for at in np.lexsort((-log_weights[options], left))[:width]:
                one = int(options[at])
                weight = partial.log_weight + log_weights[one]
                longer.append(
                    (left[at], _Partial(weight, [*partial.classes, one], partial.left & ~classes[one]))
                )
        longer.sort(key=lambda pair: (pair[0], -pair[1].log_weight))
        beam, depth = [partial for _, partial in longer[:width]], depth + 1

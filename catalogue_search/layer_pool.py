"""Kernels that draw many layers with one cyclic symmetry, and pick some of them that make a covering family.

The columns fall into cycles of equal length. In each layer, a matrix takes the point of a column to that of the
next in its cycle, so one set of columns stands for its whole orbit. A layer's *gaps* are the bits of those sets
that are dependent in it.
"""

import numpy as np

from cagen_py.kernels.hash_family import Field
from cagen_py.kernels.jit.runtime import Kernel, helper
from cagen_py.kernels.jit.vectors import LANES, Ints, Words, bit_counts, lane_sum, load, store
from cagen_py.kernels.primitives import random_below, set_bit
from cagen_py.model.values import Cells


@helper
def _dependent(field: Field, points: Cells, columns: Ints, square: Cells) -> bool:
    size = len(columns)
    for i in range(size):
        for j in range(size):
            square[i, j] = points[np.uint64(columns[i]), j]
    for i in range(size):
        pivot = 0
        while pivot < size and not square[i, pivot]:
            pivot += 1
        if pivot == size:
            return True
        keep = field.multiply[np.uint64(square[i, pivot])]
        for later in range(i + 1, size):
            cancel = field.multiply[np.uint64(field.negate[np.uint64(square[later, pivot])])]
            for j in range(size):
                kept, cancelled = keep[np.uint64(square[later, j])], cancel[np.uint64(square[i, j])]
                square[later, j] = field.add[np.uint64(kept), np.uint64(cancelled)]
    return False


@Kernel
def mark_gaps(field: Field, layers: Cells, sets: Ints, gaps: Words, square: Cells) -> None:
    for layer in range(len(layers)):
        for number in range(len(sets)):
            if _dependent(field, layers[layer], sets[number], square):
                set_bit(gaps[layer], number)


@Kernel
def pick_layers(gaps: Words, steps: int, picks: Ints, others: Words, random: Ints) -> int:
    """Replace one pick at a time by the best other layer of its pool. Return the fewest gaps that all picks shared.

    `gaps` is indexed by pick, layer and word.
    """
    fewest, slot = 32 * len(others), 0
    for step in range(steps):
        if step % (2 * len(picks) - 3) == 0:
            picks[slot] = random_below(random, gaps.shape[1])
        slot = (slot + 1) % len(picks)
        for word in range(len(others)):
            others[word] = 0xFFFFFFFF
        for other in range(len(picks)):
            for at in range(0, len(others) * (other != slot), LANES):
                store(others, at, load(others, at) & load(gaps[other, picks[other]], at))
        least, before = 32 * len(others), picks[slot]
        for layer in range(gaps.shape[1]):
            shared = 0
            for at in range(0, len(others), LANES):
                shared += lane_sum(bit_counts(load(others, at) & load(gaps[slot, layer], at)))
            if shared < least and layer != before:
                least, picks[slot] = shared, layer
        fewest = min(fewest, least)
        if not fewest:
            break
    return fewest

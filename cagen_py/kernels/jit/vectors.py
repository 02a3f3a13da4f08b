"""Vectors of sixteen 32-bit words, and bit tricks, as plain Python. `vectors_llvm` has the compiled forms.

Vectors also take `&`, `|`, `^`, `~` and `+`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

LANES = 16
VECTOR_BITS = 32 * LANES

Words = NDArray[np.uint32]
Ints = NDArray[np.int64]


def empty_vectors(count: int) -> Words:
    """Allocate vectors that each lie within one cache line."""
    words = np.empty((count + 1) * LANES, np.uint32)
    skip = -words.__array_interface__["data"][0] // 4 % LANES
    return words[skip : skip + count * LANES]


def load(words: Words, at: int) -> Words:
    return words[at : at + LANES].copy()


def store(words: Words, at: int, vector: Words) -> None:
    words[at : at + LANES] = vector


def splat(word: int) -> Words:
    return np.array([word], np.uint32).repeat(LANES)


def bit_counts(vector: Words) -> Words:
    return np.bitwise_count(vector).astype(np.uint32)


def lane_sum(vector: Words) -> int:
    return int(vector.sum())


def spread(words: Words, at: int, steps: Words) -> Words:
    """Load the words so many steps on from `at`. From lane to lane, the steps must rise by one or stay."""
    return words[at:].take(steps)


def where_equal(left: Words, right: Words) -> Words:
    """All ones in the lanes where the two agree, and zero in the others."""
    return np.where(left == right, np.uint32(0xFFFFFFFF), np.uint32(0))


def any_bit(vector: Words) -> bool:
    return bool(np.count_nonzero(vector))


def wide(number: int | np.integer[Any]) -> int:
    """A signed integer that will not overflow. Numba's `int` keeps a narrow type narrow."""
    return int(number)


def lowest_bit(word: int) -> int:
    return (int(word) & -int(word)).bit_length() - 1

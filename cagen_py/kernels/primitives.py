"""Bit sets and random numbers, for kernels and their drivers."""

from random import Random

import numpy as np

from .jit.runtime import helper
from .jit.vectors import Ints, Words

INDEXES_FROM_ZERO = True


@helper
def set_bit(words: Words, bit: int) -> None:
    words[bit >> 5] |= 1 << (bit & 31)


@helper
def clear_bit(words: Words, bit: int) -> None:
    words[bit >> 5] &= 0xFFFFFFFF ^ (1 << (bit & 31))


@helper
def has_bit(words: Words, bit: int) -> bool:
    return bool((words[bit >> 5] >> (bit & 31)) & 1)


@helper
def random_below(state: Ints, count: int) -> int:
    """Marsaglia's multiply-with-carry. It stays within 63 bits, so plain Python gives the same stream."""
    state[0] = 1791398085 * (state[0] & 0xFFFFFFFF) + (state[0] >> 32)
    return int(((state[0] & 0xFFFFFFFF) * count) >> 32)


def random_state(seed: int, stream: int = 0) -> Ints:
    return np.array([1 + int(Random(f"{seed}/{stream}").random() * 2**53)], np.int64)

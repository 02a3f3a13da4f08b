"""Lays out, for the kernels, the orbits of tuples and the starters that are to hit them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cagen_py.algorithms.constructions.starters import Symmetry
from cagen_py.kernels.jit.vectors import Ints
from cagen_py.kernels.primitives import random_state
from cagen_py.model.values import FREE, Cells

from .annealing import Annealing, Images, Numbers, number_orbits
from .groups import cycles, period, power


@lru_cache(maxsize=128)
def column_sets(columns: int, strength: int) -> Ints:
    """In colexicographic order, in which the sets of fewer columns come first."""
    if strength == 0:
        return np.zeros((1, 0), np.int64)
    counts = [math.comb(last, strength - 1) for last in range(columns)]
    smaller = column_sets(columns - 1, strength - 1)
    return np.column_stack(
        [np.concatenate([smaller[:count] for count in counts]), np.repeat(range(columns), counts)]
    )


@lru_cache(maxsize=128)
def _binomials(columns: int, strength: int) -> Ints:
    return np.array([[math.comb(n, j + 1) for j in range(strength)] for n in range(columns)])


def set_images(permutation: Ints, strength: int) -> tuple[Ints, Ints]:
    """Return the number of each set's image, and the place that each of its columns takes there."""
    images = permutation[column_sets(len(permutation), strength).T]
    places = (images[:, None] > images).sum(axis=1)
    return _binomials(len(permutation), strength)[images, places].sum(axis=0), places.T


def first_sets(permutation: Ints, strength: int) -> Ints:
    """Return one set of columns from each orbit under the powers of a permutation."""
    images, _ = set_images(permutation, strength)
    least = np.arange(len(images))
    for _ in range(period(permutation).bit_length()):
        least, images = np.minimum(least, least[images]), images[images]
    return np.flatnonzero(least == np.arange(len(least)))


@dataclass(eq=False)
class Pattern:
    """The rows that one symmetry fixes: each block of columns takes one of its options."""

    period: int
    block_of: Ints  # For each column. It is FREE if no symbol there is fixed.
    symbols: Ints  # By column and option.
    options: list[int]  # For each block.
    columns: Ints  # The symmetry's.

    @property
    def free_columns(self) -> int:
        return int(np.count_nonzero(self.block_of == FREE))


def pattern(symmetry: Symmetry) -> Pattern:
    return _pattern(*(tuple(one.tolist()) for one in symmetry))


@lru_cache(maxsize=8192)
def _pattern(*permutations: tuple[int, ...]) -> Pattern:
    symmetry = Symmetry(*map(np.array, permutations))
    columns, levels = len(symmetry.columns), len(symmetry.symbols)
    block_of, symbols, options = np.full(columns, FREE), np.zeros((columns, levels), np.int64), list[int]()
    for cycle in cycles(symmetry.columns):
        allowed = np.flatnonzero(power(symmetry.symbols, len(cycle)) == np.arange(levels))
        if len(allowed):
            block_of[cycle] = len(options)
            options.append(len(allowed))
            for column in cycle:
                symbols[column, : len(allowed)], allowed = allowed, symmetry.symbols[allowed]
    return Pattern(period(symmetry.columns), block_of, symbols, options, symmetry.columns)


class _Entries(NamedTuple):
    held: Ints  # With the first option in every block.
    bounds: Ints  # Between the entries of one block and the next.
    sets: Numbers
    digits: Numbers


class Orbits:
    def __init__(self, generators: Sequence[Symmetry], strength: int) -> None:
        columns, levels = generators[0].symbols_by_column.shape
        self._strength, self._size = strength, levels**strength
        self._sets, self._places = column_sets(columns, strength), levels ** np.arange(strength)
        sets, places = zip(*(set_images(one.columns, strength) for one in generators), strict=True)
        digits = np.arange(self._size)[:, None] // self._places % levels
        self._orbit, stack = np.zeros((2, len(self._sets) * self._size), np.uint32)
        symbols = np.array([one.symbols_by_column for one in generators], order="C")
        images = Images(np.array(sets), np.ascontiguousarray(self._places[np.array(places)]), symbols)
        self.count = number_orbits(images, self._sets, digits, self._orbit, stack)

    def annealing(self, patterns: Sequence[Pattern], given: Cells, seed: int) -> Annealing:
        """Return a search for one starter of each pattern, to hit the orbits that the given rows miss."""
        kinds = {one: _entries_of(one, self._strength) for one in patterns}
        ends = dict(zip(kinds, np.cumsum([len(kind.sets) for kind in kinds.values()]).tolist(), strict=True))
        blocks, held = [], [np.zeros(0, np.int64)]
        for one in patterns:
            kind = kinds[one]
            bounds, start = kind.bounds + ends[one] - len(kind.sets), sum(map(len, held))
            blocks.append(np.column_stack([[start] * len(one.options), bounds[:-1], bounds[1:], one.options]))
            held.append(kind.held)
        tuples = np.arange(len(self._sets)) * self._size + given[:, self._sets] @ self._places
        hits = np.bincount(self._orbit[np.concatenate([*held, tuples.ravel()])], minlength=self.count + 1)
        return Annealing(
            orbit=self._orbit,
            hits=hits.astype(np.uint32),
            stamps=np.zeros(len(hits), np.uint32),
            held=np.concatenate(held).astype(np.uint32),
            blocks=np.concatenate(blocks),
            chosen=np.zeros(sum(map(len, blocks)), np.int64),
            entry_set=np.concatenate([kind.sets for kind in kinds.values()]),
            entry_digits=np.ascontiguousarray(np.hstack([kind.digits for kind in kinds.values()])),
            odds=np.empty(patterns[0].symbols.shape[1]),
            counters=np.array([np.count_nonzero(hits[1:] == 0), 0, 0]),
            random=random_state(seed),
        )


@lru_cache(maxsize=512)
def _entries_of(one: Pattern, strength: int) -> _Entries:
    columns, levels = one.symbols.shape
    numbers, places = first_sets(one.columns, strength), levels ** np.arange(strength)
    numbers = numbers[(one.block_of[column_sets(columns, strength)[numbers]] != FREE).all(axis=1)]
    sets = column_sets(columns, strength)[numbers]
    keys = (one.block_of[sets] * len(sets) + np.arange(len(sets))[:, None]).ravel()
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    digits = (one.symbols[sets] * places[:, None]).reshape(len(keys), -1)
    blocks, entry_sets = np.divmod(keys[order[firsts]], len(sets))
    return _Entries(
        held=numbers * levels**strength + one.symbols[sets, 0] @ places,
        bounds=np.searchsorted(blocks, np.arange(len(one.options) + 1)),
        sets=entry_sets.astype(np.uint32),
        digits=np.add.reduceat(digits[order], firsts).T.astype(np.uint32),
    )


def starters_of(state: Annealing, patterns: Sequence[Pattern]) -> Cells:
    rows, first = [], 0
    for one in patterns:
        symbols = one.symbols[np.arange(len(one.symbols)), state.chosen[first + one.block_of]]
        rows.append(np.where(one.block_of == FREE, FREE, symbols))
        first += len(one.options)
    return np.array(rows, np.int16)

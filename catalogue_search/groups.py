"""Draws groups that permute columns and symbols.

On either, a group acts by maps x -> ax + b on some copies of a ring, and leaves the last few points fixed.
Another kind of group leaves the columns in place, and adds the words of a linear code to the rows.
"""

import math
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np

from cagen_py.algorithms.constructions.fields import field, is_prime_power
from cagen_py.algorithms.constructions.starters import Symmetry
from cagen_py.kernels.jit.vectors import Ints

_CODE_SHARE = 0.4


class Action(NamedTuple):
    size: int  # Of the ring.
    fixed: int
    shifts: list[Ints]  # They generate all maps x -> x + b.
    scalings: list[Ints]  # All maps x -> ax but the identity.


class Group(NamedTuple):
    generators: list[Symmetry]
    order: int
    fixed_symbols: int
    moving: list[Symmetry]  # Generators whose powers may fix a row, when some of `recolouring` follow.
    recolouring: list[Symmetry]  # The generators that leave columns in place.
    words: int = 1  # Of its code.


def draw_group(random: Random, strength: int, levels: int, columns: int) -> Group:
    # A code has too many short orbits among many columns.
    by_code = strength > 2 and random.random() < _CODE_SHARE * (2 / (columns - strength)) ** 0.5
    return (_draw_code if by_code else _draw_affine)(random, strength, levels, columns)


def _draw_code(random: Random, strength: int, levels: int, columns: int) -> Group:
    """The code's words may also be scaled. Colbourn, Keri, Rivas Soto and Schlage-Puchta call this a cross-sum."""
    dimension, over_field = random.randrange(1, strength), is_prime_power(levels)
    add, multiply = _ring(levels, over_field)
    basis = np.eye(dimension, columns, dtype=np.int64)
    basis[:, dimension:] = [
        [random.randrange(random.random() < 0.8, levels) for _ in range(dimension, columns)] for _ in basis
    ]
    ring, order = action(levels, 0, levels, over_field), levels**dimension
    recolouring = [add[multiply[shift[0], word]] for word in basis for shift in ring.shifts]
    if ring.scalings and random.random() < 0.7:
        recolouring.append(random.choice(ring.scalings))
        order *= period(recolouring[-1])
    generators = [Symmetry(np.arange(columns), symbols) for symbols in recolouring]
    return Group(generators, order, 0, [], generators, words=levels**dimension)


def _draw_affine(random: Random, strength: int, levels: int, columns: int) -> Group:
    on_columns = _draw_action(random, columns, random.choice([0, 0, 0, 1, 1, 1, 2]))
    most_fixed = (levels + 1) // 2 if strength == 2 else 1
    on_symbols = _draw_action(random, levels, random.randint(0, most_fixed))
    same_columns, same_symbols = np.arange(columns), np.arange(levels)
    on_symbols_alone, order = [], on_columns.size
    if random.random() < 0.8:
        on_symbols_alone, order = list(on_symbols.shifts), order * on_symbols.size
        if on_symbols.scalings and random.random() < (0.2 if strength == 2 else 0.6):
            on_symbols_alone.append(random.choice(on_symbols.scalings))
            order *= period(on_symbols_alone[-1])
    moving = [Symmetry(shift, same_symbols) for shift in on_columns.shifts]
    scaled = on_columns.scalings and random.random() < 0.4
    if scaled:
        moving.append(Symmetry(random.choice(on_columns.scalings), same_symbols))
        order *= period(moving[-1].columns)
    if (scaled or len(moving) == 1) and random.random() < (0.6 if scaled else 0.25):
        # The last generator takes the symbols along, in a way that leaves the group's order as it is.
        twist = random.choice([same_symbols, *on_symbols.shifts, *on_symbols.scalings])
        twist = power(twist, period(twist) // math.gcd(period(twist), period(moving[-1].columns)))
        moving[-1] = Symmetry(moving[-1].columns, twist)
    recolouring = [Symmetry(same_columns, symbols) for symbols in on_symbols_alone]
    return Group(moving + recolouring, order, on_symbols.fixed, moving[-1:], recolouring)


def draw_element(random: Random, group: Group) -> Symmetry:
    """Return a member of the group that is likely to fix some rows."""
    columns, symbols = random.choice(group.moving)
    exponent = random.choice(_divisors(period(columns))[:-1])
    columns, symbols = power(columns, exponent), power(symbols, exponent)
    for one in group.recolouring:
        symbols = power(one.symbols, random.randrange(period(one.symbols)))[symbols]
    return Symmetry(columns, symbols)


def cycles(permutation: Ints) -> list[list[int]]:
    images, found = dict(enumerate(permutation.tolist())), []
    for point in range(len(permutation)):
        cycle = []
        while point in images:
            cycle.append(point)
            point = images.pop(point)
        found += [cycle] if cycle else []
    return found


def period(permutation: Ints) -> int:
    return math.lcm(*map(len, cycles(permutation)))


def power(permutation: Ints, exponent: int) -> Ints:
    result = np.arange(len(permutation))
    for _ in range(exponent):
        result = permutation[result]
    return result


def _divisors(number: int) -> list[int]:
    return [divisor for divisor in range(1, number + 1) if number % divisor == 0]


def _draw_action(random: Random, points: int, fixed: int) -> Action:
    sizes = _divisors(points - fixed)[1:] or [1]
    size = random.choices(sizes, sizes)[0]
    return action(points, fixed, size, is_prime_power(size) and random.random() < 0.5)


@cache
def action(points: int, fixed: int, size: int, over_field: bool) -> Action:
    add, multiply = _ring(size, over_field)
    prime = _divisors(size)[1] if over_field else size
    steps = [prime**i for i in range(size.bit_length()) if prime**i < size]

    def on_all_copies(image: Ints) -> Ints:
        moved = np.arange(0, points - fixed, size)[:, None] + image
        return np.concatenate([moved.ravel(), np.arange(points - fixed, points)])

    return Action(
        size,
        fixed,
        shifts=[on_all_copies(add[step]) for step in steps],
        scalings=[on_all_copies(row) for row in multiply[2:] if 1 in row],
    )


def _ring(size: int, over_field: bool) -> Ints:
    """Return the tables of sums and of products."""
    elements = np.arange(size)
    modular = (elements[:, None] + elements) % size, elements[:, None] * elements % size
    return np.array(field(size)[:2] if over_field else modular, np.int64)

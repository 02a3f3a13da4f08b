"""Covering perfect hash families over GF(q), and the arrays that they give.

Each layer of a family gives every column a point: a vector of t field elements. A layer yields q^t rows, one for
each vector x, whose cells are the dot products of x with the points. Those rows hold every tuple of t columns
whose points are independent, so every set of t columns must be independent in some layer. An orthogonal array
is a family of one layer.
"""

from collections.abc import Iterator
from itertools import count, product

import numpy as np

from ...model.values import Cells
from .fields import field, is_prime_power
from .target import Target


def propose(target: Target) -> Iterator[Cells]:
    """Yield what formulas give over nearby fields."""
    strength, most_rows = target.strength, target.most_rows
    for order, columns in nearby_fields(target):
        families = [arc(order, strength)[None, :columns]]
        if columns > arc_size(order, strength):
            if strength == 2:
                families.append(pair_family(order, columns))
            elif strength == 3 and rows_of_family(order, 3, 2, 0) < most_rows:
                families.append(triple_family(order)[:, :columns])
        for points in families:
            if rows_of_family(order, strength, len(points), 1) < most_rows:
                yield fusable_rows(points, order)


def nearby_fields(target: Target) -> Iterator[tuple[int, int]]:
    """Yield the orders of fields worth trying, each with how many columns it should serve."""
    levels, strength = target.levels, target.strength
    orders = {next(filter(is_prime_power, count(max(2, levels[i])))) for i in (0, strength - 1)}
    orders |= {next(filter(is_prime_power, range(levels[strength - 1] - 1, 1, -1)), 2)}
    orders |= {next(filter(is_prime_power, count(levels[0] + 1)))} if len(levels) > levels[0] else set()
    for order in sorted(orders):
        if target.suits(order):
            for columns in target.column_counts(order):
                yield order, columns


def fusable_rows(points: Cells, order: int) -> Cells:
    """Reverse the symbols, so that dropping the highest drops the constant first row with it."""
    return order - 1 - expand(points, order)


def rows_of_family(order: int, strength: int, layers: int, shared: int) -> int:
    """Layers that agree in their first `shared` coordinates have q^shared rows in common."""
    return int(layers * (order**strength - order**shared) + order**shared)


def expand(points: Cells, order: int) -> Cells:
    """Return the rows of a family whose points are indexed by layer, column and coordinate."""
    add, multiply, _ = field(order)
    _, columns, strength = points.shape
    parts: list[Cells] = []
    for layer in points:
        rows = np.zeros((1, columns), np.int16)
        for coordinate in layer.T:
            rows = add[multiply[:, None, coordinate], rows].reshape(-1, columns)
        shared = next((i for i in range(strength) if (layer[:, i] != points[0, :, i]).any()), strength)
        parts.append(rows[order**shared :] if parts else rows)
    return np.concatenate(parts)


def arc(order: int, strength: int) -> Cells:
    """Return points of which any t are independent: Bush's moment curve, or t+1 points that sum to zero."""
    if order < strength:
        return np.vstack([np.eye(strength, dtype=np.int16), np.ones(strength, np.int16)])
    curve = np.ones((order, strength), np.int16)
    for power in range(1, strength):
        curve[:, power] = field(order).multiply[curve[:, power - 1], np.arange(order)]
    nucleus = [1] if strength == 3 and order % 2 == 0 else []
    return np.vstack([curve, np.eye(strength, dtype=np.int16)[[-1, *nucleus]]])


def arc_size(order: int, strength: int) -> int:
    return max(order, strength) + 1 + (strength == 3 and order % 2 == 0 and order > 2)


def pair_family(order: int, columns: int) -> Cells:
    """The product of orthogonal arrays of strength 2: any two columns differ in some digit of their number."""
    layers = 1
    while (order + 1) ** layers < columns:
        layers += 1
    base = order if order**layers >= columns else order + 1  # Without the last point, layers share q rows.
    digits = np.arange(columns) // base ** np.arange(layers)[:, None] % base
    return arc(order, 2)[digits]


def triple_family(order: int) -> Cells:
    """Two layers for q^2+q+1 columns at strength 3 (Raaphorst, Moura and Stevens).

    The powers of a generator of GF(q^3) run through the projective plane, and three that lie on a line do not
    once they are inverted, which is the same sequence backwards.
    """
    add, multiply, _ = field(order)
    size = order * order + order + 1
    for c2, c1, c0 in product(range(order), range(order), range(1, order)):
        powers = [(1, 0, 0), (0, 1, 0)]
        while powers[-1][1:] != (0, 0):
            a0, a1, a2 = powers[-1]
            powers.append((multiply[a2, c0], add[a0, multiply[a2, c1]], add[a1, multiply[a2, c2]]))
        if len(powers) == size + 1:
            break
    return np.array([powers[:size], powers[size:0:-1]], np.int16)

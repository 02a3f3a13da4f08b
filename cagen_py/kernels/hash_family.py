"""Searches for a covering perfect hash family (see `constructions.families`) by moving one point at a time.

Sherwood, Martirosyan and Colbourn, "Covering Arrays of Higher Strength from Permutation Vectors", 2006, define
the families. The search is our own.

A step takes a set of columns that no layer covers, and one of its points. Every t-1 other columns span a
hyperplane in that layer; the point moves to the candidate that lies on the fewest of the hyperplanes whose set no
other layer covers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import Cells
from .jit.runtime import Kernel, helper
from .jit.vectors import Ints, wide
from .primitives import random_below

# Items of `Family.counters`.
ENTERED, UNCOVERED, WORK = range(3)


class Field(NamedTuple):
    """A finite field's tables."""

    add: Cells
    multiply: Cells
    negate: Cells


class Family(NamedTuple):
    points: Cells
    shared: int  # So many leading coordinates stay as they are.
    candidates: Cells  # By coordinate and candidate.
    binomial: Ints
    covering_layers: NDArray[np.int32]  # As bits, for each set of columns in colexicographic order.
    weight: NDArray[np.int32]
    counters: Ints
    random: Ints
    # Scratch space.
    picks: Ints
    complements: Cells  # For each depth, a basis of the vectors that are orthogonal to the picks so far.
    normals: Cells
    set_numbers: Ints
    cost: NDArray[np.int32]
    dots: Cells


@helper
def _dot(field: Field, left: Cells, right: Cells) -> int:
    total = 0
    for i in range(len(left)):
        total = field.add[
            np.uint64(total), np.uint64(field.multiply[np.uint64(left[i]), np.uint64(right[i])])
        ]
    return total


@helper
def _narrow(family: Family, field: Field, depth: int, point: Cells) -> None:
    """Take the part of one basis that is orthogonal to `point` as the next. It is zero if that adds nothing."""
    basis, narrower, dots = family.complements[depth], family.complements[depth + 1], family.dots
    count, pivot = len(point) - depth, 0
    for i in range(count):
        dots[i] = _dot(field, basis[i], point)
        pivot = i if dots[i] else pivot
    keep = field.multiply[dots[pivot]]
    for i in range(count - 1):
        source = i + (i >= pivot)
        cancel = field.multiply[field.negate[dots[source]]]
        for j in range(len(point)):
            kept, cancelled = keep[np.uint64(basis[source, j])], cancel[np.uint64(basis[pivot, j])]
            narrower[i, j] = field.add[np.uint64(kept), np.uint64(cancelled)]


@helper
def _find_hyperplanes(family: Family, field: Field, layer: int, column: int) -> None:
    """List the normal, and the number of the set with `column`, for every t-1 other columns."""
    picks, size = family.picks, family.points.shape[2] - 1
    for i in range(size):
        picks[i] = i
    picks[size] = family.points.shape[1] - 1
    moved = size - 1
    for plane in range(len(family.normals)):
        for i in range(moved, -1, -1):
            _narrow(family, field, size - 1 - i, family.points[layer, picks[i] + (picks[i] >= column)])
        number, below = 0, 0
        for i in range(size):
            above = picks[i] >= column
            number += family.binomial[picks[i] + above, i + 1 + above]
            below += not above
        family.set_numbers[plane] = number + family.binomial[column, below + 1]
        for j in range(size + 1):
            family.normals[plane, j] = family.complements[size, 0, j]
        moved = 0
        while moved < size - 1 and picks[moved] + 1 == picks[moved + 1]:
            picks[moved] = moved
            moved += 1
        picks[moved] += 1
    family.counters[WORK] += len(family.normals) * (size + 1) * (size + 9)


@helper
def _move_point(family: Family, field: Field, layer: int, column: int) -> None:
    point, cost, dots, shared = family.points[layer, column], family.cost, family.dots, family.shared
    for c in range(len(cost)):
        cost[c] = 0
    for plane in range(len(family.normals)):
        number, normal = family.set_numbers[plane], family.normals[plane]
        if family.covering_layers[number] & ~(1 << layer):
            continue
        fixed_part = _dot(field, normal[:shared], point[:shared])
        for c in range(len(cost)):
            dots[c] = fixed_part
        for j in range(shared, len(point)):
            scaled, coordinates = field.multiply[normal[j]], family.candidates[j - shared]
            for c in range(len(cost)):
                dots[c] = field.add[np.uint64(dots[c]), np.uint64(scaled[np.uint64(coordinates[c])])]
        weight = family.weight[number]
        for c in range(len(cost)):
            cost[c] += (dots[c] == 0) * weight
        family.counters[WORK] += (len(cost) + 10) * (len(point) - shared)
    best, ties = 0, 0
    for c in range(len(cost)):
        if cost[c] <= cost[best]:
            ties = ties + 1 if cost[c] == cost[best] else 1
            best = c if random_below(family.random, ties) == 0 else best
    for j in range(shared, len(point)):
        point[j] = family.candidates[j - shared, best]


@helper
def _troubled_column(family: Family) -> int:
    """Return a column of a random uncovered set, and make that set count for more."""
    skip, number = random_below(family.random, family.counters[UNCOVERED]), -1
    while skip >= 0:
        number += 1
        skip -= family.covering_layers[number] == 0
    family.counters[WORK] += number // 2
    family.weight[number] += 1
    strength, column = family.points.shape[2], family.points.shape[1]
    for rank in range(strength, random_below(family.random, strength), -1):
        while family.binomial[column, rank] > number:
            column -= 1
        number -= family.binomial[column, rank]
    return int(column)


@Kernel
def improve(family: Family, field: Field, until: int) -> bool:
    """Work until the family's work reaches `until`. Return True once every set is covered."""
    layers, columns, counters = family.points.shape[0], family.points.shape[1], family.counters
    while counters[WORK] < until:
        entering = counters[ENTERED] < layers * columns
        if entering:
            layer, column = divmod(counters[ENTERED], columns)
            counters[ENTERED] += 1
        elif counters[UNCOVERED] == 0:
            return True
        else:
            layer, column = random_below(family.random, layers), _troubled_column(family)
        _find_hyperplanes(family, field, layer, column)
        if not entering:
            _move_point(family, field, layer, column)
        for plane in range(len(family.normals)):
            number = family.set_numbers[plane]
            before = wide(family.covering_layers[number])
            covers = _dot(field, family.normals[plane], family.points[layer, column]) != 0
            after = before | (1 << layer) if covers else before & ~(1 << layer)
            family.covering_layers[number] = after
            counters[UNCOVERED] += int(after == 0) - int(before == 0)
    return False

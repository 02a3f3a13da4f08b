"""Finds covering perfect hash families where no formula gives one."""

import math
from collections.abc import Iterator

import numpy as np

from ...kernels import hash_family
from ...kernels.jit.vectors import Ints
from ...kernels.primitives import random_below, random_state
from ...model.values import Cells
from ...support.progress import PLAIN_SECONDS_PER_WORK, Budget
from .families import arc, arc_size, fusable_rows, nearby_fields, rows_of_family
from .fields import field
from .target import Target

_MOST_CANDIDATES = 1000  # Places that a point may move to. A move prices them all.
_MOST_LAYERS = 30  # A set's covering layers are the bits of a signed 32-bit word.
_MOST_SETS = 30_000_000  # At eight bytes each.
# Sharing a coordinate saves rows but fails more often, so it gets the smaller share of the budget.
_SHARING_SHARE, _PLAIN_SHARE = 0.4, 0.6
_LEAST_WORK = 1.5  # As a multiple of that of entering the points, so that some is left for moving them.


def propose(target: Target) -> Iterator[Cells]:
    """Search over the first field that is large enough for the levels and too small for an arc."""
    strength = target.strength
    for order, columns in nearby_fields(target) if strength > 2 else ():
        if order >= target.levels[strength - 1] and columns > arc_size(order, strength):
            for points in search_families(order, columns, strength, target.most_rows, target.budget):
                yield fusable_rows(points, order)
            return


def search_families(order: int, columns: int, strength: int, most_rows: float, budget: Budget) -> list[Cells]:
    """Take away layers, then make them share more rows, until that fails.

    Return the smallest family found, and the smallest that was left unfinished, which greedy growth can complete.
    """
    outcomes: dict[bool, Cells] = {}
    sets = math.comb(columns, strength)

    def attempt(layers: int, shared: int, share: float) -> bool:
        entry_work = layers * sets * strength**2 * (strength + 8)
        if sets > _MOST_SETS or _LEAST_WORK * entry_work > share * budget.work_left:
            return False
        random = random_state(0)
        candidates = candidate_points(order, strength, shared, random)
        points = random_points(order, (layers, columns, strength), candidates, random)
        finished = finish(points, order, candidates, random, budget.share(share))
        if finished or False not in outcomes:
            outcomes[finished] = points
        return finished

    for layers in _hopeful_layers(order, columns, strength):
        if rows_of_family(order, strength, layers, 1) < most_rows:
            outcomes.pop(False, None)
            if not (attempt(layers, 1, _SHARING_SHARE) or attempt(layers, 0, _PLAIN_SHARE)):
                break
    if True in outcomes:
        all(attempt(len(outcomes[True]), shared, 1) for shared in range(2, strength))
    return list(outcomes.values())


def _hopeful_layers(order: int, columns: int, strength: int) -> Iterator[int]:
    """Yield falling numbers of layers, going by how many sets a random family would leave uncovered."""
    dependent = 1 - math.prod(1 - 1 / order**i for i in range(1, strength))
    for layers in range(_MOST_LAYERS, 1, -1):
        gaps = math.comb(columns, strength) * math.prod([dependent] * layers)
        if gaps > 2 * columns * layers * strength:
            return
        if gaps > dependent * columns * layers or layers == 2:
            yield layers


def finish(points: Cells, order: int, candidates: Cells, random: Ints, budget: Budget) -> bool:
    """Move the last coordinates of points to those of candidates. Return whether the family then covers."""
    state = _state(points, candidates, random)
    while budget.work_left > 0:
        before = int(state.counters[hash_family.WORK])
        hash_family.improve.allow(PLAIN_SECONDS_PER_WORK * budget.work_left)
        done = hash_family.improve(state, field(order), before + budget.next_slice())
        budget.spend(int(state.counters[hash_family.WORK]) - before)
        budget.pace.report(f"searching for a construction over GF({order})")
        if done:
            return True
    return False


def random_points(order: int, shape: tuple[int, int, int], candidates: Cells, random: Ints) -> Cells:
    layers, columns, strength = shape
    points, shared = np.empty(shape, np.int16), strength - candidates.shape[1]
    picks = [random_below(random, len(candidates)) for _ in range(layers * columns)]
    points[..., shared:] = candidates[picks].reshape(layers, columns, -1)
    if shared > 1:
        # Columns that differ in their shared coordinates are the likeliest to be independent.
        curve = arc(order, shared)
        points[..., :shared] = curve[np.arange(columns) % len(curve)]
    else:
        points[..., :shared] = 1
    return points


def _state(points: Cells, candidates: Cells, random: Ints) -> hash_family.Family:
    _, columns, strength = points.shape
    sets, planes = math.comb(columns, strength), math.comb(columns - 1, strength - 1)
    binomial = [[min(math.comb(n, j), sets) for j in range(strength + 1)] for n in range(columns + 1)]
    complements = np.zeros((strength, strength, strength), np.int16)
    complements[0] = np.eye(strength)
    return hash_family.Family(
        points=points,
        shared=strength - candidates.shape[1],
        candidates=np.ascontiguousarray(candidates.T),
        binomial=np.array(binomial, np.int64),
        covering_layers=np.zeros(sets, np.int32),
        weight=np.ones(sets, np.int32),
        counters=np.array([0, sets, 0], np.int64),
        random=random,
        picks=np.empty(strength, np.int64),
        complements=complements,
        normals=np.empty((planes, strength), np.int16),
        set_numbers=np.empty(planes, np.int64),
        cost=np.empty(len(candidates), np.int32),
        dots=np.empty(max(len(candidates), strength), np.int16),
    )


def candidate_points(order: int, strength: int, shared: int, random: Ints) -> Cells:
    """Return all values of the unshared coordinates, or a sample. With none shared, multiples count as one."""
    size, projective = strength - shared, shared == 0
    numbers = range(order**size)
    if len(numbers) > _MOST_CANDIDATES * (order - 1 if projective else 1):
        return np.array(
            [[random_below(random, order) for _ in range(size)] for _ in range(_MOST_CANDIDATES)], np.int16
        )
    vectors: Cells = (np.array(numbers)[:, None] // order ** np.arange(size) % order).astype(np.int16)
    leading = vectors[np.arange(len(vectors)), (vectors != 0).argmax(axis=1)]
    return vectors[leading == 1] if projective else vectors

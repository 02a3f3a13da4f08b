"""Looks for hash families with more columns: among layers with a cyclic symmetry, and by adding to the best."""

import math
from functools import cache, lru_cache, reduce
from random import Random
from typing import NamedTuple

import numpy as np

from cagen_py.algorithms.constructions.catalogue import Entry, encode
from cagen_py.algorithms.constructions.families import expand
from cagen_py.algorithms.constructions.family_search import candidate_points, finish, random_points
from cagen_py.algorithms.constructions.fields import field
from cagen_py.kernels.jit.vectors import LANES, VECTOR_BITS, Ints, Words, empty_vectors
from cagen_py.kernels.primitives import random_state
from cagen_py.model.values import Cells
from cagen_py.support.progress import Budget

from .layer_pool import mark_gaps, pick_layers
from .orbits import column_sets, first_sets
from .records import Records

MOST_SETS, MOST_LAYERS = 300_000, 5

_CHEAP_SETS = 3000
_MATRICES = 12  # Drawn for each batch of layers.
_MOST_GAPS = 40  # Orbits of sets that random layers would miss. Picking from a pool makes up for fewer.
_MOST_POOL_WORK = 150_000_000
_WORK_PER_DRAW, _WORK_PER_BATCH = 30_000, 1_000_000
_WORK_TO_FINISH = 80_000_000
_EXTENSION_SHARE = 0.3


def search(records: Records, random: Random, budget: Budget) -> None:
    order, strength = records.levels, records.strength
    widest = max(k for k in range(200) if math.comb(k, strength) <= MOST_SETS)
    dependent = 1 - math.prod(1 - 1 / order**i for i in range(1, strength))
    pools = budget.share(1 - _EXTENSION_SHARE)
    while pools.work_left > 0:
        pools.spend(_WORK_PER_DRAW)
        shared = _draw_sharing(strength, random)
        known = records.most_columns(_rows(order, strength, shared))
        columns = known + 1 + int(random.random() ** 2 * (3 + known / 2))
        cycle = columns // random.choice([1, 1, 2, 2, 3, 4, 5, 6])
        gaps = math.comb(columns, strength) * dependent ** len(shared)
        if not _drawn_for_its_cost(columns, strength, random):
            continue
        if columns <= widest and cycle > 1 and columns % cycle == 0 and gaps < _MOST_GAPS * cycle:
            points = _from_pools(order, strength, columns, cycle, shared, random, pools)
            if points is not None:
                records.offer(_entry_of(points, order))
    while budget.work_left > 0:
        budget.spend(_WORK_PER_DRAW)
        shared = _draw_sharing(strength, random)
        shared = [shared[0]] * len(shared)
        rows, state = _rows(order, strength, shared), random_state(random.getrandbits(32))
        columns, candidates = (
            records.most_columns(rows) + 1,
            candidate_points(order, strength, shared[0], state),
        )
        if math.comb(columns, strength) * dependent ** len(shared) > 3 * columns * len(shared) * strength:
            continue
        if not _drawn_for_its_cost(columns, strength, random):
            continue
        points = random_points(order, (len(shared), columns, strength), candidates, state)
        for entry in records.entries:
            if entry.layers and entry.rows == rows and random.random() < 0.8:
                points = _with_one_more(entry.points(), order, random)
        while points.shape[1] <= widest:
            entry_work = len(shared) * math.comb(points.shape[1], strength) * strength**2 * (strength + 8)
            if not finish(points, order, candidates, state, budget.part(2 * entry_work + _WORK_TO_FINISH)):
                break
            records.offer(_entry_of(points, order))
            points = _with_one_more(points, order, random)


def _drawn_for_its_cost(columns: int, strength: int, random: Random) -> bool:
    """Narrow families are wanted more often, and cost less to try."""
    return random.random() ** 2 * math.comb(columns, strength) < _CHEAP_SETS


def _rows(order: int, strength: int, shared: list[int]) -> int:
    return int(order**strength + sum(order**strength - order**depth for depth in shared[1:]))


def _entry_of(points: Cells, order: int) -> Entry:
    return Entry(order, points.shape[1], len(expand(points, order)), layers=[encode(one.T) for one in points])


def _draw_sharing(strength: int, random: Random) -> list[int]:
    """Return how many coordinates each layer shares with the first. That of the first is that of the second."""
    counts = range(2, MOST_LAYERS + 1)
    layers = random.choices(counts, [1 / count**3 for count in counts])[0]
    shared = random.choice([0, *range(strength)])
    return [random.choice([shared, shared, strength - 1])] * 2 + [shared] * (layers - 2)


def _with_one_more(points: Cells, order: int, random: Random) -> Cells:
    layers, _, strength = points.shape
    point = [1] + [random.randrange(order) for _ in range(strength - 1)]
    return np.concatenate([points, np.full((layers, 1, strength), point, np.int16)], axis=1).copy()


class _Cycles(NamedTuple):
    """Columns in cycles, and the matrices whose power of that length multiplies by one scalar."""

    order: int
    length: int
    scalar: int
    polynomials: list[Cells]  # By degree less one: those that divide x^length - scalar.

    def extended(self, matrix: Cells, size: int, random: Random) -> Cells | None:
        """Add companion matrices along the diagonal, so that the earlier coordinates move as they did."""
        done, larger = len(matrix), np.zeros((size, size), np.int16)
        larger[:done, :done] = matrix
        while done < size:
            if not (fitting := [one for one in self.polynomials[: size - done] if len(one)]):
                return None
            choices = random.choices(fitting, [len(one) * one.shape[1] for one in fitting])[0]
            end = done + choices.shape[1]
            larger[range(done + 1, end), range(done, end - 1)] = 1
            larger[done:end, end - 1] = choices[random.randrange(len(choices))]
            if done and math.gcd(self.length, self.order) > 1:  # Only then can linked blocks be anything new.
                larger[done, done - 1] = random.randrange(2)
            done = end
        return larger

    def layers(self, matrices: Cells, firsts: Cells) -> Cells:
        """Return the points that follow from the first of each cycle, for the layers in which all cycles close."""
        add, multiply, _ = field(self.order)
        points = [firsts]
        for _ in range(self.length):
            terms = multiply[matrices[:, None], points[-1][:, :, None]]
            points.append(reduce(lambda left, right: add[left, right], np.moveaxis(terms, -1, 0)))
        closed = (points.pop() == multiply[self.scalar, firsts]).all(axis=(1, 2))
        layers: Cells = np.stack(points, axis=2).reshape(len(firsts), -1, firsts.shape[2])[closed]
        return layers


@cache
def _cycles(order: int, strength: int, length: int) -> list[_Cycles]:
    add, multiply, _ = field(order)
    found: dict[int, list[Cells]] = {scalar: [] for scalar in range(1, order)}
    for degree in range(1, strength + 1):
        # Each row is what x^degree equals. Multiply 1 by x again and again.
        overflows = (np.arange(order**degree)[:, None] // order ** np.arange(degree) % order).astype(np.int16)
        powers = np.zeros_like(overflows)
        powers[:, 0] = 1
        for _ in range(length):
            powers = add[np.pad(powers[:, :-1], ((0, 0), (1, 0))), multiply[powers[:, -1:], overflows]]
        for scalar, polynomials in found.items():
            polynomials.append(overflows[(powers[:, 0] == scalar) & ~powers[:, 1:].any(axis=1)])
    return [_Cycles(order, length, scalar, polynomials) for scalar, polynomials in found.items()]


@lru_cache(maxsize=256)
def _sets(columns: int, strength: int, cycle: int) -> Ints:
    shift = np.roll(np.arange(columns).reshape(-1, cycle), 1, axis=1).ravel()
    sets: Ints = column_sets(columns, strength)[first_sets(shift, strength)]
    return sets


def _from_pools(
    order: int, strength: int, columns: int, cycle: int, shared: list[int], random: Random, budget: Budget
) -> Cells | None:
    """Draw larger and larger pools of layers, while the best picks from them come close to covering."""
    cycles, numbers = (
        random.choice(_cycles(order, strength, cycle)),
        np.random.default_rng(random.getrandbits(32)),
    )
    trunk: Cells | None = np.zeros((0, 0), np.int16)  # Moves the shared coordinates.
    for depth in sorted(set(shared)):
        trunk = None if trunk is None else cycles.extended(trunk, depth, random)
    if trunk is None:
        return None
    firsts = numbers.integers(order, size=(columns // cycle, strength), dtype=np.int16)
    firsts[:, 0] = 1
    size, fewest = 24, math.inf
    while True:
        pools = {}
        for depth in set(shared):
            drawn = (cycles.extended(trunk[:depth, :depth], strength, random) for _ in range(_MATRICES))
            if not (matrices := [one for one in drawn if one is not None]):
                return None
            starts = numbers.integers(order, size=(size, *firsts.shape), dtype=np.int16)
            starts[..., :depth] = firsts[:, :depth]
            pools[depth] = cycles.layers(np.resize(matrices, (size, strength, strength)), starts)
            budget.spend(_WORK_PER_BATCH)
        if (count := min(map(len, pools.values()))) < 2:
            return None
        sets = _sets(columns, strength, cycle)
        gaps = {depth: gaps_of(pool[:count], order, sets) for depth, pool in pools.items()}
        picks, words = np.zeros(len(shared), np.int64), gaps[shared[0]].shape[1]
        steps = min(count ** (len(shared) - 1), 3000)
        stacked, state = np.array([gaps[depth] for depth in shared]), random_state(random.getrandbits(32))
        missed = pick_layers(stacked, steps, picks, empty_vectors(words // LANES), state)
        work = count * (len(pools) * len(sets) * strength**3 + steps * words // 6)
        budget.spend(work)
        if not missed:
            return np.array([pools[depth][pick] for depth, pick in zip(shared, picks, strict=True)])
        if missed > min(12, 2 * (fewest - missed) + (size < 200)) or 4 * work > _MOST_POOL_WORK:
            return None
        size, fewest = 4 * size, missed


def gaps_of(layers: Cells, order: int, sets: Ints) -> Words:
    vectors = -(-len(sets) // VECTOR_BITS)
    gaps = empty_vectors(len(layers) * vectors).reshape(len(layers), -1)
    gaps[:] = 0
    square = np.empty((sets.shape[1],) * 2, np.int16)
    mark_gaps(field(order), np.ascontiguousarray(layers), sets, gaps, square)
    return gaps

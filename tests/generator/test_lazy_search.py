"""The search that keeps no coverage counts, against brute force, and on jobs that counts cannot hold."""

import time
from collections import Counter
from random import Random

import numpy as np
import pytest

import cagen_py
from cagen_py.algorithms import auto, local_search, tabu
from cagen_py.algorithms.lazy import LazySearch
from cagen_py.api.options import Options
from cagen_py.kernels.jit.runtime import Kernel
from cagen_py.kernels.sat import TooHardError
from cagen_py.kernels.unique_tuples import FOUND, find_unique
from cagen_py.support.progress import Budget, Pace

from .naive import held, random_case, tuples_of
from .test_properties import assert_sound

pytestmark = pytest.mark.filterwarnings("ignore:the rules never allow")


@pytest.fixture
def no_counts(monkeypatch):
    monkeypatch.setattr(tabu, "MAX_TUPLES", 0)


def job_of(model, strength):
    none = np.empty((0, len(model.levels)), np.int16)
    return Options(model, strength, 1, 0, None, 1, False, None).job(model.compiled_rules, none, none)


def random_rows(random, levels, count):
    return np.array([[random.randrange(n) for n in levels] for _ in range(count)], np.int16)


@pytest.mark.parametrize(
    ("levels", "count", "strength"),
    [
        ([2, 3, 4, 2, 2, 5, 1], 25, 3),
        ([4] * 7, 40, 5),
        ([3] * 4, 5, 1),
        ([9] * 4, 700, 3),
        ([40] * 15, 600, 2),
    ],
)
def test_the_unique_tuples_of_changed_cells_are_all_found(monkeypatch, levels, count, strength):
    monkeypatch.setattr(Kernel, "force_compiled", False)
    random = Random(count)
    rows = random_rows(random, levels, count)
    search = LazySearch(job_of(cagen_py.Model(levels), strength), rows, 0)
    while (search._state.rows != rows).any():
        search.advance(count, 1)
    sets, state, counts = search._sets, search._state, held(rows.tolist(), range(len(levels)), strength)
    total = 0
    for r in random.sample(range(count), 5):
        for changed in random.sample(range(len(levels)), 1), [0, 2], range(len(levels)):
            bits = np.resize(np.isin(state.column_of, changed), 32 * len(state.changed))
            weight = find_unique(sets, r, np.packbits(bits, bitorder="little").view("<u4"), 10**6)
            found = Counter(
                tuple(sorted((state.column_of[c], state.level_of[c]) for c in cells if c != sets.padding))
                for cells in sets.found[: sets.counters[FOUND]]
            )
            own = tuples_of(rows[r].tolist(), range(len(levels)), strength)
            assert found == Counter(x for x in own if counts[x] == 1 and any(c in changed for c, _ in x))
            assert weight == len(found)
            total += weight
    assert total


@pytest.mark.parametrize("keep_free", [False, True], ids=["filled", "keep_free"])
def test_arrays_keep_every_promise_and_lose_rows(either_way, no_counts, monkeypatch, keep_free):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 1_000_000 if either_way else 60_000)
    before = after = 0
    for seed in range(100 if either_way else 15):
        case = random_case(seed, 7 if either_way else 4)._replace(times=1)
        assert_sound(case, cagen_py.generate(case.model, case.strength, keep_free=keep_free, seed=seed))
        if len(case.valid) < (200 if either_way else 30):
            array = cagen_py.shrink(
                case.model, np.array(sorted(case.valid)), case.strength, keep_free=keep_free
            )
            assert_sound(case, array)
            before, after = before + len(case.valid), after + len(array)
    assert after < 0.9 * before


def test_compiled_and_plain_give_the_same_array(no_counts, monkeypatch):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 400_000)
    model = cagen_py.Model([3, 3, 3, 2, 2, 2, 2, 2], constraints=["p0 != p1", "p2 == 0 or p3 == p4"])
    start, arrays = cagen_py.generate(model, 3, algorithm="fipog"), []
    for way in (True, False):
        monkeypatch.setattr(Kernel, "force_compiled", way)
        arrays.append(cagen_py.shrink(model, start, 3).indices)
    assert np.array_equal(*arrays)
    assert len(arrays[0]) < len(start)


def test_just_the_cells_that_no_tuple_needs_are_freed(either_way):
    levels = [5, 4, 2, 2, 2]
    rows = cagen_py.generate(levels, algorithm="fipog").indices
    freed = LazySearch(job_of(cagen_py.Model(levels), 2), rows, 0).without_unneeded_cells(
        Pace(), Budget(Pace(), np.inf, None)
    )
    counts = held(freed.tolist(), range(5), 2)
    assert counts.keys() == held(rows.tolist(), range(5), 2).keys()
    for row in freed.tolist():
        needed = {column for x in tuples_of(row, range(5), 2) if counts[x] == 1 for column, _ in x}
        assert needed == {column for column, level in enumerate(row) if level >= 0}


def test_many_columns_at_strength_four_end_well_below_greedy_growth(compiled, monkeypatch):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 300_000_000)
    model = cagen_py.Model([5, 4, 4, 3] + [2] * 45, constraints=["p4 == 0 or p5 == p6", "p0 != 1 or p7 == 0"])
    array = cagen_py.generate(model, 4)
    assert len(array) < 0.9 * len(cagen_py.generate(model, 4, algorithm="fipog"))
    assert cagen_py.verify(model, array, 4)


def test_rows_in_the_hundreds_of_thousands_are_shrunk(compiled, monkeypatch):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 300_000_000)
    levels = [12, 11, 10, 9, 3, 2]
    rows = np.random.default_rng(0).integers(levels, size=(200_000, 6))
    array = cagen_py.shrink(levels, rows, 3)
    assert len(array) < len(rows)
    assert cagen_py.verify(levels, array, 3)


def test_a_long_suite_to_extend_does_not_stall_the_search(compiled, no_counts, monkeypatch):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 50_000_000)
    given = np.random.default_rng(0).integers(2, size=(3000, 8))  # Near every tuple, and of no use to most.
    added = [len(cagen_py.generate([4] * 8, 3, extend=given, algorithm=a)) - 3000 for a in ("auto", "fipog")]
    assert added[0] < 0.93 * added[1]


def test_a_rule_that_is_too_hard_ends_the_search_and_keeps_the_array(compiled, no_counts, monkeypatch):
    def advance(self, fewest_rows, work):
        if work:
            raise TooHardError("too hard")

    monkeypatch.setattr(LazySearch, "advance", advance)
    assert cagen_py.verify([6] * 8, cagen_py.generate([6] * 8))


def test_searches_that_end_early_are_followed_by_others_until_the_time_is_up(compiled, monkeypatch):
    streams, started = [], local_search.started
    monkeypatch.setattr(local_search, "started", lambda *args: streams.append(args[3]) or started(*args))
    monkeypatch.setattr(auto.Portfolio, "run", lambda *_: None)
    clock = iter(np.arange(0, 1e3, 0.01))
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    monkeypatch.setattr("cagen_py.api.options.monotonic", time.monotonic)
    assert cagen_py.verify([6] * 8, cagen_py.generate([6] * 8, time=10, threads=2))
    assert {0, 2, 4} <= {*streams}
    assert time.monotonic() > 10

"""Every entry of the catalogue covers, and so does what its searches find."""

import math
from itertools import combinations, pairwise
from random import Random

import numpy as np
import pytest

from cagen_py import Model, generate, verify
from cagen_py.algorithms import auto, heats
from cagen_py.algorithms.constructions import catalogue, products
from cagen_py.algorithms.constructions.catalogue import entries
from cagen_py.algorithms.constructions.families import expand
from cagen_py.algorithms.constructions.starters import Symmetry, develop
from cagen_py.support.progress import Budget, Pace
from catalogue_search import cyclotomy, family_search, groups, starter_search
from catalogue_search.__main__ import MOST_LEVELS
from catalogue_search.orbits import column_sets
from catalogue_search.records import Records

from .test_growth import assert_covers


def dependent(layer, order, sets):
    gaps = family_search.gaps_of(layer[None], order, np.ascontiguousarray(sets))
    return np.unpackbits(gaps.view(np.uint8), bitorder="little")[: len(sets)].astype(bool)


@pytest.mark.parametrize(("order", "strength"), [(4, 3), (3, 5)])
def test_a_set_is_dependent_if_its_layer_misses_a_tuple(compiled, order, strength):
    layer = np.random.default_rng(0).integers(order, size=(8, strength), dtype=np.int16)
    rows, sets = expand(layer[None], order), column_sets(8, strength)
    assert sorted(map(tuple, sets)) == list(combinations(range(8), strength))
    missing = [len(np.unique(rows[:, columns], axis=0)) < order**strength for columns in sets]
    assert dependent(layer, order, sets).tolist() == missing
    assert 0 < sum(missing) < len(sets)


@pytest.mark.parametrize("strength", MOST_LEVELS)
def test_every_entry_covers(compiled, strength):
    all_sets = column_sets(max((one.columns for one in entries(strength) if one.layers), default=9), strength)
    assert entries(strength)
    for entry in entries(strength):
        rows = entry.array()
        assert rows.shape == (entry.rows, entry.columns)
        if entry.layers:
            sets = all_sets[: math.comb(entry.columns, strength)]
            for layer in entry.points():
                sets = sets[dependent(layer, entry.levels, sets)] if len(sets) else sets
            assert not len(sets), entry[:3]
            assert_covers(rows[:, -strength - 1 :], [entry.levels] * (strength + 1), strength)
        else:
            assert verify([entry.levels] * entry.columns, rows, strength), entry[:3]


@pytest.mark.parametrize("strength", MOST_LEVELS)
def test_entries_rise_in_columns_and_rows(strength):
    for one, following in pairwise(entries(strength)):
        assert one.levels < following.levels or (
            one.columns < following.columns and one.rows < following.rows
        )


def test_developing_keeps_free_cells_and_repeats_no_row():
    shift = Symmetry(np.array([1, 2, 0]), np.array([0, 1]))
    rows = develop(np.array([[0, 1, -1], [1, 1, 1]], np.int16), [shift])
    assert sorted(rows.tolist()) == [[-1, 0, 1], [0, 1, -1], [1, -1, 0], [1, 1, 1]]


@pytest.fixture
def empty_catalogue(compiled, monkeypatch, tmp_path):
    def forget():
        for cached in entries, products._factors, products._best_product, starter_search._pairs:
            cached.cache_clear()

    monkeypatch.setattr(catalogue, "FOLDER", tmp_path)
    forget()
    yield
    forget()


@pytest.mark.parametrize(("module", "strength", "levels"), [(starter_search, 2, 5), (family_search, 3, 4)])
def test_a_search_saves_entries_that_cover(empty_catalogue, module, strength, levels):
    module.search(Records(strength, levels), Random(0), Budget(Pace(), 2e8, None))
    assert entries(strength)
    for entry in entries(strength):
        assert_covers(entry.array(), [levels] * entry.columns, strength)


def test_starters_under_a_code_cover(empty_catalogue, monkeypatch):
    monkeypatch.setattr(starter_search, "draw_group", groups._draw_code)
    monkeypatch.setattr(starter_search, "MOST_COLUMNS", 6)
    starter_search.search(Records(4, 4), Random(0), Budget(Pace(), 2e8, None))
    assert entries(4)
    for entry in entries(4):
        assert_covers(entry.array(), [4] * entry.columns, 4)


def test_cyclotomy_finds_the_array_over_nineteen_elements(empty_catalogue, monkeypatch):
    monkeypatch.setattr(cyclotomy, "MOST_ORDER", 20)
    cyclotomy.search(Records(3, 3))
    assert entries(3)[-1][:3] == (3, 20, 60)


@pytest.mark.parametrize(
    ("levels", "strength", "most_rows"),
    [([7] * 10, 2, 61), ([3] * 20, 3, 60), ([4] * 30 + [3] * 8, 3, 152), ([4] * 16 + [2], 4, 511)],
)
def test_generation_starts_from_the_catalogue(compiled, monkeypatch, levels, strength, most_rows):
    monkeypatch.setattr("cagen_py.algorithms.auto.Auto._search", lambda _: None)
    array = generate(levels, strength)
    assert len(array) <= most_rows
    assert verify(levels, array, strength)


@pytest.mark.parametrize(("levels", "strength"), [([4, 6] * 2 + [6] * 9 + [1], 2), ([3] * 11 + [2] * 3, 3)])
@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.filterwarnings("ignore:the rules never allow")
@pytest.mark.parametrize(
    "extras",
    [
        {},
        {"constraints": ["p1 != p3 or p4 > 0", "p5 != 1"]},
        {"groups": [{"parameters": ["p0", "p1", "p2", "p12"], "strength": 4}]},
        {"groups": [{"parameters": [f"p{c}" for c in range(1, 12)], "strength": 3}]},
        {"seeds": [{"p0": 1, "p1": 2}, {"p12": 0}]},
    ],
    ids=["plain", "rules", "small group", "wide group", "seeds"],
)
def test_every_start_covers_with_its_free_cells(compiled, monkeypatch, levels, strength, times, extras):
    model, offered, offer = Model(levels, **extras), [], auto.Auto._offer
    monkeypatch.setattr(auto.Auto, "_offer", lambda self, rows: offered.append(rows) or offer(self, rows))
    monkeypatch.setattr(auto, "run_heats", lambda *_: None)
    monkeypatch.setattr(auto.Auto, "_search", lambda _: None)
    monkeypatch.setattr(auto, "_CONSTRUCTION_SEARCH_SHARE", 0.01)
    monkeypatch.setattr(auto, "_CATALOGUE_SLACK", 3)
    generate(model, strength, lambda_=times, best_first=False)
    assert offered
    for rows in offered:
        assert verify(model, rows, strength, lambda_=times)
        for row, seed in zip(rows, extras.get("seeds", ()), strict=False):
            assert all(row[model.names.index(name)] == level for name, level in seed.items())


@pytest.mark.parametrize("stop", [KeyboardInterrupt, TimeoutError])
def test_heats_that_are_stopped_keep_what_they_gained(compiled, monkeypatch, stop):
    before, run = [], heats.Portfolio.run

    def run_and_stop(portfolio, _, threads, pace):
        before.append(portfolio.winner().row_count)
        run(portfolio, Budget(pace, 3e7, None), threads, pace)
        pace.cancelled = True
        raise stop

    monkeypatch.setattr(heats.Portfolio, "run", run_and_stop)
    monkeypatch.setattr(auto, "_CONSTRUCTION_SEARCH_SHARE", 0)
    levels = [6] * 9 + [3] * 6
    array = generate(levels, time=600)
    assert len(before) == 1
    assert len(array) < before[0]
    assert verify(levels, array)

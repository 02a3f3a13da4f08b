"""Rows come best first, and `max_rows` keeps the first of them."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from cagen_py import InputError, Model, generate, shrink, verify
from cagen_py.algorithms import ordering
from cagen_py.model.spec import Group

from .naive import random_case, tuples_of

MIXED = [5, 4, 4, 3, 3, 3, 2, 2, 2, 2]


def tuples_by_row(groups, rows):
    return [{(g, cells) for g in groups for cells in tuples_of(row, *g)} for row in rows.tolist()]


def gains(groups, rows):
    covered, found = set(), []
    for tuples in tuples_by_row(groups, rows):
        found.append(len(tuples - covered))
        covered |= tuples
    return found


def random_rows(seed):
    case, random = random_case(seed), np.random.default_rng(seed)
    rows = random.integers(-(seed % 2), case.model.levels, (random.integers(2, 40), len(case.model.levels)))
    return case.model, case.model.requirements(case.strength), rows.astype(np.int16), seed % 3


@pytest.mark.parametrize("seed", range(40))
def test_each_greedy_row_adds_the_most(seed, monkeypatch):
    monkeypatch.setattr(ordering, "_NUMBERS_PER_ROW", 1000)
    model, groups, rows, fixed = random_rows(seed)
    tuples = ordering._tuples(model, rows, [ordering._even_sample(group, 1, 0) for group in groups])
    order = ordering._greedy_order(ordering._Gains(tuples), fixed, batch=1)
    assert sorted(order) == list(range(len(rows))) and list(order[:fixed]) == list(range(fixed))
    held = tuples_by_row(groups, rows[order])
    for place in range(fixed, len(rows)):
        covered = set().union(*held[:place])
        assert len(held[place] - covered) == max(len(later - covered) for later in held[place:])
    assert ordering._first_holders(tuples, order).tolist() == gains(groups, rows[order])


@pytest.mark.parametrize("seed", range(40))
def test_ordering_keeps_the_rows_and_never_covers_later_on_the_whole(seed, monkeypatch):
    monkeypatch.setattr(ordering, "_NUMBERS_PER_ROW", 1000)
    model, groups, rows, fixed = random_rows(seed)
    ordered = ordering.ordered(model, groups, rows, fixed, 0)
    assert Counter(map(bytes, ordered)) == Counter(map(bytes, rows))
    assert np.array_equal(ordered[:fixed], rows[:fixed])
    assert np.cumsum(gains(groups, ordered)).sum() >= np.cumsum(gains(groups, rows)).sum()


@pytest.mark.parametrize("strength", [1, 2, 4, 7])
def test_a_full_sample_is_every_set_and_a_part_repeats_none(strength):
    group = Group((9, 1, 4, 3, 8, 0, 5), strength)
    every = set(map(frozenset, combinations(group.columns, strength)))
    assert set(map(frozenset, ordering._even_sample(group, 1, 0).T.tolist())) == every
    part = list(map(frozenset, ordering._even_sample(group, 0.3, 0.5).T.tolist()))
    assert len(set(part)) == len(part) == np.ceil(0.3 * len(every)) and set(part) <= every


def test_samples_and_batches_still_mend_a_poor_order():
    model = Model([3] * 24)
    rows = generate(model, 4, algorithm="fipog").indices
    rows = rows[np.lexsort(rows.T)]
    ordered = ordering.ordered(model, model.requirements(4), rows, 0, 0)
    assert sorted(map(bytes, ordered)) == sorted(map(bytes, rows))
    before, after = (verify(model, one[: len(rows) // 4], 4).coverage for one in (rows, ordered))
    assert after > before + 0.05


def test_an_order_that_wins_the_trial_stays_as_it_was_grown():
    model = Model([3] * 50)
    rows = generate(model, 3, algorithm="fipog", best_first=False).indices
    kept, after_search = (ordering.ordered(model, model.requirements(3), rows, 0, work) for work in (0, 1e9))
    assert np.array_equal(kept, rows) and not np.array_equal(after_search, rows)
    quarters = [verify(model, one[: len(rows) // 4], 3).coverage for one in (kept, after_search)]
    assert quarters[0] > quarters[1] - 0.01


def test_many_levels_under_tight_rules_share_numbers():
    model = Model([3000, 3000, 2])
    rows = np.array([[v, v, v % 2] for v in (0, 0, 1, 2999)], np.int16)
    ordered = ordering.ordered(model, model.requirements(2), rows, 0, 0)
    assert sorted(ordered[:3, 0]) == [0, 1, 2999]


def test_rows_with_an_invalid_input_count_only_for_it():
    model = Model([3] * 6, negatives={(0, 2)})
    assert all(row["p0"] != 2 for row in generate(model, algorithm="fipog")[:4])


def test_given_rows_and_seeds_stay_first():
    given, seeds = np.zeros((2, len(MIXED)), np.int16), [{"p0": 0, "p1": 0, "p9": 1}]
    array = generate(MIXED, extend=given, seeds=seeds, algorithm="fipog")
    assert np.array_equal(array.indices[:2], given) and seeds[0].items() <= array[2].items()
    found = gains(array.model.requirements(2), array.indices)[3:]
    assert found[0] > found[-1] and found == sorted(found, reverse=True)
    assert seeds[0].items() <= shrink(array.model, array)[0].items()


def test_best_first_costs_no_row_and_covers_sooner():
    grown, best = (generate(MIXED, 3, algorithm="fipog", best_first=flag).indices for flag in (False, True))
    assert len(grown) == len(best) and verify(MIXED, best, 3)
    assert verify(MIXED, best[:20], 3).coverage > verify(MIXED, grown[:20], 3).coverage


def test_an_opening_covers_more_than_ordering_alone():
    model = Model([6, 6] + [2] * 40, constraints=["p2 <= p3"])
    grown, best = (generate(model, algorithm="fipog", best_first=flag).indices for flag in (False, True))
    only_ordered = ordering.ordered(model, model.requirements(2), grown, 0, 0)
    assert verify(model, best) and verify(model, best[:9]).coverage > verify(model, only_ordered[:9]).coverage


def test_max_rows_gives_the_first_rows_and_says_that_they_are_incomplete():
    whole = generate(MIXED)
    with pytest.warns(UserWarning, match=r"incomplete: its 6 rows cover \d+.*; 20 rows cover all"):
        part = generate(MIXED, max_rows=6)
    assert list(part) == whole[:6] and part.coverage == verify(MIXED, part).coverage < 1
    assert not part.complete and not part.optimal and "incomplete" in repr(part)
    assert generate(MIXED, max_rows=20).optimal


@pytest.mark.parametrize(("count", "message"), [(0, "at least 1"), (2.5, "whole number"), (1, "no room")])
def test_max_rows_is_checked(count, message):
    with pytest.raises(InputError, match=message):
        generate(MIXED, seeds=[{"p0": 0}, {"p0": 1}], max_rows=count)

"""The word-parallel greedy algorithms, on models wide enough to reach every layout of the table."""

import math
from itertools import combinations
from statistics import geometric_mean

import numpy as np
import pytest

import cagen_py
from cagen_py.support.progress import Pace

from . import naive

GREEDY = ["fipog", "fipog-f", "fipog-f2"]


def assert_covers(rows, levels, strength, times=1):
    for columns in combinations(range(len(levels)), strength):
        shape = [levels[column] for column in columns]
        cells = rows[:, columns]
        numbers = np.ravel_multi_index(cells[(cells >= 0).all(axis=1)].T, shape)
        assert np.bincount(numbers, minlength=math.prod(shape)).min() >= times, columns


@pytest.mark.parametrize("algorithm", GREEDY)
@pytest.mark.parametrize(
    ("levels", "strength", "times"),
    [
        ([2] * 13, 6, 1),
        ([2] * 11, 10, 1),
        ([3] * 11, 5, 1),
        ([2] * 24, 4, 3),
        ([3] * 90, 2, 1),
        ([17, 17, 16, 9, 1, 5], 3, 2),
        ([70, 40, 35, 33, 2], 2, 1),
        ([40, 34, 33, 33], 3, 1),
        ([9, 4, 1], 1, 5),
        ([4, 3, 2], 3, 2),
    ],
)
def test_wide_and_deep_models_are_covered(compiled, algorithm, levels, strength, times):
    array = cagen_py.generate(levels, strength, algorithm=algorithm, lambda_=times, keep_free=True)
    assert_covers(array.indices, levels, strength, times)
    assert cagen_py.verify(levels, array, strength, lambda_=times)


def test_sizes_match_a_textbook_ipog(either_way):
    models = [([3] * 7, 2), ([2] * 9, 3), ([5, 4, 3, 3, 2, 2], 3), ([3] * 6, 4), ([6, 6, 5, 5, 5], 2)]
    ratios = []
    for levels, strength in models:
        reference = naive.ipog(levels, strength)
        assert_covers(np.array(reference), levels, strength)
        ratios.append(len(cagen_py.generate(levels, strength, algorithm="ipog")) / len(reference))
    assert geometric_mean(ratios) < 1.03


@pytest.mark.parametrize("algorithm", GREEDY)
def test_where_work_is_cut_does_not_change_the_array(compiled, monkeypatch, algorithm):
    model = cagen_py.Model([5] * 8, constraints=["p0 + p1 != p2"])
    whole = cagen_py.generate(model, 3, algorithm=algorithm)
    monkeypatch.setattr(Pace, "SLICE_SECONDS", 0)
    monkeypatch.setattr("cagen_py.support.progress.Budget.SLICE_WORK", 100)
    monkeypatch.setattr("cagen_py.algorithms.ipog._SLICE", 400)
    assert np.array_equal(cagen_py.generate(model, 3, algorithm=algorithm).indices, whole.indices)


@pytest.mark.parametrize("strength", [3, 4])
def test_verify_counts_what_removed_rows_held(compiled, strength):
    levels = [9, 3, 8, 2, 7, 6, 2, 4, 9]
    rows = cagen_py.generate(levels, strength, algorithm="fipog").indices[::-1][40:]
    tuples = sum(map(math.prod, combinations(levels, strength)))
    held = sum(len(np.unique(rows[:, columns], axis=0)) for columns in combinations(range(9), strength))
    report = cagen_py.verify(levels, rows, strength)
    assert (report.required, report.missing_count) == (tuples, tuples - held)
    assert held < tuples

"""Random small models, with rules, groups, seeds and lambda, against brute force."""

from itertools import product
from random import Random

import numpy as np
import pytest

import cagen_py
from cagen_py.algorithms import auto
from cagen_py.kernels.jit.runtime import Kernel

from .naive import held, random_case

pytestmark = pytest.mark.filterwarnings("ignore:the rules never allow")

ALGORITHMS = ["auto", "fipog", "fipog-f", "fipog-f2"]


def cases(compiled, count):
    return [random_case(seed, 7 if compiled else 4) for seed in range(count if compiled else count // 5)]


def assert_sound(case, array):
    rows = array.indices.tolist()
    assert all(full in case.valid for row in rows for full in case.completions(row))
    assert not case.missing(rows)
    for seed in case.model.seeds:
        assert any(all(v in (-1, cell) for v, cell in zip(seed.levels, row, strict=True)) for row in rows)
    assert 0 < array.lower_bound <= len(rows)


@pytest.mark.parametrize("keep_free", [False, True], ids=["filled", "keep_free"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_generated_arrays_keep_every_promise(either_way, algorithm, keep_free):
    for seed, case in enumerate(cases(either_way, 100)):
        options = {"lambda_": case.times, "algorithm": algorithm, "keep_free": keep_free, "seed": seed % 3}
        array = cagen_py.generate(case.model, case.strength, **options)
        assert_sound(case, array)
        assert keep_free or array.indices.min() >= 0


@pytest.mark.filterwarnings("ignore:shrinking this array needs")
def test_shrinking_all_valid_rows_keeps_every_promise(either_way):
    for case in cases(either_way, 60):
        rows = np.array(sorted(case.valid) * case.times)
        array = cagen_py.shrink(case.model, rows, case.strength, lambda_=case.times)
        assert_sound(case, array)
        assert len(array) <= len(rows)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_extended_rows_stay_first_and_unchanged(compiled, monkeypatch, algorithm):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 2_000_000)
    for seed, case in enumerate(cases(True, 50)):
        given = np.array(Random(seed).choices(sorted(case.valid), k=4))
        options = {"lambda_": case.times, "algorithm": algorithm, "seed": 1}
        array = cagen_py.generate(case.model, case.strength, extend=given, **options)
        assert_sound(case, array)
        assert (array.indices[:4] == given).all()
        assert len(cagen_py.generate(case.model, case.strength, extend=array, **options)) == len(array)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_compiled_and_plain_kernels_give_the_same_array(monkeypatch, algorithm):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 300_000)
    for case in cases(True, 12):
        arrays = []
        for way in (True, False):
            monkeypatch.setattr(Kernel, "force_compiled", way)
            arrays.append(
                cagen_py.generate(case.model, case.strength, lambda_=case.times, algorithm=algorithm)
            )
        assert np.array_equal(arrays[0].indices, arrays[1].indices)


def test_verify_agrees_with_brute_force_on_arbitrary_rows(either_way):
    for seed, case in enumerate(cases(either_way, 150)):
        random = Random(seed)
        rows = [
            [random.randrange(-1, n) for n in case.model.levels] for _ in range(random.choice([0, 5, 90]))
        ]
        usable = [row for row in rows if case.valid.intersection(case.completions(row))]
        groups = case.model.requirements(case.strength)
        cells = np.array(rows, int).reshape(len(rows), len(case.model.levels))
        report = cagen_py.verify(case.model, cells, case.strength, lambda_=case.times)
        assert report.invalid_count == len(rows) - len(usable)
        assert report.required == sum(len(held(case.valid, *group)) for group in groups)
        assert report.missing_count == sum(len(case._replace(groups=[g]).missing(usable)) for g in groups)
        named = {tuple(sorted((int(name[1:]), v) for name, v in cells.items())) for cells in report.missing}
        assert named <= case.missing(usable)
        assert len(report.missing) == min(10, report.missing_count)


def test_rules_allow_just_the_valid_rows_and_values(either_way):
    for case in cases(either_way, 100):
        grid = list(product(*map(range, case.model.levels)))
        assert case.model.allows(np.array(grid)).tolist() == [row in case.valid for row in grid]
        possible = {cell for row in case.valid for cell in enumerate(row)}
        every = {(c, v) for c, count in enumerate(case.model.levels) for v in range(count)}
        assert set(case.model.impossible_values()) == every - possible

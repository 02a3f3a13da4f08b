"""Arrays for the small models that break other generators, against their brute-forced counts."""

import json

import numpy as np
import pytest

import cagen_py

from ..readers.support import CASES
from ..readers.test_cases import EXPECTED


@pytest.mark.parametrize("form", ["json", "pict"])
@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - {"unsatisfiable", "seed_rows"}))
def test_just_the_feasible_tuples_are_demanded_and_covered(name, form):
    strength = json.loads((CASES / f"{name}.json").read_text(encoding="utf-8"))["strength"]
    model = cagen_py.load(CASES / f"{name}.{form}")
    report = cagen_py.verify(model, cagen_py.generate(model, strength), strength)
    assert (report.ok, report.required) == (True, EXPECTED[name]["feasible_tuples"])


def test_good_seeds_are_kept_and_a_bad_one_is_named():
    with pytest.raises(cagen_py.InputError, match=r"seed 3 .* breaks .*db != 'lite' or pool == 'none'"):
        cagen_py.generate(cagen_py.load(CASES / "seed_rows.json"))
    seeds = cagen_py.read_spec(CASES / "seed_rows.json")["seeds"][:2]
    array = cagen_py.generate(cagen_py.load(CASES / "seed_rows.pict"), seeds=seeds)
    assert array[:2] == [seeds[0], seeds[1] | {"pool": "none"}]


@pytest.mark.parametrize("seed", range(5))
def test_tiny_models_are_optimal_and_balanced_for_every_seed(seed):
    assert len(cagen_py.generate(cagen_py.load(CASES / "tiny_optimum.json"), seed=seed)) == 4
    rows = cagen_py.generate(cagen_py.load(CASES / "value_balance.json"), seed=seed).indices
    assert len(rows) == 6
    assert np.isin(rows.sum(axis=0), [2, 3, 4]).all()

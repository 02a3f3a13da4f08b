"""Small models of the kinds that break other generators, each as JSON and as PICT."""

import json

import numpy as np
import pytest

from cagen_py import InputError, load

from .support import CASES

EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if case["valid_rows"]])
def test_both_forms_allow_the_same_rows(name):
    spec, pict = load(CASES / f"{name}.json"), load(CASES / f"{name}.pict")
    assert (pict.names, pict.levels, pict.submodels) == (spec.names, spec.levels, spec.groups)
    grid = np.indices(spec.levels, np.int16).reshape(len(spec.levels), -1).T
    allowed = spec.allows(grid)
    assert allowed.sum() == EXPECTED[name]["valid_rows"]
    assert (pict.allows(grid) == allowed).all()


@pytest.mark.parametrize(
    ("extension", "places"), [("json", "constraint 1.*constraint 2"), ("pict", ":5.*:6")]
)
def test_contradiction_names_its_rules(extension, places):
    with pytest.raises(InputError, match=places):
        load(CASES / f"unsatisfiable.{extension}").allows(np.zeros((1, 3), np.int16))

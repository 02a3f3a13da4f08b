"""A seed gives the same array in every version, unless a change means to alter it and renews these hashes."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

from cagen_py import Model, generate, load, shrink
from cagen_py.algorithms import auto

EXAMPLES = Path(__file__).parents[2] / "examples"
MIXED = [5, 4, 4, 3, 3, 3, 2, 2, 2, 2]
RULES = ["p0 + p1 != p2", "p3 < 2 or p4 == p5", "p6 <= p7", "p0 != 4 or p8 == 1"]
GROUPS = [{"parameters": ["p1", "p3", "p6", "p9"], "strength": 3}]

CASES = {
    "uniform": lambda: generate([3] * 12, 3),
    "mixed": lambda: generate(MIXED, 3, seed=1),
    "rules": lambda: generate(MIXED, 3, constraints=RULES, seed=2),
    "free cells": lambda: generate(MIXED, 2, constraints=RULES, keep_free=True),
    "groups": lambda: generate(MIXED, 2, groups=GROUPS),
    "seed rows": lambda: generate(MIXED, 2, constraints=RULES, seeds=[{"p0": 1, "p3": 2}, {"p9": 0}]),
    "lambda": lambda: generate([3] * 7, 2, lambda_=3, seed=3),
    "extend": lambda: generate(MIXED, 3, extend=generate(MIXED, 2, algorithm="fipog")),
    "shrink": lambda: shrink([4] * 8, generate([4] * 8, 2, algorithm="fipog"), 2),
    "negatives": lambda: generate(Model(MIXED, negatives={(0, 4), (3, 0)}, weights={(9, 1): 3})),
    "fipog": lambda: generate(MIXED, 4, constraints=RULES, algorithm="fipog", seed=4),
    "fipog-f": lambda: generate(MIXED, 3, constraints=RULES, algorithm="fipog-f"),
    "fipog-f2": lambda: generate([4] * 12, 3, algorithm="fipog-f2", lambda_=2),
    "orthogonal array": lambda: generate([12] * 4, 2),
    "zero sum": lambda: generate([6, 6, 5, 4], 3, seed=5),
    "binary pairs": lambda: generate([2] * 40, 2),
    "nearly binary": lambda: generate([3, 3] + [2] * 60, 2),
    "fused field": lambda: generate([6] * 8, 3),
    "pair family": lambda: generate([5] * 25, 2),
    "triple family": lambda: generate([4] * 15, 3),
    "searched family": lambda: generate([3] * 14, 4),
    "repaired construction": lambda: generate([5] * 6, 3, constraints=["p0 != p1 or p2 > 0"]),
    "pict file": lambda: generate(load(EXAMPLES / "checkout.pict")),
    "json file": lambda: generate(load(EXAMPLES / "spec.json"), 3),
}

# Rows, lower bound, and a hash of the cells.
PINNED = {
    "uniform": (53, 27, "c68701e354dc"),
    "mixed": (80, 80, "67f4815dafee"),
    "rules": (74, 70, "b8402d595754"),
    "free cells": (20, 20, "88f9c5b49db3"),
    "groups": (24, 24, "0e1cfaec916c"),
    "seed rows": (20, 20, "eb7e04640a54"),
    "lambda": (27, 27, "819d8695a3fb"),
    "extend": (81, 81, "475761f29a5c"),
    "shrink": (23, 16, "6d18e17ef13f"),
    "negatives": (24, 20, "6aa7a4f8e8ef"),
    "fipog": (307, 210, "267d21cd0f7b"),
    "fipog-f": (91, 70, "2e0e771ffc70"),
    "fipog-f2": (262, 128, "e5c61f58c1da"),
    "orthogonal array": (144, 144, "eae20032c43f"),
    "zero sum": (180, 180, "9191412fe729"),
    "binary pairs": (9, 9, "183ba35c8fc9"),
    "nearly binary": (11, 10, "a753074f8aa3"),
    "fused field": (306, 216, "15b13d872522"),
    "pair family": (45, 25, "d84939751afa"),
    "triple family": (124, 64, "19de4f680bc8"),
    "searched family": (237, 81, "af811dbdcabd"),
    "repaired construction": (135, 125, "6d713a5e014a"),
    "pict file": (24, 20, "e37fdb72feea"),
    "json file": (47, 36, "27cb78e87c9e"),
}


def fingerprint(array):
    cells = np.ascontiguousarray(array.indices, "<i2")
    return len(array), array.lower_bound, hashlib.sha256(cells).hexdigest()[:12]


@pytest.mark.parametrize("name", CASES)
def test_a_seeded_array_is_unchanged(name, compiled, monkeypatch):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 40_000_000)
    assert fingerprint(CASES[name]()) == PINNED[name]

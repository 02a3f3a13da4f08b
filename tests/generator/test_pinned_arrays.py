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
    "uniform": (53, 27, "2d0bbb0e3b4d"),
    "mixed": (80, 80, "04a26c093c13"),
    "rules": (74, 70, "05930445f7bf"),
    "free cells": (20, 20, "d5d519a08bda"),
    "groups": (24, 24, "0c2f376bb851"),
    "seed rows": (20, 20, "8ddd7fb70efa"),
    "lambda": (27, 27, "5dcc7a56f3ce"),
    "extend": (81, 81, "a3be25ae72df"),
    "shrink": (23, 16, "ebd333844938"),
    "negatives": (24, 20, "c5e4d15d44ab"),
    "fipog": (307, 210, "54aadb8acc75"),
    "fipog-f": (91, 70, "5ecc19c3078d"),
    "fipog-f2": (262, 128, "4c8f2d33b2b8"),
    "orthogonal array": (144, 144, "bc89e4c1aad5"),
    "zero sum": (180, 180, "189d10280520"),
    "binary pairs": (9, 9, "15fbed380e6e"),
    "nearly binary": (11, 10, "d5f2e4ebe3a7"),
    "fused field": (306, 216, "893cc2f49a41"),
    "pair family": (45, 25, "082358340801"),
    "triple family": (124, 64, "5de0ca0101be"),
    "searched family": (237, 81, "33e97f111168"),
    "repaired construction": (135, 125, "9b6554846901"),
    "pict file": (24, 20, "81953c21e57c"),
    "json file": (47, 36, "4d8ebe19c1be"),
}


def fingerprint(array):
    cells = np.ascontiguousarray(array.indices, "<i2")
    return len(array), array.lower_bound, hashlib.sha256(cells).hexdigest()[:12]


@pytest.mark.parametrize("name", CASES)
def test_a_seeded_array_is_unchanged(name, compiled, monkeypatch):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 40_000_000)
    assert fingerprint(CASES[name]()) == PINNED[name]

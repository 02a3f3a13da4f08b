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
    "uniform": (45, 27, "19fd30b2be31"),
    "mixed": (80, 80, "a9ad4217050e"),
    "rules": (74, 70, "a44ef8ce9c18"),
    "free cells": (20, 20, "d5d519a08bda"),
    "groups": (24, 24, "312a914ee7d5"),
    "seed rows": (20, 20, "cc056cd33489"),
    "lambda": (27, 27, "5dcc7a56f3ce"),
    "extend": (81, 81, "de2fee22ef75"),
    "shrink": (23, 16, "6a39ed7662d0"),
    "negatives": (24, 20, "5b3e54a88b57"),
    "fipog": (307, 210, "1e312cd5cd49"),
    "fipog-f": (91, 70, "ee09f351066c"),
    "fipog-f2": (262, 128, "e5c61f58c1da"),
    "orthogonal array": (144, 144, "bc89e4c1aad5"),
    "zero sum": (180, 180, "189d10280520"),
    "binary pairs": (9, 9, "15fbed380e6e"),
    "nearly binary": (11, 10, "ddd6faacbbb0"),
    "fused field": (307, 216, "cfb2d28b3aec"),
    "pair family": (45, 25, "082358340801"),
    "triple family": (124, 64, "a8cc430514fa"),
    "searched family": (213, 81, "41bfaae80b59"),
    "repaired construction": (135, 125, "7ac8a8c8a0ed"),
    "pict file": (80, 20, "a6116a78fcdb"),
    "json file": (47, 36, "43868b07bd72"),
}


def fingerprint(array):
    cells = np.ascontiguousarray(array.indices, "<i2")
    return len(array), array.lower_bound, hashlib.sha256(cells).hexdigest()[:12]


@pytest.mark.parametrize("name", CASES)
def test_a_seeded_array_is_unchanged(name, compiled, monkeypatch):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 40_000_000)
    assert fingerprint(CASES[name]()) == PINNED[name]

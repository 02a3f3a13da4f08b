"""Unlike candidates for a blend: a covering array over learner, coding and settings, the likeliest rows first."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..learners.boosting import TREES
from ..learners.coding import CODING, CODINGS, changes_nothing
from ..learners.mixed import LEARNER
from ..learners.params import Params, identity
from ..space.space import Candidate, Parameter, Space

_FACTORS: dict[str, list[Any]] = {
    LEARNER: ["lgbm", "lgbm, extra trees", "xgb", "rf", "et", "linear", "kernel"],
    CODING: list(CODINGS),
    "capacity": ["small", "medium", "large"],
    "features": ["few", "many"],
    "penalty": ["light", "heavy"],
}
_RULES = ["coding != 'native' or learner in ('lgbm', 'lgbm, extra trees', 'xgb')",
          "coding in ('target', 'derived') or learner not in ('linear', 'kernel')"]  # fmt: skip
# The array begins with these rows. They added most to a blend of those before them, on the tables that the
# search was designed on.
_FIRST_ROWS = [
    ("lgbm", "target", "medium", "many", "light"),
    ("kernel", "target", "medium", "few", "light"),
    ("lgbm", "derived", "large", "few", "light"),
    ("lgbm, extra trees", "derived", "medium", "many", "light"),
    ("kernel", "target", "small", "many", "heavy"),
    ("lgbm, extra trees", "native", "large", "many", "light"),
    ("linear", "derived", "small", "few", "light"),
    ("lgbm", "codes", "small", "many", "light"),
    ("xgb", "target", "medium", "few", "light"),
    ("lgbm, extra trees", "derived", "large", "few", "heavy"),
    ("et", "derived", "large", "many", "light"),
]

_MOST_ROUNDS = 3000
_MANY_ROWS = 30_000
_KERNEL_WORK = 2.5e10  # Rows times landmarks squared: about half a second.
_FOREST_BYTES = 2e8
_FOREST_TREES, _FOREST_ROWS = 100, 40_000  # For each tree. On more, a forest costs many boosters.


def portfolio_space() -> Space:
    parameters = [Parameter.listed(name, levels) for name, levels in _FACTORS.items()]
    return Space(parameters, _RULES, seeds=[dict(zip(_FACTORS, row, strict=True)) for row in _FIRST_ROWS])


def portfolio_rows(seed: int) -> list[list[int]]:
    return list(portfolio_space().array(2, seed, "fipog").tolist())


class Portfolio:
    """Turns rows of levels into settings that suit a table's size."""

    def __init__(
        self,
        shape: tuple[int, int],
        classes: int,
        categories: Sequence[int],
        rate: float,
        is_sparse: bool = False,
    ) -> None:
        """`categories` has the size of each, and `rate` is the learning rate that the time allows."""
        (self._rows, self._columns), self._classes, self._rate = shape, classes, rate
        self._plain = set(CODINGS) if is_sparse else changes_nothing(categories)
        self._is_sparse = is_sparse

    def candidates(self, seed: int, with_untuned: bool) -> list[Candidate]:
        found = {"": Candidate({LEARNER: "lgbm"})} if with_untuned else {}
        for row in portfolio_rows(seed):
            levels = dict(zip(_FACTORS, row, strict=True))
            params = self._settings(*(_FACTORS[name][level] for name, level in levels.items()))
            if not (self._is_sparse and params[LEARNER] == "linear"):  # It centres the columns.
                found.setdefault(identity(params), Candidate(params, levels))
        return list(found.values())

    def _settings(self, learner: str, coding: str, capacity: str, features: str, penalty: str) -> Params:
        size, is_heavy = _FACTORS["capacity"].index(capacity), penalty == "heavy"
        if learner in ("linear", "kernel"):
            own = self._linear(learner, size, is_heavy) | {"weighted": features == "few"}
        elif learner in ("rf", "et"):
            own = self._forest(learner, size, self._share(features), is_heavy)
        else:
            own = self._booster(learner, size, self._share(features), is_heavy)
        return {LEARNER: own.pop(LEARNER), CODING: "codes" if coding in self._plain else coding} | own

    def _share(self, features: str) -> float:
        """The more columns there are, the smaller the share of them that a tree needs."""
        few, many = (np.interp(math.log(self._columns), np.log([8, 40, 300, 3000]), shares)
                     for shares in ([0.6, 0.3, 0.15, 0.06], [0.9, 0.7, 0.4, 0.2]))  # fmt: skip
        return round(float(few if features == "few" else many), 2)

    def _booster(self, learner: str, size: int, share: float, is_heavy: bool) -> Params:
        is_extra = learner.endswith("extra trees")
        leaves = (5, 24, 90)[size] * (self._rows / 6000) ** 0.35
        params: Params = {
            LEARNER: learner.partition(",")[0],
            TREES: _MOST_ROUNDS,
            "learning_rate": round(min(0.35, self._rate * (1.6, 1, 0.8)[size] * (1.4 if is_extra else 1)), 3),
            "colsample_bytree": share,
            "reg_lambda": 3.0 if is_heavy else 0.3,
            # Each tree on other rows is a cheap form of bagging, which a large table needs less.
            "subsample": 0.6 if is_heavy else 0.8 if self._rows < _MANY_ROWS else 1.0,
        }
        if learner == "xgb":
            return params | {
                "max_depth": max(2, round(math.log2(leaves) + 0.8)),
                "min_child_weight": 3.0 if is_heavy else 0.3,
            }
        least = min(30 if is_heavy else 4, max(1, self._rows // 40))
        params |= {"num_leaves": max(3, round(leaves)), "min_child_samples": least, "extra_trees": is_extra}
        return params | ({"subsample_freq": 1} if params["subsample"] < 1 else {})

    def _forest(self, learner: str, size: int, share: float, is_heavy: bool) -> Params:
        # A node takes 64 bytes and a float for each class, and there is about one for each row of a leaf.
        least = (
            min(self._rows, _FOREST_ROWS) * _FOREST_TREES * (64 + 8 * max(1, self._classes)) / _FOREST_BYTES
        )
        params: Params = {
            LEARNER: learner,
            TREES: _FOREST_TREES,
            "min_samples_leaf": max((12, 4, 1)[size], round(least)),
        }
        # Each split looks at a share of its own, so a smaller one does.
        params["max_features"] = round(
            share * (0.8 if learner == "et" else 0.5) * min(1, (40 / self._columns) ** 0.3), 3
        )
        params |= {"criterion": "entropy"} if self._classes else {}
        share = min(0.5 if is_heavy else 1, _FOREST_ROWS / self._rows)
        return params | ({"bootstrap": True, "max_samples": round(share, 4)} if share < 1 else {})

    def _linear(self, learner: str, size: int, is_heavy: bool) -> Params:
        if learner == "linear":
            return {LEARNER: "linear", "penalty": (30.0, 3.0, 0.3)[size] * (3 if is_heavy else 1)}
        landmarks = min(
            self._rows, math.sqrt(_KERNEL_WORK / self._rows), 1e4 / math.sqrt(self._columns) * 4, 1500
        )
        return {
            LEARNER: "linear",
            "landmarks": round(landmarks / (2 if is_heavy else 1)),
            "length": (2.0, 0.7, 0.25)[size],
        }

"""scikit-learn's decision trees and forests."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import check_array, check_random_state
lazy import skops.io

from cagen_py.support.errors import InputError, option

from ..executors.base import checkpoint
from .base import Builtin, Fidelity, Plan, Priors, Training, ranges
from .fold_data import FoldData
from .params import Params, is_count
from .predictions import Output, Predictions, Predictor
from .tree_output import add_votes, average, load_trees

_TREES = "n_estimators"
_TREES_PER_STEP = 100  # Between chances to stop.
_FEW_FEATURES = 20  # Below this, a split that lacks one of them is hurt by it.
_MANY_CLASSES, _MOST_BYTES = 100, 2e9
_WIDE_TREE: Params = {
    "max_depth": {"log_range": [3, 64]},
    "min_samples_leaf": {"log_range": [1, 32]},
    "criterion": ["gini", "entropy"],
}


def _as_matrix(x: Any, order: str | None = None) -> Any:
    """Convert once what scikit-learn would convert for every fit. Splitting is faster along columns."""
    layout = "csc" if order else "csr"
    return check_array(x, dtype=np.float32, order=order, accept_sparse=layout, ensure_all_finite="allow-nan")


class _TreeTraining(Training):
    def __init__(self, estimator: Any, data: FoldData) -> None:
        super().__init__(estimator, data)
        self.train_x, self.valid_x = data.reuse(
            "matrices", lambda: (_as_matrix(data.train_x, "F"), _as_matrix(data.valid_x))
        )
        self.trees: list[Any] = []
        self.voted = 0
        self.classes = 0 if data.classes is None else len(data.classes)
        self.total = np.zeros(
            (self.valid_x.shape[0], self.classes) if self.classes else self.valid_x.shape[0]
        )

    def grow(self, size: int) -> None:
        self.trees = [self._fit()]

    def _fit(self) -> Any:
        return self.estimator.fit(self.train_x, self.data.train_y, **self.data.fit_params)

    def _output(self, x: Any) -> Output:
        seen = self.data.encoded(self.estimator.classes_) if self.classes else None
        if x is not self.data.valid_x:
            return average([tree.tree_ for tree in self.trees], seen, self.classes, _as_matrix(x))
        add_votes(self.total, [tree.tree_ for tree in self.trees[self.voted :]], self.valid_x, seen)
        self.voted = len(self.trees)
        return self.total / self.voted

    def model(self) -> Predictions:
        return Predictions(self._output, self.data.classes)

    def importances(self) -> NDArray[Any]:
        return np.asarray(sum(tree.tree_.compute_feature_importances(normalize=False) for tree in self.trees))

    def export(self, names: Sequence[str] = ()) -> bytes:
        if names:
            self.estimator.feature_names_in_ = np.array(names, dtype=object)
        return bytes(skops.io.dumps(self.estimator))


class _ForestTraining(_TreeTraining):
    def __init__(self, estimator: Any, data: FoldData) -> None:
        super().__init__(estimator, data)
        self.seed = estimator.random_state
        # Each tree takes the next seed of this stream, so small forests in a row make up one large forest.
        estimator.random_state = check_random_state(self.seed)

    def grow(self, size: int) -> None:
        while len(self.trees) < size:
            checkpoint()
            self.estimator.n_estimators = min(size - len(self.trees), _TREES_PER_STEP)
            self.trees += self._fit().estimators_

    def export(self, names: Sequence[str] = ()) -> bytes:
        self.estimator.set_params(n_estimators=len(self.trees), random_state=self.seed, n_jobs=None)
        self.estimator.estimators_ = self.trees
        return super().export(names)


class Tree(Builtin):
    library, suffix = "sklearn", ".skops"
    runs_in_threads = True  # A tiny tree holds the lock more, but is done before a process has started.
    paper_space: ClassVar[Params] = {
        "max_depth": [*ranges((1, 10, 1), (11, 15, 1), (16, 20, 1)), None],
        "criterion": ["entropy", "gini"],
        "min_samples_split": ranges((5, 25, 5), (30, 50, 5)),
        "min_samples_leaf": ranges((5, 25, 5), (30, 50, 5)),
        # "auto" meant "sqrt". It stays a level so that arrays made for the paper's shape still fit.
        "max_features": ["auto", "sqrt", "log2", None],
    }
    wide_space = _WIDE_TREE | {
        "min_samples_leaf": {"log_range": [1, 128]},
        "min_samples_split": {"log_range": [2, 256]},
        "max_features": {"uniform": [0.3, 1.0]},
    }

    @classmethod
    def untuned(cls, classifies: bool, seed: int) -> Self:
        return cls((DecisionTreeClassifier if classifies else DecisionTreeRegressor)(random_state=seed))

    def obstacle(self, params: Params) -> str | None:
        settings = self.defaults | params
        if settings["categorical_features"] is not None:  # Only the estimator knows how it coded them.
            return "categorical_features"
        return next(
            (name for name in ("oob_score", "warm_start") if settings.get(name)), super().obstacle(params)
        )

    def spell(self, params: Params, classes: int) -> Params:
        params = super().spell(params, classes)
        if params.get("max_features") == "auto":
            params["max_features"] = "sqrt"
        if not classes and params.get("criterion") in ("gini", "entropy"):
            params["criterion"] = "squared_error"
        return params

    def plan(self, params: Params, rows: int) -> Plan:
        params = self.defaults | params
        split, leaf = params["min_samples_split"], params["min_samples_leaf"]
        if is_count(split, 2) and is_count(leaf):
            params["min_samples_split"] = max(split, 2 * leaf)  # A smaller node cannot make two leaves.
        return Plan(params, params.pop(_TREES, 0))

    def coarse(self, plan: Plan, shape: tuple[int, int]) -> Params:
        params, (rows, features) = dict(plan.params), shape
        if isinstance(share := params["max_features"], float) and 0 < share <= 1:
            params["max_features"] = max(1, int(share * features))
        if isinstance(share := params.get("max_samples"), float) and 0 < share <= 1:
            params["max_samples"] = round(share * 20) / 20
        if is_count(params["max_depth"], 2 * rows.bit_length()):  # Few branches get that deep.
            params["max_depth"] = None
        return params

    def effort(self, plan: Plan) -> float:
        features, depth, rows = (
            plan.params.get(name) for name in ("max_features", "max_depth", "max_samples")
        )
        share = features if isinstance(features, float) else 1.0 if features is None else 0.15
        share *= rows if isinstance(rows, float) else 1.0
        return float(max(1, plan.size) * (0.02 + share) * (min(depth, 12) if is_count(depth) else 12))

    def start(self, params: Params, data: FoldData, threads: int | None) -> Training:
        return _TreeTraining(type(self.estimator)(**params), data)

    @classmethod
    def load(cls, saved: bytes, classes: int) -> Predictor:
        return load_trees(saved, classes)


class Forest(Tree):
    fidelity, cost = Fidelity(_TREES), 10
    runs_in_threads = False  # Python sets up each tree.
    paper_space = {_TREES: ranges((100, 300, 50), (350, 550, 50), (600, 800, 50))} | Tree.paper_space
    wide_space: ClassVar[Params] = {
        _TREES: {"log_range": [20, 400]},
        **_WIDE_TREE,
        "max_features": {"log_uniform": [0.05, 1.0]},
        "max_samples": {"uniform": [0.3, 1.0]},
    }

    @classmethod
    def untuned(cls, classifies: bool, seed: int) -> Self:
        return cls((RandomForestClassifier if classifies else RandomForestRegressor)(random_state=seed))

    def priors(self, shape: tuple[int, int]) -> Priors:
        few, many = (
            {0.05: 25, 0.1: 18, 0.2: 8, 0.4: 1, 0.6: 0, 1: 1},
            {0.05: 8, 0.1: 4, 0.2: 1, 0.35: 0, 1: 4},
        )
        return {
            "max_depth": {3: 40, 6: 15, 10: 3, 16: 0.5, 24: 0},
            "min_samples_leaf": {1: 0, 2: 2, 3: 4, 7: 10, 32: 25},
            "max_features": few if shape[1] < _FEW_FEATURES else many,
            "max_samples": {0.3: 8, 0.5: 4, 0.75: 1, 1: 0},
        }

    def check_size(self, values: Mapping[str, Sequence[Any]], rows: int, classes: int) -> None:
        # Each node holds a float for every class, and with many classes there is about a node for each row.
        trees = max(filter(is_count, values.get(_TREES, ())), default=self.default(_TREES))
        leaf = min(filter(is_count, values.get("min_samples_leaf", ())), default=1)
        size = 8 * classes * rows * max(trees / leaf, self.default(_TREES))  # The untuned one is grown too.
        if classes > _MANY_CLASSES and size > _MOST_BYTES:
            raise InputError(
                f"a forest for {classes:,} classes and {rows:,} rows would take about {size / 1e9:,.0f} GB; "
                f"use dt, fewer classes or, if the target is a quantity, {option('task', 'regression')}"
            )

    def start(self, params: Params, data: FoldData, threads: int | None) -> Training:
        limit = {} if threads is None else {"n_jobs": threads}
        return _ForestTraining(type(self.estimator)(**params | limit), data)


class ExtraTrees(Forest):
    @classmethod
    def untuned(cls, classifies: bool, seed: int) -> Self:
        return cls((ExtraTreesClassifier if classifies else ExtraTreesRegressor)(random_state=seed))

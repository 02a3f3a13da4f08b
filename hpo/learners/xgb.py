"""XGBoost, trained through its own API so that candidates can share binned data."""

from collections.abc import Collection, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import xgboost
from numpy.typing import NDArray
lazy from xgboost.sklearn import XGBClassifier, XGBRegressor

from ..executors.base import checkpoint
from .base import Builtin, Plan, Priors, Training, ranges
from .booster_names import xgboost_names
from .boosting import BOOSTING, BOOSTING_SPACE, TREES, boosting_priors, effective_limits, scaled_to_rows
from .fold_data import FoldData
from .params import Params, is_count
from .predictions import Output, Predictions, Predictor, both_classes
from .xgb_output import XGBoostOutput

# The estimator leaves these as None, for the library to fill in.
_DEFAULTS = {
    TREES: 100,
    "learning_rate": 0.3,
    "max_depth": 6,
    "max_leaves": 0,
    "max_bin": 256,
    "gamma": 0.0,
    "min_child_weight": 1.0,
    "subsample": 1.0,
    "colsample_bytree": 1.0,
    "colsample_bylevel": 1.0,
    "colsample_bynode": 1.0,
    "reg_alpha": 0.0,
    "reg_lambda": 1.0,
    "grow_policy": "depthwise",
}
_ALIASES = {"eta": "learning_rate", "alpha": "reg_alpha", "lambda": "reg_lambda", "min_split_loss": "gamma"}
_NEEDS_OWN_FIT = ("early_stopping_rounds", "callbacks", "feature_types", "feature_weights", "multi_strategy")
_FOR_THE_MATRIX = ("missing", "enable_categorical", "max_bin")
_UNUSED = (TREES, "missing", "enable_categorical", "importance_type", "eval_metric")
_ALLOWED = {
    "booster": (None, "gbtree", "dart"),
    "device": (None, "cpu"),
    "tree_method": (None, "auto", "hist", "approx", "exact"),
}
_FEWEST_FOR_SETS = 4  # Categories. Left to itself, XGBoost splits off one at a time, however many there are.


def _is_binned(params: Params) -> bool:
    return params["tree_method"] in (None, "auto", "hist")


class _Training(Training):
    def __init__(self, params: Params, data: FoldData) -> None:
        self.data, self.rounds = data, 0
        self.options = {name: params[name] for name in _FOR_THE_MATRIX[:2]} | {"nthread": params["n_jobs"]}
        if data.splits_sets:
            kinds = ["c" if column in data.categories else "q" for column in range(data.train_x.shape[1])]
            self.options |= {"feature_types": kinds, "enable_categorical": True}
        key = [_is_binned(params), *(params[name] for name in _FOR_THE_MATRIX)]
        if params["tree_method"] == "approx":  # It leaves its first sketch in the matrix, for the next fit.
            self.train, self.valid = self._bin(params)
        else:
            self.train, self.valid = data.reuse(key, lambda: self._bin(params))
        given = {name: value for name, value in params.items() if value is not None and name not in _UNUSED}
        if data.splits_sets:
            given.setdefault("max_cat_to_onehot", _FEWEST_FOR_SETS)
        self.booster = xgboost.Booster(given, [self.train, self.valid])

    def _bin(self, params: Params) -> tuple[xgboost.DMatrix, xgboost.DMatrix]:
        data = self.data
        options = self.options | {
            "label": data.encoded(data.train_y),
            "weight": data.fit_params.get("sample_weight"),
        }
        if _is_binned(params):
            train: xgboost.DMatrix = xgboost.QuantileDMatrix(
                data.train_x, max_bin=params["max_bin"], **options
            )
        else:
            train = xgboost.DMatrix(data.train_x, **options)
        return train, xgboost.DMatrix(data.valid_x, **self.options)

    def grow(self, size: int) -> None:
        while self.rounds < size:
            checkpoint()
            self.booster.update(self.train, self.rounds)
            self.rounds += 1

    def _output(self, x: Any) -> Output:
        # The booster remembers its predictions for `valid`, and only adds the new trees.
        matrix = self.valid if x is self.data.valid_x else xgboost.DMatrix(x, **self.options)
        output = self.booster.predict(matrix, validate_features=False)
        return both_classes(output, self.data.classes is not None)

    def model(self) -> Predictions:
        return Predictions(self._output, self.data.classes)

    def importances(self) -> NDArray[Any]:
        gains = self.booster.get_score(importance_type="total_gain")
        names = self.booster.feature_names or (f"f{n}" for n in range(self.booster.num_features()))
        return np.array([gains.get(name, 0.0) for name in names])

    def export(self, names: Sequence[str] = ()) -> bytes:
        self.booster.feature_names = xgboost_names(names) or None
        exported = bytes(self.booster.save_raw("ubj"))
        self.booster.feature_names = None  # With them, it would refuse to grow on its nameless matrix.
        return exported


class XGBoost(Builtin):
    library, suffix = "xgboost", ".ubj"  # XGBoost 3.0 misreads a model of 3.4 in silence.
    fidelity, codings = BOOSTING, ("codes", "native", "target")
    runs_in_threads = True
    paper_space: ClassVar[Params] = {
        "min_child_weight": [1, 2, 4, 6, 8, 10, 12, 14],
        "gamma": ranges((1, 4, 1), (5, 8, 1)),
        "max_leaves": [2, 4, 6, 8, 10, 12],
        "reg_alpha": [0.01, 0.1, 0.2, 0.3, 0.4, 0.5],
        "max_depth": [1, 5, 10, 15, 20, 25],
    }
    wide_space = BOOSTING_SPACE | {
        "max_depth": {"range": [2, 12]},
        "min_child_weight": {"log_uniform": [0.1, 32.0]},
    }

    @classmethod
    def untuned(cls, classifies: bool, seed: int) -> Self:
        return cls((XGBClassifier if classifies else XGBRegressor)(random_state=seed))

    def default(self, name: str) -> Any:
        return _DEFAULTS.get(name) if self.defaults.get(name) is None else self.defaults[name]

    def priors(self, shape: tuple[int, int]) -> Priors:
        return boosting_priors(shape[1]) | {
            "max_depth": scaled_to_rows({1: 10, 3: 1.5, 4: 0.6, 5: 0, 6: 0, 8: 0.4, 12: 1.4}, shape[0], 0.08),
            "min_child_weight": {0.3: 0, 1: 0.2, 3: 2, 10: 8, 32: 16},
        }

    def names(self) -> Collection[str]:
        return (
            self.defaults.keys() - self.estimator.kwargs
            if hasattr(self.estimator, "kwargs")
            else self.defaults
        )

    def obstacle(self, params: Params) -> str | None:
        settings = self.defaults | params
        for name, value in settings.items():
            if name not in self.names() or (name in _NEEDS_OWN_FIT and value is not None):
                return name
            if name in _ALLOWED and value not in _ALLOWED[name]:
                return name
        objective = settings["objective"]
        if not isinstance(objective, str) or (
            self.classifies and objective not in ("binary:logistic", "multi:softprob")
        ):
            return "objective"
        return super().obstacle(params)

    def spell(self, params: Params, classes: int) -> Params:
        return super().spell({_ALIASES.get(name, name): value for name, value in params.items()}, classes)

    def plan(self, params: Params, rows: int) -> Plan:
        params = self.defaults | params
        params |= {name: value for name, value in _DEFAULTS.items() if params[name] is None}
        leaves, depth = params["max_leaves"], params["max_depth"]
        if _is_binned(params) and is_count(leaves, 0) and is_count(depth, 0) and leaves != 1:
            if leaves:
                leaves, depth = effective_limits(leaves, depth)
            params["max_leaves"], params["max_depth"] = (
                (0 if leaves == 2 ** min(depth, 32) else leaves),
                depth,
            )
        # Only `rate_drop` and its kin make dart drop trees, and with those the estimator fits by itself.
        if params["booster"] == "dart":
            params["booster"] = "gbtree"
        return Plan(params, params.pop(TREES))

    def effort(self, plan: Plan) -> float:
        leaves, depth = plan.params["max_leaves"], plan.params["max_depth"]
        if not is_count(leaves):
            leaves = 2 ** min(depth, 7) if is_count(depth) else 128
        return float(plan.size * (leaves + 8))

    def start(self, params: Params, data: FoldData, threads: int | None) -> Training:
        params = params | ({} if threads is None else {"n_jobs": threads})
        if data.classes is not None and len(data.classes) > 2:
            params |= {"objective": "multi:softprob", "num_class": len(data.classes)}
        return _Training(params, data)

    @classmethod
    def load(cls, saved: bytes, classes: int) -> Predictor:
        return XGBoostOutput(saved, classes > 0)

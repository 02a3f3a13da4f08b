"""LightGBM, trained through its own API so that candidates can share binned data."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, ClassVar, Self

import lightgbm
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_sample_weight

from cagen_py.support.errors import InputError

from ..executors.base import checkpoint, core_budget
from .base import Builtin, Plan, Priors, Training, ranges
from .booster_names import lightgbm_names
from .boosting import BOOSTING, BOOSTING_SPACE, TREES, boosting_priors, effective_limits, scaled_to_rows
from .fold_data import FoldData
from .lgbm_output import LightGBMOutput
from .params import Params, is_count
from .predictions import Output, Predictions, Predictor, both_classes

# Settings known to play no part in binning. Any other gets binned data of its own.
_AFTER_BINNING = {
    *("boosting_type", "data_sample_strategy", "num_leaves", "max_depth", "learning_rate", "min_split_gain"),
    *("min_child_weight", "subsample", "subsample_freq", "colsample_bytree", "reg_alpha", "reg_lambda"),
    *("is_unbalance", "scale_pos_weight", "extra_trees", "path_smooth", "feature_fraction_bynode"),
    *("max_delta_step", "top_rate", "other_rate", "n_jobs"),
}
_NEEDS_OWN_FIT = {
    *("early_stopping_round", "categorical_feature", "num_class", "linear_tree", "metric", "pred_early_stop"),
    *("device_type", "tree_learner", "forcedsplits_filename", "forcedbins_filename", "snapshot_freq"),
}
_REPEATABLE: Params = {"deterministic": True, "force_col_wise": True, "feature_pre_filter": False}
_PROBABILITIES = (  # The objectives for two classes, and for more.
    ("binary", "cross_entropy", "xentropy"),
    ("multiclass", "softmax", "multiclassova", "multiclass_ova", "ova", "ovr"),
)


@cache
def _spellings() -> dict[str, str]:
    """Map each of LightGBM's many names for a setting to the estimator's name, or else the main one."""
    own = {*lightgbm.LGBMModel().get_params(), "verbose"}
    spellings = {name: name for name in (*own, *_AFTER_BINNING, *_REPEATABLE)}
    try:
        aliases_of = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    except AttributeError:  # The list is private. Without it, only the names above are known.
        aliases_of = {}
    for main, aliases in aliases_of.items():
        spellings |= dict.fromkeys(aliases, next((alias for alias in aliases if alias in own), main))
    return spellings


def _as_table(x: Any) -> Any:
    """Convert what LightGBM's estimators convert: all but data frames. Rows that come in blocks stay so."""
    return (
        x
        if hasattr(x, "columns") or isinstance(x, lightgbm.Sequence)
        else check_array(x, accept_sparse=True, ensure_all_finite=False)
    )


class _Dataset(lightgbm.Dataset):
    """Binning a Sequence would drop `n_jobs` and reset LightGBM's thread count.

    That count is one for the whole process, and a change while another thread bins its rows is a crash.
    """

    def get_params(self) -> Params:
        return super().get_params() | {"n_jobs": (self.params or {})["n_jobs"]}


class _Predictions(Predictions):
    booster: lightgbm.Booster

    def decision_function(self, x: Any) -> Any:
        return self.booster.predict(_as_table(x), raw_score=True, num_threads=self.booster.params["n_jobs"])


class _Training(Training):
    def __init__(self, params: Params, data: FoldData) -> None:
        self.data, self.rounds = data, 0
        params = dict(params)
        class_weight = params.pop("class_weight")
        # The running predictions of rf count trees that could not split otherwise than its model does.
        self.only_adds = str(params["boosting_type"]).lower() in ("gbdt", "gbrt", "goss")
        binning = {name: value for name, value in params.items() if name not in _AFTER_BINNING}
        if params.get("feature_pre_filter") is False:  # Otherwise it decides which columns are kept.
            del binning["min_child_samples"]
        train, valid = data.reuse((binning, class_weight), lambda: self._bin(params, class_weight))
        self.booster = lightgbm.Booster(params, train)
        self.booster.add_valid(valid, "valid")

    def _bin(self, params: Params, class_weight: Any) -> tuple[lightgbm.Dataset, lightgbm.Dataset]:
        data, weight = self.data, self.data.fit_params.get("sample_weight")
        if class_weight is not None:
            weight = compute_sample_weight(class_weight, data.train_y) * (1 if weight is None else weight)
        sets: Params = {"categorical_feature": [*data.categories]} if data.splits_sets else {}
        train = _Dataset(
            _as_table(data.train_x), data.encoded(data.train_y), weight=weight, params=params, **sets
        )
        train.construct()
        valid = _Dataset(_as_table(data.valid_x), np.zeros(len(data.valid_y)), reference=train, params=params)
        return train, valid.construct()

    def grow(self, size: int) -> None:
        while self.rounds < size:
            checkpoint()
            self.booster.update()
            self.rounds += 1

    def _output(self, x: Any) -> Output:
        if x is self.data.valid_x and self.only_adds:
            # The booster keeps its validation predictions up to date, and shows them only to a metric.
            shown: list[Any] = []
            self.booster.eval_valid(lambda output, _: shown.append(output.copy()) or [])  # type: ignore
            output = shown[0]
        else:
            output = self.booster.predict(_as_table(x), num_threads=self.booster.params["n_jobs"])
        return both_classes(output, self.data.classes is not None)

    def model(self) -> Predictions:
        model = _Predictions(self._output, self.data.classes)
        model.booster = self.booster
        return model

    def importances(self) -> NDArray[Any]:
        return self.booster.feature_importance("gain")

    def export(self, names: Sequence[str] = ()) -> bytes:
        # Names belong to the binned data, which other fits share, so they go into the text.
        text, spelled = self.booster.model_to_string(), lightgbm_names(names)
        return (
            re.sub(r"Column_(\d+)", lambda found: spelled[int(found[1])], text) if names else text
        ).encode()


class LightGBM(Builtin):
    library, suffix = "lightgbm", ".txt"
    version_parts = 1
    fidelity, codings = BOOSTING, ("codes", "native", "target")
    runs_in_threads = True
    paper_space: ClassVar[Params] = {
        "num_leaves": ranges((20, 80, 20), (100, 160, 20)),
        "boosting_type": ["gbdt", "goss"],
        "subsample_for_bin": ranges((1000, 5000, 1000), (6000, 10000, 1000), (11000, 15000, 1000)),
        "is_unbalance": [True, False],
        "max_depth": [1, 5, 10, 15, 20, 25],
    }
    wide_space = BOOSTING_SPACE | {
        "num_leaves": {"log_range": [4, 256]},
        "min_child_samples": {"log_range": [2, 128]},
        "extra_trees": [False, True],
    }

    @classmethod
    def untuned(cls, classifies: bool, seed: int) -> Self:
        kind = lightgbm.LGBMClassifier if classifies else lightgbm.LGBMRegressor
        return cls(kind(random_state=seed, verbose=-1, **_REPEATABLE))

    def priors(self, shape: tuple[int, int]) -> Priors:
        leaves: dict[float, float] = {2: 10, 4: 3.5, 8: 1.5, 16: 0.3, 32: 0, 64: 0.5, 256: 2.5}
        return {
            **boosting_priors(shape[1]),
            "num_leaves": scaled_to_rows(leaves, shape[0], 0.35),
            "min_child_samples": {2: 0.5, 5: 0.2, 10: 0, 20: 0.2, 50: 2.5, 128: 6},
        }

    def names(self) -> Collection[str]:
        return _spellings()

    def default(self, name: str) -> Any:
        return self.defaults.get(
            name, {"max_bin": 255, "extra_trees": False, "is_unbalance": False}.get(name)
        )

    def obstacle(self, params: Params) -> str | None:
        for name, value in (self.defaults | params).items():
            # An alias can override the setting that the rules for equivalent candidates read.
            if (_spellings().get(name) != name and name != "verbosity") or name in _NEEDS_OWN_FIT:
                return name
            if name == "objective" and value is not None and not isinstance(value, str):
                return name
        return super().obstacle(params)

    def spell(self, params: Params, classes: int) -> Params:
        params = super().spell(
            {_spellings().get(name, name): value for name, value in params.items()}, classes
        )
        if classes and params.get("objective") not in (None, *_PROBABILITIES[classes > 2]):
            raise InputError(
                f"the objective {params['objective']!r} gives no probabilities for {classes} classes"
            )
        for name, value in params.items():
            # LightGBM would print its own complaint, for each trial.
            if isinstance(value, float) and is_count(self.default(name), -1):
                if not value.is_integer():
                    raise InputError(f"the space sets {name!r} to {value}, but it takes whole numbers")
                params[name] = int(value)
        if isinstance(params.get("boosting_type"), str):
            params["boosting_type"] = params["boosting_type"].lower()
        if params.get("boosting_type") == "goss":
            params |= {"boosting_type": "gbdt", "data_sample_strategy": "goss"}
        if classes != 2:
            params.pop("is_unbalance", None)
        if "subsample" in params and params.get("data_sample_strategy") != "goss":
            params.setdefault("subsample_freq", 1)  # Without it, subsample does nothing.
        return params

    def plan(self, params: Params, rows: int) -> Plan:
        params = self.defaults | params
        leaves, depth = params["num_leaves"], params["max_depth"]
        if is_count(leaves, 2) and leaves <= 2**17 and is_count(depth, -(2**31)):
            params["num_leaves"], params["max_depth"] = effective_limits(leaves, depth)
        if is_count(params["subsample_for_bin"], rows):
            params["subsample_for_bin"] = rows
        if (
            params["subsample_freq"] == 0
            and isinstance(params["subsample"], float)
            and 0 < params["subsample"] < 1
        ):
            params["subsample"] = 1.0
        # Dart rescales its earlier trees, so a prefix is not a smaller model.
        return Plan(
            params, params[TREES] if str(params["boosting_type"]).lower() == "dart" else params.pop(TREES)
        )

    def effort(self, plan: Plan) -> float:
        leaves, share = plan.params["num_leaves"], plan.params["colsample_bytree"]
        return float(
            plan.size * (leaves + 15 if is_count(leaves) else 1) * (share if isinstance(share, float) else 1)
        )

    def start(self, params: Params, data: FoldData, threads: int | None) -> Training:
        params = {name: value for name, value in params.items() if name not in (TREES, "importance_type")}
        classes = 0 if data.classes is None else len(data.classes)
        if classes > 2:
            params["num_class"] = classes
        params["objective"] = params["objective"] or {0: "regression", 1: "binary", 2: "binary"}.get(
            classes, "multiclass"
        )
        params["n_jobs"] = threads or (params["n_jobs"] if is_count(params["n_jobs"]) else core_budget(None))
        return _Training(params | {"metric": "None"}, data)

    @classmethod
    def load(cls, saved: bytes, classes: int) -> Predictor:
        return LightGBMOutput(saved, classes > 0)

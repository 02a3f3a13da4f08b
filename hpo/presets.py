"""The built-in spaces, written as space files would be."""

from __future__ import annotations

from typing import Any


def _ranges(*bounds: tuple[int, int, int]) -> list[Any]:
    return [{"range": list(low_high_step)} for low_high_step in bounds]


_PAPER_TREE = {
    "max_depth": [*_ranges((1, 10, 1), (11, 15, 1), (16, 20, 1)), None],
    "criterion": ["entropy", "gini"],
    "min_samples_split": _ranges((5, 25, 5), (30, 50, 5)),
    "min_samples_leaf": _ranges((5, 25, 5), (30, 50, 5)),
    # "auto" meant "sqrt". It stays a level so that arrays made for the paper's shape still fit.
    "max_features": ["auto", "sqrt", "log2", None],
}

# Table 1 of the paper on covering arrays for tuning malware detectors, in its order.
PAPER: dict[str, dict[str, Any]] = {
    "rf": {"n_estimators": _ranges((100, 300, 50), (350, 550, 50), (600, 800, 50)), **_PAPER_TREE},
    "dt": _PAPER_TREE,
    "lgbm": {
        "num_leaves": _ranges((20, 80, 20), (100, 160, 20)),
        "boosting_type": ["gbdt", "goss"],
        "subsample_for_bin": _ranges((1000, 5000, 1000), (6000, 10000, 1000), (11000, 15000, 1000)),
        "is_unbalance": [True, False],
        "max_depth": [1, 5, 10, 15, 20, 25],
    },
    "xgb": {
        "min_child_weight": [1, 2, 4, 6, 8, 10, 12, 14],
        "gamma": _ranges((1, 4, 1), (5, 8, 1)),
        "max_leaves": [2, 4, 6, 8, 10, 12],
        "reg_alpha": [0.01, 0.1, 0.2, 0.3, 0.4, 0.5],
        "max_depth": [1, 5, 10, 15, 20, 25],
    },
}

_BOOSTING = {
    "n_estimators": {"log_range": [10, 1000]},
    "learning_rate": {"log_uniform": [0.01, 0.3]},
    "subsample": {"uniform": [0.5, 1.0]},
    "colsample_bytree": {"uniform": [0.2, 1.0]},
    "reg_lambda": {"log_uniform": [0.001, 30.0]},
    "reg_alpha": {"log_uniform": [0.001, 10.0]},
}
_TREE = {
    "max_depth": {"log_range": [3, 64]},
    "min_samples_leaf": {"log_range": [1, 32]},
    "criterion": ["gini", "entropy"],
}

# Wide enough to hold a good model for most tables.
WIDE: dict[str, dict[str, Any]] = {
    "rf": {
        "n_estimators": {"log_range": [20, 400]},
        **_TREE,
        "max_features": {"log_uniform": [0.05, 1.0]},
        "max_samples": {"uniform": [0.3, 1.0]},
    },
    "dt": {
        **_TREE,
        "min_samples_leaf": {"log_range": [1, 128]},
        "min_samples_split": {"log_range": [2, 256]},
        "max_features": {"uniform": [0.3, 1.0]},
    },
    "lgbm": {
        **_BOOSTING,
        "num_leaves": {"log_range": [4, 256]},
        "min_child_samples": {"log_range": [2, 128]},
    },
    "xgb": {**_BOOSTING, "max_depth": {"range": [2, 12]}, "min_child_weight": {"log_uniform": [0.1, 32.0]}},
}

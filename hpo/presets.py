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

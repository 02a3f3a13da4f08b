"""What settings usually cost: for a value of each parameter, the loss above that of its best value, in percent.

The figures are rounded means over random settings on fifteen public tables; docs/benchmarks-tuning.md lists
them. They steer a search's first trials, and its own results soon outweigh them.
"""

from __future__ import annotations

from collections.abc import Mapping

Regrets = dict[str, Mapping[float, float]]  # By parameter, then by value. Others are interpolated.

_TYPICAL_ROWS = 6000
_FEW_FEATURES = 20  # Below this, a tree that lacks one of them is hurt by it.


def _scaled(regrets: dict[float, float], rows: int, power: float) -> dict[float, float]:
    """More rows bear larger trees."""
    return {value * (rows / _TYPICAL_ROWS) ** power: regret for value, regret in regrets.items()}


def _boosting(features: int) -> Regrets:
    few, many = {0.2: 20, 0.3: 11, 0.45: 4, 0.6: 1, 0.8: 0, 1: 0.5}, {0.2: 1.5, 0.45: 0, 0.6: 0.5, 1: 3}
    return {
        "learning_rate": {0.04: 0, 0.08: 0.3, 0.15: 1.3, 0.3: 4.2, 1: 20},
        "subsample": {0.1: 10, 0.5: 1.5, 0.65: 0.5, 0.8: 0, 0.9: 0, 1: 0.7},
        "colsample_bytree": few if features < _FEW_FEATURES else many,
        "reg_lambda": {0.001: 0.6, 0.05: 0.5, 0.5: 0, 2: 0, 8: 0.7, 30: 2, 300: 6},
        "reg_alpha": {0.1: 0, 0.4: 0.3, 1.5: 3, 4: 7, 30: 20},
    }


def lightgbm_regrets(rows: int, features: int) -> Regrets:
    return _boosting(features) | {
        "num_leaves": _scaled({2: 10, 4: 3.5, 8: 1.5, 16: 0.3, 32: 0, 64: 0.5, 256: 2.5}, rows, 0.35),
        "min_child_samples": {2: 0.5, 5: 0.2, 10: 0, 20: 0.2, 50: 2.5, 128: 6},
    }


def xgboost_regrets(rows: int, features: int) -> Regrets:
    return _boosting(features) | {
        "max_depth": _scaled({1: 10, 3: 1.5, 4: 0.6, 5: 0, 6: 0, 8: 0.4, 12: 1.4}, rows, 0.08),
        "min_child_weight": {0.3: 0, 1: 0.2, 3: 2, 10: 8, 32: 16},
    }


def forest_regrets(features: int) -> Regrets:
    few, many = {0.05: 25, 0.1: 18, 0.2: 8, 0.4: 1, 0.6: 0, 1: 1}, {0.05: 8, 0.1: 4, 0.2: 1, 0.35: 0, 1: 4}
    return {
        "max_depth": {3: 40, 6: 15, 10: 3, 16: 0.5, 24: 0},
        "min_samples_leaf": {1: 0, 2: 2, 3: 4, 7: 10, 32: 25},
        "max_features": few if features < _FEW_FEATURES else many,
        "max_samples": {0.3: 8, 0.5: 4, 0.75: 1, 1: 0},
    }

"""What LightGBM and XGBoost have in common."""

from .base import Fidelity, Priors
from .params import Params

TREES = "n_estimators"
BOOSTING = Fidelity(TREES, rate="learning_rate")
BOOSTING_SPACE: Params = {
    "n_estimators": {"log_range": [10, 3000]},
    "learning_rate": {"log_uniform": [0.01, 0.3]},
    "subsample": {"uniform": [0.5, 1.0]},
    "colsample_bytree": {"uniform": [0.2, 1.0]},
    "reg_lambda": {"log_uniform": [0.001, 30.0]},
    "reg_alpha": {"log_uniform": [0.001, 10.0]},
}

_TYPICAL_ROWS = 6000  # Of the tables behind the priors.
_FEW_FEATURES = 20  # Below this, a tree that lacks one of them is hurt by it.


def scaled_to_rows(regrets: dict[float, float], rows: int, power: float) -> dict[float, float]:
    """More rows bear larger trees."""
    return {value * (rows / _TYPICAL_ROWS) ** power: regret for value, regret in regrets.items()}


def boosting_priors(features: int) -> Priors:
    few, many = {0.2: 20, 0.3: 11, 0.45: 4, 0.6: 1, 0.8: 0, 1: 0.5}, {0.2: 1.5, 0.45: 0, 0.6: 0.5, 1: 3}
    return {
        "learning_rate": {0.04: 0, 0.08: 0.3, 0.15: 1.3, 0.3: 4.2, 1: 20},
        "subsample": {0.1: 10, 0.5: 1.5, 0.65: 0.5, 0.8: 0, 0.9: 0, 1: 0.7},
        "colsample_bytree": few if features < _FEW_FEATURES else many,
        "reg_lambda": {0.001: 0.6, 0.05: 0.5, 0.5: 0, 2: 0, 8: 0.7, 30: 2, 300: 6},
        "reg_alpha": {0.1: 0, 0.4: 0.3, 1.5: 3, 4: 7, 30: 20},
    }


def effective_limits(leaves: int, depth: int) -> tuple[int, int]:
    """Tighten a tree's limits to what each implies for the other; a depth of 0 or less is no limit."""
    depth = min(depth, leaves - 1) if depth > 0 else leaves - 1
    return min(leaves, 2 ** min(depth, 32)), depth

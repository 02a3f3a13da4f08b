"""Hyper-parameter tuning with covering arrays."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.comparison.comparing import compare as compare
    from .api.ensemble.training import train_ensemble as train_ensemble
    from .api.prediction import predict as predict
    from .api.sweeping import sweep as sweep
    from .api.tuning import tune as tune
    from .integration.optuna_sampler import CoveringArraySampler as CoveringArraySampler
    from .integration.search_cv import CoveringArraySearchCV as CoveringArraySearchCV
    from .report.page import write_report as write_report
    from .runs.store import read_run as read_run

# Imported on first use, so that `--help` does not wait for scikit-learn.
_MODULES = {
    "CoveringArraySampler": "integration.optuna_sampler",
    "CoveringArraySearchCV": "integration.search_cv",
    "compare": "api.comparison.comparing",
    "predict": "api.prediction",
    "read_run": "runs.store",
    "sweep": "api.sweeping",
    "train_ensemble": "api.ensemble.training",
    "tune": "api.tuning",
    "write_report": "report.page",
}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES.keys() - {"CoveringArraySampler"})  # It needs the `optuna` extra.

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)

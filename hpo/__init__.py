"""Hyper-parameter tuning with covering arrays."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .comparison.comparing import compare as compare
    from .ensemble.training import train_ensemble as train_ensemble
    from .prediction import predict as predict
    from .report.page import write_report as write_report
    from .sampler import CoveringArraySampler as CoveringArraySampler
    from .search_cv import CoveringArraySearchCV as CoveringArraySearchCV
    from .store import read_run as read_run
    from .sweeping import sweep as sweep
    from .tuning import tune as tune

# Imported on first use, so that `--help` does not wait for scikit-learn.
_MODULES = {
    "CoveringArraySampler": "sampler",
    "CoveringArraySearchCV": "search_cv",
    "compare": "comparison.comparing",
    "predict": "prediction",
    "read_run": "store",
    "sweep": "sweeping",
    "train_ensemble": "ensemble.training",
    "tune": "tuning",
    "write_report": "report.page",
}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES.keys() - {"CoveringArraySampler"})  # It needs the `optuna` extra.

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)

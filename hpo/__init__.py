"""Hyper-parameter tuning with covering arrays."""

from typing import TYPE_CHECKING

from cagen_py.support.lazy import lazy_getattr

if TYPE_CHECKING:
    from .api.comparison.comparing import compare as compare
    from .api.ensemble.training import train_ensemble as train_ensemble
    from .api.loading import load as load
    from .api.optimizing import optimize as optimize
    from .api.prediction import predict as predict
    from .api.sweeping import sweep as sweep
    from .api.tuning import tune as tune
    from .integration.optuna_sampler import CoveringArraySampler as CoveringArraySampler
    from .integration.search_cv import CoveringArraySearchCV as CoveringArraySearchCV
    from .report.page import write_report as write_report
    from .runs.store import read_run as read_run

_MODULES = {
    "CoveringArraySampler": "integration.optuna_sampler",
    "CoveringArraySearchCV": "integration.search_cv",
    "compare": "api.comparison.comparing",
    "load": "api.loading",
    "optimize": "api.optimizing",
    "predict": "api.prediction",
    "read_run": "runs.store",
    "sweep": "api.sweeping",
    "train_ensemble": "api.ensemble.training",
    "tune": "api.tuning",
    "write_report": "report.page",
}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES.keys() - {"CoveringArraySampler"})  # It needs the `optuna` extra.
    __getattr__ = lazy_getattr(__name__, _MODULES)

"""Hyper-parameter tuning with covering arrays."""

lazy from .api.comparison.comparing import compare
lazy from .api.ensemble.training import train_ensemble
lazy from .api.loading import load
lazy from .api.optimizing import optimize
lazy from .api.prediction import predict
lazy from .api.sweeping import sweep
lazy from .api.tuning import tune
lazy from .integration.optuna_sampler import CoveringArraySampler as CoveringArraySampler
lazy from .integration.search_cv import CoveringArraySearchCV
lazy from .report.page import write_report
lazy from .runs.store import read_run

# `CoveringArraySampler` needs the `optuna` extra, so neither `import *` nor `help` may reach for it.
__all__ = [
    "CoveringArraySearchCV",
    "compare",
    "load",
    "optimize",
    "predict",
    "read_run",
    "sweep",
    "train_ensemble",
    "tune",
    "write_report",
]


def __dir__() -> list[str]:
    return __all__

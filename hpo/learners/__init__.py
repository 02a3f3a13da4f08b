"""The learners. What is particular to one (parameter rules, shared binning, prefixes) is in its own file."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from cagen_py import InputError, suggestion

from .base import Builtin, Learner, Params

_BUILTIN = {
    "rf": ("trees", "Forest"),
    "dt": ("trees", "Tree"),
    "lgbm": ("lgbm", "LightGBM"),
    "xgb": ("xgb", "XGBoost"),
}
_BY_ESTIMATOR = {
    "RandomForest": "rf",
    "ExtraTrees": "rf",
    "DecisionTree": "dt",
    "LGBM": "lgbm",
    "XGB": "xgb",
}


def builtin(name: str) -> type[Builtin]:
    """Return the learner called `name`, importing only its own library."""
    if name not in _BUILTIN:
        raise InputError(f"unknown model {name!r}{suggestion(name, _BUILTIN)}")
    module, kind = _BUILTIN[name]
    found: type[Builtin] = getattr(import_module(f"{__name__}.{module}"), kind)
    return found


def learner_for(estimator: Any, samples: Sequence[Params], fit_params: Sequence[str]) -> Learner:
    """Return a learner that shares work between candidates like `samples`, if that changes no score."""
    kind = type(estimator)
    if kind.__module__ == "sklearn.pipeline" and kind.__name__ == "Pipeline":
        from .pipeline import pipeline_learner

        return pipeline_learner(estimator, samples, fit_params)
    name = _BY_ESTIMATOR.get(kind.__name__.removesuffix("Classifier").removesuffix("Regressor"))
    # A subclass, or a namesake from another library, may train differently.
    if (
        name
        and kind.__module__.split(".")[0] == builtin(name).library
        and set(fit_params) <= {"sample_weight"}
    ):
        learner = builtin(name)(estimator)
        if all(learner.obstacle(params) is None for params in samples):
            return learner
    return Learner(estimator)

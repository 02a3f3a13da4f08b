"""The learners. A learner's one file has its spaces, priors, fidelity, parameter rules and ways to share work."""

from importlib import import_module

from cagen_py.support.errors import InputError, suggestion

lazy from .base import Builtin

# By name: the module, the class, and the stems of the names of the estimators that it can stand in for.
LEARNERS = {
    "rf": ("trees", "Forest", ("RandomForest", "ExtraTrees")),
    "dt": ("trees", "Tree", ("DecisionTree",)),
    "lgbm": ("lgbm", "LightGBM", ("LGBM",)),
    "xgb": ("xgb", "XGBoost", ("XGB",)),
}


# These serve only in blends.
_MEMBERS = {"et": ("trees", "ExtraTrees", ()), "linear": ("linear", "Linear", ())}


def builtin(name: str) -> type[Builtin]:
    if name not in LEARNERS:
        raise InputError(f"unknown model {name!r}{suggestion(str(name), LEARNERS)}")
    return member(name)


def member(name: str) -> type[Builtin]:
    """Return the learner called `name`, importing only its own library."""
    module, kind, _ = (_MEMBERS | LEARNERS)[name]
    found: type[Builtin] = getattr(import_module(f"{__name__}.{module}"), kind)
    return found

"""Which learner can stand in for a user's estimator, and so share work without changing a score."""

from collections.abc import Sequence
from typing import Any

from . import LEARNERS, builtin
from .base import Builtin, Learner
from .params import Params
from .pipeline import PipelineLearner, divide


def learner_for(estimator: Any, samples: Sequence[Params], fit_params: Sequence[str]) -> Learner:
    """Return the learner for candidates like `samples`. A subclass or a namesake gets its own `fit`."""
    kind = type(estimator)
    if kind.__module__ == "sklearn.pipeline" and kind.__name__ == "Pipeline":
        return _for_pipeline(estimator, samples, fit_params)
    stem = kind.__name__.removesuffix("Classifier").removesuffix("Regressor")
    for name, (*_, stems) in LEARNERS.items():
        if stem in stems and kind.__module__.split(".")[0] == builtin(name).library:
            learner = builtin(name)(estimator)
            if set(fit_params) <= {"sample_weight"} and not any(map(learner.obstacle, samples)):
                return learner
    return Learner(estimator)


def _for_pipeline(pipeline: Any, samples: Sequence[Params], fit_params: Sequence[str]) -> Learner:
    name, last = pipeline.steps[-1]
    prefix = f"{name}__"
    earlier = {step for step, _ in pipeline.steps[:-1]}
    only_steps = all(
        key.startswith(prefix) or key.split("__")[0] in earlier for params in samples for key in params
    )
    if earlier and only_steps and not fit_params:
        inner = learner_for(last, [divide(params, prefix)[1] for params in samples], ())
        if isinstance(inner, Builtin):
            return PipelineLearner(pipeline, inner, prefix)
    return Learner(pipeline)

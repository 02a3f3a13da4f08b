"""A pipeline that ends in a tree learner: its earlier steps are fitted once for each of their settings."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from functools import wraps
from typing import Any

from . import learner_for
from .base import Builtin, FoldData, Learner, Output, Params, Plan, Predictor, Training
from .experience import Regrets


def pipeline_learner(pipeline: Any, samples: Sequence[Params], fit_params: Sequence[str]) -> Learner:
    name, last = pipeline.steps[-1]
    prefix = f"{name}__"
    earlier = {step for step, _ in pipeline.steps[:-1]}
    only_steps = all(
        key.startswith(prefix) or key.split("__")[0] in earlier for params in samples for key in params
    )
    if earlier and only_steps and not fit_params:
        inner = learner_for(last, [_divide(params, prefix)[1] for params in samples], ())
        if isinstance(inner, Builtin):
            return _Pipeline(pipeline, inner, prefix)
    return Learner(pipeline)


def _divide(params: Params, prefix: str) -> tuple[Params, Params]:
    """Return the settings of the earlier steps, and those of the last."""
    earlier = {name: value for name, value in params.items() if not name.startswith(prefix)}
    return earlier, {name.removeprefix(prefix): params[name] for name in params if name not in earlier}


def _transform(steps: Any, x: Any) -> Any:
    """Do what `Pipeline.predict` does. `Pipeline.transform` would refuse a last step that learns nothing."""
    for _, step in steps.steps:
        if step is not None and step != "passthrough":
            x = step.transform(x)
    return x


class _Training(Training):
    def __init__(self, inner: Training, steps: Any, data: FoldData) -> None:
        self.inner, self.steps, self.data = inner, steps, data

    def grow(self, size: int) -> None:
        self.inner.grow(size)

    def _behind_steps(self, method: Predictor) -> Predictor:
        @wraps(method)
        def predict(x: Any) -> Output:
            known = x is self.data.valid_x
            return method(self.inner.data.valid_x if known else _transform(self.steps, deepcopy(x)))

        return predict

    def model(self) -> Any:
        model = self.inner.model()
        for name in ("output", "decision_function"):
            if hasattr(model, name):
                setattr(model, name, self._behind_steps(getattr(model, name)))
        return model


class _Pipeline(Learner):
    shares = True

    def __init__(self, pipeline: Any, inner: Builtin, prefix: str) -> None:
        super().__init__(pipeline)
        self.inner, self.prefix = inner, prefix
        self.size_name = inner.size_name and prefix + inner.size_name
        self.rate_name = inner.rate_name and prefix + inner.rate_name

    def default(self, name: str) -> Any:
        is_last = name.startswith(self.prefix)
        return self.inner.default(name.removeprefix(self.prefix)) if is_last else super().default(name)

    def regrets(self, shape: tuple[int, int]) -> Regrets:
        return {self.prefix + name: known for name, known in self.inner.regrets(shape).items()}

    def plan(self, params: Params, rows: int) -> Plan:
        earlier, last = _divide(params, self.prefix)
        plan = self.inner.plan(last, rows)
        return Plan(earlier | {self.prefix + name: value for name, value in plan.params.items()}, plan.size)

    def effort(self, plan: Plan) -> float:
        return self.inner.effort(Plan(_divide(plan.params, self.prefix)[1], plan.size))

    def start(self, params: Params, data: FoldData, threads: int | None) -> Training:
        earlier, last = _divide(params, self.prefix)

        def transform() -> tuple[Any, FoldData]:
            steps = Learner(self.estimator[:-1]).start(earlier, data, threads).estimator
            train_x, valid_x = deepcopy((data.train_x, data.valid_x))  # A step may work in place.
            train_x = steps.fit_transform(train_x, data.train_y)
            return steps, FoldData(
                train_x, data.train_y, _transform(steps, valid_x), data.valid_y, data.classes
            )

        steps, transformed = data.reuse(earlier, transform)
        return _Training(self.inner.start(last, transformed, threads), steps, data)

"""A pipeline that ends in a tree learner: its earlier steps are fitted once for each of their settings."""

from copy import deepcopy
from functools import wraps
from typing import Any

from .base import Builtin, Fidelity, Learner, Plan, Priors, Training
from .fold_data import FoldData
from .params import Params
from .predictions import Output, Predictor


def divide(params: Params, prefix: str) -> tuple[Params, Params]:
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


class PipelineLearner(Learner):
    shares = True

    def __init__(self, pipeline: Any, inner: Builtin, prefix: str) -> None:
        super().__init__(pipeline)
        self.inner, self.prefix = inner, prefix
        if own := inner.fidelity:
            self.fidelity = Fidelity(prefix + own.name, own.rate and prefix + own.rate)

    def default(self, name: str) -> Any:
        is_last = name.startswith(self.prefix)
        return self.inner.default(name.removeprefix(self.prefix)) if is_last else super().default(name)

    def priors(self, shape: tuple[int, int]) -> Priors:
        return {self.prefix + name: known for name, known in self.inner.priors(shape).items()}

    def plan(self, params: Params, rows: int) -> Plan:
        earlier, last = divide(params, self.prefix)
        plan = self.inner.plan(last, rows)
        return Plan(earlier | {self.prefix + name: value for name, value in plan.params.items()}, plan.size)

    def effort(self, plan: Plan) -> float:
        return self.inner.effort(Plan(divide(plan.params, self.prefix)[1], plan.size))

    def start(self, params: Params, data: FoldData, threads: int | None) -> Training:
        earlier, last = divide(params, self.prefix)

        def transform() -> tuple[Any, FoldData]:
            steps = Learner(self.estimator[:-1]).start(earlier, data, threads).estimator
            train_x, valid_x = deepcopy((data.train_x, data.valid_x))  # A step may work in place.
            train_x = steps.fit_transform(train_x, data.train_y)
            return steps, FoldData(
                train_x, data.train_y, _transform(steps, valid_x), data.valid_y, data.classes
            )

        steps, transformed = data.reuse(earlier, transform)
        return _Training(self.inner.start(last, transformed, threads), steps, data)

"""scikit-learn's named metrics, as functions of labels and a model's output. Larger is always better."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer, get_scorer_names

from cagen_py.support.errors import InputError, option, suggestion

from ..data.target import Scale
from ..learners.fold_data import FoldData
from ..learners.predictions import Output, Predictions

Labels = NDArray[Any]

# These refuse the probabilities of a class that is absent from the labels.
_NEED_EVERY_CLASS = ("roc_auc", "neg_brier", "top_k", "d2_", "average_precision")


def _log_likelihood(labels: Labels, output: Output) -> float:
    tiny = np.finfo(output.dtype).eps
    return float(np.log(np.clip(output[np.arange(len(labels)), labels], tiny, 1 - tiny), dtype=float).mean())


def _squared_error(labels: Labels, output: Output) -> float:
    return float(np.square(labels - output.astype(float)).mean())


def _r2(labels: Labels, output: Output) -> float:
    error, variance = _squared_error(labels, output), float(labels.var())
    return 1 - error / variance if variance else float(not error)


def _roc_auc(labels: Labels, output: Output) -> float:
    negatives, positives = np.sort(output[labels == 0, 1]), np.sort(output[labels == 1, 1])
    if not (negatives.size and positives.size):
        return math.nan
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(below.mean() / (2 * len(negatives)))


# scikit-learn spends a millisecond checking its input, which adds up along a curve or a bootstrap.
_DIRECT: dict[str, Callable[[Labels, Output], float]] = {
    "accuracy": lambda labels, output: float((output.argmax(axis=1) == labels).mean()),
    "neg_log_loss": _log_likelihood,
    "roc_auc": _roc_auc,
    "r2": _r2,
    "neg_mean_squared_error": lambda labels, output: -_squared_error(labels, output),
    "neg_root_mean_squared_error": lambda labels, output: -math.sqrt(_squared_error(labels, output)),
    "neg_mean_absolute_error": lambda labels, output: -float(np.abs(labels - output.astype(float)).mean()),
}


def is_regression_metric(name: str) -> bool:
    words = ("_error", "_deviance", "r2", "explained_variance")
    return any(word in name for word in words)


def check_name(name: str) -> None:
    names = get_scorer_names()
    if name not in names:
        hint = suggestion(f"neg_{name}" if f"neg_{name}" in names else name, names)
        raise InputError(f"{option('metric')}: unknown metric {name!r}{hint}")


@dataclass(frozen=True)
class Metric:
    name: str
    classes: int  # Labels run from 0 to classes - 1; 0 for a regression.
    scale: Scale = field(default_factory=Scale)  # Of a fold's labels. Scores are in the target's own units.

    @classmethod
    def choose(cls, name: str | None, classes: int, labels: Labels) -> Metric:
        """Return the named metric, or scikit-learn's default, once it is known to suit these labels."""
        metric = cls(name or ("accuracy" if classes else "r2"), classes)
        check_name(metric.name)
        if is_regression_metric(metric.name) == bool(classes):
            raise InputError(
                f"{option('metric')} {metric.name} does not suit a {'classification' if classes else 'regression'}"
            )
        sample = np.arange(classes).repeat(2) if classes else np.array([labels.min(), labels.max()])
        try:
            metric._by_scorer(sample, np.eye(classes)[sample] if classes else np.full(2, sample[1]))
        except (ValueError, TypeError) as error:
            others = [other for other in get_scorer_names() if other.startswith(f"{metric.name}_")]
            hint = f"try {others[0]}" if classes > 2 and others else str(error)
            raise InputError(f"{option('metric')} {metric.name} does not suit this target: {hint}") from None
        return metric

    def of(self, labels: Labels, output: Output) -> float:
        return _DIRECT.get(self.name, self._by_scorer)(labels, output)

    def _by_scorer(self, labels: Labels, output: Output) -> float:
        classes = np.arange(self.classes) if self.classes else None
        if self.classes > 2 and self.name.startswith(_NEED_EVERY_CLASS) and len(set(labels)) < self.classes:
            classes = np.unique(labels)
            output = output[:, classes].astype(float) + 1e-15
            output /= output.sum(axis=1, keepdims=True)
        with warnings.catch_warnings(action="ignore"):
            return float(get_scorer(self.name)(Predictions(lambda _: output, classes), None, labels))

    def __call__(self, model: Predictions, data: FoldData, fold: int) -> dict[str, float]:
        return {self.name: self.of(*map(self.scale.undo, (data.valid_y, model.output(data.valid_x))))}

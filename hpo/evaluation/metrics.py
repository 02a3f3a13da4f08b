"""scikit-learn's named metrics, as functions of labels and a model's output. Larger is always better."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer, get_scorer_names

from cagen_py.support.errors import InputError, option, suggestion

from ..learners.mixing import LEAST_PROBABILITY
from ..learners.predictions import Output, Predictions
from .label_metrics import LABEL_METRICS, ClassCounts

Labels = NDArray[Any]
Weights = NDArray[np.float64] | None

# These refuse the probabilities of a class that is absent from the labels.
_NEED_EVERY_CLASS = ("roc_auc", "neg_brier", "top_k", "d2_", "average_precision")
_DETECTION = "detection@"
_REACH = 2  # Times the rate. The detection at one false-positive rate alone would be too noisy to rank on.


def row_losses(labels: Labels, output: Output) -> NDArray[np.float64]:
    """Return each row's log loss or squared error."""
    if output.ndim == 1:
        return np.asarray(np.square(output - labels, dtype=np.float64))
    return np.asarray(-np.log(output[np.arange(len(labels)), labels] + LEAST_PROBABILITY, dtype=np.float64))


def _mean(values: NDArray[Any], weights: Weights) -> float:
    return float(values.mean() if weights is None else values @ weights / weights.sum())


def _log_likelihood(labels: Labels, output: Output, weights: Weights) -> float:
    tiny = np.finfo(output.dtype).eps
    return _mean(
        np.log(np.clip(output[np.arange(len(labels)), labels], tiny, 1 - tiny), dtype=float), weights
    )


def _squared_error(labels: Labels, output: Output, weights: Weights) -> float:
    return _mean(np.square(labels - output.astype(float)), weights)


def _r2(labels: Labels, output: Output, weights: Weights) -> float:
    error = _squared_error(labels, output, weights)
    variance = _mean(np.square(labels - _mean(labels, weights)), weights)
    return 1 - error / variance if variance else float(not error)


def _roc_auc(labels: Labels, output: Output, weights: Weights) -> float:
    if weights is not None:
        return _mean_detection(labels, output, weights, 1)
    negatives, positives = np.sort(output[labels == 0, 1]), np.sort(output[labels == 1, 1])
    if not (negatives.size and positives.size):
        return math.nan
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(below.mean() / (2 * len(negatives)))


def _mean_detection(labels: Labels, output: Output, weights: Weights, reach: float) -> float:
    """Return the mean height of the ROC curve over false-positive rates from 0 to `reach`."""
    steps = np.unique(-output[:, 1], return_inverse=True)[1]  # Rows with equal scores pass together.
    weights = np.ones(len(labels)) if weights is None else weights
    false, true = (np.bincount(steps, weights * (labels == one)) for one in (0, 1))
    if not (false.any() and true.any()):
        return math.nan
    false, true = false / false.sum(), true / true.sum()
    widths = np.clip(reach - (false.cumsum() - false), 0, false)
    rises = true * widths / np.where(false > 0, false, 1)
    return float(widths @ (true.cumsum() - true + rises / 2) / reach)


# scikit-learn spends a millisecond checking its input, which adds up along a curve or a bootstrap.
_DIRECT: dict[str, Callable[[Labels, Output, Weights], float]] = {
    "accuracy": lambda labels, output, weights: _mean(output.argmax(axis=1) == labels, weights),
    "neg_log_loss": _log_likelihood,
    "roc_auc": _roc_auc,
    "r2": _r2,
    "neg_mean_squared_error": lambda *given: -_squared_error(*given),
    "neg_root_mean_squared_error": lambda *given: -math.sqrt(_squared_error(*given)),
    "neg_mean_absolute_error": lambda labels, output, weights: -_mean(np.abs(labels - output), weights),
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
    rate: float | None = None  # Of false positives, for the one metric that is not scikit-learn's.

    @classmethod
    def detection(cls, rate: float) -> Metric:
        return cls(f"{_DETECTION}{rate:g}", 2, rate)

    @classmethod
    def choose(cls, name: str | None, classes: int, labels: Labels, weighted: bool = False) -> Metric:
        """Return the named metric, or scikit-learn's default, once it is known to suit these labels."""
        metric = cls(name or ("accuracy" if classes else "r2"), classes)
        check_name(metric.name)
        if is_regression_metric(metric.name) == bool(classes):
            raise InputError(
                f"{option('metric')} {metric.name} does not suit a {'classification' if classes else 'regression'}"
            )
        sample = np.arange(classes).repeat(2) if classes else np.array([labels.min(), labels.max()])
        try:
            output = np.eye(classes)[sample] if classes else np.full(2, sample[1])
            metric._by_scorer(sample, output, np.ones(len(sample)) if weighted else None)
        except (ValueError, TypeError) as error:
            suited = "this target" + " with weights" * weighted
            others = [other for other in get_scorer_names() if other.startswith(f"{metric.name}_")]
            hint = f"try {others[0]}" if classes > 2 and others else str(error)
            raise InputError(f"{option('metric')} {metric.name} does not suit {suited}: {hint}") from None
        return metric

    def of(self, labels: Labels, output: Output, weights: Weights = None) -> float:
        if self.rate is not None:
            return _mean_detection(labels, output, weights, min(1, _REACH * self.rate))
        if counting := LABEL_METRICS.get(self.name):
            return counting(ClassCounts.of(labels, output, weights))
        return _DIRECT.get(self.name, self._by_scorer)(labels, output, weights)

    def _by_scorer(self, labels: Labels, output: Output, weights: Weights = None) -> float:
        classes = np.arange(self.classes) if self.classes else None
        if self.classes > 2 and self.name.startswith(_NEED_EVERY_CLASS) and len(set(labels)) < self.classes:
            classes = np.unique(labels)
            output = output[:, classes].astype(float) + 1e-15
            output /= output.sum(axis=1, keepdims=True)
        weighted = {} if weights is None else {"sample_weight": weights}
        with warnings.catch_warnings(action="ignore"):
            return float(
                get_scorer(self.name)(Predictions(lambda _: output, classes), None, labels, **weighted)
            )

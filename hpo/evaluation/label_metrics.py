"""The metrics that only count labels, by scikit-learn's names and with its arithmetic."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..learners.predictions import Output

Floats = NDArray[np.float64]


class ClassCounts(NamedTuple):
    """For each class, the weight of its right predictions, of all its predictions, and of its rows."""

    right: Floats
    predicted: Floats
    true: Floats

    @classmethod
    def of(cls, labels: NDArray[Any], output: Output, weights: Floats | None) -> ClassCounts:
        chosen, classes = output.argmax(axis=1), output.shape[1]
        weights = np.ones(len(labels)) if weights is None else weights
        counted = (labels, weights * (chosen == labels)), (chosen, weights), (labels, weights)
        return cls(*(np.bincount(codes, own, classes).astype(float) for codes, own in counted))


def _shares(parts: Floats, wholes: Floats) -> Floats:
    return parts / np.where(wholes > 0, wholes, 1)


_RATES: dict[str, Callable[[ClassCounts], Floats]] = {
    "precision": lambda counts: _shares(counts.right, counts.predicted),
    "recall": lambda counts: _shares(counts.right, counts.true),
    "f1": lambda counts: _shares(2 * counts.right, counts.true + counts.predicted),
    "jaccard": lambda counts: _shares(counts.right, counts.true + counts.predicted - counts.right),
}


def _averaged(rate: Callable[[ClassCounts], Floats], average: str, counts: ClassCounts) -> float:
    if average == "_micro":
        return float(rate(ClassCounts(*np.sum(counts, axis=1, keepdims=True)))[0])
    if not average:
        return float(rate(counts)[1])
    present = counts.true + counts.predicted > 0
    weights = counts.true[present] if average == "_weighted" else None
    return float(np.average(rate(counts)[present], weights=weights))


def _matthews(counts: ClassCounts) -> float:
    right, predicted, true = counts
    if min(np.count_nonzero(predicted), np.count_nonzero(true)) < 2:
        return 0.0
    total = predicted.sum()
    spread = (total**2 - predicted @ predicted) * (total**2 - true @ true)
    return float((right.sum() * total - true @ predicted) / math.sqrt(spread)) if spread > 0 else 0.0


LABEL_METRICS: dict[str, Callable[[ClassCounts], float]] = {
    "balanced_accuracy": lambda counts: float(_RATES["recall"](counts)[counts.true > 0].mean()),
    "matthews_corrcoef": _matthews,
    **{
        name + average: partial(_averaged, rate, average)
        for name, rate in _RATES.items()
        for average in ("", "_micro", "_macro", "_weighted")
    },
}

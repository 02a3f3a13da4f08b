"""The paper's measures of one model on the test split."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..evaluation.metrics import Labels, Metric
from ..learners.predictions import Output
from .assessment import binary_scores, confusion_matrix, finite


def scores(labels: Labels, output: Output, classes: int) -> dict[str, Any]:
    """Precision, recall and F1 are the positive class's or, with more classes, the mean of those present."""
    if not classes:
        names = {"r2": "r2", "rmse": "neg_root_mean_squared_error", "mae": "neg_mean_absolute_error"}
        found = {short: Metric(name, 0).of(labels, output) for short, name in names.items()}
        return {short: finite(value if short == "r2" else -value) for short, value in found.items()}
    matrix = confusion_matrix(labels, output.argmax(axis=1), classes)
    counts = np.array(matrix)
    rates = binary_scores(matrix) if classes == 2 else {}
    if classes > 2:
        right, predicted, true = counts.diagonal(), counts.sum(axis=0), counts.sum(axis=1)
        wholes = {"precision": predicted, "recall": true, "f1": (predicted + true) / 2}
        rates = {
            name: float((right / np.maximum(whole, 0.5))[predicted + true > 0].mean())
            for name, whole in wholes.items()
        }
    return {"accuracy": float(counts.trace() / counts.sum()), **rates, "confusion_matrix": matrix}

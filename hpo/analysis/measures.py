"""The paper's measures of one model on the test split."""

from typing import Any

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
    rates = binary_scores(matrix) if classes == 2 else {}
    if classes > 2:
        rates = {
            name: Metric(f"{name}_macro", classes).of(labels, output)
            for name in ("precision", "recall", "f1")
        }
    return {"accuracy": Metric("accuracy", classes).of(labels, output), **rates, "confusion_matrix": matrix}

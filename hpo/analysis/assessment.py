"""What the test split says of a model: intervals and the confusion matrix."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.preparation import Rows
from ..evaluation.metrics import Labels
from ..evaluation.scoring import Scoring
from ..learners.predictions import Output

_RESAMPLES = 400
_MAX_RESAMPLED_GROUPS = 10_000
_Z = 1.96


def finite(value: float) -> float | None:
    """JSON has no NaN."""
    return float(value) if math.isfinite(value) else None


def intervals(
    metric: Scoring, rows: Rows, output: Output, baseline: Output, groups: NDArray[np.int64], seed: int
) -> tuple[list[float] | None, list[float] | None]:
    """Return 95% intervals for a model's score and for its gain over a baseline, resampling groups."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    drawn = min(len(sizes), _MAX_RESAMPLED_GROUPS)
    rng = np.random.default_rng(seed)

    def score_and_gain(places: Any) -> tuple[float, float]:
        score = metric.on(rows[places], output[places])
        return score, 0.0 if baseline is output else score - metric.on(rows[places], baseline[places])

    samples = []
    for _ in range(_RESAMPLES):
        picked = rng.integers(len(sizes), size=drawn)
        ends = np.cumsum(sizes[picked])
        shifts = np.repeat(starts[picked] - ends + sizes[picked], sizes[picked])  # To each group's own rows.
        samples.append(score_and_gain(order[shifts + np.arange(ends[-1])]))
    usable = np.array([sample for sample in samples if math.isfinite(sum(sample))])
    if len(usable) < _RESAMPLES / 2 or len(sizes) < 2:
        return None, None
    whole = np.array(score_and_gain(slice(None)))
    # A smaller resample strays further than a whole one would, by the square root of their ratio.
    bounds = whole + (np.quantile(usable, [0.025, 0.975], axis=0) - whole) * math.sqrt(drawn / len(sizes))
    low, high = bounds[:, 0]
    if metric.name == "accuracy":  # With few or no errors to resample, the bootstrap is too sure.
        weights = metric.weights_of(rows)
        wilson = _wilson(
            whole[0], len(rows) if weights is None else float(weights.sum() ** 2 / (weights @ weights))
        )
        low, high = min(low, wilson[0]), max(high, wilson[1])
    return [float(low), float(high)], bounds[:, 1].tolist()


def _wilson(share: float, count: float) -> tuple[float, float]:
    pull = _Z * _Z / count
    reach = _Z * math.sqrt(share * (1 - share) / count + pull / (4 * count))
    low, high = ((share + pull / 2 + side) / (1 + pull) for side in (-reach, reach))
    return max(0.0, low), min(1.0, high)


def confusion_matrix(labels: Labels, predicted: Labels, classes: int) -> list[list[int]]:
    """Rows are true classes, columns predicted ones."""
    counts = np.bincount(labels.astype(np.int64) * classes + predicted, minlength=classes * classes)
    return list(counts.reshape(classes, classes).tolist())


def binary_scores(matrix: list[list[int]]) -> dict[str, float | None]:
    (_, false_alarms), (missed, found) = matrix
    return {
        "precision": _ratio(found, found + false_alarms),
        "recall": _ratio(found, found + missed),
        "f1": _ratio(2 * found, 2 * found + false_alarms + missed),
    }


def error_rates(matrix: list[list[int]]) -> dict[str, Any]:
    (passed, false_alarms), (missed, found) = matrix
    return {
        "test_fpr": _ratio(false_alarms, passed + false_alarms),
        "test_detection": _ratio(found, found + missed),
        "test_negatives": passed + false_alarms,
        "test_positives": found + missed,
    }


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None

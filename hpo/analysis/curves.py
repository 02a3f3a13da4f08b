"""What a model's outputs for the test rows show, in few enough numbers to keep in the summary."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv
from sklearn.metrics import roc_curve

from ..evaluation.metrics import Labels
from ..learners.predictions import Output

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# Fixed in advance: at a threshold that the test rows chose, their rates would flatter the model.
THRESHOLDS = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999)
MOST_CURVES = 8  # Of more than two classes, the commonest get one each.
_POINTS = 120  # Of a curve.
_BINS = 10


def describe_outputs(labels: Labels, output: Output, weights: Floats | None = None) -> dict[str, Any]:
    """Return "curves", "thresholds" and "calibration". Rates follow the weights, and counts are of rows."""
    found: dict[str, Any] = {"weighted": weights is not None, "curves": [], "thresholds": []}
    weights = np.ones(len(labels)) if weights is None else weights.astype(float)
    labels, output, weights = (one[weights > 0] for one in (labels, output, weights))
    if output.ndim == 1:
        bins = np.searchsorted(np.sort(output), output) * _BINS // len(output)  # Equal values share one.
        return found | {"calibration": _calibration(bins, output, labels, weights)}
    counts = np.bincount(labels.astype(np.intp), minlength=output.shape[1])
    is_binary = len(counts) == 2
    shown = [1] if is_binary else sorted(np.argsort(-counts, kind="stable")[:MOST_CURVES].tolist())
    found["curves"] = [
        {"class": code} | _curve(labels == code, output[:, code], weights)
        for code in shown
        if 0 < counts[code] < len(labels)
    ]
    if is_binary and found["curves"]:
        found["thresholds"] = [_rates(cut, labels == 1, output[:, 1], weights) for cut in THRESHOLDS]
    said, came_true = (
        (output[:, 1], labels == 1) if is_binary else (output.max(axis=1), output.argmax(axis=1) == labels)
    )
    bins = np.minimum((said * _BINS).astype(int), _BINS - 1)
    return found | {"calibration": _calibration(bins, said, came_true, weights)}


def _rounded(values: Iterable[float]) -> list[float]:
    return [float(f"{value:.5g}") for value in values]


def _curve(is_positive: Flags, scores: Output, weights: Floats) -> dict[str, Any]:
    """Return one class against the rest, from the highest threshold to the lowest."""
    fpr, detection, _ = roc_curve(is_positive, scores, sample_weight=weights, drop_intermediate=False)
    share = float(np.average(is_positive, weights=weights))
    precision = share * detection[1:] / (share * detection[1:] + (1 - share) * fpr[1:])
    precision = np.append(precision[0], precision)  # Where nothing is flagged, it has no value of its own.
    # Points are evenly spaced along all that is drawn, low rates on a log scale among it.
    magnified = np.log(np.maximum(fpr, fpr[fpr > 0][0] / 2))
    steps = np.abs(np.diff([fpr, detection, precision, magnified / magnified[0]])).sum(axis=0)
    way = np.append(0, steps.cumsum())
    after = np.searchsorted(way, np.linspace(0, way[-1], _POINTS // 2))
    kept = np.union1d(np.maximum(after - 1, 0), [*after, len(way) - 1])  # Both ends of a jump.
    return {
        "share": share,
        "roc_auc": float(np.diff(fpr) @ (detection[1:] + detection[:-1]) / 2),
        "average_precision": float(np.diff(detection) @ precision[1:]),
        "fpr": _rounded(fpr[kept]),
        "detection": _rounded(detection[kept]),
        "precision": _rounded(precision[kept]),
    }


def _rates(threshold: float, is_positive: Flags, scores: Output, weights: Floats) -> dict[str, Any]:
    flagged = scores.astype(float) > threshold

    def share(of: Flags, among: Flags) -> float | None:
        return float(np.average(of[among], weights=weights[among])) if among.any() else None

    return {
        "threshold": threshold,
        "false_positives": int((flagged & ~is_positive).sum()),
        "detected": int((flagged & is_positive).sum()),
        "fpr": share(flagged, ~is_positive),
        "detection": share(flagged, is_positive),
        "precision": share(is_positive, flagged),
    }


def _calibration(
    bins: NDArray[Any], predicted: Output, observed: NDArray[Any], weights: Floats
) -> list[dict[str, Any]]:
    """Return each bin's mean prediction and outcome. A share of flags gets Jeffreys' 95% interval."""
    found = []
    for number in np.unique(bins):
        own = weights[rows := bins == number]
        said, seen = (float(np.average(one[rows], weights=own)) for one in (predicted, observed))
        point: dict[str, Any] = {"rows": len(own), "predicted": said, "observed": seen}
        if observed.dtype == bool:
            worth = own.sum() ** 2 / (own @ own)  # So many rows of equal weight would tell as much.
            low, high = betaincinv(worth * seen + 0.5, worth * (1 - seen) + 0.5, [0.025, 0.975])
            point["interval"] = _rounded([min(low, seen), max(high, seen)])
        found.append(point)
    return found

"""Choosing a blend on out-of-fold predictions, by greedy selection (Caruana and others, 2004)."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from ..evaluation.metrics import Labels, Weights, row_losses
from ..learners.mixing import LEAST_PROBABILITY, mix
from ..learners.predictions import Output

_STEPS = 20  # So weights are in twentieths. Finer ones fit the validation rows' luck.
_MOST_MEMBERS = 8  # Each is refitted, and takes time for every prediction.
_POWERS = 0.7, 1.6
_POWER_PRIOR = 40  # It keeps a few rows without an error from making the blend too sure.


def choose_weights(
    labels: Labels, outputs: Sequence[Output], score: Callable[[Output], float], row_weights: Weights = None
) -> dict[int, float]:
    """Return the members' places and weights. Each step adds what lowers the loss most; `score` picks a step."""
    classifies = outputs[0].ndim == 2
    # All that the loss needs of each row: its own class's probability, or its error.
    parts = np.array(
        [one[np.arange(len(labels)), labels] if classifies else one - labels for one in outputs], float
    )
    counts, total, steps = Counter[int](), np.zeros(len(labels)), []
    for step in range(1, _STEPS + 1):
        allowed = sorted(counts) if len(counts) == _MOST_MEMBERS else list(range(len(parts)))
        means = (total + parts[allowed]) / step
        losses = np.average(
            -np.log(means + LEAST_PROBABILITY) if classifies else np.square(means), 1, row_weights
        )
        counts[best := allowed[int(losses.argmin())]] += 1
        total += parts[best]
        steps.append((float(losses.min()), {place: count / step for place, count in counts.most_common()}))
    ranked = [weights for _, weights in sorted(steps, key=lambda step: step[0])][: _STEPS // 4]
    ranked += [{place: 1.0} for place in range(len(outputs))]  # By another metric, one model may be better.
    return max(
        ranked, key=lambda weights: score(mix((outputs[place] for place in weights), [*weights.values()]))
    )


def choose_power(labels: Labels, mean: Output, row_weights: Weights = None) -> float:
    if mean.ndim == 1:
        return 1.0

    def loss(power: float) -> float:
        mean_loss = float(np.average(row_losses(labels, mix([mean], [1], power)), weights=row_weights))
        return len(labels) * mean_loss + _POWER_PRIOR * math.log(power) ** 2

    found = minimize_scalar(loss, bounds=_POWERS, options={"xatol": 0.01})
    return round(float(found.x), 2)

"""A blend's output, from those of its members."""

from collections.abc import Iterable, Sequence

import numpy as np

from .predictions import Output

LEAST_PROBABILITY = 1e-7  # A forest rules classes out, which one unlucky row would punish without end.


def mix(outputs: Iterable[Output], weights: Sequence[float], power: float = 1.0) -> Output:
    """Return the weighted mean. Probabilities are raised to a power, as a mean of models is seldom sure enough."""
    mean = np.asarray(
        sum(weight * output.astype(np.float64) for weight, output in zip(weights, outputs, strict=True))
    )
    mean /= sum(weights)
    if mean.ndim == 1:
        return mean
    mean = (mean + LEAST_PROBABILITY) ** power
    return np.asarray(mean / mean.sum(axis=1, keepdims=True))

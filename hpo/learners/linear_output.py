"""What a linear or kernel model makes of rows. The model is only arrays, so it is saved as those."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ..data.preparation import Matrix, as_float32
from .predictions import Output, Predictor

Arrays = dict[str, Any]  # A whole model.

_BLOCK_ROWS = 1024
_LEAST_SHARE = 0.01  # A least-squares estimate of a probability may be zero or less.


def scaled_columns(model: Arrays, x: Matrix) -> Matrix:
    """Return numbers with their tails drawn in, and indicators of categories and gaps."""
    with np.errstate(over="ignore"):
        numbers = as_float32((x[:, model["numbers"]] - model["centre"]) / model["spread"])
    numbers[np.isnan(numbers)] = 0
    codes = x[:, model["marks"][:, 0]]
    marked = np.where(np.isnan(codes), -1, codes) == model["marks"][:, 1]
    return np.asarray((np.hstack((np.arcsinh(numbers), marked)) - model["mean"]) * model["scale"])


def distances(rows: NDArray[Any], landmarks: NDArray[Any], norms: NDArray[Any] | None = None) -> NDArray[Any]:
    """`norms` are the landmarks' squared lengths."""
    norms = np.square(landmarks).sum(axis=1) if norms is None else norms
    squares = np.square(rows).sum(axis=1)[:, None] - 2 * rows @ landmarks.T + norms
    return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares))


def likeness(model: Arrays, rows: NDArray[Any]) -> NDArray[np.float64]:
    """Return the Matern 3/2 kernel between these rows and the landmarks."""
    apart = distances(rows, model["landmarks"], model.get("norms")) / model["length"]
    return np.asarray((1 + apart) * np.exp(-apart), np.float64)


def calibration_terms(shares: Output, prior: Output) -> Output:
    """Return what a kernel's least-squares estimates of the classes' shares are calibrated from."""
    return np.stack(
        np.broadcast_arrays(shares, np.log(np.maximum(shares, _LEAST_SHARE)), np.log(prior)), axis=-1
    )


def linear_predictor(model: Arrays) -> Predictor:
    """It sums in 64 bits. BLAS rounds a row by its place in a batch, and a kernel's weights magnify that."""
    if "landmarks" in model:
        landmarks = model["landmarks"].astype(np.float64)
        model = model | {"landmarks": landmarks, "norms": np.square(landmarks).sum(axis=1)}
    return partial(_output, model)


def _output(model: Arrays, x: Matrix) -> Output:
    starts = range(0, len(x), _BLOCK_ROWS)
    blocks = (scaled_columns(model, x[start : start + _BLOCK_ROWS]).astype(np.float64) for start in starts)
    features = (likeness(model, block) if "landmarks" in model else block for block in blocks)
    scores = np.concatenate([block @ model["weights"] for block in features]) + model["intercept"]
    if "calibration" in model:
        scores = calibration_terms(scores, model["intercept"]) @ model["calibration"]
    return np.asarray(scores[:, 0] if scores.shape[1] == 1 else softmax(scores, axis=1))

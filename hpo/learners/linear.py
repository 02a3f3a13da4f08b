"""Linear models, on a table's scaled columns or on each row's likeness to some landmark rows.

The second is kernel ridge regression in Nystroem's approximation. Both are smooth where trees are steps, so a
blend gains from them even where they score worse alone.
"""

import io
import math
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, clone
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.linear_model import LogisticRegression, Ridge

from ..executors.base import checkpoint
from .base import Builtin, Training
from .derived import probe
from .fold_data import FoldData
from .linear_output import Arrays, calibration_terms, distances, likeness, linear_predictor, scaled_columns
from .params import Params
from .predictions import Output, Predictions, Predictor

_MOST_INDICATORS = 48  # For the commonest categories of a column.
_MOST_CELLS = 40_000_000  # A plain model on a larger table learns from a sample of the rows.
_STEP_CELLS, _STEPS = 2e9, (25, 200)  # Its steps are fewer on a large one.
_MOST_LANDMARKS, _LANDMARKS_POWER = 3000, 2.3  # A kernel's cost grows by this power of them.
_BLOCK_ROWS = 4096
_SAMPLED_ROWS = 5000  # For medians and spreads, and to choose a kernel's penalty.
_SLOPE_ROWS, _KERNEL_SLOPE_ROWS = 500, 200  # Pairs, on which importances are taken.
_PENALTIES = (1e-3, 1e-2, 0.1, 1.0, 10.0)
_JITTER = 1e-8  # Landmarks that are alike would make the system singular.
_LEAST_SPREAD = 0.25  # So that a rare flag is not blown up into an outlier.


def _fit_columns(data: FoldData, weighted: bool) -> Arrays:
    x = data.train_x[:: len(data.train_y) // _SAMPLED_ROWS + 1].astype(np.float64)
    ordered, filled = np.sort(x, axis=0), np.maximum((x == x).sum(axis=0), 1)
    low, centre, high = (
        np.nan_to_num(ordered[(share * filled).astype(int), range(x.shape[1])]) for share in (0.1, 0.5, 0.9)
    )
    apart = np.nan_to_num(np.abs(x - centre))
    spread = np.where(
        high > low, (high - low) / 2, apart.sum(axis=0) / np.maximum((apart > 0).sum(axis=0), 1)
    )
    numbers = [n for n in range(x.shape[1]) if spread[n] and n not in data.categories]
    # Each is a column, and the category to mark. Minus one marks a gap.
    marks = [(n, -1) for n in numbers if filled[n] < len(x)]
    for column in data.categories:
        counts = np.bincount(x[:, column][x[:, column] >= 0].astype(int), minlength=1)
        marks += [
            (column, code) for code in np.argsort(-counts, kind="stable")[:_MOST_INDICATORS] if counts[code]
        ]
    model = {"numbers": np.array(numbers, int), "centre": centre[numbers], "spread": spread[numbers]}
    model |= {"marks": np.array(marks, int).reshape(-1, 2), "scale": np.float32(1), "mean": np.float32(0)}
    plain = scaled_columns(model, x)
    scale = np.append(
        1 / np.maximum(plain[:, : len(numbers)].std(axis=0), _LEAST_SPREAD), np.ones(len(marks))
    )
    if weighted:
        gains = probe(data).feature_importance("gain") + 1e-9
        scale *= (gains / gains.mean())[[*numbers, *(column for column, _ in marks)]] ** 0.3
    return model | {"scale": scale.astype(np.float32), "mean": plain.mean(axis=0)}


def _row_weights(data: FoldData) -> Output:
    return np.asarray(data.fit_params.get("sample_weight", np.ones(len(data.train_y))))


def _fit_plain(model: Arrays, data: FoldData, penalty: float) -> Arrays:
    rows = slice(None, None, len(data.train_y) * len(model["mean"]) // _MOST_CELLS + 1)
    x, y = scaled_columns(model, data.train_x[rows]), data.train_y[rows]
    counts = _row_weights(data)[rows]
    if data.classes is None:
        ridge = Ridge(penalty).fit(x.astype(np.float64), y, counts)
        return {"weights": ridge.coef_[:, None], "intercept": np.array([ridge.intercept_])}
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.linear_model._logistic")
    fitted = LogisticRegression(alpha=penalty, max_iter=int(np.clip(_STEP_CELLS / x.size, *_STEPS)))
    fitted.fit(x, y, counts)
    # A class that the rows lack stays unlikely. Of two, scikit-learn scores only the second.
    weights, intercept = (
        np.zeros((x.shape[1], len(data.classes))),
        np.full(len(data.classes), -math.log(len(y)) - 5),
    )
    intercept[fitted.classes_] = 0
    scored = fitted.classes_[-len(fitted.coef_) :]
    weights[:, scored], intercept[scored] = fitted.coef_.T, fitted.intercept_
    return {"weights": weights, "intercept": intercept}


def _fit_kernel(model: Arrays, data: FoldData, count: int, length: float, seed: int) -> Arrays:
    assert data.inner is not None
    x, labels, rng = data.train_x, data.train_y, np.random.default_rng(seed)
    landmarks = scaled_columns(model, x[rng.permutation(len(x))[:count]])
    typical = np.median(distances(landmarks[:200], landmarks[:200])) or 1
    model = model | {"landmarks": landmarks, "length": np.float32(length * typical)}
    targets = labels[:, None] * 1.0 if data.classes is None else (labels[:, None] == data.classes) * 1.0
    counts = _row_weights(data)[:, None]
    mean = np.average(targets, 0, counts[:, 0]) + (0 if data.classes is None else 1e-6)
    is_held = data.inner.part == data.inner.part.max()  # The penalty and the calibration are chosen on these.
    grams, moments = np.zeros((2, len(landmarks), len(landmarks))), np.zeros((2, len(landmarks), len(mean)))
    for side, rows in enumerate((np.flatnonzero(~is_held), held := np.flatnonzero(is_held))):
        for block in (rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS)):
            checkpoint()
            features = likeness(model, scaled_columns(model, x[block]))
            features *= (roots := np.sqrt(counts[block]))
            grams[side] += features.T @ features
            moments[side] += features.T @ (roots * (targets[block] - mean))
    among = likeness(model, landmarks) + 1e-4 * np.eye(len(landmarks))  # Beyond float32's rounding.

    def solve(gram: Output, moment: Output, penalty: float) -> Output:
        system = gram + penalty * among + _JITTER * len(x) * np.eye(len(among))
        return np.asarray(cho_solve(cho_factor(system, overwrite_a=True, check_finite=False), moment))

    held = held[:: len(held) // _SAMPLED_ROWS + 1]
    features = likeness(model, scaled_columns(model, x[held]))
    tried = {penalty: features @ solve(grams[0], moments[0], penalty) + mean for penalty in _PENALTIES}
    best = min(tried, key=lambda penalty: (counts[held] * np.square(tried[penalty] - targets[held])).sum())
    model |= {"weights": solve(grams.sum(axis=0), moments.sum(axis=0), best), "intercept": mean}
    if data.classes is not None:
        terms = calibration_terms(tried[best], mean)
        model["calibration"] = _calibration(terms, counts[held] * targets[held])
    return model


def _calibration(terms: Output, truth: Output) -> Output:
    """`truth` has each row's weight in the place of its class."""
    start = np.array([0.0, 1.0, 0.0])  # The shares as they are.

    def loss(factors: Output) -> tuple[float, Output]:
        logs, away = log_softmax(terms @ factors, axis=1), factors - start
        # The pull to the start keeps rows without an error from making the model certain.
        value = 0.01 * away @ away - (truth * logs).sum()
        excess = np.exp(logs) * truth.sum(axis=1, keepdims=True) - truth
        return value, 0.02 * away + np.tensordot(excess, terms, 2)

    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B").x)


class _Settings(BaseEstimator):  # type: ignore[misc]
    """With `landmarks`, a kernel of `length` times the usual distance; else a plain model with this `penalty`."""

    def __init__(
        self,
        penalty: float = 1.0,
        landmarks: int = 0,
        length: float = 1.0,
        weighted: bool = False,
        random_state: int = 0,
    ) -> None:
        self.penalty, self.landmarks, self.length = penalty, landmarks, length
        self.weighted = weighted  # Whether columns count by their importance.
        self.random_state = random_state


class _Training(Training):
    def grow(self, size: int) -> None:
        given, data = self.estimator, self.data
        model = _fit_columns(data, given.weighted)
        if given.landmarks:
            self.arrays = _fit_kernel(model, data, given.landmarks, given.length, given.random_state)
        else:
            self.arrays = model | _fit_plain(model, data, given.penalty)

    def model(self) -> Predictions:
        return Predictions(linear_predictor(self.arrays), self.data.classes)

    def importances(self) -> NDArray[Any]:
        """Return each column's mean squared part in the change of the output between two rows."""
        model, x, rng = self.arrays, self.data.train_x, np.random.default_rng(0)
        count = _KERNEL_SLOPE_ROWS if "landmarks" in model else _SLOPE_ROWS
        first, second = (scaled_columns(model, x[rng.integers(len(x), size=count)]) for _ in range(2))
        weights = model["weights"]
        if weights.shape[1] > 1:  # What is added to every class changes nothing.
            weights = weights - weights.mean(axis=1, keepdims=True)
        # Along one mix of the classes for each pair of rows, whose square is right on average.
        slopes = rng.choice([-1.0, 1.0], (count, weights.shape[1])) @ weights.T
        if "landmarks" in model:  # Halfway, since a flag's effect lies between its two values.
            at = (first + second) / 2
            pulls = np.exp(-distances(at, model["landmarks"]) / model["length"]) * slopes
            slopes = pulls @ model["landmarks"] - pulls.sum(axis=1, keepdims=True) * at
        parts = np.zeros((x.shape[1], count))
        np.add.at(parts, np.append(model["numbers"], model["marks"][:, 0]), (slopes * (first - second)).T)
        return np.asarray(np.square(parts).mean(axis=1))

    def export(self, names: Sequence[str] = ()) -> bytes:
        np.savez(file := io.BytesIO(), **self.arrays)
        return file.getvalue()


class Linear(Builtin):
    library, suffix, version_parts = "numpy", ".npz", 0

    @classmethod
    def untuned(cls, classifies: bool, seed: int) -> Self:
        return cls(_Settings(random_state=seed))

    def refined(self, params: Params, factor: float, classes: int) -> tuple[Params, float]:
        if not (landmarks := params.get("landmarks")):
            return params, 1
        more = min(_MOST_LANDMARKS, math.ceil(landmarks * factor ** (1 / _LANDMARKS_POWER)))
        return params | {"landmarks": more}, (more / landmarks) ** _LANDMARKS_POWER

    def start(self, params: Params, data: FoldData, threads: int | None) -> Training:
        return _Training(clone(self.estimator).set_params(**params), data)

    @classmethod
    def load(cls, saved: bytes, classes: int) -> Predictor:
        return linear_predictor(dict(np.load(io.BytesIO(saved), allow_pickle=False)))

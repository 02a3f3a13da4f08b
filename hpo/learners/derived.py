"""Which crosses of columns, and which arithmetic on pairs of them, explain what a small booster gets wrong.

Trees approximate a ratio or a sum by a staircase, and find a cross of large categories hardly at all. Scoring
such features on a first model's residuals follows OpenFE (Zhang and others, 2023).
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy import lightgbm

from ..data.preparation import Matrix, as_float32
from .fold_data import FoldData
from .params import Params

OPERATIONS = {"/": np.divide, "-": np.subtract, "*": np.multiply, "+": np.add}

# The sizes below keep the whole choice cheaper than one candidate's fit.
_PROBE_ROWS, _PROBE_CELLS, _PROBE_TREES = 10_000, 2_000_000, 150
_PROBE_ROUNDS = 6, 50  # The least, for many classes, and the most.
_PROBE_REACH = 6  # Rounds times the rate.
_PAIR_ROWS, _CROSS_ROWS = 10_000, 100_000
_PAIRED_COLUMNS, _CROSSED_COLUMNS, _RESIDUAL_CLASSES = 10, 10, 4
_MOST_PAIRS, _MOST_CROSSES = 10, 6
_BINS = 16
_FEW_VALUES = 8  # Arithmetic on a column with no more gives nothing that two splits would not.
_MOST_CELLS = 1_000_000  # Of a cross.
_SHRINK_ROWS = 10
_LEAST_GAIN = 4.0  # In standard deviations of what noise gives. Hundreds of features are tried.


class Pair(NamedTuple):
    first: int
    operation: str
    second: int


def combine(matrix: Matrix, pair: Pair) -> Matrix:
    with np.errstate(all="ignore"):
        return as_float32(OPERATIONS[pair.operation](matrix[:, pair.first], matrix[:, pair.second]))


def _sample(count: int, most: int) -> NDArray[np.intp]:
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def probe(data: FoldData) -> Any:
    """Return a small LightGBM model of some of a fold's training rows."""

    def train() -> Any:
        rows = _sample(len(data.train_y), min(_PROBE_ROWS, max(1000, _PROBE_CELLS // data.train_x.shape[1])))
        classes = 0 if data.classes is None else len(data.classes)
        rounds = int(np.clip(_PROBE_TREES // (classes if classes > 2 else 1), *_PROBE_ROUNDS))
        settings: Params = (
            {"objective": "multiclass", "num_class": classes}
            if classes > 2
            else {"objective": "binary" if classes else "l2"}
        )
        settings |= {
            "learning_rate": min(0.4, _PROBE_REACH / rounds),
            "num_leaves": int(np.clip(len(rows) // 200, 4, 31)),
        }
        settings |= {
            "reg_lambda": 1,
            "max_bin": 63,
            "verbose": -1,
            "n_jobs": 1,
            "deterministic": True,
            "force_col_wise": True,
        }
        return lightgbm.train(settings, lightgbm.Dataset(data.train_x[rows], data.train_y[rows]), rounds)

    return data.shared("probe", train)


def useful_features(data: FoldData, encoded: FoldData) -> tuple[list[list[int]], list[Pair]]:
    """Return crosses and pairs of a fold's columns. `encoded` is that fold with its categories' means added."""
    booster, rows = probe(encoded), _sample(len(data.train_y), _CROSS_ROWS)
    width, labels = data.train_x.shape[1], data.train_y[rows]
    output = booster.predict(encoded.train_x[rows], num_threads=1)
    if output.ndim == 1:
        residuals = (labels - output)[None]
    else:
        residuals = ((labels[:, None] == np.arange(output.shape[1])) - output).T
        residuals = residuals[np.argsort(-residuals.var(axis=1), kind="stable")[:_RESIDUAL_CLASSES]]
    residuals = residuals - residuals.mean(axis=1, keepdims=True)
    gains = booster.feature_importance("gain")[:width]
    # A large category's importance lies in its means.
    order = sorted(
        range(width), key=lambda n: (n not in data.categories or n in encoded.categories, -gains[n])
    )
    order = order[: 3 * _CROSSED_COLUMNS]
    matrix = data.train_x[:, order][rows]
    codes = [pd.factorize(column, use_na_sentinel=False)[0] for column in matrix.T]
    is_number = [column not in data.categories for column in order]
    numeric = [n for n, own in enumerate(codes) if is_number[n] and own.max() >= _FEW_VALUES][
        :_PAIRED_COLUMNS
    ]
    few = _sample(len(rows), _PAIR_ROWS)
    pairs = _useful_pairs(np.asfortranarray(matrix[few]), numeric, residuals[:, few])
    # A mean for each class of each cross would crowd out the columns themselves.
    crosses = _useful_crosses(codes, is_number, residuals) if output.ndim == 1 else []
    return [[order[n] for n in one] for one in crosses], [
        Pair(order[a], sign, order[b]) for a, sign, b in pairs
    ]


def _gain(codes: NDArray[Any], residuals: NDArray[Any]) -> tuple[float, float]:
    """Return what the cells' means explain of the residuals beyond chance, and the deviation of that by chance."""
    weight = 1 / (np.bincount(codes) + _SHRINK_ROWS)
    gain = variance = 0.0
    for own in residuals:
        squares = np.bincount(codes, own * own)
        beyond = (np.bincount(codes, own) ** 2 - squares) * weight
        gain += beyond.sum()
        variance += 2 * np.square(weight) @ (np.square(squares) - np.bincount(codes, np.square(own * own)))
    return gain, math.sqrt(max(variance, 0.0))


def _best(scored: dict[Any, float], most: int) -> list[Any]:
    return sorted((one for one in scored if scored[one] > 0), key=lambda one: -scored[one])[:most]


def _useful_pairs(matrix: Matrix, columns: Sequence[int], residuals: NDArray[Any]) -> list[Pair]:
    def gain(values: Matrix) -> tuple[float, float]:
        edges = np.sort(values)[np.linspace(0, len(values), _BINS + 1)[1:-1].astype(int)]
        return _gain(np.searchsorted(edges, values), residuals)

    alone, scored = {column: max(0.0, gain(matrix[:, column])[0]) for column in columns}, {}
    for first, second in itertools.combinations(columns, 2):
        tried = {
            pair: gain(combine(matrix, pair)) for pair in (Pair(first, sign, second) for sign in OPERATIONS)
        }
        best = max(tried, key=lambda pair: tried[pair][0])
        scored[best] = tried[best][0] - alone[first] - alone[second] - _LEAST_GAIN * tried[best][1]
    return _best(scored, _MOST_PAIRS)


def _useful_crosses(
    codes: list[NDArray[Any]], is_number: list[bool], residuals: NDArray[Any]
) -> list[tuple[int, ...]]:
    counts, rows = [int(own.max()) + 1 for own in codes], residuals.shape[1]
    columns = [n for n, count in enumerate(counts) if 1 < count <= rows // _SHRINK_ROWS][:_CROSSED_COLUMNS]
    gains: dict[tuple[int, ...], float] = {(): 0.0}
    scored = {}
    for size in (1, 2, 3):
        for cross in itertools.combinations(columns, size):
            shape = [counts[n] for n in cross]
            if math.prod(shape) > min(_MOST_CELLS, 10 * rows):
                continue
            gains[cross], noise = _gain(np.ravel_multi_index([codes[n] for n in cross], shape), residuals)
            if size > 1 or (is_number[cross[0]] and shape[0] > 4 * _BINS):  # Numbers that may be codes.
                of_parts = max(
                    0.0, *(gains.get(part, 0.0) for part in itertools.combinations(cross, size - 1))
                )
                scored[cross] = gains[cross] - of_parts - _LEAST_GAIN * noise
    return _best(scored, _MOST_CROSSES)

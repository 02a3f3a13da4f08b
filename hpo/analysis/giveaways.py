"""Columns that alone nearly give the label away.

A quick screen of all columns on a few rows picks the suspects. Each of those then predicts rows that it has not
learned from, so that a category with a value for every few rows gains nothing by remembering them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata
lazy from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ..data.preparation import Rows
from ..data.table import Table
from .importances import columns_of_features

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

LEAST_SCORE = 0.95
_LEAST_SCREENED, _MOST_SUSPECTS = 0.7, 10
_SCREENED_ROWS, _JUDGED_ROWS, _MOST_ROWS = 400, 4000, 50_000
_ROWS_PER_VALUE = 10  # Of a category or the label. With fewer, chance fits some column among thousands.
_MOST_CLASSES = 100  # The commonest.
_FOLDS = 5
_SPARSE_COLUMNS = 2000  # The fullest. One that is nearly always zero tells few rows apart.


class _Sample(NamedTuple):
    rows: Rows
    labels: NDArray[Any]  # Classes from 0 up, or a regression's ranks, in which no outlier rules.
    weights: Floats  # Every class has the same in all.
    folds: Codes
    classes: int

    def score(self, predicted: NDArray[Any]) -> Any:
        """Return the balanced accuracy, or R squared, of predictions whose last axis is the rows."""
        if self.classes:
            return np.average(predicted == self.labels, axis=-1, weights=self.weights)
        spread = np.cov(self.labels, aweights=self.weights, ddof=0)
        errors = np.average(np.square(predicted - self.labels), axis=-1, weights=self.weights)
        return 1 - errors / spread if np.ptp(self.labels) else np.zeros_like(errors)


def find_giveaways(
    table: Table,
    rows: Rows,
    groups: NDArray[np.int64],
    weights: NDArray[Any] | None = None,
    sparse: Any = None,
) -> list[dict[str, Any]]:
    """Return the "column" and "score" of each that predicts these rows' labels by itself, the best first.

    `groups` and `weights` have a value for each row of the table. A `sparse` matrix stands for its features.
    """
    rng, classifies = np.random.default_rng(0), bool(table.target.classes)
    rows = rng.permutation(rows if weights is None else rows[weights[rows] > 0])
    rows = _classes_in_turn(rows, table.labels[rows]) if classifies else rows
    classes = len(np.unique(table.labels[rows[:_MOST_CLASSES]])) if classifies else 0
    if len(rows) < 2 * _ROWS_PER_VALUE or classes == 1:
        return []

    def sample(size: int) -> _Sample:
        taken = rng.permutation(rows[: max(size, 2 * _ROWS_PER_VALUE * classes)])
        own = np.ones(len(taken)) if weights is None else weights[taken].astype(float)
        folds = pd.factorize(groups[taken])[0] % _FOLDS
        if not classes:
            return _Sample(taken, rankdata(table.labels[taken]), own, folds, 0)
        labels = pd.factorize(table.labels[taken])[0]
        return _Sample(taken, labels, own / np.bincount(labels, own)[labels], folds, classes)

    few, more = sample(_SCREENED_ROWS), sample(_JUDGED_ROWS)
    if not more.folds.any():  # All rows are of one group.
        return []
    cells: dict[str, NDArray[Any]] = {}
    sizes: dict[str, int] = {}  # Of the categories.
    if sparse is None:
        for name, column in table.features.items():
            if isinstance(values := column.array, pd.Categorical):
                cells[str(name)], sizes[str(name)] = values.codes, len(values.categories)
            else:
                cells[str(name)] = np.asarray(values)
        names, screened = list(cells), np.array([one[few.rows] for one in cells.values()], float)
    else:
        filled = np.bincount((block := sparse[few.rows]).indices, minlength=1)
        places = np.argsort(-filled, kind="stable")[:_SPARSE_COLUMNS].tolist()
        names, screened = [f"x{place}" for place in places], block[:, places].toarray().T

    scores = {}
    # A large category's values do not come twice in the screen's few rows.
    if large := [name for name, size in sizes.items() if size * _ROWS_PER_VALUE > _SCREENED_ROWS]:
        most = sample(min(_MOST_ROWS, max(_JUDGED_ROWS, _ROWS_PER_VALUE * max(sizes.values()))))
        scores = {name: _of_category(cells[name][most.rows], most) for name in large}
    for place in _suspects(screened, few, [name not in scores for name in names]):
        name = names[place]
        own = cells[name][more.rows] if cells else sparse[more.rows][:, [places[place]]].toarray().ravel()
        scores[name] = (_of_category if name in sizes else _of_number)(own, more)

    named = sorted((name for name in scores if scores[name] >= LEAST_SCORE), key=lambda name: -scores[name])
    column_of, best = columns_of_features(table.types) if named else {}, dict[str, float]()
    for name in named:
        best.setdefault(column_of.get(name, name), scores[name])
    return [{"column": name, "score": score} for name, score in best.items()][:_MOST_SUSPECTS]


def _classes_in_turn(rows: Rows, labels: NDArray[Any]) -> Rows:
    """Return the rows of the classes that can be judged, so ordered that any first part is as even as can be."""
    counts = np.bincount(labels)
    judged = [c for c in np.argsort(-counts, kind="stable")[:_MOST_CLASSES] if counts[c] >= _ROWS_PER_VALUE]
    narrow = labels.astype(np.min_scalar_type(len(counts)))  # NumPy sorts these in linear time.
    ends, by_class = counts.cumsum(), rows[np.argsort(narrow, kind="stable")]
    parts = [rows[:0], *(by_class[ends[c] - counts[c] : ends[c]][:_MOST_ROWS] for c in judged)]
    turns = np.concatenate([np.arange(len(part), dtype=np.uint16) for part in parts])
    return np.concatenate(parts)[np.argsort(turns, kind="stable")]


def _suspects(columns: Floats, sample: _Sample, allowed: list[bool]) -> list[int]:
    """Return the places of the columns in whose order a row's label is most like that of the row before."""
    order = columns.argsort(axis=1)
    before = np.empty(order.shape, sample.labels.dtype)
    np.put_along_axis(before, order, sample.labels[np.column_stack((order[:, 1], order[:, :-1]))], axis=1)
    scores = np.where(allowed, sample.score(before), 0)
    return [n for n in np.argsort(-scores, kind="stable")[:_MOST_SUSPECTS] if scores[n] >= _LEAST_SCREENED]


def _cross_validated(predict: Callable[[Floats], NDArray[Any]], sample: _Sample) -> float:
    """Score what predicts all rows, given weights that are zero for those that it must not learn from."""
    predicted = np.empty(len(sample.rows))
    for fold in range(sample.folds.max() + 1):
        is_held = sample.folds == fold
        predicted[is_held] = predict(sample.weights * ~is_held)[is_held]
    return float(sample.score(predicted))


def _of_category(codes: NDArray[Any], sample: _Sample) -> float:
    codes = pd.factorize(codes)[0]
    # Values that come once are one value: it may be just their rarity that tells.
    codes = pd.factorize(np.where(np.bincount(codes)[codes] > 1, codes, -1))[0]
    count, classes = codes.max() + 1, sample.classes

    def predict(weights: Floats) -> NDArray[Any]:
        if classes:
            votes = np.bincount(codes * classes + sample.labels, weights, count * classes).reshape(count, -1)
            return np.asarray(votes.argmax(axis=1)[codes])
        sums, totals = (np.bincount(codes, one) for one in (weights * sample.labels, weights))
        means = np.divide(sums, totals, out=np.full(count, sums.sum() / totals.sum()), where=totals > 0)
        return np.asarray(means[codes])

    return _cross_validated(predict, sample)


def _of_number(values: NDArray[Any], sample: _Sample) -> float:
    ranks = np.unique(values, return_inverse=True)[1][:, None]  # Missing cells come last.
    kind = DecisionTreeClassifier if sample.classes else DecisionTreeRegressor
    tree = kind(max_leaf_nodes=32 + 2 * sample.classes, min_samples_leaf=2, random_state=0)
    return _cross_validated(lambda weights: tree.fit(ranks, sample.labels, weights).predict(ranks), sample)

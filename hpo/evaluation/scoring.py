"""A run's score for any of its table's rows: by a named metric or by the user's own scorer, and weighted."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cagen_py.support.errors import InputError, option

from ..data.preparation import Rows
from ..data.splits import Fold
from ..data.table import Table
from ..data.target import Scale
from ..executors.base import describe
from ..learners.fold_data import FoldData
from ..learners.predictions import Output, Predictions, needs_only_predictions
from .metrics import Labels, Metric, Weights

_CHECKED_ROWS = 200


@dataclass(frozen=True)
class OwnScorer:
    """A `scorer(model, X, y)`, which sees the labels as the user spelt them."""

    scorer: Callable[..., float]
    table: Table

    @property
    def name(self) -> str:
        return getattr(self.scorer, "__name__", None) or (
            repr(self.scorer) if needs_only_predictions(self.scorer) else type(self.scorer).__name__
        )

    def check(self, weights: Weights) -> None:
        """Refuse, before any training, what cannot be called as a scorer."""
        labels, classes = self.table.labels, len(self.table.target.classes)
        rows = np.arange(0, len(labels), len(labels) // _CHECKED_ROWS + 1)
        rows = np.union1d(rows, np.unique(labels, return_index=True)[1] if classes else rows)
        output = (np.eye(classes)[labels[rows]] + 0.1 / classes) / 1.1 if classes else labels[rows]
        try:
            self.on(rows, output, None if weights is None else weights[rows])
        except Exception as error:
            arguments = "model, X, y" + ", sample_weight" * (weights is not None)
            raise InputError(
                f"{option('metric')}: {self.name}({arguments}) failed with {describe(error)[:200]}; "
                "a function of true and predicted labels goes through sklearn.metrics.make_scorer"
            ) from None

    def on(self, rows: Rows, output: Output, weights: Weights) -> float:
        features = rows if needs_only_predictions(self.scorer) else self.table.as_given(rows)
        labels, classes = self.table.labels[rows], None
        if self.table.target.classes:  # scikit-learn expects them sorted.
            spelt = np.array(self.table.target.classes)
            order = np.argsort(spelt)
            labels, classes, output = spelt[labels], spelt[order], output[:, order]

        def predict(x: Any) -> Output:
            if x is not features:
                raise ValueError("the model can only be asked about the very X that the scorer was given")
            return output

        weighted = {} if weights is None else {"sample_weight": weights}
        with warnings.catch_warnings(action="ignore"):
            return float(self.scorer(Predictions(predict, classes), features, labels, **weighted))


@dataclass(frozen=True)
class Scoring:
    metric: Metric | OwnScorer
    labels: Labels
    weights: Weights = None
    folds: Sequence[Fold] = ()
    scale: Scale = field(default_factory=Scale)  # Of a fold's labels. Scores are in the target's own units.

    @property
    def name(self) -> str:
        return self.metric.name

    def weights_of(self, rows: Rows) -> Weights:
        return None if self.weights is None else self.weights[rows]

    def on(self, rows: Rows, output: Output) -> float:
        if isinstance(self.metric, OwnScorer):
            return self.metric.on(rows, output, self.weights_of(rows))
        return self.metric.of(self.labels[rows], output, self.weights_of(rows))

    def __call__(self, model: Predictions, data: FoldData, fold: int) -> dict[str, float]:
        return {self.name: self.on(self.folds[fold].valid, self.scale.undo(model.output(data.valid_x)))}

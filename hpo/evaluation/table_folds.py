"""A table's folds, each prepared with what its own training rows teach, and the objective on them."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.preparation import Preparation, Rows
from ..data.splits import Fold, Splits
from ..data.table import Table
from ..data.target import Scale
from ..learners.base import Fidelity, Training
from ..learners.coding import CODING, Coding, coded
from ..learners.fold_data import FoldData
from ..learners.params import Params
from ..learners.predictions import Output
from .metrics import Labels, Weights, row_losses
from .on_folds import LearnerFit, LearnerOnFolds

ALL_ROWS = -1  # In place of a fold's number: the rows that the saved model learns from.
_LEAST_STEP, _TIMED_RATIO = 3, 1.5  # Of trees between looks at the clock.


@dataclass(frozen=True)
class TableFolds:
    table: Table
    labels: Labels  # As the learners see them,
    scale: Scale  # which is on this scale.
    weights: Weights
    splits: Splits
    standardise: bool
    predicts_test: bool = False  # Whether the unseen rows, without their labels, follow each fold's own.

    def __len__(self) -> int:
        return len(self.splits.folds)

    @property
    def shape(self) -> tuple[int, int]:
        columns = (self.table.features if self.table.sparse is None else self.table.filled[1]).shape[1]
        return max(len(fold.train) for fold in self.splits.folds), columns

    @property
    def classes(self) -> int:
        return len(self.table.target.classes)

    def row_losses(self, rows: Rows, output: Output) -> NDArray[np.float64]:
        """Return the weighted losses of the rows with which `output` begins."""
        losses = row_losses(self.labels[rows], output[: len(rows)])
        return losses if self.weights is None else losses * self.weights[rows]

    def load(self, number: int) -> FoldData:
        if number == ALL_ROWS:
            return self.prepare(self.splits.final(self.splits.everything))
        fold = self.splits.folds[number]
        data = self.prepare(
            Fold(fold.train, np.append(fold.valid, self.splits.unseen)) if self.predicts_test else fold
        )
        data.valid_y[len(fold.valid) :] = 0
        return data

    def prepare(self, fold: Fold) -> FoldData:
        table = self.table
        if table.sparse is None:
            preparation = Preparation.fit(
                table.features, fold.train, ranked=table.ranked, scale=self.standardise
            )
            train_x, valid_x = (preparation.transform(table.features, rows) for rows in fold)
        else:
            names, matrix = table.filled
            preparation = Preparation(names, sparse_columns=table.width)
            train_x, valid_x = (matrix[rows] for rows in fold)
        counts = {n: len(preparation.categories.get(name, ())) for n, name in enumerate(preparation.columns)}
        return FoldData(
            train_x,
            self.labels[fold.train],
            valid_x,
            self.labels[fold.valid],
            np.arange(self.classes) if self.classes else None,
            {} if self.weights is None else {"sample_weight": self.weights[fold.train]},
            preparation=preparation,
            categories={}
            if self.standardise
            else {column: count for column, count in counts.items() if count},
            inner=self.splits.inner_folds(fold.train),
        )


class Trained(NamedTuple):
    """All that predicts from a table's features."""

    preparation: Preparation
    coding: Coding
    exported: bytes
    importances: NDArray[Any]  # Of the coded features.


def without_coding(params: Params) -> Params:
    return {name: value for name, value in params.items() if name != CODING}


class _TableFit(LearnerFit):
    def __init__(
        self, objective: TableObjective, params: Params, fold: int, data: FoldData, coding: Coding
    ) -> None:
        super().__init__(objective, params, fold, data)
        self._coding = coding

    def export(self) -> Trained | None:
        return _trained(self.training, self.data, self._coding) if self.training else None


def _trained(training: Training, data: FoldData, coding: Coding) -> Trained:
    assert data.preparation is not None
    names = coding.feature_names(data.preparation.columns)
    return Trained(data.preparation, coding, training.export(names), training.importances())


class TableObjective(LearnerOnFolds[TableFolds]):
    """Any candidate may name a coding beside its learner's own settings."""

    def start(self, params: Params, fold: int, subsample: bool = False) -> LearnerFit:
        coding, data = coded(self.fold(fold), params.get(CODING, "codes"))
        data = data.reuse("sample", data.sample) if subsample else data
        return _TableFit(self, without_coding(params), fold, data, coding)

    def begin(self, params: Params, data: FoldData) -> Growth:
        learner, own = self.learner.choose(without_coding(params))
        coding, data = coded(data, params.get(CODING, "codes"))
        plan = learner.plan(own, len(data.train_y))
        return Growth(
            learner.start(plan.params, data, self.threads), plan.size, learner.fidelity, data, coding
        )


class Growth(NamedTuple):
    """A candidate in training."""

    training: Training
    size: int  # When it is done.
    fidelity: Fidelity | None
    data: FoldData
    coding: Coding

    def steps(self, seconds: float, ratio: float = math.inf) -> Iterator[int]:
        """Grow until the model is whole or the time is up, and yield sizes at most `ratio` apart."""
        began, size = time.perf_counter(), 0
        is_watched = self.fidelity is not None and math.isfinite(min(seconds, ratio))
        while True:
            step = max(_LEAST_STEP, size * (min(ratio, _TIMED_RATIO) - 1)) if is_watched else self.size
            if size:
                spent = time.perf_counter() - began
                if spent + spent / size > seconds:
                    return
                step = min(step, max(1, (seconds - spent) * size / spent))
            self.training.grow(size := min(self.size, size + int(step)))
            yield size
            if size == self.size:
                return

    def output(self) -> Output:
        return np.asarray(self.training.model().output(self.data.valid_x))

    def trained(self) -> Trained:
        return _trained(self.training, self.data, self.coding)

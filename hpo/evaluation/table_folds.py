"""A table's folds, each prepared with what its own training rows teach."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.preparation import Preparation
from ..data.splits import Fold
from ..data.target import Scale
from ..learners.fold_data import FoldData
from .metrics import Labels
from .on_folds import LearnerOnFolds


@dataclass(frozen=True)
class TableFolds:
    features: pd.DataFrame
    ranked: list[str]
    labels: Labels  # As the learners see them,
    scale: Scale  # which is on this scale.
    classes: int
    folds: list[Fold]
    standardise: bool

    def __len__(self) -> int:
        return len(self.folds)

    @property
    def shape(self) -> tuple[int, int]:
        return max(len(fold.train) for fold in self.folds), self.features.shape[1]

    def load(self, number: int) -> FoldData:
        return self.prepare(self.folds[number])[1]

    def prepare(self, fold: Fold) -> tuple[Preparation, FoldData]:
        preparation = Preparation.fit(self.features, fold.train, ranked=self.ranked, scale=self.standardise)
        train_x, valid_x = (preparation.transform(self.features, rows) for rows in fold)
        classes = np.arange(self.classes) if self.classes else None
        return preparation, FoldData(
            train_x, self.labels[fold.train], valid_x, self.labels[fold.valid], classes
        )


TableObjective = LearnerOnFolds[TableFolds]

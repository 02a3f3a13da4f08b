"""The arguments of a scikit-learn search's `fit`, as the folds and the scorer of an objective."""

import inspect
import math
import warnings
from annotationlib import Format
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import check_scoring, get_scorer
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.multiclass import type_of_target

from cagen_py.support.errors import InputError

from ..evaluation.on_folds import PartlyScored
from ..executors.base import checkpoint, describe
from ..learners.fold_data import FoldData, row_count, take_rows
from ..learners.params import Params
from ..learners.predictions import Predictions

SINGLE = "score"  # The name that `cv_results_` gives the only metric.
TRAIN = "train:"


@dataclass(frozen=True)
class ArrayFolds:
    """The caller's own columns and splits, exactly as given."""

    estimator: Any
    x: Any
    y: Any
    splits: list[tuple[Any, Any]]
    fit_params: Params
    callback_params: dict[str, Params]  # By hook.

    def __len__(self) -> int:
        return len(self.splits)

    @property
    def shape(self) -> tuple[int, int]:
        return max(len(train) for train, _ in self.splits), math.prod(getattr(self.x, "shape", (0, 1))[1:])

    def has_plain_target(self) -> bool:
        """Whether there is one column of classes for a classifier, or of numbers for a regressor."""
        if self.y is None or np.asarray(self.y).ndim != 1:
            return False
        if is_classifier(self.estimator):
            return type_of_target(self.y) in ("binary", "multiclass")
        return is_regressor(self.estimator) and np.asarray(self.y).dtype.kind in "iuf"

    def take(self, params: Params, rows: Any) -> Params:
        return take_rows(params, rows, row_count(self.x))

    def load(self, number: int) -> FoldData:
        train, valid = self.splits[number]
        if get_tags(self.estimator).input_tags.pairwise:
            if len(getattr(self.x, "shape", ())) != 2 or self.x.shape[0] != self.x.shape[1]:
                raise InputError("X should be a square kernel matrix, as an array")
            train_x, valid_x = (
                _safe_indexing(_safe_indexing(self.x, r), train, axis=1) for r in (train, valid)
            )
        else:
            train_x, valid_x = (_safe_indexing(self.x, rows) for rows in (train, valid))
        train_y, valid_y = (
            None if self.y is None else _safe_indexing(self.y, rows) for rows in (train, valid)
        )
        classes = np.unique(train_y) if train_y is not None and is_classifier(self.estimator) else None
        told = {hook: self.take(params, train) for hook, params in self.callback_params.items()}
        return FoldData(train_x, train_y, valid_x, valid_y, classes, self.take(self.fit_params, train), told)


def named_scorers(estimator: Any, scoring: Any) -> dict[str, Any]:
    if scoring is None or isinstance(scoring, str) or callable(scoring):
        return {SINGLE: check_scoring(estimator, scoring)}
    check_scoring(estimator, scoring)
    if not isinstance(scoring, Mapping):
        scoring = {name: name for name in (sorted(scoring) if isinstance(scoring, set) else scoring)}
    return {name: check_scoring(estimator, scorer) for name, scorer in scoring.items()}


def takes_weights(scorer: Any) -> bool:
    if asks := getattr(scorer, "_accept_sample_weight", None):  # scikit-learn has no public way to ask.
        return bool(asks())
    return "sample_weight" in inspect.signature(scorer, annotation_format=Format.STRING).parameters


@dataclass(frozen=True)
class Scorers:
    """Scores a model by each metric, the leading one first."""

    scorers: dict[str, Any]
    params: dict[str, Params]  # For each scorer.
    folds: ArrayFolds
    leading: str | None
    by_own_method: bool  # No scoring was given.
    on_train: bool
    raise_errors: bool

    def __call__(self, model: Any, data: FoldData, fold: int) -> dict[str, float]:
        checkpoint()  # An unknown estimator can be stopped only between its fits.
        train, valid = self.folds.splits[fold]
        scores, errors = self._scores(model, data.valid_x, data.valid_y, valid)
        if self.leading in scores:
            scores = {self.leading: scores[self.leading]} | scores
        if self.on_train:
            on_train = self._scores(model, data.train_x, data.train_y, train)[0]
            scores |= {TRAIN + name: score for name, score in on_train.items()}
        if error := errors.get(self.leading if self.leading in self.scorers else next(iter(self.scorers))):
            raise PartlyScored(scores) from error
        return scores

    def _scores(self, model: Any, x: Any, y: Any, rows: Any) -> tuple[dict[str, float], dict[Any, Exception]]:
        scores, errors = {}, {}
        for name, scorer in self.scorers.items():
            if self.by_own_method and isinstance(model, Predictions):
                scorer = get_scorer("r2" if model.classes_ is None else "accuracy")
            try:
                score = scorer(
                    model, x, *(() if y is None else (y,)), **self.folds.take(self.params[name], rows)
                )
            except Exception as error:
                if self.raise_errors:
                    raise
                warnings.warn(f"Scoring by {name} failed: {describe(error)}", UserWarning, stacklevel=2)
                errors[name] = error
                continue
            for key, value in score.items() if isinstance(score, dict) else [(name, score)]:
                if not isinstance(value, Number) and getattr(value, "size", 0) != 1:
                    raise InputError(f"scoring must return a number, not {value!r:.60}")
                scores[key] = float(np.asarray(value).item())
        return scores, errors

"""Workers' tasks: train one model on some rows, or rank the features."""

import re
import time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.base import clone
lazy from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from hpo.data.preparation import Preparation, Rows
from hpo.evaluation.table_folds import TableObjective
from hpo.executors.base import Failure
from hpo.learners.fold_data import FoldData
from hpo.learners.params import Params
from hpo.learners.predictions import Output

from .baselines import baseline_output
from .blocks import PreparedRows


class Job(NamedTuple):
    learner: str  # "lgbm", "naive_bayes" or "linear".
    params: Params
    preparation: Preparation
    train: Rows
    scored: Rows
    threads: int


class Member(NamedTuple):
    output: Output  # For the scored rows.
    exported: bytes
    seconds: float


def train_member(job: Job, objective: TableObjective) -> Member | Failure:
    start, folds = time.perf_counter(), objective.folds
    train_x, scored_x = (
        PreparedRows(folds.table.features, job.preparation, rows) for rows in (job.train, job.scored)
    )
    classes = np.arange(folds.classes) if folds.classes else None
    # The scored rows' labels stay behind.
    data = FoldData(train_x, folds.labels[job.train], scored_x, np.zeros(len(job.scored), np.int8), classes)
    if job.learner != "lgbm":
        return Member(baseline_output(job.learner, data), b"", time.perf_counter() - start)
    training = objective.learner.train(job.params, data, job.threads)
    output, exported = training.model().output(scored_x), training.export(job.preparation.columns)
    if not re.search(rb"\nsplit_feature=\d", exported):
        return Failure(
            "no tree could be split; use fewer shards, or the auto preset, which suits small tables"
        )
    return Member(output, exported, time.perf_counter() - start)


def importances(
    by: str, preparation: Preparation, rows: Rows, threads: int, objective: TableObjective
) -> NDArray[Any]:
    """Return each feature's importance by the library: LightGBM's splits, or a forest's impurity."""
    folds, booster = objective.folds, objective.learner.estimator
    if by == "lgbm":
        model = clone(booster).set_params(n_jobs=threads, min_child_samples=min(20, 1 + len(rows) // 20))
    else:
        forest = RandomForestClassifier if folds.classes else RandomForestRegressor
        # Larger leaves on a large table bound the forest's memory.
        model = forest(
            max_features="sqrt",
            min_samples_leaf=1 + len(rows) // 20_000,
            random_state=booster.random_state,
            n_jobs=threads,
        )
    model.fit(preparation.transform(folds.table.features, rows), folds.labels[rows])
    return np.asarray(model.feature_importances_, dtype=float)

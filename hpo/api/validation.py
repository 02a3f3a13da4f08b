"""Validation that is as quiet as the time allows: folds on a small table, a split and a sample on a large one."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from cagen_py.support.errors import InputError, option

from ..data.in_memory import Features, Values
from ..data.outside_rows import with_test_file
from ..data.own_folds import is_splitter
from ..data.preparation import Rows
from ..data.sources import Data
from ..data.splits import TEST_SHARE, Fold, Splits, TestRows, split_table
from ..data.table import Table
from ..evaluation.cost import BoostingCost
from ..evaluation.loop import Loop
from ..learners import builtin
from ..learners.params import is_number
from .options import Options
from .study import AUTO, Study

TestOption = float | Data | tuple[Features, Values] | None

SEARCH_SHARE = 0.55  # Of the time. The rest goes to the refit.
LONGEST_FIT = 0.2  # Of the time.
ROUNDS = 250  # That a booster typically needs at a brisk rate.
_FEWEST_ROUNDS = 100  # The same at the highest rate that still ranks settings well.
_PLANNED_CORES = 2  # More try more candidates in the time, and do not change the plan.
# With no limit: the time for so many rows, if a round on them takes so long. A dearer table gets little more.
_USUAL_SECONDS, _USUAL_ROWS, _USUAL_ROUND, _DEARNESS_POWER = 30, 20_000, 0.003, 0.15
_DEFAULT_SECONDS = 15, 300
_MOST_TEST_ROWS = 20_000  # By default, for a blend, whose every candidate predicts them.
_MOST_TESTED = 0.9
_FOLDS, _MOST_FOLDS = 5, 20
_QUIET_ROWS = 8000  # More validation rows change few choices.
_QUIET_ALARMS = 100  # The same, of the false positives at a rate that ranks.
_CANDIDATES, _FEWEST_CANDIDATES = 6, 4  # That the time must pay for, before more folds and before all rows.
_LEAST_ROWS, _LEAST_OF_A_CLASS = 2000, 10  # Of a sample.


class Effort(NamedTuple):
    """In seconds of one core."""

    search: float  # That the search is planned for.
    fit: float  # That a booster is foreseen to take on one fold.


def tuning_study(
    model: str, options: Options, test: TestOption, seconds: float | None, fpr: float | None = None
) -> tuple[Study, Effort]:
    """Load and split a table for a tune, and plan its search."""
    test_rows, table = _share(test), options.load()
    if test_rows is None and test is not None:
        whole = with_test_file(table, test, options.encoding, options.decimal)
        table, test_rows = whole, TestRows(0, len(whole.labels) - len(table.labels))
    elif test_rows is None and model == AUTO and not is_splitter(options.cv):
        test_rows = TestRows(min(TEST_SHARE, _MOST_TEST_ROWS / len(table.labels)))
    cost = BoostingCost.of(table)
    dearness = cost.round_seconds(_USUAL_ROWS) / _USUAL_ROUND
    usual = _USUAL_SECONDS * math.sqrt(len(table.labels) / _USUAL_ROWS) * dearness**_DEARNESS_POWER
    core_seconds = _PLANNED_CORES * SEARCH_SHARE * (seconds or float(np.clip(usual, *_DEFAULT_SECONDS)))
    if options.metric is None and table.target.classes and fpr is None:
        options = replace(options, metric="neg_log_loss")
    afforded = core_seconds / (1 if model == AUTO else builtin(model).cost)
    splits = _quiet_splits(table, options, test_rows, fpr, cost, afforded)
    study = Study(model, options, table, splits, fpr)
    return study, Effort(core_seconds, ROUNDS * cost.round_seconds(study.folds.shape[0]))


def _share(test: TestOption) -> TestRows | None:
    """Return None for a file, or if nothing was asked for."""
    if isinstance(test, str) and test.lower() == "none":
        return TestRows(0)
    try:
        share = float(cast(float, test)) if isinstance(test, str) or is_number(test) else None
    except ValueError:
        return None
    if share is not None and not 0 <= share <= _MOST_TESTED:
        raise InputError(f"{option('test')} must be a share up to {_MOST_TESTED}, a file or none, not {test}")
    return None if share is None else TestRows(share)


def _quiet_splits(
    table: Table,
    options: Options,
    test: TestRows | None,
    fpr: float | None,
    cost: BoostingCost,
    core_seconds: float,
) -> Splits:
    """Folds that the user asked for stay as they are."""
    split = partial(split_table, table, protocol=options.protocol, seed=options.seed, test=test, fpr=fpr)
    if options.cv is not None or options.protocol == "paper":
        return split(cv=options.cv)
    most = _MOST_FOLDS
    if len(table.target.classes) == 2:  # Each fold needs both classes, of the rows that are not tested.
        most = min(most, max(2, int(np.bincount(table.labels).min()) * 3 // 4))
    try:
        splits = split(cv=int(min(most, max(_FOLDS, len(table.labels) // (1.5 * _QUIET_ROWS)))))
    except InputError:  # Too few rows or groups for so many.
        return split(cv=None)
    folds = splits.folds[:: 1 if table.times is None else -1]  # The latest first.
    fit_seconds = ROUNDS * cost.round_seconds(len(folds[0].train))
    quiet = float(_QUIET_ROWS)
    if fpr is not None:
        quiet = max(quiet, _QUIET_ALARMS / (fpr * np.mean(table.labels[splits.train] == 0)))
    count = min(math.ceil(quiet / len(folds[0].valid)), core_seconds / (_CANDIDATES * fit_seconds))
    folds = folds[: max(1, int(min(count, len(folds))))]
    rows = max(
        _LEAST_ROWS, (core_seconds / (_FEWEST_CANDIDATES * _FEWEST_ROUNDS) - cost.fixed) / cost.per_row
    )
    if rows >= len(folds[0].train):
        return replace(splits, folds=folds)
    sample = partial(sample_of, table, np.random.default_rng(options.seed))
    fold = Fold(sample(folds[0].train, int(rows)), sample(folds[0].valid, max(_LEAST_ROWS, int(rows / 2))))
    note = f"To fit the time, candidates train on a sample of {len(fold.train):,} rows."
    return replace(splits, folds=[fold], notes=[*splits.notes, note])


def sample_of(table: Table, rng: np.random.Generator, rows: Rows, count: int) -> Rows:
    rows = rng.permutation(rows)
    is_kept = np.arange(len(rows)) < count
    if table.target.classes:
        is_kept |= pd.Series(rows).groupby(table.labels[rows]).cumcount().to_numpy() < _LEAST_OF_A_CLASS
    return np.sort(rows[is_kept])


def end_of_run(loop: Loop, began: float, seconds: float | None) -> float:
    """Return when a run must be over. A resumed one has spent some of its search, but its refit takes as long."""
    return math.inf if seconds is None else began + max(seconds - loop.clock(), (1 - SEARCH_SHARE) * seconds)

"""The options that all runs on a table share."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from cagen_py.support.errors import InputError, option

from ..data.sources import Data
from ..data.table import Table, load_table
from ..evaluation.metrics import check_name, is_regression_metric
from ..executors.base import core_budget
from ..learners.params import is_count

F = TypeVar("F", bound=Callable[..., Any])
File = str | os.PathLike[str]
Names = str | Sequence[str]
Types = Mapping[str, str] | Sequence[str]
Listener = Callable[[str], None]


@dataclass(frozen=True)
class Options:
    """
    data: A CSV or Parquet file, or a data frame. By default, scikit-learn's breast-cancer table.
    target: The column to predict.
    drop: Columns to leave out.
    keep: Columns to keep, although they look like identifiers.
    types: Maps columns to "number", "category" or "date".
    group: A column whose groups each stay on one side of every split.
    time_column: A column by which models train on earlier rows and are scored on later ones.
    task: "classification" or "regression", if not as the target suggests.
    positive: The positive one of two classes.
    encoding: Of a CSV file; by default UTF-8.
    decimal: A CSV file's decimal mark, where `1.250` is in doubt.
    metric: One of scikit-learn's scorer names; by default "r2", or "accuracy" (for a tune "neg_log_loss").
    cv: The number of validation folds; by default 1, or 3 below 2,000 rows. A tune takes up to 5.
    protocol: "holdout", or "paper" to rank on the test split as the paper does.
    seed: Seeds the splits, the array, the draws and the models.
    jobs: Cores to use; by default all.
    scheduler: The address of a Dask scheduler, whose workers then train the models.
    out: The run's folder; by default one under `runs/`. The same call resumes it.
    notify: Called with each note as it is made.
    progress: Called with a line of progress, about once a second.
    """

    data: Data | None = None
    target: str | None = None
    drop: Names = ()
    keep: Names = ()
    types: Types = ()
    group: str | None = None
    time_column: str | None = None
    task: str | None = None
    positive: object = None
    encoding: str | None = None
    decimal: str | None = None
    metric: str | None = None
    cv: int | None = None
    protocol: str = "holdout"
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    out: File | None = None
    notify: Listener | None = None
    progress: Listener | None = None

    def __post_init__(self) -> None:
        if not is_count(self.seed, 0) or self.seed >= 2**31:
            raise InputError(f"{option('seed')} must be from 0 to {2**31 - 1}, not {self.seed}")
        if self.metric is not None:
            check_name(self.metric)
        core_budget(self.jobs)

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Options:
        return cls(**{one.name: arguments[one.name] for one in fields(cls) if one.name in arguments})

    def load(self, versions: bool = False) -> Table:
        implied = "regression" if self.metric and is_regression_metric(self.metric) else None
        return load_table(
            self.data,
            self.target,
            drop=[self.drop] if isinstance(self.drop, str) else self.drop,
            keep=[self.keep] if isinstance(self.keep, str) else self.keep,
            group=self.group,
            time_column=self.time_column,
            task=self.task or implied,
            positive=self.positive,
            types=self.types,
            encoding=self.encoding,
            decimal=self.decimal,
            versions=versions,
        )


def with_shared_options(function: F) -> F:
    """Complete a function's docstring with the meaning of the shared options that it takes."""
    taken = inspect.signature(function).parameters
    lines = [
        line for line in inspect.cleandoc(Options.__doc__ or "").splitlines() if line.split(":")[0] in taken
    ]
    function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), *lines])
    return function


def check_count(name: str, value: object) -> None:
    if value is not None and not is_count(value):
        raise InputError(f"{option(name)} must be a whole number of at least 1, not {value}")

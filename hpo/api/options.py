"""The options that all runs on a table share."""

import inspect
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from cagen_py.support.errors import InputError, option

from ..data.in_memory import Features, Values
from ..data.own_folds import Splitter, is_splitter
from ..data.table import Table, load_table
from ..evaluation.metrics import check_name, is_regression_metric
from ..executors.base import core_budget
from ..learners.params import is_count

File = str | os.PathLike[str]
Names = str | Sequence[str]
Types = Mapping[str, str] | Sequence[str]
Listener = Callable[[str], None]
Scorer = str | Callable[..., float]


def _are_names(value: object) -> bool:
    return isinstance(value, Collection) and all(isinstance(name, str) for name in value)


def _listed(names: Names | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


_KINDS: dict[str, tuple[Callable[[Any], bool], str]] = {
    **dict.fromkeys(("drop", "keep"), (_are_names, "a column's name or a list of them")),
    **dict.fromkeys(
        ("task", "encoding", "decimal", "protocol", "scheduler"), (lambda one: isinstance(one, str), "text")
    ),
    **dict.fromkeys(("notify", "progress"), (callable, "a function")),
    "types": (_are_names, "a mapping from columns' names to kinds"),
    "metric": (lambda one: isinstance(one, str) or callable(one), "a scorer or its name"),
    "cv": (lambda one: is_count(one, -(2**63)) or is_splitter(one), "a whole number or a splitter"),
    "jobs": (lambda one: is_count(one, -(2**63)), "a whole number"),
    "out": (lambda one: isinstance(one, str | os.PathLike), "a folder's path"),
}


@dataclass(frozen=True)
class Options:
    """The options that `tune`, `sweep`, `compare` and `train_ensemble` share.

    data: A CSV or Parquet file, a data frame, an array or a sparse matrix. By default, a breast-cancer table. The
        columns of an array or a matrix are `x0`, `x1`, ... and are all kept as numbers. A sparse matrix is never
        made dense, so its blend has no linear models or derived features. If most of its columns have fewer than
        three entries, the library's model takes only the others.
    target: The column to predict. With data in memory, any such option may also be a value for each row.
    group: A column whose groups each stay on one side of every split. It is no feature unless kept.
    time_column: A column of numbers or dates, by which models train on earlier rows and are scored on later ones.
        A row with an earlier twin or group member is not scored. The column is no feature unless kept.
    weight: A column of weights, by which rows count in training and in every score, but not in the confusion
        matrix. The learners get them scaled to a mean of 1, and a row of weight 0 is dropped.
    drop: Columns to leave out.
    keep: Columns to keep, although they look like identifiers.
    types: Maps columns to "number", "category" or "date". A date may name its format, as in "date:%d/%m/%Y".
    task: "classification" or "regression", if not as the target suggests.
    positive: The positive one of two classes. By default it is the larger number. Of words it is never `benign`,
        `clean`, `normal`, `no` or the like; it is `yes`, `malware` or the like, or else the rarer.
    encoding: Of a CSV file; by default UTF-8.
    decimal: A CSV file's decimal mark, where `1.250` is in doubt.
    metric: A scikit-learn scorer or its name; by default "r2", or "accuracy" (for a tune "neg_log_loss"). Larger
        is better. A scorer gets `sample_weight` if there are weights, and may ask the model only about the `X`
        that it is given.
    cv: A scikit-learn splitter, or a number of folds: by default 1, 3 below 2,000 rows, or up to 5 in a tune.
        Unless you give `test`, a splitter's last fold gives the test rows, and it splits the others afresh. A
        list of folds or a `PredefinedSplit` uses all rows, and leaves none to test.
    protocol: "holdout", or "paper" for the paper's plain 75/25 split, standardised features and ranking by test
        score. That score is optimistic.
    seed: Seeds the splits, the array, the draws and the models.
    jobs: Cores to use; by default all. Each model trains on one. The workers are threads that share one copy of
        the data, or processes if there are over eight or the learner is a forest.
    scheduler: The address of a Dask scheduler, whose workers then train the models.
    out: The run's folder; by default one under `runs/`, named after the data and settings. The same call resumes
        it.
    notify: Called with each note as it is made.
    progress: Called with a line of progress, about once a second.
    """

    data: Features = None
    target: Values = None
    drop: Names = ()
    keep: Names = ()
    types: Types = ()
    group: Values = None
    time_column: Values = None
    weight: Values = None
    task: str | None = None
    positive: object = None
    encoding: str | None = None
    decimal: str | None = None
    metric: Scorer | None = None
    cv: int | Splitter | None = None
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
        for name, (is_right, wanted) in _KINDS.items():
            if (value := getattr(self, name)) is not None and not is_right(value):
                raise InputError(f"{option(name)} must be {wanted}, not {' '.join(repr(value).split()):.60}")
        if isinstance(self.metric, str):
            check_name(self.metric)
        core_budget(self.jobs)

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Options:
        if not isinstance(arguments.get("model", ""), str):
            raise InputError('the first argument names the model, as in ("lgbm", X, y)')
        return cls(**{one.name: arguments[one.name] for one in fields(cls) if one.name in arguments})

    def load(self, versions: bool = False) -> Table:
        implied = "regression" if isinstance(self.metric, str) and is_regression_metric(self.metric) else None
        return load_table(
            self.data,
            self.target,
            drop=_listed(self.drop),
            keep=_listed(self.keep),
            group=self.group,
            time_column=self.time_column,
            weight=self.weight,
            task=self.task or implied,
            positive=self.positive,
            types=self.types or (),
            encoding=self.encoding,
            decimal=self.decimal,
            versions=versions,
        )


def with_shared_options[F: Callable[..., Any]](function: F) -> F:
    """Complete a function's docstring with the meaning of the shared options that it takes."""
    taken = inspect.signature(function).parameters
    _, *entries = re.split(r"\n+(?=\w+: )", inspect.cleandoc(Options.__doc__ or ""))
    shared = "\n".join(entry for entry in entries if entry.partition(":")[0] in taken)
    function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\n{shared}"
    return function


def check_count(name: str, value: object) -> None:
    if value is not None and not is_count(value):
        raise InputError(f"{option(name)} must be a whole number of at least 1, not {value}")

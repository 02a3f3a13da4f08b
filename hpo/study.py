"""What every kind of run starts from: a table, its splits, a learner, a metric and a folder."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cagen_py import InputError

from .data.preparation import Preparation
from .data.sources import Data
from .data.splits import Fold, Splits, split_table
from .data.table import Table, load_table
from .data.target import Scale
from .evaluator import Evaluator
from .learners import builtin
from .learners.base import FoldData, Params
from .metrics import Labels, Metric, check_name, is_regression_metric
from .problem import Problem
from .store import open_store
from .trials import Candidate
from .workers import core_budget, start_workers


@dataclass(frozen=True)
class Options:
    """The options that all commands share. docs/tuning.md describes each."""

    data: Data | None = None
    target: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    group: str | None = None
    time_column: str | None = None
    task: str | None = None
    positive: object = None
    types: Mapping[str, str] | Sequence[str] = ()
    encoding: str | None = None
    decimal: str | None = None
    metric: str | None = None
    cv: int | None = None
    protocol: str = "holdout"
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    out: str | os.PathLike[str] | None = None
    notify: Callable[[str], None] | None = None  # Hears each note as it is made.
    progress: Callable[[str], None] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed must be from 0 to {2**31 - 1}, not {self.seed}")
        if self.metric is not None:
            check_name(self.metric)
        core_budget(self.jobs)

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


@dataclass(frozen=True)
class TableFolds:
    """A table's folds, each prepared with what its own training rows teach."""

    features: pd.DataFrame
    ranked: list[str]
    labels: Labels  # As the learners see them.
    classes: int
    folds: list[Fold]
    scale: bool

    def __len__(self) -> int:
        return len(self.folds)

    @property
    def shape(self) -> tuple[int, int]:
        return max(len(fold.train) for fold in self.folds), self.features.shape[1]

    def load(self, number: int) -> FoldData:
        return self.prepare(self.folds[number])[1]

    def prepare(self, fold: Fold) -> tuple[Preparation, FoldData]:
        preparation = Preparation.fit(self.features, fold.train, ranked=self.ranked, scale=self.scale)
        train_x, valid_x = (preparation.transform(self.features, rows) for rows in fold)
        classes = np.arange(self.classes) if self.classes else None
        return preparation, FoldData(
            train_x, self.labels[fold.train], valid_x, self.labels[fold.valid], classes
        )


class Study:
    def __init__(self, model: str, options: Options, table: Table | None = None) -> None:
        kind = builtin(model)
        self.model, self.options = model, options
        self.notes: list[str] = []
        self.table = table or options.load()
        self.splits: Splits = split_table(
            self.table, cv=options.cv, protocol=options.protocol, seed=options.seed
        )
        self.classes = len(self.table.target.classes)
        self.scale = Scale() if self.classes else Scale.fit(self.table.labels[self.splits.train])
        self.metric = replace(
            Metric.choose(options.metric, self.classes, self.table.labels), scale=self.scale
        )
        self.learner = kind.untuned(self.classes > 0, options.seed)
        self.folds = TableFolds(
            self.table.features,
            self.table.ranked,
            self.scale.apply(self.table.labels),
            self.classes,
            self.splits.folds,
            options.protocol == "paper",
        )
        for text in (*self.table.notes, *self.splits.notes):
            self.note(text)
        if self.scale != Scale():
            self.note(
                f"The settings and the library's model are for (target - {self.scale.offset!r}) / "
                f"{self.scale.unit:g}. Scores and predictions are in the target's own units."
            )

    def note(self, text: str) -> None:
        self.notes.append(text)
        if self.options.notify:
            self.options.notify(text)

    def spell(self, params: Params) -> Params:
        return self.learner.spell(params, self.classes)

    def spelled(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return [replace(candidate, params=self.spell(candidate.params)) for candidate in candidates]

    @contextmanager
    def open(self, kind: str, settings: Mapping[str, Any]) -> Iterator[Evaluator]:
        """Start or resume the run. `settings` is what its results depend on besides the study."""
        options = self.options
        settings = {
            "kind": kind,
            "model": self.model,
            "library": f"{self.learner.library} {sys.modules[self.learner.library].__version__}",
            "data": self.table.fingerprint(),
            "metric": self.metric.name,
            "protocol": options.protocol,
            "cv": len(self.folds),
            "seed": options.seed,
            **({} if self.scale == Scale() else {"scale": asdict(self.scale)}),
            **settings,
        }
        folder = options.out or Path("runs", f"{kind}-{self.model}-{digest(settings)[:8]}")
        problem = Problem(self.learner, self.folds, self.metric)
        with (
            open_store(folder, settings) as store,
            start_workers(
                problem, options.jobs, threads=problem.learner.runs_in_threads, scheduler=options.scheduler
            ) as workers,
        ):
            evaluator = Evaluator(problem, workers, store, options.progress)
            if evaluator.trials and options.notify:
                options.notify(f"Resuming {folder}, which holds {len(evaluator.trials):,} trials.")
            yield evaluator


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()

"""What every run on a table starts from: the table, its splits, a learner, a metric and a folder."""

import hashlib
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np

from cagen_py.support.errors import InputError, option, suggestion

from ..data.own_folds import is_splitter
from ..data.splits import Splits, split_table
from ..data.table import Table
from ..data.target import Scale
from ..evaluation.loop import Loop
from ..evaluation.metrics import Metric, Weights
from ..evaluation.scoring import OwnScorer, Scoring
from ..evaluation.table_folds import TableFolds, TableObjective, without_coding
from ..learners import builtin
from ..learners.base import Builtin
from ..learners.coding import CODING, CODINGS
from ..learners.mixed import Mixed
from ..learners.params import Params
from ..runs.store import Store
from ..runs.summary import DataSummary
from ..space.space import Space
from .fingerprint import fingerprint
from .folder import digest, open_run
from .options import Options

AUTO = "auto"  # The name for all learners together.


def _weights(table: Table, splits: Splits) -> Weights:
    """Return weights with a mean of 1, which the learners' penalties are made for."""
    weights = None if table.weights is None else table.weights / table.weights.max()
    if weights is not None:
        weights /= weights[splits.train].mean()
    if splits.held_back.size:  # The other negatives stand in for these, so that probabilities stay true.
        weights = np.ones(len(table.labels)) if weights is None else weights
        if (negatives := splits.train[table.labels[splits.train] == 0]).size and splits.times is None:
            weights[negatives] *= 1 + len(splits.held_back) / len(np.unique(splits.groups[negatives]))
    return weights


class Study:
    def __init__(
        self,
        model: str,
        options: Options,
        table: Table | None = None,
        splits: Splits | None = None,
        fpr: float | None = None,
    ) -> None:
        kind = None if model == AUTO else builtin(model)
        self.model, self.options, self.fpr = model, options, fpr
        self.notes: list[str] = []
        self.table = table = table or options.load()
        self.splits = splits or split_table(
            table, cv=options.cv, protocol=options.protocol, seed=options.seed
        )
        self.classes = len(table.target.classes)
        self.scale = scale = Scale() if self.classes else Scale.fit(table.labels[self.splits.train])
        weights, is_paper = _weights(table, self.splits), options.protocol == "paper"
        if is_paper and table.sparse is not None:
            raise InputError(
                f"{option('protocol', 'paper')} centres the features, which a sparse matrix cannot be"
            )
        # A scorer of the user's own need take no weights that the user did not give.
        scored = None if callable(options.metric) and table.weights is None else weights
        self.metric = Scoring(self._chosen_metric(scored), table.labels, scored, self.splits.folds, scale)
        self.learner: Builtin = (kind or Mixed).untuned(self.classes > 0, options.seed)
        labels = scale.apply(table.labels)
        self.folds = TableFolds(table, labels, scale, weights, self.splits, is_paper, kind is None)
        self.objective = TableObjective(self.learner, self.folds, self.metric)
        for text in (*table.notes, *self.splits.notes):
            self.note(text)
        if scale != Scale():
            self.note(
                f"The settings and the library's model are for (target - {scale.offset!r}) / "
                f"{scale.unit:g}. Scores and predictions are in the target's own units."
            )

    def _chosen_metric(self, weights: Weights) -> Metric | OwnScorer:
        if callable(given := self.options.metric):
            (scorer := OwnScorer(given, self.table)).check(weights)
            return scorer
        if given is None and self.fpr is not None:
            return Metric.detection(self.fpr)
        return Metric.choose(given, self.classes, self.table.labels, weights is not None)

    def note(self, text: str) -> None:
        self.notes.append(text)
        self.tell(text)

    def tell(self, text: str) -> None:
        if self.options.notify:
            self.options.notify(text)

    def spell(self, params: Params) -> Params:
        if params.get(CODING, "codes") not in CODINGS:
            raise InputError(
                f"there is no coding {params[CODING]!r}{suggestion(str(params[CODING]), CODINGS)}"
            )
        coding = {CODING: params[CODING]} if CODING in params else {}
        return self.learner.spell(without_coding(params), self.classes) | coding

    def category_sizes(self) -> list[int]:
        return [
            len(column.cat.categories) for _, column in self.table.features.select_dtypes("category").items()
        ]

    def check_space(self, space: Space) -> None:
        """Refuse a misspelt name, an unusable value or an oversized model before a folder is made."""
        values = {one.name: [v for level in one.levels for v in level.probes(3)] for one in space.parameters}
        self.learner.check_size(values, len(self.splits.train), self.classes)
        for name, probes in values.items():
            for value in probes:
                self.spell({name: value})

    @contextmanager
    def open(self, kind: str, settings: Mapping[str, Any]) -> Iterator[tuple[Loop, Store]]:
        """Start or resume the run. `settings` is what its results depend on besides the study."""
        options = self.options
        settings = {
            "kind": kind,
            "model": self.model,
            "library": self.learner.library_version(),
            "data": self.table.fingerprint(),
            "metric": self.metric.name,
            "protocol": options.protocol,
            "cv": len(self.folds),
            "seed": options.seed,
            **({} if self.scale == Scale() else {"scale": asdict(self.scale)}),
            **({} if self.fpr is None else {"fpr": self.fpr}),
            **({"scorer": digest(fingerprint(options.metric, "metric"))} if callable(options.metric) else {}),
            **({"splits": self.splits_digest()} if is_splitter(options.cv) else {}),
            **settings,
        }
        # Threads that silence a scorer's warnings at the same time can leave all warnings silenced.
        with (
            warnings.catch_warnings(),
            open_run(self.objective, f"{kind}-{self.model}", settings, options) as opened,
        ):
            yield opened

    def splits_digest(self) -> str:
        parts = [self.splits.test, *(rows for fold in self.splits.folds for rows in fold)]
        return hashlib.sha256(b"-".join(rows.tobytes() for rows in parts)).hexdigest()

    def describe(self) -> DataSummary:
        table, splits = self.table, self.splits
        return {
            "source": table.label,
            "rows": len(table.labels),
            "features": table.names,
            "identifiers": table.identifiers,
            "target": table.target.name,
            "task": table.target.task,
            "classes": table.target.classes,
            "folds": len(splits.folds),
            "validation_rows": sum(len(fold.valid) for fold in splits.folds),
            "refit_rows": len(splits.train),
            "test_rows": len(splits.test),
            "labels_digest": hashlib.sha256(np.ascontiguousarray(table.labels).data).hexdigest(),
            "test_digest": hashlib.sha256(np.ascontiguousarray(splits.test).data).hexdigest(),
        }

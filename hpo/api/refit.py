"""The end of a run: the winner is refitted, meets the test split for the first time, and is saved."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from ..analysis.assessment import binary_scores, confusion_matrix, detection_rates, finite, intervals
from ..data.overlap import sample_rows
from ..data.preparation import Preparation
from ..data.splits import Fold
from ..evaluation.loop import Loop
from ..evaluation.metrics import Metric
from ..evaluation.table_folds import TableObjective
from ..evaluation.trial import Trial, best_trial
from ..learners.params import Params
from ..learners.predictions import Output
from ..runs.saved_model import has_model, save_model
from ..runs.spreadsheet import write_trials
from ..runs.store import Store
from ..runs.summary import Summary
from .study import Study

TUNED_ROWS = (
    "tuned rows"  # By this fact, a run that borrows the winner can tell if it has seen its test rows.
)


class Refit(NamedTuple):
    output: Output  # On the fold's held-out rows.
    preparation: Preparation
    exported: bytes


def _refit(params: Params, fold: Fold, export: bool, objective: TableObjective) -> Refit:
    preparation, data = objective.folds.prepare(fold)
    training = objective.learner.train(params, data, objective.threads)
    output = objective.folds.scale.undo(training.model().output(data.valid_x))
    return Refit(output, preparation, training.export() if export else b"")


def refit(loop: Loop, jobs: Sequence[tuple[Params, Fold, bool]]) -> list[Refit]:
    """Train each job's settings on its fold, side by side. The flag asks for the model itself."""
    return loop.train("refitting", [(str(job[0]), partial(_refit, *job)) for job in jobs])


def conclude(study: Study, loop: Loop, store: Store, trials: Sequence[Trial], details: Summary) -> Summary:
    """Return the run's summary, which is also stored. `details` is what its strategy has to add."""
    table, splits = study.table, study.splits
    stored, table_of_trials = store.get("summary"), store.folder / "trials.csv"
    if not (stored and table_of_trials.exists()):
        write_trials(trials, table_of_trials)
    if store.get(TUNED_ROWS) is None:
        store.put(TUNED_ROWS, sample_rows(table, np.union1d(splits.train, splits.folds[0].valid)))
    if stored and has_model(store.folder):
        return cast(Summary, stored) | {"fits": loop.fits, "folder": str(store.folder)}
    best, search_seconds = best_trial(trials), loop.clock()
    final = Fold(splits.train, splits.test)
    # Thresholds come from the winner's validation predictions; the paper's protocol has no others.
    folds = splits.folds if study.classes == 2 and study.options.protocol != "paper" else []
    winner, untuned, *checks = refit(  # The largest fits start first.
        loop,
        [(best.params, final, True), ({}, final, False), *((best.params, fold, False) for fold in folds)],
    )
    labels = table.labels[splits.test]
    interval, gain = intervals(
        study.metric, labels, winner.output, untuned.output, splits.groups[splits.test], study.options.seed
    )
    summary: Summary = {
        "kind": store.get("settings")["kind"],
        "model": study.model,
        "metric": study.metric.name,
        "protocol": study.options.protocol,
        "validation_score": best.score,
        "test_score": finite(study.metric.of(labels, winner.output)),
        "test_interval": interval,
        "untuned_test_score": finite(study.metric.of(labels, untuned.output)),
        "gain_interval": gain,
        "fits": loop.fits,
        "search_seconds": search_seconds,
        "data": study.describe(),
        "notes": study.notes,
        "folder": str(store.folder),
    }
    summary |= details
    if study.classes:
        summary["confusion_matrix"] = confusion_matrix(labels, winner.output.argmax(axis=1), study.classes)
    if study.classes == 2:
        valid_labels = table.labels[np.concatenate([fold.valid for fold in splits.folds])]
        valid_output = np.concatenate([check.output for check in checks or [winner]])
        summary["binary"] = binary_scores(summary["confusion_matrix"]) | {
            "positive_class": table.target.classes[1],
            "roc_auc": finite(Metric("roc_auc", 2).of(labels, winner.output)),
            "detection": detection_rates(valid_labels, valid_output, labels, winner.output),
        }
    save_model(
        store.folder,
        study.model,
        winner.exported,
        params=best.params,
        table=table,
        scale=study.scale,
        preparation=winner.preparation,
    )
    store.put("summary", summary)
    return summary

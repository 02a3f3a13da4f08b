"""The end of a run: the winner is refitted, meets the test split for the first time, and is saved."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from cagen_py import InputError

from .assessment import binary_scores, confusion_matrix, detection_rates, finite, intervals
from .data.overlap import sample_rows
from .data.preparation import Preparation
from .data.splits import Fold
from .evaluator import Evaluator
from .learners.base import Output, Params
from .metrics import Metric
from .model_files import has_model, save_model
from .problem import Problem, describe
from .spreadsheet import write_trials
from .study import Study, TableFolds
from .trials import Trial, best_trial
from .workers import Died

Summary = dict[str, Any]

TUNED_ROWS = (
    "tuned rows"  # By this fact, a run that borrows the winner can tell if it has seen its test rows.
)


class Refit(NamedTuple):
    output: Output  # On the fold's held-out rows.
    preparation: Preparation
    exported: bytes


def _refit(problem: Problem, params: Params, fold: Fold, export: bool) -> Refit | str:
    preparation, data = cast(TableFolds, problem.folds).prepare(fold)
    plan = problem.learner.plan(params, len(fold.train))
    try:
        training = problem.learner.start(plan.params, data, problem.threads)
        training.grow(plan.size)
        output = cast(Metric, problem.scorer).scale.undo(training.model().output(data.valid_x))
        return Refit(output, preparation, training.export() if export else b"")
    except Exception as error:
        return describe(error)


def refit(evaluator: Evaluator, jobs: Sequence[tuple[Params, Fold, bool]]) -> list[Refit]:
    """Train each job's settings on its fold, side by side. The flag asks for the model itself."""
    for number, job in enumerate(jobs):
        evaluator.workers.submit(number, _refit, *job)
    results: dict[int, Refit] = {}
    while len(results) < len(jobs):
        evaluator.report("refitting")
        if finished := evaluator.workers.next_done(timeout=1):
            number, result = finished
            if not isinstance(result, Refit):
                cause = result.reason if isinstance(result, Died) else result
                raise InputError(f"refitting {jobs[number][0]} failed: {cause}")
            results[number] = result
            evaluator.fits += 1
    return [results[number] for number in range(len(jobs))]


def conclude(study: Study, evaluator: Evaluator, trials: Sequence[Trial], details: Summary) -> Summary:
    """Return the run's summary, which is also stored. `details` is what its strategy has to add."""
    store, table, splits = evaluator.store, study.table, study.splits
    assert store is not None
    stored, table_of_trials = store.get("summary"), store.folder / "trials.csv"
    if not (stored and table_of_trials.exists()):
        write_trials(trials, table_of_trials)
    if store.get(TUNED_ROWS) is None:
        store.put(TUNED_ROWS, sample_rows(table, np.union1d(splits.train, splits.folds[0].valid)))
    if stored and has_model(store.folder):
        return dict(stored, fits=evaluator.fits, folder=str(store.folder))
    best, search_seconds = best_trial(trials), evaluator.clock()
    final = Fold(splits.train, splits.test)
    # Thresholds come from the winner's validation predictions; the paper's protocol has no others.
    folds = splits.folds if study.classes == 2 and study.options.protocol != "paper" else []
    winner, untuned, *checks = refit(  # The largest fits start first.
        evaluator,
        [(best.params, final, True), ({}, final, False), *((best.params, fold, False) for fold in folds)],
    )
    labels = table.labels[splits.test]
    interval, gain = intervals(
        study.metric, labels, winner.output, untuned.output, splits.groups[splits.test], study.options.seed
    )
    failed = [trial for trial in trials if trial.state == "failed"]
    summary = {
        "kind": store.get("settings")["kind"],
        "model": study.model,
        "metric": study.metric.name,
        "protocol": study.options.protocol,
        "best_params": best.params,
        "validation_score": best.score,
        "test_score": finite(study.metric.of(labels, winner.output)),
        "test_interval": interval,
        "untuned_test_score": finite(study.metric.of(labels, untuned.output)),
        "gain_interval": gain,
        "evaluations": len(trials),
        "failed": len(failed),
        "first_failure": failed[0].error if failed else None,
        "fits": evaluator.fits,
        "search_seconds": search_seconds,
        **details,
        "data": describe_data(study),
        "notes": study.notes,
        "folder": str(store.folder),
    }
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


def describe_data(study: Study) -> dict[str, Any]:
    table, splits = study.table, study.splits
    return {
        "source": table.label,
        "rows": len(table.labels),
        "features": list(table.features.columns),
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

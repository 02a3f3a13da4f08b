"""The end of a run: its model meets the test rows for the first time, and is saved."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from ..analysis.assessment import binary_scores, confusion_matrix, detection_rates, finite, intervals
from ..data.overlap import sample_rows
from ..data.splits import Fold
from ..evaluation.loop import Loop
from ..evaluation.metrics import Labels, Metric
from ..evaluation.table_folds import without_coding
from ..evaluation.trial import Trial, best_trial
from ..learners.coding import CODING
from ..learners.predictions import Output
from ..runs.saved_model import Member, has_model, save_model
from ..runs.spreadsheet import write_trials
from ..runs.store import Store
from ..runs.summary import Summary
from .refit import Job, RefitPlan, plan_refit, refit
from .study import Study

TUNED_ROWS = "tuned rows"  # By these, a run that borrows the winner can tell if it has seen its test rows.


def finished_summary(study: Study, loop: Loop, store: Store, trials: Sequence[Trial]) -> Summary | None:
    """Return the summary of a run that has one, and an undamaged model."""
    if store.get(TUNED_ROWS) is None:
        store.put(
            TUNED_ROWS, sample_rows(study.table, np.union1d(study.splits.train, study.splits.folds[0].valid))
        )
    if not ((stored := store.get("summary")) and has_model(store.folder)):
        return None
    if not (store.folder / "trials.csv").exists():
        write_trials(trials, store.folder / "trials.csv")
    return cast(Summary, stored) | {"fits": loop.fits, "folder": str(store.folder)}


def conclude(
    study: Study,
    loop: Loop,
    store: Store,
    trials: Sequence[Trial],
    details: Summary,
    *,
    on_all_rows: bool = False,
    refines: bool = False,
    end: float = math.inf,
) -> Summary:
    """Refit the best trial, and return the run's summary. `details` is what its strategy has to add.

    If it `refines`, a booster's rate and trees are suited to the rows, and to the time until the `end`.
    """
    if summary := finished_summary(study, loop, store, trials):
        return summary
    write_trials(trials, store.folder / "trials.csv")
    best, search_seconds, splits = best_trial(trials), loop.clock(), study.splits
    plan = RefitPlan([best.params], [0])
    if refines:
        plan = plan_refit(study, [(best, 1)], loop.workers / fits_of_conclusion(study), end)
    (params,), final = plan.settings, splits.everything if plan.sample is None else plan.sample
    train = splits.train if plan.sample is None else np.intersect1d(splits.train, final)
    tested = Fold(train, splits.test) if splits.test.size else None
    # The largest fits start first.
    jobs = {"saved": plan.job(0) if on_all_rows else Job(params, tested, export=True)}
    if tested:
        jobs |= {"tested": Job(params, tested)} if on_all_rows else {}
        jobs["untuned"] = Job({}, tested)
        # Thresholds come from the winner's validation predictions; the paper's protocol has no others.
        folds = splits.folds if study.classes == 2 and study.options.protocol != "paper" else []
        jobs |= {
            f"fold {n}": Job(params, fold) for n, fold in enumerate(folds if math.isinf(end) else folds[:1])
        }
    done = dict(zip(jobs, refit(loop, [*jobs.values()], end), strict=True))
    saved, output = done["saved"], done.get("tested", done["saved"]).output
    checks = {name: one for name, one in done.items() if name.startswith("fold")} or {"saved": saved}
    rows = [fold.valid for name in checks if (fold := jobs[name].fold)] or [splits.test]
    validated = (
        study.table.labels[np.concatenate(rows)],
        np.concatenate([one.output for one in checks.values()]),
    )
    untuned = done["untuned"].output if tested and done["untuned"].share == 1 else None
    assert saved.model is not None
    save_model(store.folder, [Member(study.model, saved.params, saved.model)], study.table, study.scale)
    summary = assess(study, loop, store, output, untuned, validated) | details
    summary |= {
        "best_params": without_coding(saved.params),
        "validation_score": best.score,
        "search_seconds": search_seconds,
    }
    if CODING in params:
        summary["coding"] = params[CODING]
    if on_all_rows:
        summary["final_rows"] = len(final)
    store.put("summary", summary)
    return summary


def fits_of_conclusion(study: Study) -> float:
    """Return about how many fits on all rows a tune's end takes: the saved model, and those that are scored."""
    return 2.4 if study.splits.test.size else 1


def assess(
    study: Study,
    loop: Loop,
    store: Store,
    output: Output,
    untuned: Output | None,
    validated: tuple[Labels, Output],
) -> Summary:
    """Describe a model by its `output` for the test rows, if there are any."""
    table, test, metric = study.table, study.splits.test, study.metric
    summary: Summary = {
        "kind": store.get("settings")["kind"],
        "model": study.model,
        "metric": metric.name,
        "protocol": study.options.protocol,
        "test_score": None,
        "test_interval": None,
        "untuned_test_score": None,
        "gain_interval": None,
        "fits": loop.fits,
        "data": study.describe(),
        "notes": study.notes,
        "folder": str(store.folder),
    }
    if not test.size:
        return summary
    labels, baseline = table.labels[test], output if untuned is None else untuned
    interval, gain = intervals(
        metric, labels, output, baseline, study.splits.groups[test], study.options.seed
    )
    summary |= {"test_score": finite(metric.of(labels, output)), "test_interval": interval}
    if untuned is not None:
        summary |= {"untuned_test_score": finite(metric.of(labels, untuned)), "gain_interval": gain}
    if study.classes:
        summary["confusion_matrix"] = confusion_matrix(labels, output.argmax(axis=1), study.classes)
        if metric.name != "accuracy":
            summary["test_accuracy"] = Metric("accuracy", study.classes).of(labels, output)
    if study.classes == 2:
        summary["binary"] = binary_scores(summary["confusion_matrix"]) | {
            "positive_class": table.target.classes[1],
            "roc_auc": finite(Metric("roc_auc", 2).of(labels, output)),
            "detection": detection_rates(*validated, labels, output),
        }
    return summary

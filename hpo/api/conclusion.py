"""The end of a run: its model meets the test rows for the first time, and is saved."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from ..analysis.assessment import binary_scores, confusion_matrix, error_rates, finite, intervals
from ..analysis.curves import describe_outputs
from ..analysis.giveaways import find_giveaways
from ..analysis.importances import column_importances
from ..analysis.threshold import promised_threshold
from ..data.held_back import CONFIDENCE
from ..data.overlap import sample_rows
from ..data.splits import Fold
from ..evaluation.loop import Loop
from ..evaluation.metrics import Metric
from ..evaluation.table_folds import Trained, without_coding
from ..evaluation.trial import Trial, best_trial
from ..learners.coding import CODING
from ..learners.mixed import LEARNER
from ..learners.params import Params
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


def keep_early(study: Study, store: Store, params: Params, model: Trained) -> None:
    """Save a model from the search, so that there is one while it runs and after Ctrl-C."""
    member = Member(params.get(LEARNER, study.model), params, model)
    save_model(store.folder, [member], study.table, study.scale, is_final=False)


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
    (params,), final = plan.settings, splits.everything if plan.sample is None else plan.sample.train
    train = splits.train if plan.sample is None else np.intersect1d(splits.train, final)
    tested = Fold(train, splits.unseen) if splits.test.size else None
    # The largest fits start first.
    jobs = {"saved": plan.job(0) if on_all_rows else Job(params, tested, export=True)}
    if tested:
        jobs |= {"tested": Job(params, tested)} if on_all_rows else {}
        jobs["untuned"] = Job({}, tested)
    done = dict(zip(jobs, refit(loop, [*jobs.values()], end), strict=True))
    saved, output = done["saved"], done.get("tested", done["saved"]).output
    untuned = done["untuned"].output if tested and done["untuned"].share == 1 else None
    if saved.share < 1 and not refines:
        study.note(f"To fit the time, the saved model has {saved.share:.0%} of the best trial's trees.")
    assert saved.model is not None
    members, threshold = [Member(study.model, saved.params, saved.model)], threshold_of(study, saved.output)
    save_model(store.folder, members, study.table, study.scale, threshold=threshold)
    summary = assess(study, loop, store, output, untuned, members, threshold) | details
    summary |= {
        "best_params": without_coding(saved.params if refines else params),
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


def threshold_of(study: Study, output: Output) -> float | None:
    """Return the threshold for a model whose `output` ends with the held-back negatives, if a rate is promised."""
    if study.fpr is None:
        return None
    return promised_threshold(output[-len(study.splits.held_back) :, 1], study.fpr)


def assess(
    study: Study,
    loop: Loop,
    store: Store,
    output: Output,
    untuned: Output | None,
    members: Sequence[Member],
    threshold: float | None,
) -> Summary:
    """Describe a model by its `output` for the unseen rows, and the saved one by its members and threshold."""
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
        "giveaways": find_giveaways(
            table, study.splits.train, study.splits.groups, table.weights, table.sparse
        ),
        "importances": column_importances(
            [(one.model.importances, one.model.coding, one.weight) for one in members],
            members[0].model.preparation.columns or table.names,
            table.types,
        ),
        "fits": loop.fits,
        "data": study.describe(),
        "notes": study.notes,
        "folder": str(store.folder),
    }
    if threshold == 1:
        study.note(
            "The saved model is certain of too many negatives, so it flags nothing; try another learner."
        )
    if threshold is not None:
        promise = {"fpr": study.fpr, "confidence": CONFIDENCE, "negatives": len(study.splits.held_back)}
        summary["threshold"] = {"value": threshold, **promise, **error_rates([[0, 0], [0, 0]])}
    if not test.size:
        return summary
    own_threshold, output = threshold_of(study, output), output[: len(test)]
    baseline = output if untuned is None else untuned[: len(test)]
    interval, gain = intervals(metric, test, output, baseline, study.splits.groups[test], study.options.seed)
    summary |= {"test_score": finite(metric.on(test, output)), "test_interval": interval}
    if untuned is not None:
        summary |= {"untuned_test_score": finite(metric.on(test, baseline)), "gain_interval": gain}
    labels, weights = table.labels[test], None if table.weights is None else table.weights[test]
    summary["test_outputs"] = describe_outputs(labels, output, weights)
    if study.classes:
        predicted = (
            output.argmax(axis=1) if own_threshold is None else output[:, 1] > np.float64(own_threshold)
        )
        summary["confusion_matrix"] = confusion_matrix(labels, predicted, study.classes)
        if metric.name != "accuracy":
            summary["test_accuracy"] = float(np.average(predicted == labels, weights=weights))
    if study.classes == 2:
        summary["binary"] = binary_scores(summary["confusion_matrix"]) | {
            "positive_class": table.target.classes[1],
            "roc_auc": finite(Metric("roc_auc", 2).of(labels, output, weights)),
        }
    if threshold is not None:
        summary["threshold"] |= error_rates(summary["confusion_matrix"])
    return summary

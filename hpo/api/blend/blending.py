"""`hpo tune auto` from start to end: race a portfolio, choose a blend, test it, and refit it on all rows."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from hpo.analysis.assessment import finite
from hpo.analysis.blend import choose_power, choose_weights
from hpo.analysis.leaderboard import leaderboard
from hpo.evaluation.loop import Loop
from hpo.evaluation.trial import Trial
from hpo.learners.mixed import LEARNER
from hpo.learners.mixing import mix
from hpo.learners.predictions import Output
from hpo.runs.saved_model import Member, save_model
from hpo.runs.spreadsheet import write_trials
from hpo.runs.store import Store
from hpo.runs.summary import Summary
from hpo.samplers.array import ArraySampler
from hpo.samplers.portfolio import Portfolio, portfolio_space

from ..conclusion import assess, finished_summary, keep_early, threshold_of
from ..options import Options
from ..refit import Refit, RefitPlan, plan_refit, refit
from ..searches import describe_search
from ..study import AUTO, Study
from ..validation import LONGEST_FIT, ROUNDS, SEARCH_SHARE, TestOption, end_of_run, tuning_study
from .racing import STRATEGY, BlendRace

_FEWEST_CANDIDATES, _RACED_SHARE = 8, 0.6
_RATES = 0.05, 0.25
_LEAST_GROWN = 0.5  # Of its trees, for a member that was cut short to be kept.
_UNTUNED_TREES, _UNTUNED_SHARE = 100, 0.08  # Of the search, that a score to compare with may cost.


def tune_blend(
    options: Options,
    test: TestOption,
    fpr: float | None,
    budget: int | None,
    seconds: float | None,
    began: float,
) -> Summary:
    study, effort = tuning_study(AUTO, options, test, seconds, fpr)
    core_seconds, fit_seconds = effort.search, effort.fit * len(study.folds)
    afforded = core_seconds / fit_seconds  # Candidates, on all folds.
    if budget is None and seconds is None:
        budget = max(_FEWEST_CANDIDATES, int(afforded / _RACED_SHARE))
    # At the usual rate of 0.1, a dozen candidates should fit the time.
    rate = float(np.clip(0.1 * math.sqrt(12 * _RACED_SHARE / afforded), *_RATES))
    with_untuned = _UNTUNED_TREES / ROUNDS * fit_seconds < _UNTUNED_SHARE * core_seconds
    portfolio = Portfolio(
        study.folds.shape, study.classes, study.category_sizes(), rate, study.table.sparse is not None
    )
    candidates = portfolio.candidates(options.seed, with_untuned)

    with (
        threadpool_limits(1, "blas"),
        study.open("tune", {"budget": budget, "time": seconds, "splits": study.splits_digest()}) as (
            loop,
            store,
        ),
    ):
        if summary := finished_summary(study, loop, store, loop.trials_of(STRATEGY)):
            return summary
        end = end_of_run(loop, began, seconds)
        longest = math.inf if seconds is None else LONGEST_FIT * seconds
        race = BlendRace(
            study,
            loop,
            store.folder,
            ArraySampler(candidates),
            partial(keep_early, study, store),
            stops_early=afforded < len(candidates),
        )
        deadline = end - (1 - SEARCH_SHARE) * (seconds or 0)
        trials = race.run(min(budget or len(candidates), len(candidates)), deadline, longest)
        return _conclude(study, loop, store, race, trials, end)


def _conclude(
    study: Study, loop: Loop, store: Store, race: BlendRace, trials: Sequence[Trial], end: float
) -> Summary:
    write_trials(trials, store.folder / "trials.csv")
    search_seconds, details = loop.clock(), describe_search(portfolio_space(), trials, STRATEGY)
    complete = [trial for trial in trials if trial.state == "complete"]
    valid, unseen = zip(*(race.outputs(trial.number) for trial in complete), strict=True)
    rows = np.concatenate([fold.valid for fold in study.splits.folds])
    labels, row_weights = (
        study.folds.labels[rows],
        None if study.folds.weights is None else study.folds.weights[rows],
    )

    def score(output: Output) -> float:
        return study.metric.on(rows, study.scale.undo(output))

    chosen = choose_weights(labels, valid, score, row_weights)
    plan = plan_refit(
        study, [(complete[place], weight) for place, weight in chosen.items()], loop.workers, end
    )
    refitted = _refit_members(loop, plan, [*chosen], end)
    total = sum(chosen[place] for place in refitted)
    shares = [chosen[place] / total for place in refitted]
    power = choose_power(labels, mix((valid[place] for place in refitted), shares), row_weights)
    on_valid, on_unseen = (mix((one[place] for place in refitted), shares, power) for one in (valid, unseen))
    threshold = threshold_of(study, mix((one.output for one in refitted.values()), shares, power))
    members = {
        complete[place].number: Member(one.params[LEARNER], one.params, one.model, share)
        for (place, one), share in zip(refitted.items(), shares, strict=True)
        if one.model
    }
    save_model(store.folder, [*members.values()], study.table, study.scale, power=power, threshold=threshold)

    untuned = study.scale.undo(unseen[0]) if complete[0].origin == "default" else None
    summary = assess(study, loop, store, study.scale.undo(on_unseen), untuned, [*members.values()], threshold)
    summary |= details | {
        "validation_score": finite(score(on_valid)),
        "search_seconds": search_seconds,
        "final_rows": len(study.splits.everything if plan.sample is None else plan.sample.train),
        "leaderboard": leaderboard(trials, {number: one.weight for number, one in members.items()}),
        "blend": [{"trial": n, "weight": one.weight, "params": one.params} for n, one in members.items()],
    }
    store.put("summary", summary)
    return summary


def _refit_members(loop: Loop, plan: RefitPlan, places: Sequence[int], end: float) -> dict[int, Refit]:
    """Return the refits by their winners' `places`. The time may run out for some, but never for all."""
    order = sorted(range(len(plan.settings)), key=lambda rank: -plan.seconds[rank])
    done = dict(zip(order, refit(loop, list(map(plan.job, order)), end), strict=True))
    least = min(_LEAST_GROWN, max(one.share for one in done.values()))
    return {places[rank]: done[rank] for rank in sorted(done) if done[rank].share >= least}

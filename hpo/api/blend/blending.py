"""`hpo tune auto` from start to end: race a portfolio, choose a blend, test it, and refit it on all rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from hpo.analysis.assessment import finite
from hpo.analysis.blend import choose_power, choose_weights, mix
from hpo.evaluation.cost import BoostingCost
from hpo.evaluation.loop import Loop
from hpo.evaluation.table_folds import Trained
from hpo.evaluation.trial import Trial
from hpo.learners.mixed import LEARNER
from hpo.learners.params import Params
from hpo.learners.predictions import Output
from hpo.runs.saved_model import Member, save_model
from hpo.runs.spreadsheet import write_trials
from hpo.runs.store import Store
from hpo.runs.summary import Summary
from hpo.samplers.array import ArraySampler
from hpo.samplers.portfolio import Portfolio, portfolio_space

from ..conclusion import assess, finished_summary
from ..options import Options
from ..refit import RefitPlan, plan_refit, refit
from ..searches import describe_search
from ..study import AUTO, Study
from ..validation import ROUNDS, SEARCH_SHARE, TestOption, end_of_run, tuning_study
from .racing import STRATEGY, BlendRace

_LONGEST_FIT = 0.2  # Of the time.
_FEWEST_CANDIDATES, _RACED_SHARE = 8, 0.6
_RATES = 0.05, 0.25
_LEAST_GROWN = 0.5  # Of its trees, for a member that was cut short to be kept.
_UNTUNED_TREES, _UNTUNED_SHARE = 100, 0.08  # Of the search, that a score to compare with may cost.
_LEADERS = 10


def tune_blend(
    options: Options, test: TestOption, budget: int | None, seconds: float | None, began: float
) -> Summary:
    study, core_seconds = tuning_study(AUTO, options, test, seconds)
    cost = BoostingCost.of(study.table)
    fit_seconds = ROUNDS * cost.round_seconds(study.folds.shape[0]) * len(study.folds)
    afforded = core_seconds / fit_seconds  # Candidates, on all folds.
    if budget is None and seconds is None:
        budget = max(_FEWEST_CANDIDATES, int(afforded / _RACED_SHARE))
    # At the usual rate of 0.1, a dozen candidates should fit the time.
    rate = float(np.clip(0.1 * math.sqrt(12 * _RACED_SHARE / afforded), *_RATES))
    with_untuned = _UNTUNED_TREES / ROUNDS * fit_seconds < _UNTUNED_SHARE * core_seconds
    portfolio = Portfolio(study.folds.shape, study.classes, study.category_sizes(), rate)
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
        longest = math.inf if seconds is None else _LONGEST_FIT * seconds
        race = BlendRace(
            study,
            loop,
            store.folder,
            ArraySampler(candidates),
            partial(_keep_early, study, store),
            stops_early=afforded < len(candidates),
        )
        deadline = end - (1 - SEARCH_SHARE) * (seconds or 0)
        trials = race.run(min(budget or len(candidates), len(candidates)), deadline, longest)
        return _conclude(study, loop, store, race, trials, end)


def _keep_early(study: Study, store: Store, params: Params, model: Trained) -> None:
    save_model(
        store.folder, [Member(params[LEARNER], params, model)], study.table, study.scale, is_final=False
    )


def _conclude(
    study: Study, loop: Loop, store: Store, race: BlendRace, trials: Sequence[Trial], end: float
) -> Summary:
    write_trials(trials, store.folder / "trials.csv")
    search_seconds, details = loop.clock(), describe_search(portfolio_space(), trials, STRATEGY)
    complete = [trial for trial in trials if trial.state == "complete"]
    valid, tested = zip(*(race.outputs(trial.number) for trial in complete), strict=True)
    rows = np.concatenate([fold.valid for fold in study.splits.folds])
    labels = study.folds.labels[rows]

    def score(output: Output) -> float:
        return study.metric.of(study.table.labels[rows], study.scale.undo(output))

    weights = choose_weights(labels, valid, score)
    plan = plan_refit(
        study, [(complete[place], weight) for place, weight in weights.items()], loop.workers, end
    )
    refitted = {[*weights][place]: member for place, member in _refit_members(loop, plan, end).items()}
    total = sum(weights[place] for place in refitted)  # The time may have run out for the lightest.
    weights = {place: weights[place] / total for place in refitted}
    shares = [*weights.values()]
    power = choose_power(labels, mix((valid[place] for place in weights), shares))
    on_valid, on_test = (
        mix((outputs[place] for place in weights), shares, power) for outputs in (valid, tested)
    )
    members = [replace(member, weight=weights[place]) for place, member in refitted.items()]
    save_model(store.folder, members, study.table, study.scale, power=power)

    untuned = study.scale.undo(tested[0]) if complete[0].origin == "default" else None
    summary = assess(
        study, loop, store, study.scale.undo(on_test), untuned, (study.table.labels[rows], on_valid)
    )
    summary |= details | {
        "validation_score": finite(score(on_valid)),
        "search_seconds": search_seconds,
        "final_rows": len(study.splits.everything if plan.sample is None else plan.sample),
        "leaderboard": _leaderboard(trials, {complete[place].number: weights[place] for place in weights}),
        "blend": [
            {"trial": complete[place].number, "weight": weights[place], "params": member.params}
            for place, member in refitted.items()
        ],
    }
    store.put("summary", summary)
    return summary


def _refit_members(loop: Loop, plan: RefitPlan, end: float) -> dict[int, Member]:
    """Return the members by their places in the plan. The time may run out for some, but never for all."""
    order = sorted(range(len(plan.settings)), key=lambda place: -plan.seconds[place])
    done = dict(zip(order, refit(loop, list(map(plan.job, order)), end), strict=True))
    least = min(_LEAST_GROWN, max(one.share for one in done.values()))
    kept = ((place, one) for place, one in sorted(done.items()) if one.share >= least)
    return {place: Member(one.params[LEARNER], one.params, one.model) for place, one in kept if one.model}


def _leaderboard(trials: Sequence[Trial], weights: Mapping[int, float]) -> list[dict[str, Any]]:
    ranked = sorted((one for one in trials if one.state == "complete"), key=lambda one: -(one.score or 0))
    return [
        {
            "trial": one.number,
            "score": one.score,
            "seconds": one.seconds,
            "weight": weights.get(one.number, 0.0),
            "params": one.params,
        }
        for place, one in enumerate(ranked)
        if place < _LEADERS or one.number in weights
    ]

"""`hpo tune`: a covering array, then guided rounds, with every candidate raced."""

from __future__ import annotations

import math
from dataclasses import replace

from cagen_py.support.errors import InputError

from ..data.sources import Data
from ..evaluation.loop import Loop
from ..evaluation.search import Search
from ..evaluation.trial import best_trial
from ..learners import builtin
from ..pruners import pruner_for
from ..runs.store import Store
from ..runs.summary import Summary
from ..samplers.guided import SEARCH_LEVELS, GuidedSampler
from ..space.readers import SpaceSource, load_space
from ..space.space import Space
from .folder import space_digest
from .options import File, Listener, Names, Options, Types, with_shared_options
from .refit import conclude
from .searches import check_limits, describe_search, search_notes
from .study import Study

BUDGET = 60
_LEAST_BUDGET = 16  # A small grid's pairwise array, and a few guided trials.
_BUDGET_BY_ROOT = 1.5  # Times the root of a grid's size, which keeps tuning far cheaper than that grid.


@with_shared_options
def tune(
    model: str,
    data: Data | None = None,
    target: str | None = None,
    *,
    budget: int | None = None,
    seconds: float | None = None,
    space: SpaceSource | None = None,
    drop: Names = (),
    keep: Names = (),
    types: Types = (),
    group: str | None = None,
    time_column: str | None = None,
    task: str | None = None,
    positive: object = None,
    encoding: str | None = None,
    decimal: str | None = None,
    metric: str | None = None,
    cv: int | None = None,
    protocol: str = "holdout",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: File | None = None,
    notify: Listener | None = None,
    progress: Listener | None = None,
) -> Summary:
    """Search from a covering array, then in guided rounds, stopping poor candidates early. Refit the winner.

    model: "rf", "dt", "lgbm" or "xgb".
    budget: Try so many candidates; by default 60, or fewer for a small grid.
    seconds: Search for so long. With a budget too, the first to run out ends the search.
    space: A space file, or a mapping as it would hold; by default a wide one.
    """
    options = Options.among(locals())
    check_limits(budget, seconds)
    searched = tuning_space(model, space)
    if budget is None and seconds is None:
        budget = BUDGET if space is None else default_budget(load_space(space))

    study = Study(model, options)
    check_tunable(study, searched)
    with study.open("tune", {"budget": budget, "time": seconds, "space": space_digest(searched)}) as (
        loop,
        store,
    ):
        sampler = GuidedSampler(
            searched, loop.objective, budget=budget, seed=seed, spell=study.spell, any_defaults=space is None
        )
        search = raced_search(loop, store, "tune", sampler, budget, is_timed=seconds is not None)
        trials = search.run(0 if store.get("summary") else seconds)
        for text in search_notes(search, sampler, trials):
            study.note(text)
        return conclude(study, loop, store, trials, describe_search(searched, trials, "tune"))


def raced_search(
    loop: Loop,
    store: Store,
    strategy: str,
    sampler: GuidedSampler,
    budget: int | None,
    is_timed: bool = False,
) -> Search:
    if not sampler.defaults:
        _disqualify_defaults(loop, store, strategy)
    return Search(loop, strategy, sampler, pruner_for(loop.objective, sampler, is_timed), budget)


def _disqualify_defaults(loop: Loop, store: Store, strategy: str) -> None:
    """A run of format 1 may hold defaults from outside the space. They must neither win nor stop others."""
    trials = loop.trials_of(strategy)
    if not trials or trials[0].origin != "default":
        return
    default, *others = trials
    if any(one.state == "complete" for one in others) and (
        default.state == "failed" or (store.get("summary") and best_trial(trials) is not default)
    ):
        return
    store.put("summary", None)
    reason = "the library's defaults lie outside the space"
    loop.record([replace(default, state="failed", score=None, error=reason, intermediate_values={})])
    for trial in others:
        if trial.state == "stopped":
            del loop.trials[strategy, trial.number]


def default_budget(space: Space) -> int:
    """Return BUDGET, or less for a space of listed levels whose grid is too small to warrant it."""
    if any(parameter.is_whole for parameter in space.parameters):
        return BUDGET
    return min(BUDGET, max(_LEAST_BUDGET, round(_BUDGET_BY_ROOT * math.sqrt(space.grid_size))))


def check_tunable(study: Study, space: Space) -> None:
    study.check_space(space)
    if fidelity := study.learner.fidelity:
        for one in space.parameters:
            if one.name != fidelity.name and fidelity.name in study.spell({one.name: one.levels[0].at(0)}):
                raise InputError(f"in the space, call {one.name!r} by its other name, {fidelity.name!r}")


def tuning_space(model: str, source: SpaceSource | None) -> Space:
    """Return the space to tune. A booster's always has a number of trees for its curve to choose."""
    learner = builtin(model)
    space, size = (
        load_space(learner.wide_space if source is None else source, SEARCH_LEVELS),
        learner.fidelity,
    )
    if size and size.rate and size.name not in space.names:
        space = space.with_parameters(load_space({size.name: learner.wide_space[size.name]}, 1).parameters)
    return space

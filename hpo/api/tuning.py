"""`hpo tune`. One learner gets a covering array, then guided rounds, with every candidate raced."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cagen_py.support.errors import InputError, option

from ..data.in_memory import Features, Values
from ..data.own_folds import Splitter
from ..evaluation.loop import Loop
from ..evaluation.search import Search
from ..evaluation.table_folds import Trained
from ..evaluation.trial import Trial, any_complete, best_trial
from ..learners import LEARNERS, builtin
from ..learners.coding import CODING, changes_nothing
from ..learners.params import is_number
from ..pruners import pruner_for, typical_cost
from ..runs.store import Store
from ..runs.summary import Summary
from ..samplers.guided import SEARCH_LEVELS, GuidedSampler
from ..space.readers import SpaceSource, load_space
from ..space.space import Parameter, Space
from .blend.blending import tune_blend
from .conclusion import conclude, fits_of_conclusion, keep_early
from .folder import space_digest
from .options import File, Listener, Names, Options, Scorer, Types, with_shared_options
from .refit import ENDING_SECONDS, refit_seconds
from .searches import check_limits, describe_search, search_notes
from .study import AUTO, Study
from .validation import LONGEST_FIT, SEARCH_SHARE, Effort, TestOption, end_of_run, tuning_study

BUDGET = 60
_HIGHEST_FPR = 0.5  # A larger number is most likely meant in percent.
_ONE_LEARNERS_TIME = 2  # Times a blend's search. With no blend to lean on, it gains more from further trials.
_SAFETY = 1.25  # For a refit that takes longer than foreseen.
_LEAST_BUDGET = 16  # A small grid's pairwise array, and a few guided trials.
_BUDGET_BY_ROOT = 1.5  # Times the root of a grid's size, which keeps tuning far cheaper than that grid.


@with_shared_options
def tune(
    model: str = AUTO,
    data: Features = None,
    target: Values = None,
    *,
    budget: int | None = None,
    seconds: float | None = None,
    space: SpaceSource | None = None,
    test: TestOption = None,
    fpr: float | None = None,
    began: float | None = None,
    drop: Names = (),
    keep: Names = (),
    types: Types = (),
    group: Values = None,
    time_column: Values = None,
    weight: Values = None,
    task: str | None = None,
    positive: object = None,
    encoding: str | None = None,
    decimal: str | None = None,
    metric: Scorer | None = None,
    cv: int | Splitter | None = None,
    protocol: str = "holdout",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: File | None = None,
    notify: Listener | None = None,
    progress: Listener | None = None,
) -> Summary:
    """Search for the best model, test it on rows that it has not seen, and then refit it on all rows.

    model: "auto" for a blend of several learners, or one of "rf", "dt", "lgbm" and "xgb".
    budget: Try so many candidates. By default a blend tries a number that suits the table. One learner tries 60,
        or as few as 16 if the table's fits are dear or the space is a small grid.
    seconds: Be done within so long, the refit included. With a budget too, the first to run out ends the search.
    space: For one learner, a space file or a mapping as it would hold; by default a wide one. It may list
        "coding" as a parameter. A booster whose space lacks `n_estimators` gets 10 to 3,000 trees.
    test: The share of rows to test on, a file, frame or pair (X, y) of them, or "none". The default is a fifth,
        and for a blend at most 20,000. Rows that you give are never learned from. Their twins of training rows
        are not scored, unless most rows have twins, and their groups and times are not checked.
    fpr: Save a threshold that keeps this false-positive rate with 95% confidence. Unless you give a metric,
        candidates are ranked by their mean detection at rates from 0 to twice this one. Twins, or the rows of a
        group, count as one negative, and weights do not count. With `time_column` the latest negatives are held
        back, and nothing from their time is learned. The summary's rates are the tested model's, at its own
        threshold by the same rule.
    began: The `time.monotonic()` from which the seconds count; by default that of this call.

    A small table is validated on up to five folds, and a large one on one split. If even that takes too long,
    candidates train on a sample. After the test, the saved model learns from all rows, or from as many as fit the
    time, which the summary gives as `final_rows`. From the first candidate on, the folder holds the best model so
    far (of "rf", a first small one).

    With the built-in space, a booster's `best_params` are those of the best trial with a lower rate and more
    trees, as far as the time allows. With a space of your own they are the trial's. The library's defaults are a
    candidate only if the space is the built-in one, or holds them.
    """
    options, began = Options.among(locals()), time.monotonic() if began is None else began
    check_limits(budget, seconds)
    if fpr is not None and not (is_number(fpr) and 0 < fpr <= _HIGHEST_FPR):
        raise InputError(
            f"{option('fpr')} must be a share above 0 and up to {_HIGHEST_FPR}, such as 0.01, not {fpr!r:.60}"
        )
    fpr = fpr and float(fpr)
    if model == AUTO:
        if space is not None or protocol == "paper":
            given = option("space") if space is not None else option("protocol", "paper")
            raise InputError(f"{given} needs one learner; name one of {', '.join(LEARNERS)}")
        return tune_blend(options, test, fpr, budget, seconds, began)
    searched = tuning_space(model, space)
    study, effort = tuning_study(model, options, test, seconds, fpr)
    if budget is None and seconds is None:
        budget = _afforded_budget(study, effort) if space is None else default_budget(load_space(space))
    codings = [one for one in study.learner.codings if one not in changes_nothing(study.category_sizes())]
    if space is None and len(codings) > 1 and protocol != "paper":
        searched = searched.with_parameters([Parameter.listed(CODING, codings)])
    check_tunable(study, searched)
    settings = {"budget": budget, "time": seconds, "space": space_digest(searched)}
    # Format 1 had no other splits than those that its settings name.
    settings |= {} if test is None and (cv or protocol == "paper") else {"splits": study.splits_digest()}
    with study.open("tune", settings) as (loop, store):
        end = end_of_run(loop, began, seconds)
        sampler = GuidedSampler(
            searched, loop.objective, budget=budget, seed=seed, spell=study.spell, any_defaults=space is None
        )
        longest = math.inf if seconds is None else LONGEST_FIT * seconds / len(study.folds)
        early = None if store.get("summary") else partial(_keep_if_best, study, loop, store)
        search = raced_search(loop, store, "tune", sampler, budget, longest, early)

        def kept_back() -> float:
            """Return the seconds that the best trial so far will need at the end."""
            if seconds is None or not any_complete(loop.trials.values()):
                return 0
            work = refit_seconds(study, best_trial([*loop.trials.values()]), len(study.splits.everything))
            needed = work * max(1, fits_of_conclusion(study) / loop.workers) * _SAFETY
            return ENDING_SECONDS + min(needed, (1 - SEARCH_SHARE) * seconds)

        trials = search.run(0 if store.get("summary") else loop.clock() + end - time.monotonic(), kept_back)
        for text in search_notes(search, sampler, trials):
            study.note(text)
        details = describe_search(searched, trials, "tune")
        if protocol == "paper":
            return conclude(study, loop, store, trials, details)
        return conclude(study, loop, store, trials, details, on_all_rows=True, refines=space is None, end=end)


def _afforded_budget(study: Study, effort: Effort) -> int:
    """A table whose fits are dear gets fewer of them. Most trials end on the first fold."""
    trial_seconds = effort.fit * study.learner.cost * typical_cost(study.objective)
    return min(BUDGET, max(_LEAST_BUDGET, int(_ONE_LEARNERS_TIME * effort.search / trial_seconds)))


def _keep_if_best(study: Study, loop: Loop, store: Store, trial: Trial, model: Trained) -> None:
    trials = [*loop.trials.values()]
    if not any_complete(trials) or best_trial(trials) is trial:
        keep_early(study, store, trial.params, model)


def raced_search(
    loop: Loop,
    store: Store,
    strategy: str,
    sampler: GuidedSampler,
    budget: int | None,
    longest_fit: float = math.inf,
    keep: Callable[[Trial, Trained], None] | None = None,
) -> Search:
    if not sampler.defaults:
        _disqualify_defaults(loop, store, strategy)
    pruner = pruner_for(loop.objective, sampler, longest_fit=longest_fit, exports=keep is not None)
    return Search(loop, strategy, sampler, pruner, budget, keep)


def _disqualify_defaults(loop: Loop, store: Store, strategy: str) -> None:
    """A run of format 1 may hold defaults from outside the space. They must neither win nor stop others."""
    trials = loop.trials_of(strategy)
    if not trials or trials[0].origin != "default":
        return
    default, *others = trials
    if any_complete(others) and (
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

"""`hpo compare` from start to end."""

import os
from collections.abc import Sequence

from cagen_py.support.errors import InputError, option
from hpo.analysis.effects import estimate_effects
from hpo.data.in_memory import Features, Values
from hpo.data.own_folds import Splitter
from hpo.learners import builtin
from hpo.report.text import duration
from hpo.runs.summary import Summary
from hpo.space.readers import SpaceSource, load_space
from hpo.space.space import MAX_CANDIDATES

from ..conclusion import conclude
from ..options import File, Listener, Names, Options, Scorer, Types, check_count, with_shared_options
from ..searches import describe_trials
from ..study import Study
from ..tuning import default_budget
from .contest import open_contest
from .strategies import choose_strategies

RUNS = 30  # As in the paper.
_EFFECT_TRIALS = 5000  # More would narrow no interval by much.


@with_shared_options
def compare(
    model: str,
    data: Features = None,
    target: Values = None,
    *,
    arrays: File | Sequence[File] = (),
    cells: str = "auto",
    runs: int = RUNS,
    budget: int | Sequence[int] | None = None,
    skip: Names = (),
    sample: int | None = None,
    estimate: bool = False,
    space: SpaceSource | None = None,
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
    """Set arrays, the grid, random search and `tune` side by side, on the same splits.

    model: "rf", "dt", "lgbm" or "xgb".
    arrays: Further array files to compare, such as cAgen exports.
    cells: Whether those hold "values" or "indices", where "auto" cannot tell.
    runs: Repeat each strategy so often, with fresh draws.
    budget: Candidates for `tune`, or several such numbers; by default its own.
    skip: Any of "t=2", "t=3", "t=4", "grid", "random" and "tune", to leave out.
    sample: Evaluate at most so many rows of a strategy, and estimate its time.
    estimate: Only say how long it would take.
    space: A space file, or a mapping as it would hold; by default the paper's space.

    Each run draws afresh from the levels' sub-domains, and within a run a row stands for the same values
    whichever strategy picks it. An array whose strength reaches the number of parameters is the grid, and is not
    repeated. A grid of over 1,000,000 rows is left out. A file is verified first, and a row that breaks a rule is
    an error. Random search runs for each number of rows that an array or a tune uses. A tune searches this very
    space, so a booster gets no `n_estimators` added, and it is never sampled.

    The estimate is rough: it scales the time of six trials by the learner's guess at each remaining fit's cost.
    With more runs, a larger sample or further strategies, the same call trains only what is new. The saved model,
    `best_params` and `test_score` are those of the best validation score of all. The printed table has these
    columns:

    - `time` is what one run takes by itself. A model is trained once but charged in full, with its binning, to
      every strategy that needs it, by replaying the fits on the workers. A tune is timed by the clock. Loading,
      generating the array and refitting are not counted.
    - `saving` is the grid's time over this strategy's. Our grid shares fits, so the saving over `GridSearchCV` is
      larger.
    - `min`, `mean` and `max` are validation scores of complete trials. A tune completes only its promising ones.
    - `held out` and `sd` are the mean and standard deviation of the refitted winners' test scores.
    - `against grid` is the mean gain over the grid's winner of the same run or, without a grid, over that of the
      strategy that tried most. Its 95% interval joins the luck of the test rows, by resampling, and that of the
      runs, by Student's t. With one run it has only the first, and with two or three it is wide. It is not
      corrected for the number of strategies, and the paper's protocol, which holds nothing out, has none.
    """
    options, learner = Options.among(locals()), builtin(model)
    source = learner.paper_space if space is None else space
    searched = load_space(source)
    budget = default_budget(searched) if budget is None else budget
    budgets = list(budget) if isinstance(budget, Sequence) else [budget]
    for name, count in ("runs", runs), ("sample", sample), *(("budget", one) for one in budgets):
        check_count(name, count)
    strategies, notes = choose_strategies(
        searched,
        arrays=[arrays] if isinstance(arrays, str | os.PathLike) else arrays,
        cells=cells,
        budgets=budgets,
        skip=[skip] if isinstance(skip, str) else skip,
        seed=seed,
    )
    strategies = [strategy.sampled(sample) for strategy in strategies]
    if (evaluations := runs * sum(one.tried for one in strategies)) > MAX_CANDIDATES:
        raise InputError(
            f"{runs:,} run(s) make {evaluations:,} evaluations, above the limit of {MAX_CANDIDATES:,}; "
            f"use fewer {option('runs')}, {option('sample')} or {option('skip', 'grid')}"
        )

    study = Study(model, options)
    for text in notes:
        study.note(text)
    with open_contest(study, source, strategies) as contest:
        loop, store = contest.loop, contest.store
        if seconds := contest.seconds_left(strategies, runs):
            study.tell(
                f"{runs:,} run(s), {evaluations:,} evaluations in all: about {duration(seconds)} to go."
            )
        if estimate:
            return {
                "kind": "estimate",
                "seconds": seconds,
                "fits": loop.fits,
                "folder": str(store.folder),
            }
        request = [runs, [[one.name, one.tried] for one in strategies]]
        if store.get("request") != request:
            store.put("summary", None)
            store.put("request", request)
        for run in range(runs):
            fits = loop.fits
            contest.play(strategies, run)
            if run == 0 and runs > 2 and loop.fits > fits:
                study.tell(
                    f"The first run is done: about {duration(contest.seconds_left(strategies, runs))} to go."
                )
        trials = contest.all_trials(strategies, runs)
        if store.get("summary"):
            return conclude(study, loop, store, trials, store.get("summary"))
        largest = max(strategies, key=lambda one: (one.kind != "tune", one.tried))
        effects = estimate_effects(
            contest.tuned_space if largest.kind == "tune" else searched,
            [trial for trial in trials if trial.strategy == largest.name][:_EFFECT_TRIALS],
        )
        details = describe_trials(trials, effects) | contest.results(strategies, runs) | {"runs": runs}
        return conclude(study, loop, store, trials, details)

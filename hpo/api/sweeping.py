"""`hpo sweep`: evaluate every row of one covering array."""

from dataclasses import replace

from cagen_py.support.errors import InputError, option

from ..analysis.effects import estimate_effects
from ..data.in_memory import Features, Values
from ..data.own_folds import Splitter
from ..learners import builtin
from ..runs.summary import Summary
from ..samplers.array import evaluate_all
from ..space.readers import SpaceSource, load_space
from .conclusion import conclude
from .folder import digest
from .options import File, Listener, Names, Options, Scorer, Types, with_shared_options
from .searches import describe_trials
from .study import Study


@with_shared_options
def sweep(
    model: str,
    data: Features = None,
    target: Values = None,
    *,
    strength: int | None = None,
    array: File | None = None,
    cells: str = "auto",
    grid: bool = False,
    runs: int = 1,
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
    """Evaluate every row of a covering array, of an array file or of the full grid, and refit the winner.

    model: "rf", "dt", "lgbm" or "xgb".
    strength: Of the array; by default the space's, or 2.
    array: A file to take the rows from, such as cAgen exports. Columns are matched by name, or else by position.
        Every parameter needs one, and `*` cells are filled at random. The summary gives the strength that the
        file really has.
    cells: Whether that file holds "values" or "indices", where "auto" cannot tell.
    grid: Evaluate the full grid.
    runs: Repeat the rows so often, with fresh draws from their sub-domains.
    space: A space file, or a mapping as it would hold. The default is that of Table 1 in the paper on covering
        arrays for tuning malware detectors.

    Work is shared wherever that changes no score. Equivalent candidates, such as those whose depth limit cannot
    be reached, are trained once. A smaller forest or booster is read off a larger one, except with dropout. Rows
    are binned once for each fold, thread and setting of the binning parameters, except with XGBoost's `approx`.
    """
    options, learner = Options.among(locals()), builtin(model)
    if (strength is not None) + (array is not None) + grid > 1:
        raise InputError(
            f"{option('strength')}, {option('array')} and {option('grid')} each choose the rows; give only one"
        )
    searched = load_space(learner.paper_space if space is None else space)
    if array is not None:
        rows = searched.read_array(array, seed, cells)
        strategy, strength = "array", searched.strength_of(rows)
    elif grid:
        rows, strategy, strength = searched.grid(), "grid", len(searched.names)
    else:
        strength = min((searched.strength or 2) if strength is None else strength, len(searched.names))
        rows, strategy = searched.array(strength, seed), f"t={strength}"
    candidates = searched.candidates(rows, runs, seed)

    study = Study(model, options)
    study.check_space(searched)
    candidates = [replace(one, params=study.spell(one.params)) for one in candidates]
    if array is not None and strength < min(2, len(searched.names)):
        study.note(f"{array} does not cover every pair of this space's levels.")
    settings = {"strategy": strategy, "runs": runs, "space": digest([one.params for one in candidates])}
    with study.open("sweep", settings) as (loop, store):
        trials = evaluate_all(loop, strategy, candidates)
        details = describe_trials(trials, estimate_effects(searched, trials))
        details |= {
            "strategy": strategy,
            "strength": strength,
            "rows": len(rows),
            "runs": runs,
            "grid_size": searched.grid_size,
        }
        return conclude(study, loop, store, trials, details)

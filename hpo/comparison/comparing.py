"""`hpo compare` from start to end."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from cagen_py import InputError

from ..conclusion import Summary, conclude
from ..data.sources import Data
from ..effects import estimate_effects
from ..learners import builtin
from ..learners.base import is_count
from ..presets import PAPER
from ..space import MAX_CANDIDATES
from ..space_readers import SpaceSource, load_space
from ..study import Options, Study
from ..summary_text import duration
from ..tuning import default_budget
from .contest import open_contest
from .strategies import choose_strategies

RUNS = 30
_EFFECT_TRIALS = 5000

File = str | os.PathLike[str]


def compare(
    model: str,
    data: Data | None = None,
    target: str | None = None,
    *,
    arrays: File | Sequence[File] = (),
    cells: str = "auto",
    runs: int = RUNS,
    budget: int | Sequence[int] | None = None,
    skip: str | Sequence[str] = (),
    sample: int | None = None,
    estimate: bool = False,
    space: SpaceSource | None = None,
    **options: Any,
) -> Summary:
    """Run the strategies side by side, and return what `--json` prints. docs/comparing.md has the options."""
    builtin(model)
    chosen = Options(data, target, **options)
    source = PAPER[model] if space is None else space
    searched = load_space(source)
    budget = default_budget(searched) if budget is None else budget
    budgets = list(budget) if isinstance(budget, Sequence) else [budget]
    counts = [
        ("--runs", runs),
        *(("--budget", one) for one in budgets),
        ("--sample", 1 if sample is None else sample),
    ]
    for option, count in counts:
        if not is_count(count):
            raise InputError(f"{option} must be a whole number of at least 1, not {count}")
    strategies, notes = choose_strategies(
        searched,
        arrays=[arrays] if isinstance(arrays, str | os.PathLike) else arrays,
        cells=cells,
        budgets=budgets,
        skip=[skip] if isinstance(skip, str) else skip,
        seed=chosen.seed,
    )
    strategies = [strategy.sampled(sample) for strategy in strategies]
    if (evaluations := runs * sum(one.tried for one in strategies)) > MAX_CANDIDATES:
        raise InputError(
            f"{runs:,} run(s) make {evaluations:,} evaluations, above the limit of {MAX_CANDIDATES:,}; "
            "use fewer --runs, --sample N or --skip grid"
        )

    study = Study(model, chosen)
    for text in notes:
        study.note(text)
    tell = chosen.notify or (lambda _: None)
    with open_contest(study, source, strategies) as contest:
        evaluator, store = contest.evaluator, contest.store
        if seconds := contest.seconds_left(strategies, runs):
            tell(f"{runs:,} run(s), {evaluations:,} evaluations in all: about {duration(seconds)} to go.")
        if estimate:
            return {
                "kind": "estimate",
                "seconds": seconds,
                "fits": evaluator.fits,
                "folder": str(store.folder),
            }
        request = [runs, [[one.name, one.tried] for one in strategies]]
        if store.get("request") != request:
            store.put("summary", None)
            store.put("request", request)
        for run in range(runs):
            fits = evaluator.fits
            contest.play(strategies, run)
            if run == 0 and runs > 2 and evaluator.fits > fits:
                tell(
                    f"The first run is done: about {duration(contest.seconds_left(strategies, runs))} to go."
                )
        trials = contest.all_trials(strategies, runs)
        if store.get("summary"):
            return conclude(study, evaluator, trials, store.get("summary"))
        largest = max(strategies, key=lambda one: (one.kind != "tune", one.tried))
        effects = estimate_effects(
            contest.tuned_space if largest.kind == "tune" else searched,
            [trial for trial in trials if trial.strategy == largest.name][:_EFFECT_TRIALS],
        )
        return conclude(
            study, evaluator, trials, {"runs": runs, **contest.results(strategies, runs), **effects}
        )

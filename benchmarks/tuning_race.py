"""`hpo tune` against Optuna, FLAML, random search and HalvingRandomSearchCV.

In each case Optuna runs 60 trials, which sets a time and a validation loss to reach. Every tuner's choice at
half that time is then refitted and scored on the test split. Cases go seed by seed, so a partial run is balanced.
"""

from __future__ import annotations

import tempfile
from functools import cache, partial
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from hpo.api.options import Options
from hpo.api.refit import refit
from hpo.api.study import Study
from hpo.api.tuning import raced_search, tuning_space
from hpo.data.splits import Fold
from hpo.data.table import Table, load_table
from hpo.learners.params import Params, identity
from hpo.samplers.guided import GuidedSampler

from .harness import Record, Results, options
from .tuning_peers import JOBS, History, run_flaml, run_halving, run_optuna, run_random

OPTUNA_TRIALS = 60
TUNERS = ("hpo", "optuna", "flaml", "random", "halving")


class Data(NamedTuple):
    path: str
    target: str
    developed_on: bool  # The search was designed while looking at this table.
    task: str | None = None


DATA = {
    "clamp": Data("other/ClaMP_Integrated-5184.csv", "class", True),
    "adult": Data("other/adult.data", "Salary", True),
    "housing": Data("other/housing.csv", "median_house_value", True),
    "pe": Data("pe/pe-files-malwares.zip/dataset_malwares.csv", "Malware", False),
    "bean": Data("other/Dry_Bean_Dataset.csv", "Class", False),
    "wine": Data("other/winequality-white.csv", "quality", False, task="regression"),
}
CASES = [*((name, model) for name in DATA for model in ("lgbm", "xgb")), ("clamp", "rf"), ("wine", "rf")]


@cache
def table_of(reference: Path, name: str) -> Table:
    data = DATA[name]
    return load_table(reference / "data" / data.path, data.target, task=data.task)


def run_hpo(study: Study, target: float, seconds: float) -> History:
    """Search for half of `seconds`, and on to all of them if the target has not been reached by then."""
    history = History()
    with study.open("tune", {}) as (loop, store):
        offset = history.clock()

        def note_trials() -> None:
            complete = [trial for trial in loop.trials.values() if trial.state == "complete"]
            history.trials = [(offset + one.finished, -(one.score or 0), one.params) for one in complete]

        def stop_if_reached(_: str) -> None:
            note_trials()
            if history.clock() > seconds / 2 and history.time_to_reach(target):
                raise TimeoutError

        loop.progress = stop_if_reached
        try:
            space = tuning_space(study.model, None)
            sampler = GuidedSampler(
                space,
                loop.objective,
                budget=None,
                seed=study.options.seed,
                spell=study.spell,
                any_defaults=True,
            )
            raced_search(loop, store, "tune", sampler, None, is_timed=True).run(seconds - offset)
        except TimeoutError:
            return history
        note_trials()
    return history


def sized_halving(study: Study, seconds: float) -> History:
    """Return the first search, of 9, 27, ... candidates, that uses over half of the time. It may overrun."""
    run_halving(study, 2, most_trees=2)  # Starts its workers, off the clock.
    candidates = 9
    while (history := run_halving(study, candidates)).seconds < seconds / 2:
        candidates *= 3
    return history


def test_losses(study: Study, choices: dict[str, Params]) -> dict[str, float]:
    final = Fold(study.splits.train, study.splits.test)
    distinct = {identity(params): params for params in choices.values()}
    with study.open("tune", {}) as (loop, _):
        refits = dict(
            zip(distinct, refit(loop, [(one, final, False) for one in distinct.values()]), strict=True)
        )
    labels = study.table.labels[final.valid]
    return {
        name: -study.metric.of(labels, refits[identity(params)].output) for name, params in choices.items()
    }


def measure(reference: Path, name: str, model: str, seed: int) -> Record:
    table = table_of(reference, name)
    metric = "neg_log_loss" if table.target.classes else "neg_root_mean_squared_error"
    with tempfile.TemporaryDirectory() as folder:
        study = Study(model, Options(metric=metric, cv=1, seed=seed, jobs=JOBS, out=folder), table)
        optuna = run_optuna(study, OPTUNA_TRIALS)
        (target, optuna_params), half = optuna.best(), optuna.seconds / 2
        ours = run_hpo(study, target, optuna.seconds)
        halving = sized_halving(study, half)
        timed = {
            "hpo": ours,
            "optuna": optuna,
            "flaml": run_flaml(study, half),
            "random": run_random(study, half),
        }
        chosen = {tuner: history.best(half) for tuner, history in timed.items()} | {"halving": halving.best()}
        choices = {tuner: params for tuner, (_, params) in chosen.items()}
        tests = test_losses(study, choices | {"optuna_final": optuna_params, "untuned": {}})
    return {
        "data": name,
        "model": model,
        "seed": seed,
        "optuna_seconds": optuna.seconds,
        "optuna_loss": target,
        "optuna_found_at": optuna.time_to_reach(target),
        "hpo_reached_at": ours.time_to_reach(target),
        "halving_seconds": halving.seconds,
        "validation": {tuner: loss if params else None for tuner, (loss, params) in chosen.items()},
        "test": tests,
    }


def table_row(label: str, records: list[Record]) -> str:
    ratios = [(one["hpo_reached_at"] or np.inf) / one["optuna_found_at"] for one in records]
    changes = [one["test"]["hpo"] / one["test"]["optuna_final"] - 1 for one in records]
    ranks = np.mean([rankdata([one["test"][tuner] for tuner in TUNERS]) for one in records], axis=0)
    cells = [
        label,
        str(len(records)),
        f"{median(one['optuna_seconds'] for one in records):.1f}",
        f"{median(ratios):.2f}" if np.isfinite(median(ratios)) else "not reached",
        str(sum(ratio < 1 for ratio in ratios)),
        f"{median(changes):+.1%} / {fmean(changes):+.1%}",
        *(f"{rank:.2f}" for rank in ranks),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="0 only prints the results so far")
    arguments = parser.parse_args()
    results = Results(arguments.results, "tuning-race")
    if not arguments.reference:
        print("No --reference folder: nothing is run, as every case needs its data.")
    for seed in range(arguments.seeds if arguments.reference else 0):
        for name, model in CASES:
            results.measure(
                f"{name} {model} seed {seed}", partial(measure, arguments.reference, name, model, seed)
            )
    records = list(results.records.values())
    groups = {
        "All": records,
        "Development tables": [one for one in records if DATA[one["data"]].developed_on],
        "Other tables": [one for one in records if not DATA[one["data"]].developed_on],
    } | {
        f"{name} {model}": [one for one in records if (one["data"], one["model"]) == (name, model)]
        for name, model in CASES
    }
    print(f"| Cases | Runs | Optuna, s | Time to reach | Sooner | Test loss | {' | '.join(TUNERS)} |")
    print("|---" * (6 + len(TUNERS)) + "|")
    print("\n".join(table_row(label, group) for label, group in groups.items() if group))


if __name__ == "__main__":
    main()

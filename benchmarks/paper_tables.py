"""The four tables of the paper on covering arrays for tuning, and the saving over GridSearchCV.

The data is Kaggle's amauricio/pe-files-malwares, as data/pe/pe-files-malwares.zip under --reference.
The runs stay in --work, so that a later call with more --runs only adds to them.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import psutil
from sklearn.model_selection import GridSearchCV

import hpo
from hpo.api.comparison.contest import Contest, open_contest
from hpo.api.comparison.strategies import Strategy, choose_strategies
from hpo.api.options import Options
from hpo.api.refit import Job, refit
from hpo.api.study import Study
from hpo.api.tuning import BUDGET, default_budget
from hpo.data.splits import Fold, split_table
from hpo.data.table import Table
from hpo.learners import LEARNERS, builtin
from hpo.learners.params import Params
from hpo.space.readers import load_space

from .harness import Record, Results, options
from .tuning_sweep import ESTIMATORS, JOBS, PE

RUNS = {
    "paper": {"dt": 30, "lgbm": 30, "xgb": 30, "rf": 4},
    "holdout": {"dt": 30, "lgbm": 3, "xgb": 3, "rf": 1},
}
FOREST_SAMPLE = {"paper": 6, "holdout": 32}  # Rows of the forest's strategies above t=2.
SPLITS = 10
# Changes to our best settings that might explain a gap to the paper's accuracy.
VARIANTS: dict[str, dict[str, Params]] = {
    "xgb": {"without max_leaves": {"max_leaves": 0}},  # The paper's XGBoost ignored this limit.
    "rf": {
        "with the paper's best settings": dict(
            zip(builtin("rf").paper_space, (400, 14, "entropy", 5, 10, None), strict=True)
        )
    },
}
GRID_SEARCH_SAMPLE = {"xgb": 120, "rf": 24}
STAGES = ("timing", "paper", "splits", "holdout", "import")

# cAgen's export for a nearest-neighbour space, from AnthonyRas's Algorithm-Insights repository on GitHub.
EXPORT = "corpus/cagen-exports/icsa/knn/parameter_space-t4.csv"
# A tree's space of the same shape, under the same rule.
EXPORT_SPACE = {
    "parameters": {
        "max_depth": [2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 25, None],
        "criterion": ["gini", "entropy"],
        "max_features": [None, "sqrt", "log2"],
        "min_samples_leaf": [1, 2, 5, 10, 20],
    },
    "constraints": ["(min_samples_leaf == 1) == (max_features != None)"],
}
DROPPED = ["Name", "Machine", "TimeDateStamp"]


def clocked(work: Callable[[], object]) -> Record:
    """Return the wall time of some work, and the CPU time of this process and its workers."""

    def cpu_seconds() -> dict[int, float]:
        found = {}
        for process in (psutil.Process(), *psutil.Process().children()):
            with suppress(psutil.NoSuchProcess):
                found[process.pid] = sum(process.cpu_times()[:2])
        return found

    before, start = cpu_seconds(), time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    return {
        "seconds": seconds,
        "cpu_seconds": sum(t - before.get(pid, 0) for pid, t in cpu_seconds().items()),
    }


@dataclass
class Comparison:
    """`hpo compare`, with each strategy sampled to its own size."""

    model: str
    protocol: str
    table: Table
    work: Path

    @cached_property
    def strategies(self) -> list[Strategy]:
        skip = ["random", "tune"] if self.protocol == "paper" else []
        space = load_space(builtin(self.model).paper_space)
        budgets = [default_budget(space)]
        found = choose_strategies(space, arrays=(), cells="auto", budgets=budgets, skip=skip, seed=0)[0]
        if self.model != "rf":
            return found
        if self.protocol != "paper":
            found = [one for one in found if one.name == "t=2" or one.kind in ("grid", "tune")]
        return [one if one.name == "t=2" else one.sampled(FOREST_SAMPLE[self.protocol]) for one in found]

    def named(self, name: str) -> Strategy:
        return next(one for one in self.strategies if name in (one.name, one.kind))

    @contextmanager
    def open(self, out: str | None = None) -> Iterator[Contest]:
        folder = out or self.work / f"{self.protocol}-{self.model}"
        study = Study(self.model, Options(protocol=self.protocol, jobs=JOBS, out=folder), self.table)
        with open_contest(study, builtin(self.model).paper_space, self.strategies) as contest:
            yield contest

    def results(self, runs: int) -> Record:
        with self.open() as contest:
            for run in range(runs):
                contest.play(self.strategies, run)
            rows = contest.results(self.strategies, runs)["strategies"]
        kept = [{key: row[key] for key in row if key not in ("winners", "run_seconds")} for row in rows]
        return {"strategies": kept, "runs": runs}

    def alone(self, strategy: Strategy, runs: int) -> Record:
        """Time some runs of a strategy, each with nothing to reuse, and return the median one."""
        timings = []
        for run in range(runs):
            with tempfile.TemporaryDirectory() as folder, self.open(folder) as contest:
                timings.append(clocked(partial(contest.search, strategy, run)))
        return sorted(timings, key=lambda timing: timing["seconds"])[runs // 2] | {"rows": strategy.budget}

    def on_other_splits(self, params: Params) -> Record:
        """Return the accuracy of one setting on further random splits."""
        splits = [split_table(self.table, cv=None, protocol="paper", seed=1 + n) for n in range(SPLITS)]
        with self.open() as contest:
            refits = refit(contest.loop, [Job(params, Fold(one.train, one.test)) for one in splits])
        scores = [
            contest.study.metric.on(split.test, one.output) for split, one in zip(splits, refits, strict=True)
        ]
        return {"params": params, "scores": scores}

    def grid_search(self) -> Record:
        """Time GridSearchCV on the first run's grid, or estimate that from a random sample of it."""
        grid = self.named("grid")
        with self.open() as contest:
            candidates = [one.params for one in contest.draws(0).of(grid, grid.budget)]
            effort = [contest.study.learner.effort(contest.loop.objective.plan(one)[1]) for one in candidates]
            split = contest.study.splits.folds
        x, y = self.table.features.to_numpy(np.float64), self.table.labels
        sample = [{name: [value] for name, value in one.items()} for one in candidates]
        sample = sample[: GRID_SEARCH_SAMPLE.get(self.model)]
        search = partial(GridSearchCV, ESTIMATORS[self.model], n_jobs=JOBS, refit=False)
        search({"max_depth": [1, 2, 3, 4]}, cv=2).fit(x[::10], y[::10])  # Starts its workers.
        timed = search(sample, cv=split)
        record = clocked(partial(timed.fit, x, y)) | {"rows": grid.budget, "timed_rows": len(sample)}
        if len(sample) < grid.budget:
            # Its own fit times leave out the wait for the last fit, which is no part of each further sample.
            busy = (timed.cv_results_["mean_fit_time"] + timed.cv_results_["mean_score_time"]).sum() / JOBS
            scale = sum(effort) / sum(effort[: len(sample)])
            record |= {"seconds": busy * scale, "cpu_seconds": record["cpu_seconds"] * scale}
        return record


def imported(reference: Path) -> Record:
    with tempfile.TemporaryDirectory() as folder:
        shared: Record = {"drop": DROPPED, "space": EXPORT_SPACE, "jobs": JOBS, "out": folder}
        summary = hpo.compare(
            "dt",
            reference / PE,
            "Malware",
            arrays=reference / EXPORT,
            runs=1,
            skip=["random", "tune"],
            **shared,
        )
    return {name: summary[name] for name in ("reference", "strategies")}


def time_strategies(comparison: Comparison, results: Results) -> None:
    model, tune = comparison.model, comparison.named("tune")
    timed = {
        "t=2": (comparison.named("t=2"), 1 if model == "rf" else 3),
        "tune": (tune, 3),
        f"tune {BUDGET}": (replace(tune, budget=BUDGET, tried=BUDGET), 1 if model == "rf" else 3),
    }
    for name, (strategy, runs) in timed.items():
        results.measure(f"alone {model} {name}", partial(comparison.alone, strategy, runs))
    results.measure(f"alone {model} GridSearchCV", comparison.grid_search)


def measure(stage: str, comparison: Comparison, runs: int, results: Results) -> None:
    if stage == "timing":
        time_strategies(comparison, results)
        return
    model = comparison.model
    table = results.measure(f"table {comparison.protocol} {model} {runs}", partial(comparison.results, runs))
    if stage == "splits":
        best = table["strategies"][0]["best_params"]
        results.measure(f"splits {model}", partial(comparison.on_other_splits, best))
        for remark, changes in VARIANTS.get(model, {}).items():
            results.measure(f"splits {model} {remark}", partial(comparison.on_other_splits, best | changes))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/paper-tables"), help="folder for the runs")
    parser.add_argument("--models", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--runs", type=int, help=f"default: {RUNS}")
    arguments = parser.parse_args()
    if not arguments.reference:
        print("No --reference folder: the paper's tables are left out.")
        return
    results = Results(arguments.results, "paper-tables")
    table = Options(arguments.reference / PE, "Malware", drop=DROPPED).load()
    for stage in arguments.stages:
        if stage == "import":
            results.measure("import", partial(imported, arguments.reference))
            continue
        protocol = "paper" if stage in ("paper", "splits") else "holdout"
        for model in arguments.models:
            comparison = Comparison(model, protocol, table, arguments.work)
            measure(stage, comparison, arguments.runs or RUNS[protocol][model], results)


if __name__ == "__main__":
    main()

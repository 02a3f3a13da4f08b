"""The four tables of the paper on covering arrays for tuning, and the saving over GridSearchCV.

The data is Kaggle's amauricio/pe-files-malwares, as data/pe/pe-files-malwares.zip under --reference.
The runs stay in --work, so that a later call with more --runs or a larger --sample only adds to them.
"""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import psutil
from sklearn.model_selection import GridSearchCV

import hpo
from hpo.comparison.contest import Contest, open_contest
from hpo.comparison.strategies import Strategy, choose_strategies
from hpo.data.table import Table
from hpo.presets import PAPER
from hpo.space_readers import load_space
from hpo.study import Options, Study
from hpo.tuning import BUDGET

from .harness import Record, Results, options
from .tuning_sweep import ESTIMATORS, JOBS, PE

RUNS = {"dt": 10, "lgbm": 2, "xgb": 1, "rf": 1}
BUDGETS = (BUDGET // 2, BUDGET)
GRID_SEARCH_SAMPLE = {"xgb": 120, "rf": 12}
STAGES = ("timing", "paper", "tune", "holdout", "import")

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
    """`hpo compare`, taken a step at a time so that other benchmarks can have their turns."""

    model: str
    protocol: str
    table: Table
    work: Path
    forest_sample: int

    @cached_property
    def strategies(self) -> list[Strategy]:
        skip = ["random", "tune"] if self.protocol == "paper" else []
        space = load_space(PAPER[self.model])
        found = choose_strategies(space, arrays=(), cells="auto", budgets=BUDGETS, skip=skip, seed=0)[0]
        if self.model != "rf":
            return found
        if self.protocol == "paper":
            return [one if one.name == "t=2" else one.sampled(self.forest_sample) for one in found]
        kept = [one for one in found if one.name in ("t=2", "grid") or one.kind == "tune"]
        return [one.sampled(max(found[0].budget, self.forest_sample)) for one in kept]

    def named(self, name: str) -> Strategy:
        return next(one for one in self.strategies if one.name == name)

    @contextmanager
    def open(self, out: str | None = None) -> Iterator[Contest]:
        folder = out or self.work / f"{self.protocol}-{self.model}"
        study = Study(self.model, Options(protocol=self.protocol, jobs=JOBS, out=folder), self.table)
        with open_contest(study, PAPER[self.model], self.strategies) as contest:
            yield contest

    def play(self, strategies: Sequence[Strategy], runs: Sequence[int]) -> Record:
        with self.open() as contest:
            return clocked(lambda: [contest.play(strategies, run) for run in runs])  # type: ignore[func-returns-value]

    def results(self, runs: int) -> Record:
        self.play(self.strategies, range(runs))
        with self.open() as contest:
            found = contest.results(self.strategies, runs)
            return found | {"runs": runs, "test_rows": len(contest.study.splits.test)}

    def alone(self, name: str) -> Record:
        """Time a strategy's first run with nothing to reuse. The quick ones take the median of three."""
        strategy, timings = self.named(name), []
        if self.model == "rf":  # Too dear to do twice, so it is done where it can stay.
            with self.open() as contest:
                untouched = (
                    not contest.trials(strategy, 0)
                    if strategy.kind == "tune"
                    else not contest.evaluator.outcomes
                )
                if untouched:
                    return clocked(partial(contest.search, strategy, 0))
        for _ in range(1 if self.model == "rf" else 3):
            with tempfile.TemporaryDirectory() as folder, self.open(folder) as contest:
                timings.append(clocked(partial(contest.search, strategy, 0)))
        return sorted(timings, key=lambda timing: timing["seconds"])[len(timings) // 2]

    def grid_search(self) -> Record:
        """Time GridSearchCV on the first run's grid, or estimate that from a random sample of it."""
        grid = self.named("grid")
        with self.open() as contest:
            candidates = [one.params for one in contest.draws(0).of(grid, grid.budget)]
            effort = [contest.study.learner.effort(contest.evaluator.plan(one)[1]) for one in candidates]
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


def measure(stage: str, comparison: Comparison, runs: int, results: Results) -> None:
    model, strategies = comparison.model, comparison.strategies
    if stage in ("timing", "tune"):
        for name in ["t=2"] if stage == "timing" else [one.name for one in strategies if one.kind == "tune"]:
            results.measure(f"alone {model} {name}", partial(comparison.alone, name))
        results.measure(f"alone {model} GridSearchCV", comparison.grid_search)
        return
    # Searches come last, in the turn that gathers the results.
    listed = [one for one in strategies if one.kind != "tune"]
    for run in range(runs) if model != "dt" else ():
        for turn in [[one] for one in listed] if model == "rf" else [listed]:
            case = f"turn {stage} {model} run {run}" + f" {turn[0].name} {turn[0].tried}" * (model == "rf")
            results.measure(case, partial(comparison.play, turn, [run]))
    evaluations = runs * sum(one.tried for one in strategies)
    results.measure(f"table {stage} {model} {evaluations}", partial(comparison.results, runs))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/paper-tables"), help="folder for the runs")
    parser.add_argument("--models", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--runs", type=int, help=f"default: {RUNS}")
    parser.add_argument("--sample", type=int, default=6, help="rows of each of rf's strategies above t=2")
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
        for model in arguments.models:
            protocol = "paper" if stage == "paper" else "holdout"
            comparison = Comparison(model, protocol, table, arguments.work, arguments.sample)
            measure(stage, comparison, arguments.runs or RUNS[model], results)


if __name__ == "__main__":
    main()

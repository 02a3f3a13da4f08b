"""`hpo.optimize` after 50 calls against Optuna's TPE after 100, on the same spaces and seeds."""

import time
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import optuna

import hpo

from .functions import DEVELOPMENT, HELD_OUT, Problem
from .harness import Record, Results, options

CALLS, SEEDS = 50, 30


def ours(problem: Problem, seed: int) -> Record:
    with TemporaryDirectory() as folder:
        start = time.process_time()
        summary = hpo.optimize(problem, problem.space, budget=CALLS, seed=seed, out=folder)
        return {"best": summary["best_value"], "cpu_seconds": round(time.process_time() - start, 3)}


def tpe(problem: Problem, seed: int) -> Record:
    def suggest(trial: optuna.Trial, name: str, given: Any) -> Any:
        if isinstance(given, list):
            return trial.suggest_categorical(name, given)
        ((kind, ends),) = given.items()
        if kind == "range":
            return trial.suggest_int(name, *ends)
        return trial.suggest_float(name, *ends, log=kind == "log_uniform")

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(
        lambda trial: problem({name: suggest(trial, name, given) for name, given in problem.space.items()}),
        n_trials=2 * CALLS,
    )
    return {"best": study.best_value, "halfway": min(trial.values[0] for trial in study.trials[:CALLS])}


def main() -> None:
    results = Results(options(__doc__).parse_args().results, "optimizing")
    lines = [
        "| Function | Set | `optimize`, 50 | TPE, 50 | TPE, 100 | Seeds won |",
        "|---|---|--:|--:|--:|--:|",
    ]
    for name, problem in (DEVELOPMENT | HELD_OUT).items():
        own, peer = (
            [results.measure(f"{name}/{run.__name__}/{n}", partial(run, problem, n)) for n in range(SEEDS)]
            for run in (ours, tpe)
        )
        columns = (own, "best"), (peer, "halfway"), (peer, "best")
        medians = " | ".join(f"{median(one[key] for one in runs):.5g}" for runs, key in columns)
        won = sum(a["best"] <= b["best"] for a, b in zip(own, peer, strict=True))
        lines.append(f"| {name} | {'held out' if name in HELD_OUT else 'development'} | {medians} | {won} |")
    print("\n".join(lines))


if __name__ == "__main__":
    main()

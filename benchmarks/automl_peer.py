"""Run one AutoML tool on prepared rows, under that tool's own Python: TOOL FOLDER SECONDS SEED.

It reads FOLDER/rows.npz, which holds no test labels, and writes FOLDER/result.npz.
"""

import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

CORES = 2


def flaml(module: Any, x: Any, y: Any, seconds: float, seed: int) -> Any:
    model = module.AutoML()
    model.fit(
        x,
        y,
        task="classification",
        metric="accuracy",
        time_budget=seconds,
        n_jobs=CORES,
        seed=seed,
        verbose=0,
    )
    return model


def tpot(module: Any, x: Any, y: Any, seconds: float, seed: int) -> Any:
    model = module.TPOTClassifier(
        scorers=["accuracy"],
        scorers_weights=[1],
        cv=3,
        max_time_mins=seconds / 60,
        max_eval_time_mins=seconds / 120,
        n_jobs=CORES,
        random_state=seed,
        verbose=0,
    )
    model.fit(x, y)
    return model


def hpsklearn(module: Any, x: Any, y: Any, seconds: float, seed: int) -> Any:
    """It has no time limit of its own, so trials are added until the time is up."""
    model = module.HyperoptEstimator(
        classifier=module.any_classifier("classifier"),
        preprocessing=[],
        algo=import_module("hyperopt").tpe.suggest,
        trial_timeout=seconds / 2,
        seed=np.random.default_rng(seed),
        n_jobs=CORES,
    )
    deadline, trials = time.perf_counter() + seconds, model.fit_iter(x, y)
    next(trials)
    while time.perf_counter() < deadline:
        try:
            trials.send(1)
        except Exception:  # Some of its learners refuse some data. The search goes on from its other trials.
            trials = model.fit_iter(x, y, warm_start=True)
            next(trials)
    model._retrain_best_model_on_full_data(x, y)
    return model


def autosklearn(module: Any, x: Any, y: Any, seconds: float, seed: int) -> Any:
    """It refuses a budget below 30 seconds."""
    model = import_module("autosklearn.classification").AutoSklearnClassifier(
        time_left_for_this_task=max(30, round(seconds)), n_jobs=CORES, seed=seed, memory_limit=8192
    )
    return model.fit(x, y)


if __name__ == "__main__":
    tool, folder = sys.argv[1], Path(sys.argv[2])
    rows, library = np.load(folder / "rows.npz"), import_module(tool)
    search = {"flaml": flaml, "tpot": tpot, "hpsklearn": hpsklearn, "autosklearn": autosklearn}[tool]
    start = time.perf_counter()
    fitted = search(library, rows["train"], rows["labels"], float(sys.argv[3]), int(sys.argv[4]))
    np.savez(
        folder / "result.npz", predicted=fitted.predict(rows["test"]), seconds=time.perf_counter() - start
    )

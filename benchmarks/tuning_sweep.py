"""CoveringArraySearchCV against GridSearchCV on the same candidates and split, then overhead and scaling.

The data is Kaggle's amauricio/pe-files-malwares, as data/pe/pe-files-malwares.zip under --reference.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.tree import DecisionTreeClassifier
from xgboost.sklearn import XGBClassifier

import hpo
from hpo.data.table import load_table
from hpo.learners import LEARNERS, builtin
from hpo.space.readers import load_space

from .harness import Record, Results, options, timed

PE = "data/pe/pe-files-malwares.zip/dataset_malwares.csv"
JOBS = 2

# One thread a model is GridSearchCV's best setting beside two workers.
ESTIMATORS = {
    "rf": RandomForestClassifier(random_state=0),
    "dt": DecisionTreeClassifier(random_state=0),
    "lgbm": LGBMClassifier(random_state=0, verbose=-1, n_jobs=1, deterministic=True, force_col_wise=True),
    "xgb": XGBClassifier(random_state=0, n_jobs=1),
}
XGB_SLICE = builtin("xgb").paper_space | {"min_child_weight": [1, 8], "gamma": [2], "reg_alpha": [0.1]}
FOREST_GRID = {"n_estimators": [50, 100, 150, 200], "max_features": ["sqrt", "log2"], "max_depth": [10, None]}


def paper_rows(model: str) -> list[dict[str, list[Any]]]:
    space, learner = load_space(builtin(model).paper_space), builtin(model).untuned(True, 0)
    rows = [learner.spell(one.params, 2) for one in space.candidates(space.array(2, 0), 1, 0)]
    return [{name: [value] for name, value in row.items()} for row in rows]


def side_by_side(model: str, grid: Any, x: Any, y: Any, repeats: int) -> Record:
    shared = {"cv": ShuffleSplit(1, test_size=0.25, random_state=0), "n_jobs": JOBS, "refit": False}
    record: Record = {}
    scores = []
    kinds = {"ours": partial(hpo.CoveringArraySearchCV, strength=99), "grid_search": GridSearchCV}
    for name, kind in kinds.items():
        # Both sides have their workers running, and their imports done, before the clock starts.
        kind(ESTIMATORS[model], {"max_depth": [1, 2, 3, 4]}, **shared).fit(x[::10], y[::10])
        search, record[f"{name}_seconds"] = timed(
            partial(kind(ESTIMATORS[model], grid, **shared).fit, x, y), repeats
        )
        scores.append(search.cv_results_["mean_test_score"])
        record.setdefault("fits", getattr(search, "n_fits_", None))
    speedup = record["grid_search_seconds"] / record["ours_seconds"]
    return record | {
        "candidates": len(scores[0]),
        "equal_scores": bool(np.array_equal(*scores)),
        "speedup": speedup,
    }


def overhead(jobs: int) -> Record:
    """Time a stored sweep of fits so small that nearly all of it is overhead, and count them in."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=40), "y": np.arange(40) % 2})
    space = {"max_depth": list(range(1, 51)), "random_state": list(range(40))}
    with tempfile.TemporaryDirectory() as folder:
        summary = hpo.sweep("dt", frame, "y", space=space, grid=True, cv=1, jobs=jobs, out=folder)
    return {
        "trials": summary["evaluations"],
        "ms_per_trial": 1000 * summary["search_seconds"] / summary["evaluations"],
    }


def whole_command(*arguments: str) -> Record:
    """Return the wall time of `hpo sweep`, and the peak memory of all its processes together."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(Path(sys.executable).with_name("hpo")), "sweep", *arguments, "--out", folder]
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            try:
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children())))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.05)
        if process.returncode:
            raise RuntimeError(f"{command} failed")
        return {"seconds": time.perf_counter() - start, "peak_mb": peak >> 20}


def scaled(frame: pd.DataFrame, copies: int) -> Record:
    """Sweep a synthetic table: copies of the rows, each made distinct by a column of noise."""
    larger = pd.concat([frame] * copies)
    larger["noise"] = np.random.default_rng(0).normal(size=len(larger)).round(6)
    with tempfile.TemporaryDirectory() as folder:
        larger.to_csv(path := f"{folder}/rows.csv", index=False)
        return {"rows": len(larger), **whole_command("lgbm", "--data", path, "--target", "Malware")}


def main() -> None:
    arguments = options(__doc__).parse_args()
    results = Results(arguments.results, "tuning-sweep")
    if arguments.reference:
        table = load_table(arguments.reference / PE, "Malware", drop=["Machine", "TimeDateStamp"])
        x, y = table.features.to_numpy(np.float64), table.labels
        cases: list[tuple[str, str, Any, int]] = [
            ("xgb grid slice", "xgb", XGB_SLICE, 1),
            ("forest grid", "rf", FOREST_GRID, 1),
        ]
        cases += [(f"{model} t=2", model, paper_rows(model), 1 if model == "rf" else 2) for model in LEARNERS]
        thinned = [row | {"n_estimators": [row["n_estimators"][0] // 10]} for row in paper_rows("rf")]
        cases.append(("rf t=2, a tenth of the trees", "rf", thinned, 1))
        for case, model, grid, repeats in cases:
            results.measure(case, partial(side_by_side, model, grid, x, y, repeats))
        for copies in (1, 10):
            results.measure(
                f"lgbm sweep x{copies}", partial(scaled, table.features.assign(Malware=y), copies)
            )
    else:
        print("No --reference folder: the cases on the PE data are left out.")
    for jobs in (1, JOBS):
        results.measure(f"overhead jobs={jobs}", partial(overhead, jobs))
    results.measure("hpo sweep rf", partial(whole_command, "rf"))


if __name__ == "__main__":
    main()

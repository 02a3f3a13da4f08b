"""Digests of seeded runs, to show that a change to the code changes no trial and no summary.

    python -m benchmarks.pins > before.txt      # Then change the code, run it again, and compare.

They hold for one machine and one set of library versions, so none is stored.
"""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import loguniform
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

import hpo

_TIMES = {"seconds", "search_seconds", "run_seconds", "saving", "folder"}
_FOREST = {"n_estimators": [20, 40], "max_features": {"uniform": [0.1, 1]}, "min_samples_leaf": [1, 3, 9, 27]}


def _table(rows: int, classes: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    frame["colour"] = rng.choice(["red", "green", "blue"], rows)
    signal = frame.a + frame.b * frame.c + (frame.colour == "red") + rng.normal(scale=0.4, size=rows)
    return frame.assign(y=pd.qcut(signal, classes, labels=False) if classes else signal.round(4))


def _untimed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _untimed(value[key]) for key in sorted(value) if key not in _TIMES}
    return list(map(_untimed, value)) if isinstance(value, list) else value


def _run(command: Callable[..., Any], rows: int, classes: int, **options: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        summary = command(data=_table(rows, classes), target="y", jobs=1, out=folder, **options)
        trials = [[t.params, t.levels, t.state, t.score] for t in hpo.read_run(folder).trials]
        return [_untimed(summary), trials, hpo.predict(folder, _table(20, 0)).to_csv()]


def _search(estimator: Any, grid: Any, **options: Any) -> Any:
    table = _table(300, 2)
    search = hpo.CoveringArraySearchCV(estimator, grid, cv=3, **options).fit(table[list("abcd")], table.y)
    results = search.cv_results_
    return [results["params"], results["mean_test_score"].tolist(), search.n_fits_, search.effects()]


def cases() -> Iterator[tuple[str, Callable[[], Any]]]:
    for model in ("dt", "lgbm", "xgb"):
        yield f"sweep {model}", partial(_run, hpo.sweep, 300, 2, model=model)
        yield f"tune {model}", partial(_run, hpo.tune, 400, 2, model=model, budget=24)
        yield f"tune {model}, regression", partial(_run, hpo.tune, 7000, 0, model=model, budget=16, seed=1)
    yield "sweep rf", partial(_run, hpo.sweep, 200, 3, model="rf", space=_FOREST, runs=2, cv=1)
    yield "tune rf", partial(_run, hpo.tune, 200, 3, model="rf", budget=14, cv=2)
    yield "tune rf, own space", partial(_run, hpo.tune, 200, 0, model="rf", budget=32, space=_FOREST)
    yield "compare", partial(_run, hpo.compare, 200, 2, model="dt", runs=2, sample=30, cv=1)
    yield "ensemble", partial(_run, hpo.train_ensemble, 600, 3, trees=10, select="all")
    svm = {"C": loguniform(0.01, 100), "kernel": ["rbf", "linear"], "gamma": [0.1, 1]}
    yield "scikit-learn", partial(_search, SVC(), svm)
    yield "scikit-learn, budget", partial(_search, SVC(), [svm, {"C": [1, 2]}], budget=14)
    forest = {"n_estimators": [10, 30], "max_depth": [2, 4, None], "min_samples_leaf": [1, 4, 16]}
    yield "scikit-learn, forest", partial(_search, RandomForestClassifier(random_state=0), forest, budget=9)


if __name__ == "__main__":
    for name, case in cases():
        print(hashlib.sha256(json.dumps(case()).encode()).hexdigest()[:16], name, flush=True)

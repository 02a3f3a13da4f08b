"""What a search must keep within: the user's space, the memory, and its own folder."""

import tempfile

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform, uniform
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import hpo
from cagen_py import InputError
from hpo.executors.processes import Processes
from hpo.report.text import render
from hpo.space.space import Space

from .conftest import make_frame

WEAK = {"num_leaves": [2, 3], "n_estimators": [3, 6], "learning_rate": [0.01, 0.02]}


def tune(model, space, **options):
    given = {"space": space, "budget": 5, "jobs": 1, "cv": 2, "out": "run"} | options
    return hpo.tune(model, make_frame(classes=0), "y", **given)


def is_in(space, params):
    return all(params.get(name) in values for name, values in space.items())


@pytest.mark.parametrize(
    ("model", "space"),
    [
        ("lgbm", WEAK | {"monotone_constraints": [[1, 1, 0, 0, 0]]}),
        ("lgbm", {"objective": ["quantile"], "alpha": [0.9], "num_leaves": [4, 31]}),
        ("xgb", {"n_estimators": [2, 3], "max_depth": [1, 6]}),
        ("rf", {"n_estimators": [2, 3], "min_samples_leaf": [1, 50]}),
        ("dt", {"max_depth": [1], "min_samples_leaf": [1, 50]}),
    ],
)
def test_every_candidate_lies_in_the_space(model, space):
    summary = tune(model, space)
    assert is_in(space, summary["best_params"])
    assert all(is_in(space, trial.params) for trial in hpo.read_run("run").trials)
    assert "The defaults" not in render(summary)


def test_the_defaults_come_first_in_the_built_in_space_and_in_one_that_holds_them():
    assert "The defaults, " in render(tune("dt", None))
    grid = {"kernel": ["linear", "rbf"], "C": loguniform(0.01, 10)}
    search = hpo.CoveringArraySearchCV(SVC(), grid, budget=6, cv=2).fit(*load_iris(return_X_y=True))
    assert search.cv_results_["params"][0] == {"kernel": "rbf", "C": 1.0}
    search.set_params(param_grid=grid | {"kernel": ["linear"]}).fit(*load_iris(return_X_y=True))
    assert set(search.cv_results_["param_kernel"]) == {"linear"}


@pytest.mark.parametrize("ending", ["tune: 4 trials", "refitting", None])
def test_stored_defaults_from_outside_the_space_do_not_win(ending, monkeypatch):
    def interrupt(text):
        if ending and text.startswith(ending):
            raise KeyboardInterrupt

    with monkeypatch.context() as first_release:
        first_release.setattr(Space, "spans", lambda *_: True)
        try:
            assert tune("lgbm", WEAK, progress=interrupt)["best_params"]["num_leaves"] == 31
        except KeyboardInterrupt:
            assert hpo.read_run("run").trials[0].params["num_leaves"] == 31
    assert is_in(WEAK, tune("lgbm", WEAK)["best_params"])
    assert len({str(trial.params) for trial in hpo.read_run("run").trials}) == 5


def test_a_comparison_s_winners_lie_in_its_space_even_if_stored_ones_did_not(monkeypatch):
    def winner():
        options = {"space": WEAK, "runs": 1, "budget": 4, "skip": ["grid", "random"], "cv": 1, "jobs": 1}
        return hpo.compare("lgbm", make_frame(classes=0), "y", **options)["best_params"]

    with monkeypatch.context() as first_release:
        first_release.setattr(Space, "spans", lambda *_: True)
        assert not is_in(WEAK, winner())
    assert is_in(WEAK, winner())


def test_a_grown_forest_has_the_very_values_that_were_drawn_for_it():
    frame, forest = make_frame(classes=0), RandomForestRegressor(5, random_state=0)
    x, grid = (
        frame[list("abc")],
        {"ccp_alpha": uniform(0.001, 0.05), "min_impurity_decrease": uniform(0.001, 0.05)},
    )
    search = hpo.CoveringArraySearchCV(forest, grid, budget=4, cv=2).fit(x, frame.y)
    assert search.best_score_ == cross_val_score(search.best_estimator_, x, frame.y, cv=2).mean()


def test_a_forest_too_large_for_its_many_classes_is_refused():
    frame = pd.DataFrame(
        {"a": np.random.default_rng(0).random(5000), "y": [f"c{n % 1000}" for n in range(5000)]}
    )
    with pytest.raises(InputError, match=r"1,000 classes and .* GB"):
        hpo.tune("rf", frame, "y")


def test_worker_processes_get_the_table_without_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for table in (np.arange(100_000), np.arange(5, 100_000)):  # The second run finds the workers warm.
        with Processes(table, 2) as workers:
            for row in range(9):
                workers.submit(row, np.take, row)
            assert dict(workers.next_done() for _ in range(9)) == dict(enumerate(table[:9]))
            assert not list(tmp_path.iterdir())

"""`CoveringArraySearchCV` in the place of `RandomizedSearchCV`, and under a time limit."""

import time
from copy import deepcopy

import pytest
from lightgbm import LGBMClassifier
from scipy.stats import loguniform, randint, rv_discrete, uniform
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import RandomizedSearchCV

from cagen_py import InputError
from hpo import CoveringArraySearchCV

from .test_search_cv import TREE, Formula, X, Y


class Draws:
    """All that `RandomizedSearchCV` asks of a distribution."""

    def __init__(self, draw):
        self.draw = draw

    def rvs(self, random_state):
        return self.draw(random_state)


def test_a_randomized_search_s_arguments_work_as_they_are():
    distributions = {
        "max_depth": randint(1, 9),
        "ccp_alpha": loguniform(1e-4, 1),
        "criterion": ["gini", "entropy"],
    }
    given = {
        "estimator": TREE,
        "param_distributions": distributions,
        "n_iter": 12,
        "cv": 3,
        "random_state": 4,
    }
    theirs, ours = RandomizedSearchCV(**given).fit(X, Y), clone(CoveringArraySearchCV(**given)).fit(X, Y)
    assert set(theirs.get_params()) <= set(ours.get_params())
    assert {name for name in vars(theirs) if name.endswith("_")} <= set(vars(ours))
    assert set(theirs.cv_results_) <= set(ours.cv_results_) and len(ours.cv_results_["params"]) == 12
    same = CoveringArraySearchCV(TREE, distributions, budget=12, cv=3, random_state=4).fit(X, Y)
    assert same.cv_results_["params"] == ours.cv_results_["params"]
    assert deepcopy(ours).effects() == same.effects()


@pytest.mark.parametrize("n_iter", [None, 20])
def test_anything_with_rvs_is_a_distribution(n_iter):
    distributions = {
        "a": Draws(lambda rng: rng.uniform(2, 3)),
        "b": Draws(lambda rng: tuple(rng.randint(1, 99, 2).tolist())),
        "c": Draws(lambda rng: rng.choice(["x", "y"])),
        "d": rv_discrete(values=([0.25, 0.5], [0.5, 0.5])),
    }
    search = CoveringArraySearchCV(Formula(), distributions, n_iter=n_iter, cv=2).fit(X, Y)
    a, b, c, d = ({one[name] for one in search.cv_results_["params"]} for name in "abcd")
    assert min(a) >= 2 and 2.75 < search.best_params_["a"] == max(a) <= 3
    assert len(b) > 4 and {len(one) for one in b} == {2} and (c, d) == ({"x", "y"}, {0.25, 0.5})
    assert search.effects()["effects"][0]["parameter"] == "a"


class Slow(BaseEstimator):
    """Takes a second of a made-up clock for every 100 rows."""

    now = 0.0

    def __init__(self, a=0.0, b=0):
        self.a, self.b = a, b

    def fit(self, x, y):
        Slow.now += len(x) / 100
        return self

    def score(self, x, y):
        return 1.0


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(Slow, "now", 0.0)
    for name in ("monotonic", "perf_counter"):
        monkeypatch.setattr(time, name, lambda: Slow.now)


@pytest.mark.usefixtures("clock")
@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("grids", [1, 2])
def test_the_time_limit_holds_the_refit_and_cuts_a_candidate_short(refit, grids):
    spaces = [{"a": uniform(), "b": [number]} for number in range(grids)]
    search = CoveringArraySearchCV(Slow(), spaces, seconds=38, cv=5, refit=refit).fit(X, Y)
    assert 36 < Slow.now <= 38 + 1.2  # One fit on a fold cannot be broken off.
    assert hasattr(search, "best_estimator_") == refit
    assert {one["b"] for one in search.cv_results_["params"][1:]} == set(range(grids))


@pytest.mark.usefixtures("clock")
def test_the_first_limit_to_run_out_ends_the_search_but_one_candidate_is_always_finished():
    def tried(**limits):
        return len(CoveringArraySearchCV(Slow(), {"a": uniform()}, **limits).fit(X, Y).cv_results_["params"])

    assert (tried(seconds=1000, n_iter=3), tried(seconds=0.1, n_iter=3)) == (3, 1)


@pytest.mark.usefixtures("clock")
def test_a_forest_gets_no_more_trees_than_fit_the_time(monkeypatch):
    fit = RandomForestClassifier.fit

    def slow_fit(forest, x, y):
        Slow.now += forest.n_estimators * len(x) / 100
        return fit(forest, x, y)

    monkeypatch.setattr(RandomForestClassifier, "fit", slow_fit)
    space = {"n_estimators": randint(10, 1000), "max_depth": [2, 3]}
    search = CoveringArraySearchCV(RandomForestClassifier(), space, seconds=400, cv=2).fit(X, Y)
    assert Slow.now <= 400 and search.best_params_["n_estimators"] > 10


def test_a_booster_with_a_budget_and_no_time_limit_gets_the_trees_that_it_needs():
    booster = LGBMClassifier(learning_rate=0.02, verbose=-1, n_jobs=1)
    space = {"n_estimators": [2, 40], "num_leaves": [4, 8]}
    search = CoveringArraySearchCV(booster, space, n_iter=2, cv=2, scoring="neg_log_loss").fit(X, Y)
    assert search.best_params_["n_estimators"] == 40


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_forest_that_is_out_of_time_still_has_a_winner_in_its_space(n_jobs):
    space = {"n_estimators": [20, 30], "max_depth": randint(1, 9)}
    search = CoveringArraySearchCV(RandomForestClassifier(), space, seconds=0.01, cv=2, n_jobs=n_jobs).fit(
        X, Y
    )
    assert not search.cv_results_["stopped"][search.best_index_]
    assert len(search.best_estimator_.estimators_) in (20, 30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seconds": 0}, "seconds must be a number above 0"),
        ({"seconds": "9"}, "seconds must be a number above 0"),
        ({"n_iter": 2.5}, "n_iter must be a whole number"),
        ({"n_iter": 2, "budget": 2}, "give only one"),
        ({"param_distributions": {"a": [1]}}, "give only one"),
    ],
)
def test_a_wrong_limit_is_named(options, message):
    with pytest.raises(InputError, match=message):
        CoveringArraySearchCV(Formula(), {"a": [1]}, **options).fit(X, Y)

import itertools
import json
import math

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from scipy.stats import loguniform, uniform
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import ShuffleSplit, cross_val_score
from xgboost import XGBClassifier

import hpo
from cagen_py import InputError
from hpo.learners import LEARNERS, builtin
from hpo.samplers.gaussian_process import ScalePriors, Surrogate, fit_scales

from .conftest import make_frame

X, Y = np.zeros((12, 1)), np.zeros(12)
ONE_SPLIT = ShuffleSplit(1, random_state=0)


class Bowl(BaseEstimator):
    """Best at x=0.7, rate=0.01, kind="b"."""

    def __init__(self, x=0.0, rate=1.0, kind="a", idle=0):
        self.x, self.rate, self.kind, self.idle = x, rate, kind, idle

    def fit(self, x, y):
        if self.kind == "broken":
            raise RuntimeError("broken")
        return self

    def score(self, x, y):
        return -((self.x - 0.7) ** 2) - (math.log10(self.rate / 0.01) / 4) ** 2 - 0.2 * (self.kind != "b")


BOWL = {"x": uniform(0, 1), "rate": loguniform(1e-4, 1), "kind": ["a", "b", "broken"], "idle": [0, 1, 2]}


def tune(model="lgbm", **options):
    return hpo.tune(model, make_frame(), "y", **{"budget": 26, "jobs": 1, "cv": 1, "out": "run"} | options)


def story(folder):
    return [(trial.params, trial.state, trial.score) for trial in hpo.read_run(folder).trials]


@pytest.mark.filterwarnings("ignore:.*candidates failed")
def test_rounds_close_in_on_the_optimum_far_beyond_chance():
    # Random search has a 5% chance of scoring above -0.0012 in 40 draws.
    for seed in range(3):
        search = hpo.CoveringArraySearchCV(Bowl(), BOWL, budget=40, cv=ONE_SPLIT, random_state=seed).fit(X, Y)
        assert search.best_score_ > -0.0012
        assert len(search.cv_results_["params"]) == 40


def test_it_starts_with_every_pair_and_never_repeats_or_breaks_a_constraint():
    grid = {"x": [0.1, 0.5, 0.9], "rate": [0.001, 0.01, 0.1], "kind": ["a", "b"], "idle": [0, 1]}
    options = {"constraints": ["x < 0.9 or rate > 0.001"], "cv": ONE_SPLIT}
    rows = hpo.CoveringArraySearchCV(Bowl(), grid, budget=99, **options).fit(X, Y).cv_results_["params"]
    for a, b in itertools.combinations(grid, 2):
        pairs = set(itertools.product(grid[a], grid[b])) - {(0.9, 0.001)}
        assert {(row[a], row[b]) for row in rows[:11]} == pairs
    assert len({json.dumps(row, sort_keys=True) for row in rows}) == len(rows) == 36 - 4


def test_grids_share_the_budget_and_a_small_one_merges_levels():
    grids = [{"x": np.linspace(0, 1, 30), "rate": np.geomspace(1e-4, 1, 30)}, {"idle": [1, 2]}, {}]
    rows = hpo.CoveringArraySearchCV(Bowl(), grids, budget=45, cv=ONE_SPLIT).fit(X, Y).cv_results_["params"]
    assert len({(row["x"] > 0.5, row["rate"] > 0.01) for row in rows[:9]}) == 4
    assert len(rows) <= 45


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (
            LGBMClassifier(verbose=-1, n_jobs=1),
            {"learning_rate": loguniform(0.05, 0.5), "num_leaves": [2, 4, 16]},
        ),
        (XGBClassifier(n_jobs=1), {"subsample": uniform(0.3, 0.7), "max_depth": [1, 2, 4]}),
        (
            RandomForestClassifier(8, random_state=0),
            {"max_depth": [1, 2, 3, 8], "min_samples_leaf": [1, 9, 50]},
        ),
    ],
)
def test_a_raced_winner_scores_the_same_when_fitted_plainly(estimator, grid, frame):
    x, sizes = frame[list("abcd")], [5, 20, 40]
    options = {"cv": 2, "scoring": "neg_log_loss"}
    search = hpo.CoveringArraySearchCV(estimator, grid | {"n_estimators": sizes}, budget=14, **options).fit(
        x, frame.y
    )
    plain = cross_val_score(clone(estimator).set_params(**search.best_params_), x, frame.y, **options)
    assert search.best_score_ == plain.mean()
    assert all(row["n_estimators"] in sizes for row in search.cv_results_["params"])
    stopped = search.cv_results_["stopped"]
    assert stopped[np.isnan(search.cv_results_["split1_test_score"])].all()
    assert stopped.any()
    assert (
        search.cv_results_["rank_test_score"][stopped].min()
        > search.cv_results_["rank_test_score"][~stopped].max()
    )


def test_a_learner_without_trees_starts_on_a_sample_of_rows():
    rows_seen = []

    class Counting(Bowl):
        def fit(self, x, y):
            rows_seen.append(len(x))
            return self

    split = [(np.arange(4000), np.arange(4000, 4010))]
    hpo.CoveringArraySearchCV(Counting(), BOWL, budget=20, cv=split, refit=False).fit(
        np.zeros((4010, 1)), np.zeros(4010)
    )
    assert rows_seen.count(1000) == 20
    assert 0 < rows_seen.count(4000) < 20


@pytest.mark.parametrize("model", ["lgbm", "xgb"])
def test_the_result_is_the_same_for_two_workers_and_after_an_interruption(model):
    summary = tune(model)
    assert summary["evaluations"] == 26
    assert summary["stopped"] > 0
    assert summary["validation_score"] >= hpo.read_run("run").trials[0].score

    def interrupt(text):
        if "21 trials" in text:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune(model, out="other", jobs=2, progress=interrupt)
    assert tune(model, out="other", jobs=2)["fits"] == 5 + 3
    assert story("other") == story("run")


def test_boosters_take_their_trees_from_the_curve_and_try_a_low_rate():
    tune(metric="neg_log_loss")
    default, *trials = hpo.read_run("run").trials
    assert (default.params["n_estimators"], default.params["num_leaves"], default.state) == (
        100,
        31,
        "complete",
    )
    assert len({trial.params["n_estimators"] for trial in trials if trial.state == "complete"}) > 2
    assert min(trial.params["learning_rate"] for trial in trials) < 0.08


def test_constraints_on_the_number_of_trees_hold_and_dart_gets_one_size():
    parameters = {
        "n_estimators": {"range": [2, 30]},
        "num_leaves": [2, 4, 8],
        "boosting_type": ["gbdt", "dart"],
    }
    summary = tune(space={"parameters": parameters, "constraints": ["n_estimators * num_leaves <= 64"]})
    assert all(params["n_estimators"] * params["num_leaves"] <= 64 for params, _, _ in story("run"))
    assert (summary["evaluations"], summary["failed"]) == (6, 0)
    assert "forbid the library's defaults" in summary["notes"][0]


@pytest.mark.parametrize("model", LEARNERS)
def test_the_wide_spaces_suit_a_regression(model):
    space = builtin(model).wide_space | ({} if model == "dt" else {"n_estimators": [4]})
    summary = hpo.tune(model, make_frame(100, classes=0), "y", budget=8, space=space, cv=1, jobs=1)
    assert summary["failed"] == 0


@pytest.mark.parametrize(
    ("space", "budget"),
    [
        (builtin("dt").paper_space, 17),
        ({"max_depth": list(range(1, 43)), "min_samples_leaf": list(range(1, 43))}, 60),
        ({"max_depth": {"range": [1, 40]}, "min_samples_leaf": [1, 2, 3]}, 60),
        ({"max_depth": [1, 2, 3], "min_samples_leaf": [1, 2, 3]}, 9),
    ],
)
def test_the_default_budget_shrinks_with_a_grid_of_listed_levels(space, budget):
    assert tune("dt", space=space, budget=None)["evaluations"] == budget


def test_a_time_limit_ends_the_search_and_a_finished_run_is_not_reopened(command):
    status, out, _ = command("tune", "dt", "--time", 0.3, "--jobs", 1, "--out", "run")
    assert (status, "Best settings" in out) == (0, True)
    before = story("run")
    assert json.loads(command("tune", "dt", "--time", 0.3, "--out", "run", "--json")[1])["fits"] == 0
    assert story("run") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "budget must be"),
        ({"seconds": math.nan}, "seconds must be"),
        ({"space": {"num_iterations": [5]}}, "other name"),
        (
            {"space": {"parameters": {"num_leaves": [-2, 1]}, "constraints": ["num_leaves < 2"]}},
            "all 2 trials failed",
        ),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        tune(**options)


def test_the_surrogate_finds_the_parameter_that_matters_and_matches_scikit_learn():
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern

    points, new = np.split(np.random.default_rng(0).random((40, 2)), [30])
    targets = np.sin(7 * points[:, 0])
    scales = fit_scales(points, targets, np.zeros(30), np.arange(2), ScalePriors())
    *lengths, signal, noise = np.exp(scales)
    assert lengths[1] > 4 * lengths[0]
    reference = GaussianProcessRegressor(signal * Matern(lengths, nu=2.5) + 1, alpha=noise, optimizer=None)
    expected = reference.fit(points, targets).predict(new, return_std=True)
    np.testing.assert_allclose(
        Surrogate(points, targets, np.zeros(30), points[:0], np.arange(2), scales).predict(new),
        expected,
        atol=1e-6,
    )

import itertools
import os
import threading

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost
from scipy.stats import loguniform, randint
from sklearn.base import BaseEstimator, clone
from sklearn.callback import FitCallback
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from cagen_py import InputError
from hpo import CoveringArraySearchCV

X, Y = load_iris(return_X_y=True)
TREE = DecisionTreeClassifier(random_state=0)


class Formula(BaseEstimator):
    """Scores `a` at once, and fails on demand."""

    def __init__(self, a=0, b=0, c=0, d=0):
        self.a, self.b, self.c, self.d = a, b, c, d

    def fit(self, x, y):
        if self.a == "fail":
            raise RuntimeError("no good")
        return self

    def score(self, x, y):
        return self.a


class Doubler(BaseEstimator):
    """A transformer that learns nothing."""

    def fit(self, x, y=None):
        return self

    def transform(self, x):
        return x * 2


def assert_same_as_grid_search(estimator, grid, x=X, y=Y, fit_params=None, **options):
    ours = CoveringArraySearchCV(estimator, grid, strength=9, **options).fit(x, y, **fit_params or {})
    theirs = GridSearchCV(estimator, grid, **options | {"n_jobs": None}).fit(x, y, **fit_params or {})
    tables = [pd.DataFrame(search.cv_results_).filter(regex="^(?!.*_time)") for search in (ours, theirs)]
    pd.testing.assert_frame_equal(*tables, check_like=True)
    assert {name for name in vars(theirs) if name.endswith("_")} <= set(vars(ours))
    for name in ("best_params_", "best_index_", "best_score_", "n_splits_", "multimetric_"):
        np.testing.assert_equal(getattr(ours, name, None), getattr(theirs, name, None))
    return ours, theirs


def test_full_strength_equals_grid_search_on_a_list_of_pipeline_grids():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", SVC())])
    grids = [
        {"model__C": [0.1, 1], "scale": ["passthrough"]},
        {"model": [TREE], "model__max_depth": [1, None]},
        {},
    ]
    ours, theirs = assert_same_as_grid_search(pipeline, grids, cv=3, return_train_score=True)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert ours.score(X, Y) == theirs.score(X, Y)


def test_groups_weights_and_several_metrics():
    fit_params = {"groups": np.arange(150) % 7, "sample_weight": np.arange(150) % 4 + 1.0}
    options = {"scoring": {"hits": "accuracy", "loss": "neg_log_loss"}, "refit": "loss", "cv": GroupKFold(3)}
    assert_same_as_grid_search(TREE, {"max_depth": [1, 2, 4]}, fit_params=fit_params, **options)


@pytest.mark.parametrize("several", [False, True])
def test_metadata_routing_reaches_estimator_scorer_and_splitter(several):
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = get_scorer("r2").set_score_request(sample_weight="for_score")
        fit_params = {"groups": np.arange(150) % 7, "sample_weight": Y + 1.0, "for_score": 3.0 - Y}
        options = {"scoring": {"r2": scorer}, "refit": "r2"} if several else {"scoring": scorer}
        ridge = Ridge().set_fit_request(sample_weight=True)
        assert_same_as_grid_search(ridge, {"alpha": [1, 90]}, X, Y, fit_params, cv=GroupKFold(2), **options)


def test_precomputed_kernel_unsupervised_estimator_and_callables():
    assert_same_as_grid_search(SVC(kernel="precomputed"), {"C": [0.01, 1]}, X @ X.T, cv=2)
    assert_same_as_grid_search(KMeans(n_init=1, random_state=0), {"n_clusters": [2, 3]}, y=None, cv=2)
    assert_same_as_grid_search(Formula(), {"a": [1, 2]}, refit=lambda results: 0, cv=2)
    assert_same_as_grid_search(
        Formula(), {"a": [1, 2]}, scoring=lambda m, x, y: {"up": m.a, "down": -m.a}, refit="down"
    )


def test_worker_processes_take_a_lambda_and_give_the_same_scores():
    assert_same_as_grid_search(
        SVC(), {"C": [0.1, 1, 9]}, scoring=lambda m, x, y: m.score(x, y), n_jobs=2, cv=2
    )


def test_a_step_that_learns_nothing_lists_and_repeated_values():
    booster = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1)
    assert_same_as_grid_search(booster, {"num_leaves": [2, 3, 2]}, X.tolist(), Y.tolist(), cv=2)
    pipeline = Pipeline([("double", Doubler()), ("model", TREE)])
    assert_same_as_grid_search(pipeline, {"model__max_depth": [1, 3, 3]}, cv=2, return_train_score=True)


def test_steps_in_worker_processes_are_not_taken_for_each_other():
    pipeline = Pipeline([("reduce", PCA()), ("model", TREE)])
    grid = {"reduce": [PCA(n) for n in (1, 2, 3, 4)], "model__max_depth": [1, 2, 3]}
    assert_same_as_grid_search(pipeline, grid, n_jobs=2)


def test_boosters_that_keep_state_between_fits_or_average_their_trees():
    approx = xgboost.XGBRegressor(tree_method="approx", n_estimators=5, max_bin=8)
    assert_same_as_grid_search(approx, {"subsample": [0.3, 0.6, 1.0]}, X[:, 1:], X[:, 0], cv=2)
    forest = lightgbm.LGBMRegressor(boosting_type="rf", subsample=0.5, subsample_freq=1, verbose=-1)
    grid = {"min_child_samples": [5, 18, 70], "n_estimators": [3, 9]}
    assert_same_as_grid_search(forest, grid, X[:, 1:], X[:, 0], cv=2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("error_score", [np.nan, 0])
@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_one_fold_that_fails_or_scores_nan(error_score, scoring):
    rows = np.arange(100)
    folds = [(rows[:50], rows[50:]), (rows[::2], rows[1::2]), (rows[5:], rows[:5])]  # Each class is 50 rows.
    options = {"cv": folds, "error_score": error_score, "scoring": scoring}
    assert_same_as_grid_search(SVC(), {"C": [1e-4, 1]}, X[:100], Y[:100], **options)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_parallel_config_chooses_the_workers(backend):
    if joblib.cpu_count() < 2:
        pytest.skip("needs two cores")
    main = os.getpid(), threading.get_ident()

    def where(model, x, y):
        return {"process": os.getpid() != main[0], "thread": threading.get_ident() != main[1]}

    with joblib.parallel_config(backend, n_jobs=2):
        search = CoveringArraySearchCV(Formula(), {"a": [1, 2]}, scoring=where, refit=False).fit(X, Y)
    assert search.cv_results_["mean_test_process"].tolist() == [backend == "loky"] * 2
    assert backend == "loky" or search.cv_results_["mean_test_thread"].all()


class Listener(FitCallback):
    def __init__(self):
        self.heard = []

    def setup(self, estimator, context):
        self.heard.append("setup")

    def on_fit_task_begin(self, estimator, context, *, X=None, sample_weight=None):
        self.heard.append(("begin", context.task_name, context.task_id, context.max_subtasks, np.shape(X)))
        self.heard.append(np.sum(sample_weight))

    def on_fit_task_end(self, estimator, context, *, note=None):
        self.heard.append(("end", context.task_name, context.task_id, np.sum(note)))

    def teardown(self, estimator, context):
        self.heard.append("teardown")


@pytest.mark.parametrize("given", [None, "sample_weight", "note"])
def test_callbacks_hear_what_they_hear_from_grid_search(given):
    def heard(kind, **options):
        listener, params = Listener(), {given: np.arange(len(Y)) + 1} if given else {}
        with sklearn.config_context(enable_metadata_routing=given == "note"):
            if given == "note":  # Only the callback asks for it.
                listener.set_on_fit_task_end_request(note=True)
            kind(TREE, {"max_depth": [1, 2]}, cv=2, **options).set_callbacks(listener).fit(X, Y, **params)
        return listener.heard

    expected = heard(GridSearchCV)
    assert heard(CoveringArraySearchCV) == expected
    assert len(heard(CoveringArraySearchCV, budget=2, n_jobs=2)) == len(expected)


def test_strength_two_covers_every_allowed_pair_in_few_rows():
    grid = {name: [0, 1, 2] for name in "abcd"}
    rows = (
        CoveringArraySearchCV(Formula(), grid, constraints=["a != 2 or b > 0"], cv=2)
        .fit(X, Y)
        .cv_results_["params"]
    )
    assert len(rows) < 15
    for first, second in itertools.combinations("abcd", 2):
        expected = set(itertools.product(range(3), repeat=2)) - (
            {(2, 0)} if first + second == "ab" else set()
        )
        assert {(row[first], row[second]) for row in rows} == expected


def test_distributions_are_drawn_from_in_levels_and_obey_constraints():
    grid = {"a": loguniform(1e-4, 1), "b": randint(0, 100), "c": randint(0, 100)}
    search = CoveringArraySearchCV(Formula(), grid, constraints=[lambda b, c: b < c], cv=2, random_state=3)
    rows = search.fit(X, Y).cv_results_["params"]
    assert {int(np.floor(np.log10(row["a"]))) for row in rows} == {-4, -3, -2, -1}
    assert all(type(row["b"]) is int and row["b"] < row["c"] for row in rows)
    assert clone(search).fit(X, Y).cv_results_["params"] == rows
    assert search.set_params(random_state=4).fit(X, Y).cv_results_["params"] != rows


def test_failed_and_nan_candidates_never_win_even_with_a_high_error_score():
    with pytest.warns(
        FitFailedWarning, match="2 of 3 candidates failed; the first cause: RuntimeError: no good"
    ):
        search = CoveringArraySearchCV(Formula(), {"a": ["fail", np.nan, -1]}, error_score=0, cv=2).fit(X, Y)
    assert search.best_params_ == {"a": -1}
    assert search.cv_results_["rank_test_score"].tolist() == [2, 2, 1]


def test_error_score_raise_lets_the_estimator_s_own_error_through():
    with pytest.raises(RuntimeError, match="no good"):
        CoveringArraySearchCV(Formula(), {"a": [1, "fail"]}, error_score="raise").fit(X, Y)


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"a": ["fail"]}, {}, "all 1 trials failed; the first cause: RuntimeError: no good"),
        ({"a": [np.nan]}, {}, "the score is nan"),
        ({"a": 3}, {}, "needs a list of values"),
        ({"e": [1]}, {}, "Invalid parameter 'e'"),
        ({"a": [1]}, {"strength": 0}, "at least 1"),
        ({"a": [1]}, {"scoring": ["r2", "accuracy"]}, "refit must be"),
        ([{"a": [1]}, {"b": [1]}], {"constraints": ["a < b"]}, "no single grid"),
    ],
)
def test_bad_input_is_a_value_error_naming_the_cause(grid, options, message):
    with pytest.raises(ValueError, match=message):
        CoveringArraySearchCV(Formula(), grid, **options).fit(X, Y)
    assert issubclass(InputError, ValueError)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "grid"), [(Ridge(), {"alpha": [0.1, 1]}), (LogisticRegression(), {"alpha": [1]})]
)
def test_passes_every_estimator_check_that_grid_search_passes(estimator, grid):
    def failures(kind):
        results = check_estimator(kind(estimator, grid, cv=2, error_score="raise"), on_fail=None)
        assert len(results) > 30
        return {
            result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
        }

    ours = failures(CoveringArraySearchCV)
    assert not ours or {name: ours[name] for name in ours.keys() - failures(GridSearchCV)} == {}

"""Shared work must give exactly the scores of separate fits, which GridSearchCV provides."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.sparse import csr_matrix
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

from hpo import CoveringArraySearchCV

from .conftest import make_frame

SPLIT = ShuffleSplit(1, test_size=0.3, random_state=0)
FOREST = RandomForestClassifier(random_state=1)
LGBM = LGBMClassifier(n_estimators=6, min_child_samples=3, verbose=-1, n_jobs=1, force_col_wise=True)
XGB = XGBClassifier(n_estimators=6, min_child_weight=0, n_jobs=1)


def data(classes=2):
    frame = make_frame(classes=classes)
    return frame[list("abcd")], frame.y


def fits_for_equal_scores(estimator, grid, x, y, fit_params=None, **options):
    """Check a search against GridSearchCV, and return how many models it trained."""
    options = {"scoring": "neg_log_loss" if y.nunique() < 9 else "r2", "cv": SPLIT, "refit": False} | options
    ours = CoveringArraySearchCV(estimator, grid, strength=9, error_score="raise", **options)
    theirs = GridSearchCV(estimator, grid, error_score="raise", **options)
    ours.fit(x, y, **fit_params or {})
    theirs.fit(x, y, **fit_params or {})
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    for key in theirs.cv_results_:
        if key.startswith("split"):
            np.testing.assert_array_equal(ours.cv_results_[key], theirs.cv_results_[key], err_msg=key)
    return ours.n_fits_


@pytest.mark.parametrize(
    ("estimator", "grid", "fits"),
    [
        (FOREST, {"n_estimators": [1, 4, 103], "max_depth": [2]}, 1),
        (
            FOREST,
            {"n_estimators": [2, 5], "class_weight": ["balanced", "balanced_subsample", {0: 2, 1: 1}]},
            3,
        ),
        (
            DecisionTreeClassifier(random_state=0),
            {"min_samples_split": [2, 10, 11], "min_samples_leaf": [5]},
            2,
        ),
        (XGB, {"max_leaves": [2, 4, 6, 8, 10, 12], "max_depth": [1, 5, 10, 15, 20, 25]}, 10),
        (
            XGB,
            {"max_leaves": [0, 3, 8, 9], "max_depth": [2, 3], "grow_policy": ["depthwise", "lossguide"]},
            6,
        ),
        (XGB, {"max_leaves": [2, 8], "max_depth": [3], "tree_method": ["exact", "approx"]}, 4),
        (XGB, {"n_estimators": [2, 7], "subsample": [0.6], "colsample_bynode": [0.5], "max_bin": [8, 64]}, 2),
        pytest.param(
            XGB,
            {"n_estimators": [2, 5], "booster": ["dart", "gbtree"]},
            1,
            marks=pytest.mark.filterwarnings("ignore:.*`booster=dart` is deprecated"),  # From GridSearchCV.
        ),
        (LGBM, {"num_leaves": [3, 4, 8, 20], "max_depth": [-1, 1, 2, 3, 25]}, 7),
        (LGBM, {"subsample_for_bin": [50, 280, 9000], "subsample": [0.5, 1.0]}, 2),
        (
            LGBM,
            {"n_estimators": [2, 7], "subsample": [0.5, 0.8], "subsample_freq": [2], "max_bin": [7, 63]},
            4,
        ),
        (LGBM, {"n_estimators": [3, 14], "boosting_type": ["goss", "dart"], "is_unbalance": [True]}, 3),
        (
            LGBM,
            {"min_child_samples": [150, 40, 2], "colsample_bytree": [0.5], "class_weight": [None, {0: 3}]},
            6,
        ),
        (LGBM, {"min_child_samples": [2, 60, 9], "feature_pre_filter": [False], "reg_lambda": [0, 5]}, 6),
        (LGBM, {"extra_trees": [True, False], "scale_pos_weight": [1, 3], "path_smooth": [0, 2]}, 8),
    ],
)
def test_equivalent_candidates_and_prefixes_are_fitted_once(estimator, grid, fits):
    assert fits_for_equal_scores(estimator, grid, *data()) == fits


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (LGBM, {"n_estimators": [2, 4], "bagging_freq": [1], "subsample": [0.5]}),
        (XGB, {"n_estimators": [2, 4], "eta": [0.1]}),
        (XGB, {"n_estimators": [2, 4], "rate_drop": [0.5]}),
        (XGBClassifier(one_drop=1, n_jobs=1), {"n_estimators": [2, 4]}),
        (RandomForestClassifier(random_state=np.random.RandomState(0)), {"n_estimators": [2, 4]}),
    ],
)
def test_settings_that_the_rules_do_not_know_get_separate_fits(estimator, grid):
    assert fits_for_equal_scores(estimator, grid, *data()) == 2


@pytest.mark.parametrize("estimator", [FOREST, LGBM, XGB])
def test_several_classes_metrics_weights_and_training_scores(estimator):
    x, y = data(classes=3)
    weights = {"sample_weight": np.random.default_rng(0).uniform(0.2, 3, len(y))}
    options = {"scoring": ["neg_log_loss", "f1_macro", "roc_auc_ovr"], "return_train_score": True, "cv": 2}
    assert fits_for_equal_scores(estimator, {"n_estimators": [2, 5]}, x, y, weights, **options) == 2


@pytest.mark.parametrize(
    "estimator",
    [ExtraTreesRegressor(random_state=0), LGBMRegressor(verbose=-1, n_jobs=1), XGBRegressor(n_jobs=1)],
)
def test_regressors_on_sparse_input_with_their_own_score(estimator):
    x, y = data(classes=0)
    assert (
        fits_for_equal_scores(estimator, {"n_estimators": [2, 5]}, csr_matrix(x.fillna(0)), y, scoring=None)
        == 1
    )


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # From the forest's own `fit`.
@pytest.mark.parametrize("marked", ["from_dtype", np.array([False, True])])
def test_forests_that_split_categories_get_separate_fits(marked, frame):
    forest = RandomForestClassifier(categorical_features=marked, random_state=0)
    x = frame[["a", "colour"]].astype({"colour": "category"})
    assert fits_for_equal_scores(forest, {"n_estimators": [2, 4]}, x, frame.y) == 2


@pytest.mark.parametrize("estimator", [LGBM, XGBClassifier(enable_categorical=True, n_jobs=1)])
def test_boosters_on_categorical_columns(estimator, frame):
    x = frame.drop(columns="y").astype({"colour": "category"})
    assert fits_for_equal_scores(estimator, {"n_estimators": [2, 9]}, x, frame.y, scoring="roc_auc") == 1


def test_pipeline_shares_its_last_step_even_if_an_earlier_one_works_in_place():
    x, y = data()
    pipeline = make_pipeline(StandardScaler(copy=False), PCA(), LGBM)
    grid = {"pca__n_components": [2, 3], "lgbmclassifier__n_estimators": [2, 4, 6]}
    options = {"scoring": "roc_auc"}
    assert (
        fits_for_equal_scores(
            pipeline, grid, x.fillna(0).to_numpy() + 5, y.map({0: "no", 1: "yes"}), **options
        )
        == 2
    )


def test_a_scorer_that_looks_inside_the_estimator_gets_a_real_one():
    def scoring(estimator, x, y):
        return len(estimator.estimators_)

    assert fits_for_equal_scores(FOREST, {"n_estimators": [2, 3]}, *data(), scoring=scoring) == 2


@pytest.mark.parametrize("estimator", [LGBM, XGB])
def test_threads_that_sample_rows_at_the_same_time_do_not_disturb_each_other(estimator):
    grid = {"n_estimators": [30], "subsample": [0.4, 0.6, 0.8], "colsample_bytree": [0.5, 0.8]}
    x, y = data()
    scores = [
        CoveringArraySearchCV(estimator, grid, scoring="neg_log_loss", cv=2, n_jobs=jobs, refit=False)
        .fit(x, y)
        .cv_results_["mean_test_score"]
        for jobs in (1, 2)
    ]
    np.testing.assert_array_equal(*scores)

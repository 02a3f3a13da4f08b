"""Random full grids must give `GridSearchCV`'s results. `GRID_SEEDS=500 pytest ...` tries more of them."""

import os
import random

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler

from hpo import CoveringArraySearchCV

from .test_search_cv import Doubler

TREE = {
    "max_depth": [1, 3, None],
    "min_samples_leaf": [1, 4, 0.1, 0],
    "min_samples_split": [2, 6, 20],
    "max_features": [1, 1.0, "sqrt"],
    "ccp_alpha": [0.0, 0.02],
}
FOREST = TREE | {"n_estimators": [1, 3, 6], "bootstrap": [True, False], "max_samples": [None, 0.6]}
BOOSTER = {
    "n_estimators": [1, 3, 8],
    "learning_rate": [0.1, 0.6],
    "subsample": [0.5, 0.8, 1.0],
    "colsample_bytree": [0.5, 1.0],
    "reg_lambda": [0, 5],
    "max_bin": [4, 16, 255],
}
LIGHTGBM = BOOSTER | {
    "boosting_type": ["gbdt", "dart", "rf"],
    "num_leaves": [2, 4, 31],
    "max_depth": [-1, 1, 2, 5],
    "min_child_samples": [2, 10, 35, 80],
    "min_split_gain": [0.0, 3.0, 1e4],
    "subsample_freq": [0, 1, 2],
    "subsample_for_bin": [20, 500, 900],
    "extra_trees": [True, False],
    "feature_fraction_bynode": [0.5, 1.0],
}
XGBOOST = BOOSTER | {
    "tree_method": ["hist", "approx", "exact"],
    "booster": ["gbtree", "dart"],
    "max_depth": [0, 1, 2, 5],
    "max_leaves": [0, 2, 3, 4, 40],
    "grow_policy": ["depthwise", "lossguide"],
    "colsample_bynode": [0.5, 1.0],
    "colsample_bylevel": [0.5, 1.0],
    "num_parallel_tree": [1, 2],
    "gamma": [0, 2],
}
SMALL = {"n_estimators": 4, "n_jobs": 1}
LEARNERS = [
    (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, {}, TREE),
    (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor, SMALL, FOREST),
    (ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor, SMALL, FOREST),
    *[(lightgbm.LGBMClassifier, lightgbm.LGBMRegressor, SMALL | {"verbose": -1}, LIGHTGBM)] * 3,
    *[(xgboost.XGBClassifier, xgboost.XGBRegressor, SMALL, XGBOOST)] * 3,
    (LogisticRegression, Ridge, {}, {"tol": [1e-4, 0.5, -1], "fit_intercept": [True, False]}),
]
STEPS = [PCA(1, random_state=0), PCA(2, random_state=0), PCA(3, random_state=0), MaxAbsScaler(), Doubler()]


def with_category(x):
    return pd.DataFrame(x, columns=list("abcd")).assign(e=pd.Categorical(np.arange(len(x)) ** 2 % 7))


def with_gaps(x):
    return np.where(np.arange(x.size).reshape(x.shape) % 11 == 0, np.nan, x)


INPUTS = [np.asarray, np.ndarray.tolist, np.float32, np.int64, sparse.csr_matrix, with_category, with_gaps]


def random_case(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    classes = rng.choice([0, 2, 3])
    x = (3 * numbers.normal(size=(120, 4))).round(1)
    y = x[:, 0] + x[:, 1] * x[:, 2] / 3 + numbers.normal(size=len(x))
    y = pd.qcut(y, classes, labels=False) if classes else y
    classifier, regressor, settings, values = rng.choice(LEARNERS)
    if classes and values is not XGBOOST:
        values = values | {"class_weight": [None, "balanced", {1: 4}]}
        y = rng.choice([y, y * 2 - 1])
    names = rng.sample(sorted(values), min(len(values), 6))
    grid = {name: rng.choices(values[name], k=rng.randint(2, 3)) for name in names[:2]}
    estimator = (classifier if classes else regressor)(random_state=seed, **settings)
    estimator.set_params(**{name: rng.choice(values[name]) for name in names[2:]})
    fit_params = {}
    if rng.random() < 0.35:
        estimator = Pipeline([("fill", SimpleImputer()), ("step", rng.choice(STEPS)), ("model", estimator)])
        grid = {f"model__{names[0]}": grid[names[0]], "step": rng.sample([*STEPS, "passthrough"], 3)}
    elif rng.random() < 0.3:
        fit_params["sample_weight"] = rng.choice([np.asarray, list])(numbers.uniform(0.2, 3, len(x)))
    metrics = ["neg_log_loss", "accuracy", "roc_auc"] if classes else ["r2", "neg_mean_squared_log_error"]
    options = {
        "cv": rng.choice([2, KFold(2, shuffle=True, random_state=seed)]),
        "return_train_score": rng.random() < 0.3,
        "n_jobs": rng.choice([None, 2]),
        "refit": False,
        "scoring": rng.choice([None, metrics[0], metrics]),
    }
    return (
        estimator,
        grid,
        options,
        rng.choice(INPUTS)(x),
        rng.choice([np.asarray, list, pd.Series])(y),
        fit_params,
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(int(os.environ.get("GRID_SEEDS", "50"))))
def test_a_random_full_grid_gives_the_results_of_grid_search(seed):
    estimator, grid, options, x, y, fit_params = random_case(seed)
    ours = CoveringArraySearchCV(estimator, grid, **options)
    try:
        theirs = GridSearchCV(estimator, grid, **options | {"n_jobs": None}).fit(x, y, **fit_params)
    except ValueError:
        with pytest.raises(ValueError, match="trials failed"):
            ours.fit(x, y, **fit_params)
        return
    found = ours.fit(x, y, **fit_params).cv_results_
    assert found["params"] == theirs.cv_results_["params"]
    assert found.keys() == theirs.cv_results_.keys()
    for key, expected in theirs.cv_results_.items():
        if key.startswith("split"):
            np.testing.assert_allclose(found[key], expected, rtol=1e-9, atol=1e-12, err_msg=key)
    if not theirs.multimetric_:
        np.testing.assert_allclose(ours.best_score_, theirs.best_score_, rtol=1e-9, atol=1e-12)

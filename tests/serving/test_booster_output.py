"""Our ways through a booster's trees, against its library's."""

import lightgbm
import numpy as np
import pytest
import xgboost

from hpo.learners.lgbm_output import LightGBMOutput
from hpo.learners.xgb_output import XGBoostOutput

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 4)).round(1).astype(np.float32)  # Many cells equal a cut.
X[:, 3] = rng.integers(6, size=300)
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] % 2
X[rng.random(X.shape) < 0.15] = np.nan
LABELS = {0: np.exp(SIGNAL / 3), 2: SIGNAL > 1, 3: np.digitize(SIGNAL, [0, 1.5])}
OBJECTIVES = {0: {}, 2: {"objective": "binary:logistic"}, 3: {"objective": "multi:softprob", "num_class": 3}}


@pytest.mark.parametrize(
    ("classes", "settings", "is_walked"),
    [
        (0, {}, True),
        (2, {}, True),
        (3, {}, True),
        (2, {"grow_policy": "lossguide", "max_leaves": 20, "max_depth": 0}, True),
        (2, {"tree_method": "exact", "gamma": 3}, True),  # Pruning leaves dead nodes behind.
        (2, {"gamma": 1e9}, True),
        (2, {"rate_drop": 0.3}, False),
        (3, {"num_parallel_tree": 2}, False),
        (0, {"objective": "reg:gamma"}, False),
        (2, {"feature_types": list("qqqc")}, False),
    ],
)
def test_one_row_gets_xgboost_s_answer(classes, settings, is_walked):
    settings = OBJECTIVES[classes] | settings
    rows = xgboost.DMatrix(
        X, LABELS[classes], feature_types=settings.pop("feature_types", None), enable_categorical=True
    )
    predict = XGBoostOutput(bytes(xgboost.train(settings, rows, 25).save_raw("ubj")), classes > 0)
    alone = np.concatenate([predict(row[None]) for row in X])
    assert bool(predict._walk) == is_walked
    np.testing.assert_allclose(alone, predict(X), rtol=3e-7 if classes > 2 else 0, strict=True)


@pytest.mark.parametrize(
    ("classes", "settings", "is_grouped"),
    [
        (0, {}, True),
        (2, {"objective": "binary"}, True),
        (3, {"objective": "multiclass", "num_class": 3}, True),
        (2, {"objective": "binary", "boosting": "dart"}, True),
        (2, {"objective": "binary", "sigmoid": 1.5}, False),
        (2, {"objective": "binary", "boosting": "rf", "feature_fraction": 0.5}, False),
        (3, {"objective": "multiclassova", "num_class": 3}, False),
        (0, {"reg_sqrt": True}, False),
        (0, {"linear_tree": True}, False),
    ],
)
def test_many_rows_get_lightgbm_s_answer(classes, settings, is_grouped):
    rows = lightgbm.Dataset(X, LABELS[classes] * 1.0, categorical_feature=[3])
    booster = lightgbm.train(settings | {"verbose": -1, "num_leaves": 4}, rows, 75)
    predict, many = LightGBMOutput(booster.model_to_string().encode(), classes > 0), np.tile(X, (7, 1))
    found = predict(np.asfortranarray(many))
    assert bool(predict._groups) == is_grouped
    found = found[:, 1] if classes == 2 else found
    np.testing.assert_allclose(found, booster.predict(many), rtol=1e-14 if classes > 2 else 0, strict=True)

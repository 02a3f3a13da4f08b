"""Trees that are read out of a saved file, against the estimator that was saved."""

import numpy as np
import pytest
import skops.io
from scipy.sparse import csr_matrix
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from hpo.learners.tree_output import load_trees

from .test_booster_output import LABELS, X


@pytest.mark.parametrize(
    ("estimator", "classes", "columns"),
    [
        (DecisionTreeClassifier(), 2, 4),
        (DecisionTreeRegressor(), 0, 1),
        (DecisionTreeRegressor(min_samples_split=999), 0, 4),  # A single leaf.
        (RandomForestClassifier(4, class_weight="balanced"), 3, 4),
        (ExtraTreesRegressor(4), 0, 4),
    ],
)
def test_saved_trees_answer_as_their_estimator(estimator, classes, columns):
    x = X[:, :columns]
    estimator.set_params(random_state=0).fit(x[:200], LABELS[classes][:200] * 1)
    predict = load_trees(skops.io.dumps(estimator), classes)
    expected = estimator.predict_proba if classes else estimator.predict
    for rows in (x, csr_matrix(np.nan_to_num(x))):
        np.testing.assert_array_equal(predict(rows), expected(rows), strict=True)


@pytest.mark.parametrize(("field", "value"), [("children_left", 0), ("children_right", 3), ("feature", 4)])
def test_a_tree_that_points_outside_itself_is_refused(field, value):
    stump = DecisionTreeRegressor(max_depth=1, random_state=0).fit(X, LABELS[0])
    getattr(stump.tree_, field)[0] = value
    with pytest.raises(ValueError, match="points outside itself"):
        load_trees(skops.io.dumps(stump), 0)

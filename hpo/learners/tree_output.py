"""What scikit-learn's trees make of rows, which are 32-bit floats in an array or a CSR matrix."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import skops.io

from cagen_py.support.errors import InputError

from .predictions import Output, Predictor

_TREE_TYPE = "sklearn.tree._tree.Tree"  # As saved files name it.


def add_votes(total: Output, trees: Sequence[Any], x: Any, seen: NDArray[np.intp] | None) -> None:
    """Add the trees' predictions in order, as a forest does. `seen` lists the classes they were taught."""
    # An estimator's own `predict` spends many times as long on checks as on one row.
    votes = (tree.tree_.predict(x) for tree in trees)
    if seen is None or len(seen) == total.shape[1]:
        total = total[:, None] if seen is None else total
        for one in votes:
            total += one
    else:
        for one in votes:
            total[:, seen] += one


def average(trees: Sequence[Any], seen: NDArray[np.intp] | None, classes: int, x: Any) -> Output:
    if x.shape[1] != trees[0].tree_.n_features:  # The trees would read outside the rows.
        raise InputError("the saved model does not match the columns that its manifest lists")
    total = np.zeros(x.shape[0] if seen is None else (x.shape[0], classes))
    add_votes(total, trees, x, seen)
    return total / len(trees)


def load_trees(saved: bytes, classes: int) -> Predictor:
    model = skops.io.loads(saved, trusted=[_TREE_TYPE])
    trees = getattr(model, "estimators_", [model])
    for tree in trees:
        _check_nodes(tree.tree_, trees[0].tree_.n_features)
    return partial(average, trees, model.classes_ if classes else None, classes)


def _check_nodes(tree: Any, features: int) -> None:
    """scikit-learn follows a tree's indices unchecked, so a damaged file could read outside memory."""
    inner = np.flatnonzero(tree.children_left != -1)
    children = np.stack((tree.children_left[inner], tree.children_right[inner]))
    used = tree.feature[inner]
    if not ((children > inner) & (children < tree.node_count) & (used >= 0) & (used < features)).all():
        raise ValueError("a tree points outside itself")

"""What scikit-learn's trees make of rows, which are 32-bit floats in an array or a CSR matrix.

A tree here is an estimator's `tree_`: its own `predict` spends many times as long on checks as on one row.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cagen_py.support.errors import InputError

from .predictions import Output, Predictor
from .tree_file import read_trees


def add_votes(total: Output, trees: Sequence[Any], x: Any, seen: NDArray[np.intp] | None) -> None:
    """Add the trees' predictions in order, as a forest does. `seen` lists the classes they were taught."""
    votes = (tree.predict(x) for tree in trees)
    if seen is None or len(seen) == total.shape[1]:
        total = total[:, None] if seen is None else total
        for one in votes:
            total += one
    else:
        for one in votes:
            total[:, seen] += one


def average(trees: Sequence[Any], seen: NDArray[np.intp] | None, classes: int, x: Any) -> Output:
    if x.shape[1] != trees[0].n_features:  # The trees would read outside the rows.
        raise InputError("the saved model does not match the columns that its manifest lists")
    total = np.zeros(x.shape[0] if seen is None else (x.shape[0], classes))
    add_votes(total, trees, x, seen)
    return total / len(trees)


def load_trees(saved: bytes, classes: int) -> Predictor:
    trees, seen = read_trees(saved)
    return partial(average, trees, seen, classes)

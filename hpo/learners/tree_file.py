"""The trees in a `.skops` file, whichever scikit-learn saved it.

skops would rebuild the library's objects, whose insides change between releases. The file is a zip of arrays with
a `schema.json` that says what each is, so only the arrays are taken from it.
"""

import io
import json
from dataclasses import dataclass
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeRegressor

from .predictions import Output

_ROUTING = ("left_child", "right_child", "feature", "threshold", "missing_go_to_left")  # Fields of a node.
_LEAF = -1  # In place of a child.


@dataclass(frozen=True)
class SavedTree:
    """It stands in for an estimator's `tree_`."""

    splits: Any  # A `tree_` of the installed library, which finds each row's leaf.
    values: Output  # By node and class.
    n_features: int

    def predict(self, x: Any) -> Output:
        leaves: NDArray[np.intp] = self.splits.apply(x)
        return self.values.take(leaves, axis=0)


def read_trees(saved: bytes) -> tuple[list[SavedTree], NDArray[np.intp] | None]:
    """Return the trees of a saved tree or forest, and a classifier's classes."""
    with ZipFile(io.BytesIO(saved)) as archive:

        def array(entry: dict[str, Any]) -> Any:
            return np.load(io.BytesIO(archive.read(entry["file"])), allow_pickle=False)

        model = json.loads(archive.read("schema.json"))
        fields = _attributes(model)
        features = int(fields["n_features_in_"]["content"])
        stump, trees = _stump(features), []
        for estimator in fields["estimators_"]["content"] if "estimators_" in fields else [model]:
            state = _attributes(_attributes(estimator)["tree_"])
            nodes, values = array(state["nodes"]), array(state["values"])
            _check_nodes(nodes, features)
            splits = _splits(stump, nodes, int(state["max_depth"]["content"]))
            trees.append(SavedTree(splits, values[:, 0], features))
        return trees, array(fields["classes_"]) if "classes_" in fields else None


def _attributes(entry: dict[str, Any]) -> Any:
    return entry["content"]["content"]


def _check_nodes(nodes: NDArray[Any], features: int) -> None:
    """scikit-learn follows a tree's indices unchecked, so a damaged file could read outside memory."""
    inner = np.flatnonzero(nodes["left_child"] != _LEAF)
    children, used = (
        np.stack((nodes["left_child"][inner], nodes["right_child"][inner])),
        nodes["feature"][inner],
    )
    is_inside = (children > inner) & (children < len(nodes)) & (used >= 0) & (used < features)
    if not (len(nodes) and is_inside.all()):
        raise ValueError("a tree points outside itself")


def _stump(features: int) -> Any:
    """Return a split and two leaves, as the installed library lays them out."""
    return DecisionTreeRegressor(random_state=0).fit(np.eye(2, features), [0, 1]).tree_


def _splits(stump: Any, saved: NDArray[Any], depth: int) -> Any:
    """Return a tree that routes rows as the saved nodes do. All else, known to us or not, is the stump's."""
    kind, arguments, state = stump.__reduce__()
    like = (saved["left_child"] == _LEAF).astype(np.intp)
    nodes = state["nodes"][like]
    for field in _ROUTING:
        nodes[field] = saved[field]
    tree = kind(*arguments)
    tree.__setstate__(
        state
        | {"nodes": nodes, "values": state["values"][like], "node_count": len(nodes), "max_depth": depth}
    )
    return tree

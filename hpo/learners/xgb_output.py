"""What a saved XGBoost model makes of rows.

For a single row, the library spends several times as long on setting up its trees as NumPy takes to walk them,
all together and a level at a time. The walk adds the same 32-bit floats in the same order.
"""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import xgboost
from numpy.typing import NDArray
from scipy.special import expit

from .predictions import Output, both_classes


def _softmax(margins: Output) -> Output:
    powers = np.exp(margins - margins.max(), dtype=np.float64).astype(np.float32)
    return np.asarray(powers / np.float32(powers.sum(dtype=np.float64)))[None]


_LINKS: dict[str, Callable[[Output], Output]] = {
    "binary:logistic": expit,
    "multi:softprob": _softmax,
    "reg:squarederror": np.asarray,
}


class XGBoostOutput:
    def __init__(self, saved: bytes, classifies: bool) -> None:
        with xgboost.config_context(verbosity=0):  # It warns of settings that were deprecated after the save.
            self.booster, self._classifies = xgboost.Booster(model_file=bytearray(saved)), classifies

    def __call__(self, x: Any) -> Output:
        if isinstance(x, np.ndarray) and len(x) == 1 and self._walk:
            return both_classes(self._walk(x[0]), self._classifies)
        return both_classes(self.booster.inplace_predict(x, validate_features=False), self._classifies)

    @cached_property
    def _walk(self) -> _Walk | None:
        """Dropout, parallel trees, sets of categories and other objectives are left to the library."""
        learner = json.loads(self.booster.save_raw("json"))["learner"]
        boosted, link = learner["gradient_booster"], _LINKS.get(learner["objective"]["name"])
        if not link or boosted["name"] != "gbtree" or "weight_drop" in boosted["model"]:
            return None
        trees = boosted["model"]["trees"]
        if boosted["model"]["gbtree_model_param"]["num_parallel_tree"] != "1" or not trees:
            return None
        left, right = _joined(trees, "left_children"), _joined(trees, "right_children")
        if _joined(trees, "split_type").any() or (right != left + 1)[left >= 0].any():
            return None
        return _Walk(trees, self.booster.num_features(), self._base_margins(), link)

    def _base_margins(self) -> Output:
        """The file has the base score before its link. A round of trees without values gives it after."""
        model = json.loads(self.booster[:1].save_raw("json"))
        for tree in model["learner"]["gradient_booster"]["model"]["trees"]:
            tree["split_conditions"] = [0.0] * len(tree["split_conditions"])
        empty = xgboost.Booster(model_file=bytearray(json.dumps(model).encode()))
        row = np.zeros((1, empty.num_features()), np.float32)
        return np.ravel(empty.inplace_predict(row, predict_type="margin", validate_features=False))


def _joined(trees: list[dict[str, Any]], field: str) -> NDArray[Any]:
    return np.concatenate([tree[field] for tree in trees])


class _Walk:
    """All trees' nodes in one row of arrays. A right child follows the left, and a leaf leads to itself."""

    def __init__(
        self, trees: list[dict[str, Any]], width: int, base: Output, link: Callable[[Output], Output]
    ) -> None:
        sizes, left = [len(tree["left_children"]) for tree in trees], _joined(trees, "left_children")
        is_leaf, self._base, self._link = left < 0, base, link
        self._roots = np.cumsum([0, *sizes[:-1]])
        self._left = np.where(is_leaf, np.arange(len(left)), left + np.repeat(self._roots, sizes))
        self._values = _joined(trees, "split_conditions").astype(np.float32)  # For a leaf, that is its value.
        self._cuts = np.where(is_leaf, np.nan, self._values)
        # A row is laid out twice: with its gaps as low as can be, and then as high.
        cells = _joined(trees, "split_indices") + width * (1 - _joined(trees, "default_left"))
        self._cells = np.where(is_leaf, 0, cells)
        self._depth, nodes = 0, self._roots
        while (nodes := self._left[nodes[~is_leaf[nodes]]]).size:
            self._depth, nodes = self._depth + 1, np.append(nodes, nodes + 1)

    def __call__(self, row: NDArray[np.float32]) -> Output:
        cells, nodes = np.concatenate((np.fmax(row, -np.inf), np.fmin(row, np.inf))), self._roots
        for _ in range(self._depth):
            nodes = self._left.take(nodes) + (cells.take(self._cells.take(nodes)) >= self._cuts.take(nodes))
        leaves = self._values.take(nodes).reshape(-1, len(self._base))  # By round and class.
        leaves[0] += self._base
        return self._link(leaves.cumsum(axis=0)[-1])  # `sum` would add in pairs.

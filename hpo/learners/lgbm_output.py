"""What a saved LightGBM model makes of rows.

The library takes each row through all trees, which pushes them out of the processor's caches. Many rows are
faster through a few dozen trees at a time. Their leaves are then added in the library's order, to the same sums.
"""

import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from .predictions import Output, both_classes

_LEAST_ROWS = 2048  # Fewer would hardly repay the making of groups.
_GROUP_TREES = 32  # And at least as many as there are columns, since each group reads the rows again.
_LINKS: dict[str, Callable[[Output], Output]] = {
    "binary sigmoid:1": lambda sums: expit(sums[:, 0]),
    "multiclass": partial(softmax, axis=1),
    "regression": lambda sums: sums[:, 0],
}


class _Group(NamedTuple):
    """A booster of its own: a range of trees for one call would be the range for all threads."""

    booster: lightgbm.Booster
    values: NDArray[np.float64]  # Of all its leaves,
    firsts: NDArray[np.intp]  # and where each tree's begin.

    @classmethod
    def read(cls, text: str) -> _Group:
        trees = [np.array(line.split(), np.float64) for line in re.findall(r"\nleaf_value=(.*)", text)]
        firsts = np.cumsum([0, *map(len, trees[:-1])])
        return cls(lightgbm.Booster(model_str=text), np.concatenate(trees), firsts)


class LightGBMOutput:
    def __init__(self, saved: bytes, classifies: bool) -> None:
        text = saved.decode()
        self.booster, self._classifies = lightgbm.Booster(model_str=text), classifies
        # Other objectives, averaged trees and linear leaves are left to the library.
        objective = re.search(r"\nobjective=(.*?)( num_class:\d+)?\n", text)
        is_sum = "\naverage_output\n" not in text and "\nis_linear=1\n" not in text
        self._objective = objective[1] if objective and is_sum else ""

    def __call__(self, x: Any) -> Output:
        if not (isinstance(x, np.ndarray) and len(x) >= _LEAST_ROWS and self._groups):
            return both_classes(np.asarray(self.booster.predict(x)), self._classifies)
        x, sums = np.ascontiguousarray(x), np.zeros((len(x), self.booster.num_model_per_iteration()))
        for booster, values, firsts in self._groups:
            leaves = values.take(np.asarray(booster.predict(x, pred_leaf=True)) + firsts)
            for one_round in leaves.reshape(len(x), -1, sums.shape[1]).swapaxes(0, 1):
                sums += one_round
        return both_classes(_LINKS[self._objective](sums), self._classifies)

    @cached_property
    def _groups(self) -> list[_Group]:
        booster = self.booster
        trees = max(_GROUP_TREES, booster.num_feature())
        rounds = max(1, trees // booster.num_model_per_iteration())
        starts = range(0, booster.current_iteration(), rounds)
        if self._objective not in _LINKS or len(starts) <= 2:
            return []
        return [_Group.read(booster.model_to_string(rounds, start)) for start in starts]

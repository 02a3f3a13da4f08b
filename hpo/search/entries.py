"""From a candidate to its entry in a race: which numbers of trees to score, and which of them may win."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from cagen_py import InputError

from ..evaluator import Evaluator
from ..learners.base import Params, is_count
from ..space import Space
from .axes import Axis
from .race import Entry

# A curve is flat at its best, so scoring it at finer steps than these costs more than it gains.
_LADDER = [*range(5, 50, 5), *(round(50 * 1.09**step) for step in range(120))]
_FEW_SIZES = 32
_MIN_SAMPLED_ROWS = 4000


@dataclass(frozen=True)
class Start:
    kind: str  # "default", "array", "guided", or "slow" for a booster's best guess at a low learning rate.
    params: Params
    fit: str
    key: str  # Equal for candidates that would repeat each other.
    entry: Entry


class Entries:
    def __init__(
        self, space: Space, axes: Mapping[str, Axis], evaluator: Evaluator, spell: Callable[[Params], Params]
    ) -> None:
        self.space, self.evaluator, self.spell = space, evaluator, spell
        self.learner = evaluator.problem.learner
        name = self.learner.size_name or ""
        self.size = name if name in axes and all(map(is_count, axes[name].values)) else None
        self.sizes: list[int] = sorted(axes[self.size].values) if self.size else []
        if len(self.sizes) > _FEW_SIZES:
            nearest = {axes[name].values[axes[name].locate(step)] for step in _LADDER}
            self.sizes = sorted(nearest | {self.sizes[-1]})
        self._default: Start | None = None

    def default(self) -> Start | None:
        """Return the library's defaults, unless the constraints forbid them."""
        params = {name: self.learner.default(name) for name in self.space.names}
        # A default such as None may not be a value that the constraints can speak of.
        with suppress(InputError, TypeError):
            if not self.space.allows(params):
                return None
        known = self.learner.estimator.get_params()
        self._default = self._start(
            "default", {k: v for k, v in params.items() if v is not None or k in known}, []
        )
        return self._default

    def start(self, kind: str, params: Params, most_trees: float = math.inf) -> Start | None:
        """Return None if there is no size at which the candidate is allowed and new."""
        if not self.size:
            return self._start(kind, params, []) if self.space.allows(params) else None
        sizes = [size for size in self.sizes if self.space.allows(params | {self.size: size})]
        sizes = [size for size in sizes if size <= most_trees] or sizes[:1]
        return self._start(kind, params | {self.size: sizes[-1]}, sizes) if sizes else None

    def _start(self, kind: str, params: Params, sizes: list[int]) -> Start | None:
        fit, plan = self.evaluator.plan(self.spell(params))
        if self.learner.size_name in plan.params:  # Its smaller sizes are other models, as with dart.
            if len(sizes) > 1:
                return self._start(kind, params | {str(self.size): sizes[len(sizes) // 2]}, [])
            return Start(kind, params, fit, fit, Entry(plan.params, [plan.size], [plan.size]))
        # The defaults are one point of their curve, whose other points may be tried later.
        key = fit if sizes else f"{fit}:{plan.size}"
        taken = self._default.entry.eligible if self._default and self._default.fit == fit else ()
        if not (sizes := [size for size in sizes or [plan.size] if size not in taken]):
            return None
        sparse_below = sizes[0 if len(self.sizes) > _FEW_SIZES and len(sizes) > 1 else -1]
        checkpoints = sorted({*sizes, *(step for step in _LADDER if step < sparse_below)})
        problem = self.evaluator.problem
        sampled = not plan.size and problem.folds.shape[0] >= _MIN_SAMPLED_ROWS and not problem.raise_errors
        return Start(kind, params, fit, key, Entry(plan.params, checkpoints, sizes, sampled))

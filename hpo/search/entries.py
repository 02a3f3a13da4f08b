"""From a candidate to its entry in a race: which numbers of trees to score, and which of them may win."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cagen_py import InputError

from ..evaluator import Evaluator
from ..learners.base import Params, identity, is_count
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
        self.defaults: Start | None = None
        self.defaults_forbidden = False

    def enter_defaults(self, anywhere: bool) -> Start | None:
        """Return the library's defaults if they lie in the space, or may lie `anywhere` that is not forbidden."""
        params = {name: self.learner.default(name) for name in self.space.names}
        # A default such as None may not be a value that the constraints can speak of.
        with suppress(InputError, TypeError):
            self.defaults_forbidden = not self.space.allows(params)
        if self.defaults_forbidden or not (anywhere or self.space.spans(params)):
            return None
        known = self.learner.estimator.get_params()
        self.defaults = self._start(
            "default", {k: v for k, v in params.items() if v is not None or k in known}, []
        )
        return self.defaults

    def start(self, kind: str, params: Params, most_trees: float = math.inf) -> Start | None:
        """Return None if there is no size at which the candidate is allowed and new."""
        if not self.size:
            return self._start(kind, params, []) if self.space.allows(params) else None
        sizes = [size for size in self.sizes if self.space.allows(params | {self.size: size})]
        sizes = [size for size in sizes if size <= most_trees] or sizes[:1]
        return self._start(kind, params | {self.size: sizes[-1]}, sizes) if sizes else None

    def best_guess(self, axes: Iterable[Axis]) -> Params:
        return {axis.name: axis.best_guess(self.learner.default(axis.name)) for axis in axes}

    def efforts(self, axes: Sequence[Axis]) -> list[NDArray[np.float64]]:
        """Return the logarithm of the cost of each value of each axis, the others being at their best guess."""
        guess = self.best_guess(axes)

        def effort(params: Params) -> float:
            return self.learner.effort(self.evaluator.plan(self.spell(guess | params))[1])

        return [np.log([max(effort({axis.name: value}), 1e-3) for value in axis.values]) for axis in axes]

    def look(self, params: Params) -> str:
        """Return text that is equal for candidates that are much the same model."""
        plan = self.evaluator.plan(self.spell(params))[1]
        return identity(self.learner.coarse(plan, self.evaluator.problem.folds.shape))

    def sized(self, params: Params, trees: int) -> Params:
        return params | ({self.size: trees} if self.size and trees else {})

    def _start(self, kind: str, params: Params, sizes: list[int]) -> Start | None:
        fit, plan = self.evaluator.plan(self.spell(params))
        if self.learner.size_name in plan.params:  # Its smaller sizes are other models, as with dart.
            if len(sizes) > 1:
                return self._start(kind, params | {str(self.size): sizes[len(sizes) // 2]}, [])
            return Start(kind, params, fit, fit, Entry(plan.params, [plan.size], [plan.size]))
        # The defaults are one point of their curve, whose other points may be tried later.
        key = fit if sizes else f"{fit}:{plan.size}"
        taken = self.defaults.entry.eligible if self.defaults and self.defaults.fit == fit else ()
        if not (sizes := [size for size in sizes or [plan.size] if size not in taken]):
            return None
        sparse_below = sizes[0 if len(self.sizes) > _FEW_SIZES and len(sizes) > 1 else -1]
        checkpoints = sorted({*sizes, *(step for step in _LADDER if step < sparse_below)})
        problem = self.evaluator.problem
        sampled = not plan.size and problem.folds.shape[0] >= _MIN_SAMPLED_ROWS and not problem.raise_errors
        return Start(kind, params, fit, key, Entry(plan.params, checkpoints, sizes, sampled))

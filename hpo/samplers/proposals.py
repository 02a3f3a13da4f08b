"""From settings to a proposal: at which fidelities to score them, and which of those may win."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from cagen_py import InputError

from ..evaluation.objective import Objective
from ..evaluation.roles import Proposal
from ..evaluation.trial import Origin
from ..learners.params import Params, identity, is_count
from ..space.space import Candidate, Space
from .axes import Axis

# A curve is flat at its best, so scoring it at finer steps than these costs more than it gains.
_LADDER = [*range(5, 50, 5), *(round(50 * 1.09**step) for step in range(120))]
_FEW_SIZES = 32  # A space's own list of up to so many is scored in full.
_LEAST_EFFORT = 1e-3  # So that a logarithm exists.


class Proposals:
    def __init__(
        self, space: Space, axes: Mapping[str, Axis], objective: Objective, spell: Callable[[Params], Params]
    ) -> None:
        self._space, self._objective, self._spell, self._tunable = space, objective, spell, objective.tunable
        self._fidelity = name = self._tunable.fidelity.name if self._tunable.fidelity else ""
        self.size = name if name in axes and all(map(is_count, axes[name].values)) else None
        self.sizes: list[int] = sorted(axes[name].values) if self.size else []
        if len(self.sizes) > _FEW_SIZES:
            nearest = {axes[name].values[axes[name].locate(step)] for step in _LADDER}
            self.sizes = sorted(nearest | {self.sizes[-1]})
        # The size is read off a curve.
        self.searched = [axis for axis in axes.values() if axis.name != self.size]
        self.defaults_forbidden = False
        self._taken: dict[str, Sequence[int]] = {}  # The sizes of the defaults' fit.

    def of_defaults(self, anywhere: bool) -> Proposal | None:
        """Return the library's defaults if they lie in the space, or may lie `anywhere` that is not forbidden."""
        if (known := self._tunable.defaults_for(self._space.names)) is None:
            return None
        params = dict.fromkeys(self._space.names) | known
        # A default such as None may not be a value that the constraints can speak of.
        with suppress(InputError, TypeError):
            self.defaults_forbidden = not self._space.allows(params)
        if self.defaults_forbidden or not (anywhere or self._space.spans(params)):
            return None
        if proposal := self._at_sizes("default", known, []):
            self._taken[self._objective.plan(proposal.candidate.params)[0]] = proposal.sizes
        return proposal

    def of(self, origin: Origin, params: Params, most_trees: float = math.inf) -> Proposal | None:
        """Return None if there is no size at which the settings are allowed and new."""
        if not self.size:
            return self._at_sizes(origin, params, []) if self._space.allows(params) else None
        sizes = [size for size in self.sizes if self._space.allows(params | {self.size: size})]
        sizes = [size for size in sizes if size <= most_trees] or sizes[:1]
        return self._at_sizes(origin, params | {self.size: sizes[-1]}, sizes) if sizes else None

    def best_guess(self, axes: Iterable[Axis]) -> Params:
        return {axis.name: axis.best_guess(self._tunable.default(axis.name)) for axis in axes}

    def efforts(self) -> list[NDArray[np.float64]]:
        """Return the logarithm of the cost of each value of each axis, the others being at their best guess."""
        guess = self.best_guess(self.searched)

        def effort(params: Params) -> float:
            return max(
                self._tunable.effort(self._objective.plan(self._spell(guess | params))[1]), _LEAST_EFFORT
            )

        return [np.log([effort({axis.name: value}) for value in axis.values]) for axis in self.searched]

    def look(self, spelled: Params) -> str:
        """Return text that is equal for candidates that are much the same model."""
        return identity(self._tunable.coarse(self._objective.plan(spelled)[1], self._objective.shape))

    def _at_sizes(self, origin: Origin, params: Params, sizes: list[int]) -> Proposal | None:
        fit, plan = self._objective.plan(spelled := self._spell(params))
        if self._fidelity in plan.params:  # Its smaller sizes are other models, as with dart.
            if len(sizes) > 1:
                return self._at_sizes(origin, params | {self._fidelity: sizes[len(sizes) // 2]}, [])
            key, sizes, checkpoints = fit, [plan.size], [plan.size]
        else:
            key = fit if sizes else f"{fit}:{plan.size}"
            # The defaults are one point of their curve, whose other points may be tried later.
            if not (sizes := [size for size in sizes or [plan.size] if size not in self._taken.get(fit, ())]):
                return None
            sparse_below = sizes[0 if len(self.sizes) > _FEW_SIZES and len(sizes) > 1 else -1]
            checkpoints = sorted({*sizes, *(step for step in _LADDER if step < sparse_below)})
        point = [axis.locate(params.get(axis.name)) for axis in self.searched]
        levels = {axis.name: axis.levels[index] for axis, index in zip(self.searched, point, strict=True)}
        return Proposal(
            Candidate(spelled, {} if origin == "default" else levels), origin, key, point, sizes, checkpoints
        )

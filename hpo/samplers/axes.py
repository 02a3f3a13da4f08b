"""A parameter as an axis of about a hundred values, so that a candidate is a row of indices."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..learners.params import identity, is_number
from ..space.domains import Choice, Domain
from ..space.space import Parameter

STEPS = 96  # Finer than the noise of a score can tell, and divisible by the usual numbers of levels.
_MAX_LISTED = 1000  # A list of up to so many values is taken whole.
_HARMLESS = 0.5  # A regret that is lost in the noise.


class Axis:
    """`places` run from 0 to 1 in step with the chance of drawing each value, so a log range is spaced evenly."""

    def __init__(
        self, parameter: Parameter, regrets: Mapping[float, float] | None = None, steps: int = STEPS
    ) -> None:
        self.name = parameter.name
        values: dict[str, Any] = {}
        levels: dict[str, int] = {}
        weights: dict[str, float] = defaultdict(float)
        steps = max(8, steps // len(parameter.levels))
        for number, level in enumerate(parameter.levels):
            few = isinstance(level, Choice) and len(level.values) <= _MAX_LISTED
            drawn = (
                level.probes(_MAX_LISTED) if few else [level.at(step / (steps - 1)) for step in range(steps)]
            )
            for value in drawn:
                values.setdefault(key := identity(value), value)
                levels.setdefault(key, number)
                weights[key] += 1 / len(drawn)
        numbers = [value for value in values.values() if is_number(value)]
        # None among whole numbers means no limit, as in max_depth.
        self.ordered = len(numbers) > 1 and all(
            is_number(value) or value is None for value in values.values()
        )
        keys = sorted(values, key=lambda key: _magnitude(values[key])) if self.ordered else list(values)
        self.values = [values[key] for key in keys]
        self.levels = [levels[key] for key in keys]
        self._magnitudes = np.array([min(_magnitude(v), 1e300) for v in self.values if self.ordered])
        mass = np.array([weights[key] for key in keys]) / len(parameter.levels)
        self._ends = np.cumsum(mass)
        self.places = self._ends - mass / 2
        self._indices = {key: index for index, key in enumerate(keys)}
        self.regrets = np.zeros(len(keys))  # What each value usually loses against the axis's best.
        if regrets and self.ordered:
            zero = max(regrets) if self.name.endswith("max_depth") else min(regrets)  # There, it is no limit.
            logs = np.log(np.where(self._magnitudes > 0, self._magnitudes, zero))
            self.regrets = np.interp(logs, np.log([*regrets]), [*regrets.values()])
            self.regrets -= self.regrets.min()

    def at(self, places: Any) -> Any:
        """Return the indices of the values at these places."""
        return np.minimum(np.searchsorted(self._ends, places), len(self.values) - 1)

    def locate(self, value: Any) -> int:
        """Return the index of a value, of the nearest number, or -1 for a category that is not on the axis."""
        if (index := self._indices.get(identity(value))) is not None:
            return index
        if not self.ordered:
            return -1
        if not is_number(value) and value is not None:
            return len(self.values) // 2
        target = min(_magnitude(value), self._magnitudes[-1])
        return int(np.abs(self._magnitudes - target).argmin())

    def features(self, indices: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return columns in which distance means difference: one place, or an indicator for each category."""
        if self.ordered:
            return np.asarray(self.places[indices, None])
        return np.asarray((indices[:, None] == np.arange(len(self.values))) * 0.5)

    def best_guess(self, default: Any) -> Any:
        """Return the middle of the usual values or, if none are known, the value nearest to `default`."""
        if not self.regrets.any():
            return self.values[self.locate(default)]
        return self.values[self.at(np.median(self.places[self.regrets <= _HARMLESS]))]

    def likeliest(self, level: Domain) -> Domain:
        """Return the part of a level that usually does best."""
        indices = np.unique([self.locate(value) for value in level.probes(STEPS // 3)])
        regrets = self.regrets[indices]
        return Choice([self.values[index] for index in indices[regrets <= regrets.min() + 2 * _HARMLESS]])

    def bands(self, count: int) -> list[Choice]:
        """Return the ordered values as up to `count` levels of about equal chance."""
        band = np.minimum((self.places * count).astype(int), count - 1)
        return [Choice([self.values[i] for i in np.flatnonzero(band == b)]) for b in np.unique(band)]


def _magnitude(value: Any) -> float:
    return math.inf if value is None else float(value)

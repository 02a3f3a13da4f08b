"""A search space: parameters cut into levels, the constraints on their values, and the arrays over them."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cagen_py
from cagen_py.support.errors import InputError
from cagen_py.support.files import utf8_only

from ..learners.params import Params, identity
from .domains import Choice, Domain

Rows = NDArray[np.integer[Any]]
Constraint = str | Callable[..., object]

MAX_CANDIDATES = 1_000_000
_DRAWS = 100
_PROBES = 4096


@dataclass(frozen=True)
class Candidate:
    params: dict[str, Any]
    levels: dict[str, int] = field(default_factory=dict)  # Its row in the array, if it came from one.
    run: int = 0


@dataclass(frozen=True)
class Parameter:
    name: str
    levels: Sequence[Domain]
    labels: Sequence[Any]  # What an array file or a seed row calls each level.
    is_whole: bool = False  # Given as one range or distribution, so the levels are ours to choose.
    as_listed: Sequence[int] = ()  # The level of each value of a list, in which one may come twice.

    @classmethod
    def listed(cls, name: str, values: Iterable[Any]) -> Parameter:
        values = list(values)
        distinct = {identity(value): value for value in values}
        level = {key: number for number, key in enumerate(distinct)}
        as_listed = [level[identity(value)] for value in values]
        return cls(
            name, [Choice([one]) for one in distinct.values()], [*distinct.values()], as_listed=as_listed
        )

    @classmethod
    def cut(cls, name: str, whole: Domain, count: int) -> Parameter:
        levels = list({identity(level.probes(9)): level for level in whole.cut(count)}.values())
        return cls(name, levels, range(len(levels)), is_whole=True)

    @property
    def is_drawn(self) -> bool:
        return not all(isinstance(level, Choice) and len(level.values) == 1 for level in self.levels)


def listed(constraints: Iterable[Constraint]) -> list[Constraint]:
    if isinstance(constraints, str) or not isinstance(constraints, Iterable):
        raise InputError("constraints must be a list, even of one")
    return list(constraints)


class _Rule:
    """Constraints on values, as a generator's constraint on levels: can some draw meet them all?"""

    def __init__(self, tests: list[Any], parameters: Sequence[Parameter]) -> None:
        self.tests = tests
        self.read = [
            parameter for parameter in parameters if any(parameter.name in t.parameters for t in tests)
        ]
        self.parameters = tuple(parameter.name for parameter in self.read)
        self.drawn = {parameter.name for parameter in self.read if parameter.is_drawn}
        self._by_label = [dict(zip(map(identity, p.labels), p.levels, strict=True)) for p in self.read]

    def __repr__(self) -> str:
        return " and ".join(getattr(test.constraint, "__name__", str(test.constraint)) for test in self.tests)

    def holds(self, params: Params) -> bool:
        return all(test(params) for test in self.tests)

    def witnesses(self, levels: Sequence[Domain]) -> Iterator[Params]:
        count = max(2, min(64, int(_PROBES ** (1 / max(1, len(self.drawn))))))
        for values in itertools.product(*(level.probes(count) for level in levels)):
            if self.holds(params := dict(zip(self.parameters, values, strict=True))):
                yield params

    def __call__(self, *labels: Any) -> bool:
        levels = [known[identity(label)] for known, label in zip(self._by_label, labels, strict=True)]
        return next(self.witnesses(levels), None) is not None


class Space:
    def __init__(
        self,
        parameters: Sequence[Parameter],
        constraints: Iterable[Constraint] = (),
        *,
        strength: int | None = None,
        groups: Sequence[Any] = (),
        seeds: Sequence[Any] = (),
    ) -> None:
        self.parameters, self.constraints, self.strength = list(parameters), listed(constraints), strength
        self.names = [parameter.name for parameter in parameters]
        self._extras = {"groups": groups, "seeds": seeds}
        self._rules: list[_Rule] = []
        for constraint in self.constraints:
            rule = _Rule([cagen_py.predicate(constraint, self.names)], parameters)
            # Constraints that read the same drawn value have to be met by the same draw.
            linked = [other for other in self._rules if other.drawn & rule.drawn]
            self._rules = [other for other in self._rules if other not in linked]
            self._rules.append(_Rule([test for one in (*linked, rule) for test in one.tests], parameters))

    @cached_property
    def model(self) -> cagen_py.Model:
        labels = {parameter.name: parameter.labels for parameter in self.parameters}
        return cagen_py.Model(labels, constraints=self._rules, **self._extras)  # type: ignore[arg-type]

    def with_levels(self, levels: Mapping[str, Sequence[Domain]]) -> Space:
        """Return the space with some parameters cut differently. Seed rows leave those free."""
        if not levels:
            return self
        parameters = [
            Parameter(one.name, levels[one.name], range(len(levels[one.name]))) if one.name in levels else one
            for one in self.parameters
        ]
        seeds = [{name: seed[name] for name in seed if name not in levels} for seed in self._extras["seeds"]]
        return Space(
            parameters, self.constraints, groups=self._extras["groups"], seeds=list(filter(None, seeds))
        )

    def with_parameters(self, more: Sequence[Parameter]) -> Space:
        return Space([*self.parameters, *more], self.constraints, strength=self.strength, **self._extras)

    @property
    def grid_size(self) -> int:
        """The number of combinations of levels, forbidden ones included."""
        return math.prod(len(parameter.levels) for parameter in self.parameters)

    def allows(self, params: Params) -> bool:
        return all(rule.holds(params) for rule in self._rules)

    def spans(self, params: Params) -> bool:
        """Whether each parameter has a value from one of its levels, whatever the constraints say."""
        return all(any(params.get(one.name) in level for level in one.levels) for one in self.parameters)

    def array(self, strength: int, seed: int, algorithm: str = "auto") -> Rows:
        """Return a covering array. A strength above the number of parameters means the full grid."""
        if not self.parameters or strength >= len(self.parameters):
            return self.grid()
        # Values are drawn row by row, so a stored run resumes only if the rows keep their order.
        array = cagen_py.generate(self.model, strength, seed=seed, algorithm=algorithm, best_first=False)
        return np.asarray(array.indices)

    def grid(self, repeats: bool = False) -> Rows:
        """Return every allowed row. With `repeats`, a value comes as often as its list has it."""
        columns = [(one.as_listed if repeats else ()) or range(len(one.levels)) for one in self.parameters]
        if (size := math.prod(map(len, columns))) > MAX_CANDIDATES:
            raise InputError(f"the full grid has {size:,} rows, above the limit of {MAX_CANDIDATES:,}")
        if not self.parameters:
            return np.zeros((1, 0), dtype=np.int32)
        places = np.indices([*map(len, columns)], dtype=np.int32).reshape(len(columns), -1)
        rows: Rows = np.column_stack(
            [np.array(one, np.int32)[at] for one, at in zip(columns, places, strict=True)]
        )
        return rows[self.model.allows(rows)] if self.constraints else rows

    @utf8_only()
    def read_array(self, path: str | os.PathLike[str], seed: int, cells: str = "auto") -> Rows:
        """Return the rows of an array file, such as cAgen exports, with any free cells filled at random."""
        rows = np.array(cagen_py.read_array(path, self.model, cells=cells, by_position=True, complete=True))
        if not len(rows):
            raise InputError(f"{path}: the array has no rows")
        if not (allowed := self.model.allows(rows)).all():
            raise InputError(f"{path}: row {int(np.argmin(allowed)) + 1} breaks the space's constraints")
        rng = np.random.default_rng(seed)
        for row, column in np.argwhere(rows < 0):
            options = np.tile(rows[row], (self.model.levels[column], 1))
            options[:, column] = np.arange(len(options))
            rows[row] = rng.choice(options[self.model.allows(options)])
        return rows

    def strength_of(self, rows: Rows) -> int:
        """Return the highest strength at which the rows cover this space; 0 if a level is missing."""
        strength = 0
        while strength < len(self.names) and cagen_py.verify(self.model, rows, strength=strength + 1).ok:
            strength += 1
        return strength

    def candidates(self, rows: Rows, runs: int, seed: int) -> list[Candidate]:
        """Return a candidate for each row in each run, its values drawn afresh from the row's levels."""
        if not 1 <= runs * len(rows) <= MAX_CANDIDATES:
            raise InputError(
                f"{runs:,} run(s) of {len(rows):,} rows must make 1 to {MAX_CANDIDATES:,} candidates"
            )
        candidates = []
        for run in range(runs):
            rng = np.random.default_rng([seed, run])
            for row in rows.tolist():
                levels = dict(zip(self.names, row, strict=True))
                candidates.append(Candidate(self.draw(levels, rng), levels, run))
        return candidates

    def draw(self, levels: Mapping[str, int], rng: np.random.Generator) -> Params:
        domains = {parameter.name: parameter.levels[levels[parameter.name]] for parameter in self.parameters}
        params = {name: domain.at(rng.random()) for name, domain in domains.items()}
        for rule in self._rules:
            for _ in range(_DRAWS):
                if rule.holds(params):
                    break
                params |= {name: domains[name].at(rng.random()) for name in rule.parameters}
            else:
                witnesses = list(rule.witnesses([domains[name] for name in rule.parameters]))
                params |= witnesses[rng.integers(len(witnesses))]
        return params

"""What a model specifies: parameters and their values, and everything that an array for them must honour."""

import operator
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..support import limits
from ..support.errors import InputError, suggestion
from .expression import Apply, Constant, Expression, Lookup, Rule
from .operators import capped_total
from .values import FREE, find_level, identity, spell

Parameters = Mapping[str, Iterable[object]] | Sequence[int]
Hidden = Mapping[str, Iterable[object]] | Iterable[str]  # Further parameters, or the names of some.
Cell = tuple[int, int]  # Column and level.
_Named = dict[str, tuple[object, ...]]


class Group(NamedTuple):
    """Columns among which every tuple of this strength must appear."""

    columns: tuple[int, ...]
    strength: int


class SubModel(NamedTuple):
    """Columns that are covered among themselves in few set-ups, which then count as one parameter's values."""

    columns: tuple[int, ...]
    strength: int | None  # By default, that of the whole.


class Seed(NamedTuple):
    """A row that must appear: a level or FREE for each column, and its place for messages."""

    levels: tuple[int, ...]
    place: str


class ModelSpec:
    """A model as checked data. Readers yield one, and the public `Model` is one that also parses and solves.

    Rules may read `hidden` parameters, which are neither covered nor written: a row is valid if some values of
    theirs meet the rules. `names`, `values` and `levels` leave them out. `all_names`, `all_values` and
    `all_levels` have them after the others, which is how rules number their columns.
    """

    def __init__(
        self,
        parameters: Parameters,
        *,
        strength: int | None = None,
        rules: Iterable[Rule] = (),
        groups: Iterable[Mapping[str, Any] | Group] = (),
        seeds: Iterable[Mapping[str, object] | Seed] = (),
        aliases: Mapping[Cell, Sequence[str]] | None = None,
        weights: Mapping[Cell, int] | None = None,
        negatives: Iterable[Cell] = (),
        hidden: Hidden = (),
        submodels: Iterable[Mapping[str, Any] | SubModel] = (),
    ) -> None:
        named, self.hidden = _shown_and_hidden(_checked_parameters(parameters), hidden)
        self.names: tuple[str, ...] = tuple(named)
        self.values: tuple[tuple[object, ...], ...] = tuple(named.values())
        self.levels: tuple[int, ...] = tuple(map(len, self.values))
        self.all_names, self.all_values = (*named, *self.hidden), (*self.values, *self.hidden.values())
        self.all_levels = tuple(map(len, self.all_values))
        self.all_columns = {name: column for column, name in enumerate(self.all_names)}
        self.strength = None if strength is None else checked_count("strength", strength)
        self.aliases = dict(aliases or {})
        self.weights = dict(weights or {})
        self.negatives = frozenset(negatives)
        for column, level in (*self.aliases, *self.weights, *self.negatives):
            if not (0 <= column < len(self.levels) and 0 <= level < self.levels[column]):
                raise InputError(f"there is no column {column} with a level {level}")
        for weight in self.weights.values():
            checked_count("a weight", weight)
        self.columns = {name: column for column, name in enumerate(self.names)}
        self.rules = (*rules, self.limit_on_negatives(1)) if self.negatives else tuple(rules)
        self.groups, self.seeds = self.checked_groups(groups), self.checked_seeds(seeds)
        self.submodels = tuple(self._submodel(*item) for item in numbered("sub-model", submodels))
        self.files: tuple[Path, ...] = ()  # What it was read from, so that no array is written over them.

    def __repr__(self) -> str:
        return f"<Model: {len(self.names)} parameters, {len(self.rules)} rules>"

    @property
    def outside_submodels(self) -> tuple[int, ...]:
        inside = {column for part in self.submodels for column in part.columns}
        return tuple(column for column in range(len(self.names)) if column not in inside)

    @property
    def units(self) -> int:
        """How many things the whole combines: each sub-model, and each parameter that is in none."""
        return len(self.submodels) + len(self.outside_submodels)

    def submodel_groups(self, strength: int) -> list[Group]:
        return [Group(columns, own or min(strength, len(columns))) for columns, own in self.submodels]

    def checked_levels(self, indices: NDArray[Any]) -> NDArray[np.int16]:
        """Return rows of level indices in the form that kernels take. They do not check bounds."""
        if indices.ndim != 2 or indices.shape[1] != len(self.levels) or indices.dtype.kind not in "iu":
            raise InputError(f"expected rows of {len(self.levels)} level indices, not shape {indices.shape}")
        if (outside := (indices < FREE) | (indices >= np.array(self.levels, np.int16))).any():
            r, column = np.argwhere(outside)[0]
            raise InputError(f"row {r + 1}: {self.names[column]} has no level {indices[r, column]}")
        return np.array(indices, np.int16, order="C")

    def strength_for(self, asked: int | None) -> int:
        """Return the strength asked for, or else the model's own, or else 2."""
        if asked is None:
            asked = self.strength or min(2, self.units)
        if checked_count("strength", asked) > len(self.names):
            raise InputError(f"strength {asked} is above the number of parameters, {len(self.names)}")
        return int(asked)

    def requirements(self, strength: int) -> list[Group]:
        """Return the groups to cover, strongest first, without those that another implies.

        What links a sub-model to the rest is not among them, since it depends on the set-ups that are chosen.
        """
        wanted = [Group(tuple(range(len(self.names))), 1 if self.submodels else strength), *self.groups]
        if self.submodels:
            others = self.outside_submodels
            wanted += [*self.submodel_groups(strength), Group(others, min(strength, len(others)))]
        needed: list[Group] = []
        for group in sorted(wanted, key=lambda g: (-g.strength, -len(g.columns))):
            if not any(set(group.columns) <= set(stronger.columns) for stronger in needed):
                needed.append(group)
        return needed

    def column(self, name: object, place: str) -> int:
        if isinstance(name, str) and name in self.hidden:
            raise InputError(f"{place}: {name} is hidden, so only rules can name it")
        if not isinstance(name, str) or name not in self.columns:
            raise InputError(f"{place}: there is no parameter {name!r}{suggestion(str(name), self.names)}")
        return self.columns[name]

    def level(self, column: int, value: object, place: str) -> int:
        level = find_level(self.all_values[column], value)
        if level is None:
            spelt = {spell(known): known for known in self.all_values[column]}
            hint = suggestion(spell(value), spelt)
            if spell(value) in spelt:
                hint = f"; did you mean {spelt[spell(value)]!r}?"
            raise InputError(f"{place}: {self.all_names[column]} has no value {value!r}{hint}")
        return level

    def row_levels(self, row: Mapping[str, object], place: str) -> tuple[int, ...]:
        """Return the levels of a row given by names and values. A parameter that it leaves out is free."""
        if not isinstance(row, Mapping):
            raise InputError(f"{place}: expected parameter names with their values, not {row!r:.60}")
        levels = [FREE] * len(self.names)
        for name, value in row.items():
            column = self.column(name, place)
            levels[column] = self.level(column, value, place)
        return tuple(levels)

    def describe(self, cells: Iterable[Cell]) -> str:
        return ", ".join(f"{self.all_names[c]}={spell(self.all_values[c][v])}" for c, v in cells if v != FREE)

    def checked_groups(self, groups: Iterable[Mapping[str, Any] | Group]) -> tuple[Group, ...]:
        return tuple(self._group(*item) for item in numbered("group", groups))

    def checked_seeds(self, seeds: Iterable[Mapping[str, object] | Seed]) -> tuple[Seed, ...]:
        return tuple(
            seed if isinstance(seed, Seed) else Seed(self.row_levels(seed, place), place)
            for seed, place in numbered("seed", seeds)
        )

    def _group(self, group: Mapping[str, Any] | Group, place: str) -> Group:
        if not isinstance(group, Group):
            if not isinstance(group, Mapping) or set(group) != {"parameters", "strength"}:
                raise InputError(f'{place}: a group has the two keys "parameters" and "strength"')
            names = _as_list(group["parameters"], f"{place}: parameters")
            group = Group(tuple(self.column(name, place) for name in names), group["strength"])
        if len(set(group.columns)) < len(group.columns):
            raise InputError(f"{place}: a parameter is listed twice")
        return Group(group.columns, checked_count(f"{place}: strength", group.strength, len(group.columns)))

    def _submodel(self, part: Mapping[str, Any] | SubModel, place: str) -> SubModel:
        if isinstance(part, SubModel):
            return part
        if not isinstance(part, Mapping) or set(part) - {"strength"} != {"parameters"}:
            raise InputError(f'{place}: a sub-model has the key "parameters", and may have "strength"')
        own = part.get("strength")
        columns, strength = self._group({**part, "strength": 1 if own is None else own}, place)
        return SubModel(columns, None if own is None else strength)

    def limit_on_negatives(self, most: int) -> Rule:
        count: list[Expression] = [
            Lookup(column, tuple(int((column, v) in self.negatives) for v in range(self.levels[column])))
            for column in sorted({column for column, _ in self.negatives})
        ]
        text = "a row holds at most one" if most else "other values are tested in rows with none"
        return Rule(Apply(operator.le, (capped_total(count, 2), Constant(most))), text, "negative values")


def as_spec(model: ModelSpec | Parameters) -> ModelSpec:
    return model if isinstance(model, ModelSpec) else ModelSpec(model)


def checked_count(what: str, count: object, most: int | None = None, least: int = 1) -> int:
    if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {count!r:.60}")
    if most is not None and int(count) > most:
        raise InputError(f"{what} must be at most {most:,}, not {int(count):,}")
    return int(count)


def _as_list(items: object, what: str) -> Iterable[Any]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"{what} must be a list, not {items!r:.60}")
    return items


def numbered(kind: str, items: object) -> list[tuple[Any, str]]:
    return [(item, f"{kind} {number}") for number, item in enumerate(_as_list(items, f"{kind}s"), 1)]


def _checked_parameters(parameters: Parameters) -> _Named:
    if not isinstance(parameters, Mapping):
        if isinstance(parameters, str) or not isinstance(parameters, Iterable):
            raise InputError("a model maps names to values or lists level counts; use load() for a file")
        parameters = {
            f"p{column}": range(checked_count(f"the level count of p{column}", count, limits.MAX_LEVELS))
            for column, count in zip(range(limits.MAX_PARAMETERS + 1), parameters, strict=False)
        }
    checked_count("the number of parameters", len(parameters), limits.MAX_PARAMETERS)
    named = {}
    cells = 0
    for name, values in parameters.items():
        named[name] = checked_values(name, values)
        cells += len(named[name])
        if cells > limits.MAX_CELLS:
            raise InputError(f"the model has more than the limit of {limits.MAX_CELLS:,} values in all")
    return named


def _shown_and_hidden(named: _Named, hidden: Hidden) -> tuple[_Named, _Named]:
    if isinstance(hidden, Mapping):
        if twice := [name for name in hidden if name in named]:
            raise InputError(f"parameter {twice[0]!r} is declared twice; to hide it, list only its name")
        named = _checked_parameters({**named, **hidden})
    names = set()
    for name in hidden if isinstance(hidden, Mapping) else _as_list(hidden, "hidden"):
        if not isinstance(name, str) or name not in named:
            raise InputError(f"hidden: there is no parameter {name!r:.60}{suggestion(str(name), named)}")
        names.add(name)
    if len(names) == len(named):
        raise InputError("every parameter is hidden, so there is nothing to cover")
    shown = {name: values for name, values in named.items() if name not in names}
    return shown, {name: values for name, values in named.items() if name in names}


def checked_values(name: object, given: Iterable[object]) -> tuple[object, ...]:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"a parameter's name must be text that is not blank, not {name!r:.60}")
    if isinstance(given, Set):
        given = sorted(given, key=repr)  # A set's own order changes from run to run.
    values = tuple(islice(_as_list(given, f"parameter {name!r}: the values"), limits.MAX_LEVELS + 1))
    if not values:
        raise InputError(f"parameter {name!r} has no values")
    if len(values) > limits.MAX_LEVELS:
        raise InputError(f"parameter {name!r} has more than the limit of {limits.MAX_LEVELS:,} values")
    if not isinstance(given, range):
        first_level: dict[object, int] = {}
        for level, value in enumerate(values):
            if (first := first_level.setdefault(identity(value), level)) != level:
                both = spell(values[first]), spell(value)
                hint = "" if both[0] == both[1] else f" (also as {both[0]}); quote them to keep them apart"
                raise InputError(f"parameter {name!r} lists the value {both[1]} twice{hint}")
    return values

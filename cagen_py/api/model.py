"""`Model` and `load`: a model that takes its rules as text or functions, and compiles them once."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..constraints.compiled import Constraints, ContradictionError
from ..formats import read_model
from ..formats.python_rules import Constraint, rules_from
from ..model.spec import Cell, Group, Hidden, ModelSpec, Parameters, Seed, SubModel


class Model(ModelSpec):
    """What to cover.

    `parameters` maps names to values, or lists level counts. `constraints` are Python expressions or
    callables; `groups`, `seeds`, `hidden` and `submodels` are as in a JSON spec. Three options are keyed
    by (column, level): `aliases` gives a value's other spellings, `weights` its share of free cells, and
    `negatives` lists invalid inputs, of which a row holds at most one.
    """

    def __init__(
        self,
        parameters: Parameters,
        *,
        strength: int | None = None,
        constraints: Iterable[Constraint] = (),
        groups: Iterable[Mapping[str, Any] | Group] = (),
        seeds: Iterable[Mapping[str, object] | Seed] = (),
        aliases: Mapping[Cell, Sequence[str]] | None = None,
        weights: Mapping[Cell, int] | None = None,
        negatives: Iterable[Cell] = (),
        hidden: Hidden = (),
        submodels: Iterable[Mapping[str, Any] | SubModel] = (),
    ) -> None:
        super().__init__(
            parameters,
            strength=strength,
            groups=groups,
            seeds=seeds,
            aliases=aliases,
            weights=weights,
            negatives=negatives,
            hidden=hidden,
            submodels=submodels,
        )
        self.rules = (*rules_from(constraints, self), *self.rules)

    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Model:
        """Return a copy that shares the spec's data, which has been checked already."""
        model = cls.__new__(cls)
        vars(model).update(vars(spec))
        return model

    @cached_property
    def compiled_rules(self) -> Constraints:
        """Raises InputError if the rules contradict each other."""
        return Constraints(self, self.rules)

    def adding(
        self,
        constraints: Iterable[Constraint] = (),
        groups: Iterable[Mapping[str, Any] | Group] = (),
        seeds: Iterable[Mapping[str, object] | Seed] = (),
    ) -> Model:
        """Return this model with further constraints, groups or seed rows."""
        extended = self.from_spec(self)
        extended.rules += rules_from(constraints, self)
        extended.groups += self.checked_groups(groups)
        extended.seeds += self.checked_seeds(seeds)
        if len(extended.rules) != len(self.rules):
            vars(extended).pop("compiled_rules", None)
        elif self.rules:
            extended.compiled_rules = self.compiled_rules
        return extended

    def stages(self) -> list[Constraints]:
        """Return the rules to cover the model under, in turn. An invalid input could mask the other values,
        so those are first covered by rows that hold none, if the rules allow any such row."""
        stages = [self.compiled_rules]
        if self.negatives:
            with suppress(ContradictionError):
                stages.insert(0, Constraints(self, (*self.rules, self.limit_on_negatives(0))))
        return stages

    def allows(self, indices: NDArray[np.integer[Any]]) -> NDArray[np.bool_]:
        """Tell for each row of level indices whether it meets the rules, or can once its free cells are set."""
        return self.compiled_rules.allows(self.checked_levels(np.asarray(indices)))

    def impossible_values(self) -> list[Cell]:
        """Return the values that no valid row can hold, as column and level."""
        return list(self.compiled_rules.impossible)


def as_model(model: ModelSpec | Parameters) -> Model:
    if isinstance(model, Model):
        return model
    return Model.from_spec(model) if isinstance(model, ModelSpec) else Model(model)


def load(
    source: str | os.PathLike[str],
    format: str | None = None,
    *,
    encoding: str | None = None,
    match: str | None = None,
) -> Model:
    """Read a model from a file, or from a level list such as `3^4,2^10`.

    `format` is json, acts, acts-xml, ctwedge, dimacs, featureide, uvl, casa or pict. By default the extension
    tells it, or else the content.
    `match` is pict or exact: whether a PICT rule on `on` or `1` also means the values `ON` and `1.0`.
    """
    return Model.from_spec(read_model(source, format, encoding=encoding, match=match))

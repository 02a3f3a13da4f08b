"""`Model` and `load`: a model that takes its rules as text or functions, and compiles them once."""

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

    parameters: A mapping from names to values, which may be any objects, or a list of level counts.
    constraints: Python expressions or functions. A function's argument names say which parameters it reads,
        unless it has a `parameters` attribute. It is called for every combination of their values.
    groups, seeds, submodels: As in a JSON spec.
    hidden: The names of hidden parameters, or a mapping that declares further ones, such as `{"lag": [0, 1]}`.
    aliases: A value's other spellings, by (column, level). Array files use them in turn.
    weights: A value's share of the cells that coverage leaves free, by (column, level).
    negatives: Invalid inputs, as (column, level). A row holds at most one, and the other values are covered in
        rows that hold none.

    Sub-models may share parameters, and one with no strength has that of the whole. Each counts as one parameter,
    so where there is nothing else the default strength is 1. `verify` asks for each sub-model's own tuples, the
    tuples outside them, and the combinations of every set-up that the array uses, so a row with a new set-up
    calls for more rows. `shrink` keeps the set-ups, and `keep_free` leaves no free cell in them. Where a rule
    links a sub-model to another parameter, a value inside and a value outside meet only if one of the chosen
    set-ups allows it. List both parameters in a group to make sure of their pairs.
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

    format: One of json, acts, acts-xml, ctwedge, dimacs, featureide, uvl, casa and pict. By default the extension
        tells it, or else the content.
    encoding: The file's; by default UTF-8.
    match: "pict" or "exact", for whether a PICT rule on `on` or `1` also means the values `ON` and `1.0`.
    """
    return Model.from_spec(read_model(source, format, encoding=encoding, match=match))

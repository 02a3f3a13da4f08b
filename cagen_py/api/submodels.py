"""Generating, shrinking and verifying with sub-models, each through ordinary models that stand in for them.

An array is sound if it covers `model.requirements`, and combines each set-up that it uses with the other
sub-models and parameters, at the strength of the whole.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

import numpy as np

from ..constraints.compiled import Constraints, ContradictionError
from ..constraints.components import linked_rules
from ..model.expression import Clause, Rule, columns_read
from ..model.setups import Compound, alone, setups_in
from ..model.spec import Cell, Group, ModelSpec, Seed
from ..model.values import FREE, Cells
from ..suites.array import CoveringArray
from ..suites.coverage import Gaps, find_gaps
from ..suites.python_rows import matching_rows
from ..suites.suite import Suite
from ..support.errors import InputError
from ..support.progress import Pace
from .model import Model, as_model

Solve = Callable[..., CoveringArray]  # `generate` or `shrink`, which call this file and so are handed to it.

_SETUP_SHARE = 0.4  # Of a time limit. Each set-up that is saved saves several rows.
_LEAST_SECONDS = 0.001


@contextmanager
def _quietly() -> Iterator[None]:
    """Values that are impossible in a stand-in have been reported already, or are not the user's."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the rules never allow")
        yield


@_quietly()
def generate_with_setups(
    model: Model, strength: int, given: Cells, generate: Solve, time: float | None, **options: Any
) -> tuple[Cells, int]:
    """Return rows that begin with those given, and a lower bound. `options` are for those rows alone."""
    started, parts = monotonic(), model.submodel_groups(strength)
    arrays = []
    for columns, own_strength in parts:
        held = np.unique(given[:, list(columns)], axis=0)
        share = time and time * _SETUP_SHARE / len(parts)
        arrays.append(
            generate(_alone(model, columns), own_strength, extend=held[held.max(axis=1) > FREE], time=share)
        )
    setups = [setups_in(array.indices, range(len(array.model.names))) for array in arrays]
    others, combined = model.outside_submodels, min(strength, model.units)
    linked = model.rules or sum(len(part.columns) for part in parts) + len(others) > len(model.names)
    if linked or model.groups:
        setups, given = _enough_setups(model, strength, setups, given, generate)
    # The compound's own bound holds only for these set-ups. Seeds that a bound counts apart might share one.
    bounds = [1 if len(given) else array.lower_bound for array in arrays]
    bound = (
        max(bounds)
        if linked
        else math.prod(sorted([*bounds, *(model.levels[c] for c in others)])[-combined:])
    )
    compound = Compound(model, setups)
    left = time and max(time - (monotonic() - started), _LEAST_SECONDS)
    array = generate(compound.spec, combined, extend=compound.coded(given, partly=True), time=left, **options)
    return compound.decoded(array.indices), bound


def _enough_setups(
    model: Model, strength: int, setups: list[Cells], given: Cells, generate: Solve
) -> tuple[list[Cells], Cells]:
    """Add set-ups until they can be combined into rows that cover every plain tuple and hold the given rows.

    Rules and shared parameters can leave a set-up without partners, or a value without a set-up to go with.
    """

    def grown(stand_in: Model, rows: Cells, strength: int = 1, keep_free: bool = True) -> Cells:
        array = generate(
            stand_in, strength, extend=rows, algorithm="fipog", keep_free=keep_free, best_first=False
        )
        return array.indices

    plain, negatives = _Only.of(model, model.requirements(strength)), list(_with_negatives(model, strength))
    setups, given = list(setups), given.copy()
    while True:
        compound, known = Compound(model, setups), sum(map(len, setups))
        whole, start = as_model(compound.spec), compound.coded(given, partly=True)
        try:
            stuck = ~whole.allows(start)
        except ContradictionError:
            _take_setups(model, grown(plain, given[:0])[:1], setups)
            continue
        for number, part in enumerate(model.submodels):
            stuck |= (start[:, number] == FREE) & (given[:, list(part.columns)] != FREE).any(axis=1)
        if stuck.any():
            given[stuck] = _take_setups(model, grown(plain, given[stuck])[: stuck.sum()], setups)
            continue
        rows = compound.decoded(grown(whole, start, min(strength, model.units), keep_free=False))
        for stand_in in plain, *negatives:
            _take_setups(model, grown(stand_in, rows[stand_in.allows(rows)]), setups)
        if sum(map(len, setups)) == known:
            return setups, given


def _take_setups(model: Model, rows: Cells, setups: list[Cells]) -> Cells:
    """Settle the rows' set-ups, as known ones where their free cells allow it, and add the others to `setups`."""
    for number, part in enumerate(model.submodels):
        columns = list(part.columns)
        held, of_row = np.unique(rows[:, columns], axis=0, return_inverse=True)
        for cells in held:
            fitting = setups[number][matching_rows(setups[number], cells.tolist())]
            cells[:] = fitting[0] if len(fitting) else np.maximum(cells, 0)
            if not len(fitting):
                setups[number] = np.concatenate([setups[number], [cells]])
        rows[:, columns] = held[of_row.ravel()]
    return rows


@_quietly()
def shrink_with_setups(
    model: Model, strength: int, rows: Cells, suite: Suite | None, shrink: Solve
) -> CoveringArray:
    """Return fewer rows with the same set-ups."""
    for part in model.submodels:
        if FREE in rows[:, list(part.columns)]:
            raise InputError("an array cannot be shrunk while a sub-model's parameters have free cells")
    compound = _in_use(model, rows)
    coded, seeds = compound.coded(rows), []
    for seed in model.seeds:
        is_set = compound.coded(np.array([seed.levels], np.int16), partly=True)[0] != FREE
        holder = coded[matching_rows(rows, seed.levels).argmax()]
        seeds.append(Seed(tuple(np.where(is_set, holder, FREE).tolist()), seed.place))
    compound.spec.seeds = tuple(seeds)
    smaller = compound.decoded(shrink(compound.spec, coded, min(strength, model.units)).indices)
    if suite is not None and suite.own_columns and len(smaller) == len(rows):
        smaller = rows  # Changed rows would lose their own cells, and nothing be gained.
    # Other set-ups could need fewer rows, so only the plainest bound holds.
    bound = int(model.compiled_rules.possible_levels().max())
    return CoveringArray(
        model, smaller, strength, bound, None if suite is None else suite.rearranged(smaller)
    )


def setup_gaps(model: Model, strength: int, rows: Cells, times: int, pace: Pace) -> Gaps:
    """Count what these valid rows lack, apart from the tuples of `model.requirements`.

    PICT finds set-ups afresh for the rows that hold a negative value, so those rows are judged by their own.
    """
    if min(strength, model.units) < 2:
        return Gaps(0, 0, [])
    is_negative = np.zeros(len(rows), np.bool_)
    for column, level in model.negatives:
        is_negative |= rows[:, column] == level
    found = [
        *_combination_gaps(model, strength, rows[~is_negative], False, times, pace),
        *_combination_gaps(model, strength, rows[is_negative], True, times, pace),
        *(
            find_gaps(stand_in.compiled_rules, list(stand_in.groups), rows[is_negative], times, pace)
            for stand_in in _with_negatives(model, strength)
        ),
    ]
    examples = [example for gaps in found for example in gaps.examples]
    return Gaps(sum(gaps.required for gaps in found), sum(gaps.missing for gaps in found), examples)


def _combination_gaps(
    model: Model, strength: int, rows: Cells, negative: bool, times: int, pace: Pace
) -> Iterator[Gaps]:
    """Count the tuples of set-ups and values that hold a negative value, or else those that hold none."""
    if not all(len(setups_in(rows, part.columns)) for part in model.submodels):
        return  # The plain tuples are missing too.
    compound = _in_use(model, rows)
    spec, coded, strength = compound.spec, compound.coded(rows), min(strength, model.units)

    def among(columns: list[int], *rules: Rule) -> Gaps:
        if len(columns) >= strength:
            with suppress(ContradictionError):
                constraints, group = Constraints(spec, (*spec.rules, *rules)), Group(tuple(columns), strength)
                return find_gaps(constraints, [group], coded[constraints.allows(coded)], times, pace)
        return Gaps(0, 0, [])

    everything = list(range(model.units))
    if not negative:
        gaps = among(everything, spec.limit_on_negatives(0)) if spec.negatives else among(everything)
        yield gaps._replace(examples=list(map(compound.spelt_out, gaps.examples)))
        return
    for column in sorted({column for column, _ in spec.negatives}):
        rule = _some_of([cell for cell in spec.negatives if cell[0] == column])
        gaps, without = among(everything, rule), among([c for c in everything if c != column], rule)
        examples = [
            compound.spelt_out(cells) for cells in gaps.examples if spec.negatives.intersection(cells)
        ]
        yield Gaps(gaps.required - without.required, gaps.missing - without.missing, examples)


def _alone(model: Model, columns: tuple[int, ...]) -> ModelSpec:
    bearing = [
        rule
        for linked in linked_rules(model.rules)
        if any(column in columns for rule in linked for column in columns_read(rule.expression))
        for rule in linked
    ]
    return alone(model, columns, bearing)


def _in_use(model: Model, rows: Cells) -> Compound:
    return Compound(model, [setups_in(rows, part.columns) for part in model.submodels])


class _Only(Model):
    """A model that asks for its groups and nothing else."""

    @classmethod
    def of(cls, model: Model, groups: list[Group]) -> Model:
        only = cls.from_spec(model)
        only.submodels, only.seeds, only.groups = (), (), tuple(groups)
        only.values = tuple(
            tuple(range(count)) for count in model.levels
        )  # No * is then taken for a free cell.
        return only

    def requirements(self, strength: int) -> list[Group]:
        return list(self.groups)


def _with_negatives(model: Model, strength: int) -> Iterator[Model]:
    """For each sub-model, ask for its tuples in the rows that have a negative value outside it."""
    for part in model.submodel_groups(strength) if min(strength, model.units) > 1 else ():
        if outside := [cell for cell in model.negatives if cell[0] not in part.columns]:
            stand_in = _Only.of(model, [part]).adding([_some_of(outside)])
            stand_in.negatives = frozenset()
            with suppress(ContradictionError):
                stand_in.impossible_values()
                yield stand_in


def _some_of(negatives: list[Cell]) -> Rule:
    columns = sorted({column for column, _ in negatives})
    literals = ((c, tuple(sorted(level for column, level in negatives if column == c))) for c in columns)
    return Rule(Clause(tuple(literals)), "the row holds one", "negative values")

"""Spaces from files, from the presets and from scikit-learn's parameter grids."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import cagen_py
from cagen_py.support.errors import InputError
from cagen_py.support.files import utf8_only

from ..learners.params import identity, is_count, is_number
from .domains import Choice, Distribution, parse_domain
from .space import Constraint, Parameter, Space, listed

SpaceSource = str | os.PathLike[str] | Mapping[str, Any]

LEVELS = 4  # Into which a whole range or distribution is cut, unless it says otherwise.
_ONLY_FOR_SUITES = "a space cannot have hidden parameters or, in JSON, sub-models"
_DRAWN_NUMBERS, _DRAWN_OBJECTS, _FEW_OBJECTS = 1000, 100, 8
_NOT_SPACES = {".yaml": "YAML", ".yml": "YAML", ".csv": "CSV"}  # They would be taken for PICT models.


@utf8_only()
def load_space(source: SpaceSource, levels: int = LEVELS) -> Space:
    """Return the space in a file, in a spec such as a JSON file holds, or in just its "parameters"."""
    if isinstance(source, Mapping):
        return _from_spec(source if "parameters" in source else {"parameters": source}, levels)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a space is a file or a mapping from names to values, not {source!r:.60}")
    suffix = Path(source).suffix.lower()
    if suffix in _NOT_SPACES:
        example = '{"parameters": {"a": [1, 2]}}'
        raise InputError(f"{source}: a space cannot be {_NOT_SPACES[suffix]}; write JSON, as in {example}")
    if suffix != ".json":
        return _from_model(cagen_py.load(source))
    spec = cagen_py.read_spec(source)
    try:
        return _from_spec(spec, levels)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _from_spec(spec: Mapping[str, Any], levels: int) -> Space:
    if not isinstance(spec["parameters"], Mapping) or not spec["parameters"]:
        raise InputError('"parameters" must map at least one name to its values')
    if (strength := spec.get("strength")) is not None and not is_count(strength):
        raise InputError(f"strength must be a whole number of at least 1, not {strength!r:.60}")
    if spec.get("hidden") or spec.get("submodels"):
        raise InputError(_ONLY_FOR_SUITES)
    space = Space(
        [_parameter(name, given, levels) for name, given in _plain(spec["parameters"]).items()],
        spec.get("constraints", ()),
        strength=strength,
        groups=spec.get("groups", ()),
        seeds=spec.get("seeds", ()),
    )
    space.model.allows(np.full((1, len(space.names)), -1))  # Finds contradictions while the file is known.
    return space


def _plain(value: Any) -> Any:
    """Return a value as the run's store will give it back."""
    try:
        return json.loads(
            json.dumps(value, default=lambda x: list(x) if isinstance(x, range) else x.tolist())
        )
    except AttributeError, TypeError, ValueError:
        raise InputError(
            "a space holds only JSON values; use CoveringArraySearchCV for other objects"
        ) from None


def _parameter(name: str, given: Any, count: int) -> Parameter:
    where = f"parameter {name!r}"
    if isinstance(given, dict):
        if not (is_count(count := given.pop("levels", count)) and count <= 1000):
            raise InputError(f'{where}: "levels" must be a whole number from 1 to 1,000')
        return Parameter.cut(name, parse_domain(given, where), count)
    labels = list(
        {identity(label): label for label in (given if isinstance(given, list) else [given])}.values()
    )
    levels = [parse_domain(label, where) if isinstance(label, dict) else Choice([label]) for label in labels]
    return Parameter(name, levels, labels)


def _from_model(model: cagen_py.Model) -> Space:
    """Other tools' formats hold only text, and their rules can be asked only about whole rows."""
    if model.hidden:
        raise InputError(_ONLY_FOR_SUITES)

    def typed(value: object) -> Any:
        try:
            return json.loads({"True": "true", "False": "false"}.get(value, value))  # type: ignore[call-overload]
        except TypeError, ValueError:
            return value

    parameters = [
        Parameter(name, [Choice([typed(value)]) for value in values], values)
        for name, values in zip(model.names, model.values, strict=True)
    ]
    positions = [
        {identity(typed(value)): level for level, value in enumerate(values)} for values in model.values
    ]

    def allowed(*values: Any) -> bool:
        row = [known.get(identity(value), -1) for known, value in zip(positions, values, strict=True)]
        return bool(model.allows(np.array([row]))[0])

    allowed.parameters = model.names  # type: ignore[attr-defined]
    space = Space(parameters, [allowed], strength=model.strength)
    space.model = model
    return space


def grid_spaces(param_grid: Any, constraints: Iterable[Constraint], levels: int) -> list[Space]:
    """Return a space for each of scikit-learn's grids, with the constraints whose parameters it has."""
    grids = [param_grid] if isinstance(param_grid, Mapping) else param_grid
    if not isinstance(grids, Sequence) or not grids or not all(isinstance(grid, Mapping) for grid in grids):
        raise InputError(f"param_grid must be a dict or a list of dicts, not {param_grid!r:.60}")
    names = sorted({name for grid in grids for name in grid})
    reads = [
        (constraint, set(cagen_py.predicate(constraint, names).parameters))
        for constraint in listed(constraints)
    ]
    for constraint, read in reads:
        if not any(read <= set(grid) for grid in grids):
            raise InputError(f"no single grid has all the parameters of the constraint {constraint!r}")
    return [
        # Sorted, so that the full grid comes in GridSearchCV's order.
        Space(
            [_grid_parameter(name, grid[name], levels) for name in sorted(grid)],
            [constraint for constraint, read in reads if read <= set(grid)],
        )
        for grid in grids
    ]


def _grid_parameter(name: str, given: Any, levels: int) -> Parameter:
    if hasattr(given, "ppf"):
        return Parameter.cut(name, Distribution(given), levels)
    if hasattr(given, "rvs"):
        return _sampled_parameter(name, given, levels)
    if isinstance(given, str) or not isinstance(given, Sequence | np.ndarray) or not len(given):
        raise InputError(
            f"parameter {name!r} needs a list of values or a SciPy distribution, not {given!r:.60}"
        )
    return Parameter.listed(name, given)


def _sampled_parameter(name: str, distribution: Any, levels: int) -> Parameter:
    """A distribution that can only be drawn from, as `RandomizedSearchCV` allows, is known by its draws."""
    rng = np.random.RandomState(0)
    draws = [distribution.rvs(random_state=rng) for _ in range(_DRAWN_OBJECTS)]
    draws += [
        distribution.rvs(random_state=rng) for _ in range(_DRAWN_NUMBERS - len(draws)) if is_number(draws[0])
    ]
    draws = [one.item() if isinstance(one, np.generic) else one for one in draws]
    if len(distinct := {identity(one): one for one in draws}) <= _FEW_OBJECTS:
        return Parameter.listed(name, distinct.values())
    return Parameter.cut(
        name, Choice(sorted(draws, key=None if all(map(is_number, draws)) else repr)), levels
    )

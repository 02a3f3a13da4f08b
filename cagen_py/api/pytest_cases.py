"""A covering array as pytest cases."""

import os
from collections import Counter
from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np
lazy import pytest

from ..model.spec import Parameters
from ..model.values import spell
from ..suites.array import CoveringArray
from ..support.errors import InputError
from .generation import generate
from .model import Model, load


def parametrize(
    model: Model | Parameters | str | os.PathLike[str],
    strength: int | None = None,
    *,
    argument: str | None = None,
    **options: Any,
) -> pytest.MarkDecorator:
    """Run a test once for each row of a model, or of the model at a path. `options` are those of `generate`.

    The test takes an argument for each parameter or, given `argument`, the row as a dict under that name, which
    suits names with spaces. Cases get ids such as `os=mac-depth=5`.

    If cases fail, pytest's summary names the values that could be the cause, also under pytest-xdist. The
    arguments of further `parametrize` marks count as parameters there. `-p no:cagen_py` turns that off.
    """
    if options.get("keep_free"):
        raise InputError("a test case needs a value for every parameter, so keep_free cannot be used")
    array = generate(
        load(model) if isinstance(model, str | os.PathLike) else model, strength=strength, **options
    )
    names, values = array.model.names, array.model.values
    if argument is None and (odd := [name for name in names if not name.isidentifier()]):
        raise InputError(
            f"{odd[0]!r} cannot name a test's argument; pass argument='row' to get rows as dicts"
        )
    labels = [
        [f"{name}={_label(v, level)}" for level, v in enumerate(vs)]
        for name, vs in zip(names, values, strict=True)
    ]
    ids = ["-".join(label[level] for label, level in zip(labels, row, strict=True)) for row in array.indices]
    cases = _Cases(array, argument)
    return pytest.mark.parametrize(cases.arguments, cases, ids=ids)


class _Cases(list[tuple[object, ...]]):
    """The arguments for each row. The plugin finds them in the test's mark, and asks which row a case is."""

    def __init__(self, array: CoveringArray, argument: str | None) -> None:
        super().__init__((row,) if argument else tuple(row.values()) for row in array)
        self._array, self.arguments = array, [argument] if argument else list(array.model.names)
        self._row_of = {tuple(map(id, case)): r for r, case in enumerate(self)}
        self._labels = list(map(_distinct_labels, array.model.values))
        self._others: dict[str, dict[int, int]] = {}

    def describe_cagen_case(self, arguments: Mapping[str, object]) -> dict[str, Any] | None:
        """Return plain data. The arguments of further `parametrize` marks count as parameters too."""
        model, r = (
            self._array.model,
            self._row_of.get(tuple(id(arguments.get(name)) for name in self.arguments)),
        )
        if r is None:  # Another plugin has replaced the arguments.
            return None
        cells = list(enumerate(self._array.indices[r].tolist()))
        labels = {model.names[column]: self._labels[column][level] for column, level in cells}
        for name in sorted(arguments.keys() - set(self.arguments)):
            seen = self._others.setdefault(name, {})
            labels[name] = _label(arguments[name], seen.setdefault(id(arguments[name]), len(seen)))
        negatives = [model.names[column] for column, level in cells if (column, level) in model.negatives]
        return {"labels": labels, "negatives": negatives, "strength": self._array.strength}


def _distinct_labels(values: tuple[object, ...]) -> list[str]:
    labels = [_label(value, level) for level, value in enumerate(values)]
    uses = Counter(labels)
    return [label if uses[label] == 1 else f"{label}#{level}" for level, label in enumerate(labels)]


def _label(value: object, level: int) -> str:
    """Name a value alike in every process, as pytest-xdist requires: no address, and no set's order."""
    if isinstance(value, Enum):
        return value.name
    if _is_plain(value):
        return spell(value)
    name = getattr(value, "__name__", None)
    return name if isinstance(name, str) and name.isidentifier() else f"{type(value).__name__}{level}"


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return len(value) <= 8 and all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float | np.generic)

"""A covering array as pytest cases."""

from __future__ import annotations

import os
from enum import Enum
from typing import TYPE_CHECKING, Any

import numpy as np

from ..model.spec import Parameters
from ..model.values import spell
from ..support.errors import InputError
from .generation import generate
from .model import Model, load

if TYPE_CHECKING:
    import pytest


def parametrize(
    model: Model | Parameters | str | os.PathLike[str],
    strength: int | None = None,
    *,
    argument: str | None = None,
    **options: Any,
) -> pytest.MarkDecorator:
    """Run a test once for each row. `options` are those of `generate`.

    The test takes an argument for each parameter or, given `argument`, the row as a dict under that name.
    """
    import pytest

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
    cases = [(row,) if argument else tuple(row.values()) for row in array]
    return pytest.mark.parametrize([argument] if argument else list(names), cases, ids=ids)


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

"""Settings, and how their values are told apart."""

from numbers import Integral
from typing import Any, TypeGuard

import numpy as np

Params = dict[str, Any]


def identity(value: Any) -> str:
    """Return text that is equal only for interchangeable values: `1`, `1.0` and `True` all differ.

    Any other object goes by its address, so the text is good only while that object lives.
    """
    if type(value) in (int, float, str):
        return repr(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return (
            "{" + ",".join(sorted(f"{identity(key)}:{identity(item)}" for key, item in value.items())) + "}"
        )
    if isinstance(value, list | tuple):
        return f"{type(value).__name__}({','.join(map(identity, value))})"
    return repr(value) if value is None or isinstance(value, str | int | float) else f"<{id(value)}>"


def is_count(value: object, least: int = 1) -> TypeGuard[int]:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)

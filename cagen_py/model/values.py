"""How users' values are compared and spelt. A value keeps its type: `true` is not `1`, nor `1` `"1"`."""

import json
from collections import Counter
from collections.abc import Hashable, Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

FREE = -1  # The level of a free cell.
Cells = NDArray[np.int16]  # Levels, or FREE.


def identity(value: object) -> Hashable:
    """Return a key that two values share only if they are the same value."""
    if type(value) in (bool, int, str):
        return type(value), value
    if type(value) is Fraction:  # Its own hash is slow.
        return Fraction, value.numerator, value.denominator
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return float, "nan" if value != value else float(value)
    if isinstance(value, list | tuple):
        return type(value), tuple(map(identity, value))
    if isinstance(value, dict):
        return dict, frozenset((key, identity(item)) for key, item in value.items())
    try:
        hash(value)
    except TypeError:
        return id(value)
    return type(value), value


def equal(left: object, right: object) -> bool:
    """Python's `==`, except that a Boolean equals no number."""
    if identity(left) == identity(right):
        return True
    same_kind = isinstance(left, bool | np.bool_) == isinstance(right, bool | np.bool_)
    outcome = same_kind and left == right
    return isinstance(outcome, bool | np.bool_) and bool(outcome)


def find_level(values: Sequence[object], wanted: object) -> int | None:
    """Return the position of a value. `1` finds `1.0` only where there is no `1`."""
    key = identity(wanted)
    matches = [level for level, value in enumerate(values) if equal(value, wanted)]
    return min(matches, key=lambda level: identity(values[level]) != key, default=None)


def spell(value: object) -> str:
    """Return a value as an array file holds it: text as it is, and the rest as in JSON."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def spellings(values: Sequence[object]) -> list[str]:
    """Spell one parameter's values, quoting its text if that is all that tells `"1"` from `1`."""
    plain = [spell(value) for value in values]
    if len(set(plain)) == len(plain):
        return plain
    quoted = [json.dumps(v, ensure_ascii=False) if isinstance(v, str) else spell(v) for v in values]
    uses = Counter(quoted)
    return [text if uses[text] == 1 else f"{text}#{level}" for level, text in enumerate(quoted)]

"""JSON specs, with the keys `parameters`, `strength`, `constraints`, `groups`, `seeds`, `submodels` and `hidden`.

Values keep their type and spelling: `true` is not `1`, `"3.10"` is not `3.1`, and `1e-3` is written as `1e-3`.

Rules are Python expressions, in which `true`, `false` and `null` may be written as in JSON. Numbers mean what is
written, so `0.1 + 0.2 == 0.3` and `/` is exact. A float from Python stands for the shortest decimal that prints
it; for a third, give `Fraction(1, 3)`. Only powers that are irrational or have over a thousand digits are
rounded, to 40 digits.
"""

import json
import os
from collections import Counter
from typing import Any

from ..model.spec import ModelSpec
from ..support import limits
from ..support.errors import InputError, suggestion
from ..support.files import read_text
from .declarations import naming
from .model_file import ModelFile
from .python_rules import rules_from

_KEYS = ("parameters", "strength", "constraints", "groups", "seeds", "hidden", "submodels")


class SpeltFloat(float):
    """A number that prints as its file spelt it: `1e-3`, `0.50`."""

    text: str

    def __repr__(self) -> str:
        return self.text


def read_spec(path: str | os.PathLike[str], *, encoding: str | None = None) -> dict[str, Any]:
    """Return a JSON spec as it stands, once its top-level keys have been checked.

    `encoding` is the file's, by default UTF-8.
    """
    return _parsed(read_text(path, limits.MAX_MODEL_BYTES, encoding=encoding), os.fspath(path))


def read(file: ModelFile) -> ModelSpec:
    path = file.path
    spec = _parsed(file.text, path)
    constraints = spec.pop("constraints", ())
    with naming(path):
        model = ModelSpec(**spec)
        rules = rules_from(constraints, model)
    model.rules = tuple(rule._replace(place=f"{path}: {rule.place}") for rule in rules)
    model.seeds = tuple(seed._replace(place=f"{path}: {seed.place}") for seed in model.seeds)
    return model


def _parsed(text: str, path: str) -> dict[str, Any]:
    too_deep = f"{path}: the file is nested deeper than the limit of {limits.MAX_NESTING}"
    try:
        spec = json.loads(text, object_pairs_hook=_object, parse_float=_number)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: this is not valid JSON: {_advice(error)}") from None
    except RecursionError:
        raise InputError(too_deep) from None
    except ValueError as error:
        raise InputError(f"{path}: {str(error).partition('; use sys.')[0]}") from None
    if _depth(spec) > limits.MAX_NESTING:
        raise InputError(too_deep)
    if not isinstance(spec, dict) or not any(
        key.casefold() in _KEYS or suggestion(key, _KEYS).endswith("?") for key in spec
    ):
        raise InputError(f'{path}: a spec looks like {{"parameters": {{"os": ["linux", "mac"], ...}}}}')
    for key in spec:
        if key not in _KEYS:
            raise InputError(f"{path}: a spec has no key {key!r:.60}{suggestion(key, _KEYS)}")
    if not isinstance(spec.get("parameters"), dict | list):
        raise InputError(f'{path}: "parameters" must map each name to a list of values')
    return {key: value for key, value in spec.items() if value is not None}


def _advice(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :]
    if rest.startswith(("True", "False", "None")):
        return "write true, false and null in lower case"
    if rest.startswith(("//", "/*", "#")):
        return "it cannot hold comments"
    return f"{error.msg.removesuffix(' at')} at column {error.colno}"


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise InputError(
            f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r:.60} appears twice"
        )
    return found


def _number(text: str) -> float:
    if repr(plain := float(text)) == text:
        return plain
    number = SpeltFloat(plain)
    number.text = text
    return number


def _depth(spec: object) -> int:
    depth, layer = 0, [spec]
    while containers := [item for item in layer if isinstance(item, dict | list)]:
        layer = [
            item for whole in containers for item in (whole.values() if isinstance(whole, dict) else whole)
        ]
        depth += 1
    return depth

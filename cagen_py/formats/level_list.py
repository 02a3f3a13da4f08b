"""Level lists: `3^4,2^10` is four parameters of three values and ten of two."""

import re

from ..model.spec import ModelSpec, checked_count
from ..support import limits
from ..support.errors import InputError


def read_level_list(text: str) -> ModelSpec:
    levels: list[int] = []
    for term in re.split(r"\s*,\s*|\s+", re.sub(r"\s*\^\s*", "^", text.strip().rstrip(","))):
        if not (match := re.fullmatch(r"([0-9]{1,18})(?:\^([0-9]{1,18}))?", term)):
            raise InputError(f"cannot read {term!r:.40} in the level list; write it like 3^4,2^10 or 3,2,2")
        count = checked_count(f"{term}: the number of parameters", int(match[2] or 1))
        checked_count("the number of parameters", len(levels) + count, limits.MAX_PARAMETERS)
        levels += [checked_count(f"{term}: the number of values", int(match[1]), limits.MAX_LEVELS)] * count
    return ModelSpec(levels)

"""Features' names, as the boosters' own files may spell them."""

import re
from collections.abc import Sequence

_BRACKETS = dict(zip("[]{}", "()()", strict=True))


def lightgbm_names(names: Sequence[str]) -> list[str]:
    """LightGBM refuses JSON's punctuation, and its file divides lines at spaces and equals signs."""
    return _respelled(names, r'[\[\]{}",:=\s\x00-\x1f]')


def xgboost_names(names: Sequence[str]) -> list[str]:
    return _respelled(names, r"[\[\]<\x00-\x1f]")


def _respelled(names: Sequence[str], forbidden: str) -> list[str]:
    """Return distinct names. One that is allowed stays as it is."""
    pattern = re.compile(forbidden)
    taken, spelled = set(names), []
    for name in names:
        if pattern.search(name):
            name = stem = pattern.sub(lambda found: _BRACKETS.get(found[0], "_"), name)
            number = 1
            while name in taken:
                name = f"{stem}_{(number := number + 1)}"
            taken.add(name)
        spelled.append(name)
    return spelled

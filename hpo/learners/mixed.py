"""All the learners of a blend as one, for which the learner is a setting."""

from collections.abc import Mapping
from typing import Self

from . import member
from .base import Builtin, Learner
from .params import Params

LEARNER = "learner"  # The name of that setting.
_MEMBERS = ("lgbm", "xgb", "rf", "et", "linear")


class Mixed(Builtin):
    runs_in_threads = True

    def __init__(self, members: Mapping[str, Builtin]) -> None:
        self._members = members

    @classmethod
    def untuned(cls, classifies: bool, seed: int) -> Self:
        return cls({name: member(name).untuned(classifies, seed) for name in _MEMBERS})

    @classmethod
    def library_version(cls) -> str:
        return ", ".join(sorted({member(name).library_version() for name in _MEMBERS}))

    def choose(self, params: Params) -> tuple[Learner, Params]:
        return self._members[params[LEARNER]], {name: params[name] for name in params if name != LEARNER}

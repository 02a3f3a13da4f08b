"""Runs each kernel as plain Python while its work is small, and compiled from then on.

Importing Numba costs more than a small job does. Both ways give the same result, so a driver only says how
much work is coming (`expect`) and never knows which way a kernel ran.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_ONE_JOB_SECONDS = 0.4
_MANY_JOBS_SECONDS = 2.0
_ONCE_IMPORTED_SECONDS = 0.1

helpers: list[Callable[..., Any]] = []


def helper(function: Function) -> Function:
    """Mark a function that kernels call."""
    helpers.append(function)
    return function


class Kernel(Generic[Arguments, Result]):
    """A loop that drivers call. It allocates nothing, and always takes the same types."""

    force_compiled: ClassVar[bool | None] = None  # Lets tests run both ways.

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self._function = function
        self._compiled: Callable[Arguments, Result] | None = None
        self._plain_seconds = 0.0
        self._worth_compiling = False

    def expect(self, plain_seconds: float) -> None:
        """Announce calls that would take this long as plain Python."""
        self._plain_seconds += plain_seconds
        allowance = _ONCE_IMPORTED_SECONDS if "numba" in sys.modules else _MANY_JOBS_SECONDS
        self._worth_compiling |= plain_seconds > _ONE_JOB_SECONDS or self._plain_seconds > allowance

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if not (self._worth_compiling if self.force_compiled is None else self.force_compiled):
            return self._function(*args, **kwargs)
        if self._compiled is None:
            from .compiler import compile_kernel

            self._compiled = compile_kernel(self._function, args)
        return self._compiled(*args, **kwargs)

"""Runs each kernel as plain Python while its work is small, and compiled from then on.

Importing Numba costs more than a small job does. A driver may say how much work is coming (`expect`), but what
rules cost cannot be foreseen, so plain calls are also timed. One that takes too long is broken off, undone and
run again compiled. Both ways give the same result, so a driver never knows which way a kernel ran.
"""

import logging
import math
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, wraps
from time import perf_counter, thread_time
from typing import Any, ClassVar

import numpy as np

lazy from .cache import holds
lazy from .compiler import compile_kernel

# How long one kernel may run as plain Python.
_ONE_JOB_SECONDS = 0.4  # About what importing Numba and loading a cached kernel take.
_MANY_JOBS_SECONDS = 2.0  # In all: a process that keeps coming with small jobs will repay the import.
_ONCE_IMPORTED_SECONDS = 0.1  # Only the loading is left to pay for.
# If it is not in the cache, the other way is a compile of some seconds.
_BEFORE_COMPILING_SECONDS = 1.0  # For a job that was expected to be small.
_TRIAL_SECONDS = 0.3  # For a search that was not, but may end early.
_MOST_BYTES_TO_UNDO = 64 << 20  # A job with larger arrays is not small, and is not worth copying.

# From what kernels call to what is compiled, and whether that is copied into each caller.
_helpers: dict[Callable[..., Any], tuple[Callable[..., Any], bool]] = {}


class _OverdueError(Exception):
    """A plain call has used up its time."""


class _PlainCall(threading.local):
    deadline = math.inf
    seconds_left: Callable[[], float]

    def renew(self) -> None:
        """Only the processor's time counts, so that a busy machine compiles no more than an idle one."""
        if (seconds := self.seconds_left()) <= 0:
            raise _OverdueError
        self.deadline = perf_counter() + seconds


_plain_call = _PlainCall()


def helper[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a function that kernels call. A plain kernel can be broken off wherever it calls one."""

    @wraps(function)
    def timed(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if perf_counter() > _plain_call.deadline:
            _plain_call.renew()
        return function(*args, **kwargs)

    _helpers[timed] = function, True
    return timed


def subroutine[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a helper so large that a copy in each caller would take long to compile."""
    timed = helper(function)
    _helpers[timed] = function, False
    return timed


class Kernel[**Arguments, Result]:
    """A loop that drivers call. It allocates nothing, changes only its arrays, and always takes the same types.

    The last field of a named tuple may also be None. Then the kernel is compiled apart, without what reads it.
    """

    force_compiled: ClassVar[bool | None] = None  # Lets tests run both ways.

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self._function = function
        self._fastest: dict[bool, Callable[Arguments, Result]] = {}
        self._plain_seconds = 0.0
        self._plain_seconds_before_job = 0.0
        self._worth_compiling = False
        self._on_trial = False

    def expect(self, plain_seconds: float) -> None:
        """Announce a job whose calls would take this long as plain Python."""
        self._plain_seconds_before_job = self._plain_seconds
        self._worth_compiling |= plain_seconds > self._seconds_left()

    def allow(self, plain_seconds: float) -> None:
        """Announce a search that may take this long as plain Python, but may also end at once."""
        if self._worth_compiling or plain_seconds <= _TRIAL_SECONDS or self._is_stored:
            self.expect(plain_seconds)
        else:
            self._on_trial = True

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if self.force_compiled is False:
            return self._function(*args, **kwargs)
        if not (self._worth_compiling or self.force_compiled):
            try:
                return self._try_plain(*args, **kwargs)
            except _OverdueError:
                self._worth_compiling = True
        lacks_field = any(isinstance(arg, tuple) and arg[-1] is None for arg in args)
        if lacks_field not in self._fastest:
            self._fastest[lacks_field] = self._compile(args)
        return self._fastest[lacks_field](*args, **kwargs)

    @cached_property
    def _is_stored(self) -> bool:
        return holds(self._function)

    def _seconds_left(self) -> float:
        if self._on_trial:
            return _TRIAL_SECONDS - self._plain_seconds
        in_all = _ONCE_IMPORTED_SECONDS if "numba" in sys.modules and self._is_stored else _MANY_JOBS_SECONDS
        return min(in_all, self._plain_seconds_before_job + _ONE_JOB_SECONDS) - self._plain_seconds

    def _seconds_to_break_off(self, running: float) -> float:
        seconds = self._seconds_left() - running
        if seconds > 0 or self._on_trial or self._is_stored:
            return seconds
        return _BEFORE_COMPILING_SECONDS - self._plain_seconds - running

    def _try_plain(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        """Run uncompiled, or raise _OverdueError and leave the arguments as they were."""
        began, arrays = thread_time(), list(_writable_arrays(args))
        if sum(array.nbytes for array in arrays) > _MOST_BYTES_TO_UNDO:
            raise _OverdueError
        _plain_call.seconds_left = lambda: self._seconds_to_break_off(thread_time() - began)
        _plain_call.renew()
        copies = [array.copy() for array in arrays]
        try:
            return self._function(*args, **kwargs)
        except _OverdueError:
            for array, copy in zip(arrays, copies, strict=True):
                array[...] = copy
            raise
        finally:
            _plain_call.deadline = math.inf
            self._plain_seconds += thread_time() - began

    def _compile(self, args: tuple[Any, ...]) -> Callable[Arguments, Result]:
        try:
            return compile_kernel(self._function, args, _helpers)
        except Exception as error:
            if self.force_compiled:
                raise
            _warn_uncompiled(str(error).strip().partition("\n")[0] or type(error).__name__)
            return self._function


def _writable_arrays(items: Iterable[object]) -> Iterator[np.ndarray]:
    for item in items:
        if isinstance(item, tuple):
            yield from _writable_arrays(item)
        elif isinstance(item, np.ndarray) and item.flags.writeable:
            yield item


@cache
def _warn_uncompiled(cause: str) -> None:
    logging.getLogger("cagen_py").warning("kernels run uncompiled, which is far slower: %s", cause)

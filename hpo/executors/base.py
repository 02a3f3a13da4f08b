"""The interface of executors, and the two that need no pool.

A task is a function whose first argument is the run's shared object, which reaches each worker once.
"""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

lazy from joblib import Parallel, delayed

from cagen_py.support.cores import core_count
from cagen_py.support.errors import InputError

Task = Callable[..., Any]

this_thread = threading.local()


class Stopped(BaseException):
    """Ends a task whose run is over. It is no failure of the candidate, so it is not an Exception."""


@dataclass(frozen=True)
class Failure:
    """Stands for the result of a task that has none."""

    reason: str


DIED = Failure("the worker died, perhaps for lack of memory")  # Even when the task ran alone.


def describe(error: BaseException) -> str:
    first_lines = " ".join(str(error).split("Stack trace")[0].split())
    return f"{type(error).__name__}: {first_lines}"[:400]


def checkpoint() -> None:
    """Called by long tasks now and then, since a thread cannot be stopped from outside."""
    if (stop := getattr(this_thread, "stop", None)) is not None and stop.is_set():
        raise Stopped


def core_budget(jobs: int | None) -> int:
    """Return how many cores `jobs` allows: None or -1 is all of them, -2 all but one."""
    cores = core_count()
    if jobs == 0:
        raise InputError("the number of jobs cannot be 0; use -1 for every core")
    return cores if jobs is None else min(jobs, cores) if jobs > 0 else max(1, cores + 1 + jobs)


class Executor:
    """Runs tasks in the order submitted. This one uses the caller's thread, when asked for a result."""

    capacity = 1

    def __init__(self, shared: Any) -> None:
        self.shared = shared
        self._waiting: deque[tuple[Any, Task, tuple[Any, ...]]] = deque()

    def submit(self, tag: Any, task: Task, *arguments: Any) -> None:
        self._waiting.append((tag, task, arguments))

    def next_done(self, timeout: float | None = None) -> tuple[Any, Any] | None:
        """Return the tag and result of a task as it ends, or None when the time is up."""
        tag, task, arguments = self._waiting.popleft()
        return tag, task(self.shared, *arguments)

    def cancel(self) -> None:
        """Abandon every unfinished task. New ones may follow."""
        self._waiting.clear()

    def close(self) -> None:
        self.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Batches(Executor):
    """Hands all waiting tasks at once to the joblib backend that the caller has chosen."""

    def __init__(self, shared: Any, capacity: int) -> None:
        super().__init__(shared)
        self.capacity = capacity
        self._done: deque[tuple[Any, Any]] = deque()

    def next_done(self, timeout: float | None = None) -> tuple[Any, Any] | None:
        if not self._done:
            jobs, self._waiting = self._waiting, deque()
            results = Parallel(self.capacity)(delayed(task)(self.shared, *given) for _, task, given in jobs)
            self._done.extend(zip((job[0] for job in jobs), results, strict=True))
        return self._done.popleft()

    def cancel(self) -> None:
        super().cancel()
        self._done.clear()

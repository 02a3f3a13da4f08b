"""Where tasks run: in this thread, on threads, in local processes, through joblib or on Dask.

A task is a function whose first argument is the run's shared object, which reaches each worker once.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Self

from cagen_py import InputError

Task = Callable[..., Any]

MAX_THREADS = 8  # More than this queue for Python's global lock, however little of it each needs.

_thread = threading.local()


class Stopped(BaseException):
    """Ends a task whose run is over. It is no failure of the candidate, so it is not an Exception."""


@dataclass(frozen=True)
class Died:
    """The result of a task that killed its worker even when it ran alone."""

    reason: str = "the worker died, perhaps for lack of memory"


def checkpoint() -> None:
    """Called by long tasks now and then, since a thread cannot be stopped from outside."""
    if (stop := getattr(_thread, "stop", None)) is not None and stop.is_set():
        raise Stopped


def core_budget(jobs: int | None) -> int:
    """Return how many cores `jobs` allows: None or -1 is all of them, -2 all but one."""
    from joblib import cpu_count

    cores = int(cpu_count())
    if jobs == 0:
        raise InputError("the number of jobs cannot be 0; use -1 for every core")
    return cores if jobs is None else min(jobs, cores) if jobs > 0 else max(1, cores + 1 + jobs)


class Workers:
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


class Batches(Workers):
    """Hands all waiting tasks at once to the joblib backend that the caller has chosen."""

    def __init__(self, shared: Any, capacity: int) -> None:
        super().__init__(shared)
        self.capacity = capacity
        self._done: deque[tuple[Any, Any]] = deque()

    def next_done(self, timeout: float | None = None) -> tuple[Any, Any] | None:
        from joblib import Parallel, delayed

        if not self._done:
            jobs, self._waiting = self._waiting, deque()
            results = Parallel(self.capacity)(delayed(task)(self.shared, *given) for _, task, given in jobs)
            self._done.extend(zip((job[0] for job in jobs), results, strict=True))
        return self._done.popleft()

    def cancel(self) -> None:
        super().cancel()
        self._done.clear()


class Pool(Workers):
    """Workers behind a `concurrent.futures` executor."""

    def __init__(self, shared: Any, capacity: int) -> None:
        super().__init__(shared)
        self.capacity = capacity
        self._running: dict[Future[Any], tuple[Any, Task, tuple[Any, ...]]] = {}
        self._suspects = 0  # How many tasks at the head of the queue were running when a worker died.

    def _start(self, task: Task, arguments: tuple[Any, ...]) -> Future[Any]:
        raise NotImplementedError

    def submit(self, tag: Any, task: Task, *arguments: Any) -> None:
        super().submit(tag, task, *arguments)
        self._fill()

    def _fill(self) -> None:
        while self._waiting and len(self._running) < (1 if self._suspects else 2 * self.capacity):
            job = self._waiting.popleft()
            self._running[self._start(*job[1:])] = job

    def next_done(self, timeout: float | None = None) -> tuple[Any, Any] | None:
        deadline = time.monotonic() + (1e9 if timeout is None else timeout)
        while (left := deadline - time.monotonic()) > 0:
            self._fill()
            done = wait(self._running, min(left, 0.5), FIRST_COMPLETED).done  # Short, for Ctrl-C on Windows.
            if not done:
                continue
            future = min(done, key=lambda future: future.exception() is not None)
            died = isinstance(future.exception(), BrokenExecutor)
            if died and not self._suspects:
                # Nobody knows which task it was, so each runs again alone.
                suspects, unfinished = len(self._running), [*self._running.values(), *self._waiting]
                self.cancel()
                self._suspects, self._waiting = suspects, deque(unfinished)
                continue
            self._suspects = max(0, self._suspects - 1)
            return self._running.pop(future)[0], Died() if died else self._result(future)
        return None

    def _result(self, future: Future[Any]) -> Any:
        return future.result()

    def cancel(self) -> None:
        super().cancel()
        for future in self._running:
            future.cancel()
        self._running.clear()
        self._suspects = 0


class Threads(Pool):
    """Threads start at once and share one copy of the data."""

    def __init__(self, shared: Any, capacity: int) -> None:
        super().__init__(shared, capacity)
        self._executor = ThreadPoolExecutor(capacity)
        self._stop = threading.Event()

    def _start(self, task: Task, arguments: tuple[Any, ...]) -> Future[Any]:
        def run(stop: threading.Event) -> Any:
            _thread.stop = stop
            return task(self.shared, *arguments)

        return self._executor.submit(run, self._stop)

    def cancel(self) -> None:
        super().cancel()
        self._stop.set()
        self._stop = threading.Event()

    def close(self) -> None:
        super().close()
        self._executor.shutdown(wait=False)


def start_workers(shared: Any, jobs: int | None, *, threads: bool, scheduler: str | None = None) -> Workers:
    """Start the workers for a run. `threads` says that its tasks leave Python's global lock free."""
    if scheduler is not None:
        from .cluster import Cluster

        return Cluster(shared, scheduler)
    capacity = core_budget(jobs)
    if capacity == 1 or (threads and capacity <= MAX_THREADS):
        return Threads(shared, capacity)
    from .processes import Processes

    return Processes(shared, capacity)

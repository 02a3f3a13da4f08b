"""Executors behind `concurrent.futures`. A task that kills its worker is found by running suspects alone."""

import threading
import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from typing import Any

from .base import DIED, Executor, Task, this_thread

MAX_THREADS = 8  # More than this queue for Python's global lock, however little of it each needs.


class Pool(Executor):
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
            return self._running.pop(future)[0], DIED if died else self._result(future)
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
            this_thread.stop = stop
            return task(self.shared, *arguments)

        return self._executor.submit(run, self._stop)

    def cancel(self) -> None:
        super().cancel()
        self._stop.set()
        self._stop = threading.Event()

    def close(self) -> None:
        super().close()
        self._executor.shutdown(wait=False)

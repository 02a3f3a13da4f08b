"""Workers in local processes, which are never forked and stay warm for the next run.

The shared object reaches them through their pipe. A file would outlast a run that is killed.
"""

import os
import signal
import threading
import time
import uuid
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cloudpickle

# joblib's copy of loky: importing the stand-alone one breaks joblib, and so scikit-learn, in this process.
from joblib.externals.loky import ProcessPoolExecutor

from .base import Task, core_budget
from .pickling import dumps
from .pool import Pool

_IDLE_SECONDS = 60
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_warm: dict[int, Any] = {}  # Idle executors, by their number of workers.
_loaded: dict[str, Any] = {}  # In a worker: the current run's shared object, by its name.


@dataclass(frozen=True)
class _Returned:
    """A task whose worker lacked the shared object. It is sent again, with that."""

    task: Task
    arguments: tuple[Any, ...]

    def __call__(self, shared: Any) -> Any:
        return self.task(shared, *self.arguments)


class Processes(Pool):
    def __init__(self, shared: Any, capacity: int) -> None:
        super().__init__(shared, capacity)
        self._name, self._pickled = uuid.uuid4().hex, dumps(shared)
        self._executor = _warm.pop(capacity, None)

    def _start(self, task: Task, arguments: tuple[Any, ...]) -> Future[Any]:
        if self._executor is None:
            limits = dict.fromkeys(_THREAD_LIMITS, str(max(1, core_budget(None) // self.capacity)))
            self._executor = ProcessPoolExecutor(
                self.capacity,
                timeout=_IDLE_SECONDS,
                initializer=_settle_in,
                initargs=(os.getpid(),),
                env=limits,
            )
        # A suspect has one chance to run alone, so it must not come back undone.
        pickled = self._pickled if isinstance(task, _Returned) or self._suspects else None
        try:
            future: Future[Any] = self._executor.submit(_run_on_shared, self._name, pickled, task, *arguments)
        except BrokenExecutor:
            self._executor = None
            return self._start(task, arguments)
        return future

    def next_done(self, timeout: float | None = None) -> tuple[Any, Any] | None:
        while (done := super().next_done(timeout)) and isinstance(done[1], _Returned):
            self._waiting.appendleft((*done, ()))
        return done

    def cancel(self) -> None:
        if self._running:
            # loky's thread crashes if it is shut down before it has queued every task, which takes a moment.
            deadline = time.monotonic() + 1
            while time.monotonic() < deadline and not all(f.running() or f.done() for f in self._running):
                time.sleep(0.001)
            self._running.clear()
            queue = getattr(self._executor, "_call_queue", None)
            self._executor.shutdown(kill_workers=True)
            with suppress(AttributeError):
                queue._reader.close()  # type: ignore[union-attr]  # Or a thread would hold the shared object for ever.
            self._executor = None
        super().cancel()

    def close(self) -> None:
        super().close()
        if self._executor is not None:
            _warm[self.capacity] = self._executor


def _settle_in(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _run_on_shared(name: str, pickled: bytes | None, task: Task, *arguments: Any) -> Any:
    if name not in _loaded:
        if pickled is None:
            return _Returned(task, arguments)
        _loaded.clear()
        _loaded[name] = cloudpickle.loads(pickled)
    return task(_loaded[name], *arguments)

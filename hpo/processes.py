"""Workers in local processes, which are never forked and stay warm for the next run."""

from __future__ import annotations

import os
import shutil
import signal
import tempfile
import threading
import time
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path
from typing import Any

import cloudpickle

# joblib's copy of loky: importing the stand-alone one breaks joblib, and so scikit-learn, in this process.
from joblib.externals.loky import ProcessPoolExecutor

from .workers import Pool, Task, core_budget

_IDLE_SECONDS = 60
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_warm: dict[int, Any] = {}  # Idle executors, by their number of workers.
_loaded: dict[str, Any] = {}  # In a worker: the current run's shared object, by its path.


class Processes(Pool):
    def __init__(self, shared: Any, capacity: int) -> None:
        super().__init__(shared, capacity)
        self._folder = tempfile.TemporaryDirectory(prefix="hpo-")
        self._path = Path(self._folder.name, "shared")
        with self._path.open("wb") as file:
            cloudpickle.dump(shared, file)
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
        try:
            future: Future[Any] = self._executor.submit(_run_on_shared, str(self._path), task, *arguments)
        except BrokenExecutor:
            self._executor = None
            return self._start(task, arguments)
        return future

    def cancel(self) -> None:
        if self._running:
            self._running.clear()
            self._executor.shutdown(kill_workers=True)
            self._executor = None
        super().cancel()

    def close(self) -> None:
        super().close()
        if self._executor is not None:
            _warm[self.capacity] = self._executor
        self._folder.cleanup()


def _settle_in(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        for path in _loaded:
            shutil.rmtree(Path(path).parent, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _run_on_shared(path: str, task: Task, *arguments: Any) -> Any:
    if path not in _loaded:
        _loaded.clear()
        with open(path, "rb") as file:
            _loaded[path] = cloudpickle.load(file)  # Written by the parent, in a folder only it can enter.
    return task(_loaded[path], *arguments)

"""Predicting in blocks of rows, each on one thread, in place of the boosters' own threads.

Waking OpenMP's threads can take longer than one row does, and a process that has done so cannot fork. Nor can
LightGBM be told a count for one call: it keeps one for the whole process, and a change during another thread's
call is a crash. So the limit is set in OpenMP itself, where it is the calling thread's alone.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import Any

from threadpoolctl import ThreadpoolController

from cagen_py.support.cores import core_count

_LIMITED_BY_THREAD = ["libgomp", "libomp", "libiomp"]  # Not Microsoft's, whose limit is the whole process's.
_LEAST_ROWS, _MOST_ROWS = 256, 8192


class RowBlocks:
    """It knows the libraries that were imported before it was made."""

    def __init__(self) -> None:
        self._runtimes = ThreadpoolController().select(prefix=_LIMITED_BY_THREAD).lib_controllers
        self._cores = core_count()

    def __reduce__(self) -> tuple[Any, ...]:
        return RowBlocks, ()

    def on_one_thread[R](self, function: Callable[..., R], *arguments: Any) -> R:
        limits = [runtime.get_num_threads() for runtime in self._runtimes]
        for runtime in self._runtimes:
            runtime.set_num_threads(1)
        try:
            return function(*arguments)
        finally:
            for runtime, limit in zip(self._runtimes, limits, strict=True):
                runtime.set_num_threads(limit)

    def map[R](self, function: Callable[[Any], R], batches: Iterator[Any]) -> list[R]:
        """Use as many cores as the caller's OpenMP limit allows, which joblib sets in its workers."""
        if (first := next(batches, None)) is None:
            return []
        batches, task = chain([first], batches), partial(self.on_one_thread, function)
        if first.shape[0] < 2 * _LEAST_ROWS:
            return list(map(task, batches))
        allowed = min((runtime.get_num_threads() for runtime in self._runtimes), default=1)
        threads, found = min(self._cores, allowed), list[R]()
        with ThreadPoolExecutor(threads) as pool:
            running: Iterable[R] = ()
            for rows in batches:  # One batch waits behind another, so that no thread idles between them.
                running, earlier = pool.map(task, _blocks(rows, threads)), running
                found += earlier
            return [*found, *running]


def _blocks(rows: Any, threads: int) -> list[Any]:
    count = rows.shape[0]
    parts = max(1, min(threads * math.ceil(count / (threads * _MOST_ROWS)), count // _LEAST_ROWS))
    return [rows[count * part // parts : count * (part + 1) // parts] for part in range(parts)]

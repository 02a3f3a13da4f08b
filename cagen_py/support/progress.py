"""Cuts long work into short kernel calls, between which Ctrl-C and progress get their turn."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

Progress = Callable[[str], None]
PLAIN_SECONDS_PER_WORK = 4e-7  # What a unit of a search's work takes without Numba.


class Pace:
    """Where the cuts fall depends on the clock, so it must never change a result."""

    SLICE_SECONDS = 0.05  # Too short for a user to notice, and far longer than a call's overhead.

    def __init__(self, progress: Progress | None = None) -> None:
        self._progress = progress
        self._deadline: float | None = None
        self.growth_work = 0  # All that greedy growth has done, in the units of `Budget`.
        self.cancelled = False  # Tells other threads that their work is no longer wanted.

    @contextmanager
    def giving_up_at(self, deadline: float | None) -> Iterator[None]:
        """Leave the block, at the next report of progress, once the deadline has passed."""
        self._deadline = deadline
        try:
            with suppress(TimeoutError):
                yield
        finally:
            self._deadline = None

    def report(self, activity: str) -> None:
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise TimeoutError
        if self._progress:
            self._progress(activity)

    def slices(
        self, count: int, first_size: int = 256, describe: Callable[[int], str] | None = None
    ) -> Iterator[slice]:
        """Cut `range(count)` into slices, sized by how long the caller took over the one before."""
        start, size = 0, max(1, first_size)
        while start < count:
            if describe:
                self.report(describe(start))
            began = time.perf_counter()
            yield slice(start, min(start + size, count))
            start += size
            size = max(1, int(size * min(4, self.SLICE_SECONDS / (time.perf_counter() - began + 1e-9))))


class Budget:
    """Effort for one task: counted work, which repeats exactly, or else the time until a deadline.

    A unit of work takes roughly a nanosecond, so what is left of a deadline can be told as work too.
    The small numbers that kernels add to their work are rough costs of the loops beside them. They decide where
    a search stops, so changing one changes arrays.
    """

    SLICE_WORK = 10_000_000  # About a hundredth of a second.

    def __init__(self, pace: Pace, work: float, deadline: float | None, whole: Budget | None = None) -> None:
        self.pace, self.deadline, self._work, self._whole = pace, deadline, work, whole

    @property
    def work_left(self) -> float:
        if self.pace.cancelled:
            return 0
        return self._work if self.deadline is None else (self.deadline - time.monotonic()) * 1e9

    def share(self, fraction: float) -> Budget:
        """Return a part of what is left. What is spent of it is spent of the whole."""
        return self.part(self.work_left * fraction)

    def part(self, work: float) -> Budget:
        """Return so much of what is left, or all of it if that is less."""
        work = min(work, self.work_left)
        return Budget(self.pace, work, self.deadline and time.monotonic() + work / 1e9, self)

    def copy(self) -> Budget:
        """Return as much again, for a task that runs beside this one."""
        return Budget(self.pace, self._work, self.deadline)

    def next_slice(self) -> int:
        return 1 + int(min(self.work_left, self.SLICE_WORK))

    def spend(self, work: float) -> None:
        self._work -= work
        if self._whole:
            self._whole.spend(work)

"""A portfolio of local searches: they run side by side, each on a thread, and the best one wins."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Protocol

from ..kernels.sat import TooHardError
from ..support.progress import Budget, Pace


class Search(Protocol):
    finished: bool

    @property
    def work(self) -> int: ...
    @property
    def work_at_best(self) -> int: ...
    @property
    def row_count(self) -> int: ...
    def advance(self, fewest_rows: int, work: int) -> None: ...


class Portfolio[OneSearch: Search]:
    def __init__(self, searches: Sequence[OneSearch], bound: int, patience: float) -> None:
        """Without a deadline, a search gives up after `patience` work that has removed no row."""
        self._searches, self.bound, self._patience = searches, bound, patience

    def run(self, budget: Budget, threads: int, pace: Pace) -> None:
        """Give each search the whole budget. However this ends, all have stopped."""
        with ThreadPoolExecutor(min(len(self._searches), threads)) as pool:
            try:
                tasks = [pool.submit(self._advance, one, budget.copy()) for one in self._searches]
                while wait(tasks, timeout=0.1).not_done:
                    rows = min(one.row_count for one in self._searches)
                    pace.report(f"shrinking: {rows:,} rows, lower bound {self.bound:,}")
                for task in tasks:
                    task.result()
            except BaseException:
                pace.cancelled = True
                raise

    def winner(self) -> OneSearch:
        return min(self._searches, key=lambda one: (one.row_count, one.work_at_best))

    def _met_bound(self, one: Search) -> bool:
        return one.finished and one.row_count <= self.bound

    def _advance(self, mine: Search, budget: Budget) -> None:
        while not mine.finished and budget.work_left > 0:
            if budget.deadline is None and mine.work - mine.work_at_best > self._patience:
                return
            # Going on until the winner's work keeps the choice between equals independent of the clock.
            if any(other.work_at_best < mine.work for other in self._searches if self._met_bound(other)):
                return
            before, work = mine.work, budget.next_slice()
            try:
                mine.advance(self.bound, work if budget.deadline else int(min(work, self._patience + 1)))
            except TooHardError:  # Its best array so far is sound all the same.
                mine.finished = True
            budget.spend(mine.work - before)

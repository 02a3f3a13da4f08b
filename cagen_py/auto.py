"""`auto`: the best of constructions, greedy growth and local search, within an allowance of effort."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import numpy as np

from . import limits, search
from .bound import bound_from_levels, lower_bound
from .fill import filled
from .job import Job
from .kernels.lanes import Cells
from .pace import Allowance, Pace
from .starts import Starts
from .values import FREE

DEFAULT_WORK = 900_000_000  # For each of the default's two searches.

_DEFAULT_SEARCHES = 2
_PATIENCE_PER_TUPLE = 150_000
_WORK_TO_REBALANCE = 60_000_000
_LEAST_PATIENCE = 20_000_000


class Auto:
    """Holds the smallest sound arrays so far, so that it can be stopped at any moment."""

    def __init__(self, job: Job, pace: Pace, threads: int, deadline: float | None, keep_free: bool) -> None:
        self._job, self._pace, self._threads, self._keep_free = job, pace, threads, keep_free
        self._allowance = Allowance(pace, DEFAULT_WORK, deadline)
        self._arrays: list[Cells] = []
        self._searches: list[search.Search] = []
        self.bound = bound_from_levels(job)

    def generate(self) -> tuple[Cells, int]:
        """Return an array, which may have free cells, and a lower bound."""
        starts = Starts(self._job, self._pace)
        by_formula = None if self._job.model.rules else starts.by_formula()
        if by_formula is None or len(by_formula) > self.bound:
            self._begin_with(starts.greedy("fipog"))
        if by_formula is not None:
            self._offer([by_formula])
        with self._stoppable():
            self._add_starts(starts)
            self._search()
        return self._result()

    def shrink(self, rows: Cells) -> tuple[Cells, int]:
        self._begin_with(rows)
        with self._stoppable():
            self._search()
        return self._result()

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            if self._allowance.deadline is None:
                raise
            self._pace.cancelled = True

    def _result(self) -> tuple[Cells, int]:
        """Free the cells that nothing needs, to be kept free or filled evenly, where that is worth its cost."""
        job, rows = self._job, self._arrays[0]
        work = search.entry_work(job, len(rows))
        if work < (DEFAULT_WORK if self._keep_free else _WORK_TO_REBALANCE if self._searches else 0):
            search.expect(2 * work)
            rows = search.Search(job, filled(job, rows), 0).without_unneeded_cells(self._pace)
            rows = rows[(rows != FREE).any(axis=1) | (np.arange(len(rows)) < len(job.fixed))]
        return rows, self.bound

    def _begin_with(self, rows: Cells) -> None:
        self._arrays, self.bound = [rows], lower_bound(self._job, rows)

    @property
    def _optimal(self) -> bool:
        return len(self._arrays[0]) <= self.bound

    def _growth_work(self) -> float:
        job, rows = self._job, len(self._arrays[0])
        return (
            rows * (search.tuples_per_row(job) / 4 + 300 * len(job.model.levels))
            + search.tuple_count(job) / 4
        )

    def _offer(self, arrays: Iterable[Cells]) -> None:
        for rows in arrays:
            self._arrays = sorted([*self._arrays, rows], key=len)[:4]
            self._allowance.spend(self._growth_work())
            if self._optimal or self._allowance.work_left < self._growth_work():
                return

    def _add_starts(self, starts: Starts) -> None:
        if self._optimal:
            return
        if self._allowance.deadline is None:
            self._allowance.spend(-self._growth_work())  # A large job may take longer in proportion.
        if self._allowance.work_left > self._growth_work():
            self._offer(starts.from_fields(len(self._arrays[0])))
        if not self._optimal:
            share = self._allowance.share(0.4)
            granted = share.work_left
            arrays = list(starts.from_family_search(len(self._arrays[0]), share))
            self._allowance.spend(granted - share.work_left)
            self._offer(arrays)

    def _search(self) -> None:
        job, allowance = self._job, self._allowance
        if self._optimal or search.entry_work(job, len(self._arrays[0])) > 0.9 * allowance.work_left:
            return
        count = _DEFAULT_SEARCHES if allowance.deadline is None else self._threads
        while (
            count > 1 and allowance.deadline and not limits.fits_in_memory(count * search.memory_needed(job))
        ):
            count -= 1
        limits.require_memory(count * search.memory_needed(job), "the local search")
        rivals = [rows for rows in self._arrays if len(rows) <= 1.15 * len(self._arrays[0])]
        self._searches = [search.Search(job, filled(job, rivals[i % len(rivals)]), i) for i in range(count)]
        patience = max(_LEAST_PATIENCE, _PATIENCE_PER_TUPLE * search.tuple_count(job))
        search.expect(allowance.work_left)
        self._searches[0].advance(self.bound, 0)  # Compiles here, where Ctrl-C reaches it.
        with ThreadPoolExecutor(min(count, self._threads)) as pool:
            try:
                tasks = [pool.submit(self._run, i, allowance.share(1), patience) for i in range(count)]
                while wait(tasks, timeout=0.1).not_done:
                    rows = min(each.row_count for each in self._searches)
                    self._pace.report(f"shrinking: {rows:,} rows, lower bound {self.bound:,}".__str__)
                for task in tasks:
                    task.result()
            except BaseException:
                self._pace.cancelled = True
                raise
            finally:
                pool.shutdown()
                best = min(self._searches, key=lambda each: (each.row_count, each.work_at_best))
                if best.row_count < len(self._arrays[0]):
                    self._arrays = [best.best()]

    def _met_bound(self, one: search.Search) -> bool:
        return one.finished and one.row_count <= self.bound

    def _run(self, number: int, allowance: Allowance, patience: int) -> None:
        mine = self._searches[number]
        while not mine.finished and allowance.work_left > 0:
            if allowance.deadline is None and mine.work - mine.work_at_best > patience:
                return
            # Going on until the winner's work keeps the choice between equals independent of the clock.
            if any(other.work_at_best < mine.work for other in self._searches if self._met_bound(other)):
                return
            before = mine.work
            mine.advance(self.bound, before + allowance.next_slice())
            allowance.spend(mine.work - before)

"""`auto`: the best of constructions, greedy growth and local search, within an allowance of effort."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..kernels import coverage_counts
from ..kernels.jit.vectors import Cells
from ..model.values import FREE
from ..support import limits
from ..support.errors import InputError
from ..support.progress import Allowance, Pace
from . import tabu
from .bound import bound_from_levels, lower_bound
from .fill import filled
from .job import Job
from .portfolio import Rivalry
from .starts import SLACK, Starts

DEFAULT_WORK = 800_000_000  # For each of the default's two searches.

_DEFAULT_SEARCHES = 2
_MOST_RIVALS = 4
_FIPOG_F_COST = 12  # As a multiple of FIPOG's.
_PATIENCE_PER_TUPLE = 150_000
_WORK_TO_REBALANCE = 60_000_000
_LEAST_PATIENCE = 20_000_000


class Auto:
    """Holds the smallest sound arrays so far, so that it can be stopped at any moment."""

    def __init__(self, job: Job, pace: Pace, threads: int, deadline: float | None, keep_free: bool) -> None:
        self._job, self._pace, self._threads, self._keep_free = job, pace, threads, keep_free
        self._allowance = Allowance(pace, DEFAULT_WORK, deadline)
        self._arrays: list[Cells] = []
        self._searches: list[tabu.Search] = []
        self.bound = bound_from_levels(job)

    def generate(self) -> tuple[Cells, int]:
        """Return an array, which may have free cells, and a lower bound."""
        starts = Starts(self._job, self._pace)
        by_formula = None if self._job.model.rules else starts.by_formula()
        if by_formula is None or len(by_formula) > self.bound:
            self._begin_with(starts.greedy("fipog"))
        if by_formula is not None:
            self._offer(by_formula)
        with self._stoppable():
            with self._pace.giving_up_at(self._allowance.deadline):
                self._add_starts(starts)
            self._search()
        return self._result()

    def shrink(self, rows: Cells) -> tuple[Cells, int]:
        self._begin_with(rows)
        with self._stoppable():
            self._search()
        if not (self._searches or self._done or self._pace.cancelled):
            work = tabu.entry_work(self._job, len(rows))
            if work == np.inf:
                raise InputError(
                    f"at most {coverage_counts.MAX_ROWS:,} rows and {tabu.MAX_TUPLES:,} tuples can be shrunk"
                )
            warnings.warn(
                f"shrinking this array needs a time limit of {1 + work // 3e8:.0f} s or more", stacklevel=3
            )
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
        work = tabu.entry_work(job, len(rows))
        if work < (DEFAULT_WORK if self._keep_free else _WORK_TO_REBALANCE if self._searches else 0):
            tabu.expect(2 * work)
            rows = tabu.Search(job, filled(job, rows), 0).without_unneeded_cells(self._pace)
            rows = rows[(rows != FREE).any(axis=1) | (np.arange(len(rows)) < len(job.fixed))]
        return rows, self.bound

    def _begin_with(self, rows: Cells) -> None:
        self._arrays, self.bound = [rows], lower_bound(self._job, rows)

    @property
    def _done(self) -> bool:
        return len(self._arrays[0]) <= max(self.bound, len(self._job.fixed))

    def _offer(self, rows: Cells) -> None:
        self._arrays = sorted([*self._arrays, rows], key=len)[:_MOST_RIVALS]

    def _add_starts(self, starts: Starts) -> None:
        greedy_work = self._pace.growth_work

        def consider(arrays: Iterator[Cells], allowance: Allowance) -> None:
            """Each array is made on demand, and completing it costs about as much as the greedy one did."""
            while not self._done and allowance.work_left > greedy_work:
                before = self._pace.growth_work
                if (rows := next(arrays, None)) is None:
                    return
                self._offer(rows)
                allowance.spend(self._pace.growth_work - before)

        # However large the job, as much again is left for improving it.
        self._allowance.spend(min(greedy_work, DEFAULT_WORK - greedy_work))
        if not self._done and starts.suit_constructions():
            consider(starts.from_fields(len(self._arrays[0])), self._allowance.share(0.5))
            families = starts.from_family_search(len(self._arrays[0]), self._allowance.share(0.4))
            consider(families, self._allowance)
        # FIPOG-F saves a few rows in a hundred, which is more than a search that barely gets started.
        work_left = self._allowance.work_left
        if _FIPOG_F_COST * greedy_work < work_left < 8 * tabu.entry_work(self._job, len(self._arrays[0])):
            consider(map(starts.greedy, ["fipog-f"]), self._allowance)

    def _search(self) -> None:
        job, allowance = self._job, self._allowance
        if self._done or tabu.entry_work(job, len(self._arrays[0])) > 0.9 * allowance.work_left:
            return
        if self._keep_free and allowance.deadline:
            allowance.deadline -= 2e-9 * min(tabu.entry_work(job, len(self._arrays[0])), DEFAULT_WORK)
        count = _DEFAULT_SEARCHES if allowance.deadline is None else self._threads
        while count > 1 and allowance.deadline and not limits.fits_in_memory(count * tabu.memory_needed(job)):
            count -= 1
        if not limits.fits_in_memory(count * tabu.memory_needed(job)):
            warnings.warn(
                "too little memory is free for the local search, so no rows were removed", stacklevel=2
            )
            return
        rivals = [
            filled(job, rows) for rows in self._arrays[:count] if len(rows) <= SLACK * len(self._arrays[0])
        ]
        self._searches = [tabu.Search(job, rivals[i % len(rivals)], i) for i in range(count)]
        patience = max(_LEAST_PATIENCE, _PATIENCE_PER_TUPLE * tabu.tuple_count(job))
        tabu.expect(allowance.work_left)
        self._searches[0].advance(self.bound, 0)  # Compiles here, where Ctrl-C reaches it.
        rivalry = Rivalry(self._searches, self.bound, patience)
        try:
            rivalry.run(allowance, self._threads, self._pace)
        finally:
            if (best := rivalry.winner()).row_count < len(self._arrays[0]):
                self._arrays = [best.best()]

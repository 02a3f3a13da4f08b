"""`auto`: the best of constructions, greedy growth and local search, within a budget."""

import heapq
import itertools
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..kernels.coverage_counts import MAX_ROWS
from ..model.values import FREE, Cells
from ..support.errors import InputError
from ..support.progress import Budget, Pace
from . import local_search, tabu
from .bound import bound_from_levels, lower_bound
from .bound_search import BoundSearch
from .by_rows.growth import grow_by_rows
from .by_rows.layout import Layout, layout_for
from .by_rows.rounds import Rounds
from .constructions import Kind
from .fill import filled
from .growth_order import with_best_order
from .heats import run_heats
from .job import Job
from .lazy import LazySearch
from .portfolio import Portfolio
from .starts import Starts

DEFAULT_WORK = 800_000_000  # For each of the default's searches: about a second.

_DEFAULT_SEARCHES = 2  # One for each strategy, however many cores there are, so that a seed repeats.
_MOST_STARTS = 8  # Arrays kept for searches to start from.
_SLACK = 1.15  # An array this much larger than the best may still shrink further.
_CATALOGUE_SLACK = 1.25  # Short searches sort these out, so more are let in.
# Shares of the budget that is left, so that some always remains for the local search.
_FORMULA_SHARE = 0.5
_CONSTRUCTION_SEARCH_SHARE = 0.4
_FIPOG_F_COST = 12  # As a multiple of FIPOG's.
_BARELY_STARTED = 8  # A search with less than this multiple of its entry work removes few rows.
_WORK_TO_REBALANCE = 60_000_000  # Even use of levels is worth only a small part of the default's work.
# A search gives up after this much work in vain, so that a small model does not take the whole second.
_PATIENCE_PER_TUPLE = 150_000
_LEAST_PATIENCE = 20_000_000
_PATIENCE_PER_ROW_SQUARED = 250  # Of the full grid. A tiny one is soon tried out, and compiles nothing.
# Cautious rates for entering an array: a unit of work is only roughly a nanosecond, and the time must suffice.
_ADVISED_WORK_PER_SECOND = 3e8
_RESERVED_SECONDS_PER_WORK = 2e-9


class Auto:
    """Holds the smallest sound arrays so far, so that it can be stopped at any moment."""

    def __init__(self, job: Job, pace: Pace, threads: int, deadline: float | None, keep_free: bool) -> None:
        self._job, self._pace, self._threads, self._keep_free = job, pace, threads, keep_free
        self._budget = Budget(pace, DEFAULT_WORK, deadline)
        self._arrays: list[Cells] = []
        self._searched = False
        self.bound = bound_from_levels(job)

    def generate(self) -> tuple[Cells, int]:
        """Return an array, which may have free cells, and a lower bound."""
        if layout := layout_for(self._job):
            self._begin_with(grow_by_rows(layout, self._pace))
            self._search_by_rows(layout)
            return self._result()
        starts = Starts(with_best_order(self._job, self._pace), self._pace)
        optimal = starts.constructed(Kind.OPTIMAL, np.inf, self._budget)
        by_formula = None if self._job.model.rules else next(optimal, None)
        if by_formula is None or len(by_formula) > self.bound:
            self._begin_with(starts.greedy("fipog"))
        if by_formula is not None:
            self._offer(by_formula)
        with self._stoppable():
            with self._pace.giving_up_at(self._budget.deadline):
                self._add_starts(starts)
            self._search()
        return self._result()

    def shrink(self, rows: Cells) -> tuple[Cells, int]:
        self._begin_with(rows)
        if layout := layout_for(self._job):
            entry_work = self._search_by_rows(layout)
        else:
            entry_work = local_search.least_work(self._job, len(rows))
            with self._stoppable():
                self._search()
        if not (self._searched or self._done or self._pace.cancelled):
            if entry_work == np.inf:
                most = f"at most {MAX_ROWS:,} rows and {tabu.MAX_TUPLES:,} tuples"
                raise InputError(f"with a lambda above 1, {most} can be shrunk")
            seconds = 1 + entry_work // _ADVISED_WORK_PER_SECOND
            warnings.warn(f"shrinking this array needs a time limit of {seconds:.0f} s or more", stacklevel=3)
        return self._result()

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            if self._budget.deadline is None:
                raise
            self._pace.cancelled = True

    def _result(self) -> tuple[Cells, int]:
        """Free the cells that nothing needs, to be kept free or filled evenly, where that is worth its cost."""
        job, rows, work = self._job, self._best, self._entry_work
        rebalances = self._searched and (job.model.weights or not job.constraints.on_clauses)
        if work < (DEFAULT_WORK if self._keep_free else _WORK_TO_REBALANCE if rebalances else 0):
            tabu.TabuSearch.expect(2 * work)
            rows = tabu.TabuSearch(job, filled(job, rows), 0).without_unneeded_cells(self._pace)
        elif self._keep_free and self._searched and job.times == 1 and FREE not in rows:
            LazySearch.expect(self._freeing_work)
            budget = Budget(Pace(), self._freeing_work, None)
            rows = LazySearch(job, rows, 0).without_unneeded_cells(self._pace, budget)
        else:
            return rows, self.bound
        return rows[(rows != FREE).any(axis=1) | (np.arange(len(rows)) < len(job.fixed))], self.bound

    @property
    def _freeing_work(self) -> float:
        return min(self._entry_work, max(DEFAULT_WORK, self._pace.growth_work))

    def _begin_with(self, rows: Cells) -> None:
        self._arrays, self.bound = [rows], lower_bound(self._job, rows)

    @property
    def _best(self) -> Cells:
        return self._arrays[0]

    @property
    def _entry_work(self) -> float:
        return tabu.entry_work(self._job, len(self._best))

    @property
    def _done(self) -> bool:
        return len(self._best) <= max(self.bound, len(self._job.fixed))

    def _offer(self, rows: Cells) -> None:
        self._arrays = sorted([*self._arrays, rows], key=len)[:_MOST_STARTS]

    def _add_starts(self, starts: Starts) -> None:
        greedy_work = self._pace.growth_work

        def consider(kind: Kind, slack: float, share: Budget, payer: Budget) -> bool:
            """Completing an array costs about as much as the greedy one did. Return whether any was offered."""
            before, offered = self._pace.growth_work, False
            arrays = starts.constructed(
                kind, len(self._best) * slack, share, can_grow=lambda: payer.work_left > greedy_work
            )
            while not self._done and (rows := next(arrays, None)) is not None:
                self._offer(rows)
                payer.spend(self._pace.growth_work - before)
                before, offered = self._pace.growth_work, True
            return offered

        # However large the job, as much again is left for improving it.
        self._budget.spend(min(greedy_work, DEFAULT_WORK - greedy_work))
        if not self._done and starts.suit_constructions():
            share = self._budget.share(_FORMULA_SHARE)
            consider(Kind.FORMULA, _SLACK, share, share)
            catalogued = consider(Kind.CATALOGUED, _CATALOGUE_SLACK, share, share)
            if self._budget.work_left > greedy_work:
                consider(Kind.SEARCH, 1, self._budget.share(_CONSTRUCTION_SEARCH_SHARE), self._budget)
            if catalogued and not self._done:
                run_heats(self._job, self._arrays, self.bound, self._budget, self._threads)
        # FIPOG-F saves a few rows in a hundred, which is more than a search that barely gets started.
        barely_starts = self._job.times > 1 and self._budget.work_left < _BARELY_STARTED * self._entry_work
        if barely_starts and not self._done and _FIPOG_F_COST * greedy_work < self._budget.work_left:
            before = self._pace.growth_work
            self._offer(starts.greedy("fipog-f"))
            self._budget.spend(self._pace.growth_work - before)

    def _search(self) -> None:
        job, budget, rows = self._job, self._budget, len(self._best)
        if self._done or local_search.least_work(job, rows) > budget.work_left:
            return
        if self._keep_free and budget.deadline:  # Finding the free cells enters the array once more.
            budget.deadline -= min(_RESERVED_SECONDS_PER_WORK * self._freeing_work, budget.work_left / 2e9)
        counts = [_DEFAULT_SEARCHES] if budget.deadline is None else range(self._threads, 0, -1)
        kinds = next(
            filter(None, (local_search.kinds_for(job, rows, n, budget.work_left) for n in counts)), None
        )
        if not kinds:
            warnings.warn(
                "too little memory is free for the local search, so no rows were removed", stacklevel=2
            )
            return
        self._searched = True
        for first_stream in itertools.count(0, len(kinds)):
            near_best = [one for one in self._arrays[: len(kinds)] if len(one) <= _SLACK * len(self._best)]
            starts = [filled(job, one) for one in near_best]
            work = budget.work_left if budget.deadline else min(budget.work_left, 2 * self._patience)
            self._run(local_search.started(job, kinds, starts, first_stream, work))
            # Searches that have lost their way leave time for new ones.
            if self._done or budget.deadline is None or budget.work_left <= 0:
                return

    @property
    def _patience(self) -> int:
        job = self._job
        grid = math.prod(heapq.nlargest(32, job.model.levels))  # More columns would change nothing.
        usual = max(_LEAST_PATIENCE, _PATIENCE_PER_TUPLE * tabu.tuple_count(job))
        return min(usual, _PATIENCE_PER_ROW_SQUARED * max(grid * job.times, len(self._best)) ** 2)

    def _run(self, searches: list[local_search.LocalSearch]) -> None:
        job, budget = self._job, self._budget
        portfolio = Portfolio(searches, self.bound, self._patience)
        bounds = BoundSearch(job, self.bound)
        try:
            # Most models meet the quick bound at once, or are not far from their last array by then.
            for work, bound_work in self._pauses() if bounds.applies else ():
                portfolio.run(budget.part(work), self._threads, self._pace)
                budget.spend(work)
                self._keep(portfolio.winner())
                bounds.advance(
                    self._best, Budget(self._pace, budget.work_left, budget.deadline).part(bound_work)
                )
                self.bound = portfolio.bound = bounds.bound
            if not self._done:
                portfolio.run(budget, self._threads, self._pace)
        finally:
            self._keep(portfolio.winner())

    def _pauses(self) -> Iterator[tuple[float, float]]:
        """Yield how long to search, and how long to work on the bound after that."""
        yield min(self._budget.work_left, DEFAULT_WORK / 10), DEFAULT_WORK / 50
        if self._budget.deadline and not self._done:
            yield self._budget.work_left / 100, self._budget.work_left / 5

    def _keep(self, search: local_search.LocalSearch) -> None:
        if search.row_count < len(self._best):
            self._arrays = [search.best()]

    def _search_by_rows(self, layout: Layout) -> float:
        """Return the work that such a search needs to be worth starting."""
        rounds = Rounds(layout, self._best, self.bound, self._pace)
        with self._stoppable():
            rounds.run(self._budget.deadline, self._threads)
        self._arrays, self.bound, self._searched = [rounds.rows], rounds.bound, rounds.searched
        return rounds.entry_work

"""Shrinks an array in rounds of growing length. Between them the searches share their best, and the bound rises."""

import math
import warnings

from ...model.values import Cells
from ...support import limits
from ...support.progress import Budget, Pace
from ..bound_search import BoundSearch
from ..portfolio import Portfolio
from . import search
from .layout import Layout

# The default's work for each search: some seconds, and more if growth alone took long.
LEAST_WORK, _MOST_WORK = 4 * 10**9, 25 * 10**9
_WORK_PER_GROWTH = 8
_TRIPLES_FACTOR = 3  # On both of those, at strength 3: the search gains for far longer there.
_DEFAULT_SEARCHES = 2  # However many cores there are, so that a seed repeats.
_ROUNDS = 6  # Of the default. Each doubles the work so far.
_LONGEST_ROUND = 4 * 10**9
_MOST_ENTRY_SHARE = 0.4
# After a round the bound gets a share of as much work again, and more if no row was removed.
_BOUND_SHARE, _STALLED_BOUND_SHARE = 0.25, 1.0
# The default ends once it has worked in vain for as long as it has with success, and at least this much.
_PATIENCE_PER_CELL = 10**6


class Rounds:
    """Holds the smallest sound array so far, so that it can be stopped at any moment."""

    def __init__(self, layout: Layout, rows: Cells, bound: int, pace: Pace) -> None:
        self._layout, self._pace = layout, pace
        self.rows, self._bounds = rows, BoundSearch(layout.job, bound)
        self.entry_work = search.entry_work(layout, len(rows))
        self.searched = False

    def run(self, deadline: float | None, threads: int) -> None:
        layout, pace = self._layout, self._pace
        work = min(_MOST_WORK, _WORK_PER_GROWTH * pace.growth_work)
        work *= _TRIPLES_FACTOR if layout.order.strength == 3 else 1
        budget = Budget(pace, max(LEAST_WORK, work), deadline)
        counts = [_DEFAULT_SEARCHES] if deadline is None else range(threads, 0, -1)
        size = search.memory_needed(layout, len(self.rows))
        if self._done:
            return
        if self.entry_work > _MOST_ENTRY_SHARE * budget.work_left:
            self._bounds.advance(self.rows, budget.share(_BOUND_SHARE))
        elif count := next((n for n in counts if limits.fits_in_memory(n * size)), 0):
            self.searched = True
            self._search(budget, count, threads)
        else:
            warnings.warn(
                "too little memory is free for the local search, so no rows were removed", stacklevel=2
            )

    @property
    def _done(self) -> bool:
        return len(self.rows) <= max(self.bound, len(self._layout.job.fixed))

    @property
    def bound(self) -> int:
        return self._bounds.bound

    def _search(self, budget: Budget, count: int, threads: int) -> None:
        layout, pace = self._layout, self._pace
        search.expect(budget.work_left)
        models = search.models_of(layout, self.rows, pace)
        searches = [search.RowSearch(layout, models, stream) for stream in range(count)]
        searches[0].advance(self.bound, 0)  # Compiles here, where Ctrl-C reaches it.
        work = max(min(budget.work_left, LEAST_WORK) / 2 ** (_ROUNDS - 1), 2 * self.entry_work)
        spent, spent_at_best, number = 0.0, 0.0, 0
        while not self._done and budget.work_left > 0 and not all(one.finished for one in searches):
            work, number = min(work, budget.work_left), number + 1
            portfolio = Portfolio(searches, self.bound, math.inf)
            try:
                portfolio.run(budget.part(work), threads, pace)
            finally:
                if (winner := portfolio.winner()).row_count < len(self.rows):
                    self.rows, spent_at_best = winner.best(), spent + work
            budget.spend(work)
            spent += work
            share = _STALLED_BOUND_SHARE if spent > spent_at_best else _BOUND_SHARE
            self._bounds.advance(self.rows, budget.part(share * work))
            patience = max(spent_at_best, _PATIENCE_PER_CELL * layout.cell_count)
            if budget.deadline is None and spent - spent_at_best >= patience:
                return
            work = min(spent, max(_LONGEST_ROUND, 2 * self.entry_work))
            for i, one in enumerate(searches):
                if (
                    one.row_count > winner.row_count
                    and not self._done
                    and budget.work_left > 2 * self.entry_work
                ):
                    searches[i] = search.RowSearch(layout, winner.best_models(), number * count + i)

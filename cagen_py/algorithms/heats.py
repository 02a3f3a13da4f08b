"""Short searches that tell which starts shrink best. Their sizes do not: a small one may have no cell to spare."""

import math

from ..model.values import Cells
from ..support import limits
from ..support.progress import Budget
from . import local_search
from .fill import filled
from .job import Job
from .portfolio import Portfolio
from .tabu import TabuSearch, entry_work

_FIRST_SHARE, _FINAL_SHARE = 0.01, 0.05  # Of the budget, for each start in the first heat and in the final.
_FINALISTS = 4
_MOST_ENTRY_SHARE = 0.3  # For all starts together.
_MOST_WORK = 8e9  # A longer time limit buys no better choice.
# So many searches are taken to run at once, however many cores there are, so that a seed repeats.
_ABREAST = 2


def run_heats(job: Job, starts: list[Cells], bound: int, budget: Budget, threads: int) -> None:
    """Shrink as many starts a little as the budget allows, in place, so that Ctrl-C or a deadline loses nothing.

    They come smallest first, and stay so.
    """
    work, entry = min(budget.work_left, _MOST_WORK), entry_work(job, len(starts[-1]))
    count = min(len(starts), int(_MOST_ENTRY_SHARE * work / entry))
    if count < 2 or not limits.fits_in_memory(count * TabuSearch.memory_needed(job, len(starts[-1]))):
        return
    # All take the same strategy, so that they can be compared.
    searches = [
        local_search.started(job, [TabuSearch], [filled(job, rows)], 0, work)[0] for rows in starts[:count]
    ]
    others = starts[count:]
    for size, each in (count, entry + _FIRST_SHARE * work), (min(count, _FINALISTS), _FINAL_SHARE * work):
        try:
            heat = Portfolio(searches[:size], bound, math.inf)
            heat.run(Budget(budget.pace, each, None), threads, budget.pace)
        finally:
            searches.sort(key=lambda one: (one.row_count, one.work_at_best))
            starts[:] = sorted([*(one.best() for one in searches), *others], key=len)
        budget.spend(each * size / _ABREAST)
        if len(starts[0]) <= bound:
            return

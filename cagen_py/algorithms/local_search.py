"""Chooses between the two local searches: with a count for every tuple (`tabu`), or with none (`lazy`)."""

from collections.abc import Sequence

from ..model.values import Cells
from ..support import limits
from . import lazy, tabu
from .job import Job

LocalSearch = tabu.TabuSearch | lazy.LazySearch

# Counts are best while they fit the cache. Beyond that they keep one search in two, for the sake of uniform
# models, until each change or the entering of the array has too many of them to update.
_MOST_CACHED_TUPLES = 1 << 17
_MOST_TUPLES_PER_CELL = 3000
_MOST_ENTRY_SHARE = 0.4
_MOST_ENTRY_SHARE_WITHOUT_CHOICE = 0.9


def least_work(job: Job, rows: int) -> float:
    """Return the work that a search needs to be worth starting. Only the counts can serve a lambda above 1."""
    if job.times == 1:
        return min(tabu.entry_work(job, rows) / _MOST_ENTRY_SHARE, lazy.least_work(job, rows))
    return tabu.entry_work(job, rows) / _MOST_ENTRY_SHARE_WITHOUT_CHOICE


def kinds_for(job: Job, rows: int, count: int, work: float) -> list[type[LocalSearch]]:
    """Return the kinds of `count` searches that each get so much work, or none if memory is too short."""
    can_count = tabu.entry_work(job, rows) <= _MOST_ENTRY_SHARE * work
    tuples_per_cell = tabu.tuples_per_row(job) * job.groups[0].strength / len(job.model.levels)
    kinds: list[type[LocalSearch]] = [lazy.LazySearch] * count
    if job.times > 1 or (can_count and tabu.tuple_count(job) <= _MOST_CACHED_TUPLES):
        kinds[:] = [tabu.TabuSearch] * count
    elif can_count and tuples_per_cell <= _MOST_TUPLES_PER_CELL:
        kinds[:-1:2] = [tabu.TabuSearch] * (count // 2)
    return kinds if limits.fits_in_memory(sum(kind.memory_needed(job, rows) for kind in kinds)) else []


def started(
    job: Job, kinds: Sequence[type[LocalSearch]], starts: Sequence[Cells], first_stream: int, work: float
) -> list[LocalSearch]:
    """Return a search of each kind. They take the starts in turn."""
    searches = [kind(job, starts[i % len(starts)], first_stream + i) for i, kind in enumerate(kinds)]
    for kind in dict.fromkeys(kinds):
        kind.expect(work)
        searches[kinds.index(kind)].advance(0, 0)  # Compiles here, where Ctrl-C reaches it.
    return searches

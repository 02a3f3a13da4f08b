"""Drives the local search that keeps a count for every tuple."""

import math

import numpy as np

from ..kernels import tabu_search
from ..kernels.coverage_counts import GROUP_COLUMNS, MAX_ROWS, WORK, CoverageCounts
from ..kernels.primitives import random_state
from ..model.tuple_counts import count_choices
from ..model.values import FREE, Cells
from ..support.progress import PLAIN_SECONDS_PER_WORK, Budget, Pace
from .job import Job

MAX_TUPLES = 1 << 29  # Their counts take 3 GB.
_BYTES_PER_TUPLE = 6  # Its holders and its weight.
_NEVER = 2**30
_SPARE_MISSING = 8200  # Room for tuples that go missing as the search wanders.
# The counts of 2^17 tuples are taken to fit the cache. Each doubling beyond that slows a change, up to a ceiling.
_CACHED_BITS, _MISS_PERCENT_PER_BIT, _MOST_MISS_PERCENT = 17, 40, 200

# Without weights the search does best on uniform models, and with them on mixed or constrained ones.
_STRATEGIES = (
    tabu_search.Strategy(
        min_tenure=2, tenure_spread=2, steps_per_weighing=_NEVER, steps_per_random_move=2000
    ),
    tabu_search.Strategy(min_tenure=1, tenure_spread=3, steps_per_weighing=10, steps_per_random_move=_NEVER),
)


def tuple_count(job: Job) -> int:
    return sum(count_choices([job.model.levels[c] for c in g.columns], g.strength) for g in job.groups)


def tuples_per_row(job: Job) -> int:
    return sum(math.comb(len(group.columns), group.strength) for group in job.groups)


def entry_work(job: Job, rows: int) -> float:
    """Estimate the work before a search can take its first step: infinite if the counts cannot hold the job."""
    if rows > MAX_ROWS or tuple_count(job) > MAX_TUPLES:
        return np.inf
    # A tuple becomes critical, and then spare. With lambda above 1, its holders must be looked for.
    crossings = tuple_count(job) * (15 if job.times == 1 else 3 * rows)
    return rows * (1.2 * tuples_per_row(job) + 2 * len(job.model.levels) ** 2) + crossings


class TabuSearch:
    """A search from a sound array of full rows, which starts with the job's fixed rows."""

    def __init__(self, job: Job, rows: Cells, stream: int) -> None:
        count, width = rows.shape
        tabu_until = np.zeros((width, count), np.int32)
        tabu_until[:, : len(job.fixed)][job.fixed.T != FREE] = tabu_search.PINNED
        changed_at = np.zeros(count, np.int32)
        changed_at[: len(job.fixed)] = -1
        counters = np.zeros(6, np.int64)
        counters[[tabu_search.ROWS_LEFT, tabu_search.BEST_ROWS]] = count
        self._solver = job.constraints.solver()
        self._coverage = _empty_coverage(job, count)
        uncached_bits = max(0, len(self._coverage.holders).bit_length() - _CACHED_BITS)
        self._state = tabu_search.TabuState(
            best=rows.copy(),
            tabu_until=tabu_until,
            changed_at=changed_at,
            counters=counters,
            random=random_state(job.seed, stream),
            strategy=_STRATEGIES[stream % len(_STRATEGIES)],
            cache_miss_percent=min(_MOST_MISS_PERCENT, _MISS_PERCENT_PER_BIT * uncached_bits),
            cost=np.empty(count, np.int32),
            matches=np.empty(count, np.int16),
            target=np.full(width, FREE, np.int16),
            proposal=np.empty(width, np.int16),
        )
        self.finished = False

    @staticmethod
    def memory_needed(job: Job, rows: int) -> int:
        return _BYTES_PER_TUPLE * tuple_count(job)

    @staticmethod
    def expect(work: float) -> None:
        tabu_search.advance.expect(PLAIN_SECONDS_PER_WORK * work)

    @property
    def work(self) -> int:
        """Counted steps, each of roughly a nanosecond."""
        return int(self._coverage.counters[WORK])

    @property
    def work_at_best(self) -> int:
        return int(self._state.counters[tabu_search.WORK_AT_BEST])

    @property
    def row_count(self) -> int:
        return int(self._state.counters[tabu_search.BEST_ROWS])

    def best(self) -> Cells:
        rows: Cells = self._state.best[self._state.best[:, 0] != FREE]
        return rows

    def advance(self, fewest_rows: int, work: int, release: bool = False) -> None:
        data = self._coverage, self._state, self._solver
        self.finished = tabu_search.advance(*data, fewest_rows, release, self.work + work)

    def without_unneeded_cells(self, pace: Pace) -> Cells:
        """Return the starting array with every cell freed that no tuple needs."""
        while not self.finished:
            pace.report("finding free cells")
            self.advance(0, Budget.SLICE_WORK, release=True)
        return self._coverage.rows


def _empty_coverage(job: Job, count: int) -> CoverageCounts:
    levels = job.constraints.levels
    strongest = max(group.strength for group in job.groups)
    widest = max(len(group.columns) for group in job.groups)
    groups = np.zeros((len(job.groups), GROUP_COLUMNS + widest), np.int64)
    span = np.zeros((len(job.groups), strongest + 1, widest + 1), np.int64)
    tuples = 0
    for g, group in enumerate(job.groups):
        size = len(group.columns)
        groups[g, : GROUP_COLUMNS + size] = group.strength, size, tuples, *group.columns
        span[g, 0] = 1
        for j in range(1, group.strength + 1):
            span[g, j, 1 : size + 1] = np.cumsum(levels[list(group.columns)] * span[g, j - 1, :size])
        tuples += int(span[g, group.strength, size])
    return CoverageCounts(
        times=job.times,
        rows=np.full((count, len(levels)), FREE, np.int16),
        by_column=np.full((len(levels), count), FREE, np.int16),
        loss=np.zeros((len(levels), count), np.int32),
        holders=np.zeros(tuples, np.uint32),
        extra_weight=np.zeros(tuples, np.uint16),
        counters=np.zeros(2, np.int64),
        groups=groups,
        span=span,
        # One move loses at most a row's tuples, and the search gives up when this is half full.
        missing=np.empty((2 + 2 * strongest, 2 * tuples_per_row(job) + _SPARE_MISSING), np.int64),
        others=np.empty(widest, np.int64),
        terms=np.empty((strongest, widest), np.int64),
        picks=np.empty(strongest + 1, np.int64),
    )

"""Drives the local search that removes rows from a sound array."""

from __future__ import annotations

import math

import numpy as np

from ..kernels import coverage_counts, tabu_search
from ..kernels.jit.vectors import Cells, random_state
from ..model.tuple_counts import count_choices
from ..model.values import FREE
from ..support.progress import Allowance, Pace
from .job import Job

MAX_TUPLES = 1 << 29
_PLAIN_SECONDS_PER_WORK = 4e-7

# Without weights the search does best on uniform models, and with them on mixed or constrained ones.
_TACTICS = (
    tabu_search.Tactics(least_rest=2, rest_spread=2, steps_per_weighing=2**30, steps_per_kick=2000),
    tabu_search.Tactics(least_rest=1, rest_spread=3, steps_per_weighing=10, steps_per_kick=2**30),
)


def tuple_count(job: Job) -> int:
    return sum(count_choices([job.model.levels[c] for c in g.columns], g.strength) for g in job.groups)


def tuples_per_row(job: Job) -> int:
    return sum(math.comb(len(group.columns), group.strength) for group in job.groups)


def entry_work(job: Job, rows: int) -> float:
    """Estimate the work before a search can take its first step: infinite if the ledger cannot hold the job."""
    if rows > coverage_counts.MAX_ROWS or tuple_count(job) > MAX_TUPLES:
        return np.inf
    crossings = tuple_count(job) * (15 if job.times == 1 else 3 * rows)
    return rows * (1.2 * tuples_per_row(job) + 2 * len(job.model.levels) ** 2) + crossings


def memory_needed(job: Job) -> int:
    return 6 * tuple_count(job)


class Search:
    """A search from a sound array of full rows, which starts with the job's fixed rows."""

    def __init__(self, job: Job, rows: Cells, stream: int) -> None:
        count, width = rows.shape
        frozen_until = np.zeros((width, count), np.int32)
        frozen_until[:, : len(job.fixed)][job.fixed.T != FREE] = tabu_search.PINNED
        changed_at = np.zeros(count, np.int32)
        changed_at[: len(job.fixed)] = -1
        counters = np.zeros(6, np.int64)
        counters[[tabu_search.ROWS_LEFT, tabu_search.BEST_ROWS]] = count
        self._rules = job.model.rulebook.for_kernels()
        self._ledger = _empty_ledger(job, count)
        self._walk = tabu_search.Walk(
            best=rows.copy(),
            frozen_until=frozen_until,
            changed_at=changed_at,
            counters=counters,
            random=random_state(job.seed, stream),
            tactics=_TACTICS[stream % len(_TACTICS)],
            cache_miss_percent=min(200, max(0, 40 * (len(self._ledger.holders).bit_length() - 17))),
            cost=np.empty(count, np.int32),
            matches=np.empty(count, np.int16),
            target=np.full(width, FREE, np.int16),
            proposal=np.empty(width, np.int16),
        )
        self.finished = False

    @property
    def work(self) -> int:
        """Counted steps, each of roughly a nanosecond."""
        return int(self._ledger.counters[coverage_counts.WORK])

    @property
    def work_at_best(self) -> int:
        return int(self._walk.counters[tabu_search.WORK_AT_BEST])

    @property
    def row_count(self) -> int:
        return int(self._walk.counters[tabu_search.BEST_ROWS])

    def best(self) -> Cells:
        rows: Cells = self._walk.best[self._walk.best[:, 0] != FREE]
        return rows

    def advance(self, fewest_rows: int, work: int) -> None:
        self.finished = tabu_search.advance(
            self._ledger, self._walk, self._rules, fewest_rows, self.work + work
        )

    def without_unneeded_cells(self, pace: Pace) -> Cells:
        """Return the starting array with every cell freed that no tuple needs."""
        while not self.finished:
            pace.report("finding free cells")
            self.advance(0, Allowance.SLICE_WORK)
        return self._ledger.rows


def expect(work: float) -> None:
    tabu_search.advance.expect(_PLAIN_SECONDS_PER_WORK * work)


def _empty_ledger(job: Job, count: int) -> coverage_counts.Ledger:
    levels = job.model.rulebook.levels
    strongest = max(group.strength for group in job.groups)
    widest = max(len(group.columns) for group in job.groups)
    groups = np.zeros((len(job.groups), 3 + widest), np.int64)
    span = np.zeros((len(job.groups), strongest + 1, widest + 1), np.int64)
    tuples = 0
    for g, group in enumerate(job.groups):
        size = len(group.columns)
        groups[g, : 3 + size] = group.strength, size, tuples, *group.columns
        span[g, 0] = 1
        for j in range(1, group.strength + 1):
            span[g, j, 1 : size + 1] = np.cumsum(levels[list(group.columns)] * span[g, j - 1, :size])
        tuples += int(span[g, group.strength, size])
    return coverage_counts.Ledger(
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
        missing=np.empty((2 + 2 * strongest, 2 * tuples_per_row(job) + 8200), np.int64),
        others=np.empty((strongest + 1, widest), np.int64),
        picks=np.empty(strongest + 1, np.int64),
    )

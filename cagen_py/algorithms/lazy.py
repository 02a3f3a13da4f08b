"""Drives the local search that keeps no coverage counts."""

import numpy as np
from numpy.typing import NDArray

from ..kernels import lazy_search
from ..kernels.jit.vectors import LANES, VECTOR_BITS, Words, empty_vectors
from ..kernels.primitives import random_below, random_state
from ..kernels.tabu_search import PINNED
from ..kernels.unique_tuples import ROWS_LEFT, WORK, RowSets
from ..model.values import FREE, Cells
from ..support.progress import PLAIN_SECONDS_PER_WORK, Budget, Pace
from .fill import cell_uses
from .job import Job

_TOLERANCES = (2, 0)  # The first suits uniform models, and the second mixed or constrained ones.
_MOST_FOUND = 1 << 16  # A row with more unique tuples is too dear to drop.
_WEIGHTS = 1 << 18  # Far more than gain weight in a minute, and they still fit the cache.
_WITNESSES = 4  # For each cell of the array.
_CANDIDATES = 128


def least_work(job: Job, rows: int) -> float:
    """Setting the search up and entering the rows take about a third of this."""
    return rows * (200 + 50 * len(job.model.levels))


def _tuple_width(job: Job) -> int:
    return max(2, *(group.strength for group in job.groups))


def _bit_sets(count: int, members: NDArray[np.bool_]) -> Words:
    """Return so many sets, which have these members: the same for all, or a line for each."""
    vectors = -(-members.shape[-1] // VECTOR_BITS)
    sets = empty_vectors(count * vectors).reshape(count, vectors * LANES)
    padded = np.zeros((*members.shape[:-1], vectors * VECTOR_BITS), np.bool_)
    padded[..., : members.shape[-1]] = members
    sets[:] = np.packbits(padded, axis=-1, bitorder="little").view("<u4")
    return sets


class LazySearch:
    """A search from a sound array of full rows, which starts with the job's fixed rows."""

    def __init__(self, job: Job, rows: Cells, stream: int) -> None:
        (count, width), constraints, strength = rows.shape, job.constraints, _tuple_width(job)
        as_numbered = np.argsort(constraints.first_cell)
        columns = as_numbered.repeat(constraints.levels[as_numbered])
        levels = np.arange(len(columns)) - constraints.first_cell[columns]
        rarest_first = np.argsort(cell_uses(job, rows), kind="stable")
        column_of = np.append(columns[rarest_first], width)
        is_padding, random = column_of == width, random_state(job.seed, stream)
        self._solver = constraints.solver()
        self._sets = RowSets(
            rows_of=_bit_sets(len(column_of), np.zeros(count, np.bool_)),
            cells_of=_bit_sets(count, is_padding),
            padding=len(columns),
            group_cells=_bit_sets(
                len(job.groups), np.array([np.isin(column_of, g.columns) for g in job.groups])
            ),
            group_strength=np.array([group.strength for group in job.groups], np.int64),
            key=np.array([random_below(random, _WEIGHTS) for _ in column_of], np.int64),
            extra_weight=np.zeros(_WEIGHTS, np.uint16),
            counters=np.zeros(WORK + 1, np.int64),
            found=np.empty((_MOST_FOUND, strength), np.int32),
            holders=_bit_sets(strength, np.ones(count, np.bool_)),
            options=_bit_sets(strength, is_padding),
            branches=_bit_sets(strength, is_padding),
            picks=np.empty(strength, np.int32),
        )
        self._sets.rows_of[-1], self._sets.counters[ROWS_LEFT] = self._sets.holders[0], count
        tabu_until = np.zeros((count, width), np.int32)
        tabu_until[: len(job.fixed)][job.fixed != FREE] = PINNED
        counters = np.zeros(lazy_search.RELEASED + 1, np.int64)
        counters[lazy_search.BEST_ROWS] = count
        candidates, gain, bound = np.empty((3, _CANDIDATES), np.int64)
        proposal, chosen = np.empty((2, width), np.int16)
        self._state = lazy_search.LazyState(
            rows=np.full((count, width), FREE, np.int16),
            best=rows.copy(),
            fixed_rows=len(job.fixed),
            movable=_bit_sets(1, (tabu_until != PINNED).any(axis=1))[0],
            cell_at=np.argsort(rarest_first),
            column_of=column_of,
            level_of=np.append(levels[rarest_first], FREE).astype(np.int16),
            tabu_until=tabu_until,
            changed_at=np.zeros(count, np.int32),
            witnesses=np.empty((count, width, _WITNESSES, strength), np.int32),
            witness_count=np.zeros((count, width), np.int8),
            unlisted=np.zeros((count, width), np.int32),
            missing=np.empty((2 * _MOST_FOUND, strength), np.int32),
            counters=counters,
            random=random,
            tolerance=_TOLERANCES[stream % len(_TOLERANCES)],
            candidates=candidates,
            gain=gain,
            bound=bound,
            is_proposed=np.empty(_CANDIDATES, np.bool_),
            at_distance=np.empty((strength + 1, LANES), np.uint32),
            target=np.full(width + 1, FREE, np.int16),
            proposal=proposal,
            chosen=chosen,
            changed=np.empty_like(self._sets.options[0]),
        )
        self.finished = False

    @staticmethod
    def memory_needed(job: Job, rows: int) -> int:
        per_cell = 20 + 4 * _WITNESSES * _tuple_width(job)
        return rows * (per_cell * len(job.model.levels) + sum(job.model.levels) // 4 + VECTOR_BITS // 8)

    @staticmethod
    def expect(work: float) -> None:
        lazy_search.advance.expect(PLAIN_SECONDS_PER_WORK * work)

    @property
    def work(self) -> int:
        return int(self._sets.counters[WORK])

    @property
    def work_at_best(self) -> int:
        return int(self._state.counters[lazy_search.WORK_AT_BEST])

    @property
    def row_count(self) -> int:
        return int(self._state.counters[lazy_search.BEST_ROWS])

    def best(self) -> Cells:
        rows: Cells = self._state.best[self._state.best[:, 0] != FREE]
        return rows

    def advance(self, fewest_rows: int, work: int, release: bool = False) -> None:
        data = self._sets, self._state, self._solver
        self.finished = lazy_search.advance(*data, fewest_rows, release, self.work + work)

    def without_unneeded_cells(self, pace: Pace, budget: Budget) -> Cells:
        """Return the starting array with cells freed that no tuple needs, in as many rows as the budget allows."""
        while not self.finished and budget.work_left > 0:
            pace.report("finding free cells")
            before = self.work
            self.advance(0, budget.next_slice(), release=True)
            budget.spend(self.work - before)
        is_entered = self._state.counters[lazy_search.ENTERED] == len(self._state.rows)
        return self._state.rows if is_entered else self._state.best

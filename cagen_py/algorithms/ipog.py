"""Greedy growth (the IPOG family): covers the largest columns fully, then adds one column at a time."""

import math
from random import Random

import numpy as np
from numpy.typing import NDArray

from ..kernels import growth, horizontal, tuple_table, vertical
from ..kernels.jit.vectors import LANES, Ints, Words, empty_vectors
from ..kernels.tuple_table import Probe
from ..model.spec import Group
from ..model.values import FREE, Cells
from ..support import limits
from ..support.progress import Budget, Pace
from .constructions.orthogonal import zero_sum
from .job import Job

ALGORITHMS = ("fipog", "fipog-f", "fipog-f2")

_SLICE = 4 * Budget.SLICE_WORK  # It must outlast any one question to the solver.
_FIRST_SLOTS = 1024  # Rows get their slots anew when these run out, so this has a bearing on the array.


def grow(job: Job, start: Cells, algorithm: str, pace: Pace) -> Cells:
    """Return `start`, with free cells set and rows added until it covers the job."""
    grower = _Grower(job, start, algorithm, pace)
    for group in job.groups:
        grower.cover(group)
    pace.growth_work += int(grower.solver.work[0])
    return grower.rows[: grower.count]


class _Grower:
    def __init__(self, job: Job, start: Cells, algorithm: str, pace: Pace) -> None:
        self.constraints, self.times, self.algorithm, self.pace = job.constraints, job.times, algorithm, pace
        self.ranks = job.ranks()
        random = Random(job.seed)
        self.tie_breaks = [random.random() if job.seed else 0 for _ in job.model.levels]
        self.solver = self.constraints.solver()
        self.rows, self.count = start.copy(), len(start)
        self.slot_capacity = _FIRST_SLOTS

    def cover(self, group: Group) -> None:
        possible = self.constraints.possible_levels()
        order = np.array(sorted(group.columns, key=lambda c: (-self.ranks[c], self.tie_breaks[c])), np.int64)
        seconds = self._plain_seconds(possible[order], group.strength)
        growth.add_columns.expect(seconds)
        horizontal.extend_best_first.expect(seconds)
        first = group.strength - 1
        if self.count == 0:
            self._start_with_product(order[: group.strength])
            first += 1
        if first < len(order):
            # The table packs its lowest positions together, which suits the columns with the fewest levels.
            self._add_columns(self._new_growth(order[::-1].copy(), group.strength, first))

    def _plain_seconds(self, levels: Ints, strength: int) -> float:
        """Guess the time without Numba. It only decides when to compile, and the runtime corrects a low guess."""
        rows = self.count + self.times * math.prod(levels[:strength].tolist())
        if len(levels) > 200 or rows > 1e5:
            return math.inf if len(levels) > strength or self.count else 0
        steps = sum(
            rows
            * (4 + 0.1 * done + 0.1 * math.comb(done, strength - 1))
            * min(1, 1.5 * count / levels[strength - 1])
            for done, count in enumerate(levels.tolist()[strength:], strength)
        )
        factor = (1 if self.algorithm == "fipog" else 8) * (2 if self.constraints.constrained.any() else 1)
        return float(1.8e-5 * (steps + 4 * self.count) * factor)

    def _start_with_product(self, columns: Ints) -> None:
        levels = self.constraints.levels[columns].tolist()
        rows = np.full((math.prod(levels), len(self.constraints.levels)), FREE, np.int16)
        rows[:, columns] = zero_sum(levels, len(levels))
        if self.constraints.constrained[columns].any():
            rows = rows[self.constraints.allows(rows)]
        self.rows = rows if self.times == 1 else np.tile(rows, (self.times, 1))
        self.count = len(self.rows)

    def _add_columns(self, state: growth.Growth) -> None:
        while (outcome := growth.add_columns(state, self.solver, self.rows, _SLICE)) != vertical.DONE:
            self._report(state)
            index = state.row_index
            if outcome == growth.OUT_OF_TABLE:
                summary, planes = state.summary, 1 + state.counter_planes
                state = state._replace(wanted=state.wanted[:0].copy())  # Its memory is needed.
                wanted, probe = _larger_table(summary, planes, state.probe, len(index.columns))
                state = state._replace(wanted=wanted, probe=probe)
            elif outcome == growth.BEST_FIRST:
                self._extend_best_first(state)
            elif outcome == vertical.OUT_OF_SLOTS:
                self.slot_capacity *= 4
                state = state._replace(row_index=self._with_slots(index))
            elif outcome == vertical.OUT_OF_ROWS:
                spare, width = self.count // 2 + self.times + 64, self.rows.shape[1]
                limits.require_memory(
                    2 * (self.count + spare) * (width + 2), f"more than {self.count:,} rows"
                )
                self.rows = np.concatenate([self.rows, np.full((spare, width), FREE, np.int16)])
                full_through = np.concatenate([index.full_through, np.zeros(spare, np.int32)])
                state = state._replace(row_index=index._replace(full_through=full_through))
        self._report(state)
        self.pace.growth_work += int(state.row_index.cursor[vertical.WORK])

    def _report(self, state: growth.Growth) -> None:
        self.count, columns = int(state.row_index.cursor[vertical.ROW_COUNT]), len(state.columns)
        column = min(state.progress[growth.COLUMNS_DONE] + 1, columns)
        self.pace.report(f"growing: parameter {column} of {columns}, {self.count:,} rows")

    def _extend_best_first(self, state: growth.Growth) -> None:
        table, row_cost = (
            growth.table_of(state),
            int(state.summary[tuple_table.ROW_COST]) + growth.WORK_PER_ROW,
        )
        waiting = np.flatnonzero(self.rows[: self.count, table.column] == FREE)
        if not len(waiting):
            return
        estimated = self.count if self.algorithm == "fipog-f2" else 0
        old, chosen = len(table.old_columns), table.packed + table.prefix
        queue = horizontal.Queue(
            row_cost=row_cost,
            heap=waiting,
            sizes=np.array([len(waiting), 0], np.int64),
            priority=np.full(self.count, np.inf),
            extended=np.empty(len(waiting), np.int64),
            estimates=np.empty((estimated, table.level_count)),
            accounted=np.full(self.count, -1, np.int64),
            tuples_in=np.array([float(math.comb(n, chosen)) for n in range(old + 1 if estimated else 0)]),
        )
        work = 1 + Budget.SLICE_WORK * row_cost // (row_cost + self.constraints.worst_work)
        while not horizontal.extend_best_first(
            table, state.probe, state.tally, self.solver, self.rows, queue, work
        ):
            self.pace.growth_work += work
            self._report(state)

    def _new_growth(self, columns: Ints, strength: int, done: int) -> growth.Growth:
        """The arrays whose sizes depend on a column's table start small, and grow when the kernel asks."""
        levels, cells = self.constraints.levels[columns], int(self.constraints.levels.sum())
        positions, probe_levels, reach, rank = np.empty((4, len(columns)), np.int64)
        lane_word, lane_level, gains = np.empty((3, levels.max() + 2 * LANES), np.uint32)
        no_ints, no_words = np.empty(0, np.int64), np.empty(0, np.uint32)
        probe = Probe(
            positions=positions,
            levels=probe_levels,
            hot=no_words.reshape(2, 0),
            blocks=no_ints,
            reach=reach,
            rank=rank,
            first_position=no_ints,
            masks=no_words,
            visits=no_ints.reshape(0, 3),
            extent=np.empty(2, np.int64),
            lane_word=lane_word,
            lane_level=lane_level,
            gains=gains,
        )
        prefix_positions, prefix_levels, tuple_columns, tuple_levels = np.empty((4, strength), np.int64)
        cursor = np.zeros(vertical.LISTED + 1, np.int64)
        cursor[vertical.ROW_COUNT] = self.count
        index = vertical.RowIndex(
            cursor,
            prefix_positions,
            prefix_levels,
            tuple_columns,
            tuple_levels,
            planes=np.empty((3, strength), np.int64),
            times=self.times,
            set_plane=cells,
            barred_plane=cells + len(self.constraints.levels),
            slots=no_ints,
            row_in=no_ints,
            shortlists=no_ints,
            list_sizes=np.empty(strength + 1, np.int64),
            is_indexed=np.empty(len(self.constraints.levels), np.bool_),
            full_through=np.zeros(len(self.rows), np.int32),
        )
        return growth.Growth(
            columns=columns,
            levels=levels,
            in_order=self.algorithm == "fipog",
            progress=np.array([done, 0, 0], np.int64),
            planned_span=np.empty((strength + 1, len(columns))),
            summary=np.empty(tuple_table.SUMMARY_SIZE),
            span=np.empty((strength + 1, len(columns)), np.int64),
            counter_planes=self.times.bit_length() if self.times > 1 else 0,
            wanted=no_words,
            probe=probe,
            tally=horizontal.Tally(np.empty(levels.max(), np.int64), *np.empty((2, 1), np.int64)),
            row_index=self._with_slots(index),
        )

    def _with_slots(self, index: vertical.RowIndex) -> vertical.RowIndex:
        # An odd number keeps the planes from competing for the same lines of the cache.
        words = -(-self.slot_capacity // vertical.SLOTS_PER_WORD) | 1
        planes = index.barred_plane + len(self.solver.clashes)
        limits.require_memory(8 * words * planes, f"{self.count:,} rows")
        index.cursor[vertical.SLOT_COUNT] = vertical.NO_SLOTS_YET
        return index._replace(
            slots=np.empty((planes, words), np.int64),
            row_in=np.empty(self.slot_capacity, np.int64),
            shortlists=np.empty((len(index.list_sizes), words, 2), np.int64),
        )


def _larger_table(
    summary: NDArray[np.float64], planes: int, probe: Probe, strength: int
) -> tuple[Words, Probe]:
    """Return the arrays that a plan needs, with room for the next columns while that costs little."""
    size = 4 * summary[tuple_table.PLANE_WORDS] * planes + 8 * summary[tuple_table.BLOCKS_PER_ROW]
    limits.require_memory(size, f"strength {strength}")
    factor = 16 if size < 1 << 16 else 2 if size < 1 << 26 else 1
    needs = [math.ceil(need) * factor for need in summary.tolist()]
    width = needs[tuple_table.BLOCK_WORDS] // LANES
    return empty_vectors(needs[tuple_table.PLANE_WORDS] // LANES * planes), probe._replace(
        hot=np.zeros((2, needs[tuple_table.HOT_WORDS]), np.uint32),
        blocks=np.empty(needs[tuple_table.BLOCKS_PER_ROW] + len(probe.rank), np.int64),
        first_position=np.empty(width, np.int64),
        masks=empty_vectors(width),
        visits=np.empty((width, 3), np.int64),
    )

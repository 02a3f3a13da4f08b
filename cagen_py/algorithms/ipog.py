"""Greedy growth (the IPOG family): covers the largest columns fully, then adds one column at a time."""

import math
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import horizontal, tuple_table, vertical
from ..kernels.jit.runtime import Kernel
from ..kernels.jit.vectors import LANES, VECTOR_BITS, Ints, empty_vectors
from ..kernels.tuple_table import Probe, TupleTable
from ..model.spec import Group
from ..model.values import FREE, Cells
from ..support import limits
from ..support.progress import Budget, Pace
from .constructions.orthogonal import zero_sum
from .job import Job

ALGORITHMS = ("fipog", "fipog-f", "fipog-f2")

_KERNELS: tuple[Kernel[..., Any], ...] = (
    tuple_table.plan,
    tuple_table.want_all,
    horizontal.extend_in_order,
    horizontal.extend_best_first,
    vertical.cover_the_rest,
)
_VERTICAL_SLICE = 4 * Budget.SLICE_WORK  # It must outlast any one question to the solver.
# Overheads in the units of `Budget`: of a row however few its tuples, and of allocating for a column.
_WORK_PER_ROW = 100
_WORK_PER_COLUMN = 50_000


def grow(job: Job, start: Cells, algorithm: str, pace: Pace) -> Cells:
    """Return `start`, with free cells set and rows added until it covers the job."""
    growth = _Growth(job, start, algorithm, pace)
    for group in job.groups:
        growth.cover(group)
    pace.growth_work += int(growth.solver.work[0])
    return growth.rows[: growth.count]


class _Growth:
    def __init__(self, job: Job, start: Cells, algorithm: str, pace: Pace) -> None:
        self.constraints, self.times, self.algorithm, self.pace = job.constraints, job.times, algorithm, pace
        self.ranks = job.ranks()
        random = Random(job.seed)
        self.tie_breaks = [random.random() if job.seed else 0 for _ in job.model.levels]
        self.solver = self.constraints.solver()
        self.rows, self.count = start.copy(), len(start)
        self.slot_capacity = 2 * VECTOR_BITS
        self.activity = ""

    def cover(self, group: Group) -> None:
        possible = self.constraints.possible_levels()
        order = np.array(sorted(group.columns, key=lambda c: (-self.ranks[c], self.tie_breaks[c])), np.int64)
        seconds = self._plain_seconds(possible[order], group.strength)
        for kernel in _KERNELS:
            kernel.expect(seconds)
        first = group.strength - 1
        if self.count == 0:
            self._start_with_product(order[: group.strength])
            first += 1
        # The table packs its lowest positions together, which suits the columns with the fewest levels.
        backwards = order[::-1].copy()
        levels = self.constraints.levels[backwards]
        for done in range(first, len(order)):
            self.activity = f"parameter {done + 1} of {len(order)}"
            old = slice(len(order) - done, None)
            self._add_column(int(order[done]), backwards[old], levels[old], group.strength)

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

    def _describe(self, _: int = 0) -> str:
        return f"growing: {self.activity}, {self.count:,} rows"

    def _add_column(self, column: int, old_columns: Ints, old_levels: Ints, strength: int) -> None:
        level_count = int(self.constraints.levels[column])
        wanted, probe, summary = _new_table(
            column, level_count, old_columns, old_levels, strength, self.times
        )
        tally = horizontal.Tally(
            uses=np.zeros(level_count, np.int64),
            last_level=np.array([level_count - 1], np.int64),
            still_wanted=np.array([int(summary[tuple_table.TUPLES]) * self.times], np.int64),
        )
        row_cost = int(summary[tuple_table.ROW_COST]) + _WORK_PER_ROW
        worst_row_cost = row_cost + self.constraints.worst_work
        is_free = self.rows[: self.count, column] == FREE
        order = np.argsort(is_free, kind="stable")  # What is set already is counted first.
        in_order = order if self.algorithm == "fipog" else order[: self.count - np.count_nonzero(is_free)]
        for part in self.pace.slices(len(in_order), Budget.SLICE_WORK // worst_row_cost, self._describe):
            horizontal.extend_in_order(wanted, probe, tally, self.solver, self.rows, in_order[part])
        if len(in_order) < len(order):
            queue = self._queue(order[len(in_order) :], wanted, row_cost)
            work = 1 + Budget.SLICE_WORK * row_cost // worst_row_cost
            while not horizontal.extend_best_first(wanted, probe, tally, self.solver, self.rows, queue, work):
                self.pace.growth_work += work
                self.pace.report(self._describe())
        self.pace.growth_work += self.count * row_cost + _WORK_PER_COLUMN
        if tally.still_wanted[0]:
            self._cover_the_rest(wanted, strength)

    def _queue(self, rows: Ints, wanted: TupleTable, row_cost: int) -> horizontal.Queue:
        estimated = self.count if self.algorithm == "fipog-f2" else 0
        old, chosen = len(wanted.old_columns), wanted.packed + wanted.prefix
        return horizontal.Queue(
            row_cost=row_cost,
            heap=rows.copy(),
            sizes=np.array([len(rows), 0], np.int64),
            priority=np.full(self.count, np.inf),
            extended=np.empty(len(rows), np.int64),
            estimates=np.empty((estimated, wanted.level_count)),
            accounted=np.full(self.count, -1, np.int64),
            tuples_in=np.array([float(math.comb(n, chosen)) for n in range(old + 1 if estimated else 0)]),
        )

    def _cover_the_rest(self, wanted: TupleTable, strength: int) -> None:
        cells, columns = int(self.constraints.levels.sum()), len(self.constraints.levels)
        planes = cells + columns + len(self.solver.clashes)
        cursor = np.array([self.count, 0, 0, vertical.NO_SLOTS_YET, 0], np.int64)
        prefix_positions, prefix_levels, tuple_columns, tuple_levels = np.empty((4, strength), np.int64)
        outcome = vertical.OUT_OF_SLOTS
        while outcome != vertical.DONE:
            if outcome == vertical.OUT_OF_SLOTS:
                limits.require_memory(self.slot_capacity * planes / 8, f"{self.count:,} rows")
                cursor[vertical.SLOT_COUNT] = vertical.NO_SLOTS_YET
                index = vertical.RowIndex(
                    cursor,
                    prefix_positions,
                    prefix_levels,
                    tuple_columns,
                    tuple_levels,
                    lanes=np.empty((3, strength), np.int64),
                    times=self.times,
                    free_plane=cells,
                    barred_plane=cells + columns,
                    planes=planes,
                    slots=empty_vectors(self.slot_capacity // VECTOR_BITS * planes),
                    row_in=np.empty(self.slot_capacity, np.int64),
                    candidates=np.empty(LANES, np.uint32),
                )
            outcome = vertical.cover_the_rest(wanted, index, self.solver, self.rows, _VERTICAL_SLICE)
            self.count = int(cursor[vertical.ROW_COUNT])
            self.pace.report(self._describe())
            if outcome == vertical.OUT_OF_SLOTS:
                self.slot_capacity *= 4
            elif outcome == vertical.OUT_OF_ROWS:
                spare = self.count // 2 + self.times + 64
                limits.require_memory(2 * (self.count + spare) * columns, f"more than {self.count:,} rows")
                self.rows = np.pad(self.rows, ((0, spare), (0, 0)), constant_values=FREE)
        self.pace.growth_work += int(cursor[vertical.WORK])


def _new_table(
    column: int, level_count: int, old_columns: Ints, old_levels: Ints, strength: int, times: int
) -> tuple[TupleTable, Probe, NDArray[np.float64]]:
    """Return a table that wants every tuple of the new column, a probe for it, and the summary of its plan."""
    span, summary = np.empty((strength + 1, len(old_columns) + 1)), np.empty(5)
    tuple_table.plan(old_levels, level_count, span, summary)
    packed = int(summary[tuple_table.PACKED])
    counter_planes = times.bit_length() if times > 1 else 0
    size = 4 * span[-1, -1] * (1 + counter_planes) + 8 * summary[tuple_table.BLOCKS_PER_ROW]
    limits.require_memory(size, f"strength {strength}")
    plane_size, width = int(span[-1, -1]), int(span[packed + 1, -1]) // LANES
    wanted = TupleTable(
        column=column,
        level_count=level_count,
        old_columns=old_columns,
        old_levels=old_levels,
        packed=packed,
        prefix=strength - 1 - packed,
        span=span.astype(np.int64),
        counter_planes=counter_planes,
        wanted=empty_vectors(plane_size // LANES * (1 + counter_planes)),
    )
    positions, levels, reach = np.empty((3, len(old_columns) + 1), np.int64)
    lane_word, lane_level, gains = np.empty((3, (level_count // LANES + 2) * LANES), np.uint32)
    probe = Probe(
        positions=positions,
        levels=levels,
        hot=np.zeros((2, int(summary[tuple_table.HOT_WORDS])), np.uint32),
        blocks=np.empty(int(summary[tuple_table.BLOCKS_PER_ROW]) + 1, np.int64),
        reach=reach,
        masks=empty_vectors(width),
        visits=np.empty((width, 3), np.int64),
        extent=np.empty(2, np.int64),
        lane_word=lane_word,
        lane_level=lane_level,
        gains=gains,
    )
    tuple_table.want_all(wanted, probe)
    planes = wanted.wanted.reshape(-1, plane_size)
    for digit in range(counter_planes):
        planes[digit + 1] = planes[0] if times >> digit & 1 else 0
    return wanted, probe, summary

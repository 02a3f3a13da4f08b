"""Drives the local search that removes rows with no count for each tuple."""

import math

import numpy as np

from ...kernels import row_search
from ...kernels.clauses import complete_rows
from ...kernels.jit.vectors import LANES, VECTOR_BITS
from ...kernels.primitives import random_state
from ...kernels.sat import Assignment
from ...model.values import FREE, Cells
from ...support.progress import PLAIN_SECONDS_PER_WORK, Pace
from .layout import Layout

_MOST_MISSING = 1 << 20
_MOST_WEIGHED_BITS = 18
_TACTICS = [
    row_search.Tactics(min_tenure=1, tenure_spread=2, repairs=8, steps_per_weighing=1),
]


def expect(work: float) -> None:
    for kernel in (row_search.advance, row_search.load_rows, complete_rows):
        kernel.expect(PLAIN_SECONDS_PER_WORK * work)


def entry_work(layout: Layout, rows: int) -> float:
    """Estimate the work before a search can take its first step."""
    cells, strength = layout.cell_count, layout.order.strength
    heads = math.comb(cells, strength - 1)
    return rows * (20 * cells + heads * (1 + cells / strength / VECTOR_BITS) / (1 << strength - 1))


def memory_needed(layout: Layout, rows: int) -> int:
    return rows * (5 * layout.cell_count + 3 * len(layout.stands_for) // 2)


def models_of(layout: Layout, rows: Cells, pace: Pace) -> Assignment:
    """Return, for each valid row, values for all the variables of the clauses."""
    clauses = layout.clauses()._replace(columns=np.arange(rows.shape[1]))
    models = np.empty((len(rows), len(clauses.model)), np.int8)
    for part in pace.slices(len(rows), 1):
        complete_rows(clauses, rows[part], models[part], np.zeros(1, np.int64))
    return models


class RowSearch:
    """A search from the models of a sound array, which starts with the job's fixed rows."""

    def __init__(self, layout: Layout, models: Assignment, stream: int) -> None:
        order, count, cells = layout.order, len(models), layout.cell_count
        held = layout.cell_sets(count + 1)
        held[-1] = layout.cell_sets(1, full=True)
        counters = np.zeros(row_search.WORK_AT_BEST + 1, np.int64)
        counters[[row_search.ROWS_LEFT, row_search.BEST_ROWS]] = count
        self._layout, clauses, tuples = layout, layout.clauses(), cells**order.strength
        pinned = layout.cell_sets(len(layout.job.fixed))
        for bits, row in zip(pinned, layout.job.fixed, strict=True):
            columns = np.flatnonzero(row != FREE)
            set_cells = layout.stands_for[clauses.literal[clauses.first_literal[columns] + row[columns]]]
            np.bitwise_or.at(bits, set_cells >> 5, np.uint32(1) << (set_cells & 31).astype(np.uint32))
            bits[0] &= ~np.uint32(1)
        self._state = row_search.RowSearch(
            models=models.copy(),
            best=models.copy(),
            in_best=np.ones(count, np.bool_),
            held=held,
            holders=np.zeros((cells, -(-count // 32)), np.uint32),
            pinned=pinned,
            loss=np.zeros((cells, count), np.int32),
            missing=np.empty((min(_MOST_MISSING, tuples), 4), np.int32),
            weighed=np.zeros((1 << min(_MOST_WEIGHED_BITS, tuples.bit_length()), 4), np.int32),
            tabu_until=np.zeros(count, np.int64),
            counters=counters,
            tactics=_TACTICS[stream % len(_TACTICS)],
            cost=np.empty(count, np.int64),
            flips=np.empty(len(clauses.model), np.int32),
            among=np.empty(-(-count // 32), np.uint32),
            bits=np.empty(2 * LANES, np.uint32),
        )
        random = random_state(layout.job.seed, stream)
        sat = clauses.sat._replace(price_row=layout.stands_for, prices=self._state.loss, random=random)
        self._clauses = clauses._replace(sat=sat)
        for part in Pace().slices(count):
            row_search.load_rows(order, self._state, np.arange(part.start, part.stop))
        self.finished = False

    @property
    def work(self) -> int:
        return int(self._state.counters[row_search.WORK_DONE])

    @property
    def work_at_best(self) -> int:
        return int(self._state.counters[row_search.WORK_AT_BEST])

    @property
    def row_count(self) -> int:
        return int(self._state.counters[row_search.BEST_ROWS])

    def best_models(self) -> Assignment:
        models: Assignment = self._state.best[self._state.in_best]
        return models

    def best(self) -> Cells:
        return self._layout.job.constraints.rows_of(self.best_models())

    def advance(self, fewest_rows: int, work: int) -> None:
        data = self._layout.order, self._state, self._clauses
        self.finished = row_search.advance(*data, fewest_rows, self.work + work)

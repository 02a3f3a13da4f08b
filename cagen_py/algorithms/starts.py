"""Proposes sound arrays for the local search to start from: greedy ones, and constructions made to fit."""

from collections.abc import Callable, Iterator

import numpy as np

from ..kernels.primitives import random_below, random_state
from ..model.values import FREE, Cells
from ..support.progress import Budget, Pace
from .constructions import CONSTRUCTIONS, Kind
from .constructions.target import Target
from .fill import without_offending_cells
from .ipog import grow
from .job import Job

# Little is left of a construction after repair if the rules reject most rows. A rough estimate will do.
_LEAST_VALID_SHARE = 0.25
_SAMPLE_ROWS = 32


class Starts:
    """Constructions are made for the strongest group, its columns sorted by falling level count."""

    def __init__(self, job: Job, pace: Pace) -> None:
        self._job, self._pace = job, pace
        possible = job.constraints.possible_levels().tolist()
        self._strength = job.groups[0].strength
        self._columns = sorted(job.groups[0].columns, key=lambda column: -possible[column])
        self._levels = [possible[column] for column in self._columns]

    def greedy(self, algorithm: str) -> Cells:
        return grow(self._job, self._job.fixed, algorithm, self._pace)

    def constructed(
        self, kind: Kind, rows_to_beat: float, budget: Budget, can_grow: Callable[[], bool] = lambda: True
    ) -> Iterator[Cells]:
        """Yield, on demand, what the constructions of this kind propose, made to cover the whole job."""
        target = Target(self._levels, self._strength, rows_to_beat / self._job.times, budget)
        for its_kind, propose in CONSTRUCTIONS:
            for symbols in propose(target) if its_kind is kind else ():
                if self._needs_no_growth(symbols, kind):
                    rows = self._as_levels(symbols)
                    yield rows if kind is Kind.OPTIMAL else self._with_tuples(rows)
                elif can_grow():
                    yield self._completed(self._as_levels(symbols))

    def suit_constructions(self) -> bool:
        constraints, random = self._job.constraints, random_state(0)
        sample = np.full((_SAMPLE_ROWS, len(constraints.levels)), FREE, np.int16)
        for column in np.flatnonzero(constraints.constrained).tolist():
            levels = constraints.levels_by_freedom(column)
            sample[:, column] = [levels[random_below(random, len(levels))] for _ in sample]
        return bool(constraints.allows(sample).mean() >= _LEAST_VALID_SHARE)

    def _needs_no_growth(self, symbols: Cells, kind: Kind) -> bool:
        job = self._job
        if kind is Kind.SEARCH or job.constraints.constrained.any() or len(job.groups) > 1 or len(job.fixed):
            return False
        return kind is Kind.OPTIMAL or (
            symbols.shape[1] >= len(self._levels) and symbols.max() + 1 >= self._levels[0]
        )

    def _as_levels(self, symbols: Cells) -> Cells:
        """A symbol that its column has no level for leaves the cell free."""
        job, constraints = self._job, self._job.constraints
        rows = np.full((job.times, len(symbols), len(job.model.levels)), FREE, np.int16)
        symbol_count = int(symbols.max()) + 1
        for place, column in enumerate(self._columns[: symbols.shape[1]]):
            usable = constraints.levels_by_freedom(column)[:symbol_count]
            levels = np.full(symbol_count + 1, FREE, np.int16)  # The last is for free cells.
            for copy in range(job.times):  # Copies are shifted, so that they repeat no row needlessly.
                levels[: len(usable)] = np.roll(usable, copy if place >= self._strength else 0)
                rows[copy, :, column] = levels[symbols[:, place]]
        return rows.reshape(-1, rows.shape[2])

    def _completed(self, rows: Cells) -> Cells:
        """Free the cells that break rules, and let greedy growth add what is missing."""
        job = self._job
        if job.constraints.constrained.any():
            rows = without_offending_cells(job, rows)
        return grow(job, np.concatenate([job.fixed, self._with_tuples(rows)]), "fipog", self._pace)

    def _with_tuples(self, rows: Cells) -> Cells:
        useful: Cells = rows[(rows != FREE).sum(axis=1) >= self._strength]
        return useful

"""Proposes sound arrays for the local search to start from: greedy ones, and constructions made to fit."""

from collections.abc import Iterator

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

    def constructed(self, kind: Kind, rows_to_beat: float, budget: Budget) -> Iterator[Cells]:
        """Yield, on demand, what the constructions of this kind propose, made to cover the whole job."""
        target = Target(self._levels, self._strength, rows_to_beat / self._job.times, budget)
        for its_kind, propose in CONSTRUCTIONS:
            for symbols in propose(target) if its_kind is kind else ():
                yield self._made_to_fit(symbols, covers_all=kind is Kind.OPTIMAL)

    def suit_constructions(self) -> bool:
        constraints, random = self._job.constraints, random_state(0)
        sample = np.full((_SAMPLE_ROWS, len(constraints.levels)), FREE, np.int16)
        for column in np.flatnonzero(constraints.constrained).tolist():
            levels = constraints.levels_by_freedom(column)
            sample[:, column] = [levels[random_below(random, len(levels))] for _ in sample]
        return bool(constraints.allows(sample).mean() >= _LEAST_VALID_SHARE)

    def _made_to_fit(self, symbols: Cells, covers_all: bool) -> Cells:
        """Turn symbols into levels, free the cells that do not fit, and let greedy growth add what is missing."""
        job, constraints = self._job, self._job.constraints
        rows = np.full((job.times, len(symbols), len(job.model.levels)), FREE, np.int16)
        symbol_count = int(symbols.max()) + 1
        for place, column in enumerate(self._columns[: symbols.shape[1]]):
            usable = constraints.levels_by_freedom(column)[:symbol_count]
            levels = np.full(symbol_count, FREE, np.int16)
            for copy in range(job.times):  # Copies are shifted, so that they repeat no row needlessly.
                levels[: len(usable)] = np.roll(usable, copy if place >= self._strength else 0)
                rows[copy, :, column] = levels[symbols[:, place]]
        start = rows.reshape(-1, rows.shape[2])
        if constraints.constrained.any():
            start = without_offending_cells(job, start)
        elif covers_all and len(job.groups) == 1 and not len(job.fixed):
            return start
        start = start[(start != FREE).sum(axis=1) >= self._strength]
        return grow(job, np.concatenate([job.fixed, start]), "fipog", self._pace)

"""Proposes sound arrays for the local search to start from: greedy ones, and constructions made to fit."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from ..kernels.jit.vectors import Cells, random_below, random_state
from ..model.values import FREE
from ..support.progress import Allowance, Pace
from .constructions.binary_pairs import binary_pairs
from .constructions.families import arc, arc_size, expand, pair_family, rows_of_family, triple_family
from .constructions.family_search import search_families
from .constructions.fields import is_prime_power
from .constructions.orthogonal import optimal_array
from .fill import without_offending_cells
from .ipog import grow
from .job import Job

# A construction that is somewhat larger than the greedy array may still shrink further.
SLACK = 1.15
_SAMPLE_ROWS = 32


class Starts:
    """Constructions are made for the strongest group, its columns sorted by falling level count."""

    def __init__(self, job: Job, pace: Pace) -> None:
        self._job, self._pace = job, pace
        possible = job.model.rulebook.possible_levels().tolist()
        self._strength = job.groups[0].strength
        self._columns = sorted(job.groups[0].columns, key=lambda column: -possible[column])
        self._levels = [possible[column] for column in self._columns]

    def greedy(self, algorithm: str) -> Cells:
        return grow(self._job, self._job.fixed, algorithm, self._pace)

    def by_formula(self) -> Cells | None:
        """Return an array that is optimal unless rules, groups, seeds or lambda call for more rows."""
        rows = optimal_array(self._levels, self._strength)
        return None if rows is None else self._made_to_fit(rows, covers_all=True)

    def suit_constructions(self) -> bool:
        """Little is left of a construction after repair if the rules reject most rows."""
        rulebook, random = self._job.model.rulebook, random_state(0)
        sample = np.full((_SAMPLE_ROWS, len(rulebook.levels)), FREE, np.int16)
        for column in np.flatnonzero(rulebook.constrained).tolist():
            levels = rulebook.levels_by_freedom(column)
            sample[:, column] = [levels[random_below(random, len(levels))] for _ in sample]
        return bool(rulebook.allows(sample).mean() >= 0.25)

    def from_fields(self, rows_to_beat: int) -> Iterator[Cells]:
        """Yield arrays from formulas over nearby fields, with levels fused or added as needed."""
        strength, most_rows = self._strength, rows_to_beat * SLACK / self._job.times
        for order, columns in self._field_sizes(most_rows):
            families = [arc(order, strength)[None, :columns]]
            if columns > arc_size(order, strength):
                if strength == 2:
                    families.append(pair_family(order, columns))
                elif strength == 3 and rows_of_family(order, 3, 2, 0) < most_rows:
                    families.append(triple_family(order)[:, :columns])
            for points in families:
                if rows_of_family(order, strength, len(points), 1) < most_rows:
                    yield self._from_family(points, order)
        if strength == 2 and self._levels[0] <= 3:
            yield self._made_to_fit(binary_pairs(len(self._levels)))

    def from_family_search(self, rows_to_beat: int, allowance: Allowance) -> Iterator[Cells]:
        most_rows = rows_to_beat / self._job.times
        sizes = [
            (order, columns)
            for order, columns in self._field_sizes(most_rows)
            if order >= self._levels[self._strength - 1] and columns > arc_size(order, self._strength)
        ]
        for order, columns in sizes[:1] if self._strength > 2 else ():
            for points in search_families(order, columns, self._strength, most_rows, allowance):
                yield self._from_family(points, order)

    def _field_sizes(self, most_rows: float) -> Iterator[tuple[int, int]]:
        """Yield fields worth trying, each with how many columns it should serve."""
        levels, strength = self._levels, self._strength
        orders = {next(filter(is_prime_power, count(max(2, levels[i])))) for i in (0, strength - 1)}
        orders |= {next(filter(is_prime_power, range(levels[strength - 1] - 1, 1, -1)), 2)}
        for order in sorted(orders):
            if (
                1 < strength < len(levels)
                and math.prod(levels[:strength]) / 2.5 < order**strength < most_rows
            ):
                large = sum(level_count >= min(order, levels[strength]) for level_count in levels)
                for columns in sorted({large, len(levels)}, reverse=True):
                    yield order, columns

    def _from_family(self, points: Cells, order: int) -> Cells:
        # Reversed, so that fusing down drops the level of the constant first row, and with it the row.
        return self._made_to_fit(order - 1 - expand(points, order))

    def _made_to_fit(self, symbols: Cells, covers_all: bool = False) -> Cells:
        """Turn symbols into levels, free the cells that do not fit, and let greedy growth add what is missing."""
        job, rulebook = self._job, self._job.model.rulebook
        rows = np.full((job.times, len(symbols), len(job.model.levels)), FREE, np.int16)
        symbol_count = int(symbols.max()) + 1
        for place, column in enumerate(self._columns[: symbols.shape[1]]):
            usable = rulebook.levels_by_freedom(column)[:symbol_count]
            levels = np.full(symbol_count, FREE, np.int16)
            for copy in range(job.times):  # Copies are shifted, so that they repeat no row needlessly.
                levels[: len(usable)] = np.roll(usable, copy if place >= self._strength else 0)
                rows[copy, :, column] = levels[symbols[:, place]]
        start = rows.reshape(-1, rows.shape[2])
        if rulebook.constrained.any():
            start = without_offending_cells(job, start)
        elif covers_all and len(job.groups) == 1 and not len(job.fixed):
            return start
        start = start[(start != FREE).sum(axis=1) >= self._strength]
        return grow(job, np.concatenate([job.fixed, start]), "fipog", self._pace)

"""Spends work on raising the lower bound: first on a clique, and under a time limit on proofs that go beyond it.

A proof shows that some pairs do not fit into as many rows as the bound. The clique's pairs get a row each. While
the solver finds such rows, the hardest pairs that those miss are added (Fekete, Keldenich, Krupke and Perk, 2025).
"""

from contextlib import suppress
from random import Random

import numpy as np

from ..model.spec import Cell
from ..model.values import Cells
from ..support.errors import InputError
from ..support.progress import Budget
from .clique import HeldCells, find_clique, held_cells, least_work, shared_rows
from .job import Job

# Past these a proof is hopeless: the cells of the array, and the rows that the clique leaves open.
_MOST_PROOF_CELLS = 100_000
_MOST_OPEN_ROWS = 8
_WORTH_COMPILING = 2 * 10**9  # The solver, for a model that would not need it otherwise.
_LEAST_ADDED, _MOST_CONSIDERED = 8, 5000  # Pairs at a time.


class BoundSearch:
    def __init__(self, job: Job, bound: int) -> None:
        self._job, self.bound, self._random = job, bound, Random(0)
        self._clique: list[list[Cell]] = []
        self._hard_pairs: list[list[Cell]] = []
        holds_every_pair = any(len(g.columns) == len(job.model.levels) and g.strength > 1 for g in job.groups)
        self.applies = holds_every_pair and bool(job.constraints.constrained.any())

    def advance(self, rows: Cells, budget: Budget) -> None:
        """Work with a sound array, at most until the bound is its size."""
        job, strength = self._job, self._job.groups[0].strength
        if not self.applies or self.bound >= len(rows) or budget.work_left < least_work(rows):
            return
        proves = budget.deadline and (strength, job.times) == (2, 1) and rows.size <= _MOST_PROOF_CELLS
        proves = proves and (job.constraints.on_clauses or budget.work_left > _WORTH_COMPILING)
        cells, share = held_cells(job, rows, budget), budget.share(0.4 if proves else 1)
        clique = find_clique(cells.holders, strength, len(rows) // job.times, share, self._random)
        if len(clique) > len(self._clique):
            self._clique, self.bound = cells.named(clique), max(self.bound, job.times * len(clique))
        if proves:
            with suppress(InputError):  # Too hard, or too large as clauses.
                self._prove(cells, len(rows), budget)

    def _prove(self, cells: HeldCells, enough: int, budget: Budget) -> None:
        if self.bound >= enough or len(cells.column) ** 2 * 30 > budget.work_left:
            return
        allowed = shared_rows(cells.holders, cells.holders) > 0
        clashes = np.count_nonzero(~allowed, axis=1)
        while self.bound < min(enough, len(self._clique) + _MOST_OPEN_ROWS):
            rows = self._job.constraints.rows_holding(self._clique, self._hard_pairs, self.bound, budget)
            if rows is None:
                self.bound += 1
                continue
            held = (rows[:, cells.column] == cells.level).astype(np.float32)
            missing = np.argwhere(np.triu(allowed & (held.T @ held == 0)))
            if not len(missing):
                return
            hardness = clashes[missing].sum(axis=1) + np.random.default_rng(0).random(len(missing))
            missing = missing[np.argsort(-hardness)[:_MOST_CONSIDERED]]
            budget.spend(5 * allowed.size + 100 * len(hardness))
            for _ in range(_LEAST_ADDED + len(self._hard_pairs) // 8):  # No two share a cell, for variety.
                self._hard_pairs += cells.named(missing[:1])
                missing = missing[~np.isin(missing, missing[:1]).any(axis=1)]

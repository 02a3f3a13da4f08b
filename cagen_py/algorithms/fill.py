"""Settles an array's free cells: fills them evenly, or keeps those for which any value would do."""

from __future__ import annotations

import numpy as np

from ..kernels.fill import Balance, copy_what_fits, fill_rows, reopen_cells
from ..kernels.jit.vectors import Cells, random_state
from ..model.values import FREE
from ..support.progress import Pace
from .job import Job


def filled(job: Job, rows: Cells) -> Cells:
    rulebook = job.model.rulebook
    is_free = rows == FREE
    if not is_free.any():
        return rows
    fill_rows.expect(_plain_seconds(job, is_free))
    uses = np.zeros(int(rulebook.levels.sum()))
    for column, (first, count) in enumerate(zip(rulebook.first_cell, rulebook.levels, strict=True)):
        uses[first : first + count] = np.bincount(rows[:, column] + 1, minlength=count + 1)[1:]
    load_per_use = np.ones(len(uses))
    for (column, level), weight in job.model.weights.items():
        load_per_use[rulebook.first_cell[column] + level] = 1 / weight
    load = (uses + 1) * load_per_use
    for column, level in rulebook.impossible:
        load[rulebook.first_cell[column] + level] = np.inf
    balance = Balance(
        load,
        load_per_use,
        least_load=np.zeros(len(rulebook.levels)),
        refused=np.zeros(rulebook.levels.max() + 1, np.int64),
        random=random_state(job.seed),
    )
    full, rules = rows.copy(), rulebook.for_kernels()
    for part in Pace().slices(len(full), 16):
        fill_rows(balance, rules, full[part])
    return full


def with_safe_free_cells(job: Job, rows: Cells) -> Cells:
    """Fill only as many free cells as it takes for every choice of the others to meet the rules."""
    if not job.model.rulebook.constrained.any():
        return rows
    is_free, rules = rows == FREE, job.model.rulebook.for_kernels()
    settled = filled(job, rows)
    reopen_cells.expect(_plain_seconds(job, is_free))
    for part in Pace().slices(len(settled), 16):
        reopen_cells(rules, settled[part], is_free[part])
    return settled


def without_offending_cells(job: Job, rows: Cells) -> Cells:
    """Free cells until every row can meet the rules."""
    broken = np.flatnonzero(~job.model.rulebook.allows(rows))
    sources, rules = rows[broken], job.model.rulebook.for_kernels()
    mended = np.full_like(sources, FREE)
    copy_what_fits.expect(_plain_seconds(job, sources != FREE))
    for part in Pace().slices(len(sources), 16):
        copy_what_fits(rules, sources[part], mended[part])
    rows = rows.copy()
    rows[broken] = mended
    return rows


def _plain_seconds(job: Job, is_free: np.ndarray) -> float:
    per_free_cell = 8 + 2 * int(job.model.rulebook.constrained.sum())
    return 1e-6 * (is_free.size + per_free_cell * int(np.count_nonzero(is_free)))

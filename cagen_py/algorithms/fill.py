"""Settles an array's free cells: fills them evenly, or keeps those for which any value would do."""

import numpy as np

from ..kernels.fill import Balance, copy_what_fits, fill_rows, reopen_cells
from ..kernels.jit.vectors import Ints
from ..kernels.primitives import random_state
from ..model.values import FREE, Cells
from ..support.progress import Pace
from .job import Job

_FIRST_SLICE = 16  # Rows. Rules can make one slow, so slices start small.
_CELLS_AT_ONCE = 1 << 20  # Their numbers take 8 MB.


def cell_uses(job: Job, rows: Cells) -> Ints:
    """Return how many rows hold each cell, as the solver numbers them."""
    uses, step = np.zeros(job.constraints.levels.sum(), np.int64), 1 + _CELLS_AT_ONCE // rows.shape[1]
    for r in range(0, len(rows), step):
        part = rows[r : r + step]
        uses += np.bincount((part + job.constraints.first_cell)[part != FREE], minlength=len(uses))
    return uses


def filled(job: Job, rows: Cells) -> Cells:
    constraints = job.constraints
    is_free = rows == FREE
    if not is_free.any():
        return rows
    fill_rows.expect(_plain_seconds(job, is_free))
    uses = cell_uses(job, rows)
    load_per_use = np.ones(len(uses))
    for (column, level), weight in job.model.weights.items():
        load_per_use[constraints.first_cell[column] + level] = 1 / weight
    load = (uses + 1) * load_per_use
    for column, level in constraints.impossible:
        load[constraints.first_cell[column] + level] = np.inf
    balance = Balance(
        load,
        load_per_use,
        least_load=np.zeros(len(constraints.levels)),
        refused=np.zeros(constraints.levels.max(), np.bool_),
        random=random_state(job.seed),
    )
    full, solver = rows.copy(), constraints.solver()
    for part in Pace().slices(len(full), _FIRST_SLICE):
        fill_rows(balance, solver, full[part])
    return full


def with_safe_free_cells(job: Job, rows: Cells) -> Cells:
    """Fill only as many free cells as it takes for every choice of the others to meet the rules."""
    if not job.constraints.constrained.any():
        return rows
    is_free, solver = rows == FREE, job.constraints.solver()
    settled = filled(job, rows)
    reopen_cells.expect(_plain_seconds(job, is_free))
    for part in Pace().slices(len(settled), _FIRST_SLICE):
        reopen_cells(solver, settled[part], is_free[part])
    return settled


def without_offending_cells(job: Job, rows: Cells) -> Cells:
    """Free cells until every row can meet the rules."""
    broken = np.flatnonzero(~job.constraints.allows(rows))
    sources, solver = rows[broken], job.constraints.solver()
    mended = np.full_like(sources, FREE)
    copy_what_fits.expect(_plain_seconds(job, sources != FREE))
    for part in Pace().slices(len(sources), _FIRST_SLICE):
        copy_what_fits(solver, sources[part], mended[part])
    rows = rows.copy()
    rows[broken] = mended
    return rows


def _plain_seconds(job: Job, is_free: np.ndarray) -> float:
    """Guess the time without Numba: a free cell may have to be checked against every constrained column."""
    per_free_cell = 8 + 2 * int(job.constraints.constrained.sum())
    return 1e-6 * (is_free.size + per_free_cell * int(np.count_nonzero(is_free)))

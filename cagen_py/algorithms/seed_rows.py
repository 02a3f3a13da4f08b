"""The rows that an array starts with: those to extend, and the model's seeds."""

import numpy as np

from ..constraints.compiled import Constraints
from ..model.spec import ModelSpec
from ..model.values import FREE, Cells
from ..suites.python_rows import matching_rows
from ..support.errors import InputError


def _appended(model: ModelSpec, given: Cells) -> Cells:
    seeds = np.array([seed.levels for seed in model.seeds], np.int16).reshape(-1, len(model.levels))
    return np.concatenate([given, seeds])


def with_seed_rows(model: ModelSpec, constraints: Constraints, given: Cells) -> Cells:
    """Return the given rows, then each seed that no other row already matches."""
    rows = model.checked_levels(_appended(model, given))
    if not (valid := constraints.allows(rows)).all():
        r = int(valid.argmin())
        place = f"row {r + 1} of the rows to extend" if r < len(given) else model.seeds[r - len(given)].place
        rules = constraints.broken_by(rows[r].tolist())
        raise InputError(f"{place} ({model.describe(enumerate(rows[r].tolist())):.200}) breaks {rules}")
    keep = np.ones(len(rows), np.bool_)
    for r in reversed(range(len(given), len(rows))):  # Of equal seeds, the first stays.
        keep[r] = False
        keep[r] = not (matching_rows(rows, rows[r].tolist()) & keep).any()
    return rows[keep]


def distinct_rows(model: ModelSpec, given: Cells) -> Cells:
    """Return the given rows, then seeds that can share a row neither with those nor with each other."""
    rows = _appended(model, given)
    keep = np.arange(len(rows)) < len(given)
    for r in range(len(given), len(rows)):
        differs = ((rows[:r] != rows[r]) & (rows[:r] != FREE) & (rows[r] != FREE)).any(axis=1)
        keep[r] = differs[keep[:r]].all()
    return rows[keep]

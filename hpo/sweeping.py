"""`hpo sweep`: evaluate every row of one covering array."""

from __future__ import annotations

import os
from typing import Any

from cagen_py import InputError

from .conclusion import Summary, conclude
from .data.sources import Data
from .effects import estimate_effects
from .learners import builtin
from .presets import PAPER
from .space_readers import SpaceSource, load_space
from .study import Options, Study, digest


def sweep(
    model: str,
    data: Data | None = None,
    target: str | None = None,
    *,
    strength: int | None = None,
    array: str | os.PathLike[str] | None = None,
    cells: str = "auto",
    grid: bool = False,
    runs: int = 1,
    space: SpaceSource | None = None,
    **options: Any,
) -> Summary:
    """Evaluate a covering array, an array file or the full grid, and return what `--json` prints."""
    builtin(model)
    chosen = Options(data, target, **options)
    if (strength is not None) + (array is not None) + grid > 1:
        raise InputError("--t, --array and --grid each choose the rows; give only one")
    searched = load_space(PAPER[model] if space is None else space)
    if array is not None:
        rows = searched.read_array(array, chosen.seed, cells)
        strategy, strength = "array", searched.strength_of(rows)
    elif grid:
        rows, strategy, strength = searched.grid(), "grid", len(searched.names)
    else:
        strength = min((searched.strength or 2) if strength is None else strength, len(searched.names))
        rows, strategy = searched.array(strength, chosen.seed), f"t={strength}"
    candidates = searched.candidates(rows, runs, chosen.seed)

    study = Study(model, chosen)
    candidates = study.spelled(candidates)
    values = {one.name: [v for level in one.levels for v in level.probes(3)] for one in searched.parameters}
    study.learner.check_size(values, len(study.splits.train), study.classes)
    if array is not None and strength < min(2, len(searched.names)):
        study.note(f"{array} does not cover every pair of this space's levels.")
    settings = {"strategy": strategy, "runs": runs, "space": digest([one.params for one in candidates])}
    with study.open("sweep", settings) as evaluator:
        trials = evaluator.evaluate(candidates, strategy)
        details: Summary = {"strategy": strategy, "strength": strength, "rows": len(rows), "runs": runs}
        details |= {"grid_size": searched.grid_size, **estimate_effects(searched, trials)}
        return conclude(study, evaluator, trials, details)

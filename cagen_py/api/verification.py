"""Checks an array against a model: its coverage, its rules and its seed rows."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ..model.spec import Parameters, checked_count
from ..suites.array_reader import read_array
from ..suites.coverage import EXAMPLES, find_gaps
from ..suites.python_rows import Rows, as_levels, matching_rows
from ..suites.suite import Suite
from ..support import limits
from ..support.errors import InputError, option
from ..support.progress import Pace, Progress
from .model import Model, as_model
from .submodels import setup_gaps
lazy from ..suites.without_model import implied_model

_COLUMNS_SHOWN = 30


@dataclass(frozen=True)
class Report:
    """What `verify` found. It is true if the array is sound. Rows that break a rule cover nothing."""

    rows: int
    strength: int
    required: int  # Tuples that some valid row could hold.
    missing_count: int
    missing: list[dict[str, Any]]  # The first few.
    invalid_count: int
    invalid: list[tuple[int, str]]  # The first few, as row number (from 1) and the rules broken.
    absent_seeds: list[str]
    _missing_text: list[str]
    parameters: dict[str, int] | None = None  # With no model: each column's number of values.

    @property
    def ok(self) -> bool:
        """Whether no tuple or seed row is missing, and no row breaks a rule."""
        return not (self.missing_count or self.invalid_count or self.absent_seeds)

    @property
    def coverage(self) -> float:
        """The share of the required tuples that the rows hold."""
        return 1 - self.missing_count / self.required

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        found = {name: value for name, value in vars(self).items() if name[0] != "_" and value is not None}
        covered = self.required - self.missing_count
        return {"ok": self.ok, "coverage": self.coverage, "covered": covered, **found}

    def __str__(self) -> str:
        covered = self.required - self.missing_count
        lines = [
            f"{'OK' if self.ok else 'FAILED'}: {self.rows:,} rows cover {covered:,} of {self.required:,} "
            f"tuples at strength {self.strength} ({percent(self.coverage)})"
        ]
        if self.parameters is not None:
            columns = [f"{name} ({count:,})" for name, count in self.parameters.items()]
            more = f" and {len(columns) - _COLUMNS_SHOWN:,} more" if len(columns) > _COLUMNS_SHOWN else ""
            lines.append(
                f"with no model, so no rules; values by column: {', '.join(columns[:_COLUMNS_SHOWN])}{more}"
            )
        for count, kind, examples in (
            (self.missing_count, "missing tuples", [f"missing: {text}" for text in self._missing_text]),
            (self.invalid_count, "invalid rows", [f"row {r} breaks {why}" for r, why in self.invalid]),
        ):
            lines += examples
            if count > len(examples):
                lines.append(f"... and {count - len(examples):,} more {kind}")
        lines += [f"no row matches {place}" for place in self.absent_seeds]
        return "\n  ".join(lines)


def percent(share: float) -> str:
    """Round down, so that 100% means all."""
    return f"{math.floor(share * 10_000) / 100:g}%"


def verify(
    model: Model | Parameters | Rows | str | os.PathLike[str],
    rows: Rows | Suite | str | os.PathLike[str] | None = None,
    strength: int | None = None,
    *,
    lambda_: int = 1,
    ignore: Iterable[str] = (),
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Check that `rows` hold every tuple that the rules allow `lambda_` times, and break no rule.

    `rows` is a file, a `CoveringArray`, a `Suite`, a NumPy array of level indices, a data frame, or rows of values
    as dicts or lists. Tuples that no valid row could hold are not demanded, even if no single rule names them. A
    free cell covers nothing, and its row is valid if some value makes it so. A tuple in two overlapping groups is
    counted in each.

    `verify(suite)`, with a file or rows but no model, takes each column for a parameter and its cells for the
    values. `ignore` then names columns that are no parameters, and `encoding` is the file's. A column of ids, in
    which no two rows agree, is left out with a warning. Empty cells and `*` are free. Nothing is known of rules,
    so a tuple that cannot occur counts as missing.
    """
    if rows is None:
        implied, cells = implied_model(model, ignore, encoding)
        report = _verify(as_model(implied), cells, strength, lambda_, progress)
        return replace(report, parameters=dict(zip(implied.names, implied.levels, strict=True)))
    if ignore:
        raise InputError(
            f"{option('ignore')} is for a suite with no model, which would say what the parameters are"
        )
    known = as_model(cast("Model | Parameters", model))
    if isinstance(rows, str | os.PathLike):
        rows = read_array(rows, known, encoding=encoding)
    return _verify(known, rows, strength, lambda_, progress)


def _verify(
    model: Model, rows: Rows | Suite, strength: int | None, lambda_: int, progress: Progress | None
) -> Report:
    strength = model.strength_for(strength)
    times = checked_count("lambda", lambda_, limits.MAX_LAMBDA)
    cells, pace = as_levels(rows, model), Pace(progress)
    valid, groups = model.allows(cells), model.requirements(strength)

    gaps = find_gaps(model.compiled_rules, groups, cells[valid], times, pace)
    missing_count, examples = gaps.missing, gaps.examples
    for positive in model.stages()[:-1]:
        # Add the tuples that only rows with a negative value hold.
        masked = find_gaps(positive, groups, cells[positive.allows(cells)], times, pace)
        missing_count += masked.missing - find_gaps(positive, groups, cells[valid], times, pace).missing
        examples += [example for example in masked.examples if example not in examples]
    if model.submodels:
        linking = setup_gaps(model, strength, cells[valid], times, pace)
        gaps = gaps._replace(required=gaps.required + linking.required)
        missing_count += linking.missing
        examples += [example for example in linking.examples if example not in examples]
    examples = examples[:EXAMPLES]
    broken = np.flatnonzero(~valid).tolist()
    return Report(
        rows=len(cells),
        strength=strength,
        required=gaps.required,
        missing_count=missing_count,
        missing=[{model.names[c]: model.values[c][v] for c, v in example} for example in examples],
        invalid_count=len(broken),
        invalid=[(r + 1, model.compiled_rules.broken_by(cells[r].tolist())) for r in broken[:EXAMPLES]],
        absent_seeds=[seed.place for seed in model.seeds if not matching_rows(cells, seed.levels).any()],
        _missing_text=[model.describe(example) for example in examples],
    )

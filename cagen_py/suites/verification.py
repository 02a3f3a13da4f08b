"""Checks an array against a model: its coverage, its rules and its seed rows."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ..api.model import Model, as_model
from ..constraints.stages import stages
from ..kernels import audit
from ..kernels.jit.vectors import LANES, VECTOR_BITS, Cells, empty_vectors
from ..model.spec import Cell, Group, Parameters, checked_count
from ..model.tuple_counts import checked_tuple_count, count_choices
from ..support import limits
from ..support.progress import Pace, Progress
from .python_rows import Rows, as_levels, matching_rows

_EXAMPLES = 10
_MOST_ROW_BYTES = 1 << 28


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

    @property
    def ok(self) -> bool:
        return not (self.missing_count or self.invalid_count or self.absent_seeds)

    @property
    def coverage(self) -> float:
        return 1 - self.missing_count / self.required

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        found = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return {
            "ok": self.ok,
            "coverage": self.coverage,
            "covered": self.required - self.missing_count,
            **found,
        }

    def __str__(self) -> str:
        covered = self.required - self.missing_count
        lines = [
            f"{'OK' if self.ok else 'FAILED'}: {self.rows:,} rows cover {covered:,} of {self.required:,} "
            f"tuples at strength {self.strength} ({percent(self.coverage)})"
        ]
        lines += _first(
            self.missing_count, (f"missing: {text}" for text in self._missing_text), "missing tuples"
        )
        lines += _first(
            self.invalid_count, (f"row {r} breaks {why}" for r, why in self.invalid), "invalid rows"
        )
        lines += [f"no row matches {place}" for place in self.absent_seeds]
        return "\n  ".join(lines)


class _Gaps(NamedTuple):
    required: int
    missing: int
    examples: list[list[Cell]]


def percent(share: float) -> str:
    """Round down, so that 100% means all."""
    return f"{math.floor(share * 10_000) / 100:g}%"


def _first(count: int, examples: Iterable[str], kind: str) -> list[str]:
    lines = list(examples)
    return [*lines, f"... and {count - len(lines):,} more {kind}"] if count > len(lines) else lines


def verify(
    model: Model | Parameters,
    rows: Rows,
    strength: int | None = None,
    *,
    lambda_: int = 1,
    progress: Progress | None = None,
) -> Report:
    """Check that `rows` hold every tuple that the rules allow `lambda_` times, and break no rule.

    `rows` is a CoveringArray, a NumPy array of level indices, a data frame, or rows of values as dicts or
    lists. A free cell covers nothing.
    """
    model = as_model(model)
    strength = model.strength_for(strength)
    times = checked_count("lambda", lambda_, limits.MAX_LAMBDA)
    cells, pace = as_levels(rows, model), Pace(progress)
    valid, groups = model.allows(cells), model.requirements(strength)

    def audit_of(stage: Model, usable: Cells) -> _Gaps:
        if len(usable) > 2000:  # Out of their sorted order, rows fill the buckets sooner.
            usable = usable[np.random.default_rng(0).permutation(len(usable))]
        audits = [_audit(stage, group, usable, times, pace) for group in groups]
        examples = [example for one in audits for example in one.examples]
        return _Gaps(sum(one.required for one in audits), sum(one.missing for one in audits), examples)

    required, missing_count, examples = audit_of(model, cells[valid])
    for positive in stages(model)[:-1]:
        # Add the tuples that only rows with a negative value hold.
        masked = audit_of(positive, cells[positive.allows(cells)])
        missing_count += masked.missing - audit_of(positive, cells[valid]).missing
        examples += [example for example in masked.examples if example not in examples]
    examples = examples[:_EXAMPLES]
    broken = np.flatnonzero(~valid).tolist()
    return Report(
        rows=len(cells),
        strength=strength,
        required=required,
        missing_count=missing_count,
        missing=[{model.names[c]: model.values[c][v] for c, v in example} for example in examples],
        invalid_count=len(broken),
        invalid=[
            (r + 1, "; ".join(map(str, model.rulebook.broken_by(cells[r].tolist()))))
            for r in broken[:_EXAMPLES]
        ],
        absent_seeds=[seed.place for seed in model.seeds if not matching_rows(cells, seed.levels).any()],
        _missing_text=[model.describe(example) for example in examples],
    )


def _audit(model: Model, group: Group, cells: Cells, times: int, pace: Pace) -> _Gaps:
    columns = sorted(group.columns, key=lambda column: -model.levels[column])  # Small tails pack densely.
    levels = [model.levels[column] for column in columns]
    tuples = checked_tuple_count(levels, group.strength)
    tail_size, work = _choose_tail_size(levels, group.strength, len(cells), times)
    head_size = group.strength - tail_size
    bucket_count = math.prod(sorted(levels, reverse=True)[:head_size])
    vectors = -(-count_choices(levels[head_size:], tail_size) // VECTOR_BITS)
    limits.require_memory(
        64 * (vectors * len(cells) + bucket_count * times), f"checking strength {group.strength}"
    )
    for kernel in (audit.encode_rows, audit.audit_heads):
        kernel.expect(1.5e-6 * (work + tuples))

    tails = np.array(list(combinations(range(head_size, len(levels)), tail_size))[::-1], np.int64)
    tail_start = np.append(0, np.cumsum(np.array(levels)[tails].prod(axis=1)))
    first_columns = tails[:, 0] if tail_size else np.array([len(levels)])
    row_bits = empty_vectors(len(cells) * vectors).reshape(vectors, len(cells) * LANES)
    row_bits[:] = 0
    example_columns, example_levels = np.empty((2, _EXAMPLES + 1, group.strength), np.int64)
    state = audit.Audit(
        times=times,
        columns=np.array(columns, np.int64),
        levels=np.array(levels, np.int64),
        by_column=np.ascontiguousarray(cells.T[columns]),
        tails=tails,
        tail_start=tail_start,
        first_tail=np.searchsorted(tail_start, np.arange(vectors) * VECTOR_BITS, side="right") - 1,
        bits_from=tail_start[np.searchsorted(-first_columns, -np.arange(len(levels) + 1), side="right")],
        row_bits=row_bits,
        head=np.arange(head_size, dtype=np.int64),
        keys=np.zeros((head_size + 1, len(cells)), np.int32),
        buckets=empty_vectors((bucket_count + 1) * times),
        unused=np.empty(LANES, np.uint32),
        counters=np.zeros(4, np.int64),
        example_columns=example_columns,
        example_levels=example_levels,
    )
    for part in pace.slices(len(cells), 10_000_000 // len(tails)):
        audit.encode_rows(state, part.start, part.stop)
    heads, rules = math.comb(len(levels) - tail_size, head_size), model.rulebook.for_kernels()
    for part in pace.slices(heads, 1, lambda done: f"verifying: {done / heads:.0%}"):
        audit.audit_heads(state, rules, part.stop - part.start)
    examples = [
        sorted(zip(example_columns[i].tolist(), example_levels[i].tolist(), strict=True))
        for i in range(state.counters[audit.EXAMPLES])
    ]
    return _Gaps(tuples - int(state.counters[audit.EXCLUDED]), int(state.counters[audit.MISSING]), examples)


def _choose_tail_size(levels: list[int], strength: int, rows: int, times: int) -> tuple[int, float]:
    """Longer tails mean fewer heads but sparser bits. Return the cheapest size, and its work."""
    options = []
    for size in range(min(strength, 4) + 1):
        tails, heads = (
            math.comb(len(levels) - strength + size, size),
            math.comb(len(levels) - size, strength - size),
        )
        bits = count_choices(levels[strength - size :], size)
        if size < 2 or (rows * bits / 8 <= _MOST_ROW_BYTES and tails < 1e6):
            vectors = heads + math.comb(len(levels), strength) * bits / tails / VECTOR_BITS
            buckets = count_choices(levels, strength - size) / math.comb(len(levels), strength - size)
            options.append((rows * tails * (1 + size) + (rows + buckets) * (heads + vectors * times), size))
    work, size = min(options)
    return size, work

"""Counts the tuples that rows cover, and finds those that they lack."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..constraints.compiled import Constraints
from ..kernels import audit
from ..kernels.jit.vectors import LANES, VECTOR_BITS, empty_vectors
from ..model.spec import Cell, Group
from ..model.tuple_counts import checked_tuple_count, count_choices
from ..model.values import Cells
from ..support import limits
from ..support.progress import Budget, Pace

EXAMPLES = 10  # Of each kind of fault: enough to show a pattern, and few enough to read.
_FEW_ROWS = 2000  # So many are read in a few batches, whatever their order.
_PLAIN_SECONDS_PER_WORK = 1.5e-6
# Bounds on the memory that long tails take: for the rows' bits, and for the list of tails.
_MOST_ROW_BYTES = 1 << 28
_MOST_TAILS = 1_000_000


class Gaps(NamedTuple):
    required: int  # Tuples that some valid row could hold.
    missing: int
    examples: list[list[Cell]]


def find_gaps(constraints: Constraints, groups: list[Group], cells: Cells, times: int, pace: Pace) -> Gaps:
    if len(cells) > _FEW_ROWS:  # Out of their sorted order, rows fill the buckets sooner.
        cells = cells[np.random.default_rng(0).permutation(len(cells))]
    audits = [_audit(constraints, group, cells, times, pace) for group in groups]
    examples = [example for one in audits for example in one.examples]
    return Gaps(sum(one.required for one in audits), sum(one.missing for one in audits), examples)


def _audit(constraints: Constraints, group: Group, cells: Cells, times: int, pace: Pace) -> Gaps:
    columns = sorted(
        group.columns, key=lambda column: -constraints.levels[column]
    )  # Small tails pack densely.
    levels = constraints.levels[columns].tolist()
    tuples = checked_tuple_count(levels, group.strength)
    tail_size, work = _choose_tail_size(levels, group.strength, len(cells), times)
    head_size = group.strength - tail_size
    bucket_count = math.prod(sorted(levels, reverse=True)[:head_size])
    vectors = -(-count_choices(levels[head_size:], tail_size) // VECTOR_BITS)
    limits.require_memory(
        64 * (vectors * len(cells) + bucket_count * times), f"checking strength {group.strength}"
    )
    for kernel in (audit.encode_rows, audit.audit_heads):
        kernel.expect(_PLAIN_SECONDS_PER_WORK * (work + tuples))

    tails = np.array(list(combinations(range(head_size, len(levels)), tail_size))[::-1], np.int64)
    tail_start = np.append(0, np.cumsum(np.array(levels)[tails].prod(axis=1)))
    first_columns = tails[:, 0] if tail_size else np.array([len(levels)])
    row_bits = empty_vectors(len(cells) * vectors).reshape(vectors, len(cells) * LANES)
    row_bits[:] = 0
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
        examples=np.empty((EXAMPLES, 2, group.strength), np.int64),
        at_hand=np.empty((2, group.strength), np.int64),
        gaps=np.empty(LANES, np.uint32),
    )
    for part in pace.slices(len(cells), Budget.SLICE_WORK // len(tails)):
        audit.encode_rows(state, part.start, part.stop)
    heads, solver = math.comb(len(levels) - tail_size, head_size), constraints.solver()
    for part in pace.slices(heads, 1, lambda done: f"verifying: {done / heads:.0%}"):
        audit.audit_heads(state, solver, part.stop - part.start)
    found = state.examples[: state.counters[audit.EXAMPLES]].tolist()
    examples = [sorted(zip(*example, strict=True)) for example in found]
    return Gaps(tuples - int(state.counters[audit.EXCLUDED]), int(state.counters[audit.MISSING]), examples)


def _choose_tail_size(levels: list[int], strength: int, rows: int, times: int) -> tuple[int, float]:
    """Longer tails mean fewer heads but sparser bits. Return the cheapest size, and its work."""
    options = []
    for size in range(min(strength, 4) + 1):
        tails = math.comb(len(levels) - strength + size, size)
        heads = math.comb(len(levels) - size, strength - size)
        bits = count_choices(levels[strength - size :], size)
        if size < 2 or (rows * bits / 8 <= _MOST_ROW_BYTES and tails < _MOST_TAILS):
            vectors = heads + math.comb(len(levels), strength) * bits / tails / VECTOR_BITS
            buckets = count_choices(levels, strength - size) / math.comb(len(levels), strength - size)
            options.append((rows * tails * (1 + size) + (rows + buckets) * (heads + vectors * times), size))
    work, size = min(options)
    return size, work

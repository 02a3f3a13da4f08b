"""Counts the tuples that an array covers. It shares no coverage logic with the generator, which it checks.

It follows no paper. A set of t columns is split into a head and a tail of higher ones. Every row becomes a bit
string of all the tail tuples that it holds, with the tails that start at the highest columns first. Then, for
one head and 512 bits at a time, rows are ORed into the bucket of their head tuple, until the buckets are full
or the rows run out. A bucket has one vector for "held at least once", another for "twice", and so on.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE, Cells
from .constraints import Solver, is_possible
from .jit.runtime import Kernel, helper
from .jit.vectors import (
    LANES,
    VECTOR_BITS,
    Ints,
    Words,
    any_bit,
    bit_counts,
    lane_sum,
    load,
    lowest_bit,
    store,
    wide,
)
from .primitives import set_bit

# Items of `Audit.counters`.
MISSING, EXCLUDED, EXAMPLES, FIRST_STALE_KEY = range(4)
_LEAST_BATCH = 512  # Rows between looks at the buckets. Batches grow, so looking stays a small part.


class Audit(NamedTuple):
    times: int
    columns: Ints  # The group's columns in the model.
    levels: Ints
    by_column: Cells
    tails: Ints  # Each tail's columns.
    tail_start: Ints  # Each tail's first bit.
    first_tail: Ints  # For each vector.
    bits_from: Ints  # For each column, how many bits belong to the tails that start there or higher.
    row_bits: Words  # By vector, then row.
    head: Ints
    keys: NDArray[np.int32]  # Each row's tuple in the first 0, 1, .. columns of the head; negative if free.
    buckets: Words
    unused: Words  # The bits of the vector at hand that belong to no tail of the head.
    counters: Ints
    examples: Ints  # The first missing tuples, each as its columns and its levels.
    # Scratch space.
    at_hand: Ints  # A tuple in the same form.
    gaps: Words


@Kernel
def encode_rows(audit: Audit, start: int, stop: int) -> None:
    for r in range(start, stop):
        for tail in range(len(audit.tails)):
            number, is_set = 0, True
            for i in range(audit.tails.shape[1]):
                level = audit.by_column[audit.tails[tail, i], r]
                number = number * audit.levels[audit.tails[tail, i]] + level
                is_set &= level != FREE
            if is_set:
                vector, bit = divmod(audit.tail_start[tail] + number, VECTOR_BITS)
                set_bit(audit.row_bits[vector], r * VECTOR_BITS + bit)


@helper
def _extend_keys(audit: Audit, i: int, start: int, stop: int) -> None:
    shorter, keys = audit.keys[i, start:stop], audit.keys[i + 1, start:stop]
    cells, level_count = audit.by_column[audit.head[i], start:stop], np.int32(audit.levels[audit.head[i]])
    for r in range(len(keys)):
        keys[r] = shorter[r] * level_count + cells[r] if (shorter[r] | cells[r]) >= 0 else -1


@helper
def _gather(audit: Audit, vector: int, start: int, stop: int) -> None:
    buckets, size = audit.buckets, audit.times * LANES
    keys, bits = audit.keys[len(audit.head), start:stop], audit.row_bits[vector, start * LANES :]
    for r in range(len(keys)):
        bucket = (wide(keys[r]) + 1) * size  # Bucket 0 takes the rows with a free cell in the head.
        held, at = load(bits, r * LANES), bucket + size - LANES
        while at > bucket:
            store(buckets, at, load(buckets, at) | (load(buckets, at - LANES) & held))
            at -= LANES
        store(buckets, at, load(buckets, at) | held)


@helper
def _gaps(audit: Audit, key: int) -> Words:
    return ~load(audit.buckets, ((key + 2) * audit.times - 1) * LANES)


@helper
def _judge_gaps(audit: Audit, solver: Solver, key: int, vector: int, final: bool) -> bool:
    """Sort one bucket's unset bits into tuples that are missing and tuples that the rules exclude.

    Unless `final`, more rows are to come: then count nothing, and return False, if any tuple is missing.
    """
    columns, levels, counters = audit.at_hand[0], audit.at_hand[1], audit.counters
    head_size, gaps = len(audit.head), _gaps(audit, key)
    if len(solver.clashes) == 0 and counters[EXAMPLES] == len(audit.examples):
        counters[MISSING] += lane_sum(bit_counts(gaps)) * final
        return final
    for i in range(head_size - 1, -1, -1):
        columns[i] = audit.columns[audit.head[i]]
        key, levels[i] = divmod(key, audit.levels[audit.head[i]])
    if not is_possible(solver, columns, levels, head_size):
        counters[EXCLUDED] += lane_sum(bit_counts(gaps))
        return True
    store(audit.gaps, 0, gaps)
    tail, excluded = audit.first_tail[vector], 0
    for word in range(LANES):
        bits = wide(audit.gaps[word])
        while bits:
            bit = vector * VECTOR_BITS + 32 * word + lowest_bit(bits)
            bits &= bits - 1
            while audit.tail_start[tail + 1] <= bit:
                tail += 1
            number = bit - audit.tail_start[tail]
            for i in range(audit.tails.shape[1] - 1, -1, -1):
                columns[head_size + i] = audit.columns[audit.tails[tail, i]]
                number, levels[head_size + i] = divmod(number, audit.levels[audit.tails[tail, i]])
            if not is_possible(solver, columns, levels, len(columns)):
                excluded += 1
                continue
            if not final:
                return False
            counters[MISSING] += 1
            if counters[EXAMPLES] < len(audit.examples):
                for i in range(len(columns)):
                    audit.examples[counters[EXAMPLES], 0, i] = columns[i]
                    audit.examples[counters[EXAMPLES], 1, i] = levels[i]
                counters[EXAMPLES] += 1
    counters[EXCLUDED] += excluded
    return True


@helper
def _audit_head(audit: Audit, solver: Solver) -> None:
    head, rows = audit.head, audit.keys.shape[1]
    for i in range(audit.counters[FIRST_STALE_KEY], len(head) - 1):
        _extend_keys(audit, i, 0, rows)
    bucket_count, keyed = 1, 0 if len(head) else rows
    for column in head:
        bucket_count *= audit.levels[column]
    bit_count = audit.bits_from[head[-1] + 1 if len(head) else 0]
    for vector in range((bit_count + VECTOR_BITS - 1) // VECTOR_BITS):
        for word in range(LANES):
            used = min(max(bit_count - vector * VECTOR_BITS - 32 * word, 0), 32)
            audit.unused[word] = (0xFFFFFFFF << used) & 0xFFFFFFFF
        for at in range(0, (bucket_count + 1) * audit.times * LANES, LANES):
            store(audit.buckets, at, load(audit.unused, 0))
        settled, start = 0, 0
        while settled < bucket_count:
            stop = min(rows, start + _LEAST_BATCH + start // 4)
            if keyed < stop:
                _extend_keys(audit, len(head) - 1, keyed, stop)
                keyed = stop
            _gather(audit, vector, start, stop)
            start = stop
            while settled < bucket_count and (
                not any_bit(_gaps(audit, settled))
                or _judge_gaps(audit, solver, settled, vector, stop == rows)
            ):
                settled += 1


@Kernel
def audit_heads(audit: Audit, solver: Solver, count: int) -> None:
    """Check the next `count` heads, in lexicographic order."""
    head = audit.head
    for _ in range(count):
        _audit_head(audit, solver)
        i = len(head) - 1
        while i >= 0 and head[i] == len(audit.levels) - audit.tails.shape[1] - len(head) + i:
            i -= 1
        if i < 0:
            return
        head[i] += 1
        for later in range(i + 1, len(head)):
            head[later] = head[later - 1] + 1
        audit.counters[FIRST_STALE_KEY] = i

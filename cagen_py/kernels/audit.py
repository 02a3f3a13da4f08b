"""Counts the tuples that an array covers. It shares no coverage logic with the generator, which it checks.

Each set of t columns is split into a head and a tail of higher columns. Every row is first turned into a bit
vector of all the tail tuples that it holds, with the tails that start at the highest columns first. Then, for
one head at a time, rows are ORed into the bucket of their head tuple. A bucket has one such vector for "held at
least once", another for "twice", and so on.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..values import FREE
from .lanes import LANES, VECTOR_BITS, Cells, Ints, Words, any_bit, load, lowest_bit, set_bit, splat, store
from .rules import Rules, is_possible
from .runtime import Kernel, helper

# Items of `Audit.counters`.
MISSING, EXCLUDED, EXAMPLES, FIRST_STALE_KEY = range(4)


class Audit(NamedTuple):
    times: int
    columns: Ints  # The group's columns in the model.
    levels: Ints
    by_column: Cells
    tails: Ints  # Each tail's columns.
    tail_start: Ints  # Each tail's first bit.
    bits_from: Ints  # For each column, how many bits belong to the tails that start there or higher.
    row_bits: Words
    head: Ints
    keys: NDArray[np.int32]  # Each row's tuple in the first 0, 1, .. columns of the head; negative if free.
    buckets: Words
    counters: Ints
    example_columns: Ints  # Of the first missing tuples. The last line is scratch space.
    example_levels: Ints


@Kernel
def encode_rows(audit: Audit, start: int, stop: int) -> None:
    for r in range(start, stop):
        bits = audit.row_bits[r]
        for tail in range(len(audit.tails)):
            number, is_set = 0, True
            for i in range(audit.tails.shape[1]):
                level = audit.by_column[audit.tails[tail, i], r]
                number = number * audit.levels[audit.tails[tail, i]] + level
                is_set &= level != FREE
            if is_set:
                set_bit(bits, audit.tail_start[tail] + number)


@helper
def _gather(audit: Audit, width: int, bucket_count: int) -> None:
    buckets, size = audit.buckets, width * audit.times
    for at in range(0, (bucket_count + 1) * size, LANES):
        store(buckets, at, splat(0))
    keys = audit.keys[len(audit.head)]
    for r in range(len(keys)):
        bucket = (
            max(np.int64(keys[r]), -1) + 1
        ) * size  # Bucket 0 takes the rows with a free cell in the head.
        bits = audit.row_bits[r]
        for lane in range(0, width, LANES):
            held = load(bits, lane)
            at = bucket + lane + size - width
            while at >= bucket + width:
                store(buckets, at, load(buckets, at) | (load(buckets, at - width) & held))
                at -= width
            store(buckets, at, load(buckets, at) | held)


@helper
def _judge_gaps(audit: Audit, rules: Rules, key: int, at: int, bit_count: int) -> None:
    """Sort one bucket's unset bits into tuples that are missing and tuples that the rules exclude."""
    columns, levels, counters = audit.example_columns[-1], audit.example_levels[-1], audit.counters
    head_size, tail = len(audit.head), 0
    for i in range(head_size - 1, -1, -1):
        columns[i] = audit.columns[audit.head[i]]
        key, levels[i] = divmod(key, audit.levels[audit.head[i]])
    if not is_possible(rules, columns, levels, head_size):
        counters[EXCLUDED] += bit_count
        return
    for word in range((bit_count + 31) >> 5):
        gaps = ~np.int64(audit.buckets[at + word]) & ((1 << min(bit_count - 32 * word, 32)) - 1)
        while gaps:
            bit = 32 * word + lowest_bit(gaps)
            gaps &= gaps - 1
            if len(rules.clashes) == 0 and counters[EXAMPLES] == len(audit.example_columns) - 1:
                counters[MISSING] += 1
                continue
            while audit.tail_start[tail + 1] <= bit:
                tail += 1
            number = bit - audit.tail_start[tail]
            for i in range(audit.tails.shape[1] - 1, -1, -1):
                columns[head_size + i] = audit.columns[audit.tails[tail, i]]
                number, levels[head_size + i] = divmod(number, audit.levels[audit.tails[tail, i]])
            if not is_possible(rules, columns, levels, len(columns)):
                counters[EXCLUDED] += 1
                continue
            counters[MISSING] += 1
            if counters[EXAMPLES] < len(audit.example_columns) - 1:
                for i in range(len(columns)):
                    audit.example_columns[counters[EXAMPLES], i] = columns[i]
                    audit.example_levels[counters[EXAMPLES], i] = levels[i]
                counters[EXAMPLES] += 1


@Kernel
def audit_heads(audit: Audit, rules: Rules, count: int) -> None:
    """Check the next `count` heads, in lexicographic order."""
    head = audit.head
    for _ in range(count):
        for i in range(audit.counters[FIRST_STALE_KEY], len(head)):
            shorter, keys, cells = audit.keys[i], audit.keys[i + 1], audit.by_column[head[i]]
            level_count = np.int32(audit.levels[head[i]])
            for r in range(len(keys)):
                keys[r] = shorter[r] * level_count + cells[r] if (shorter[r] | cells[r]) >= 0 else -1
        bucket_count = 1
        for column in head:
            bucket_count *= audit.levels[column]
        bit_count = audit.bits_from[head[-1] + 1 if len(head) else 0]
        width = (bit_count + VECTOR_BITS - 1) // VECTOR_BITS * LANES
        _gather(audit, width, bucket_count)
        for key in range(bucket_count):
            at = (key + 2) * width * audit.times - width
            gaps, lane = splat(0), 0
            while (lane + LANES) * 32 <= bit_count:
                gaps, lane = gaps | ~load(audit.buckets, at + lane), lane + LANES
            has_gaps = any_bit(gaps)
            for word in range(lane, (bit_count + 31) >> 5):
                has_gaps |= (
                    ~np.int64(audit.buckets[at + word]) & ((1 << min(bit_count - 32 * word, 32)) - 1) != 0
                )
            if has_gaps:
                _judge_gaps(audit, rules, key, at, bit_count)

        i = len(head) - 1
        while i >= 0 and head[i] == len(audit.levels) - audit.tails.shape[1] - len(head) + i:
            i -= 1
        if i < 0:
            return
        head[i] += 1
        for later in range(i + 1, len(head)):
            head[later] = head[later - 1] + 1
        audit.counters[FIRST_STALE_KEY] = i

"""The tuples that a new column still has to cover, one bit each, laid out so that a row reads 512 at a time.

One bit for each tuple is from FIPOG: Kleine and Simos, "An Efficient Design and Implementation of the
In-Parameter-Order Algorithm", 2018. The layout for vectors is our own.

A tuple is a level of the new column and t-1 cells of old columns. Sorted by position, its `packed` lowest
cells choose a bit, and the rest (its prefix) choose a block:

    block:    | word 0: level 0, level 1, .. level v-1 | word 1: level 0, .. | .. padding to whole vectors |
    hot:      | word 0                                 | word 1              | ..

`hot` has a bit for each choice of `packed` cells that the row holds. So a level's gain is the bit count of
`block & hot` in its lanes, summed over the row's prefixes, and covering is `block &= ~hot` in those lanes.
Free cells are simply absent from both. Packing more cells means fewer blocks but sparser words; `plan` picks
whatever reads the fewest vectors.

Bits and blocks are numbered alike. `span[j, m]` is the room taken by all choices of j cells below position m,
and a choice's number is the sum, over its j-th cell (m, level), of `span[j, m] + level * span[j - 1, m]`.
Row `packed + 1` of `span` repeats row `packed` in another unit: lanes of a block, not bits. Higher rows follow.

To cover each tuple several times, further planes of the same shape hold the count still needed, in binary.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.values import FREE, Cells
from .jit.runtime import Kernel, helper
from .jit.vectors import (
    LANES,
    Ints,
    Words,
    any_bit,
    bit_counts,
    load,
    permute,
    splat,
    store,
    where_equal,
    wide,
)
from .primitives import set_bit

# Items of the summary that `plan` writes.
PACKED, ROW_COST, BLOCKS_PER_ROW, HOT_WORDS, TUPLES = range(5)
# Items of `Probe.extent`: where the row's blocks start in `blocks`, and how many masks it has.
FIRST_BLOCK, MASK_COUNT = range(2)


class TupleTable(NamedTuple):
    column: int
    level_count: int
    old_columns: Ints
    old_levels: Ints
    packed: int
    prefix: int  # The number of cells in a prefix.
    span: Ints
    counter_planes: int
    wanted: Words


class Probe(NamedTuple):
    """One row, in the form that the table is read with."""

    positions: Ints  # Of the row's set cells.
    levels: Ints
    hot: Words  # Two buffers, used in turn.
    blocks: Ints  # Where the row's blocks start, widest first, after the shorter prefixes that led to them.
    reach: Ints  # How many blocks start with each set cell or a higher one.
    masks: Words  # `hot`, spread over the lanes of a block, without the vectors that are all zero.
    visits: Ints  # For each mask: its place in a block, its first lane's level, and how many blocks are that wide.
    extent: Ints
    lane_word: Words  # i // level_count
    lane_level: Words  # i % level_count
    gains: Words


@helper
def _lay_out(levels: Ints, level_count: int, packed: int, span: NDArray[np.float64], whole: bool) -> None:
    """Fill `span`. Unless `whole`, count only the blocks that one row reads."""
    depth, count = len(span) - 2, len(levels)
    for m in range(count + 1):
        span[0, m] = 1.0
    for j in range(1, depth + 2):
        rank = j if j <= packed else j - 1
        for m in range(count + 1):
            if j == packed + 1:
                span[j, m] = np.ceil(np.ceil(span[packed, m] / 32) * level_count / LANES) * LANES
            elif m == 0:
                span[j, m] = 0.0
            else:
                copies = levels[m - 1] if whole or j <= packed else 1
                leaves_room = m <= count - depth + rank
                span[j, m] = span[j, m - 1] + (copies * span[j - 1, m - 1] if leaves_room else 0.0)


@Kernel
def plan(levels: Ints, level_count: int, span: NDArray[np.float64], summary: NDArray[np.float64]) -> None:
    """Choose the cheapest layout. Floats let the driver refuse a table that would overflow integers."""
    depth, count = len(span) - 2, len(levels)
    summary[ROW_COST] = np.inf
    for packed in range(min(1, depth), depth + 1):
        _lay_out(levels, level_count, packed, span, False)
        blocks, listed = 1.0, 1.0
        for j in range(1, depth - packed + 1):
            blocks = blocks * (count - depth + j) / j
            listed += blocks
        reads, width = span[depth + 1, count] / LANES, span[packed + 1, count] / LANES
        # In the units of `Budget`: reading vectors, listing blocks, making masks, and packing cells.
        cost = 2 * reads + 0.5 * listed + 12 * width + (6 if packed > 1 else 0) * packed * count
        if cost < summary[ROW_COST]:
            summary[PACKED], summary[ROW_COST], summary[BLOCKS_PER_ROW] = packed, cost, listed
    summary[TUPLES] = span[depth, count] * level_count
    _lay_out(levels, level_count, int(summary[PACKED]), span, True)
    summary[HOT_WORDS] = span[int(summary[PACKED]), count] / 32 + 2 * LANES + 2


@helper
def first_prefix(table: TupleTable, positions: Ints, levels: Ints) -> None:
    for i in range(table.prefix):
        positions[i], levels[i] = table.packed + i, 0
    positions[table.prefix] = len(table.old_columns)


@helper
def next_prefix(table: TupleTable, positions: Ints, levels: Ints) -> bool:
    """Step to the prefix of the next block in memory. Return False after the last."""
    for i in range(table.prefix):
        levels[i] += 1
        if levels[i] < table.old_levels[positions[i]]:
            return True
        levels[i] = 0
        positions[i] += 1
        if positions[i] < positions[i + 1]:
            return True
        positions[i] = table.packed + i
    return False


@Kernel
def want_all(table: TupleTable, probe: Probe) -> None:
    """Set the bit of every tuple in the first plane, and set up the probe's lanes."""
    for i in range(len(probe.lane_word)):
        probe.lane_word[i], probe.lane_level[i] = i // table.level_count, i % table.level_count
    first_prefix(table, probe.positions, probe.levels)
    at, more, model_position, model_at = 0, True, -1, 0
    while more:
        position = probe.positions[0]
        width = table.span[table.packed + 1, position]
        if position == model_position:
            for lane in range(0, width, LANES):
                store(table.wanted, at + lane, load(table.wanted, model_at + lane))
        else:
            model_position, model_at = position, at
            bits, level = table.span[table.packed, position], 0
            for lane in range(width):
                table.wanted[at + lane] = (1 << min(max(bits, 0), 32)) - 1
                level += 1
                if level == table.level_count:
                    bits, level = bits - 32, 0
        at += width
        more = next_prefix(table, probe.positions, probe.levels)


@helper
def _pack_cells(table: TupleTable, probe: Probe, count: int) -> None:
    """Build the hot bits for one cell, then two, and so on: each is shifted copies of the one before."""
    span, last = table.span, len(table.old_columns)
    for j in range(min(1, table.packed), table.packed + 1):
        shorter, hot = probe.hot[(j + 1) & 1], probe.hot[j & 1]
        for word in range(0, (span[j, last] >> 5) + LANES + 1, LANES):
            store(hot, word, splat(0))
        if j == 0:
            hot[0] = 1
        for i in range(count if j > 0 else 0):
            m = probe.positions[i]
            if span[j, m + 1] == span[j, m]:
                continue
            if j == 1:
                set_bit(hot, span[1, m] + probe.levels[i])
                continue
            length = span[j - 1, m]
            start = span[j, m] + probe.levels[i] * length
            for word in range((length + 31) >> 5):
                bits = (shorter[word] & ((1 << min(length - 32 * word, 32)) - 1)) << (start & 31)
                hot[(start >> 5) + word] |= bits & 0xFFFFFFFF
                hot[(start >> 5) + word + 1] |= bits >> 32


@helper
def aim(table: TupleTable, probe: Probe, row: Cells) -> None:
    """Set the probe to a row."""
    span, blocks, reach = table.span, probe.blocks, probe.reach
    count = 0
    for m in range(len(table.old_columns)):
        probe.positions[count], probe.levels[count] = m, row[table.old_columns[m]]
        count += row[table.old_columns[m]] != FREE
    probe.positions[count] = len(table.old_columns)

    blocks[0], parents, start, end = 0, 0, 0, 1
    for i in range(count + 1):
        reach[i] = 1
    for j in range(table.packed + table.prefix + 1, table.packed + 1, -1):
        parents, start = start, end
        higher, reach[count] = reach[count], 0
        for i in range(count - 1, -1, -1):
            if i >= j - 2:
                m = probe.positions[i]
                offset = span[j, m] + probe.levels[i] * span[j - 1, m]
                source, target = blocks[parents : parents + higher], blocks[end : end + higher]
                for b in range(len(source)):
                    target[b] = source[b] + offset
                end += higher
            higher, reach[i] = reach[i], end - start

    _pack_cells(table, probe, count)
    hot = probe.hot[table.packed & 1]
    i, word, phase, lane, masks = 0, 0, 0, 0, 0
    while lane < span[table.packed + 1, -1]:
        if table.level_count > 2 * LANES and hot[word] == 0 and table.level_count - phase >= LANES:
            skipped = (table.level_count - phase) // LANES * LANES
            lane, phase = lane + skipped, phase + skipped
        else:
            while i < count and span[table.packed + 1, probe.positions[i]] <= lane:
                i += 1
            mask = permute(load(hot, word), load(probe.lane_word, phase))
            store(probe.masks, masks * LANES, mask)
            probe.visits[masks, 0], probe.visits[masks, 1], probe.visits[masks, 2] = lane, phase, reach[i]
            masks += any_bit(mask)
            lane, phase = lane + LANES, phase + LANES
        word, phase = word + wide(probe.lane_word[phase]), wide(probe.lane_level[phase])
    probe.extent[FIRST_BLOCK], probe.extent[MASK_COUNT] = start, masks


@helper
def count_gains(table: TupleTable, probe: Probe) -> None:
    """Leave in `probe.gains` how many wanted tuples each level would cover in the probed row."""
    gains, start = probe.gains, probe.extent[FIRST_BLOCK]
    for lane in range(0, len(gains), LANES):
        store(gains, lane, splat(0))
    for m in range(probe.extent[MASK_COUNT]):
        lane, phase = probe.visits[m, 0], probe.visits[m, 1]
        mask, total = load(probe.masks, m * LANES), splat(0)
        for block in probe.blocks[start : start + probe.visits[m, 2]]:
            total = total + bit_counts(load(table.wanted, block + lane) & mask)
        store(gains, phase, load(gains, phase) + total)
    for lane in range(table.level_count, table.level_count + LANES):
        gains[probe.lane_level[lane]] += gains[lane]


@helper
def cover(table: TupleTable, probe: Probe, level: int) -> None:
    """Record that the probed row holds `level` in the new column."""
    wanted, start, plane_size = table.wanted, probe.extent[FIRST_BLOCK], table.span[-1, -1]
    for m in range(probe.extent[MASK_COUNT]):
        lane, phase = probe.visits[m, 0], probe.visits[m, 1]
        mask = load(probe.masks, m * LANES) & where_equal(load(probe.lane_level, phase), splat(level))
        if not any_bit(mask):
            continue
        blocks = probe.blocks[start : start + probe.visits[m, 2]]
        if table.counter_planes == 0:
            for block in blocks:
                store(wanted, block + lane, load(wanted, block + lane) & ~mask)
            continue
        for block in blocks:
            at = block + lane
            borrow, still_wanted = load(wanted, at) & mask, splat(0)
            for plane in range(1, table.counter_planes + 1):
                digit = load(wanted, at + plane * plane_size) ^ borrow
                store(wanted, at + plane * plane_size, digit)
                borrow, still_wanted = borrow & digit, still_wanted | digit
            store(wanted, at, still_wanted)

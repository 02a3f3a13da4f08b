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
from .jit.runtime import helper
from .jit.vectors import (
    LANES,
    Ints,
    Words,
    any_bit,
    bit_counts,
    load,
    splat,
    spread,
    store,
    where_equal,
    wide,
)
from .primitives import set_bit

INDEXES_FROM_ZERO = True

# Items of the summary that `plan` writes.
SUMMARY_SIZE = 7
PACKED, ROW_COST, BLOCKS_PER_ROW, HOT_WORDS, TUPLES, PLANE_WORDS, BLOCK_WORDS = range(SUMMARY_SIZE)
# Items of `Probe.extent`: where the row's blocks start in `blocks`, and how many masks it has.
FIRST_BLOCK, MASK_COUNT = range(2)
_FEWEST_TO_ADD_UP = 12  # Blocks. With fewer, counting each one's bits is quicker.


class TupleTable(NamedTuple):
    column: int
    level_count: int
    old_columns: Ints
    old_levels: Ints
    packed: int
    prefix: int  # The number of cells in a prefix.
    span: Ints  # It may be wider than the old columns need.
    counter_planes: int
    wanted: Words


class Probe(NamedTuple):
    """One row, in the form that the table is read with."""

    positions: Ints  # Of the row's set cells.
    levels: Ints
    hot: Words  # Two buffers, used in turn.
    blocks: Ints  # Where the row's blocks start, widest first, after the shorter prefixes that led to them.
    reach: Ints  # How many blocks start with each set cell or a higher one.
    rank: Ints  # How many of the row's set cells are below each position.
    first_position: Ints  # For each vector of a block, the lowest position whose blocks are so wide.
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


@helper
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
    summary[PLANE_WORDS], summary[BLOCK_WORDS] = span[depth + 1, count], span[int(summary[PACKED]) + 1, count]


@helper
def fits(summary: NDArray[np.float64], counter_planes: int, wanted: Words, probe: Probe) -> bool:
    return bool(
        (summary[PLANE_WORDS] * (1 + counter_planes) <= len(wanted))
        & (summary[BLOCK_WORDS] <= len(probe.masks))
        & (summary[HOT_WORDS] <= probe.hot.shape[1])
        & (summary[BLOCKS_PER_ROW] + len(probe.rank) <= len(probe.blocks))
    )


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


@helper
def want_all(table: TupleTable, probe: Probe, times: int) -> None:
    """Want every tuple so many times, and set up the probe's lanes."""
    for i in range(table.level_count + LANES):
        probe.lane_word[i], probe.lane_level[i] = i // table.level_count, i % table.level_count
    position, last = 0, len(table.old_columns)
    for lane in range(0, table.span[table.packed + 1, last], LANES):
        while table.span[table.packed + 1, position] <= lane:
            position += 1
        probe.first_position[lane // LANES] = position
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
    for digit in range(table.counter_planes):
        for lane in range(at):
            table.wanted[(digit + 1) * at + lane] = table.wanted[lane] * (times >> digit & 1)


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
def _read_short(table: TupleTable, probe: Probe, row: Cells) -> tuple[int, int]:
    """Do the work of `_read` in one pass, for one packed cell and a prefix of one cell or none."""
    span, last, hot, blocks = table.span, len(table.old_columns), probe.hot[1], probe.blocks
    for word in range(0, (span[1, last] >> 5) + LANES + 1, LANES):
        store(hot, word, splat(0))
    count, word, bits, top = 0, 0, 0, len(span) - 1
    for m in range(last):
        level, probe.rank[m] = wide(row[table.old_columns[m]]), count
        if level != FREE:
            blocks[last - 1 - count] = span[top, m] + level * span[2, m]
            count += 1
            if m < last - table.prefix:
                bit = wide(span[1, m]) + level
                if bit >> 5 != word:
                    hot[word], word, bits = bits, bit >> 5, 0
                bits |= 1 << (bit & 31)
    probe.rank[last], hot[word] = count, bits
    if table.prefix == 0:
        blocks[0] = 0
        return 0, count
    return last - count, count


@helper
def _read(table: TupleTable, probe: Probe, row: Cells) -> tuple[int, int]:
    """Set the row's hot bits and list its blocks. Return where those start, and how many cells are set."""
    span, blocks, reach = table.span, probe.blocks, probe.reach
    count, last = 0, len(table.old_columns)
    for m in range(last):
        level = row[table.old_columns[m]]
        probe.positions[count], probe.levels[count], probe.rank[m] = m, level, count
        count += level != FREE
    probe.rank[last] = count

    blocks[0], start, end = 0, 0, 1
    for i in range(count + 1):
        reach[i] = 1
    for j in range(table.packed + table.prefix + 1, table.packed + 1, -1):
        parents, start = start, end
        higher, reach[count] = reach[count], 0
        for i in range(count - 1, -1, -1):
            if i >= j - 2:
                m = probe.positions[i]
                offset = span[j, m] + probe.levels[i] * span[j - 1, m]
                for b in range(higher):
                    blocks[end + b] = blocks[parents + b] + offset
                end += higher
            higher, reach[i] = reach[i], end - start
    _pack_cells(table, probe, count)
    return start, count


@helper
def aim(table: TupleTable, probe: Probe, row: Cells) -> None:
    """Set the probe to a row."""
    is_short = table.packed == 1 and table.prefix <= 1
    start, count = _read_short(table, probe, row) if is_short else _read(table, probe, row)
    span, last, hot = table.span, len(table.old_columns), probe.hot[table.packed & 1]
    word, phase, lane, masks = 0, 0, 0, 0
    while lane < span[table.packed + 1, last]:
        if table.level_count > 2 * LANES and hot[word] == 0 and table.level_count - phase >= LANES:
            skipped = (table.level_count - phase) // LANES * LANES
            lane, phase = lane + skipped, phase + skipped
        else:
            below = probe.rank[probe.first_position[lane // LANES]]
            reach = probe.reach[below] if not is_short else count - below if table.prefix else 1
            mask = spread(hot, word, load(probe.lane_word, phase))
            store(probe.masks, masks * LANES, mask)
            probe.visits[masks, 0], probe.visits[masks, 1], probe.visits[masks, 2] = lane, phase, reach
            masks += any_bit(mask)
            lane, phase = lane + LANES, phase + LANES
        word, phase = word + wide(probe.lane_word[phase]), wide(probe.lane_level[phase])
    probe.extent[FIRST_BLOCK], probe.extent[MASK_COUNT] = start, masks


@helper
def _add_bits(a: Words, b: Words, c: Words) -> tuple[Words, Words]:
    """Return the sum's low bits and its carries."""
    odd = a ^ b
    return odd ^ c, (a & b) | (odd & c)


@helper
def count_gains(table: TupleTable, probe: Probe) -> None:
    """Leave in `probe.gains` how many wanted tuples each level would cover in the probed row."""
    gains, wanted, blocks, start = probe.gains, table.wanted, probe.blocks, probe.extent[FIRST_BLOCK]
    for lane in range(0, table.level_count + LANES, LANES):
        store(gains, lane, splat(0))
    for m in range(probe.extent[MASK_COUNT]):
        lane, phase, b, stop = probe.visits[m, 0], probe.visits[m, 1], start, start + probe.visits[m, 2]
        mask, total = load(probe.masks, m * LANES), splat(0)
        if stop - start >= _FEWEST_TO_ADD_UP:  # Harley and Seal's way: one bit count serves four blocks.
            ones = twos = total
            while b + 4 <= stop:
                ones, low = _add_bits(
                    ones, load(wanted, blocks[b] + lane), load(wanted, blocks[b + 1] + lane)
                )
                ones, high = _add_bits(
                    ones, load(wanted, blocks[b + 2] + lane), load(wanted, blocks[b + 3] + lane)
                )
                twos, fours = _add_bits(twos, low, high)
                total, b = total + bit_counts(fours & mask), b + 4
            total = total + total + bit_counts(twos & mask)
            total = total + total + bit_counts(ones & mask)
        for rest in range(b, stop):
            total = total + bit_counts(load(wanted, blocks[rest] + lane) & mask)
        store(gains, phase, load(gains, phase) + total)
    for lane in range(table.level_count, table.level_count + LANES):
        gains[probe.lane_level[lane]] += gains[lane]


@helper
def cover(table: TupleTable, probe: Probe, level: int) -> None:
    """Record that the probed row holds `level` in the new column."""
    wanted, blocks, start = table.wanted, probe.blocks, probe.extent[FIRST_BLOCK]
    plane_size = table.span[len(table.span) - 1, len(table.old_columns)]
    for m in range(probe.extent[MASK_COUNT]):
        lane, phase = probe.visits[m, 0], probe.visits[m, 1]
        mask = load(probe.masks, m * LANES) & where_equal(load(probe.lane_level, phase), splat(level))
        if not any_bit(mask):
            continue
        stop = start + probe.visits[m, 2]
        if table.counter_planes == 0:
            for b in range(start, stop):
                at = blocks[b] + lane
                store(wanted, at, load(wanted, at) & ~mask)
            continue
        for b in range(start, stop):
            at = blocks[b] + lane
            borrow, still_wanted = load(wanted, at) & mask, splat(0)
            for plane in range(1, table.counter_planes + 1):
                digit = load(wanted, at + plane * plane_size) ^ borrow
                store(wanted, at + plane * plane_size, digit)
                borrow, still_wanted = borrow & digit, still_wanted | digit
            store(wanted, at, still_wanted)

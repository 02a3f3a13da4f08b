"""Kernels that number the orbits of tuples under a group, and anneal starter rows until they hit them all.

A tuple's number is v^t times that of its set of columns, plus its symbols read as digits.
A *block* is a set of cells of one starter that change together, because a symmetry is to fix that starter.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cagen_py.kernels.jit.runtime import Kernel
from cagen_py.kernels.jit.vectors import Ints
from cagen_py.kernels.primitives import random_below

Numbers = NDArray[np.uint32]

# Items of `Annealing.counters`.
MISSED, STAMP, WORK = range(3)


class Images(NamedTuple):
    """What each generator of a group does."""

    sets: Ints
    places: Ints  # By set, and place in it: the power of v that the symbol there is then multiplied by.
    symbols: Ints  # By column and symbol.


class Annealing(NamedTuple):
    orbit: Numbers  # Of each tuple.
    hits: Numbers  # For each orbit.
    stamps: Numbers  # For each orbit, the last option that was priced as hitting it.
    held: Numbers  # The tuple that each starter holds in each of its sets of columns.
    # For each block: where its starter's part of `held` begins, its range of entries, and its number of options.
    blocks: Ints
    chosen: Ints
    entry_set: Numbers  # An entry is a set of columns that a block meets.
    entry_digits: Numbers  # By option and entry: what the block adds to the number of the tuple.
    odds: NDArray[np.float64]
    counters: Ints
    random: Ints


@Kernel
def number_orbits(images: Images, sets: Ints, digits: Ints, orbit: Numbers, stack: Numbers) -> int:
    """Number the orbits from 1, and return the last number. `digits` has the symbols of each of the v^t tuples."""
    size, strength = digits.shape
    count = 0
    for first in range(len(orbit)):
        if orbit[first]:
            continue
        count += 1
        orbit[first], stack[0], depth = count, first, 1
        while depth:
            depth -= 1
            columns, symbols = stack[depth] // np.uint32(size), stack[depth] % np.uint32(size)
            for g in range(len(images.sets)):
                image = images.sets[g, columns] * size
                for i in range(strength):
                    symbol = images.symbols[g, np.uint64(sets[columns, i]), np.uint64(digits[symbols, i])]
                    image += images.places[g, columns, i] * symbol
                if not orbit[image]:
                    orbit[image], stack[depth] = count, image
                    depth += 1
    return count


@Kernel
def anneal(state: Annealing, work: int, hottest: float, coldest: float) -> int:
    """Redraw one block at a time by heat bath. Return the fewest orbits that were missed, and stop at none."""
    orbit, hits, stamps, counters, odds = state.orbit, state.hits, state.stamps, state.counters, state.odds
    done, missed, stamp = 0, counters[MISSED], counters[STAMP]
    fewest = missed
    while missed and done < work:
        block = random_below(state.random, len(state.blocks))
        first, last, options = state.blocks[block, 1], state.blocks[block, 2], state.blocks[block, 3]
        held, sets = state.held[state.blocks[block, 0] :], state.entry_set[first:last]
        digits = state.entry_digits[state.chosen[block], first:last]
        for i in range(len(sets)):
            lost = orbit[held[sets[i]]]
            hits[lost] -= 1
            missed += hits[lost] == 0
            held[sets[i]] -= digits[i]
        most = 0
        for option in range(options):
            digits, gain = state.entry_digits[option, first:last], 0
            stamp += 1
            for i in range(len(sets)):
                hit = orbit[held[sets[i]] + digits[i]]
                gain += (hits[hit] == 0) & (stamps[hit] != stamp)
                stamps[hit] = stamp
            odds[option], most = gain, max(most, gain)
        coldness, total = 1 / (hottest + (coldest - hottest) * done / work), 0.0
        for option in range(options):
            total += math.exp((odds[option] - most) * coldness)
            odds[option] = total
        option, draw = 0, total * random_below(state.random, 1 << 30) / (1 << 30)
        while odds[option] <= draw:
            option += 1
        state.chosen[block], digits = option, state.entry_digits[option, first:last]
        for i in range(len(sets)):
            held[sets[i]] += digits[i]
            gained = orbit[held[sets[i]]]
            missed -= hits[gained] == 0
            hits[gained] += 1
        fewest = min(fewest, missed)
        done += (options + 3) * (len(sets) + 8)
    counters[MISSED], counters[STAMP] = missed, stamp
    counters[WORK] += done
    return int(fewest)

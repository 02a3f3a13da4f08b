"""Tries the starter that gives each element of a field its discrete logarithm, modulo the level count.

Colbourn, "Covering arrays from cyclotomy", 2010. These arrays have too many columns to be annealed.
"""

import math
from itertools import product

import numpy as np

from cagen_py import verify
from cagen_py.algorithms.constructions.fields import field, is_prime_power
from cagen_py.algorithms.constructions.products import constant_rows
from cagen_py.algorithms.constructions.starters import Symmetry
from cagen_py.model.values import Cells

from .groups import action, cycles
from .records import Records
from .starter_search import entry_of

MOST_ORDER, MOST_SETS = 200, 1_000_000


def search(records: Records) -> None:
    strength, levels = records.strength, records.levels
    for order in filter(is_prime_power, range(1 + levels * strength, MOST_ORDER, levels)):
        if math.comb(order + 1, strength) > MOST_SETS:
            return
        powers = next(one for row in field(order).multiply[2:] if len(one := cycles(row)[1]) == order - 1)
        logarithms = np.zeros(order, np.int16)
        logarithms[powers] = np.arange(order - 1) % levels
        # One more column may stay in place, and constant rows may be added.
        for last, constant in product([*([symbol] for symbol in range(levels)), []], [0, levels]):
            starter = np.array([[*logarithms, *last]], np.int16)
            columns, symbols = np.arange(starter.size), np.arange(levels)
            generators = [
                Symmetry(shift, symbols) for shift in action(len(columns), len(last), order, True).shifts
            ]
            generators.append(Symmetry(columns, np.roll(symbols, 1)))
            if levels * order + constant < records.fewest_rows(len(columns)):
                entry = entry_of(levels, generators, starter, constant_rows(range(constant), len(columns)))
                if _covers(entry.array(), strength, levels) and entry.rows < records.rows_to_beat(
                    entry.columns
                ):
                    records.offer(entry)


def _covers(rows: Cells, strength: int, levels: int) -> bool:
    """Most candidates fail within their first few columns."""
    return all(verify([levels] * part.shape[1], part, strength) for part in (rows[:, :12], rows))

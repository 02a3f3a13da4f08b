"""Rows as sets of cells, for models of thousands of parameters. Growth by rows and its search share this form.

Cells are numbered column by column, with the most constrained columns first. Cell 0 is in every row. A tuple is
always three cells, and at strength 2 one of them is cell 0, so that one loop serves both strengths.
"""

from typing import NamedTuple

from .jit.runtime import helper
from .jit.vectors import Ints, Words
from .sat import Assignment, Literals


class CellOrder(NamedTuple):
    strength: int
    literal: Literals  # For each cell.
    cell_of: Literals  # For each literal, or 0 if it stands for none.
    column_start: Ints  # For each cell, the first of its column.


@helper
def read_cells(order: CellOrder, model: Assignment, cells: Words) -> None:
    """Set `cells` to those that hold in the model."""
    for word in range(len(cells)):
        bits = 0
        for bit, literal in enumerate(order.literal[32 * word : 32 * word + 32]):
            bits |= (model[literal >> 1] == literal & 1) << bit
        cells[word] = bits

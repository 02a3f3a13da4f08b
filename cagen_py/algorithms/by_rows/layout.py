"""Chooses the cells that must be covered, and their order. Covering those covers all the others too."""

from typing import NamedTuple

import numpy as np

from ...constraints.compiled import Constraints
from ...kernels.cell_sets import CellOrder
from ...kernels.clauses import ClauseSearch
from ...kernels.jit.vectors import LANES, VECTOR_BITS, Ints, Words, empty_vectors
from ...kernels.sat import ALWAYS, NONE, Literals
from ..job import Job


class Layout(NamedTuple):
    job: Job
    order: CellOrder
    known_as: Ints  # For each cell, its number in the clashes, or NONE.
    stands_for: Literals  # For each literal, the cell that always goes with it, or 0.

    @property
    def cell_count(self) -> int:
        return len(self.known_as)

    def clauses(self) -> ClauseSearch:
        return self.job.constraints.all_as_clauses()

    def cell_sets(self, count: int, full: bool = False) -> Words:
        """Allocate so many sets of cells."""
        vectors = -(-self.cell_count // VECTOR_BITS)
        sets = empty_vectors(count * vectors).reshape(count, vectors * LANES)
        bits = np.arange(vectors * VECTOR_BITS) < self.cell_count * full
        sets[:] = np.packbits(bits, bitorder="little").view("<u4")
        return sets


def layout_for(job: Job) -> Layout | None:
    """Return None if the job is one for the algorithms that work by columns."""
    constraints, group = job.constraints, job.groups[0]
    is_plain = len(job.groups) == job.times == 1 and len(group.columns) == len(job.model.levels)
    if not (constraints.on_clauses and is_plain and group.strength in (2, 3)):
        return None
    columns, copies = _open_columns(constraints)
    if len(columns) < group.strength:
        return None
    columns.sort(key=lambda cells: (-cells[0].clash_count, -len(cells)))
    cells = [_Cell(ALWAYS, NONE, NONE, 0), *(cell for cells in columns for cell in cells)]
    literal, sizes = np.array([cell.literal for cell in cells], np.int32), np.array([1, *map(len, columns)])
    cell_of = np.zeros(2 * len(constraints.all_as_clauses().model), np.int32)
    cell_of[literal] = np.arange(len(literal))
    stands_for, by_twin = cell_of.copy(), {cell.twin: number for number, cell in enumerate(cells)}
    for cell in copies:
        stands_for[cell.literal] = by_twin[cell.twin]
    order = CellOrder(group.strength, literal, cell_of, np.repeat(np.cumsum(sizes) - sizes, sizes))
    return Layout(job, order, np.array([cell.known_as for cell in cells]), stands_for)


class _Cell(NamedTuple):
    literal: int
    known_as: int
    # Cells with the same clashes exclude each other's other levels, so a row holds both or neither.
    twin: int
    clash_count: int


def _open_columns(constraints: Constraints) -> tuple[list[list[_Cell]], list[_Cell]]:
    """Return the possible cells of each column that has a choice, and apart those of columns that copy another."""
    clauses, impossible = constraints.all_as_clauses(), set(constraints.impossible)
    twins, originals = dict[bytes, int](), set[frozenset[int]]()
    columns, copies = list[list[_Cell]](), list[_Cell]()
    for column, count in enumerate(constraints.levels.tolist()):
        literals = clauses.literal[clauses.first_literal[column] :][:count].tolist()
        if not constraints.constrained[column]:
            columns.append([_Cell(literal, NONE, NONE, 0) for literal in literals])
            continue
        cells = []
        for level, literal in enumerate(literals):
            if (column, level) not in impossible:
                clashes = constraints.clashes[number := int(constraints.first_cell[column]) + level]
                twin = twins.setdefault(clashes.tobytes(), number)
                cells.append(_Cell(literal, number, twin, int(np.bitwise_count(clashes).sum())))
        if len(cells) > 1 and (key := frozenset(cell.twin for cell in cells)) in originals:
            copies += cells
        elif len(cells) > 1:
            originals.add(key)
            columns.append(sorted(cells, key=lambda cell: -cell.clash_count))
    return [cells for cells in columns if len(cells) > 1], copies

"""Chooses the cells that must be covered, and their order. Covering those covers all the others too."""

from typing import NamedTuple

import numpy as np

from ...kernels.cell_sets import CellOrder
from ...kernels.clauses import ClauseSearch
from ...kernels.jit.vectors import LANES, VECTOR_BITS, Ints, Words, empty_vectors
from ...kernels.sat import ALWAYS, NONE, Literals
from ..job import Job


class Layout(NamedTuple):
    job: Job
    order: CellOrder
    # For each cell.
    column: Ints
    level: Ints
    known_as: Ints  # Its number in the clashes, or NONE.
    clash_count: Ints
    stands_for: Literals  # For each literal, the cell that always goes with it, or 0.

    def clauses(self) -> ClauseSearch:
        return self.job.constraints.all_as_clauses()

    def cell_sets(self, count: int, full: bool = False) -> Words:
        """Allocate so many sets of cells."""
        vectors = -(-len(self.column) // VECTOR_BITS)
        sets = empty_vectors(count * vectors).reshape(count, vectors * LANES)
        sets[:] = packed(np.arange(vectors * VECTOR_BITS) < len(self.column)) if full else 0
        return sets


def packed(bits: np.ndarray) -> Words:
    return np.packbits(bits, axis=-1, bitorder="little").view("<u4")


def layout_for(job: Job) -> Layout | None:
    """Return None if the job is one for the algorithms that work by columns."""
    constraints, group = job.constraints, job.groups[0]
    if not constraints.on_clauses or len(job.groups) > 1 or job.times > 1 or group.strength not in (2, 3):
        return None
    clauses, clashes, impossible = (
        constraints.all_as_clauses(),
        constraints.clashes,
        set(constraints.impossible),
    )
    clash_counts = [int(np.bitwise_count(row).sum()) for row in clashes]
    # Cells with the same clashes exclude each other's other levels, so a row holds both or neither.
    twins = dict[bytes, int]()
    twin = [twins.setdefault(row.tobytes(), number) for number, row in enumerate(clashes)]
    columns, originals, copies = [], set[frozenset[int]](), []
    for column in group.columns:
        first, constrained = int(constraints.first_cell[column]), constraints.constrained[column]
        cells = [
            (column, level, first + level, clash_counts[first + level])
            if constrained
            else (column, level, NONE, 0)
            for level in range(job.model.levels[column])
            if (column, level) not in impossible
        ]
        if len(cells) < 2:
            continue
        if constrained:
            if (key := frozenset(twin[cell[2]] for cell in cells)) in originals:
                copies += cells
                continue
            originals.add(key)
        columns.append(sorted(cells, key=lambda cell: -cell[3]))
    if len(columns) < group.strength:
        return None
    columns.sort(key=lambda cells: (-cells[0][3], -len(cells)))
    column_, level_, known_as, clash_count = np.array(
        [(0, 0, NONE, 0), *(x for cells in columns for x in cells)]
    ).T
    sizes = np.array([1, *map(len, columns)])
    literal = clauses.literal[clauses.first_literal[column_] + level_]
    literal[0] = ALWAYS
    cell_of = np.zeros(2 * len(clauses.model), np.int32)
    cell_of[literal] = np.arange(len(literal))
    stands_for = cell_of.copy()
    cell_by_twin = {twin[number]: cell for cell, number in enumerate(known_as.tolist()) if number != NONE}
    for column, level, number, _ in copies:
        stands_for[clauses.literal[clauses.first_literal[column] + level]] = cell_by_twin[twin[number]]
    order = CellOrder(group.strength, literal, cell_of, np.repeat(np.cumsum(sizes) - sizes, sizes))
    return Layout(job, order, column_, level_, known_as.copy(), clash_count, stands_for)

"""The tuples of up to t values that some failing row holds and no passing row does.

Each value of each parameter has a cell number. A tuple is a row of t such numbers, and a shorter one is filled up
with `blank`, a cell that every row holds.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit.vectors import Ints
from ...model.spec import Cell, ModelSpec
from ...model.tuple_counts import count_choices
from ...model.values import FREE, Cells
from ...support import limits
from ...support.errors import InputError

MAX_SUSPECTS = 2_000_000
MAX_HEADS = 1_000_000  # Tuples of t-2 values. The pairs that extend each are found in one matrix product.
_BLOCK = 1024  # Cells in a product at a time, which keeps its result small.

Flags = NDArray[np.bool_]


class Suspects:
    def __init__(self, model: ModelSpec, strength: int, passing: Cells, failing: Cells) -> None:
        self.model, self.strength, self.passing, self.failing = model, strength, passing, failing
        self.levels = np.array(model.levels)
        self.first_cell, self.blank = self.levels.cumsum() - self.levels, int(self.levels.sum())
        self.column_of = np.append(np.arange(len(self.levels)).repeat(self.levels), len(self.levels))
        self.is_negative = np.zeros(self.blank + 1, np.bool_)
        self.is_negative[[self.first_cell[column] + level for column, level in model.negatives]] = True
        self.tuples = self._from_scratch()

    def add(self, row: Cells, failed: bool) -> None:
        first_pass = not failed and not len(self.passing)
        if failed and len(self.passing):
            self.tuples = np.concatenate([self.tuples, self._unseen(row[None], self.failing)])
        if failed:
            self.failing = np.vstack([self.failing, row])
        else:
            self.passing = np.vstack([self.passing, row])
            self.tuples = self._from_scratch() if first_pass else self.tuples[~self.clears(row, self.tuples)]

    def cells_of(self, rows: Cells) -> Ints:
        return np.where(rows == FREE, self.blank, rows + self.first_cell)

    def spelt_out(self, cells: Ints) -> list[Cell]:
        columns = self.column_of[cells := cells[cells != self.blank]]
        return list(zip(columns.tolist(), (cells - self.first_cell[columns]).tolist(), strict=True))

    def as_rows(self, tuples: Ints) -> Cells:
        rows = np.full((len(tuples), len(self.levels) + 1), FREE, np.int16)
        columns = self.column_of[tuples]
        np.put_along_axis(rows, columns, tuples - np.append(self.first_cell, 0)[columns], axis=1)
        return np.ascontiguousarray(rows[:, :-1])

    def within(self, cells: Ints, tuples: Ints) -> Flags:
        """Tell which tuples consist of these cells."""
        is_held = np.zeros(self.blank + 1, np.bool_)
        is_held[cells] = is_held[self.blank] = True
        return np.asarray(is_held[tuples].all(axis=1))

    def clears(self, row: Cells, tuples: Ints) -> Flags:
        """Tell which tuples the row acquits if it passes. An invalid input masks those that it is no part of."""
        held = self.within(cells := self.cells_of(row), tuples)
        return held & self.is_negative[tuples].any(axis=1) if self.is_negative[cells].any() else held

    def holders(self) -> NDArray[np.uint64]:
        """Return for each suspect a bit for each failing row that holds it."""
        words = -(-len(self.failing) // 64)
        limits.require_memory(8 * words * (self.blank + 3 * len(self.tuples)), "ranking the suspects")
        of_cell = np.zeros((self.blank + 1, words), np.uint64)
        for number, cells in enumerate(self.cells_of(self.failing)):
            of_cell[np.append(cells, self.blank), number // 64] |= np.uint64(1 << number % 64)
        holders = of_cell[self.tuples[:, 0]]
        for cells in self.tuples.T[1:]:
            holders &= of_cell[cells]
        return holders

    def _from_scratch(self) -> Ints:
        if len(self.passing) and len(self.failing):
            return self._unseen(self.failing, self.failing[:0])
        # Until a row passes, the one suspect is the empty tuple: any row fails.
        return np.full((min(1, len(self.failing)), self.strength), self.blank)

    def _unseen(self, failing: Cells, known: Cells) -> Ints:
        """Return the suspects in the rows of `failing`, but for those that a row of `known` holds."""
        masking = self.is_negative[self.cells_of(self.passing)].any(axis=1)
        others = np.concatenate([self.passing[~masking], known])
        cells = np.flatnonzero(np.bincount(self.cells_of(failing).ravel()))
        columns = self.column_of[cells]
        if count_choices(np.bincount(columns).tolist(), max(0, self.strength - 2)) > MAX_HEADS:
            raise InputError(f"causes of {self.strength} values are too many to search; lower the strength")
        limits.require_memory(8 * len(cells) * (len(failing) + len(others)), "finding the suspects")
        levels = (cells - self.first_cell[columns]).astype(np.int16)
        found, count = [np.empty((0, self.strength), np.int64)], 0
        for part in self._extensions([], cells, failing[:, columns] == levels, others[:, columns] == levels):
            found.append(part)
            if (count := count + len(part)) > MAX_SUSPECTS:
                raise InputError(
                    f"more than {MAX_SUSPECTS:,} combinations could explain the failures; "
                    "give more passing rows, or lower the strength"
                )
        tuples = np.concatenate(found)
        for row in self.passing[masking]:
            tuples = tuples[~self.clears(row, tuples)]
        return tuples

    def _extensions(self, head: list[int], cells: Ints, failing: Flags, others: Flags) -> Iterator[Ints]:
        """Yield the suspects that extend `head` by later `cells`. The flags tell which its rows hold."""
        present = failing.any(axis=0)
        cells, failing, others = cells[present], failing[:, present], others[:, present]
        yield self._padded(head, cells[~others.any(axis=0)])
        columns = self.column_of[cells]
        if len(head) + 2 == self.strength:
            held, seen = failing.astype(np.float32), others.astype(np.float32)
            for start in range(0, len(cells), _BLOCK):
                block = slice(start, start + _BLOCK)
                is_new = (held[:, block].T @ held[:, start:] > 0) & (seen[:, block].T @ seen[:, start:] == 0)
                ones, twos = np.nonzero(is_new & (columns[block, None] < columns[start:]))
                yield self._padded(head, cells[start + ones], cells[start + twos])
        elif len(head) + 2 < self.strength:
            for at, later in enumerate(columns.searchsorted(columns, side="right").tolist()):
                rows = failing[failing[:, at], later:], others[others[:, at], later:]
                yield from self._extensions([*head, int(cells[at])], cells[later:], *rows)

    def _padded(self, head: list[int], *tails: Ints) -> Ints:
        tuples = np.full((len(tails[0]), self.strength), self.blank)
        tuples[:, : len(head)] = head
        tuples[:, len(head) : len(head) + len(tails)] = np.transpose(tails)
        return tuples

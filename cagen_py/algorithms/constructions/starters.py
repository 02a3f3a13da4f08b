"""Arrays that a group of symmetries develops from a few starter rows.

If the starters hit every orbit of tuples, their images cover (Chateauneuf, Colbourn and Kreher, 1999; Meagher and
Stevens, 2005).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...kernels.jit.vectors import Ints
from ...model.values import FREE, Cells


class Symmetry(NamedTuple):
    """Where each column goes, and what each symbol becomes: in all columns, or with a row for each."""

    columns: Ints
    symbols: Ints

    @property
    def symbols_by_column(self) -> Ints:
        return np.broadcast_to(self.symbols, (len(self.columns), self.symbols.shape[-1]))

    def apply(self, rows: Cells) -> Cells:
        images = np.empty_like(rows)
        symbols = self.symbols_by_column[np.arange(len(self.columns)), rows]
        images[:, self.columns] = np.where(rows == FREE, FREE, symbols)
        return images


def develop(starters: Cells, generators: Sequence[Symmetry]) -> Cells:
    """Return each distinct image of the starters under the group that these symmetries generate."""
    rows = {row.tobytes(): row for row in starters}
    newest = list(rows.values())
    while newest:
        images = {row.tobytes(): row for one in generators for row in one.apply(np.array(newest))}
        newest = [row for key, row in images.items() if key not in rows]
        rows |= images
    return np.array(list(rows.values()))

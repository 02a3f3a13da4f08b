"""The result: rows of level indices, seen as the user's own values."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO, overload

import numpy as np
from numpy.typing import NDArray

from ..model.spec import ModelSpec
from ..model.values import FREE
from .array_writer import write_array
from .suite import Suite

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class CoveringArray:
    """A sequence of rows, each a dict of the model's values that leaves out its free cells.

    `indices` holds the same rows as levels, with -1 for a free cell. No array for this model and
    `strength` has fewer rows than `lower_bound`. If it was made from a suite, `suite` has that one's own
    columns, which `write` and `to_frame` include. `coverage` is the share of the tuples that the rows hold,
    which is 1 unless `max_rows` has cut them short.
    """

    model: ModelSpec
    indices: NDArray[np.int16]
    strength: int
    lower_bound: int
    suite: Suite | None = None
    coverage: float = 1.0

    @property
    def complete(self) -> bool:
        return self.coverage == 1

    @property
    def optimal(self) -> bool:
        """Whether the array is proven to be as small as can be."""
        return self.complete and len(self) <= self.lower_bound

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[Row]:
        return map(self._row, self.indices)

    @overload
    def __getitem__(self, position: int) -> Row: ...
    @overload
    def __getitem__(self, position: slice) -> list[Row]: ...
    def __getitem__(self, position: int | slice) -> Row | list[Row]:
        if isinstance(position, slice):
            return [self._row(levels) for levels in self.indices[position]]
        return self._row(self.indices[operator.index(position)])

    def __repr__(self) -> str:
        bound = "optimal" if self.optimal else f"lower bound {self.lower_bound:,}"
        bound += "" if self.complete else ", incomplete"
        size = f"{len(self):,} rows, {len(self.model.names):,} parameters"
        return f"<CoveringArray: {size}, strength {self.strength}, {bound}>"

    def to_frame(self) -> pd.DataFrame:
        """Return the rows as a DataFrame. Values keep their types, and a free cell is `pd.NA`."""
        import pandas as pd

        columns = {}
        for name, values, levels in zip(self.model.names, self.model.values, self.indices.T, strict=True):
            table = pd.Series(np.fromiter([*values, pd.NA], dtype=object), dtype=object)
            if set(map(type, values)) in ({bool}, {int}, {float}, {str}) and FREE not in levels:
                table = table.iloc[:-1].infer_objects()
            columns[name] = table.take(levels).reset_index(drop=True)
        frame = pd.DataFrame(columns)
        for name, cells, codes in self.suite.own_columns if self.suite is not None else ():
            own = pd.Series(np.fromiter([*cells, pd.NA], dtype=object)[codes], dtype=object)
            frame.insert(len(frame.columns), name, own, allow_duplicates=True)
        return frame

    def write(
        self,
        target: str | os.PathLike[str] | BinaryIO,
        format: str | None = None,
        indices: bool = False,
        header: bool = True,
    ) -> int:
        """Write UTF-8 `csv`, `tsv` or `json`, or an `xlsx` workbook, to a binary file or a path.

        A path is written whole or not at all. The format is by default that of its extension, or else CSV.
        A free cell is `*`. `indices` writes levels in place of values, and `header=False` leaves out the names.
        Return how many names and values got a `'` in front, lest a spreadsheet run them as formulas.
        """
        return write_array(self.model, self.indices, target, format, indices, header, self.suite)

    def _row(self, levels: NDArray[np.int16]) -> Row:
        cells = zip(self.model.names, self.model.values, levels.tolist(), strict=True)
        return {name: values[level] for name, values, level in cells if level != FREE}

"""The result: rows of level indices, seen as the user's own values."""

import operator
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, overload

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from ..model.spec import ModelSpec
from ..model.values import FREE
from .array_writer import write_array
from .suite import Suite

Row = dict[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class CoveringArray:
    """A sequence of rows, each a dict of the model's values that leaves out its free cells.

    indices: The same rows as an `int16` matrix of levels, with -1 for a free cell.
    lower_bound: No array for this model and `strength` has fewer rows.
    suite: If it was made from a suite, that one's own columns, which `write` and `to_frame` include.
    coverage: The share of the tuples that the rows hold. It is 1, and `complete` is true, unless `max_rows` has
        cut them short.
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

        A path is written whole or not at all. The format is by default that of its extension, and CSV if it has
        none. `indices` writes levels in place of values, and `header=False` leaves out the names.

        Text is written as it is, other values as in JSON, and a free cell as `*`. Where a parameter has both `1`
        and `"1"`, its text values get quotes of their own. JSON is a list of objects.

        In CSV and TSV, text that a spreadsheet would run gets a `'` in front (see `guard_formula`), and the
        result is how many names and values did. A workbook needs no guard, since it stores text such as `007` and
        `=1+1` as text. It stores numbers and Booleans as such, unless Excel would respell them, as it would `1.0`
        or 16 digits.
        """
        return write_array(self.model, self.indices, target, format, indices, header, self.suite)

    def _row(self, levels: NDArray[np.int16]) -> Row:
        cells = zip(self.model.names, self.model.values, levels.tolist(), strict=True)
        return {name: values[level] for name, values, level in cells if level != FREE}

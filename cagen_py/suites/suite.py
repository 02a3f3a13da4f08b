"""A user's suite: its rows, and what else its file holds, such as ids and expected results."""

import os
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.spec import ModelSpec
from ..model.values import FREE
from ..support.errors import InputError

MARK_COLUMN = "cagen_update"  # Where `update` says which rows it changed or added.


class OwnColumn(NamedTuple):
    """A column that is no parameter: its distinct cells, and which one each row holds, or -1 for none."""

    name: str
    cells: list[Any]
    codes: NDArray[Any]

    def taken(self, origins: NDArray[Any]) -> OwnColumn:
        """Return the column for other rows, given where each was, or -1 for a new one."""
        return self._replace(codes=np.append(self.codes, -1)[origins])

    def filled(self) -> NDArray[np.bool_]:
        return np.array([*(cell not in (None, "") for cell in self.cells), False], np.bool_).take(self.codes)


class TextStyle(NamedTuple):
    """How a text file is written. A suite that is rewritten in place keeps its own."""

    separator: str = ","
    line_end: str = "\n"
    encoding: str = "utf-8"


@dataclass(frozen=True, eq=False)
class Suite:
    """Rows as level indices, with their file's other columns. `generate` and `shrink` carry those along."""

    model: ModelSpec
    indices: NDArray[np.int16]
    path: Path
    in_json: bool
    layout: list[int | OwnColumn]  # The file's columns in order. A number is a parameter's.
    left_out: str  # What the file holds and this does not, if anything.
    # By name, the cells of some parameters as the file has them: which alias, or a value that the model has lost.
    as_written: dict[str, OwnColumn] = field(default_factory=dict)
    style: TextStyle = field(default_factory=TextStyle)

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def own_columns(self) -> list[OwnColumn]:
        return [column for column in self.layout if isinstance(column, OwnColumn)]

    def extended(self, rows: NDArray[np.int16]) -> Suite:
        """Return the suite with these rows, of which the first are its own."""
        return self._with_rows(rows, np.append(np.arange(len(self)), np.full(len(rows) - len(self), -1)))

    def replaced(self, rows: NDArray[np.int16]) -> Suite:
        """Return new rows under the suite's columns."""
        return self._with_rows(rows, np.full(len(rows), -1))

    def rearranged(self, rows: NDArray[np.int16]) -> Suite:
        """Return the suite with other rows. An expected result holds only for a row that is unchanged."""
        origins = np.full(len(rows), -1)
        if self.own_columns:
            unused: dict[bytes, deque[int]] = defaultdict(deque)
            for origin, row in enumerate(self.indices):
                unused[row.tobytes()].append(origin)
            for position, row in enumerate(rows):
                if same := unused.get(row.tobytes()):
                    origins[position] = same.popleft()
            for origin in np.setdiff1d(np.flatnonzero((self.indices == FREE).any(axis=1)), origins):
                partial = self.indices[origin]
                fits = ((rows == partial) | (partial == FREE)).all(axis=1) & (origins < 0)
                if fits.any():
                    origins[fits.argmax()] = origin
        return self._with_rows(rows, origins)

    def is_at(self, target: object) -> bool:
        """Tell whether the target is the suite's own file."""
        with suppress(OSError):
            return isinstance(target, str | os.PathLike) and os.path.samefile(target, self.path)
        return False

    def check_rewrite(self, target: str | os.PathLike[str]) -> None:
        """Refuse to write over the suite's own file if something in it would be lost."""
        if self.left_out and self.is_at(target):
            raise InputError(f"{target}: rewriting it would lose {self.left_out}; name another output")

    def _with_rows(self, rows: NDArray[np.int16], origins: NDArray[Any]) -> Suite:
        gone = np.setdiff1d(np.arange(len(self)), origins)
        lost = [repr(column.name) for column in self.own_columns if column.filled()[gone].any()]
        layout = [column if isinstance(column, int) else column.taken(origins) for column in self.layout]
        as_written = {name: column.taken(origins) for name, column in self.as_written.items()}
        left_out = f"{', '.join(lost):.100} of the rows that were removed or changed" if lost else ""
        return replace(
            self, indices=rows, layout=layout, as_written=as_written, left_out=self.left_out or left_out
        )

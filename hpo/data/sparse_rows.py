"""New rows for a model that learned from a sparse matrix. It may have millions of columns: x0, x1, ..."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from cagen_py.support.errors import InputError

from .column_types import ColumnType
from .in_memory import position_names
from .new_rows import Doubts, Record, RowReader, check_width
from .plain_cells import NUMBER_TYPES
from .preparation import Preparation, as_csr

_NAME = re.compile(r"x(0|[1-9][0-9]{0,17})")


class SparseReader:
    """It serves as a `RowReader`. Nothing is kept for each column until dense rows come."""

    def __init__(self, preparation: Preparation) -> None:
        self.width = preparation.sparse_columns
        self._kept = np.array([int(name[1:]) for name in preparation.columns], np.intp)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(position_names(self.width))

    @cached_property
    def dense(self) -> RowReader:
        return RowReader(dict.fromkeys(self.names, ColumnType("number")), Preparation(list(self.names)))

    def prepare(self, values: Any) -> Any:
        matrix = as_csr(values)
        if not self._kept.size:
            return matrix
        # SciPy's indexing would take time for every column, even for one row.
        places = np.searchsorted(self._kept[:-1], matrix.indices)
        is_kept = self._kept[places] == matrix.indices
        ends = np.append(0, is_kept.cumsum())[matrix.indptr]
        return sparse.csr_matrix(
            (matrix.data[is_kept], places[is_kept], ends), (len(ends) - 1, len(self._kept))
        )

    def doubts(self, rows: Any) -> Doubts:
        return Doubts(Preparation([]), "the rows")

    def batches(self, rows: Any, doubts: Doubts) -> Iterator[Any]:
        if isinstance(rows, list | tuple):
            rows = self._from_records(rows)
        if isinstance(rows, np.ndarray) or sparse.issparse(rows):
            check_width(rows, self.width)
        if not sparse.issparse(rows):
            yield from self.dense.batches(rows, doubts)
        elif rows.shape[0]:
            yield rows.tocsr()

    def _from_records(self, rows: Sequence[Record]) -> Any:
        """A name that a row lacks is a zero. So an unknown one is refused, or a slip would go unnoticed."""
        columns, cells, ends = list[int](), list[Any](), [0]
        for number, row in enumerate(rows):
            for name, cell in row.items():
                if not (found := _NAME.fullmatch(str(name))) or int(found[1]) >= self.width:
                    raise InputError(
                        f"row {number}: there is no column {name!r}; the model takes x0 to x{self.width - 1}"
                    )
                if type(cell) not in NUMBER_TYPES:
                    raise InputError(
                        f"row {number}: column {name!r} should hold numbers, but holds {cell!r:.40}"
                    )
                columns.append(int(found[1]))
            cells += row.values()
            ends.append(len(cells))
        try:
            return sparse.csr_matrix((np.array(cells, np.float64), columns, ends), (len(rows), self.width))
        except OverflowError:
            raise InputError("the rows hold an integer that is too large for a float") from None

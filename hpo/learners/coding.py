"""How a learner sees categories, and which further features it gets.

| Coding | A category is |
|---|---|
| codes | its position among the training rows' categories |
| native | the same, and the booster splits it into sets |
| target | also the mean label of its rows, and their number |
| derived | the same, beside useful crosses of columns, and arithmetic on pairs of them |

A training row's means come from other inner folds, so that no row sees its own label, or its twin's or group's.
"""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..data.hashing import float_bits, mix_in
from ..data.preparation import Matrix
from .derived import Pair, combine, useful_features
from .fold_data import FoldData

CODING = "coding"  # The name of the setting.
CODINGS = ("codes", "native", "target", "derived")

_MANY_CATEGORIES = 8  # With fewer, trees find the means by themselves.
_CODES_MISLEAD = 100  # Among so many categories, a split on their codes only learns noise.
_MOST_ENCODED = 40  # Columns.
_MOST_CLASSES = 8  # The commonest get a column of means each.
_PRIOR_ROWS = 10  # A category's mean is pulled towards that of all rows, as if by so many of them.
_BLOCK_ROWS = 4096

Floats = NDArray[np.float32]
Keys = NDArray[np.uint64]


@dataclass(frozen=True)
class Coding:
    """What was learned from the training rows."""

    sources: list[list[int]] = field(default_factory=list)  # The columns that make each encoded category.
    keys: list[Keys] = field(default_factory=list)  # Of its categories.
    # For each key and then for unseen ones: count and means.
    values: list[Floats] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    hidden: list[int] = field(default_factory=list)

    def apply(self, matrix: Matrix, encoded: Sequence[Floats] | None = None) -> Matrix:
        if not (self.sources or self.pairs):
            return matrix
        if encoded is None:
            encoded = [self._lookup.values_of(matrix)] if self.sources else []
        blocks = [matrix, *encoded, *(combine(matrix, pair)[:, None] for pair in self.pairs)]
        wider = np.empty((len(matrix), sum(block.shape[1] for block in blocks)), np.float32, order="F")
        np.concatenate(blocks, axis=1, out=wider)
        wider[:, self.hidden] = 0
        return wider

    @cached_property
    def _lookup(self) -> _Lookup:
        return _Lookup(self.sources, self.keys, self.values)

    def feature_names(self, columns: Sequence[str]) -> list[str]:
        """Name the columns that `apply` returns, given the names of those that it takes."""
        names = list(columns)
        for source, values in zip(self.sources, self.values, strict=True):
            means = ["mean"] if values.shape[1] == 2 else [f"mean{n}" for n in range(1, values.shape[1])]
            names += [f"{'&'.join(columns[n] for n in source)}[{part}]" for part in ("count", *means)]
        names += [f"({columns[first]}{sign}{columns[second]})" for first, sign, second in self.pairs]
        taken = set(columns)
        for position in range(len(columns), len(names)):
            while names[position] in taken:
                names[position] += "'"
            taken.add(names[position])
        return names

    def export(self) -> bytes:
        arrays: dict[str, Any] = {f"keys{n}": one for n, one in enumerate(self.keys)}
        arrays |= {f"values{n}": one for n, one in enumerate(self.values)}
        np.savez(file := io.BytesIO(), layout=json.dumps([self.sources, self.pairs, self.hidden]), **arrays)
        return file.getvalue()

    @classmethod
    def load(cls, saved: bytes) -> Coding:
        arrays = np.load(io.BytesIO(saved), allow_pickle=False)
        sources, pairs, hidden = json.loads(str(arrays["layout"]))
        keys, values = ([arrays[f"{name}{n}"] for n in range(len(sources))] for name in ("keys", "values"))
        return cls(sources, keys, values, [Pair(*pair) for pair in pairs], hidden)


class _Lookup:
    """The values of all encoded categories in one table, so that one row costs one search and not dozens."""

    def __init__(self, sources: list[list[int]], keys: list[Keys], values: list[Floats]) -> None:
        # Shorter sources begin with cells of zero, which leave a new hash as it is.
        longest = max(map(len, sources))
        self._columns = np.array([[-1] * (longest - len(one)) + one for one in sources]).T
        self._numbers = np.arange(len(sources), dtype=np.uint64)
        owners = np.repeat(self._numbers, [len(one) for one in keys])
        mix_in(joined := np.concatenate(keys), owners)
        self._index = pd.Index(joined)
        # The first search builds a table, which threads must not race to.
        self._index.get_indexer(self._index[:1])
        self._values = np.concatenate([*(one[:-1] for one in values), *(one[-1:] for one in values)])
        self._unseen = len(joined) + np.arange(len(sources))

    def values_of(self, matrix: Matrix) -> Floats:
        found = np.empty((len(matrix), len(self._numbers), self._values.shape[1]), np.float32)
        for start in range(0, len(matrix), _BLOCK_ROWS):
            block = matrix[start : start + _BLOCK_ROWS]
            keys = np.zeros((len(block), len(self._numbers)), np.uint64)
            for columns in self._columns:
                mix_in(keys, float_bits(block[:, columns]) * (columns >= 0))
            mix_in(keys, self._numbers)
            places = self._index.get_indexer(pd.Index(keys.ravel(), copy=False)).reshape(keys.shape)
            found[start : start + _BLOCK_ROWS] = self._values.take(
                np.where(places < 0, self._unseen, places), 0
            )
        return found.reshape(len(matrix), found.shape[1] * found.shape[2])


def changes_nothing(category_sizes: Sequence[int]) -> set[str]:
    """Return the codings that are the same as codes on a table with categories of these sizes."""
    largest = max(category_sizes, default=0)
    return {name for name, least in (("native", 1), ("target", _MANY_CATEGORIES)) if largest < least}


def coded(data: FoldData, name: str) -> tuple[Coding, FoldData]:
    """Return a coding that is fitted on a fold's training rows, and the fold in that coding."""
    if name == "codes" or (name == "native" and not data.categories):
        return Coding(), data
    return data.shared(name, partial(_code, data, name))


def _code(data: FoldData, name: str) -> tuple[Coding, FoldData]:
    if name == "native":
        return Coding(), replace(data, splits_sets=True)
    largest = sorted(data.categories, key=lambda column: -data.categories[column])[:_MOST_ENCODED]
    sources = [[column] for column in largest if data.categories[column] >= _MANY_CATEGORIES]
    hidden = [column for (column,) in sources if data.categories[column] >= _CODES_MISLEAD]
    pairs: list[Pair] = []
    if name == "derived":
        crosses, pairs = useful_features(data, coded(data, "target")[1])
        sources += crosses
    if not (sources or pairs):
        return Coding(), data
    targets = _targets(data)
    keys, values, crossed = (
        zip(*(_encode(data, one, targets) for one in sources), strict=True) if sources else [()] * 3
    )
    coding = Coding(sources, list(keys), list(values), pairs, hidden)
    categories = {column: count for column, count in data.categories.items() if column not in hidden}
    train_x, valid_x = coding.apply(data.train_x, crossed), coding.apply(data.valid_x)
    return coding, replace(data, train_x=train_x, valid_x=valid_x, categories=categories)


def _targets(data: FoldData) -> list[NDArray[np.float64]]:
    """Return the columns to average: the label, or whether a row is of each of the commonest classes."""
    labels = np.asarray(data.train_y)
    if data.classes is None or len(data.classes) == 2:
        return [labels.astype(np.float64)]
    return [(labels == one) * 1.0 for one in np.argsort(-np.bincount(labels), kind="stable")[:_MOST_CLASSES]]


def _keys(matrix: Matrix, columns: Sequence[int]) -> Keys:
    keys = np.zeros(len(matrix), np.uint64)
    for column in columns:
        mix_in(keys, float_bits(matrix[:, column]))
    return keys


def _encode(
    data: FoldData, columns: list[int], targets: list[NDArray[np.float64]]
) -> tuple[Keys, Floats, Floats]:
    """Return a category's keys, their values for new rows, and each training row's values."""
    assert data.inner is not None
    codes, keys = pd.factorize(_keys(data.train_x, columns))
    part, first = data.inner
    parts, count = int(part.max()) + 1, len(keys)
    cells = part * count + codes
    # By quantity (rows, then each target), inner fold and category.
    sums: NDArray[Any] = np.stack(
        [np.bincount(cells, one, parts * count).reshape(parts, count) for one in (None, *targets)]
    )
    visible = sums.sum(axis=1, keepdims=True) - sums if first is None else sums.cumsum(axis=1) - sums

    def means(found: NDArray[Any], overall: NDArray[Any]) -> NDArray[Any]:
        with np.errstate(invalid="ignore"):  # The earliest rows have no past.
            return np.asarray((found[1:] + _PRIOR_ROWS * overall[1:] / overall[0]) / (found[0] + _PRIOR_ROWS))

    sees, whole = part if first is None else first, np.pad(sums.sum(axis=1), ((0, 0), (0, 1)))
    crossed = np.vstack((whole[0, codes], means(visible[:, sees, codes], visible.sum(axis=2)[:, sees])))
    # A new row is one more of its category, as a training row is counted in its own.
    values = np.vstack((whole[0] + 1, means(whole, whole.sum(axis=1, keepdims=True))))
    return np.asarray(keys), values.T.astype(np.float32), crossed.T.astype(np.float32)

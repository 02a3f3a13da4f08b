"""How much a model leans on each of the user's columns, from what its learners noted in training."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.column_types import ColumnType
from ..learners.coding import Coding

MOST_COLUMNS = 1000  # A sparse table may have a million.


def columns_of_features(types: Mapping[str, ColumnType]) -> dict[str, str]:
    """Return the column that each feature is made from, such as a date for its weekday."""
    return {feature: name for name, kind in types.items() for feature in kind.feature_names(name)}


def column_importances(
    members: Iterable[tuple[NDArray[Any], Coding, float]],
    features: Sequence[str],
    types: Mapping[str, ColumnType],
) -> dict[str, float]:
    """Return the shares of the columns that are used, the largest first.

    A member is the importance of each input of its learner, the coding that made those inputs of the
    `features`, and its weight in the blend.
    """
    total = np.zeros(len(features))
    for importances, coding, weight in members:
        own = _of_features(importances, coding, len(features))
        total += weight * own / (own.sum() or 1)
    column_of, shares = columns_of_features(types), defaultdict[str, float](float)
    total /= total.sum() or 1
    for place in np.flatnonzero(total).tolist():
        shares[column_of.get(features[place], features[place])] += float(total[place])
    return {name: shares[name] for name in sorted(shares, key=lambda name: -shares[name])[:MOST_COLUMNS]}


def _of_features(importances: NDArray[Any], coding: Coding, width: int) -> NDArray[np.float64]:
    """Hand the importance of each input that a coding has added to the features behind it, in equal parts."""
    origins = [
        columns
        for columns, values in zip(coding.sources, coding.values, strict=True)
        for _ in range(values.shape[1])
    ]
    origins += [[pair.first, pair.second] for pair in coding.pairs]
    importances = np.maximum(importances, 0, dtype=float)  # Rounding can leave a split's gain below zero.
    own = importances[:width]
    for columns, importance in zip(origins, importances[width:], strict=True):
        own[columns] += importance / len(columns)
    return np.asarray(own)

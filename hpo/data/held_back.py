"""Negatives that no model learns from, so that a threshold set on them holds for new rows."""

import math

import numpy as np
from numpy.typing import NDArray

from cagen_py.support.errors import InputError, option

from .preparation import Rows
from .table import Table

CONFIDENCE = 0.95

_USUAL_SHARE, _MOST_SHARE = 0.35, 0.5  # Of the negatives. More give a tighter threshold, and a poorer model.
_LARGE_GROUP = 0.01  # Of the rows. The model must not miss such a group.
_AMPLE_ALARMS = 100  # Expected among them at the rate. The threshold then uses 84% of it.


def least_negatives(rate: float) -> int:
    """Return how many it takes for even the highest score to lie above all but `rate` of new ones."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-rate))


def hold_back(
    table: Table, groups: NDArray[np.int64], rows: Rows, rate: float, rng: np.random.Generator
) -> tuple[Rows, Rows]:
    """Return the negatives to hold back, and the rows that are left to learn from.

    Twins, or the rows of a group, are one piece of evidence. One of them is held back, and the others go unused.
    """
    if len(table.target.classes) != 2:
        raise InputError(
            f"{option('fpr')} needs a target with two classes, and {table.target.name!r} has not"
        )
    is_small = np.bincount(groups)[groups[rows]] <= max(2, _LARGE_GROUP * len(rows))
    negatives = rng.permutation(rows[(table.labels[rows] == 0) & is_small])
    negatives = rng.permutation(negatives[np.unique(groups[negatives], return_index=True)[1]])
    if (least := least_negatives(rate)) > _MOST_SHARE * len(negatives):
        raise InputError(_too_few(table, groups, len(negatives), rate))
    count = max(least, int(min(_USUAL_SHARE * len(negatives), _AMPLE_ALARMS / rate)))
    if table.times is not None:  # New rows are most like the latest, and later ones must not be learned.
        negatives = negatives[np.argsort(-table.times[negatives], kind="stable")]
        rows = rows[table.times[rows] < table.times[negatives[count - 1]]]
    held = np.sort(negatives[:count])
    return held, rows[~np.isin(groups[rows], groups[held])]


def _too_few(table: Table, groups: NDArray[np.int64], usable: int, rate: float) -> str:
    found = len(np.unique(groups[table.labels == 0]))
    needed = math.ceil(least_negatives(rate) / _MOST_SHARE * found / max(1, usable))  # Some are test rows.
    unit = "different rows" if table.groups is None else "groups with rows"
    text = (
        f"{table.label}: {option('fpr', rate)} needs about {needed:,} {unit} of the negative class "
        f"{table.target.classes[0]!r}, and there are {found:,}"
    )
    if (most := int(_MOST_SHARE * usable)) > 6:
        lowest = 1 - (1 - CONFIDENCE) ** (1 / most)
        step = 10.0 ** (math.floor(math.log10(lowest)) - 1)
        text += f", which allow a rate of {math.ceil(lowest / step) * step:.2g}"
    return text

"""Starters and hash families that take too long to find on demand. `python -m catalogue_search` found them.

Each strength has a file of one entry a line. A row, or a coordinate of a layer, has a digit for each column.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...model.values import Cells
from .families import fusable_rows
from .starters import Symmetry, develop
from .target import Target

FOLDER = Path(__file__).with_name("entries")
_DIGITS = "*0123456789abcdefghijklmnopqrstuvwxyz"  # From a free cell upwards.
_LEAST_COLUMN_SHARE = 0.85  # With fewer of the columns, an entry leaves most of the job to growth.


class Entry(NamedTuple):
    """A covering array, as a family's layers, or as starters with the generators of their group."""

    levels: int
    columns: int
    rows: int
    layers: Sequence[list[str]] = ()
    generators: Sequence[list[Any]] = ()  # The fields of each `Symmetry`.
    starters: Sequence[str] = ()
    other_rows: Sequence[str] = ()  # They are not developed.

    def points(self) -> Cells:
        return np.array([decode(layer).T for layer in self.layers])

    def array(self) -> Cells:
        if self.layers:
            return fusable_rows(self.points(), self.levels)
        generators = [Symmetry(*map(np.array, one)) for one in self.generators]
        others = decode(self.other_rows).reshape(-1, self.columns)
        return np.concatenate([others, develop(decode(self.starters), generators)])


def propose(target: Target) -> Iterator[Cells]:
    """Yield the entries next in width to the target on either side, for nearby level counts."""
    for levels in target.nearby_level_counts():
        useful = [one for one in entries(target.strength) if one.levels == levels]
        chosen = []
        for columns in target.column_counts(levels):
            wider = [one for one in useful if one.columns >= columns]
            narrower = [one for one in useful if _LEAST_COLUMN_SHARE * columns <= one.columns < columns]
            # A wider entry has more cells to spare, so it may end with fewer rows.
            chosen += wider[:2] + narrower[-1:] if levels in target.levels else wider[:1]
        for entry in useful[::-1]:
            if entry in chosen and entry.rows < target.most_rows:
                yield entry.array()


def encode(rows: Cells) -> list[str]:
    return ["".join(_DIGITS[cell + 1] for cell in row) for row in rows.tolist()]


def decode(rows: Iterable[str]) -> Cells:
    return np.array([[_DIGITS.index(digit) - 1 for digit in row] for row in rows], np.int16)


def path_for(strength: int) -> Path:
    return FOLDER / f"strength-{strength}.jsonl"


@cache
def entries(strength: int) -> list[Entry]:
    """By level count, and then by columns and rows, which rise together."""
    path = path_for(strength)
    return [Entry(**json.loads(line)) for line in path.read_bytes().splitlines()] if path.exists() else []

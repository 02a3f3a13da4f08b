"""Version strings such as `1.273.1735.0`, split into their parts. Each distinct string is split once."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.cells import Column, compact

MAX_PARTS = 8
_FURTHER_PARTS = "".join(rf"(?:[.+-](?P<p{position}>\w+))?" for position in range(2, MAX_PARTS))
_VERSION = rf"^[vV]?(?P<p0>\d+)\.(?P<p1>\w+){_FURTHER_PARTS}(?:[.+-]\w+)*$"
_WHOLE_NUMBER = r"[0-9]{1,15}"
_MOST = 0.9  # Of a column's filled cells. The rest are taken to be malformed.
_RARE = 0.01


def part_name(column: str, position: int) -> str:
    return f"{column}[{position + 1}]"


@dataclass
class Versions:
    """Which columns are versions and, for each of their parts, whether it is a number or a word.

    Like the choice between numbers and text for any column, this is read off the whole table, without labels.
    """

    numeric: dict[str, list[bool]] = field(default_factory=dict)

    def find_and_split(self, frame: pd.DataFrame) -> pd.DataFrame:
        for name in frame.columns:
            column = frame[name].array
            if isinstance(column, pd.Categorical) and (kinds := _part_kinds(column)):
                taken = any(part_name(name, position) in frame for position in range(len(kinds)))
                if not taken:
                    self.numeric[name] = kinds
        return self.split(frame)

    def split(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Replace each version by its parts. Those of a malformed version are missing."""
        columns: dict[str, Any] = {}
        for name in frame.columns:
            if name not in self.numeric:
                columns[name] = frame[name]
                continue
            column = pd.Categorical(frame[name])
            parts = _parts(column.categories)
            for position, is_number in enumerate(self.numeric[name]):
                columns[part_name(name, position)] = _spread(parts[position], column.codes, is_number)
        return pd.DataFrame(columns, copy=False)

    def sources(self) -> dict[str, str]:
        """Map each part's name to that of its version."""
        return {part_name(name, n): name for name, kinds in self.numeric.items() for n in range(len(kinds))}


def _parts(words: pd.Index[str]) -> list[pd.Series[str]]:
    found = pc.extract_regex(pa.array(words.astype("str")), _VERSION)
    parts = (pc.struct_field(found, position).to_pandas().astype("str") for position in range(MAX_PARTS))
    return [part.mask(part == "") for part in parts]


def _part_kinds(column: pd.Categorical) -> list[bool]:
    words = column.categories
    # A quick look at a few rows spares a pass over millions of identifiers.
    few = column.codes[:: len(column) // 10_000 + 1]
    if (few >= 0).any() and not words[np.unique(few[few >= 0])].str.match(r"[vV]?\d+\.").any():
        return []
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(words))
    parts, filled = _parts(words), max(1, counts.sum())
    present = [counts[part.notna()].sum() for part in parts]
    if present[1] < _MOST * filled or present[2] < _RARE * filled:
        return []
    return [
        bool(counts[part.str.fullmatch(_WHOLE_NUMBER)].sum() >= _MOST * count)
        for part, count in zip(parts, present, strict=True)
        if count >= _RARE * filled
    ]


def _spread(part: pd.Series[str], codes: NDArray[Any], is_number: bool) -> Column:
    """Return a part for every row, given the part of each distinct version."""
    if not is_number:
        words = pd.Categorical(part)
        return pd.Categorical.from_codes(
            np.append(words.codes, np.int8(-1))[codes], words.categories, validate=False
        )
    numbers = part.where(part.str.fullmatch(_WHOLE_NUMBER)).astype(float).to_numpy()
    whole = not np.isnan(numbers).any() and codes.min(initial=0) >= 0
    return compact(numbers.astype(np.int64) if whole else np.append(numbers, np.nan)).take(codes)

"""Version strings such as `1.273.1735.0`, split into their parts. Each distinct string is split once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .cells import Column, by_row, word_counts

MAX_PARTS = 8  # Enough for a build string such as 17134.1.amd64fre.rs4_release.180410-1804.
_FURTHER_PARTS = "".join(rf"(?:[.+-](?P<p{position}>\w+))?" for position in range(2, MAX_PARTS))
_VERSION = rf"^[vV]?(?P<p0>\d+)\.(?P<p1>\w+){_FURTHER_PARTS}(?:[.+-]\w+)*$"
_WHOLE_NUMBER = r"[0-9]{1,15}"
_MOST = 0.9  # Of a column's filled cells. The rest are taken to be malformed.
_RARE = 0.01  # A part that fewer cells have makes no feature.
_GLANCE = 10_000  # Rows that spare a pass over millions of identifiers.


def split_versions(column: pd.Categorical, are_numbers: Sequence[bool]) -> list[Column]:
    """Return the parts of each row's version. Those of a malformed version are missing."""
    parts = zip(_parts(column.categories), are_numbers, strict=False)
    return [_spread(part, column, is_number) for part, is_number in parts]


def _parts(words: pd.Index[str]) -> list[pd.Series[str]]:
    found = pc.extract_regex(pa.array(words.astype("str")), _VERSION)
    parts = (pc.struct_field(found, position).to_pandas().astype("str") for position in range(MAX_PARTS))
    return [part.mask(part == "") for part in parts]


def part_kinds(column: pd.Categorical) -> list[bool]:
    """Return whether each part is a number; nothing if the column does not hold versions."""
    words = column.categories
    few = column.codes[:: len(column) // _GLANCE + 1]
    if (few >= 0).any() and not words[np.unique(few[few >= 0])].str.match(r"[vV]?\d+\.").any():
        return []
    counts = word_counts(column)
    parts, filled = _parts(words), max(1, int(counts.sum()))
    present = [counts[part.notna()].sum() for part in parts]
    if present[1] < _MOST * filled or present[2] < _RARE * filled:
        return []
    return [
        bool(counts[part.str.fullmatch(_WHOLE_NUMBER)].sum() >= _MOST * count)
        for part, count in zip(parts, present, strict=True)
        if count >= _RARE * filled
    ]


def _spread(part: pd.Series[str], column: pd.Categorical, is_number: bool) -> Column:
    """Return a part for every row, given the part of each distinct version."""
    if not is_number:
        words = pd.Categorical(part)
        return pd.Categorical.from_codes(
            np.append(words.codes, np.int8(-1))[column.codes], words.categories, validate=False
        )
    return by_row(part.where(part.str.fullmatch(_WHOLE_NUMBER)).astype(float).to_numpy(), column)

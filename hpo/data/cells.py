"""Turning columns of text into numbers or categories. The work is done once for each distinct value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cagen_py import InputError

Column = NDArray[Any] | pd.Categorical

MISSING = pa.array(["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL"])
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_RESPELLINGS = (
    ("\u2212", "-"),
    ("^(-?)[$€£¥] ?| ?[$€£¥%]$", r"\1"),
    (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),  # Accountants' negatives.
    ("^true$", "1"),
    ("^false$", "0"),
)
_GROUPED = "^[+-]?[1-9]\\d{{0,2}}([{thousands} '\u2019]\\d{{3}})+([{decimal}]\\d*)?$"


class Dialect(NamedTuple):
    """How a file writes its cells."""

    separator: str = ","
    decimal: str | None = None  # The decimal mark, if the file's numbers show it.


def as_numbers(text: pa.Array) -> pa.Array | None:
    """Return plainly spelled numbers as integers or floats, or None if any cell is something else."""
    for kind in (pa.int64(), pa.float64()):
        try:
            text[:64].cast(kind)  # Arrow reads on after a bad cell, slowly, so try a few first.
            return text.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def as_words(text: pa.Array) -> pa.DictionaryArray:
    """Return text as codes into trimmed words; a word that means "missing" becomes null."""
    encoded = text.dictionary_encode()
    words = pc.utf8_trim_whitespace(encoded.dictionary)
    words = pc.if_else(pc.is_in(words, MISSING), None, words)
    codes = encoded.indices.cast(pa.from_numpy_dtype(_code_type(len(words))))
    return pa.DictionaryArray.from_arrays(codes, words, safe=False)


def folded(words: pd.Index[str]) -> pd.Index[str]:
    """Return words without differences of letter case, or of how an accent is encoded."""
    return words.astype("str").str.lower().str.normalize("NFD")


def moments(words: pd.Index[str]) -> pd.DatetimeIndex:
    """Return ISO dates and times in UTC, and NaT for any other word."""
    return pd.to_datetime(words, format="ISO8601", errors="coerce", utc=True)


def _code_type(count: int) -> np.dtype[Any]:
    return np.min_scalar_type(-count - 1)


def compact(numbers: NDArray[Any]) -> NDArray[Any]:
    """Return the same numbers in the smallest type that holds them exactly."""
    if numbers.dtype.kind in "iu":
        size = max(-int(numbers.min(initial=0)), int(numbers.max(initial=0)))
        return numbers.astype(_code_type(size)) if size < 2**31 else numbers
    with np.errstate(over="ignore"):
        narrow = numbers.astype(np.float32)
    return narrow if ((narrow == numbers) | np.isnan(numbers)).all() else numbers


def join_words(chunks: Sequence[pa.DictionaryArray]) -> pd.Categorical:
    """Return the chunks as one column of categories."""
    words = pa.chunked_array([chunk.dictionary.cast(pa.large_string()) for chunk in chunks])
    merged = words.combine_chunks().dictionary_encode()
    new_codes = merged.indices.fill_null(-1).to_numpy().astype(_code_type(len(merged.dictionary)))
    pieces, start = [], 0
    for chunk in chunks:
        lookup = np.insert(new_codes[start : start + len(chunk.dictionary)], len(chunk.dictionary), -1)
        pieces.append(lookup[chunk.indices.fill_null(-1).to_numpy()])
        start += len(chunk.dictionary)
    categories = pd.Index(merged.dictionary.to_pandas(), dtype="str")
    return pd.Categorical.from_codes(np.concatenate(pieces), categories, validate=False)


@dataclass(frozen=True)
class Reading:
    """A column of categories read as numbers."""

    column: pd.Categorical
    values: NDArray[np.float64]  # For each category; NaN if it is a word.
    counts: NDArray[np.int64]

    @property
    def strays(self) -> int:
        """How many cells are words."""
        return int(self.counts[np.isnan(self.values)].sum())

    @property
    def share(self) -> float:
        """The share of the filled cells that are numbers."""
        return 1 - self.strays / max(1, int(self.counts.sum()))

    @property
    def example(self) -> str:
        return repr(str(self.column.categories[np.isnan(self.values) & (self.counts > 0)][0])[:40])

    @property
    def is_numeric(self) -> bool:
        """Whether the words are strays: rare, or a few placeholders among many different numbers."""
        words = int(np.isnan(self.values).sum())
        return self.share >= 0.9 or (words <= 3 and len(self.values) - words >= 10 * words)

    def numbers(self) -> NDArray[Any]:
        values = np.append(self.values, np.nan)[self.column.codes]
        spelled_whole = not self.column.categories.str.contains(r"[.,]\d{0,2}$").any()
        whole = spelled_whole and (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
        return compact(values.astype(np.int64) if whole else values)


def read_numbers(column: pd.Categorical, name: str, dialect: Dialect) -> Reading:
    """Read numbers as people write them: `1,234.5`, `1.234,5`, `$5`, `5%`, `true`."""
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.categories))
    words = pa.table({"words": column.categories.astype("str")})["words"]
    values = np.full(len(counts), np.nan)
    likely = pc.match_substring_regex(words, r"(?i)^([^a-df-z]+|true|false|[+-]?inf(inity)?)$").to_numpy()
    words = pc.utf8_normalize(pc.utf8_lower(words.filter(likely)), "NFKC")
    for pattern, replacement in _RESPELLINGS:
        words = pc.replace_substring_regex(words, pattern, replacement)
    point, comma = _parse(words, ",", "."), _parse(words, ".", ",")
    lead = counts[likely] @ (np.isnan(comma).astype(int) - np.isnan(point))
    differing = np.flatnonzero((point != comma) & ~np.isnan(point + comma))
    if lead == 0 and differing.size and dialect.decimal is None and dialect.separator not in ",;":
        raise InputError(
            f"column {name!r}: {words[differing[0]].as_py()!r} may hold a decimal or a thousands separator; "
            "save the file with plain numbers"
        )
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    has_commas = pc.any(pc.match_substring(words, ",")).as_py()
    decimal = dialect.decimal or ("," if dialect.separator == ";" and has_commas else ".")
    values[likely] = comma if lead < 0 or (lead == 0 and decimal == ",") else point
    return Reading(column, values, counts)


def _parse(words: pa.ChunkedArray, thousands: str, decimal: str) -> NDArray[np.float64]:
    grouped = pc.match_substring_regex(words, _GROUPED.format(thousands=thousands, decimal=decimal))
    words = pc.if_else(grouped, pc.replace_substring_regex(words, f"[^0-9{decimal}-]", ""), words)
    words = pc.replace_substring(pc.replace_substring(words, thousands, "x"), decimal, ".")
    numbers = pc.if_else(pc.match_substring_regex(words, _NUMBER), words, None).cast(pa.float64())
    return np.asarray(numbers.to_numpy(), dtype=np.float64)

"""Columns as they come from a file: plain numbers in their smallest type, or codes into distinct words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cagen_py.support.errors import InputError, option

Column = NDArray[Any] | pd.Categorical

MISSING = pa.array(["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL"])
EXACT_IN_FLOAT64 = 2**53
_GLANCE = 64  # Cells that are tried first, since Arrow reads on after a bad one, slowly.


class Dialect(NamedTuple):
    """How a file writes its cells."""

    separator: str = ","
    decimal: str | None = None  # The decimal mark, if the file's numbers show it.


def unusable(name: object, stored: object) -> InputError:
    return InputError(f"column {name!r} holds {stored}; leave it out with {option('drop')}")


def as_numbers(text: pa.Array) -> pa.Array | None:
    """Return plainly spelled numbers as integers or floats, or None if any cell is something else."""
    for kind in (pa.int64(), pa.float64()):
        try:
            text[:_GLANCE].cast(kind)
            numbers = text.cast(kind)
        except pa.ArrowInvalid:
            continue
        # Arrow takes a large hexadecimal number for a negative one.
        is_negative = kind == pa.int64() and (pc.min(numbers).as_py() or 0) < 0
        return (
            None if is_negative and pc.any(pc.starts_with(text, "0x", ignore_case=True)).as_py() else numbers
        )
    return None


def as_text(cells: pa.Array) -> pa.Array:
    """Spell typed cells. A whole float is spelled as an integer, which a gap elsewhere may have made of it."""
    text = cells.cast(pa.string())
    if not pa.types.is_floating(cells.type):
        return text
    cells = cells.cast(pa.float64())
    is_whole = pc.and_(pc.equal(cells, pc.round(cells)), pc.less(pc.abs(cells), float(EXACT_IN_FLOAT64)))
    return pc.coalesce(pc.if_else(is_whole, cells, None).cast(pa.int64()).cast(pa.string()), text)


def as_words(text: pa.Array) -> pa.DictionaryArray:
    """Return text as codes into trimmed words; a word that means "missing" becomes null."""
    encoded = text.dictionary_encode()
    words = pc.utf8_trim_whitespace(encoded.dictionary)
    words = pc.if_else(pc.is_in(words, MISSING), None, words)
    codes = encoded.indices.cast(pa.from_numpy_dtype(_code_type(len(words))))
    return pa.DictionaryArray.from_arrays(codes, words, safe=False)


def word_counts(column: pd.Categorical) -> NDArray[np.int64]:
    return np.bincount(column.codes[column.codes >= 0], minlength=len(column.categories))


def by_row(values: NDArray[Any], column: pd.Categorical) -> NDArray[Any]:
    """Return each row's number, given that of each word. Whole numbers with no gap are integers."""
    if (
        column.codes.min(initial=0) >= 0
        and (np.abs(values) < EXACT_IN_FLOAT64).all()
        and not (values % 1).any()
    ):
        return compact(values.astype(np.int64)).take(column.codes)
    return compact(np.append(values, np.nan)).take(column.codes)


def folded(words: pd.Index[str]) -> pd.Index[str]:
    """Return words without differences of letter case, or of how an accent is encoded."""
    return words.astype("str").str.lower().str.normalize("NFD")


def without_empty_fraction(words: pd.Index[str]) -> pd.Index[str]:
    """Spell 7.0 as 7. Programs write whole numbers so when their column has a gap."""
    return words.str.replace(r"^(-?\d+)[.,]0*$", r"\1", regex=True)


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

"""Numbers as people write them: `1,234.5`, `1.234,5`, `$5`, `5%`, `0xFF`, `true`. Each word is read once."""

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cagen_py.support.errors import InputError, option

from .cells import EXACT_IN_FLOAT64, Dialect, word_counts

_LEAST_SHARE = 0.9  # Of a column's filled cells, for the others to be strays.
MOST_PLACEHOLDERS = 3  # Different words that may stand for "missing" among numbers or dates.
_VALUES_PER_PLACEHOLDER = 10  # With fewer, the words and numbers are likelier to be codes of one kind.

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_HEXADECIMAL = r"(?i)^0x[0-9a-f]{1,16}$"
_RESPELLINGS = (
    ("\u2212", "-"),
    ("^(-?)[$€£¥] ?| ?[$€£¥%]$", r"\1"),
    (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),  # Accountants' negatives.
    ("^true$", "1"),
    ("^false$", "0"),
)
_GROUPED = "^[+-]?[1-9]\\d{{0,2}}([{thousands} '\u2019]\\d{{3}})+([{decimal}]\\d*)?$"


@dataclass(frozen=True)
class Reading:
    """A column's distinct words, read as numbers or as times."""

    column: pd.Categorical
    values: NDArray[np.float64]  # For each word; NaN if it is a stray.
    counts: NDArray[np.int64]
    decimal: str | None = None  # The mark that settled words such as 1.250.

    @property
    def strays(self) -> int:
        """How many cells could not be read."""
        return int(self.counts[np.isnan(self.values)].sum())

    @property
    def share(self) -> float:
        """The share of the filled cells that could."""
        return 1 - self.strays / max(1, int(self.counts.sum()))

    @property
    def example(self) -> str:
        return repr(str(self.column.categories[np.isnan(self.values) & (self.counts > 0)][0])[:40])

    @property
    def fits(self) -> bool:
        """Whether the strays are rare, or a few placeholders among many different values."""
        words = int(np.isnan(self.values).sum())
        are_few = words <= min(MOST_PLACEHOLDERS, (len(self.values) - words) / _VALUES_PER_PLACEHOLDER)
        return self.share >= _LEAST_SHARE or are_few

    def low_bits(self) -> NDArray[np.float64]:
        """Return each word's lowest 32 bits, which a float loses of a 64-bit address or hash."""
        with np.errstate(invalid="ignore"):
            bits = np.floor(self.values) % 2**32
        for position in np.flatnonzero(np.isfinite(self.values) & (np.abs(self.values) >= EXACT_IN_FLOAT64)):
            word = str(self.column.categories[int(position)])
            try:
                bits[position] = (int(word, 16) if "x" in word.lower() else int(Decimal(word))) % 2**32
            except InvalidOperation:  # Written with separators, as no address is.
                continue
        return np.asarray(bits)


def infer_numbers(column: pd.Categorical, name: str, dialect: Dialect) -> Reading:
    """Read a training column with the decimal mark that suits most of its cells, or else its file."""
    point, comma = both = _both_ways(column)
    if lead := word_counts(column) @ (np.isnan(comma).astype(int) - np.isnan(point)):
        decimal: str | None = "." if lead > 0 else ","
    elif dialect.decimal or not _doubtful(point, comma).size:
        decimal = dialect.decimal
    else:
        words = column.categories
        if words.str.contains(",").any():
            # Spreadsheets separate with semicolons where the comma is the decimal mark.
            decimal = {",": ".", ";": ","}.get(dialect.separator)
        else:  # A program that writes 1.250 as a fraction would write 980.000.
            decimal = (
                None if dialect.separator != "," and words.str.fullmatch(r"-?[1-9]\d{1,2}").any() else "."
            )
    return _settled(column, name, both, decimal)


def read_numbers(column: pd.Categorical, name: str, decimal: str | None) -> Reading:
    """Read each word by itself. With no decimal mark given, a word that needs one is refused."""
    return _settled(column, name, _both_ways(column), decimal)


def _settled(column: pd.Categorical, name: str, both: NDArray[np.float64], decimal: str | None) -> Reading:
    if decimal is None and (doubtful := _doubtful(*both)).size:
        raise InputError(
            f"column {name!r}: {column.categories[doubtful[0]]!r} may hold a decimal or a thousands separator; "
            f"name the file's decimal mark with {option('decimal', '.')} or {option('decimal', ',')}"
        )
    first, second = both[::-1] if decimal == "," else both
    return Reading(column, np.where(np.isnan(first), second, first), word_counts(column), decimal)


def _doubtful(point: NDArray[np.float64], comma: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.flatnonzero((point != comma) & ~np.isnan(point) & ~np.isnan(comma))


def _both_ways(column: pd.Categorical) -> NDArray[np.float64]:
    """Return the words' values with a decimal point, and with a decimal comma."""
    words = pa.table({"words": column.categories.astype("str")})["words"]
    values = np.full((2, len(words)), np.nan)
    is_hex = pc.match_substring_regex(words, _HEXADECIMAL).to_numpy()
    values[:, is_hex] = [float(int(word, 16)) for word in words.filter(is_hex).to_pylist()]
    likely = pc.match_substring_regex(words, r"(?i)^([^a-df-z]+|true|false|[+-]?inf(inity)?)$").to_numpy()
    words = pc.utf8_normalize(pc.utf8_lower(words.filter(likely)), "NFKC")
    for pattern, replacement in _RESPELLINGS:
        words = pc.replace_substring_regex(words, pattern, replacement)
    values[:, likely] = _parse(words, ",", "."), _parse(words, ".", ",")
    return values


def _parse(words: pa.ChunkedArray, thousands: str, decimal: str) -> NDArray[np.float64]:
    grouped = pc.match_substring_regex(words, _GROUPED.format(thousands=thousands, decimal=decimal))
    words = pc.if_else(grouped, pc.replace_substring_regex(words, f"[^0-9{decimal}-]", ""), words)
    words = pc.replace_substring(pc.replace_substring(words, thousands, "x"), decimal, ".")
    numbers = pc.if_else(pc.match_substring_regex(words, _NUMBER), words, None).cast(pa.float64())
    return np.asarray(numbers.to_numpy(), dtype=np.float64)

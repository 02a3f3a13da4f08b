"""Dates as people write them, read as seconds since 1970 in UTC, and their calendar parts."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cagen_py.support.errors import InputError, option

from .cells import word_counts
from .numbers import Reading

ISO = "ISO8601"
CALENDAR_PARTS: dict[str, Callable[[pd.DatetimeIndex], Any]] = {
    "month": lambda times: times.month,
    "day": lambda times: times.day,
    "weekday": lambda times: times.day_of_week,
    "day of year": lambda times: times.day_of_year,
    "hour": lambda times: times.hour + times.minute / 60,
}

_WRITTEN = (
    *("%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y"),
    *("%m/%d/%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %Y", "%B %Y"),
    *("%Y-%m-%d", "%b %d %Y", "%B %d %Y", "%d%b%Y", "%Y/%m", "%m/%Y", "%m-%Y"),
)
_YEAR = r"(?:19|20)\d\d"
# These could be numbers or versions, so every word must have the shape, and be a date.
_LOOKALIKES = {
    "%Y%m%d": rf"{_YEAR}\d{{4}}",
    "%d%m%Y": rf"\d{{4}}{_YEAR}",
    "%m%d%Y": rf"\d{{4}}{_YEAR}",
    "%m.%Y": rf"\d\d?\.{_YEAR}",
    "%Y.%m": rf"{_YEAR}\.\d\d?",
    "%d.%m.%y": r"\d\d\.\d\d\.\d\d",
}
_LEAST_MONTHS = 3  # Exchange rates near 1.2021 are all in January.
LOOKALIKE = re.compile("|".join(_LOOKALIKES.values()))
_ISO_SHAPE = r"\d{4}-\d\d?(?:-\d\d?(?:[T ].*)?)?"  # pandas would also take "2024" and "now".
_MAYBE_DATE = r"\w{1,9}[-/., ]+\w{1,9}(?:[-/., ]+\w.*)?|\d{8}(?:\.0)?|\d\d[A-Za-z]{3}\d{4}.*"
_TIMES = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%z", "%H:%M:%S %z")
_RESPELLINGS = (
    (r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +| +(?:UTC|GMT)$", ""),
    (r"^(\w+ +\d+) ([\d:]+) (\d{4})$", r"\1 \3 \2"),  # C's ctime.
    (r", (\d+:)", r" \1"),
    (r"(:\d\d),(\d)", r"\1.\2"),
    (r"^(\d{8})\.0$", r"\1"),
)
_GLANCE = 30  # Rows that spare most columns a reading of every word in every format.
_EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")


def seconds(words: pd.Index[str], date_format: str = ISO) -> NDArray[np.float64]:
    """Return each word's time, or NaN. ISO dates are understood beside those of any format."""
    found = _as_written(words, date_format)
    if (is_unread := np.isnan(found)).any():
        words = words[is_unread]
        for pattern, replacement in _RESPELLINGS:
            words = words.str.replace(pattern, replacement, regex=True)
        found[is_unread] = _as_written(words, date_format)
    return found


def _as_written(words: pd.Index[str], date_format: str) -> NDArray[np.float64]:
    found = np.full(len(words), np.nan)

    def read(wanted: NDArray[np.bool_], pattern: str) -> None:
        if wanted.any():
            times = pd.to_datetime(words[wanted], format=pattern, errors="coerce", utc=True)
            found[wanted] = (times.as_unit("us") - _EPOCH).total_seconds()

    if date_format != ISO:
        shaped = np.asarray(words.str.fullmatch(_LOOKALIKES.get(date_format, r".*\d.*")))
        timed = shaped & words.str.contains(":") & ("%M" not in date_format)
        read(shaped, date_format)
        for time in _TIMES:
            read(timed & np.isnan(found), f"{date_format} {time}")
    read(np.isnan(found) & words.str.fullmatch(_ISO_SHAPE), ISO)
    return found


def read_dates(column: pd.Categorical, date_format: str) -> Reading:
    return Reading(column, seconds(column.categories, date_format), word_counts(column))


def calendar_part(times: NDArray[np.float64], part: str) -> NDArray[np.float64]:
    return np.asarray(CALENDAR_PARTS[part](pd.to_datetime(np.floor(times), unit="s")), dtype=np.float64)


def infer_dates(column: pd.Categorical, name: str, insist: bool) -> tuple[str, Reading] | None:
    """Return the format that reads most cells, or None if, short of `insist`, they are no dates."""
    filled = column.codes[column.codes >= 0]
    few = column.categories[filled[:: len(filled) // _GLANCE + 1]]
    if not len(few) or not few.str.fullmatch(_MAYBE_DATE).any():
        return None
    is_iso = ~np.isnan(seconds(few))
    formats = [ISO] * bool(is_iso.any()) + _formats_of(few[~is_iso])
    readings = {one: read_dates(column, one) for one in formats}
    if not insist:
        readings = {one: reading for one, reading in readings.items() if _is_convincing(one, reading)}
    least = min((reading.strays for reading in readings.values()), default=0)
    best = [(one, reading) for one, reading in readings.items() if reading.strays == least]
    for other, reading in best[1:]:
        first, values = best[0][0], best[0][1].values
        # Year first is the usual order for eight digits.
        if first != "%Y%m%d" and (differs := np.flatnonzero(np.abs(values - reading.values) > 0)).size:
            types = option("types")
            raise InputError(
                f"column {name!r}: the order of day and month in {column.categories[differs[0]]!r} is not "
                f"certain; say which with {types} '{name}=date:{first}' or {types} '{name}=date:{other}'"
            )
    return best[0] if best else None


def other_date(strays: pd.Index[str]) -> str | None:
    """Return one of these words that is a date in some format, if there is any."""
    formats = _formats_of(strays)
    return str(strays[~np.isnan(seconds(strays, formats[0]))][0]) if formats else None


def _formats_of(words: pd.Index[str]) -> list[str]:
    """Return the formats, other than ISO, in which any of these words is a date."""
    words = words[words.str.fullmatch(_MAYBE_DATE)]
    formats = (*_WRITTEN, *_LOOKALIKES) if len(words) else ()
    return [one for one in formats if not np.isnan(seconds(words, one)).all()]


def _is_convincing(date_format: str, reading: Reading) -> bool:
    if date_format not in _LOOKALIKES:
        return reading.fits
    if reading.strays:
        return False
    if date_format == "%Y.%m":  # Not a measurement to one decimal place.
        return bool(reading.column.categories.str.fullmatch(r"\d+\.\d\d").any())
    has_zero = reading.column.categories.str.startswith("0").any()
    is_doubtful = date_format in ("%m.%Y", "%d.%m.%y") and not has_zero
    return not is_doubtful or len(np.unique(calendar_part(reading.values, "month"))) >= _LEAST_MONTHS

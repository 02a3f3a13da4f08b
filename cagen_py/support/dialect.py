"""How a file of delimited text is written: its separator, header, decimal mark and quotes.

Arrays and the tuner's tables both go through this. Each supplies only what it knows of its own content: which
record looks like its header, and which quoted text looks like its rows.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from .errors import InputError

SEPARATORS = ",\t;|"  # Of those that fit equally well, the first is taken.
LINE_END = re.compile(r"\r\n?|\n")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# A mark that cannot be one of thousands: not three digits after it, or a zero before it.
_DECIMAL = r"\W{{0,2}}(0[{mark}]\d+|[\d{thousands}]*\d[{mark}](\d\d?|\d{{4,}}))\W{{0,2}}"
_DECIMALS = {mark: re.compile(_DECIMAL.format(mark=mark, thousands=other)) for mark, other in (".,", ",.")}
DECIMAL_MARKS = tuple(_DECIMALS)

Record = tuple[int, list[str]]  # The number of its last line, and its cells.
Merit = tuple[int, ...]
Judge = Callable[[Iterator[Record], str], Iterable[tuple[Merit, Record]]]


class Start(NamedTuple):
    """A table's first record: its header or, if it has none, its first row."""

    separator: str
    line: int  # Its last.
    cells: list[str]
    merit: Merit


def find_start(text: str, judge: Judge, separators: str = SEPARATORS) -> Start | None:
    """Cut the text at each separator, as far as the judge reads, and return the record that it rates highest.

    Quotes are not checked, since the wrong separator can leave any of them open.
    """
    starts = (
        Start(separator, *record, merit)
        for separator in separators
        for merit, record in judge(records(lines_of(text), separator), separator)
    )
    return max(starts, key=lambda start: start.merit, default=None)


def lines_of(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


def first_line(record: Record) -> int:
    return record[0] - len(LINE_END.findall(",".join(record[1])))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that all telling numbers have. `1.250` alone tells nothing."""
    marks = {mark for cell in cells for mark in _DECIMALS if mark in cell and _DECIMALS[mark].fullmatch(cell)}
    return marks.pop() if len(marks) == 1 else None


class QuoteCheck(NamedTuple):
    """What `records` needs to refuse a quote that is left open."""

    label: str  # The file's, for the message.
    # Two stray quotes, such as ditto marks, make one valid cell of the rows between them. Given a record of
    # several lines, this tells whether that has happened.
    hides_rows: Callable[[list[str]], bool] = lambda cells: False
    # A fault within one line loses no row, so it can be left to whatever else parses the cells.
    within_lines: bool = True


def records(
    lines: Iterable[str], separator: str, skip: int = 0, check: QuoteCheck | None = None
) -> Iterator[Record]:
    """Yield each record that is not a blank line, after `skip` lines."""
    taken: list[str] = []  # The lines of the record that is being read.
    sign = re.escape(separator)
    cell = rf' *+(?:"(?:[^"]++|"")*+"[^\S{sign}]*+|(?!")[^{sign}\r\n]*+)'
    well_quoted = rf"{cell}(?:{sign}{cell})*+\s*+"

    def feed() -> Iterator[str]:
        for line in islice(lines, skip, None):
            taken.append(line)
            yield line
        if check and check.within_lines:
            taken.append("")  # So that a quote open in the last line also runs on.

    # The csv module's strict mode would also refuse `"a" , "b"`, which loses nothing.
    reader, last = csv.reader(feed(), delimiter=separator, skipinitialspace=True), skip
    while True:
        first = last + 1
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:  # A cell is longer than the csv module takes.
            if not check:
                yield first, taken[0].rstrip("\r\n").split(separator)  # Enough to tell a header by.
                return
            if len(taken) == 1 and check.within_lines:
                raise InputError(f"{check.label}:{first}: {error}") from None
            cells = []
        last = skip + reader.line_num
        if check and len(taken) > 1:
            is_closed = cells and re.fullmatch(well_quoted, "".join(taken))
            if not is_closed or check.hides_rows(cells):
                advice = 'close it, and write a " within quotes as ""'
                raise InputError(f"{check.label}:{first}: a quote is left open; {advice}")
        if len(cells) > 1 or (cells and (not cells[0].isspace() or '"' in taken[0])):
            yield last, cells

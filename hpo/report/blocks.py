"""What a page is made of. All text is plain here; the template escapes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..runs.summary import Summary
from .text import Facts, at_threshold, binary_lines, interval_text, number, setting

_MAX_MATRIX_CLASSES = 40


class Card(NamedTuple):
    label: str
    value: str
    remark: str = ""


@dataclass(frozen=True)
class Cards:
    cards: Sequence[Card]


@dataclass(frozen=True)
class Lines:
    lines: Sequence[str]
    is_main: bool = False
    is_warning: bool = False


@dataclass(frozen=True)
class Listing:
    rows: Sequence[Sequence[str]]  # The heading first.
    text_columns: Sequence[int] = (0,)  # The others hold numbers.
    is_long: bool = False  # It scrolls, and can be sorted and filtered.
    colours: Sequence[str] = ()  # Of the rows, where the table is a plot's legend.


class Picture(NamedTuple):
    address: str
    description: str


@dataclass(frozen=True)
class Gallery:
    pictures: Sequence[Picture]  # Two to a row, or three small ones; fewer on a narrow screen.
    is_small: bool = False


@dataclass(frozen=True)
class Bars:
    shares: Mapping[str, float]


@dataclass(frozen=True)
class Matrix:
    classes: Sequence[str]
    counts: Sequence[Sequence[int]]


Block = Cards | Lines | Listing | Gallery | Bars | Matrix
Section = tuple[str, Sequence[Block]]


def tested_card(label: str, summary: Summary) -> Card:
    remark = f"{summary['data']['test_rows']:,} rows; {interval_text(summary['test_interval'])}"
    return Card(label, number(summary["test_score"]), remark.rstrip("; "))


def settings_table(params: Facts) -> Block:
    if not params:
        return Lines(["The library's default settings."])
    return Listing(
        [["parameter", "value"], *([name, setting(value)] for name, value in params.items())], (0, 1)
    )


def confusion(summary: Summary, whose: str) -> Section:
    classes = [str(label) for label in summary["data"]["classes"]]
    if len(classes) > _MAX_MATRIX_CLASSES:
        return "Confusion matrix", [Lines([f"{len(classes):,} classes are too many to show; --json has it."])]
    blocks: list[Block] = [
        Lines([f"{whose}, on {summary['data']['test_rows']:,} test rows{at_threshold(summary)}."]),
        Matrix(classes, summary.get("confusion_matrix", ())),
        Lines([": ".join(line.strip() for line in binary_lines(summary)) + "."] * ("binary" in summary)),
    ]
    return "Confusion matrix", blocks if "confusion_matrix" in summary else []

"""What a page is made of. All text is plain here; the template escapes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..summary_text import binary_lines, interval_text, number, setting

Facts = Mapping[str, Any]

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


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str]]  # The heading first.
    text_columns: Sequence[int] = (0,)  # The others hold numbers.
    is_long: bool = False  # It scrolls, and can be sorted and filtered.


@dataclass(frozen=True)
class Picture:
    address: str
    description: str


@dataclass(frozen=True)
class Matrix:
    classes: Sequence[str]
    counts: Sequence[Sequence[int]]


Block = Cards | Lines | Table | Picture | Matrix
Section = tuple[str, Sequence[Block]]


def tested_card(label: str, summary: Facts) -> Card:
    remark = f"{summary['data']['test_rows']:,} rows; {interval_text(summary['test_interval'])}"
    return Card(label, number(summary["test_score"]), remark.rstrip("; "))


def settings_table(params: Facts) -> Block:
    if not params:
        return Lines(["The library's default settings."])
    return Table(
        [["parameter", "value"], *([name, setting(value)] for name, value in params.items())], (0, 1)
    )


def confusion(summary: Facts, whose: str) -> Section:
    classes = [str(label) for label in summary["data"]["classes"]]
    if len(classes) > _MAX_MATRIX_CLASSES:
        return "Confusion matrix", [Lines([f"{len(classes):,} classes are too many to show; --json has it."])]
    blocks: list[Block] = [
        Lines([f"{whose}, on {summary['data']['test_rows']:,} test rows."]),
        Matrix(classes, summary.get("confusion_matrix", ())),
        Lines([line.strip() for line in binary_lines(summary)]),
    ]
    return "Confusion matrix", blocks if classes else []

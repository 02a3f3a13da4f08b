"""A run's summary as text for a terminal."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_MAX_MATRIX_CLASSES = 12


def render(summary: Mapping[str, Any]) -> str:
    parts = (_header, _settings, _scores, _binary, _confusion)
    blocks = ["\n".join(part(summary)) for part in parts]
    return "\n\n".join([*filter(None, blocks), f"Model and trials: {summary['folder']}"])


def number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4f}" if abs(value) < 1000 else f"{value:,.0f}"


def aligned(rows: Sequence[Sequence[str]], right_from: int = 99) -> Iterator[str]:
    """Yield rows as indented lines with their columns lined up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if column >= right_from else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        yield f"  {'  '.join(cells)}".rstrip()


def _span(interval: Sequence[float] | None) -> str:
    return f"95% interval {number(interval[0])} to {number(interval[1])}" if interval else ""


def _header(summary: Mapping[str, Any]) -> Iterator[str]:
    data = summary["data"]
    yield (
        f"{summary['model']} on {data['source']}: {data['rows']:,} rows, {len(data['features']):,} features, "
        f"{data['task']} target {data['target']!r}"
    )
    runs = f", {summary['runs']} runs" if summary["runs"] > 1 else ""
    yield (
        f"{summary['rows']:,} rows at strength {summary['strength']} (full grid: {summary['grid_size']:,})"
        f"{runs}; {summary['evaluations']:,} evaluations in {summary['search_seconds']:.1f} s"
    )
    if summary["failed"]:
        yield f"{summary['failed']:,} trial(s) failed; the first: {summary['first_failure']}"


def _settings(summary: Mapping[str, Any]) -> Iterator[str]:
    yield "Best settings"
    rows = [(name, "None" if v is None else json.dumps(v)) for name, v in summary["best_params"].items()]
    yield from aligned(rows or [("the library's defaults", "")])


def _scores(summary: Mapping[str, Any]) -> Iterator[str]:
    data, paper = summary["data"], summary["protocol"] == "paper"
    test, untuned = summary["test_score"], summary["untuned_test_score"]
    yield f"Scores ({summary['metric']})" + (
        ": optimistic, as the test split chose the winner" if paper else ""
    )
    folds = f" in {data['folds']} folds" if data["folds"] > 1 else ""
    rows = [
        ("validation", number(summary["validation_score"]), f"{data['validation_rows']:,} rows{folds}"),
        ("test", number(test), f"{data['test_rows']:,} rows; {_span(summary['test_interval'])}".rstrip("; ")),
        ("untuned, test", number(untuned), ""),
    ]
    if None not in (test, untuned):
        rows.append(("gain", number(test - untuned), _span(summary["gain_interval"])))
    yield from aligned(rows[paper:])


def _binary(summary: Mapping[str, Any]) -> Iterator[str]:
    if not (binary := summary.get("binary")):
        return
    yield f"On the test split, with {binary['positive_class']!r} as the positive class"
    names = {"precision": "precision", "recall": "recall", "f1": "F1", "roc_auc": "ROC AUC"}
    yield "  " + ", ".join(f"{label} {number(binary[key])}" for key, label in names.items())
    for point in binary["detection"]:
        rate, negatives = point["target_false_positive_rate"], point["validation_negatives"]
        doubt = (
            f" ({negatives:,} validation negatives are too few for this rate)" if rate * negatives < 1 else ""
        )
        yield (
            f"  threshold for {rate:.1%} false positives: detects {number(point['detection_rate'])} "
            f"({point['detected']:,} of {point['positives']:,}), "
            f"flags {point['false_positives']:,} of {point['negatives']:,} negatives{doubt}"
        )


def _confusion(summary: Mapping[str, Any]) -> Iterator[str]:
    classes = [str(label) for label in summary["data"]["classes"]]
    if 0 < len(classes) <= _MAX_MATRIX_CLASSES:
        yield "Confusion matrix (rows: true, columns: predicted)"
        rows = [
            [label, *(f"{n:,}" for n in row)]
            for label, row in zip(classes, summary["confusion_matrix"], strict=True)
        ]
        yield from aligned([["", *classes], *rows], right_from=1)

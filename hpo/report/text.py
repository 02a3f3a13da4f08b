"""A run's summary as text for a terminal."""

import json
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from cagen_py.support.errors import counted

from ..runs.summary import Summary

Facts = Mapping[str, Any]  # A part of a summary.
Format = Callable[[float], str]

_MAX_MATRIX_CLASSES = 12
_SHOWN_INTERACTIONS = 3
_SHOWN_COLUMNS = 5
_LINE_WIDTH = 110


def _described(params: Facts) -> list[str]:
    own = {
        name: value
        for name, value in params.items()
        if name not in ("learner", "coding") and value is not False
    }
    return [params["learner"], params.get("coding", "codes"), one_line(own)]


def leaderboard_rows(summary: Summary) -> list[list[str]]:
    return [["trial", "validation", "seconds", "weight", "learner", "coding", "settings"]] + [
        [
            str(row["trial"]),
            number(row["score"]),
            f"{row['seconds']:.1f}",
            f"{row['weight']:.2f}" if row["weight"] else "",
            *_described(row["params"]),
        ]
        for row in summary["leaderboard"]
    ]


def member_rows(summary: Summary) -> list[list[str]]:
    return [["trial", "weight", "learner", "coding", "settings"]] + [
        [str(row["trial"]), f"{row['weight']:.2f}", *_described(row["params"])] for row in summary["blend"]
    ]


def render(summary: Summary) -> str:
    parts = (
        header_lines,
        _settings,
        _scores,
        _promise,
        binary_lines,
        _confusion,
        _importances,
        _effects,
        giveaway_lines,
    )
    blocks = ["\n".join(part(summary)) for part in parts]
    return "\n\n".join([*filter(None, blocks), f"Model and trials: {summary['folder']}"])


def number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4f}" if abs(value) < 1000 else f"{value:,.0f}"


def percent(share: float | None) -> str:
    if share is None:
        return "-"
    return f"{100 * share:.2g}%" if 0 < share < 0.001 else f"{share:.2%}"


def significant(value: float) -> str:
    """For a number that, unlike a metric, may be of any size."""
    return f"{value:.6g}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def setting(value: Any) -> str:
    return "None" if value is None else json.dumps(value)


def one_line(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={setting(value)}" for name, value in params.items())


def aligned(rows: Sequence[Sequence[str]], right_from: int = 99) -> Iterator[str]:
    """Yield rows as indented lines with their columns lined up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if column >= right_from else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        yield f"  {'  '.join(cells)}".rstrip()


def interval_text(interval: Sequence[float] | None) -> str:
    return f"95% interval {number(interval[0])} to {number(interval[1])}" if interval else ""


def describe_table(summary: Summary) -> str:
    data = summary["data"]
    return (
        f"{summary['model']} on {data['source']}: {data['rows']:,} rows, {len(data['features']):,} features, "
        f"{data['task']} target {data['target']!r}"
    )


def header_lines(summary: Summary) -> Iterator[str]:
    yield describe_table(summary)
    if summary["kind"] == "tune":
        plan = "The defaults, " if summary.get("defaults", True) else ""
        plan += counted(summary["rows"], "array row") + ", then guided rounds" * ("blend" not in summary)
        plan += f" ({summary['stopped']:,} stopped early)"
    else:
        plan = f"{summary['rows']:,} rows at strength {summary['strength']} (full grid: {summary['grid_size']:,})"
        plan += f", {summary['runs']} runs" if summary["runs"] > 1 else ""
    yield f"{plan}; {counted(summary['evaluations'], 'evaluation')} in {summary['search_seconds']:.1f} s"
    if summary["failed"]:
        yield f"{summary['failed']:,} trial(s) failed; the first: {summary['first_failure']}"


def _settings(summary: Summary) -> Iterator[str]:
    if "blend" in summary:
        yield from ("Leaderboard", *aligned(leaderboard_rows(summary)), "")
        yield from ("The blend's members, as refitted", *aligned(member_rows(summary)))
        return
    yield "Best settings"
    rows = [(name, setting(value)) for name, value in summary["best_params"].items()]
    rows += [("(coding of categories)", summary["coding"])] if "coding" in summary else []
    yield from aligned(rows or [("the library's defaults", "")])


def _scores(summary: Summary) -> Iterator[str]:
    data, paper = summary["data"], summary["protocol"] == "paper"
    test, untuned = summary["test_score"], summary["untuned_test_score"]
    yield f"Scores ({summary['metric']})" + (
        ": optimistic, as the test split chose the winner" if paper else ""
    )
    folds = f" in {data['folds']} folds" if data["folds"] > 1 else ""
    rows = [
        ("validation", number(summary["validation_score"]), f"{data['validation_rows']:,} rows{folds}"),
        (
            "test",
            number(test),
            f"{data['test_rows']:,} rows; {interval_text(summary['test_interval'])}".rstrip("; "),
        ),
        ("untuned, test", number(untuned), ""),
    ]
    if test is not None and untuned is not None:
        rows.append(("gain", number(test - untuned), interval_text(summary["gain_interval"])))
    if "test_accuracy" in summary:
        rows.append(("test accuracy", number(summary["test_accuracy"]), ""))
    rows = [row for row in rows if row[0] != "untuned, test" or untuned is not None]
    yield from aligned(rows[paper:] if data["test_rows"] else rows[:1])
    yield from final_lines(summary)


def final_lines(summary: Summary) -> Iterator[str]:
    if rows := summary.get("final_rows"):
        sizes = () if summary.get("threshold") else (summary["data"]["rows"], summary["data"]["refit_rows"])
        is_whole = rows in sizes  # A threshold's negatives are held back.
        if not summary["data"]["test_rows"]:
            yield "No rows were tested. The validation score chose the model, and so is optimistic."
        elif "blend" in summary:
            yield "The test scores are those of the members' models from the search. Untuned is LightGBM."
        yield f"After that, the saved model learned from {'all ' * is_whole}{rows:,} rows."


def giveaway_lines(summary: Summary) -> Iterator[str]:
    if not (found := summary.get("giveaways")):
        return
    measure = "balanced accuracy" if summary["data"]["classes"] else "r2 of the target's ranks"
    names = ", ".join(repr(one["column"]) for one in found)
    scores = ", ".join(f"{one['score']:.3f}" for one in found)
    subject, it = ("Column", "it") if len(found) == 1 else ("Each of the columns", "one")
    yield f"{subject} {names} alone nearly gives the label away ({measure} on training rows: {scores})."
    yield f"If {it} will not be known for new rows, or will not mean the same, leave it out with --drop."


def promise_lines(summary: Summary) -> Iterator[str]:
    if not (promise := summary.get("threshold")):
        return
    yield (
        f"The saved model flags a row whose probability is above {promise['value']!r}. "
        f"With {promise['confidence']:.0%} confidence, that keeps false positives to at most "
        f"{100 * promise['fpr']:g}% on new rows like the {promise['negatives']:,} held-back negatives that set it."
    )
    measured = [
        f"{percent(promise[rate])} of {promise[f'test_{rows}']:,} {rows}"
        for rate, rows in (("test_detection", "positives"), ("test_fpr", "negatives"))
        if promise[rate] is not None
    ]
    if measured:
        yield f"The tested model, at its own threshold by the same rule, flagged {' and '.join(measured)}."


def _promise(summary: Summary) -> Iterator[str]:
    if summary.get("threshold"):
        yield "Threshold"
        for line in promise_lines(summary):
            yield textwrap.fill(line, _LINE_WIDTH, initial_indent="  ", subsequent_indent="  ")


def at_threshold(summary: Summary) -> str:
    return ", at the threshold" * bool(summary.get("threshold"))


def binary_lines(summary: Summary) -> Iterator[str]:
    if not (binary := summary.get("binary")):
        return
    yield f"On the test split, with {binary['positive_class']!r} as the positive class{at_threshold(summary)}"
    names = {"precision": "precision", "recall": "recall", "f1": "F1", "roc_auc": "ROC AUC"}
    yield "  " + ", ".join(f"{label} {number(binary[key])}" for key, label in names.items())


def _confusion(summary: Summary) -> Iterator[str]:
    classes = [str(label) for label in summary["data"]["classes"]]
    if "confusion_matrix" in summary and len(classes) <= _MAX_MATRIX_CLASSES:
        yield f"Confusion matrix{at_threshold(summary)} (rows: true, columns: predicted)"
        rows = [
            [label, *(f"{n:,}" for n in row)]
            for label, row in zip(classes, summary["confusion_matrix"], strict=True)
        ]
        yield from aligned([["", *classes], *rows], right_from=1)


def _importances(summary: Summary) -> Iterator[str]:
    if largest := [*summary.get("importances", {}).items()][:_SHOWN_COLUMNS]:
        yield "Most important columns"
        yield from aligned([(name, f"{share:.1%}") for name, share in largest], right_from=1)


def _is_clear(effect: Facts) -> bool:
    return bool(effect["interval"][0] > 0)


def unclear_effects(summary: Summary) -> str:
    """Return the one line that stands for all effects and interactions, if none of them is clear."""
    if any(map(_is_clear, [*summary["effects"], *summary["interactions"]])):
        return ""
    return "No parameter has a clear effect: every 95% interval includes 0."


def effect_rows(summary: Summary, most_pairs: int | None, shown: Format = number) -> list[tuple[str, ...]]:
    def row(name: str, found: Mapping[str, Any], remark: str) -> tuple[str, ...]:
        low, high = found["interval"]
        return (
            name,
            shown(found["size"]),
            f"{shown(low)} to {shown(high)}",
            remark if _is_clear(found) else "unclear",
        )

    rows = [row(one["parameter"], one, f"best: {one['best']}") for one in summary["effects"]]
    pairs = summary["interactions"][:most_pairs]
    return rows + [row(" x ".join(one["parameters"]), one, "they interact") for one in pairs]


def _effects(summary: Summary) -> Iterator[str]:
    if not summary["effects"]:
        return
    if line := unclear_effects(summary):
        yield line
        return
    yield "Effects on the validation score (best level less worst, with 95% interval)"
    yield from aligned(effect_rows(summary, _SHOWN_INTERACTIONS))

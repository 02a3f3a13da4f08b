"""The sections on what a run's model does with the test rows, and which columns it leans on."""

from collections.abc import Iterator

from ..runs.summary import Summary
from . import figures
from .blocks import Bars, Block, Gallery, Lines, Listing, Picture, Section, confusion
from .text import Facts, giveaway_lines, number, percent

_SHOWN_COLUMNS = 20


def sections(summary: Summary) -> Iterator[Section]:
    """A run of an earlier release has only the confusion matrix."""
    whose = _tested_model(summary)
    if outputs := summary.get("test_outputs"):
        rows = f"{whose}, on {summary['data']['test_rows']:,} {'weighted ' * outputs['weighted']}test rows."
        yield "Curves", _curves(summary, outputs, rows)
        yield "Thresholds", _thresholds(summary, outputs, rows)
        yield "Calibration", _calibration(summary, outputs, rows)
    yield confusion(summary, whose)
    yield "Feature importances", _importances(summary)


def _tested_model(summary: Summary) -> str:
    if summary["kind"] == "ensemble":
        return f"Experiment {summary['experiments'][0]['name']}'s ensemble"
    if "blend" in summary:
        return "The blend of the search's own models"
    if summary.get("final_rows"):
        return "The winner before its refit"
    return "The saved model" + ", the best of all strategies" * (summary["kind"] == "compare")


def _curves(summary: Summary, outputs: Facts, rows: str) -> list[Block]:
    if not (curves := outputs["curves"]):
        return []
    classes, promise = summary["data"]["classes"], summary.get("threshold")
    names = [str(classes[curve["class"]]) for curve in curves]
    pictures, is_binary = [Picture(figures.roc(curves, promise), "ROC curve")], len(classes) == 2
    if is_binary:
        pictures.append(Picture(figures.roc(curves, promise, True), "ROC curve at low false-positive rates"))
        rows += f" The positive class is {classes[1]!r}."
    else:
        some = f"Each of the {len(curves)} commonest classes" if len(curves) < len(classes) else "Each class"
        rows += f" {some} is set against the rest."
    legend = "A dotted line is what guessing gives."
    legend += " The dashed line is the promised rate, and the orange dot this model at its threshold." * bool(
        promise
    )
    pictures.append(Picture(figures.precision_recall(curves, promise), "Precision against recall"))
    table = [["class", "share of rows", "ROC AUC", "average precision"]] + [
        [name, percent(curve["share"]), number(curve["roc_auc"]), number(curve["average_precision"])]
        for name, curve in zip(names, curves, strict=True)
    ]
    return [
        Lines([rows, legend]),
        Gallery(pictures, is_small=is_binary),
        Listing(table, colours=() if is_binary else figures.COLOURS),
    ]


def _thresholds(summary: Summary, outputs: Facts, rows: str) -> list[Block]:
    if not outputs["thresholds"]:
        return []
    table = [
        ["flag above", "false-positive rate", "detection", "precision", "false positives", "detected"]
    ] + [
        [
            f"{row['threshold']:g}",
            *(percent(row[rate]) for rate in ("fpr", "detection", "precision")),
            *(f"{row[count]:,}" for count in ("false_positives", "detected")),
        ]
        for row in outputs["thresholds"]
    ]
    caution = "These rates were measured, and are no promise for new rows."
    if summary.get("final_rows"):
        caution += " The saved model was trained afterwards, and at the same threshold its rates will differ."
    if not summary.get("threshold"):
        caution += " For a threshold that keeps a false-positive rate, run hpo tune with --fpr."
    return [Lines([rows, caution]), Listing(table, ())]


def _calibration(summary: Summary, outputs: Facts, rows: str) -> list[Block]:
    bins, classes = outputs["calibration"], summary["data"]["classes"]
    if not bins:  # No test row has any weight.
        return []
    if not classes:
        axes = "mean prediction", "mean of the target"
    elif len(classes) == 2:
        axes = "predicted probability", "share of positive rows"
    else:
        axes = "probability of the predicted class", "share predicted rightly"
    meaning = "Rows with like predictions make one point. On the dotted line, predictions hold on average."
    meaning += " A bar is a 95% interval, which is long where the rows are few." * bool(classes)
    pictures = [Picture(figures.calibration(bins, *axes), "Outcomes against predictions")]
    return [Lines([rows, meaning]), Gallery(pictures)]


def _importances(summary: Summary) -> list[Block]:
    if not (shares := summary.get("importances")):
        return []
    meaning = "Each column's share of what the saved model gained in training"
    meaning += ", over its members by their weights." if "blend" in summary else "."
    caution = "Columns that tell the same thing split their share, and one with many values may get too much."
    return [Lines([f"{meaning} {caution}"]), *importance_bars(shares)]


def giveaway_warning(summary: Summary) -> Block:
    return Lines(list(giveaway_lines(summary)), is_warning=True)


def importance_bars(shares: Facts) -> list[Block]:
    largest = dict(sorted(shares.items(), key=lambda item: -item[1])[:_SHOWN_COLUMNS])
    rest = [f"The other columns have {1 - sum(largest.values()):.1%} in all."] * (len(shares) > len(largest))
    return [Bars(largest), Lines(rest)]

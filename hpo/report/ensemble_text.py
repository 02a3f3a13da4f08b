"""An ensemble run's summary as text for a terminal."""

from collections.abc import Iterator

from ..runs.summary import Summary
from .text import Facts, aligned, giveaway_lines, number

_FEATURES = {
    "none": "all",
    "lgbm": "with at least 0.5% importance by LightGBM:",
    "rf": "with at least 0.5% importance by a random forest:",
}


def render(summary: Summary) -> str:
    data, classes = summary["data"], summary["data"]["classes"]
    lines = [
        f"{data['source']}: {data['rows']:,} rows, {data['task']} target {data['target']!r}"
        + (f", positive class {classes[1]!r}" if len(classes) == 2 else ""),
        design(summary),
        "Settings: " + ", ".join(f"{name}={value}" for name, value in summary["best_params"].items()),
    ]
    for experiment in summary["experiments"]:
        lines += ["", title(experiment, summary), *aligned(table(experiment, summary), right_from=1)]
        lines += [*remarks(summary), *verdict(experiment, summary)]
    lines += giveaway_lines(summary)
    saved = summary["experiments"][0]["name"]
    return "\n".join([*lines, "", f"Experiment {saved}'s ensemble, for `hpo predict`: {summary['folder']}"])


def design(summary: Summary) -> str:
    data = summary["data"]
    vote = "majority vote" if data["classes"] and summary["vote"] == "majority" else "averaging"
    return (
        f"{summary['shards']} shards of {data['refit_rows'] // summary['shards']:,} rows, joined by {vote}; "
        f"scores are on {data['test_rows']:,} test rows"
    )


def model_label(model: Facts, classifies: bool) -> str:
    linear = "Logistic regression" if classifies else "Linear regression"
    learner = {"lgbm": "LightGBM", "naive_bayes": "Naive Bayes", "linear": linear}[model["learner"]]
    return f"{learner}, {'one model on all rows' if model['kind'] == 'single' else model['kind']}"


def title(experiment: Facts, summary: Summary) -> str:
    total, kept = len(summary["data"]["features"]), len(experiment["features"])
    share = f"{total:,}" if experiment["select"] == "none" else f"{kept:,} of {total:,}"
    return f"Experiment {experiment['name']}, features {_FEATURES[experiment['select']]} {share}"


def table(experiment: Facts, summary: Summary) -> list[list[str]]:
    classes = len(summary["data"]["classes"])
    measures = ("accuracy", "precision", "recall", "f1") if classes else ("r2", "rmse", "mae")
    rows = [["", *measures, *(("TN", "FP", "FN", "TP") if classes == 2 else ()), "seconds"]]
    for model in experiment["models"]:
        counts = [f"{count:,}" for row in model["confusion_matrix"] for count in row] if classes == 2 else []
        values = [number(model[measure]) for measure in measures]
        rows.append([model_label(model, classes > 0), *values, *counts, f"{model['seconds']:.1f}"])
    return rows


def remarks(summary: Summary) -> Iterator[str]:
    if len(summary["data"]["classes"]) > 2:
        yield "Precision, recall and F1 are means over the classes; --json has the confusion matrices."


def verdict(experiment: Facts, summary: Summary) -> Iterator[str]:
    metric = summary["metric"]
    if interval := experiment["gain_interval"]:
        single = next(model for model in experiment["models"] if model["kind"] == "single")
        gain = experiment["test_score"] - single[metric]
        fares = "beats" if interval[0] > 0 else "loses to" if interval[1] < 0 else "cannot be told from"
        yield (
            f"The ensemble {fares} the single model: {metric} {gain:+.4f}, "
            f"95% interval {interval[0]:+.4f} to {interval[1]:+.4f}."
        )

"""A comparison's summary as text: the cells of its table, and the page for a terminal."""

from collections.abc import Iterator

from ..runs.summary import Summary
from .text import Facts, aligned, describe_table, duration, giveaway_lines, number, one_line

_NOISE = "within noise"


def render(summary: Summary) -> str:
    if summary["kind"] == "estimate":
        return f"Without --estimate, the same command carries on from {summary['folder']}"
    best = [
        (row["name"], one_line(row["best_params"])) for row in summary["strategies"] if row["best_params"]
    ]
    lines = [describe_table(summary), "", *aligned(table(summary), right_from=1), "", *legend(summary)]
    lines += ["", "Best settings", *aligned(best), "", *findings(summary), *giveaway_lines(summary)]
    return "\n".join([*lines, f"Trials, and the model with the best score of all: {summary['folder']}"])


def verdict(row: Facts) -> str:
    if not (interval := row["gain_interval"]):
        return ""
    return "better" if interval[0] > 0 else "worse" if interval[1] < 0 else _NOISE


def findings(summary: Summary) -> Iterator[str]:
    """Yield what the table shows, in a sentence or two."""
    reference, rows = _reference(summary), summary["strategies"]
    name = (
        ("a sample of " if reference["sample"] else "")
        + ("the " * (reference["kind"] == "grid"))
        + reference["name"]
    )
    judged = [row for row in rows if row["name"] != reference["name"] and verdict(row) and not row["sample"]]
    if summary["protocol"] == "paper":
        yield "Under the paper's protocol no rows are held out, so these scores cannot rank the strategies."
    for kind in ("better", "worse"):
        if names := [row["name"] for row in judged if verdict(row) == kind]:
            yield f"{kind.capitalize()} than {name} on the held-out rows: {', '.join(names)}."
    if judged and all(verdict(row) == _NOISE for row in judged):
        whole = "unsampled " * any(row["sample"] for row in rows)
        yield f"On the held-out rows, no {whole}strategy differs from {name} by more than noise."
    rivals = [row for row in judged if verdict(row) != "worse" and row["saving"] > 1]
    if rivals and not reference["sample"]:
        quickest = max(rivals, key=lambda row: row["saving"])
        yield (
            f"The quickest that is not shown to be worse is {quickest['name']}: "
            f"{duration(quickest['seconds'])} a run against {duration(reference['seconds'])}."
        )


def table(summary: Summary) -> list[list[str]]:
    """Return the heading and a row for each strategy."""
    winner = "winner" if summary["protocol"] == "paper" else "held out"
    heading = ["strategy", "t", "rows", "evaluations", "time", "saving", "min", "mean", "max", winner, "sd"]
    rows = [[*heading, f"against {summary['reference']}", ""]]
    for row in summary["strategies"]:
        about, gain = "~" * bool(row["sample"]), ""
        if row["gain"] is not None and row["name"] != summary["reference"]:
            gain = "+" * (row["gain"] >= 0) + number(row["gain"])
            gain += f" +/- {number(row['gain_interval'][1] - row['gain'])}" if row["gain_interval"] else ""
        either = "~" * (bool(about) or _reference(summary)["sample"] is not None)
        rows.append(
            [
                row["name"] + " (sample)" * bool(about),
                "" if row["strength"] is None else str(row["strength"]),
                f"{row['rows']:,}",
                f"{row['evaluations']:,}",
                about + duration(row["seconds"]),
                "" if row["name"] == summary["reference"] else f"{either}{row['saving']:,.1f}x",
                *(number(row[key]) for key in ("min_score", "mean_score", "max_score", "test_score")),
                "" if row["test_sd"] is None else number(row["test_sd"]),
                gain,
                verdict(row) if gain else "",
            ]
        )
    return rows


def _reference(summary: Summary) -> Facts:
    return dict(next(row for row in summary["strategies"] if row["name"] == summary["reference"]))


def legend(summary: Summary) -> Iterator[str]:
    rows, metric, data = summary["strategies"], summary["metric"], summary["data"]
    runs = f"{summary['runs']:,} run{'s' * (summary['runs'] > 1)}"
    yield f"Time is for one run by itself on {summary['workers']} worker(s); a reused fit is charged in full."
    if summary["protocol"] == "paper":
        yield f"Min, mean and max are the test {metric} of the trials of {runs}."
        yield "Winner is the mean of each run's best. It is optimistic, as the test split chose it."
    else:
        error = _reference(summary)["test_error"]
        yield f"Min, mean and max are the validation {metric} of the complete trials of {runs}."
        yield (
            f"Held out is the mean {metric} of each run's winner on {data['test_rows']:,} test rows"
            + (f" (standard error {number(error)})" if error else "")
            + "; sd is over the runs."
        )
        yield "+/- is a 95% interval, for the luck of the test rows" + (
            " and of the runs."
            if summary["runs"] > 1
            else " only: one run does not show the luck of the search."
        )
    if any(row["sample"] for row in rows):
        yield "~ is an estimate from a random sample of the rows. A sample's scores and winner are its own."
    if summary["failed"]:
        yield f"{summary['failed']:,} trial(s) failed; the first: {summary['first_failure']}"

"""Print docs/benchmarks/paper-tables.md: what `paper_tables` has measured, beside the paper's own figures."""

import math
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, geometric_mean, stdev

from hpo.report.comparison_text import verdict
from hpo.report.text import duration, number

from .harness import Record, Results, options

PAPER_RUNS = 30
# Quoted from Tables 2-5 of the paper: cAgen's rows, the seconds for 30 runs, and min, mean and max accuracy.
QUOTED: dict[str, dict[str, tuple[int, float, float, float, float]]] = {
    "rf": {
        "t=2": (16, 9321, 0.9031, 0.9744, 0.9904),
        "t=3": (50, 27077, 0.8917, 0.9760, 0.9902),
        "t=4": (96, 43084, 0.8950, 0.9757, 0.9902),
        "grid": (384, 259098, 0.8854, 0.9756, 0.9906),
    },
    "lgbm": {
        "t=2": (18, 6078, 0.9727, 0.9859, 0.9908),
        "t=3": (36, 11063, 0.9702, 0.9859, 0.9908),
        "t=4": (72, 20215, 0.9704, 0.9859, 0.9912),
        "grid": (144, 28634, 0.9696, 0.9859, 0.9910),
    },
    "xgb": {
        "t=2": (48, 4161, 0.9763, 0.9857, 0.9902),
        "t=3": (288, 20252, 0.9763, 0.9860, 0.9902),
        "t=4": (1728, 83553, 0.9763, 0.9860, 0.9906),
        "grid": (3456, 130911, 0.9763, 0.9856, 0.9906),
    },
    "dt": {
        "t=2": (16, 42.5, 0.7440, 0.9656, 0.9837),
        "t=3": (32, 88, 0.7353, 0.9663, 0.9841),
        "t=4": (64, 166, 0.7353, 0.9663, 0.9841),
        "grid": (128, 343, 0.7353, 0.9660, 0.9849),
    },
}

Records = dict[str, Record]
Rows = Iterator[Sequence[str]]


def _tables(records: Records, protocol: str) -> Iterator[tuple[str, Record]]:
    """Yield each model's table with the most runs."""
    for model in QUOTED:
        if cases := [case for case in records if case.startswith(f"table {protocol} {model} ")]:
            yield model, records[max(cases, key=lambda case: int(case.split()[-1]))]


def _name(row: Record) -> str:
    return f"{row['name']}" + f" (sample of {row['sample']})" * bool(row["sample"])


def _time(row: Record) -> str:
    return "~" * bool(row["sample"]) + duration(row["seconds"])


def paper(records: Records) -> Rows:
    yield (
        "Model",
        "Strategy",
        "Rows",
        "cAgen's",
        "Time",
        "Paper's",
        "Min, mean, max",
        "Paper's",
        "Our best settings",
    )
    for model, table in _tables(records, "paper"):
        label = f"`{model}`, {table['runs']} run{'s' * (table['runs'] > 1)}"
        for row in table["strategies"]:
            rows, seconds, *scores = QUOTED[model][row["name"]]
            yield (
                *(
                    label,
                    _name(row),
                    f"{row['rows']:,}",
                    f"{rows:,}",
                    _time(row),
                    duration(seconds / PAPER_RUNS),
                ),
                ", ".join(number(row[f"{kind}_score"]) for kind in ("min", "mean", "max")),
                ", ".join(map(number, scores)),
                " ".join(map(str, row["best_params"].values())),
            )
            label = ""


def other_splits(records: Records) -> Rows:
    yield (
        "Model",
        "Our best at t=2",
        "Paper's",
        "Gap",
        "Other splits: mean",
        "sd",
        "Best",
        "Gap, in standard errors",
    )
    for model, table in _tables(records, "paper"):
        if record := records.get(f"splits {model}"):
            best, quoted = table["strategies"][0]["max_score"], QUOTED[model]["t=2"][-1]
            error = math.sqrt(2) * stdev(record["scores"])  # Of the difference between two splits.
            gap = best - quoted
            yield (
                f"`{model}`",
                number(best),
                number(quoted),
                f"{gap:+.4f}",
                *_spread(record),
                f"{gap / error:+.1f}",
            )
        for case, record in records.items():
            if case.startswith(prefix := f"splits {model} "):
                yield f"`{model}` {case.removeprefix(prefix)}", "", "", "", *_spread(record), ""


def _spread(record: Record) -> list[str]:
    return [number(summarise(record["scores"])) for summarise in (fmean, stdev, max)]


def held_out(records: Records) -> Rows:
    yield "Model", "Strategy", "Held-out accuracy", "sd", "Against the grid", "In standard errors", "Verdict"
    for model, table in _tables(records, "holdout"):
        error = next(row["test_error"] for row in table["strategies"] if row["kind"] == "grid")
        label = f"`{model}`, {table['runs']} run{'s' * (table['runs'] > 1)}"
        shown = ("t=2", f"random {table['strategies'][0]['rows']}")
        for row in sorted(table["strategies"], key=lambda row: row["kind"] != "grid"):
            cells = [
                label,
                _name(row),
                number(row["test_score"]),
                number(row["test_sd"]) * (table["runs"] > 1),
            ]
            if row["kind"] == "grid":
                yield *cells, f"standard error {error:.4f}", "", ""
            elif row["name"] in shown or row["kind"] == "tune":
                gain = f"{row['gain']:+.4f} ± {row['gain_interval'][1] - row['gain']:.4f}"
                yield *cells, gain, f"{row['gain'] / error:+.1f}", verdict(row)
            label = ""


def savings(records: Records) -> Rows:
    models = [model for model in QUOTED if f"alone {model} GridSearchCV" in records]
    names = dict.fromkeys(case.split(" ", 2)[2] for case in records if case.startswith("alone "))
    names.pop("GridSearchCV", None)
    clocks = ("seconds", "cpu_seconds")

    def saving(model: str, name: str, clock: str) -> float:
        return float(records[f"alone {model} GridSearchCV"][clock] / records[f"alone {model} {name}"][clock])

    def times(record: Record) -> str:
        return "{} ({})".format(*(duration(record[clock]) for clock in clocks))

    def ratios(values: Iterable[float]) -> str:
        return "{:.1f}x ({:.1f}x)".format(*values)

    yield "Model", "`GridSearchCV`", *(cell for name in names for cell in (name, "Saving"))
    for model in models:
        grid = records[f"alone {model} GridSearchCV"]
        about = f"~{times(grid)}, from {grid['timed_rows']} rows" if grid["timed_rows"] < grid["rows"] else ""
        cells = [f"`{model}`", about or times(grid)]
        for name in names:
            if record := records.get(f"alone {model} {name}"):
                rows = f"{record['rows']} candidates: " * (name == "tune")
                cells += [rows + times(record), ratios(saving(model, name, clock) for clock in clocks)]
            else:
                cells += ["not run", ""]
        yield cells
    cells = ["Geometric mean", ""]
    for name in names:
        timed = [model for model in models if f"alone {model} {name}" in records]
        means = (geometric_mean(saving(model, name, clock) for model in timed) for clock in clocks)
        cells += [f"of {len(timed)} models" * (len(timed) < len(QUOTED)), ratios(means)]
    yield cells


def imported(records: Records) -> Rows:
    yield "Strategy", "Strength", "Rows", "Best validation accuracy", "Held-out accuracy"
    for row in records.get("import", {}).get("strategies", ()):
        scores = number(row["max_score"]), number(row["test_score"])
        yield row["name"], str(row["strength"]), str(row["rows"]), *scores


def main() -> None:
    records = Results(options(__doc__).parse_args().results, "paper-tables").records
    print("# The tuning paper's tables\n")
    print(
        "`python -m benchmarks.paper_report` prints this page. See the [method](papers.md#the-tuning-paper)."
    )
    for title, table in (
        ("Tables 2-5", paper),
        ("Other splits", other_splits),
        ("Saving over `GridSearchCV`", savings),
        ("Held-out accuracy", held_out),
        ("A real cAgen export", imported),
    ):
        heading, *rows = table(records)
        print(f"\n## {title}\n")
        print(*(f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows)), sep="\n")


if __name__ == "__main__":
    main()

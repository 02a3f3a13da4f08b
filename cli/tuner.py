"""The `hpo` command."""

import sys
import time
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hpo
from hpo.learners import LEARNERS
from hpo.report.text import render
from hpo.runs.summary import Summary
lazy from cagen_py.support.files import replacing
lazy from hpo.api.prediction import check_output, predict_chunks, write_predictions

from .comparison import compare
from .ensemble import ensemble
from .shell import new_app, note, run
from .tuner_options import Cells, Decimal, Encoding, Model, RunFolder, Runs, Space, run_command

app = new_app("Tune scikit-learn, LightGBM and XGBoost models with covering arrays.")


@app.command()
@run_command(render)
def sweep(
    model: Model,
    strength: Annotated[
        int | None, Option("--t", metavar="N", help="The array's strength. [default: 2]")
    ] = None,
    array: Annotated[
        Path | None, Option(metavar="CSV", help="Take the rows from a file, such as cAgen's.")
    ] = None,
    cells: Cells = "auto",
    grid: Annotated[bool, Option("--grid", help="Evaluate the full grid.")] = False,
    runs: Runs = 1,
    space: Space = None,
    **options: Any,
) -> Summary:
    """Evaluate every row of one covering array.

    Without --data it runs on scikit-learn's breast-cancer data. The same command resumes a broken run.
    """
    return hpo.sweep(
        model, strength=strength, array=array, cells=cells, grid=grid, runs=runs, space=space, **options
    )


app.command()(ensemble)


@app.command()
@run_command(render)
def tune(
    model: Annotated[
        str, Argument(metavar="[MODEL]", help=f"auto for a blend, or one of {', '.join(LEARNERS)}.")
    ] = "auto",
    budget: Annotated[
        int | None,
        Option(metavar="N", help="Try this many candidates. [default: by the table and the space]"),
    ] = None,
    seconds: Annotated[
        float | None, Option("--time", metavar="SECONDS", help="Be done within this long, refit included.")
    ] = None,
    test: Annotated[
        str | None, Option(metavar="SHARE|FILE|none", help="The rows to test on. [default: 0.2]")
    ] = None,
    fpr: Annotated[
        float | None, Option(metavar="RATE", help="Save a threshold that keeps this false-positive rate.")
    ] = None,
    space: Space = None,
    **options: Any,
) -> Summary:
    """Search for the best model, test it, and refit it on all rows.

    Candidates that fall behind are stopped early. The same command resumes a broken run.
    """
    began = time.monotonic()  # Importing the libraries counts too.
    return hpo.tune(
        model, budget=budget, seconds=seconds, test=test, fpr=fpr, space=space, began=began, **options
    )


app.command()(compare)


@app.command()
def predict(
    folder: RunFolder,
    data: Annotated[Path, Argument(metavar="DATA", help="The rows to score.", show_default=False)],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Write the CSV here.")
    ] = None,
    threshold: Annotated[
        float | None,
        Option(metavar="P", help="Predict the positive class above this probability. [default: the run's]"),
    ] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
) -> None:
    """Score new rows with a run's model, matching columns by name."""
    chunks = predict_chunks(folder, data, encoding, decimal, threshold)
    if output is None:
        write_predictions(chunks, sys.stdout)
        return
    check_output(folder, data, output)
    with replacing(output) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        rows = write_predictions(chunks, file)
    note(f"{rows:,} predictions written to {output}")


@app.command()
def report(
    folder: RunFolder,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="The page. [default: RUN/report.html]")
    ] = None,
) -> None:
    """Write any run as one HTML file that opens offline."""
    print(hpo.write_report(folder, output))


def main() -> None:
    run(app)

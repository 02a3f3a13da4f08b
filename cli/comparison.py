"""The `hpo compare` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import hpo
from hpo.report.comparison_text import render
from hpo.runs.summary import Summary

from .tuner_options import Cells, Model, Runs, Space, run_command


@run_command(render)
def compare(
    model: Model,
    arrays: Annotated[
        list[Path] | None, Option("--array", metavar="CSV", help="Add a file such as cAgen's. Repeatable.")
    ] = None,
    cells: Cells = "auto",
    runs: Runs = 30,
    budget: Annotated[
        list[int] | None, Option(metavar="N", help="Candidates for hpo tune. Repeatable. [default: its own]")
    ] = None,
    skip: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Leave out t=2, t=3, t=4, grid, random or tune. Repeatable."),
    ] = None,
    sample: Annotated[
        int | None, Option(metavar="N", help="Evaluate at most N rows of a strategy, and estimate its time.")
    ] = None,
    estimate: Annotated[bool, Option("--estimate", help="Only say how long it would take.")] = False,
    space: Space = None,
    **options: Any,
) -> Summary:
    """Set arrays, the grid, random search and hpo tune side by side.

    It first says how long that will take. The same command resumes a broken run, or adds more --runs to one.
    """
    options |= {"runs": runs, "sample": sample, "estimate": estimate, "budget": budget or None}
    return hpo.compare(model, arrays=arrays or (), cells=cells, skip=skip or (), space=space, **options)

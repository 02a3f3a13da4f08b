"""The commands for a suite that is in use: `update` and `locate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option
lazy import numpy as np

import cagen_py
from cagen_py.support.files import check_not_input
lazy from cagen_py.api.location import check_rows
lazy from cagen_py.suites.outcomes import outcomes_in
lazy from cagen_py.suites.python_rows import as_levels
lazy from cagen_py.suites.suite import MARK_COLUMN

from . import shell
from .generator_options import (
    Cells,
    Encoding,
    Format,
    Json,
    Lambda,
    Match,
    Model,
    ModelFormat,
    Output,
    Seconds,
    Seed,
    Strength,
    Threads,
    load_model,
    time_left,
)
from .generator_output import print_verdict, write_array


def update(
    model: Model,
    suite: Annotated[Path, Argument(metavar="SUITE", help="Rows that were made for an earlier model.")],
    strength: Strength = None,
    output: Output = None,
    format: Format = None,
    seed: Seed = 0,
    threads: Threads = None,
    lambda_: Lambda = 1,
    seconds: Seconds = None,
    model_format: ModelFormat = None,
    match: Match = None,
    encoding: Encoding = None,
) -> None:
    """Bring a suite up to a changed model.

    Sound rows are kept, stale ones are repaired and marked, and what is missing is added.
    """
    loaded = load_model(model, model_format, match, encoding)
    old = cagen_py.read_suite(suite, loaded, cells="values", encoding=encoding, outdated=True)
    cagen_py.check_output(output, format, loaded, old)
    result = cagen_py.update(
        loaded,
        old,
        strength,
        lambda_=lambda_,
        seed=seed,
        time=time_left(seconds),
        threads=threads,
        progress=shell.status,
    )
    own = [column.name for column in old.own_columns if column.name.strip() not in ("", MARK_COLUMN)]
    remarks = [f"columns that are not in the model stay as your own: {', '.join(own):.200}"] if own else []
    remarks += [f"the old file's rows are copied, but not {old.left_out}"] if old.left_out else []
    write_array(result.array, output, format, origin=f" ({result})", remarks=remarks)


def locate(
    model: Model,
    results: Annotated[
        list[Path], Argument(metavar="RESULTS...", help="Rows that were run, with their outcomes.")
    ],
    outcome: Annotated[str, Option(metavar="COLUMN", help="It holds pass or fail, or nothing if not run.")],
    failed: Annotated[
        list[str] | None, Option(metavar="CELL", help="What means a failure, such as 1. May be repeated.")
    ] = None,
    strength: Annotated[
        int | None,
        Option(
            "--t",
            "-t",
            "--strength",
            metavar="N",
            help="The most values in a cause. Default: the model's strength, or 2.",
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="NEXT_ROWS", help="Write the rows to run next.")
    ] = None,
    format: Format = None,
    max_rows: Annotated[int, Option(metavar="N", help="The most rows to propose.")] = 10,
    as_json: Json = False,
    cells: Cells = "auto",
    model_format: ModelFormat = None,
    match: Match = None,
    encoding: Encoding = None,
) -> None:
    """Find the values that make rows fail.

    It ranks the combinations that could explain the failures, and proposes rows that tell them apart.
    Exits with 1 if outcomes contradict each other.
    """
    loaded = load_model(model, model_format, match, encoding)
    suites = [cagen_py.read_suite(path, loaded, cells=cells, encoding=encoding) for path in results]
    cagen_py.check_output(output, format, loaded)
    if output is not None:
        check_not_input(output, results)
    outcomes, spans = list[bool | None](), []
    for path, suite in zip(results, suites, strict=True):
        own = outcomes_in(suite, outcome, failed or ())
        check_rows(loaded, suite.indices, own, prefix=f"{path}: ")
        spans += [f"{path} has {len(outcomes) + 1} to {len(outcomes) + len(own)}"] if own else []
        outcomes += own
    rows = np.concatenate([suite.indices for suite in suites])
    found = cagen_py.locate(
        loaded, rows, outcomes, strength=strength, max_rows=max_rows, progress=shell.status
    )
    if output is not None:  # With the columns of the results, so that they can be filled in and appended.
        levels = as_levels(found.next_rows, loaded)
        cagen_py.CoveringArray(loaded, levels, 0, 0, suites[0].replaced(levels), coverage=0).write(
            output, format
        )
    elif found.next_rows and not as_json:
        shell.note("give -o FILE to write the rows to run next")
    if not found.ok and len(spans) > 1:
        shell.note(f"rows are numbered through the files: {', '.join(spans)}")
    print_verdict(found, as_json)

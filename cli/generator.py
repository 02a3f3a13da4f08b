"""The `cagen-py` command."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cagen_py

from . import pict, shell, suite_commands
from .generator_options import (
    ARRAY_HELP,
    MODEL_HELP,
    Array,
    Cells,
    Encoding,
    Format,
    Indices,
    Json,
    KeepFree,
    Lambda,
    Match,
    Model,
    ModelFormat,
    NoHeader,
    Output,
    ReadIndices,
    Seconds,
    Seed,
    Strength,
    Threads,
    load_model,
    time_left,
)
from .generator_output import print_verdict, write_array

app = shell.new_app("Generate, check and maintain covering arrays, and find the causes of failures.")


@app.command()
def generate(
    model: Model,
    strength: Strength = None,
    output: Output = None,
    format: Format = None,
    seed: Seed = 0,
    threads: Threads = None,
    lambda_: Lambda = 1,
    algorithm: Annotated[
        str, Option(metavar="auto|fipog|fipog-f|fipog-f2", help="A named algorithm runs alone.")
    ] = "auto",
    seconds: Seconds = None,
    extend: Annotated[
        Path | None, Option(metavar="ROWS", help="Keep these rows, and add only what is missing.")
    ] = None,
    max_rows: Annotated[
        int | None, Option(metavar="N", help="Write only the N best rows, though they miss tuples.")
    ] = None,
    best_first: Annotated[bool, Option("--best-first/--as-grown", help="The order of the rows.")] = True,
    indices: Indices = False,
    cells: Cells = "auto",
    no_header: NoHeader = False,
    keep_free: KeepFree = False,
    model_format: ModelFormat = None,
    match: Match = None,
    encoding: Encoding = None,
) -> None:
    """Write a covering array for a model."""
    loaded = load_model(model, model_format, match, encoding, with_array=extend is not None)
    suite = None if extend is None else cagen_py.read_suite(extend, loaded, cells=cells, encoding=encoding)
    cagen_py.check_output(output, format, loaded, suite)
    array = cagen_py.generate(
        loaded,
        strength,
        extend=suite,
        lambda_=lambda_,
        algorithm=algorithm,
        seed=seed,
        time=time_left(seconds),
        threads=threads,
        keep_free=keep_free,
        best_first=best_first,
        max_rows=max_rows,
        progress=shell.status,
    )
    write_array(array, output, format, indices, no_header)


@app.command()
def verify(
    model: Annotated[
        str, Argument(metavar="MODEL|SUITE", help=f"{MODEL_HELP} Or a suite alone, against its own values.")
    ],
    array: Annotated[Path | None, Argument(metavar="ARRAY", help=ARRAY_HELP)] = None,
    strength: Strength = None,
    lambda_: Lambda = 1,
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="With no model: it is no parameter. May be repeated.")
    ] = None,
    as_json: Json = False,
    indices: ReadIndices = False,
    cells: Cells = "auto",
    model_format: ModelFormat = None,
    match: Match = None,
    encoding: Encoding = None,
) -> None:
    """Check an array's coverage and rules. Exits with 1 if it has a fault."""
    check = partial(
        cagen_py.verify, strength=strength, lambda_=lambda_, ignore=ignore or (), progress=shell.status
    )
    if array is None:
        report = check(model, encoding=encoding)
    else:
        loaded = load_model(model, model_format, match, encoding)
        report = check(
            loaded,
            cagen_py.read_array(array, loaded, cells="indices" if indices else cells, encoding=encoding),
        )
    print_verdict(report, as_json)


@app.command()
def shrink(
    model: Model,
    array: Array,
    strength: Strength = None,
    output: Output = None,
    format: Format = None,
    seed: Seed = 0,
    threads: Threads = None,
    lambda_: Lambda = 1,
    seconds: Seconds = None,
    indices: Indices = False,
    cells: Cells = "auto",
    no_header: NoHeader = False,
    keep_free: KeepFree = False,
    model_format: ModelFormat = None,
    match: Match = None,
    encoding: Encoding = None,
) -> None:
    """Remove rows from an array, from this tool or another, without losing coverage."""
    loaded = load_model(model, model_format, match, encoding)
    rows = cagen_py.read_suite(array, loaded, cells=cells, encoding=encoding)
    cagen_py.check_output(output, format, loaded, rows)
    smaller = cagen_py.shrink(
        loaded,
        rows,
        strength,
        lambda_=lambda_,
        seed=seed,
        time=time_left(seconds),
        threads=threads,
        keep_free=keep_free,
        progress=shell.status,
    )
    remarks = ["your own columns are empty in rows that changed"] if rows.own_columns else []
    write_array(smaller, output, format, indices, no_header, f" (from {len(rows):,})", remarks)


@app.command()
def compare(
    model: Model,
    arrays: Annotated[list[Path], Argument(metavar="ARRAY...", help="Arrays from other tools.")],
    strength: Strength = None,
    lambda_: Lambda = 1,
    seed: Seed = 0,
    seconds: Seconds = None,
    as_json: Json = False,
    indices: ReadIndices = False,
    cells: Cells = "auto",
    model_format: ModelFormat = None,
    match: Match = None,
    encoding: Encoding = None,
) -> None:
    """Verify arrays, and show their rows beside ours and the lower bound. Exits with 1 if one has a fault."""
    loaded = load_model(model, model_format, match, encoding)
    named = {
        str(path): cagen_py.read_array(path, loaded, cells="indices" if indices else cells, encoding=encoding)
        for path in arrays
    }
    comparison = cagen_py.compare(
        loaded, named, strength, lambda_=lambda_, seed=seed, time=time_left(seconds), progress=shell.status
    )
    print_verdict(comparison, as_json)


app.command()(suite_commands.update)
app.command()(suite_commands.locate)
app.command(context_settings=pict.SETTINGS)(pict.pict)


def main() -> None:
    # Numba would import SciPy, if it is there, for linear algebra that no kernel does.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
    try:
        shell.run(app)
    finally:
        if sys.modules["scipy"] is None:
            del sys.modules["scipy"]

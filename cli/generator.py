"""The `cagen-py` command."""

from __future__ import annotations

import json
import math
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

import cagen_py

from . import shell

app = shell.new_app("Generate, check, shrink and compare covering arrays.")
_started = time.monotonic()

Model = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="A JSON, ACTS, CTWedge, CASA or PICT file, or levels such as 3^4,2^10."
    ),
]
Array = Annotated[Path, typer.Argument(metavar="ARRAY", help="A CSV, TSV or JSON file of rows.")]
Strength = Annotated[
    int | None,
    typer.Option("--t", "-t", "--strength", metavar="N", help="Strength. Default: the model's, or 2."),
]
Lambda = Annotated[int, typer.Option("--lambda", metavar="N", help="Rows that must hold each tuple.")]
ModelFormat = Annotated[
    str | None, typer.Option(metavar="json|acts|ctwedge|casa|pict", help="Default: by extension or content.")
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")
]
Format = Annotated[str | None, typer.Option(metavar="csv|tsv|json", help="Default: by extension, or csv.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same array.")]
Threads = Annotated[int | None, typer.Option(metavar="N", help="Default: all cores.")]
Seconds = Annotated[
    float | None,
    typer.Option("--time", metavar="SECONDS", help="Shrink this long; Ctrl-C keeps the best so far."),
]
Indices = Annotated[bool, typer.Option("--indices", help="Write level indices, not values.")]
ReadIndices = Annotated[bool, typer.Option("--indices", help="Short for --cells indices.")]
Cells = Annotated[
    str, typer.Option(metavar="auto|values|indices", help="What the arrays that are read hold.")
]
NoHeader = Annotated[bool, typer.Option("--no-header", help="Write no line of names.")]
KeepFree = Annotated[bool, typer.Option("--keep-free", help="Write * where any value would do.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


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
        str, typer.Option(metavar="auto|fipog|fipog-f|fipog-f2", help="A named algorithm runs alone.")
    ] = "auto",
    seconds: Seconds = None,
    extend: Annotated[
        Path | None, typer.Option(metavar="ROWS", help="Keep these rows, and add only what is missing.")
    ] = None,
    indices: Indices = False,
    cells: Cells = "auto",
    no_header: NoHeader = False,
    keep_free: KeepFree = False,
    model_format: ModelFormat = None,
) -> None:
    """Write a covering array for a model."""
    loaded = cagen_py.load(model, model_format)
    cagen_py.check_output(output, format)
    array = cagen_py.generate(
        loaded,
        strength,
        extend=None if extend is None else cagen_py.read_array(extend, loaded, cells=cells),
        lambda_=lambda_,
        algorithm=algorithm,
        seed=seed,
        time=_time_left(seconds),
        threads=threads,
        keep_free=keep_free,
        progress=shell.status,
    )
    _write(array, output, format, indices, no_header)


@app.command()
def verify(
    model: Model,
    array: Array,
    strength: Strength = None,
    lambda_: Lambda = 1,
    as_json: Json = False,
    indices: ReadIndices = False,
    cells: Cells = "auto",
    model_format: ModelFormat = None,
) -> None:
    """Check an array's coverage and rules. Exits with 1 if it has a fault."""
    loaded = cagen_py.load(model, model_format)
    rows = cagen_py.read_array(array, loaded, cells="indices" if indices else cells)
    _print_verdict(cagen_py.verify(loaded, rows, strength, lambda_=lambda_, progress=shell.status), as_json)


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
) -> None:
    """Remove rows from an array, from this tool or another, without losing coverage."""
    loaded = cagen_py.load(model, model_format)
    cagen_py.check_output(output, format)
    rows = cagen_py.read_array(array, loaded, cells=cells)
    smaller = cagen_py.shrink(
        loaded,
        rows,
        strength,
        lambda_=lambda_,
        seed=seed,
        time=_time_left(seconds),
        threads=threads,
        keep_free=keep_free,
        progress=shell.status,
    )
    _write(smaller, output, format, indices, no_header, f" (from {len(rows):,})")


@app.command()
def compare(
    model: Model,
    arrays: Annotated[list[Path], typer.Argument(metavar="ARRAY...", help="Arrays from other tools.")],
    strength: Strength = None,
    lambda_: Lambda = 1,
    seed: Seed = 0,
    seconds: Seconds = None,
    as_json: Json = False,
    indices: ReadIndices = False,
    cells: Cells = "auto",
    model_format: ModelFormat = None,
) -> None:
    """Verify arrays, and show their rows beside ours and the lower bound. Exits with 1 if one has a fault."""
    loaded = cagen_py.load(model, model_format)
    named = {
        str(path): cagen_py.read_array(path, loaded, cells="indices" if indices else cells) for path in arrays
    }
    _print_verdict(
        cagen_py.compare(
            loaded,
            named,
            strength,
            lambda_=lambda_,
            seed=seed,
            time=_time_left(seconds),
            progress=shell.status,
        ),
        as_json,
    )


def _print_verdict(result: cagen_py.Report | cagen_py.Comparison, as_json: bool) -> None:
    shell.status.clear()
    print(json.dumps(result.to_dict()) if as_json else result)
    raise typer.Exit(0 if result.ok else 1)


def _time_left(seconds: float | None) -> float | None:
    """Starting up counts too."""
    if seconds is None or not seconds > 0:
        return seconds
    return max(seconds - (time.monotonic() - _started) - 0.1, 0.001)


def _write(
    array: cagen_py.CoveringArray,
    output: Path | None,
    format: str | None,
    indices: bool,
    no_header: bool,
    origin: str = "",
) -> None:
    shell.status.clear()
    array.write(output or sys.stdout.buffer, format, indices=indices, header=not no_header)
    sys.stdout.flush()
    grid = math.prod(array.model.levels)
    if grid < 10**9:
        share = f"{100 * len(array) / grid:.3g}% of the full grid's {grid:,}"
    else:
        share = f"1 in 10^{math.log10(grid) - math.log10(len(array)):.0f} of the full grid"
    shell.note(
        f"{len(array):,} rows{origin} at strength {array.strength}, lower bound {array.lower_bound:,}"
        f"{' (optimal)' if array.optimal else ''}, {share}, {time.monotonic() - _started:.2f} s"
    )


def main() -> None:
    shell.run(app)

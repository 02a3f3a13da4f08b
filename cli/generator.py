"""The `cagen-py` command."""

from __future__ import annotations

import json
import math
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import cagen_py
from cagen_py.formats import FORMATS, MATCHES
from cagen_py.support.files import EncodingError

from . import shell

app = shell.new_app("Generate, check, shrink and compare covering arrays.")
_started = time.monotonic()
_EXIT_SECONDS = 0.1  # Of --time, kept for writing the array.
_LONG_NUMBER = 10**9  # From here, a grid's size is easier to read as a power of ten.
*_TITLES, _LAST_TITLE = (format.title for format in FORMATS.values())

_MODEL_HELP = f"A {', '.join(_TITLES)} or {_LAST_TITLE} file, or levels such as 3^4,2^10."
Model = Annotated[str, Argument(metavar="MODEL", help=_MODEL_HELP)]
Array = Annotated[Path, Argument(metavar="ARRAY", help="A CSV, TSV or JSON file of rows.")]
Strength = Annotated[
    int | None,
    Option("--t", "-t", "--strength", metavar="N", help="Strength. Default: the model's, or 2."),
]
Lambda = Annotated[int, Option("--lambda", metavar="N", help="Rows that must hold each tuple.")]
ModelFormat = Annotated[
    str | None, Option(metavar="|".join(FORMATS), help="Default: by extension or content.")
]
Match = Annotated[
    str | None,
    Option(metavar="|".join(MATCHES), help="Whether a PICT rule on `on` or 1 also means ON and 1.0."),
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="Of the files read, such as cp1252 or utf-16. Default: UTF-8."),
]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Default: standard output.")]
Format = Annotated[str | None, Option(metavar="csv|tsv|json", help="Default: by extension, or csv.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same array.")]
Threads = Annotated[int | None, Option(metavar="N", help="Default: all cores.")]
Seconds = Annotated[
    float | None,
    Option("--time", metavar="SECONDS", help="Shrink this long; Ctrl-C keeps the best so far."),
]
Indices = Annotated[bool, Option("--indices", help="Write level indices, not values.")]
ReadIndices = Annotated[bool, Option("--indices", help="Short for --cells indices.")]
Cells = Annotated[str, Option(metavar="auto|values|indices", help="What the arrays that are read hold.")]
NoHeader = Annotated[bool, Option("--no-header", help="Write no line of names.")]
KeepFree = Annotated[bool, Option("--keep-free", help="Write * where any value would do.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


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
    indices: Indices = False,
    cells: Cells = "auto",
    no_header: NoHeader = False,
    keep_free: KeepFree = False,
    model_format: ModelFormat = None,
    match: Match = None,
    encoding: Encoding = None,
) -> None:
    """Write a covering array for a model."""
    loaded = _load(model, model_format, match, encoding, with_array=extend is not None)
    suite = None if extend is None else cagen_py.read_suite(extend, loaded, cells=cells, encoding=encoding)
    cagen_py.check_output(output, format, loaded, suite)
    array = cagen_py.generate(
        loaded,
        strength,
        extend=suite,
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
    match: Match = None,
    encoding: Encoding = None,
) -> None:
    """Check an array's coverage and rules. Exits with 1 if it has a fault."""
    loaded = _load(model, model_format, match, encoding)
    rows = cagen_py.read_array(array, loaded, cells="indices" if indices else cells, encoding=encoding)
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
    match: Match = None,
    encoding: Encoding = None,
) -> None:
    """Remove rows from an array, from this tool or another, without losing coverage."""
    loaded = _load(model, model_format, match, encoding)
    rows = cagen_py.read_suite(array, loaded, cells=cells, encoding=encoding)
    cagen_py.check_output(output, format, loaded, rows)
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
    loaded = _load(model, model_format, match, encoding)
    named = {
        str(path): cagen_py.read_array(path, loaded, cells="indices" if indices else cells, encoding=encoding)
        for path in arrays
    }
    comparison = cagen_py.compare(
        loaded, named, strength, lambda_=lambda_, seed=seed, time=_time_left(seconds), progress=shell.status
    )
    _print_verdict(comparison, as_json)


def _load(
    model: str, format: str | None, match: str | None, encoding: str | None, with_array: bool = True
) -> cagen_py.Model:
    if encoding and with_array and Path(model).is_file():
        with suppress(EncodingError):  # A spreadsheet's array often goes with a model in UTF-8.
            return cagen_py.load(model, format, match=match)
    return cagen_py.load(model, format, match=match, encoding=encoding)


def _print_verdict(result: cagen_py.Report | cagen_py.Comparison, as_json: bool) -> None:
    shell.status.clear()
    print(json.dumps(result.to_dict()) if as_json else result)
    raise Exit(0 if result.ok else 1)


def _time_left(seconds: float | None) -> float | None:
    """Starting up counts too."""
    if seconds is None or not seconds > 0:
        return seconds
    return max(seconds - (time.monotonic() - _started) - _EXIT_SECONDS, 0.001)


def _write(
    array: cagen_py.CoveringArray,
    output: Path | None,
    format: str | None,
    indices: bool,
    no_header: bool,
    origin: str = "",
) -> None:
    shell.status.clear()
    guarded = array.write(output or sys.stdout.buffer, format, indices=indices, header=not no_header)
    sys.stdout.flush()
    grid = math.prod(array.model.levels)
    if grid < _LONG_NUMBER:
        share = f"{100 * len(array) / grid:.3g}% of the full grid's {grid:,}"
    else:
        share = f"1 in 10^{math.log10(grid) - math.log10(len(array)):.0f} of the full grid"
    remarks = []
    if guarded:
        remarks.append(f"; {guarded:,} formula-like texts are guarded with a leading ' (JSON is exact)")
    if origin and array.suite is not None and array.suite.own_columns:
        remarks.append("; your own columns are empty in rows that changed")
    rules = len(array.model.rules) - bool(array.model.negatives)  # The limit on those is not the user's rule.
    shell.note(
        f"{len(array):,} rows{origin} at strength {array.strength}, lower bound {array.lower_bound:,}"
        f"{' (optimal)' if array.optimal else ''}, {share}, {rules:,} rule{'s' * (rules != 1)}, "
        f"{time.monotonic() - _started:.2f} s{''.join(remarks)}"
    )


def main() -> None:
    shell.run(app)

"""The options that the commands of `cagen-py` share."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cagen_py
from cagen_py.formats import FORMATS, MATCHES
from cagen_py.support.files import EncodingError

from . import shell

_EXIT_SECONDS = 0.1  # Of --time, kept for writing the array.
*_TITLES, _LAST_TITLE = (format.title for format in FORMATS.values())

ARRAY_HELP = "A CSV, TSV, JSON or Excel file of rows."
MODEL_HELP = f"A {', '.join(_TITLES)} or {_LAST_TITLE} file, or levels such as 3^4,2^10."
Model = Annotated[str, Argument(metavar="MODEL", help=MODEL_HELP)]
Array = Annotated[Path, Argument(metavar="ARRAY", help=ARRAY_HELP)]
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
Format = Annotated[str | None, Option(metavar="csv|tsv|json|xlsx", help="Default: by extension, or csv.")]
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


def load_model(
    model: str, format: str | None, match: str | None, encoding: str | None, with_array: bool = True
) -> cagen_py.Model:
    if encoding and with_array and Path(model).is_file():
        with suppress(EncodingError):  # A spreadsheet's array often goes with a model in UTF-8.
            return cagen_py.load(model, format, match=match)
    return cagen_py.load(model, format, match=match, encoding=encoding)


def time_left(seconds: float | None) -> float | None:
    """Starting up counts too."""
    if seconds is None or not seconds > 0:
        return seconds
    return max(seconds - shell.seconds_so_far() - _EXIT_SECONDS, 0.001)

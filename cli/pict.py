"""`cagen-py pict`, which takes PICT's arguments as they are."""

import sys
from typing import Annotated

from typer import Argument, Exit

lazy from cagen_py.api.pict import BYTES_AS_THEY_ARE, PictError, Task, parse_arguments

from . import shell

# Everything but --help is PICT's to read, and its options may start with a dash.
SETTINGS = {
    "ignore_unknown_options": True,
    "allow_interspersed_args": False,
    "help_option_names": ["--help", "-h"],
}


def pict(arguments: Annotated[list[str] | None, Argument(metavar="MODEL [/OPTION]...")] = None) -> None:
    """Stand in for PICT: its arguments, its output and its exit statuses.

    \b
    /o:N|max    Order of combinations. Default: 2.
    /d:C        Separator of values. Default: a comma. C may be `space` or `tab`.
    /a:C        Separator of aliases. Default: |
    /n:C        Prefix of negative values. Default: ~
    /e:FILE     Seed rows.
    /r[:N]      Another array, by chance or from the seed N.
    /f:json     Write JSON, not tab-separated text.
    /c          Let letter case matter.
    /s          Print statistics, not rows.
    """
    try:
        request = parse_arguments(arguments or [])
        output = Task(request).output(shell.status)
    except PictError as error:
        shell.note(f"error: {' '.join(str(error).splitlines())}")
        raise Exit(error.status) from None
    shell.status.clear()
    if request.seed is not None:
        shell.note(f"Used seed: {request.seed}")
    sys.stdout.buffer.write(output.encode(errors=BYTES_AS_THEY_ARE))

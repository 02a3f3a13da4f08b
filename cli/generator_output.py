"""What the commands of `cagen-py` print: arrays with their summary line, and verdicts."""

import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from typer import Exit

import cagen_py
from cagen_py.support.errors import counted

from . import shell

_LONG_NUMBER = 10**9  # From here, a grid's size is easier to read as a power of ten.


def print_verdict(result: cagen_py.Report | cagen_py.Comparison | cagen_py.Diagnosis, as_json: bool) -> None:
    shell.status.clear()
    print(json.dumps(result.to_dict(), default=str) if as_json else result)
    raise Exit(0 if result.ok else 1)


def write_array(
    array: cagen_py.CoveringArray,
    output: Path | None,
    format: str | None,
    indices: bool = False,
    no_header: bool = False,
    origin: str = "",
    remarks: Sequence[str] = (),
) -> None:
    shell.status.clear()
    guarded = array.write(output or sys.stdout.buffer, format, indices=indices, header=not no_header)
    sys.stdout.flush()
    grid = math.prod(array.model.levels)
    if grid < _LONG_NUMBER:
        share = f"{100 * len(array) / grid:.3g}% of the full grid's {grid:,}"
    else:
        share = f"1 in 10^{math.log10(grid) - math.log10(len(array)):.0f} of the full grid"
    if guarded:
        remarks = [*remarks, f"{guarded:,} formula-like texts are guarded with a leading ' (JSON is exact)"]
    rules = len(array.model.rules) - bool(array.model.negatives)  # The limit on those is not the user's rule.
    verdict = " (optimal)" if array.optimal else "" if array.complete else " (INCOMPLETE)"
    shell.note(
        f"{len(array):,} rows{origin} at strength {array.strength}, lower bound {array.lower_bound:,}"
        f"{verdict}, {share}, {counted(rules, 'rule')}, "
        f"{shell.seconds_so_far():.2f} s{''.join(f'; {remark}' for remark in remarks)}"
    )

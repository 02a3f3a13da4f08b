"""Run the commands of PICT's own test suite through `cagen-py pict`, and compare with what PICT did.

Each must end with PICT's status. Where PICT wrote rows, ours must have its header and be no more, and both
arrays are verified against the model as we read it: a rule that we misread would show in PICT's rows.

PICT's own rows fail for five commands:

- `arg010.txt` with `-p`, `/o:1 -P` and `/o:3 /P`. That option gives a preview with no warning that it is
  incomplete, and 3 pairs, 4 values and 1 triple are missing.
- `func004.txt`. PICT takes the blanks in `IsPositive(E   )` for part of the name and skips the rule, which 17 of
  its 34 rows break.
- `seed002.txt /e:seed001.sed`. An alias that two values share is written for both, so 2 pairs cannot be shown to
  be there. Here only the first value keeps it.
"""

import json
import re
import sys
import time
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np

import cagen_py
from cagen_py.api.pict import PictError, Task, parse_arguments
from cagen_py.suites.python_rows import matching_rows

from .harness import Record, Results, options


def verdict(task: Task, output: str) -> str:
    """Return what is wrong with the rows, if anything. Values may hold tabs, so a row is matched as a whole."""
    headings, model = task.reader.headings, task.model
    levels = [{name: n for n, value in enumerate(h.values) for name in value.shown()} for h in headings]
    choices = (
        "([^\t]*)" if h.is_result else f"({'|'.join(map(re.escape, known))})"
        for h, known in zip(headings, levels, strict=True)
    )
    pattern, rows = re.compile("\t".join(choices)), []
    for line in output.split("\n")[1:-1]:
        if not (match := pattern.fullmatch(line)):
            return f"the row {line!r} is not made of the model's values"
        rows.append([levels[c][cell] for c, cell in enumerate(match.groups()) if not headings[c].is_result])
    if not (report := cagen_py.verify(model, cells := np.array(rows), task.strength)):
        return f"{report.missing_count} tuples are missing, and {report.invalid_count} rows break a rule"
    # PICT stops as soon as all is covered, even with seed rows left. Up to there, each has a row.
    absent = [seed.place for seed in task.seeds[: len(rows)] if not matching_rows(cells, seed.levels).any()]
    return f"no row matches {', '.join(absent)}" if absent else ""


def row_count(output: str) -> int:
    stated = re.match(r"Combinations:.*\nGenerated tests: *(\d+)", output)
    return int(stated[1]) if stated else output.count("\n") - 1


def measure(folder: Path, command: Record) -> Record:
    found: Record = {"pict_status": command["status"], "status": 0}
    started = time.process_time()
    with chdir(folder / command["folder"]), warnings.catch_warnings(action="ignore"):
        try:
            request = parse_arguments(command["args"])
            output = (task := Task(request)).output()
        except PictError as error:
            return found | {"status": error.status, "error": str(error)}
    if command["status"]:
        return found
    theirs = command["output"]
    found |= {"rows": row_count(output), "pict_rows": row_count(theirs)}
    found["cpu_seconds"] = round(time.process_time() - started, 2)
    if not request.statistics:
        same_header = output.partition("\n")[0] == theirs.partition("\n")[0]
        found |= {
            "fault": verdict(task, output) if same_header else "header",
            "pict_fault": verdict(task, theirs),
        }
    return found


def main() -> None:
    arguments = options(__doc__).parse_args()
    folder = (arguments.reference / "corpus" / "pict-tests").resolve()
    results = Results(arguments.results.resolve(), "pict-commands")
    for command in map(json.loads, (folder / "expected.jsonl").read_text(encoding="utf-8").splitlines()):
        results.measure(json.dumps(command["args"]), partial(measure, folder, command))
    records = list(results.records.values())
    accepted = [record for record in records if "rows" in record]
    print(f"{len(records)} distinct commands; {len(accepted)} accepted by both")
    ratios = [record["rows"] / record["pict_rows"] for record in accepted]
    print(
        f"rows: {np.exp(np.log(ratios).mean()):.3f} of PICT's; fewer in {sum(ratio < 1 for ratio in ratios)}"
    )
    lists = {
        "another exit status": [r for r in records if r["status"] != r["pict_status"]],
        "our rows are unsound": [r for r in accepted if r.get("fault")],
        "more rows than PICT's sound ones": [
            r for r in accepted if r["rows"] > r["pict_rows"] and not r.get("pict_fault")
        ],
    }
    for title, found in (
        *lists.items(),
        ("PICT's rows are unsound", [r for r in accepted if r.get("pict_fault")]),
    ):
        print(f"{title}: {len(found)}", *map(json.dumps, found), sep="\n  ")
    sys.exit(any(lists.values()))


if __name__ == "__main__":
    main()

"""Coverage after a quarter of our rows, against PICT's after as many, and what ordering the rows costs.

    python -m benchmarks.ordering --reference FOLDER --pict FOLDER_WITH_NODE_MODULES

Both arrays are measured by our `verify`. PICT's rows for its own tests are those in `expected.jsonl`.
They are the 160 pairs of model and strength that it runs with no other option, less 19 whose model or output `load`
and `read_array` refuse. Cohen's models run through PICT 3.7.4, compiled to WebAssembly.
"""

import json
import math
import re
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple
from unittest.mock import patch

import cagen_py
from cagen_py.algorithms.opening import with_opening
from cagen_py.algorithms.ordering import ordered
from cagen_py.api import row_order
from cagen_py.model.values import Cells

from . import harness, suites
from .pict_peer import pict_rows

_MOST_PARAMETERS_AT_3 = 60  # PICT takes minutes on wider models.
# Wide and long arrays, for the time alone.
_LARGE = (("2^2000", 2), ("4^1000", 2), ("3^140", 3), ("10^7", 5), ("10^8", 6), ("100^4", 3))
_DESIGNED_ON = {"apache", "bugzilla", "gcc", "spins", "spinv"} | {
    f"syn_{number}" for number in (1, 3, 6, 7, 9, 10, 12, 13, 15, 16, 19, 20, 23, 30)
}


class Case(NamedTuple):
    part: str
    name: str
    model: cagen_py.Model
    strength: int
    peer: Callable[[], Cells] | None


def cohen(corpus: Path, pict: Path) -> Iterator[Case]:
    for strength in (2, 3):
        for path in sorted((corpus / "cohen").glob("*.model")):
            model = cagen_py.load(path)
            if strength == 2 or len(model.levels) <= _MOST_PARAMETERS_AT_3:
                use = "design" if path.stem in _DESIGNED_ON else "aside"
                part = "Cohen t=3" if strength == 3 else f"Cohen t=2, {use}"
                yield Case(part, path.stem, model, strength, partial(pict_rows, path, strength, pict))


def pict_tests(corpus: Path) -> Iterator[Case]:
    """Each model once at each strength that PICT is asked for with no other option, if `load` reads both files."""
    seen = set()
    for line in (corpus / "pict-tests/expected.jsonl").read_text(encoding="utf-8").splitlines():
        test = json.loads(line)
        command = re.fullmatch(r"(\S+)(?: [-/]o:(\d+))?", " ".join(test["args"]), re.IGNORECASE)
        if (
            test["status"]
            or not command
            or (key := (test["folder"], command[1], int(command[2] or 2))) in seen
        ):
            continue
        seen.add(key)
        name = f"{test['folder']}/{command[1]}"
        try:
            model = cagen_py.load(corpus / "pict-tests" / name, "pict")
            with tempfile.TemporaryDirectory() as folder:
                (output := Path(folder, "rows.tsv")).write_text(test["output"], encoding="utf-8")
                rows = cagen_py.read_array(output, model, cells="values")
            model.allows(rows)
        except cagen_py.InputError:
            continue
        yield Case("PICT's tests", name, model, min(key[2], len(model.levels)), rows.copy)


def measure(case: Case) -> harness.Record:
    """The two steps of ordering are timed within the call, as a difference of two calls would drown in noise."""
    spent = []

    def timing(step: Callable[..., object], *arguments: object) -> object:
        result, seconds = harness.timed(lambda: step(*arguments))
        spent.append(seconds)
        return result

    with patch.multiple(
        row_order, ordered=partial(timing, ordered), with_opening=partial(timing, with_opening)
    ):
        array, seconds = harness.timed(lambda: cagen_py.generate(case.model, case.strength))
    rows, seconds = array.indices, seconds - sum(spent)
    record = {
        "part": case.part,
        "rows": len(rows),
        "seconds": round(seconds, 4),
        "ordering": round(sum(spent), 4),
    }
    if case.peer is not None:
        for name, all_rows in (("ours", rows), ("pict", case.peer())):
            quarter = all_rows[: math.ceil(len(rows) / 4)]
            record[name] = round(cagen_py.verify(case.model, quarter, case.strength).coverage, 4)
    return record


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--pict", type=Path, help="the folder in which npm has installed PICT")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    suites.warm_up()
    results, parts = harness.Results(options.results, "ordering"), defaultdict(list)
    cases = [Case("large", levels, cagen_py.load(levels), strength, None) for levels, strength in _LARGE]
    if options.reference:
        cases += pict_tests(options.reference / "corpus")
        cases += cohen(options.reference / "corpus", options.pict) if options.pict else ()
    for case in cases:
        parts[case.part].append(results.measure(f"{case.name} t={case.strength}", partial(measure, case)))
    for part, records in sorted(parts.items()):
        shares = [one["ordering"] / one["seconds"] for one in records]
        line = f"{part}: {len(records)} cases"
        if "pict" in records[0]:
            line += (
                f", ours {mean(r['ours'] for r in records):.2%}, PICT {mean(r['pict'] for r in records):.2%}"
            )
            line += f", no lower on {sum(r['ours'] >= r['pict'] for r in records)}"
        total = sum(r["ordering"] for r in records) / sum(r["seconds"] for r in records)
        line += f"; ordering adds {total:.1%} in all, {median(shares):.1%} at the median"
        print(f"{line}, {max(shares):.0%} at most")


if __name__ == "__main__":
    main()

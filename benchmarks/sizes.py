"""Array sizes and times, by default and with a time limit, beside published results. Every array is verified."""

import math
import time
from functools import partial
from pathlib import Path

import cagen_py

from . import harness, suites
from .harness import Record, Results

SECONDS = {"hsca-t3": 10, "hsca-t4": 20, "hsca-t5": 60, "size-grid": 10}  # Of the suites that are also timed.


def measure(case: suites.Case, seconds: float | None) -> Record:
    _, greedy_seconds = harness.timed(
        lambda: cagen_py.generate(case.load(), case.strength, algorithm="fipog")
    )
    model, cpu_before = case.load(), time.process_time()
    array, wall = harness.timed(lambda: cagen_py.generate(model, case.strength, time=seconds))
    cpu = time.process_time() - cpu_before
    suites.check(model, array, case)
    return {
        "rows": len(array),
        "bound": array.lower_bound,
        "grid": math.prod(model.levels),
        "seconds": round(wall, 3),
        "limit": seconds,
        "cpu_seconds": round(cpu, 3),
        "greedy_seconds": round(greedy_seconds, 3),
        "published": case.published,
    }


def run(folder: Path, reference: Path | None, timed: bool) -> None:
    suites.warm_up()
    results = Results(folder, "sizes-timed" if timed else "sizes-default")
    for suite in SECONDS if timed else suites.SUITES:
        cases = suites.cases_of(suite, reference)
        for case in cases[1::4] if timed and suite == "size-grid" else cases:
            results.measure(f"{suite}: {case.key}", partial(measure, case, SECONDS[suite] if timed else None))


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--timed", action="store_true", help="run the cases that get a time limit")
    options = parser.parse_args()
    run(options.results, options.reference, options.timed)


if __name__ == "__main__":
    main()

"""Array sizes and times, by default and with `time=10`, beside published results. Every array is verified."""

from __future__ import annotations

import math
import time
from functools import partial
from pathlib import Path

import cagen_py

from . import harness, suites
from .harness import Record, Results

SECONDS = 10
TIMED_SUITES = ("cohen-t3", "peers", "size-grid", "cohen-t2", "competition")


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
        "cpu_seconds": round(cpu, 3),
        "greedy_seconds": round(greedy_seconds, 3),
        "published": case.published,
    }


def run(folder: Path, reference: Path | None, timed: bool) -> None:
    suites.warm_up()
    results = Results(folder, "sizes-timed" if timed else "sizes-default")
    for suite in TIMED_SUITES if timed else [name for name in suites.SUITES if name != "cohen-t3"]:
        cases = suites.cases_of(suite, reference)
        for case in cases[1::4] if timed else cases:  # Timed runs take every fourth case.
            results.measure(f"{suite}: {case.key}", partial(measure, case, SECONDS if timed else None))


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--timed", action="store_true", help=f"give a quarter of the cases {SECONDS} s each")
    options = parser.parse_args()
    run(options.results, options.reference, options.timed)


if __name__ == "__main__":
    main()

"""Arrays for real configurable systems, beside published sizes. An outside SAT solver checks every array.

    python -m benchmarks.product_lines --reference FOLDER pairs pairs-60 cnf cnf-t3

The models of each folder are sorted by their number of variables, then by name. The first, third and so on were
used for tuning, and the others set aside.
"""

import csv
import resource
import statistics
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

import cagen_py

from .harness import Record, Results, options
from .referee import check

SETS = ("pairs", "pairs-60", "cnf", "cnf-t3")
_MOST_VARIABLES_AT_T3 = 1400


class Case(NamedTuple):
    set: str
    path: Path
    variables: int
    aside: bool
    strength: int
    seconds: float | None
    published: Record

    @property
    def key(self) -> str:
        return f"{self.set} {self.path.stem}"


def _variables(path: Path) -> int:
    with path.open(encoding="utf-8") as file:
        return next(int(line.split()[2]) for line in file if line.startswith("p "))


def _models(folder: Path) -> Iterator[tuple[Path, int, bool, list[dict[str, str]]]]:
    with (folder / "published.csv").open(newline="", encoding="utf-8") as file:
        table = list(csv.DictReader(file))
    models = sorted((_variables(path), path.stem, path) for path in folder.iterdir() if path.suffix != ".csv")
    for place, (variables, name, path) in enumerate(models):
        yield path, variables, place % 2 == 1, [row for row in table if row["model"] == name]


def cases(folder: Path) -> Iterator[Case]:
    for path, variables, aside, (row,) in _models(folder / "pairs"):
        published = {"tool": "Sammy", "rows": int(row["final_rows"]), "bound": int(row["lower_bound"])}
        yield Case("pairs", path, variables, aside, 2, None, published)
        if not path.stem.startswith("Automotive02"):
            yield Case("pairs-60", path, variables, aside, 2, 60, published)
    for path, variables, aside, rows in _models(folder / "cnf"):
        for name, strength in (("cnf", 2), ("cnf-t3", 3)):
            rivals = [row for row in rows if int(row["t"]) == strength]
            if rivals and (strength == 2 or variables <= _MOST_VARIABLES_AT_T3):
                row = min(rivals, key=lambda row: row["tool"] == "SamplingCA")
                published = {"tool": row["tool"], "rows": int(row["rows"]), "seconds": float(row["seconds"])}
                yield Case(name, path, variables, aside, strength, None, published)


def _measure(case: Case, saved: Path) -> Record:
    """Run in a fresh process, so that times include loading the kernels and the memory is this case's."""
    warnings.simplefilter("ignore")
    began, cpu_began = time.perf_counter(), time.process_time()
    model = cagen_py.load(case.path)
    left = case.seconds and case.seconds - (time.perf_counter() - began)
    array = cagen_py.generate(model, case.strength, time=left)
    generated, cpu = time.perf_counter(), time.process_time() - cpu_began
    report = cagen_py.verify(cagen_py.load(case.path), array.indices, case.strength)
    verified, cpu_verified = time.perf_counter(), time.process_time() - cpu_began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if not report:
        raise AssertionError(f"{case.key}: {report}")
    np.save(saved, array.indices.astype(np.bool_))
    return {
        "aside": case.aside,
        "variables": case.variables,
        "rows": len(array),
        "tuples": report.required,
        "bound": array.lower_bound,
        "seconds": round(generated - began, 2),
        "cpu_seconds": round(cpu, 2),
        "verify_seconds": round(verified - generated, 2),
        "verify_cpu_seconds": round(cpu_verified - cpu, 2),
        "peak_mb": peak >> 10,
        "published": case.published,
    }


def _refereed(case: Case, saved: Path, record: Record) -> Record:
    if check(case.path, np.load(saved), case.strength) != record["tuples"]:
        raise AssertionError(f"{case.key}: the referee counts other tuples than verify")
    saved.unlink()
    return {"sound": True}


def _in_fresh_process(case: Case, saved: Path) -> Record:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, case, saved).result()


def summary(records: dict[str, Record]) -> Iterator[str]:
    yield "| Set | Half | Models | Rows over published | Larger in | Proven optimal | Refereed |"
    yield "|---|---|--:|--:|--:|--:|--:|"
    for name in SETS:
        for half, aside in (("set aside", True), ("tuning", False)):
            if chosen := [
                r for r in records.values() if r["case"].split()[0] == name and r["aside"] == aside
            ]:
                ratios = [record["rows"] / record["published"]["rows"] for record in chosen]
                optimal = sum(record["rows"] == record["bound"] for record in chosen)
                mean, larger = statistics.geometric_mean(ratios), sum(ratio > 1 for ratio in ratios)
                refereed = sum(f"referee {record['case']}" in records for record in chosen)
                yield f"| {name} | {half} | {len(chosen)} | {mean:.3f} | {larger} | {optimal} | {refereed} |"


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("sets", nargs="*", help=f"of {', '.join(SETS)}; default: only print the summary")
    parser.add_argument("--models", nargs="+", help="run only these")
    parser.add_argument(
        "--arrays", type=Path, default=Path("build/product-lines"), help="where they await the referee"
    )
    parser.add_argument("--referee-later", action="store_true", help="leave the slow check to a rerun")
    arguments = parser.parse_args()
    arguments.arrays.mkdir(parents=True, exist_ok=True)
    results = Results(arguments.results, "product-lines")
    for case in cases(arguments.reference / "corpus/product-lines") if arguments.reference else ():
        if case.set in arguments.sets and case.path.stem in (arguments.models or [case.path.stem]):
            saved = arguments.arrays / f"{case.key}.npy"
            record = results.measure(case.key, partial(_in_fresh_process, case, saved))
            if not arguments.referee_later:
                results.measure(f"referee {case.key}", partial(_refereed, case, saved, record))
    print(*summary(results.records), sep="\n")


if __name__ == "__main__":
    main()

"""How often `locate` finds planted causes, and in how many further runs.

    python -m benchmarks.locating [--reference FOLDER] [--part design|aside]

A trial plants one or two causes of 1 to t values, and a row fails if it holds one. `locate` and the baseline,
which changes one parameter at a time, both start from the outcomes of the same covering array.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random

import numpy as np

import cagen_py
from cagen_py.model.values import FREE, Cells

from . import harness, suites

TRIALS = 40
# Fixed before `locate` was first run. The second of each two neighbours is set aside.
_LEVELS = (
    "3^6",
    "4^8",
    "2^12",
    "3^12",
    suites.TCAS,
    "6,5,5,4,4,3,3,3,2,2",
    "4^20",
    "3^25",
    "2^60",
    "5^4,3^10,2^26",
)
_SYSTEMS = ("spins", "spinv", "syn_23", "syn_3", "apache", "bugzilla", "syn_9", "gcc")

Cause = frozenset[tuple[int, int]]


def cases(reference: Path | None, part: str) -> Iterator[suites.Case]:
    sources = [*_LEVELS, *(str(reference / f"corpus/cohen/{name}.model") for name in _SYSTEMS if reference)]
    for source in sources[part == "aside" :: 2]:
        for strength in (2, 3):
            yield suites.Case(Path(source).stem, strength, partial(cagen_py.load, source), {})


def _as_row(model: cagen_py.Model, cause: Cause) -> Cells:
    row = np.full(len(model.levels), FREE, np.int16)
    for column, level in cause:
        row[column] = level
    return row


def _implies(model: cagen_py.Model, one: Cause, other: Cause) -> bool:
    """Whether every valid row that holds the one holds the other."""
    fixed = dict(one)
    escapes = [
        one | {(column, escape)}
        for column, level in other
        for escape in range(model.levels[column])
        if escape != level and fixed.get(column, escape) == escape
    ]
    return not (escapes and model.allows(np.array([_as_row(model, cause) for cause in escapes])).any())


def planted(model: cagen_py.Model, strength: int, random: Random) -> list[Cause]:
    """Draw causes that some valid rows hold but not all, and of which neither implies the other."""
    count, causes = random.choice([1, 2]), list[Cause]()
    while len(causes) < count:
        columns = random.sample(range(len(model.levels)), random.randint(1, strength))
        cause = frozenset((column, random.randrange(model.levels[column])) for column in columns)
        is_sound = model.allows(_as_row(model, cause)[None])[0] and not _implies(model, frozenset(), cause)
        if is_sound and not any(_implies(model, cause, one) or _implies(model, one, cause) for one in causes):
            causes.append(cause)
    return causes


def _holds(row: Cells | list[int], cause: Cause) -> bool:
    return all(row[column] == level for column, level in cause)


def one_at_a_time(
    model: cagen_py.Model, rows: Cells, fails: Callable[[Cells], bool], skip_explained: bool
) -> tuple[list[Cause], int]:
    """Change each value of a failing row in turn. Those whose change makes it pass are its cause.

    A row is never run twice, and a change that the rules forbid costs no run.
    """
    known = {row.tobytes(): fails(row) for row in rows}
    given, causes = len(known), list[Cause]()
    for row in filter(fails, rows):
        if skip_explained and any(_holds(row, cause) for cause in causes):
            continue
        cause = set()
        for column, count in enumerate(model.levels):
            changed = np.tile(row, (count - 1, 1))
            changed[:, column] = (row[column] + np.arange(1, count)) % count
            for other in changed[model.allows(changed)][:1]:
                if not known.setdefault(other.tobytes(), fails(other)):
                    cause.add((column, int(row[column])))
        if cause and frozenset(cause) not in causes:
            causes.append(frozenset(cause))
    return causes, len(known) - given


def _are_same(model: cagen_py.Model, found: list[Cause], causes: list[Cause]) -> bool:
    """Rules can make two combinations occur only together. Then no run can tell them apart."""
    return len(found) == len(causes) and all(
        any(_implies(model, one, cause) and _implies(model, cause, one) for one in found) for cause in causes
    )


def trial(model: cagen_py.Model, array: cagen_py.CoveringArray, causes: list[Cause]) -> dict[str, float]:
    def fails(row: Cells | list[int]) -> bool:
        return any(_holds(row, cause) for cause in causes)

    start = time.process_time()  # The values of these models are their levels.
    result = cagen_py.locate(
        model, array, test=lambda row: not fails([*row.values()]), strength=array.strength
    )
    seconds = time.process_time() - start
    found = [
        frozenset((model.columns[name], level) for name, level in cause.items()) for cause in result.causes
    ]
    record = {
        "exact": result.settled and _are_same(model, found, causes),
        "same_values": result.settled and set(found) == set(causes),
        "runs": result.further_runs,
        "seconds": seconds,
    }
    for name, skip_explained in (("each_failure", False), ("unexplained_failures", True)):
        found, runs = one_at_a_time(model, array.indices, fails, skip_explained)
        record |= {f"{name}_exact": _are_same(model, found, causes), f"{name}_runs": runs}
    return record


def measure(case: suites.Case, part: str, trials: int) -> harness.Record:
    model, random = case.load(), Random(case.key)
    array = cagen_py.generate(model, case.strength)
    records = [trial(model, array, planted(model, case.strength, random)) for _ in range(trials)]
    means = {name: round(float(np.mean([record[name] for record in records])), 3) for name in records[0]}
    return {"part": part, "parameters": len(model.levels), "rows": len(array), "trials": trials, **means}


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--part", choices=["design", "aside"], action="append")
    parser.add_argument("--trials", type=int, default=TRIALS)
    options = parser.parse_args()
    results = harness.Results(options.results, "locating")
    for part in options.part or ["design", "aside"]:
        records = [
            results.measure(case.key, partial(measure, case, part, options.trials))
            for case in cases(options.reference, part)
        ]
        names = [name for name in records[0] if name not in ("case", "part")]
        print(part, {name: round(float(np.mean([one[name] for one in records])), 3) for name in names})


if __name__ == "__main__":
    main()

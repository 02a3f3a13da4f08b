"""The speed of greedy growth and of `verify`, in process and warm, and of whole commands."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cagen_py

from . import harness, peers, suites
from .harness import Record, Results, timed
from .suites import Case, of_levels

# Rows and seconds of LibreCA 0.1.0 (Rust), measured on one core of an AMD EPYC.
LIBRECA = [
    of_levels(levels, strength, libreca=rows, libreca_seconds=seconds)
    for levels, strength, rows, seconds in [
        ("2^100", 4, 132, 2.44),
        ("2^50", 5, 267, 3.08),
        ("2^25", 6, 444, 0.52),
        ("3^100", 3, 165, 0.15),
        ("3^60", 4, 617, 1.99),
        ("3^20", 6, 4857, 1.48),
        ("4^30", 4, 1527, 0.41),
        ("4^20", 5, 6122, 0.98),
        ("6^18", 4, 5937, 0.29),
        ("8^15", 4, 16611, 0.52),
        ("10^14", 4, 38462, 1.22),
        ("14^14", 3, 7805, 0.12),
        ("20^17", 3, 24717, 0.87),
    ]
]
OTHER_SHAPES = [
    of_levels("2^100", 2),
    of_levels("3^140", 3),
    of_levels("2^1000", 2),
    of_levels("3^100", 4),
    of_levels("50^10", 3),
    of_levels("10^8", 6),
    of_levels("100,50,20,10^5,2^30", 3),
    of_levels("300^10", 2),
    of_levels("2^20", 10),
]
SMALL_ENOUGH_FOR_PEERS = [
    *(case for case in suites.paper() if case.strength == 3),
    of_levels(suites.TCAS, 3, "TCAS"),
    of_levels("3^13", 2),
    of_levels("10^20", 2),
    of_levels("2^100", 2),
    of_levels("5^10", 3),
    of_levels("4^15,3^17,2^29", 2),
]
# Arguments, and whether the compile cache is empty.
COMMANDS = [
    ("--help", False),
    ("generate 8,2,6,6,6 --t 3", True),
    ("generate spec.json --t 3", True),
    ("generate spec.json --t 3", False),
    ("generate 4,4,3,2,2,2 --t 4", True),
    ("generate 5^14 --t 4", True),
    ("generate 5^14 --t 4", False),
    ("generate 3^13", False),
    ("generate 3^100 --t 4 --algorithm fipog", False),
    ("generate 10^7 --t 6 -o million.csv", False),
    ("verify 10^7 --t 6 million.csv", False),
    ("generate 10^20 --time 5", False),
    ("generate 100^10 --t 7", False),
]
IMPORTS = '-c "import numpy, typer"'  # No command can start sooner.
PEER_LIMIT = 5
HARD_CASES = 42


def greedy(case: Case, peer_names: tuple[str, ...] = ()) -> Record:
    """Loading the model is left out; compiling its rules is not."""

    def once() -> tuple[cagen_py.CoveringArray, float]:
        return timed(partial(cagen_py.generate, case.load(), case.strength, algorithm="fipog"))

    array, seconds = once()
    model = array.model
    assert isinstance(model, cagen_py.Model)
    repeats = 3 if seconds < 0.5 else 1
    seconds = min([seconds, *(once()[1] for _ in range(repeats - 1))])
    _, verify_seconds = timed(lambda: suites.check(model, array, case), repeats)
    return {
        "rows": len(array),
        "bound": array.lower_bound,
        "seconds": round(seconds, 5),
        "verify_seconds": round(verify_seconds, 5),
        "published": case.published,
        "peers": {name: peers.measure(name, model, case.strength, PEER_LIMIT) for name in peer_names},
    }


def beside_peers(case: Case) -> Record:
    array, seconds = timed(partial(cagen_py.generate, model := case.load(), case.strength))
    suites.check(model, array, case)
    return greedy(case, tuple(peers.PEERS)) | {"auto_rows": len(array), "auto_seconds": round(seconds, 4)}


def command(program: str, arguments: str, first_run: bool, folder: str) -> Record:
    def once() -> Record:
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if first_run else {})
            start = partial(
                subprocess.Popen,
                [Path(sys.executable).with_name(program), *shlex.split(arguments)],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                env=environment,
            )
            (_, status, usage), seconds = timed(lambda: os.wait4(start().pid, 0))
        return {
            "seconds": round(seconds, 3),
            "peak_mb": usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10),
            "status": os.waitstatus_to_exitcode(status),
        }

    runs = [once()]
    runs += [once() for _ in range(2 if runs[0]["seconds"] < 3 else int(not first_run))]
    return min(runs, key=lambda run: run["seconds"])


def hard_cases(reference: Path) -> list[Case]:
    """An even spread of the competition's cases at t=4..6 for which cAgen needed over a second."""
    cases = suites.competition(reference / "corpus", (4, 5, 6))
    slow = [case for case in cases if case.published.get("cagen_seconds", 0) > 1]
    return slow[:: len(slow) // HARD_CASES]


def run(folder: Path, reference: Path | None) -> None:
    results = Results(folder, "speed")
    # A child's peak memory starts from its parent's, so commands go first, while this process is small.
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(Path(__file__).parents[1] / "examples" / "spec.json", scratch)
        results.measure(f"start: python {IMPORTS}", partial(command, "python", IMPORTS, False, scratch))
        for arguments, first_run in COMMANDS:
            key = f"command: {arguments}{' (first run)' if first_run else ''}"
            results.measure(key, partial(command, "cagen-py", arguments, first_run, scratch))
    suites.warm_up()
    for case in LIBRECA:
        results.measure(f"libreca: {case.key}", partial(greedy, case, ("coverwise",)))
    for case in SMALL_ENOUGH_FOR_PEERS:
        results.measure(f"peers: {case.key}", partial(beside_peers, case))
    for suite, cases in {
        "paper": suites.cases_of("paper", reference),
        "shapes": OTHER_SHAPES,
        "cohen-t3": suites.cases_of("cohen-t3", reference),
        "hard": hard_cases(reference) if reference else [],
    }.items():
        for case in cases:
            results.measure(f"{suite}: {case.key}", partial(greedy, case))


def main() -> None:
    options = harness.options(__doc__).parse_args()
    run(options.results, options.reference)


if __name__ == "__main__":
    main()

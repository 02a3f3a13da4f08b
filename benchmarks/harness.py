"""What every benchmark shares: options, resumable results and timing."""

import argparse
import json
import subprocess
import time
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results"
_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "lightgbm", "xgboost")

Record = dict[str, Any]


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--reference", type=Path, help="folder of reference material; see docs/benchmarks/")
    parser.add_argument("--results", type=Path, default=RESULTS, help="folder for results; a rerun resumes")
    return parser


@cache
def provenance() -> Record:
    """Name the commit and the library versions that this process measures."""
    git = ["git", "-C", str(RESULTS.parent), "describe", "--always", "--exclude=*"]
    commit = subprocess.run(git, capture_output=True, text=True, check=False).stdout.strip()
    return {"commit": commit, "libraries": ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)}


class Results:
    """One benchmark's measurements, a JSON line for each case. A case already in the file is not rerun."""

    def __init__(self, folder: Path, name: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{name}.jsonl"
        lines = self.path.read_text(encoding="utf-8").splitlines() if self.path.exists() else []
        self.records: dict[str, Record] = {record["case"]: record for record in map(json.loads, lines)}

    def measure(self, case: str, run: Callable[[], Record]) -> Record:
        if case not in self.records:
            self.records[case] = {"case": case, **provenance(), **run()}
            with self.path.open("a", encoding="utf-8") as file:
                print(json.dumps(self.records[case]), file=file)
            print(json.dumps(self.records[case]), flush=True)
        return self.records[case]


def timed(run: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """Return what `run` returns, and the least wall time of `repeats` calls."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)

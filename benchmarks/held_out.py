"""The loss on outside rows of `hpo tune` and its peers, which all get the same training file and two cores.

Every third table, in order of task and size, is set aside: `--part aside` is run only once a design is final.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .harness import Record, Results, options
from .held_out_ablation import PARTS

PEER_SECONDS = 80
OUTSIDE_SHARE = 0.25
PEERS = ("autogluon", "flaml", "optuna", "untuned", "bagged")
OURS = {"auto 20": ["--time", "20"], "auto 5": ["--time", "5"], "auto": [], "lgbm": ["lgbm"]}
_FOR_TIMING_ONLY = "kddcup99"  # Mostly duplicates, and the parent of another table.
_LEAST_PROBABILITY = 1e-15
_CHECKOUT = Path(__file__).parents[1]


class Case(NamedTuple):
    name: str
    task: str
    part: str


def cases(reference: Path) -> list[Case]:
    index = pd.read_csv(reference / "data/tables/index.csv")
    index = index[index["name"] != _FOR_TIMING_ONLY].sort_values(["task", "rows"])
    pairs = enumerate(zip(index["name"], index["task"], strict=True))
    return [Case(name, task, "aside" if place % 3 == 1 else "design") for place, (name, task) in pairs]


def split(reference: Path, case: Case, folder: Path) -> tuple[pd.Series[Any], NDArray[Any]]:
    """Write the training file and the outside rows without their labels. Return those, and the classes."""
    from sklearn.model_selection import train_test_split

    table = pd.read_parquet(reference / f"data/tables/{case.name}.parquet")
    strata = None if case.task == "regression" else table.iloc[:, -1]
    train, outside = train_test_split(table, test_size=OUTSIDE_SHARE, random_state=0, stratify=strata)
    train.to_parquet(folder / "train.parquet", index=False)
    outside.iloc[:, :-1].to_parquet(folder / "outside.parquet", index=False)
    return outside.iloc[:, -1], np.unique(train.iloc[:, -1])


def losses(case: Case, truth: pd.Series[Any], classes: NDArray[Any], output: NDArray[Any]) -> Record:
    if case.task == "regression":
        return {"loss": float(np.sqrt(np.square(output - truth.to_numpy()).mean()))}
    codes = np.searchsorted(classes, truth)
    likelihoods = np.maximum(output[np.arange(len(codes)), codes], _LEAST_PROBABILITY)
    return {
        "loss": float(-np.log(likelihoods).mean()),
        "errors": float((output.argmax(axis=1) != codes).mean()),
    }


def _run(command: list[Any], folder: Path) -> tuple[Record, str]:
    """Return a command's wall time and peak memory, and what it printed."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} ended with status {status}")
    return {"seconds": round(time.perf_counter() - start, 1), "megabytes": usage.ru_maxrss >> 10}, printed


def measure(reference: Path, case: Case, tool: str, python: str) -> Record:
    with tempfile.TemporaryDirectory() as name:
        truth, classes = split(reference, case, folder := Path(name))
        if tool in PEERS:
            script = Path(__file__).with_name("held_out_peer.py")
            files = ["train.parquet", "outside.parquet"]
            record, printed = _run(
                [python, script, tool, *files, case.task, PEER_SECONDS, "output.npy"], folder
            )
            output, record["version"] = np.load(folder / "output.npy"), printed.splitlines()[-1]
        else:
            import hpo

            task = "regression" if case.task == "regression" else "classification"
            table = [
                "--data",
                folder / "train.parquet",
                "--target",
                truth.name,
                "--task",
                task,
                "--out",
                folder / "run",
            ]
            program = (
                [Path(sys.executable).with_name("hpo")]
                if tool in OURS
                else [sys.executable, "-m", "benchmarks.held_out_ablation", tool]
            )
            record, _ = _run([*program, "tune", *OURS.get(tool, OURS["auto 20"]), *table], _CHECKOUT)
            found = hpo.predict(folder / "run", folder / "outside.parquet")
            columns = (
                "prediction" if task == "regression" else [f"probability_{_spelt(one)}" for one in classes]
            )
            output = found[columns].to_numpy()
    return {
        "table": case.name,
        "part": case.part,
        "tool": tool,
        **losses(case, truth, classes, output),
        **record,
    }


def _spelt(label: Any) -> Any:
    return int(label) if isinstance(label, float) else label


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--tools", nargs="+", choices=[*PEERS, *OURS, *PARTS], default=["auto 20"])
    parser.add_argument("--part", nargs="+", choices=["design", "aside"], default=["design"])
    parser.add_argument("--tables", nargs="+", help="only these")
    parser.add_argument(
        "--python", default=sys.executable, help="the interpreter that has the peers installed"
    )
    given = parser.parse_args()
    results = Results(given.results, "held-out")
    for part in given.part:
        for case in cases(given.reference):
            for tool in (
                given.tools if case.part == part and case.name in (given.tables or [case.name]) else ()
            ):
                results.measure(
                    f"{case.name} {tool}", partial(measure, given.reference, case, tool, given.python)
                )


if __name__ == "__main__":
    main()

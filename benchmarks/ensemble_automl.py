"""The ensemble against AutoML at equal wall time, on at most 100,000 rows.

Each tool gets the ensemble's prepared training rows, and as long as the whole of `hpo ensemble --no-compare`
took. FLAML runs here; name the Python of another tool's own environment with --peer TOOL=PYTHON. The stored
results used:

- tpot: `pip install tpot` (1.1.0).
- hpsklearn: `pip install hyperopt-sklearn "setuptools<80"` (1.1.1).
- autosklearn: Python 3.9, not 3.11, and `pip install auto-sklearn "numpy<1.24" "pandas<2"` (0.15.0). Its least
  budget is 30 s.
"""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hpo.api.ensemble.training import prepare, train_ensemble
from hpo.api.options import Options

from . import synthetic_telemetry
from .ensemble_accuracy import DATA
from .harness import Record, Results, options, timed

MAX_ROWS = 100_000
GRACE_SECONDS = 30


def ours(common: dict[str, Any], preset: str) -> Record:
    with tempfile.TemporaryDirectory() as folder:
        summary, seconds = timed(partial(train_ensemble, **common, preset=preset, compare=False, out=folder))
    return {"accuracy": summary["test_score"], "seconds": seconds}


def peer(tool: str, python: str, common: dict[str, Any], seconds: float) -> Record:
    study, preparation = prepare(Options(**common, cv=1))
    labels, splits = study.table.labels, study.splits
    train, test = (preparation.transform(study.table.features, rows) for rows in (splits.train, splits.test))
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "w+") as log:
        # Tools that validate on the last rows must not meet a table sorted by label.
        order = np.random.default_rng(0).permutation(len(train))
        np.savez(
            Path(folder, "rows.npz"),
            train=train[order],
            labels=labels[splits.train][order].astype(int),
            test=test,
        )
        script = Path(__file__).with_name("automl_peer.py")
        command = [python, str(script), tool, folder, str(seconds), str(common["seed"])]
        with subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, start_new_session=True) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds + GRACE_SECONDS)
            late = process.poll() is None
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        if not Path(folder, "result.npz").exists():
            log.seek(0)
            return {
                "failure": f"no model {GRACE_SECONDS} s after its time" if late else log.readlines()[-1][:200]
            }
        with np.load(Path(folder, "result.npz")) as result:
            accuracy = float((result["predicted"] == labels[splits.test]).mean())
            return {"accuracy": accuracy, "seconds": float(result["seconds"])}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument(
        "--peer", action="append", default=[], metavar="TOOL=PYTHON", help="tpot, hpsklearn or autosklearn"
    )
    given = parser.parse_args()
    if given.reference is None:
        parser.error("--reference is needed, for data/")
    peers = {"flaml": sys.executable} | dict(one.split("=", 1) for one in given.peer)
    results = Results(given.results, "ensemble_automl")
    with tempfile.TemporaryDirectory() as folder:
        synthetic_telemetry.write_table(given.reference, synthetic := Path(folder, "synthetic.csv"), MAX_ROWS)
        tables = {name: (given.reference / path, target) for name, (path, target) in DATA.items()}
        for name, (path, target) in (tables | {"synthetic": (synthetic, synthetic_telemetry.TARGET)}).items():
            # The other tools need many seconds to start, so only FLAML runs on the short budgets.
            for preset, seed in (
                [("auto", 0), ("auto", 1), ("auto", 2), ("paper", 0)] if name in tables else [("auto", 0)]
            ):
                common, case = {"data": path, "target": target, "seed": seed}, f"{name} {preset} {seed}"
                seconds = results.measure(f"{case} ensemble", partial(ours, common, preset))["seconds"]
                for tool in peers if preset == "paper" else ["flaml"]:
                    results.measure(f"{case} {tool}", partial(peer, tool, peers[tool], common, seconds))
    for case, record in results.records.items():
        outcome = record.get("failure") or f"{record['accuracy']:.2%} in {record['seconds']:.1f} s"
        print(f"| {case.replace(' ', ' | ')} | {outcome.strip()} |")


if __name__ == "__main__":
    main()

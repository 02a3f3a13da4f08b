"""Time and peak memory of `hpo ensemble` on a SYNTHETIC table of the shape of Microsoft's.

At a million rows, loading and preparing stand beside plain pandas. With --full, the whole command also runs
on 8.9 million rows, for which the temporary folder needs 5 GB. Each case is a process of its own.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from .harness import Record, Results, options
from .synthetic_telemetry import FULL_ROWS, TARGET, VERSIONS, write_table

REPEATS = 3
# Both load the paper's five version columns; pandas does no more than that. Imports are not timed.
PANDAS = (
    "import pandas as pd",
    "frame = pd.read_csv(path)\n"
    f"parts = [frame[name].str.split('.', expand=True) for name in {VERSIONS[:5]}]",
)
OURS = (
    "from hpo.api.ensemble.training import Options, prepare\nfrom hpo.api.ensemble.blocks import PreparedRows",
    f"study, preparation = prepare(Options(data=path, target='{TARGET}', cv=1))\n"
    "for rows in study.splits.train, study.splits.test:\n"
    "    prepared = PreparedRows(study.table.features, preparation, rows)\n"
    "    for block in prepared.slices(): prepared.matrix(block)",
)
WHOLE = (
    "import hpo",
    f"hpo.train_ensemble(data=path, target='{TARGET}', preset='paper', trees=5, out=path + '.run')",
)


def measure(imports: str, work: str, path: Path) -> Record:
    """Return the work's seconds, and the most memory that its processes held together, read every 20 ms."""
    script = f"import sys, time\n{imports}\npath, start = sys.argv[1], time.perf_counter()\n{work}\n"
    command = [sys.executable, "-c", f"{script}print(time.perf_counter() - start)", str(path)]
    peak = 0
    with psutil.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(True))))
            time.sleep(0.02)
        return {"seconds": round(float(process.stdout.read()), 2), "peak_gb": round(peak / 1e9, 2)}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--full", action="store_true", help="also run the whole command on 8.9 million rows")
    given = parser.parse_args()
    if given.reference is None:
        parser.error("--reference is needed, for data/microsoft")
    results = Results(given.results, "ensemble_scale")
    sides = {"pandas": PANDAS, "hpo": OURS}
    sizes = {1_000_000: {f"1m {name} {n}": side for n in range(REPEATS) for name, side in sides.items()}}
    if given.full:
        sizes[FULL_ROWS] = {"8.9m whole command": WHOLE}
    for rows, cases in sizes.items():
        if cases.keys() - results.records.keys():
            with tempfile.TemporaryDirectory() as folder:
                write_table(given.reference, path := Path(folder, "synthetic.csv"), rows)
                for case, (imports, work) in cases.items():
                    results.measure(case, partial(measure, imports, work, path))
    runs = {name: [results.records[f"1m {name} {n}"] for n in range(REPEATS)] for name in sides}
    for name, records in runs.items():
        seconds, peak = min(r["seconds"] for r in records), max(r["peak_gb"] for r in records)
        print(f"{name}: best {seconds} s, at most {peak} GB")


if __name__ == "__main__":
    main()

"""Every feature's time through the command line and through Python, on made-up inputs of two sizes.

A command is timed from start to exit. The Python call does the same work, from the same files, in a process
that has its imports and kernels loaded.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import cagen_py
import hpo

from .harness import Record, Results, options, timed

SIZES = {"small": (8, 1000), "large": (60, 30_000)}  # The model's parameters, and the table's rows.
_ON_TABLE = "--data table.csv --target y --out"


def _model() -> cagen_py.Model:
    return cagen_py.load("model.json")


def _rows(extension: str = "csv") -> Any:
    return cagen_py.read_array(f"rows.{extension}", _model())


def _locate() -> object:
    results = pd.read_csv("results.csv")
    failed = results.pop("result") == "fail"
    return cagen_py.locate(_model(), results.to_numpy(), failed.tolist(), strength=3)


def _on_table(function: str, *model: str, **given: Any) -> Callable[[], object]:
    out = "-".join(("python", function, *model))
    return lambda: getattr(hpo, function)(*model, data="table.csv", target="y", out=out, **given)


# Later features read what earlier ones wrote.
FEATURES: dict[str, tuple[str, Callable[[], object]]] = {
    "cagen-py generate --t 3 --algorithm fipog": (
        "model.json -o rows.csv",
        lambda: cagen_py.generate(_model(), 3, algorithm="fipog").write("python.csv"),
    ),
    "cagen-py generate --t 3": ("model.json", lambda: cagen_py.generate(_model(), 3).write("python.csv")),
    "cagen-py verify --t 3": ("model.json rows.csv", lambda: cagen_py.verify(_model(), _rows(), 3)),
    "cagen-py shrink --t 3": ("model.json rows.csv", lambda: cagen_py.shrink(_model(), _rows(), 3)),
    "cagen-py compare --t 3": ("model.json rows.csv", lambda: cagen_py.compare(_model(), {"a": _rows()}, 3)),
    "cagen-py verify --t 3 suite.csv": ("", lambda: cagen_py.verify("suite.csv", strength=3)),
    "cagen-py update --t 3": (
        "changed.json rows.csv",
        lambda: cagen_py.update(cagen_py.load("changed.json"), "rows.csv", 3).array.write("python.csv"),
    ),
    "cagen-py locate --t 3": ("model.json results.csv --outcome result", _locate),
    "cagen-py pict": (
        "model.pict",
        lambda: cagen_py.generate(cagen_py.load("model.pict")).write("python.tsv"),
    ),
    "cagen-py generate --t 3 --algorithm fipog -o rows.xlsx": (
        "model.json",
        lambda: cagen_py.generate(_model(), 3, algorithm="fipog").write("python.xlsx"),
    ),
    "cagen-py verify --t 3 model.json rows.xlsx": ("", lambda: cagen_py.verify(_model(), _rows("xlsx"), 3)),
    **{
        f"hpo sweep {model}": (f"{_ON_TABLE} sweep-{model}", _on_table("sweep", model))
        for model in ("dt", "xgb")
    },
    **{
        f"hpo tune {model}": (f"{_ON_TABLE} tune-{model}", _on_table("tune", model))
        for model in ("lgbm", "dt")
    },
    "hpo compare dt --runs 1 --sample 16": (
        f"{_ON_TABLE} compare",
        _on_table("compare", "dt", runs=1, sample=16),
    ),
    "hpo ensemble": (f"{_ON_TABLE} ensemble", _on_table("train_ensemble")),
    "hpo predict": ("tune-lgbm table.csv", lambda: hpo.predict("tune-lgbm", "table.csv")),
    "hpo report": ("compare", lambda: hpo.write_report("compare")),
}


def write_models(parameters: int) -> None:
    rng = np.random.default_rng(parameters)
    levels = {f"p{n}": list(range(count)) for n, count in enumerate(rng.integers(2, 8, parameters))}
    ruled = range(0, parameters - 1, 3)
    rules = [f"p{n} != 0 or p{n + 1} != 1" for n in ruled]
    Path("model.json").write_text(json.dumps({"parameters": levels, "constraints": rules}), encoding="utf-8")
    changed = {"parameters": levels | {"new": [0, 1, 2]}, "constraints": [*rules, "p1 != 0 or p2 != 0"]}
    Path("changed.json").write_text(json.dumps(changed), encoding="utf-8")
    lines = [f"{name}: {', '.join(map(str, values))}" for name, values in levels.items()]
    lines += [f"IF [p{n}] = 0 THEN [p{n + 1}] <> 1;" for n in ruled]
    Path("model.pict").write_text("\n".join(lines), encoding="utf-8")
    cagen_py.generate(levels, 3, algorithm="fipog").write("suite.csv")
    run = pd.DataFrame(list(cagen_py.generate(_model(), 3, algorithm="fipog")))
    fails = (run.p2 == 1) & (run.p5 == 0) & (run.p7 == 1)
    run.assign(result=np.where(fails, "fail", "pass")).to_csv("results.csv", index=False)


def write_table(rows: int) -> None:
    rng = np.random.default_rng(rows)
    table = pd.DataFrame(rng.normal(size=(rows, 18)).round(3)).add_prefix("x")
    table["kind"], table["count"] = rng.choice(list("abcdefgh"), rows), rng.poisson(9, rows)
    signal = (
        table.x0 * table.x1 + np.sin(2 * table.x2) + table.x3 + (table.kind < "c") + rng.normal(size=rows)
    )
    table.assign(y=np.where(signal > 0, "yes", "no")).to_csv("table.csv", index=False)


def measure(feature: str) -> Record:
    arguments, call = FEATURES[feature]
    program, *words = f"{feature} {arguments}".split()
    command = [str(Path(sys.executable).with_name(program)), *words]
    seconds = timed(partial(subprocess.run, command, check=True, capture_output=True))[1]
    return {"command": seconds, "python": timed(call)[1]}


def measure_all(size: str) -> Record:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        parameters, rows = SIZES[size]
        write_models(parameters)
        write_table(rows)
        return {feature: measure(feature) for feature in FEATURES}


def main() -> None:
    results = Results(options(__doc__).parse_args().results, "features")
    if SIZES.keys() - results.records.keys():
        measure_all("small")  # Loads what the Python calls need, and compiles.
    found = [results.measure(size, partial(measure_all, size)) for size in SIZES]
    print("| Seconds | Small: command | Python | Large: command | Python |", "|---" * 5 + "|", sep="\n")
    for feature in FEATURES:
        cells = (f"{one[feature][way]:.2f}" for one in found for way in ("command", "python"))
        print(f"| `{feature}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

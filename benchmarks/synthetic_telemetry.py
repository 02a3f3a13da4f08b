"""Write a SYNTHETIC table shaped like Microsoft's malware telemetry, for measuring time and memory.

Each column has the number of values, missing rate and commonest value's share that `column-stats.csv` gives
for the real one. The label is a made-up function of a few columns: scores on it say nothing about malware.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

FULL_ROWS = 8_921_483
TARGET = "HasDetections"
VERSIONS = ("EngineVersion", "AppVersion", "AvSigVersion", "OsBuildLab", "Census_OSVersion", "OsVer")
_BLOCK = 250_000
_SIGNALS = (
    "SmartScreen",
    "AVProductsInstalled",
    "EngineVersion",
    "Census_OSEdition",
    "Wdft_IsGamer",
    "OsBuild",
)


def _words(name: str, count: int, is_text: bool, real: list[str], rng: np.random.Generator) -> list[str]:
    """Return a column's values: those of the real sample rows, then made-up ones like them."""
    words = dict.fromkeys(real[:count])
    pattern = real[0].split(".") if real else []
    while (missing := count - len(words)) > 0:
        draws = rng.integers(0, 3 * count, missing).tolist()
        if name == "OsBuildLab":
            made = [".".join([str(10_000 + n), *pattern[1:]]) for n in draws]
        elif name in VERSIONS:
            made = [f"{pattern[0]}.{n % 40}.{n // 40}.{n % 3}" for n in draws]
        elif is_text:
            made = [f"{name[-6:]}{n}" for n in draws]
        else:
            made = [f"{n / 10}" if len(pattern) > 1 else str(n) for n in draws]
        words |= dict.fromkeys(made)
    return list(words)


def _shares(count: int, missing: float, biggest: float) -> NDArray[np.float64]:
    """Return cumulative shares of the values. What is left above the last is missing."""
    weights = 1 / np.arange(10, count + 10)
    if biggest > missing and count > 1:
        weights[1:] *= max(1 - missing - biggest, 1e-9) / weights[1:].sum()
        weights[0] = biggest
    return np.asarray(np.cumsum(weights) / weights.sum() * (1 - missing))


def write_table(reference: Path, path: Path, rows: int) -> None:
    folder, rng = reference / "data" / "microsoft", np.random.default_rng(0)
    stats: list[Any] = list(pd.read_csv(folder / "column-stats.csv").itertuples())
    sample = pd.read_csv(folder / "train-29-rows.csv", dtype=str)
    columns = {}
    for one in stats[1:-1]:
        real = sample[one.column].value_counts().index.tolist()
        words = _words(one.column, one.n_unique, one.notebook_dtype == "category", real, rng)
        shares = _shares(len(words), one.pct_missing / 100, one.pct_biggest_category / 100)
        columns[one.column] = pa.array([*words, None]), shares, rng.normal(0, 0.4, len(words) + 1)
    digits = np.frombuffer(b"0123456789abcdef", np.uint8)
    with path.open("wb") as file:
        file.write((",".join(one.column for one in stats) + "\n").encode())
        for start in range(0, rows, _BLOCK):
            count = min(_BLOCK, rows - start)
            machines = digits[rng.integers(16, size=(count, 32), dtype=np.uint8)].view("S32").ravel()
            block, odds = {stats[0].column: pa.array(machines).cast(pa.string())}, np.zeros(count)
            for name, (values, shares, effects) in columns.items():
                codes = np.searchsorted(shares, rng.random(count))
                block[name] = values.take(codes)
                if name in _SIGNALS:
                    odds += effects[codes] - np.diff(shares, prepend=0, append=1) @ effects
            block[TARGET] = pa.array((rng.logistic(size=count) < odds).astype(np.int8))
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(block), file, options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--reference", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=FULL_ROWS)
    given = parser.parse_args()
    write_table(given.reference, given.path, given.rows)

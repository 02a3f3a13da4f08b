"""Whether `hpo tune lgbm --fpr 0.01` keeps its promise on fresh rows, and what it detects beside untuned LightGBM.

Each seed deals a table's rows into a training file and fresh rows, half and half. The untuned model learns from the
same rows as the tuned one, and gets its threshold by the same rule from the same held-back negatives.
"""

import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import binom, sem
from sklearn.model_selection import train_test_split

import hpo
from hpo.analysis.threshold import promised_threshold
from hpo.api.options import Options
from hpo.api.validation import tuning_study
from hpo.data.preparation import Preparation
from hpo.data.table import load_table

from .harness import Record, Results, options

RATE = 0.01
# The PE files, and the three smallest two-class tables of the reference folder that have under 1,000 columns.
TABLES = {
    "PE files": ("pe/pe-files-malwares.zip/dataset_malwares.csv", "Malware"),
    "mammography": ("tables/mammography.parquet", "calcified"),
    "phishing pages": ("tables/phishing_pages.parquet", "phishing"),
    "online shoppers": ("tables/online_shoppers.parquet", "Revenue"),
}
_SURE = 0.05  # Fresh rows are a sample too. A run is surely over if a rate at the promise gives so many so rarely.


@cache
def _table(reference: Path, name: str) -> tuple[pd.DataFrame, NDArray[Any], NDArray[Any]]:
    table = load_table(reference / "data" / TABLES[name][0], TABLES[name][1])
    return table.features, table.labels, table.row_hashes


def measure(reference: Path, name: str, seed: int) -> Record:
    features, labels, hashes = _table(reference, name)
    train, fresh = train_test_split(np.arange(len(labels)), test_size=0.5, random_state=seed, stratify=labels)
    x, y, new = features.iloc[train], labels[train], features.iloc[fresh]
    with tempfile.TemporaryDirectory() as folder:
        hpo.tune("lgbm", x, y, fpr=RATE, seed=seed, jobs=1, out=folder)
        flags = {"tuned": hpo.load(folder).predict(new) == 1}

    splits = tuning_study("lgbm", Options(x, y, seed=seed), None, None, RATE)[0].splits
    prepare = Preparation.fit(x, splits.everything).transform
    untuned = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, random_state=seed)
    untuned.fit(prepare(x, splits.everything), y[splits.everything])
    held, scores = (
        np.asarray(untuned.booster_.predict(one)) for one in (prepare(x, splits.held_back), prepare(new))
    )
    flags["untuned"] = scores > promised_threshold(held, RATE)

    is_negative = labels[fresh] == 0
    is_novel = ~np.isin(hashes[fresh], hashes[train]) & ~pd.Series(hashes[fresh]).duplicated().to_numpy()
    record: Record = {"table": name, "held_back": len(held)}
    for kind, rows in ("fresh", is_negative), ("novel", is_negative & is_novel):
        record |= {kind: int(rows.sum()), f"{kind}_flagged": int(flags["tuned"][rows].sum())}
    return record | {tool: float(flagged[~is_negative].mean()) for tool, flagged in flags.items()}


def report(records: list[Record]) -> None:
    print("| Table | Runs | Held back | Fresh rows: mean rate | Over | Surely over ", end="")
    print("| Novel rows: mean rate | Over | Surely over | Detection | Untuned | Gain |\n" + "|---" * 12 + "|")
    for name, runs in pd.DataFrame(records).groupby("table", sort=False):
        cells: list[Any] = [name, len(runs), f"{runs.held_back.mean():,.0f}"]
        for count, flagged in (runs[[kind, f"{kind}_flagged"]].to_numpy().T for kind in ("fresh", "novel")):
            surely = binom.sf(flagged - 1, count, RATE) < _SURE
            cells += [f"{(flagged / count).mean():.2%}", (flagged > RATE * count).sum(), surely.sum()]
        gains = 100 * (runs.tuned - runs.untuned)
        cells += [
            f"{runs.tuned.mean():.1%}",
            f"{runs.untuned.mean():.1%}",
            f"{gains.mean():+.1f} ± {sem(gains):.1f}",
        ]
        print("|", " | ".join(map(str, cells)), "|")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument(
        "--seeds", type=int, nargs=2, default=[0, 40], help="the first, and one past the last"
    )
    given = parser.parse_args()
    results = Results(given.results, "detection")
    for seed in range(*given.seeds):
        for name in TABLES:
            results.measure(f"{name} {seed}", partial(measure, given.reference, name, seed))
    report(list(results.records.values()))


if __name__ == "__main__":
    main()

"""The ensemble paper's comparison on real malware data: experiments A, B and C, over several splits."""

import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import hpo
from hpo.report.ensemble_text import model_label

from .harness import Record, Results, options, timed

DATA = {
    "PE": ("data/pe/pe-files-malwares.zip/dataset_malwares.csv", "Malware"),
    "ClaMP": ("data/other/ClaMP_Integrated-5184.csv", "class"),
}
SEEDS = 5
MEASURES = ("accuracy", "precision", "recall", "f1")


def run(reference: Path, data: str, **settings: Any) -> Record:
    path, target = DATA[data]
    with tempfile.TemporaryDirectory() as folder:
        train = partial(hpo.train_ensemble, data=reference / path, target=target, out=folder, **settings)
        summary, seconds = timed(train)
    experiments = {
        one["name"]: {key: one[key] for key in ("models", "gain_interval")}
        | {"features": len(one["features"])}
        for one in summary["experiments"]
    }
    return {"seconds": seconds, "experiments": experiments}


def show(title: str, records: list[Record]) -> None:
    """Print the means over splits, with the five shards as one row."""
    for name in records[0]["experiments"]:
        runs = [record["experiments"][name] for record in records]
        verdicts = [(low > 0) - (high < 0) for low, high in (one["gain_interval"] for one in runs)]
        print(
            f"\n{title}, experiment {name}: {fmean(one['features'] for one in runs):.0f} features; "
            f"against the single model, {verdicts.count(1)} clear wins and {verdicts.count(-1)} clear losses"
        )
        rows: dict[str, list[Record]] = {}
        for model in (model for one in runs for model in one["models"]):
            rows.setdefault(model_label(model, True).rstrip(" 0123456789"), []).append(model)
        for label, models in rows.items():
            means = (f"{measure} {fmean(m[measure] or 0 for m in models):.4f}" for measure in MEASURES)
            print(f"  {label:32}", *means)


def main() -> None:
    parser = options(__doc__)
    given = parser.parse_args()
    if given.reference is None:
        parser.error("--reference is needed, for data/pe and data/other")
    results = Results(given.results, "ensemble_accuracy")
    for data in DATA:
        for preset, select, seeds in ("auto", "all", SEEDS), ("paper", "none", 1):
            case = partial(run, given.reference, data, preset=preset, select=select)
            records = [
                results.measure(f"{data} {preset} {seed}", partial(case, seed=seed)) for seed in range(seeds)
            ]
            show(f"{data}, {preset} preset", records)


if __name__ == "__main__":
    main()

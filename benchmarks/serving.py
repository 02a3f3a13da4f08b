"""How fast a loaded model predicts: one row from a dict, and a million rows beside the library's own `predict`.

Models are trained once, into `--models`. With `--train`, that is all.
"""

import json
import time
import zipfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hpo
from hpo.runs.saved_model import has_model

from .harness import Record, Results, options, timed

TABLES = {
    "pe": ("data/pe/pe-files-malwares.zip/dataset_malwares.csv", "Malware"),
    "defensedroid": ("data/tables/defensedroid.parquet", "class"),
    "credit_default": ("data/tables/credit_default.parquet", "default"),
}
CALLS, MANY, REPEATS = 2000, 1_000_000, 3


def _of_size(learner: str, trees: int) -> Callable[..., Any]:
    space = {"n_estimators": [trees], "learning_rate": [20 / trees], "colsample_bytree": [0.3]}
    return partial(hpo.sweep, learner, space=space, cv=1)


# A short search leaves a small booster, and a long one up to 3,000 trees.
MODELS: dict[str, Callable[..., Any]] = {
    "pe-lgbm": partial(hpo.tune, "lgbm", seconds=12),
    "pe-xgb": partial(hpo.tune, "xgb", seconds=12),
    **{f"pe-{name}-{trees}": _of_size(name, trees) for name in ("lgbm", "xgb") for trees in (1000, 3000)},
    "defensedroid-lgbm": partial(hpo.tune, "lgbm", seconds=20),
    "pe-auto": partial(hpo.tune, "auto", seconds=20),
    "credit_default-auto": partial(hpo.tune, "auto", seconds=20),
}
IN_BULK = ("pe-lgbm", "pe-xgb")


@cache
def _table(path: Path) -> pd.DataFrame:
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    with zipfile.ZipFile(path.parent) as archive, archive.open(path.name) as file:
        return pd.read_csv(file)


def _members(run: Path) -> list[str]:
    members = json.loads((run / "model.json").read_bytes())["members"]
    return [
        f"{one['learner']} {params.get('n_estimators', params.get('landmarks', 0))} {params.get('coding', 'codes')}"
        for one in members
        for params in [one["params"]]
    ]


def one_row(run: Path, path: Path) -> Record:
    model, table, seconds, found = hpo.load(run), _table(path).sample(CALLS, random_state=0), [], []
    for row in table.to_dict("records"):
        start = time.perf_counter()
        found.append(model.predict_proba(row))
        seconds.append(time.perf_counter() - start)
    together = hpo.predict(run, table)[[f"probability_{label}" for label in model.classes_]].to_numpy()
    return {
        "features": model.n_features_in_,
        "members": _members(run),
        "median_ms": round(1e3 * float(np.median(seconds)), 3),
        "mean_ms": round(1e3 * float(np.mean(seconds)), 3),
        "p99_ms": round(1e3 * float(np.quantile(seconds, 0.99)), 3),
        "largest_difference_from_batch": float(np.abs(np.vstack(found) - together).max()),
    }


def _library_predict(run: Path) -> Callable[[Any], Any]:
    if (run / "model.txt").exists():
        import lightgbm

        return lightgbm.Booster(model_file=run / "model.txt").predict
    import xgboost

    return partial(xgboost.Booster(model_file=run / "model.ubj").inplace_predict, validate_features=False)


def many_rows(run: Path, path: Path) -> Record:
    """The library is given the finished 32-bit matrix, so all of our preparing counts against us."""
    model, library = hpo.load(run), _library_predict(run)
    frame = _table(path).sample(MANY, replace=True, random_state=0)
    array = np.ascontiguousarray(frame[model.feature_names_in_].to_numpy(np.float64))
    expected, own = timed(partial(library, model.reader.prepare(array)), REPEATS)
    record: Record = {"members": _members(run), "library_seconds": round(own, 3)}
    for form, rows in (("frame", frame), ("array", array)):
        found, seconds = timed(partial(model.predict_proba, rows), REPEATS)
        np.testing.assert_array_equal(found[:, 1], expected)
        record |= {f"{form}_seconds": round(seconds, 3), f"{form}_ratio": round(seconds / own, 2)}
    return record


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--models", type=Path, required=True, help="folder for the runs; a rerun keeps them")
    parser.add_argument("--train", action="store_true", help="only train the models")
    arguments = parser.parse_args()
    if arguments.reference is None:
        parser.error("the tables are in --reference")
    results = Results(arguments.results, "serving")
    for name, train in MODELS.items():
        run, (file, target) = arguments.models / name, TABLES[name.partition("-")[0]]
        path = arguments.reference / file
        if not has_model(run):
            train(path, target, out=run)
        if not arguments.train:
            results.measure(f"{name}, one row", partial(one_row, run, path))
            if name in IN_BULK:
                results.measure(f"{name}, a million rows", partial(many_rows, run, path))


if __name__ == "__main__":
    main()

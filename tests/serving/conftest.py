"""Small models of chosen members, saved as a run saves them but without its search."""

import numpy as np
import pandas as pd
import pytest

from hpo.api.options import Options
from hpo.api.study import Study
from hpo.evaluation.table_folds import ALL_ROWS
from hpo.runs.saved_model import Member, save_model

from ..tuning.conftest import _in_scratch_folder, _one_thread_each, command  # noqa: F401

FEW = {"n_estimators": 8}
EVERY_MEMBER = [
    {"learner": "lgbm", "coding": "derived", **FEW},
    {"learner": "lgbm", "coding": "native", **FEW},
    {"learner": "xgb", "coding": "native", **FEW},
    {"learner": "rf", "coding": "target", **FEW},
    {"learner": "et", "coding": "derived", **FEW},
    {"learner": "linear", "coding": "target"},
    {"learner": "linear", "coding": "derived", "landmarks": 60},
]


def make_table(rows=600, seed=0):
    """Every type of column, and labels of which the positive one sorts first."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "size": rng.integers(1, 5000, rows),
            "ratio": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "flags": 2**30 + rng.integers(50, size=rows),  # Learned by rank.
            "address": 2**62 + rng.integers(40, size=rows),  # With its low bits.
            "signed": rng.random(rows) < 0.5,
            "packer": rng.choice([f"Packer {n}" for n in range(12)], rows),
            "seen": pd.to_datetime(1.7e9 + rng.integers(50, size=rows) * 400_000, unit="s").astype("str"),
        }
    )
    signal = table["size"] / 1500 + table.ratio.fillna(0) + table["flags"] % 50 / 20 + table.packer.str.len()
    signal += rng.normal(scale=0.5, size=rows)
    return table.assign(label=np.where(signal > signal.median(), "malware", "normal"))


TABLE = make_table()
FEATURES = TABLE.drop(columns="label")


def save(folder, table, members, threshold=None, **options):
    study = Study("auto", Options(table, table.columns[-1], cv=1, jobs=1, **options))
    data, saved = study.folds.load(ALL_ROWS), []
    for params in members:
        growth = study.objective.begin(params, data)
        growth.training.grow(growth.size)
        saved.append(Member(params["learner"], params, growth.trained()))
    folder.mkdir(exist_ok=True)
    save_model(folder, saved, study.table, study.scale, 1.1 if len(saved) > 1 else None, threshold=threshold)
    return folder


@pytest.fixture(scope="package")
def blend(tmp_path_factory):
    return save(tmp_path_factory.mktemp("blend"), TABLE, EVERY_MEMBER)


@pytest.fixture(scope="package")
def booster(tmp_path_factory):
    return save(tmp_path_factory.mktemp("booster"), TABLE, [{"learner": "lgbm", **FEW}], threshold=0.7)

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hpo.api.ensemble import blocks
from hpo.api.ensemble.baselines import baseline_output
from hpo.api.ensemble.experiment import deal_shards
from hpo.api.ensemble.training import prepare
from hpo.api.options import Options
from hpo.data.cells import Dialect
from hpo.data.column_types import infer_type
from hpo.learners.fold_data import FoldData


@pytest.fixture(scope="module")
def prepared(telemetry):
    return prepare(Options(data=telemetry, target="Infected", cv=1))


def split(*words):
    column = pd.Categorical(pd.array(words, dtype="str"))
    return pd.DataFrame(infer_type("v", column, Dialect(), asked=None, declared=None, versions=True).features)


def test_versions_are_split_before_identifiers_are_looked_for(prepared, telemetry):
    study = prepared[0]
    versions = {name: one.version for name, one in study.table.types.items() if one.version}
    features = study.table.features
    assert study.table.identifiers == ["Machine"]
    assert "CityIdentifier" in features
    assert versions == {"Signature": [True] * 4, "Lab": [True, True, False, False, True, True]}
    for name, kinds in versions.items():
        parts = telemetry[name].str.split(r"[.-]", expand=True)
        for position in range(len(kinds)):
            assert features[f"{name}[{position + 1}]"].astype(str).tolist() == parts[position].tolist()


def test_malformed_and_short_versions_have_missing_parts():
    parts = split(*["1.2.3"] * 40, "v4.5", "1.2&#x17;3.1144", "1.x.3", None).to_numpy()[-4:]
    np.testing.assert_array_equal(parts, [[4, 5, np.nan], [np.nan] * 3, [1, np.nan, 3], [np.nan] * 3])


@pytest.mark.parametrize("words", [("a.b.c", "d.e.f"), ("1.2.3", "red", "blue"), ("2024-01-31",), (None,)])
def test_other_text_is_not_split(words):
    assert list(split(*words)) == ["v"]


def test_medians_and_codes_come_from_training_rows_only(prepared, telemetry):
    study, preparation = prepared
    train, test = study.splits.train, study.splits.test
    assert preparation.medians["CityIdentifier"] == telemetry["CityIdentifier"][train].median()
    changed = telemetry.copy()
    changed.loc[test, ["CityIdentifier", "Screen"]] = 1e9, "unseen"
    other_study, other = prepare(Options(data=changed, target="Infected", cv=1))
    assert (other_study.splits.test == test).all()
    assert other == preparation
    matrix = other.transform(other_study.table.features, test)
    assert (matrix[:, other.columns.index("Screen")] == -1).all()
    assert not np.isnan(other.transform(other_study.table.features)).any()


def test_shards_divide_the_training_rows_evenly(prepared):
    study = prepared[0]
    shards = deal_shards(study, 7)
    assert sorted(np.concatenate(shards)) == sorted(study.splits.train)
    assert np.ptp([len(shard) for shard in shards]) <= 1
    assert np.ptp([study.table.labels[shard].sum() for shard in shards]) <= 1


def test_blocks_train_the_same_model_as_the_whole_matrix(prepared, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_CELLS", 1000)
    study, preparation = prepared
    rows = blocks.PreparedRows(study.table.features, preparation, study.splits.train)
    settings = {"objective": "binary", "verbose": -1, "n_jobs": 1, "subsample_for_bin": 500}
    first, second = (
        lightgbm.train(settings, lightgbm.Dataset(x, study.table.labels[rows.rows]), 10).predict(
            rows.matrix()
        )
        for x in (rows, rows.matrix())
    )
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(("learner", "plain"), [("naive_bayes", GaussianNB), ("linear", LogisticRegression)])
def test_baselines_in_blocks_are_scikit_learns(prepared, monkeypatch, learner, plain):
    monkeypatch.setattr(blocks, "_BLOCK_CELLS", 1000)
    study, preparation = prepared
    train, test = (
        blocks.PreparedRows(study.table.features, preparation, rows)
        for rows in (study.splits.train, study.splits.test)
    )
    labels = study.table.labels[train.rows]
    reference = make_pipeline(StandardScaler(), plain()).fit(train.matrix().astype(float), labels)
    output = baseline_output(learner, FoldData(train, labels, test, None, np.arange(2)))
    np.testing.assert_allclose(output, reference.predict_proba(test.matrix().astype(float)), atol=2e-3)

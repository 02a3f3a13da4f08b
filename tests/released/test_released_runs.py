"""Run folders that commit 41124d3 made (run store 1, saved model 1) must open in every later release.

`commands.json` has the command that made each, and `expected/` what that commit printed and predicted.
Never regenerate them: a new format gets new folders beside these.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import sklearn

import hpo
from cagen_py import InputError

HERE = Path(__file__).parent
FINISHED = ["sweep", "tune", "tune-regression", "compare", "ensemble"]

pytestmark = pytest.mark.filterwarnings("error")


def expected_summary(name):
    return json.loads((HERE / "expected" / f"{name}.json").read_text())


def assert_predicts_as_released(folder, name):
    expected = pd.read_csv(HERE / "expected" / f"{name}.csv")
    found = hpo.predict(folder, HERE / "new.csv")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_categorical=False, rtol=1e-6)


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_run_opens_reports_and_predicts_the_same(name, tmp_path):
    folder, expected = shutil.copytree(HERE / name, tmp_path / name), expected_summary(name)
    run = hpo.read_run(folder)
    assert {key: run.summary[key] for key in expected} == expected
    assert len(run.trials) == (0 if name == "ensemble" else expected["evaluations"])
    shown = expected["strategies"][0] if name == "compare" else expected
    assert f"{shown['test_score']:.4f}" in hpo.write_report(folder).read_text()
    assert_predicts_as_released(folder, name)


def test_an_unfinished_sweep_reports_and_resumes_to_the_released_result(tmp_path):
    folder, expected = shutil.copytree(HERE / "unfinished", tmp_path / "run"), expected_summary("unfinished")
    before = hpo.read_run(folder)
    assert before.summary is None
    assert 0 < len(before.trials) < expected["evaluations"]
    assert "has not finished" in hpo.write_report(folder).read_text()

    # A run resumes only under the library that began it, and this test must outlive that version.
    settings = before.settings | {"library": f"sklearn {sklearn.__version__}"}
    with closing(sqlite3.connect(folder / "run.sqlite")) as database, database:
        database.execute("UPDATE facts SET value = ? WHERE name = 'settings'", (json.dumps(settings),))
    summary = hpo.sweep("dt", HERE / "table.csv", "label", drop=["risk", "seen"], jobs=1, out=folder)
    assert summary["fits"] < expected["fits"]
    for key in ("best_params", "validation_score", "test_score", "evaluations"):
        assert summary[key] == expected[key]
    assert_predicts_as_released(folder, "unfinished")


def test_a_released_model_is_refused_by_an_older_library(monkeypatch):
    monkeypatch.setattr("xgboost.__version__", "3.0.5")
    with pytest.raises(InputError, match=r"saved with xgboost 3\.2\.0"):
        hpo.predict(HERE / "tune-regression", HERE / "new.csv")

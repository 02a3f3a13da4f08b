import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hpo
from cagen_py import InputError
from hpo.prediction import check_output

ROWS = np.arange(120)
TABLE = pd.DataFrame(
    {
        "prediction": [f"file{n}" for n in ROWS],
        "size": 1001 + ROWS * 37 % 101 * 10,
        "ratio": ROWS % 7 / 4,
        "drink": np.where(ROWS % 2, "caf\u00e9", "tea"),
        "day": [f"2024-01-{13 + n % 3}" for n in ROWS],
    }
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    y = TABLE["size"] / 300 + TABLE.ratio + ROWS % 2 * 5 + ROWS % 3 * 10
    folder = tmp_path_factory.mktemp("predicting") / "run"
    hpo.sweep("dt", TABLE.assign(y=y), "y", space={"max_depth": [8]}, cv=1, jobs=1, out=folder)
    return folder


@pytest.mark.filterwarnings("ignore:Skipped line 2")
@pytest.mark.parametrize(
    "content",
    [
        TABLE.to_csv(index=False).replace("\n", "\n,kB,-,,\n", 1),
        unicodedata.normalize("NFD", TABLE.to_csv(index=False)),
        TABLE.assign(day=TABLE.day + " 00:00:00").to_csv(index=False),
    ],
    ids=["units", "accents", "midnight"],
)
def test_files_as_people_save_them_get_the_same_predictions(run, content):
    Path("new.csv").write_text(content, encoding="utf-8")
    assert hpo.predict(run, "new.csv").equals(hpo.predict(run, TABLE))


def test_parsed_dates_match_those_that_were_text_in_training(run):
    assert hpo.predict(run, TABLE.assign(day=pd.to_datetime(TABLE.day))).equals(hpo.predict(run, TABLE))


def test_an_identifier_does_not_share_its_name_with_the_prediction(run):
    assert list(hpo.predict(run, TABLE)) == ["input_prediction", "prediction"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"day": "13/01/2024"}, "'day' holds '13/01/2024'"),
        ({"size": TABLE.drink}, "'size' should hold numbers"),
    ],
)
def test_a_column_that_the_model_cannot_read_is_refused(run, change, message):
    with pytest.raises(InputError, match=message):
        hpo.predict(run, TABLE.assign(**change))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"day": "2025-01-01"}, "'day' has 120 cell"), ({"size": ["#DIV/0!", *TABLE["size"][1:]]}, "'#DIV/0!'")],
)
def test_cells_that_count_as_missing_are_reported(run, change, message):
    with pytest.warns(UserWarning, match=message):
        assert len(hpo.predict(run, TABLE.assign(**change))) == 120


def test_predictions_may_replace_earlier_ones_but_not_the_run_or_the_data(run):
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("new.csv", TABLE.to_csv())
    (run / "predictions.csv").touch()
    check_output(run, Path("all.zip/new.csv"), run / "predictions.csv")
    for output in (
        "all.zip",
        *(run / name for name in ("model.json", "model.skops", "run.sqlite", "trials.csv")),
    ):
        with pytest.raises(InputError, match="would overwrite"):
            check_output(run, Path("all.zip/new.csv"), Path(output))

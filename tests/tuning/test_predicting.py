import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hpo
from cagen_py import InputError
from hpo.api.prediction import check_output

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
        ({"day": 45304 + ROWS % 3}, "'day' should hold dates"),
        ({"size": TABLE.drink}, "'size' should hold numbers"),
    ],
)
def test_a_column_that_the_model_cannot_read_is_refused(run, change, message):
    with pytest.raises(InputError, match=message):
        hpo.predict(run, TABLE.assign(**change))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"drink": "milk"}, "'drink' has 120 cell"), ({"size": ["#DIV/0!", *TABLE["size"][1:]]}, "'#DIV/0!'")],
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
        with pytest.raises(InputError, match="would replace"):
            check_output(run, Path("all.zip/new.csv"), Path(output))


def test_a_frame_keeps_its_index_and_may_be_sparse(run):
    shuffled = TABLE.sample(frac=1, random_state=0).astype({"ratio": pd.SparseDtype(float, 0)})
    assert hpo.predict(run, shuffled).sort_index().prediction.equals(hpo.predict(run, TABLE).prediction)


def test_an_empty_row_gets_a_prediction_and_a_row_of_totals_gets_none(run):
    header, *rows = TABLE.to_csv(index=False).splitlines()
    totals = f"Total,{TABLE['size'].sum()},{TABLE.ratio.sum()},,"
    Path("new.csv").write_text("\n".join([header, rows[0], ",,,,", *rows[1:], totals]), encoding="utf-8")
    with pytest.warns(UserWarning, match="totals"):
        found = hpo.predict(run, "new.csv").prediction
    assert found.drop(1).tolist() == hpo.predict(run, TABLE).prediction.tolist()


def test_a_row_is_read_as_in_training_whatever_its_neighbours():
    prices = 1000 + np.arange(200) * 437 % 9000
    rows = [f"{price:,};{n % 9},5;{price > 5000}".replace(",", ".", 1) for n, price in enumerate(prices)]
    Path("data.csv").write_text("\n".join(["price;weight;high", *rows]))
    hpo.sweep("dt", "data.csv", "high", keep="price", space={"max_depth": [2]}, jobs=1, out="run")

    def first(*lines, **options):
        Path("new.csv").write_text("\n".join(lines))
        return hpo.predict("run", "new.csv", **options).prediction[0]

    assert first("price;weight", "9.250;2") == first("price;weight", "9.250;2", "1.100;2,5") == "True"
    assert first("price,weight", "9250,2") == first("price;weight", "9.250;2", decimal=",") == "True"
    assert first("price,weight", "9.250,2") == first("price;weight", "9.250;2", decimal=".") == "False"
    for doubtful in (["price;weight", "9.250;2", "1100;2.5"], ["price\tweight", "9.250\t2"]):
        with pytest.raises(InputError, match="decimal="):
            first(*doubtful)


def test_a_code_is_known_when_a_gap_elsewhere_makes_a_float_of_it():
    frame = pd.DataFrame({"code": ROWS % 3 + 10**10, "x": ROWS / 7, "y": ROWS % 3})
    hpo.sweep("dt", frame, "y", types={"code": "category"}, space={"max_depth": [2]}, jobs=1, out="run")
    new = pd.DataFrame({"code": [10**10, 10**10 + 1, 10**10 + 2, None], "x": 1})
    new.to_csv("new.csv", index=False)
    for data in (new, "new.csv"):
        assert hpo.predict("run", data).prediction[:3].tolist() == [0, 1, 2]


def test_a_model_of_a_later_library_is_refused_by_name(run, monkeypatch):
    monkeypatch.setattr("sklearn.__version__", "1.0.2")
    with pytest.raises(InputError, match=r"saved with sklearn .* the older 1\.0\.2"):
        hpo.predict(run, TABLE)


@pytest.mark.parametrize("damaged", ["model.txt", "model.json", "summary"])
def test_a_damaged_part_of_a_run_is_named_and_then_rebuilt(damaged):
    def sweep():
        return hpo.sweep("lgbm", TABLE, "ratio", space={"n_estimators": [3]}, cv=1, jobs=1, out="run")

    score, expected = sweep()["test_score"], hpo.predict("run", TABLE)
    path = Path("run", "run.sqlite" if damaged == "summary" else damaged)
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b'"test_score"', b'"test_scorf"') if damaged == "summary" else whole[:200])
    with pytest.raises(InputError, match=damaged):
        hpo.write_report("run") if damaged == "summary" else hpo.predict("run", TABLE)
    assert sweep()["test_score"] == score
    assert hpo.predict("run", TABLE).equals(expected)


def test_a_float_among_words_is_not_read_by_the_training_file_s_decimal_comma():
    Path("data.csv").write_text("x;y\n" + "".join(f"{n % 10},5;{n % 10 > 4}\n" for n in range(100)))
    hpo.sweep("dt", "data.csv", "y", space={"max_depth": [1]}, cv=1, jobs=1, out="run")
    with pytest.warns(UserWarning, match="count as missing"):
        found = hpo.predict("run", pd.DataFrame({"x": [1.234, "1,234", "1.234", "-"]}))
    assert found.prediction[:3].tolist() == ["False", "False", "True"]


def test_a_code_is_known_without_its_leading_zeros_and_no_row_of_a_frame_is_a_total():
    frame = pd.DataFrame(
        {"zip": np.array(["02134", "00501", "90210"])[ROWS % 3], "x": ROWS % 7, "y": ROWS % 3}
    )
    hpo.sweep("dt", frame, "y", types={"zip": "category"}, space={"max_depth": [2]}, cv=1, jobs=1, out="run")
    new = frame.astype({"zip": int}).assign(x=[1] * 119 + [119])
    assert hpo.predict("run", new).prediction.tolist() == frame.y.tolist()

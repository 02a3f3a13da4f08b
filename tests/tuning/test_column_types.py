"""Nothing that a table says is lost on the way to the learner, and no key gives the label away."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hpo
from cagen_py import InputError
from hpo.data.table import load_table

ROWS = 400
SPACES = {
    "dt": {"max_depth": [12]},
    "rf": {"n_estimators": [10], "max_features": [None]},
    "lgbm": {"n_estimators": [40], "min_child_samples": [2]},
    "xgb": {"n_estimators": [40], "gamma": [1]},
}
rng = np.random.default_rng(0)
NOISE = rng.normal(size=ROWS).round(3)
WHICH = rng.integers(4, size=ROWS)
BY_CLASS = np.repeat(["benign", "malware"], ROWS // 2)


def save(**columns):
    pd.DataFrame(columns).to_csv("data.csv", index=False)
    return "data.csv"


def train(data, model="dt", **options):
    return hpo.sweep(model, data, "y", space=SPACES[model], cv=1, jobs=1, out="run", **options)


@pytest.mark.parametrize("model", SPACES)
@pytest.mark.parametrize(
    "values",
    [
        [0xE0000020, 0xE0000040, 0xE0000060, 0xE0000080],
        [20240311, 20240312, 20240313, 20240314],
        [100000001, 100000002, 100000003, None],
        [1e-10, 2e-10, 3e-10, 4e-10],
        [1e38, 2e38, 1e300, 1e301],
        [1.7e9 + 0.25, 1.7e9 + 0.5, 1.7e9 + 0.75, 12.5],
        [2**63 + 1, 2**63 + 2, 2**63 + 3, None],
        ["0xFFFFFFFF80000000", "0xFFFFFFFF80000001", "0xFFFFFFFF80000002", "0x10"],
    ],
    ids=["flags", "days", "codes", "tiny", "huge", "offset", "wide", "hex"],
)
def test_values_that_float32_would_merge_stay_apart(model, values):
    data = save(x=np.array(values, dtype=object)[WHICH], noise=NOISE, y=WHICH % 2)
    assert train(data, model)["test_score"] == 1
    assert hpo.predict("run", data).prediction.tolist() == (WHICH % 2).tolist()


def test_ordinary_numbers_reach_the_learner_as_they_are():
    columns = {"a": rng.normal(size=ROWS), "b": rng.integers(1000, size=ROWS) * 2**20, "c": 0.1 * WHICH + 0.2}
    assert load_table(save(**columns, y=WHICH), "y").ranked == []


def test_a_large_hexadecimal_number_is_not_wrapped_round():
    table = load_table(save(x=["0xFFFFFFFF80000000", "0x10"] * 10, y=[0, 1] * 10), "y")
    assert table.features.x[:2].tolist() == [float(0xFFFFFFFF80000000), 16]


@pytest.mark.parametrize("model", ["dt", "lgbm", "xgb"])
@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 30), (0, 1e-8), (0, 1e30), (-5e12, 1e-2)])
def test_a_target_is_learned_in_any_unit(model, offset, unit):
    y = offset + unit * NOISE
    summary = train(data := save(x=NOISE, y=y), model, metric="neg_mean_absolute_error")
    assert -0.2 * unit < min(summary["validation_score"], summary["test_score"]) < -0.001 * unit
    assert np.abs(hpo.predict("run", data).prediction - y).mean() < 0.2 * unit


def test_an_ensemble_learns_such_a_target_too():
    data = save(x=NOISE, y=1.7e9 + NOISE)
    assert (
        hpo.train_ensemble(data=data, target="y", shards=2, trees=80, jobs=1, out="run")["test_score"] > 0.9
    )
    assert np.abs(hpo.predict("run", data).prediction - 1.7e9 - NOISE).mean() < 0.2


DAYS = pd.Series(pd.date_range("2023-11-01", periods=ROWS))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y-%m-%dT%H:%M:%SZ",
        "%d.%m.%Y",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y",
        "%b %d, %Y",
        "%Y%m%d",
        "%Y%m%d.0",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d %I:%M %p",
        "%d.%m.%Y, %H:%M",
        "%d%b%Y",
        "%a %b %d %H:%M:%S %Y",
        "%a, %d %b %Y %H:%M:%S +0000",
        None,
    ],
)
def test_dates_are_points_in_time_however_they_are_written(spelling):
    frame = pd.DataFrame({"day": DAYS.dt.strftime(spelling) if spelling else DAYS, "y": WHICH})
    for data in (frame, save(**frame)):
        features = load_table(data, "y").features
        assert features["day"].tolist() == [day.timestamp() for day in DAYS]
        assert features["day[weekday]"].tolist() == DAYS.dt.day_of_week.tolist()


def test_a_model_knows_the_weekday_of_a_date_that_it_has_not_seen():
    train(save(day=DAYS, y=np.where(DAYS.dt.day_of_week > 4, "rest", "work")))
    later = pd.DataFrame({"day": ["2030-01-04", "2030-01-05T10:00:00", "2030-01-06", "2030-01-07"]})
    assert hpo.predict("run", later).prediction.tolist() == ["work", "rest", "rest", "work"]


def test_an_uncertain_order_of_day_and_month_is_settled_by_the_type():
    data = save(day=["01/02/2024", "03/02/2024"] * 10, y=[0, 1] * 10)
    with pytest.raises(InputError, match="types 'day=date:%d/%m/%Y'"):
        load_table(data, "y")
    assert np.ptp(load_table(data, "y", types=["day=date:%d/%m/%Y"]).features.day.astype(float)) == 2 * 86400


@pytest.mark.parametrize("spelling", ["%m.%Y", "%m/%Y", "%Y.%-m", "%d%m%Y", "%b %Y"])
def test_months_are_put_in_their_true_order(spelling):
    months = pd.Series(pd.date_range("2019-01-01", periods=40, freq="ME")).repeat(10)
    data = save(month=months.dt.strftime(spelling), x=NOISE, y=WHICH)
    assert (np.diff(load_table(data, "y", time_column="month").times) >= 0).all()


def test_months_that_pandas_has_made_into_floats_are_refused():
    frame = pd.DataFrame({"month": np.repeat([11.202, 12.202, 1.2021, 2.2021], 100), "x": NOISE, "y": WHICH})
    with pytest.raises(InputError, match="write them as 2021-01"):
        load_table(frame, "y", time_column="month")


@pytest.mark.parametrize(
    "values", [[1.2021, 1.1999, 1.2003], [2000.1, 2001.5, 1999.9], ["1.2.10", "3.11.12"]]
)
def test_numbers_and_versions_that_resemble_dates_are_none(values):
    assert load_table(save(x=values * 10, y=[0, 1] * 5 * len(values)), "y").types["x"].kind != "date"


def test_a_declared_type_is_kept():
    codes = np.array(["01", "1", "2", "3"] * 9 + ["x"] * 2)
    frame = pd.DataFrame({"code": codes, "size": pd.Categorical(range(2)).repeat(19), "y": [0, 1] * 19})
    frame.to_parquet("data.parquet")
    for data in ("data.parquet", frame.astype({"code": "category"}), frame.astype({"code": "string"})):
        features = load_table(data, "y").features
        assert (features.code.tolist(), features["size"].dtype) == (codes.tolist(), "category")


def test_types_can_be_set_and_are_saved(command):
    save(zip=np.array(["01", "1", "2", "02"])[WHICH], size=np.where(NOISE > 0, NOISE, "none"), y=WHICH % 2)
    options = ["--type", "zip=category", "--type", "SIZE=number", "--jobs", 1, "--cv", 1, "--out", "run"]
    assert command("sweep", "dt", "--data", "data.csv", "--target", "y", *options)[0] == 0
    assert hpo.predict("run", save(zip=["01", "1"], size=[1, 1])).prediction.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("types", "message"),
    [
        ("x", "write COLUMN=KIND"),
        ("x=categry", "did you mean 'category'"),
        ("z=number", "no column 'z'"),
        ("x=number", "holds no numbers"),
        ("x=date", "format is not known"),
        ("x=date:%Y", "is not a date"),
        ("y=date", "the target is a number"),
    ],
)
def test_a_type_that_cannot_be_is_refused(types, message):
    with pytest.raises(InputError, match=message):
        load_table(save(x=["a", "b"] * 10, y=[0, 1] * 10), "y", types=types)


@pytest.mark.parametrize(
    "labels",
    [("007", "008"), ("1E2", "2E2"), ("5%", "10%"), ("9007199254740992", "9007199254740993"), ("0.0", "1.0"),
     ("0.5", "1"), ("+1", "-1"), ("TRUE", "FALSE")],
)  # fmt: skip
def test_labels_are_predicted_as_they_were_spelt(labels, command):
    y = np.array(labels)[WHICH % 2]
    train(save(x=WHICH % 2, noise=NOISE, y=y))
    assert [line.split(",")[0] for line in command("predict", "run", "data.csv")[1].split()[1:]] == y.tolist()


@pytest.mark.parametrize("y", [WHICH > 1, pd.Categorical(WHICH.astype(str)), WHICH])
def test_a_frame_gets_its_own_kind_of_label_back(y):
    frame = pd.DataFrame({"x": WHICH, "noise": NOISE, "y": y})
    train(frame)
    assert hpo.predict("run", frame).prediction.tolist() == frame.y.tolist()


@pytest.mark.parametrize(
    ("harmless", "other"),
    [("benign", "ransomware"), ("Clean", "infected"), ("normal", "abnormal"), ("not spam", "spam"),
     ("clean", "not clean"), ("nonfraud", "fraud"), ("BENIGN_traffic", "DDoS")],
)  # fmt: skip
def test_a_harmless_class_is_never_the_positive_one(harmless, other):
    table = load_table(save(x=NOISE, y=np.where(WHICH, other, harmless)), "y")
    assert table.target.classes == [harmless, other]


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("tag", [None if row == 7 else row for row in range(ROWS)]),
        ("tag", np.append(np.cumsum(rng.integers(1, 4, ROWS - 1)), 100) + 10**5),
        ("tag", np.append(np.arange(ROWS // 2), np.arange(ROWS // 2) + 10**7)),
        ("tag", [2**60 + row for row in range(ROWS)]),
        ("SampleID", np.cumsum(rng.integers(1, 2000, ROWS))),
        ("id", rng.permutation(ROWS) * 9973 + np.repeat([0, 10**9], ROWS // 2)),
        ("tag", np.arange(ROWS) * 1.0),
        ("order_no", np.cumsum(rng.integers(1, 2000, ROWS))),
    ],
    ids=["blank", "duplicate", "two ranges", "wide", "gaps", "shuffled", "floats", "number"],
)
def test_a_key_with_flaws_is_left_out(name, key):
    table = load_table(save(**{name: key}, noise=NOISE, y=BY_CLASS), "y")
    assert (table.identifiers, list(table.features)) == ([name], ["noise"])


@pytest.mark.parametrize(
    "sizes", [rng.lognormal(12, 1, ROWS).astype(int), rng.uniform(0, 9, ROWS), rng.integers(ROWS, size=ROWS)]
)
def test_a_measurement_by_which_the_file_is_sorted_is_kept(sizes):
    assert list(load_table(save(size=np.sort(sizes), y=BY_CLASS), "y").features) == ["size"]


def test_what_may_be_either_is_refused_if_it_settles_the_label():
    even = np.cumsum(rng.integers(1, 2000, ROWS))
    with pytest.raises(InputError, match=r"drop=\['ref'\]"):
        load_table(save(ref=even, y=BY_CLASS), "y")
    assert "ref" in load_table("data.csv", "y", keep=["ref"]).features
    assert "ref" in load_table(save(ref=even, y=WHICH), "y").features


def test_a_file_in_another_encoding_is_read_once_that_is_named():
    text = pd.DataFrame({"café": np.where(WHICH % 2, "é", "ü"), "n": NOISE, "y": WHICH % 2}).to_csv(
        index=False
    )
    Path("data.csv").write_text(text, encoding="utf-8")
    train("data.csv")
    expected = load_table("data.csv", "y").fingerprint()
    for encoding in ("cp1252", "utf-16"):
        Path("data.csv").write_text(text, encoding=encoding)
        with pytest.raises(InputError, match='encoding="cp1252"'):
            load_table("data.csv", "y")
        assert load_table("data.csv", "y", encoding=encoding).fingerprint() == expected
        assert hpo.predict("run", "data.csv", encoding=encoding).prediction.tolist() == (WHICH % 2).tolist()


def test_a_key_is_left_out_of_a_regression_whose_file_is_sorted_by_it():
    table = load_table(save(id=np.arange(ROWS) * 1.0, noise=NOISE, y=np.sort(NOISE)), "y")
    assert table.identifiers == ["id"]


def test_fractions_that_parquet_holds_as_text_are_numbers():
    pd.DataFrame({"x": NOISE.astype(str), "y": WHICH}).to_parquet("data.parquet")
    assert load_table("data.parquet", "y").features.x.tolist() == NOISE.tolist()


def test_a_point_before_three_digits_is_judged_by_the_rest_of_its_column():
    Path("data.csv").write_text("x;y\n" + "980;0\n1.250;1\n" * 10)
    with pytest.raises(InputError, match="decimal or a thousands separator"):
        load_table("data.csv", "y")
    Path("data.csv").write_text("x\ty\n" + "".join(f"{1 + n / 7:.3f}\t{int(n > 20)}\n" for n in range(40)))
    train("data.csv")
    assert hpo.predict("run", "data.csv").prediction[[0, 39]].tolist() == [0, 1]


def test_a_few_whole_numbers_that_all_differ_are_a_regression():
    assert load_table(save(x=NOISE[:18], y=np.arange(18) ** 2), "y").target.task == "regression"

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.metrics import roc_curve

import hpo
from cagen_py import InputError
from hpo.analysis.threshold import promised_threshold
from hpo.data.held_back import least_negatives
from hpo.data.splits import split_table
from hpo.data.table import load_table
from hpo.evaluation.metrics import Metric

from .conftest import make_frame


@pytest.mark.parametrize(("count", "rate"), [(299, 0.01), (1000, 0.01), (80, 0.1), (5000, 0.002)])
def test_the_threshold_is_the_lowest_that_keeps_the_promise(count, rate):
    scores = np.random.default_rng(0).permutation(count) / count * 0.9
    rank = (scores > promised_threshold(scores, rate)).sum() + 1
    assert binom.cdf(rank - 1, count, rate) <= 0.05 < binom.cdf(rank, count, rate)


def test_the_promise_fails_in_no_more_than_one_run_in_twenty():
    draws = np.random.default_rng(0).random((4000, 700))
    true_rates = np.array([1 - promised_threshold(scores, 0.01) for scores in draws])
    assert 0.015 < (true_rates > 0.01).mean() <= 0.05


def test_tied_negatives_all_stay_below_the_threshold():
    scores = np.repeat(np.float32([0.1, 0.9999]), 200)
    assert np.nextafter(scores.max(), np.float32(1)) <= promised_threshold(scores, 0.05) < 1


@pytest.mark.parametrize("rate", [0.003, 0.05, 0.5])
def test_the_metric_is_the_mean_height_of_the_roc_curve(rate):
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(2, size=2000), rng.exponential(size=2000)
    scores = (labels + rng.normal(size=2000)).round(1)
    false, true, _ = roc_curve(labels, scores, sample_weight=weights)
    expected = np.interp(np.linspace(0, 2 * rate, 200_001), false, true).mean()
    found = Metric.detection(rate).of(labels, np.column_stack((-scores, scores)), weights)
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"group": "family"}, {"time_column": "day"}])
def test_held_back_negatives_are_independent_and_nothing_learns_from_their_groups(options):
    frame = make_frame(1500).assign(family=np.arange(1500) // 2, day=np.arange(1500) // 3)
    table = load_table(pd.concat([frame, frame[::3]]), "y", drop=["family", "day"], **options)
    splits = split_table(table, cv=3, fpr=0.05)
    held = splits.groups[splits.held_back]
    assert len(set(held)) == len(held) >= least_negatives(0.05)
    assert not table.labels[splits.held_back].any()
    for rows in (
        splits.everything,
        splits.train,
        splits.test,
        *(one for fold in splits.folds for one in fold),
    ):
        assert not np.isin(splits.groups[rows], held).any()
    if "time_column" in options:
        assert table.times[splits.everything].max() < table.times[splits.held_back].min()


@pytest.mark.parametrize("model", ["auto", "lgbm", "xgb", "rf"])
def test_the_threshold_is_that_of_the_saved_model_and_holds_on_new_rows(model):
    frame = make_frame(2000)
    summary = hpo.tune(model, frame, "y", fpr=0.05, budget=3, cv=1, jobs=1, out="run")
    promise, splits = summary["threshold"], split_table(load_table(frame, "y"), cv=1, fpr=0.05)
    assert summary["metric"] == "detection@0.05"
    assert summary["final_rows"] == 2000 - promise["negatives"]
    held = hpo.predict("run", frame.iloc[splits.held_back]).probability_1.to_numpy()
    assert promise["value"] == pytest.approx(promised_threshold(held, 0.05), rel=1e-5)
    new = make_frame(20_000, seed=1)
    found = hpo.predict("run", new)
    assert (found.prediction == (found.probability_1 > promise["value"])).all()
    assert 0.005 < found.prediction[new.y == 0].mean() < 0.05
    assert found.prediction[new.y == 1].mean() == pytest.approx(promise["test_detection"], abs=0.2)
    assert found.probability_1.mean() == pytest.approx(0.5, abs=0.02)  # Though fewer negatives were learned.


def test_a_model_that_can_flag_nothing_says_so():
    summary = hpo.tune("dt", make_frame(2000), "y", fpr=0.02, space={"max_depth": [None]}, jobs=1)
    assert summary["threshold"]["value"] == 1
    assert "flags nothing" in summary["notes"][-1]


def test_without_a_rate_there_is_no_threshold(frame, command):
    frame.to_csv("data.csv", index=False)
    _, printed, _ = command(
        "tune", "dt", "--data", "data.csv", "--target", "y", "--budget", 2, "--out", "run"
    )
    assert "ROC AUC" in printed
    assert "threshold" not in printed.lower()


def test_too_few_negatives_are_refused_with_a_number_that_is_enough(command, tmp_path):
    make_frame(1000).to_csv("data.csv", index=False)
    status, _, error = command("tune", "--data", "data.csv", "--target", "y", "--fpr", 0.01, "--out", "run")
    assert status != 0
    assert "--fpr 0.01 needs about 748 different rows of the negative class 0, and there are 500" in error
    assert not (tmp_path / "run").exists()
    assert len(split_table(load_table(make_frame(2 * 750), "y"), fpr=0.01).held_back) == 299
    assert error.endswith("allow a rate of 0.015\n")
    assert len(split_table(load_table(make_frame(1000), "y"), fpr=0.015).held_back) == 199


@pytest.mark.parametrize(
    ("classes", "options", "message"),
    [
        (3, {"fpr": 0.1}, "two classes"),
        (0, {"fpr": 0.1}, "two classes"),
        (2, {"fpr": 1}, "such as 0.01"),
        (2, {"fpr": "1%"}, "such as 0.01"),
        (2, {"fpr": 0.1, "protocol": "paper"}, "one fixed split"),
    ],
)
def test_bad_input(classes, options, message):
    with pytest.raises(InputError, match=message):
        hpo.tune("dt", make_frame(classes=classes), "y", **options)

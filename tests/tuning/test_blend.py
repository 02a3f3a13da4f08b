import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import hpo
from cagen_py import InputError
from hpo.analysis.blend import choose_power, choose_weights
from hpo.api.options import Options
from hpo.api.refit import plan_refit
from hpo.api.validation import tuning_study
from hpo.evaluation.trial import Outcome, Trial
from hpo.executors.base import Executor
from hpo.learners.mixing import mix
from hpo.samplers.portfolio import Portfolio, portfolio_space

from .conftest import make_frame


def blend(data, **options):
    return hpo.tune(data=data, target="y", **{"budget": 5, "jobs": 1, "cv": 2, "out": "run"} | options)


def story(folder):
    return [(trial.params, trial.state, trial.score) for trial in hpo.read_run(folder).trials]


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_blend_of_every_learner_beats_untuned_lightgbm_on_new_rows(classes):
    summary = blend(make_frame(500, classes), budget=13)
    trials = hpo.read_run("run").trials
    assert {trial.params["learner"] for trial in trials} >= {"lgbm", "xgb", "et", "linear"}
    assert summary["failed"] == 0
    assert summary["test_score"] > summary["untuned_test_score"]
    assert sum(one["weight"] for one in summary["blend"]) == pytest.approx(1)
    new = make_frame(1000, classes, seed=1)
    found = hpo.predict("run", new)
    if classes:
        assert (found.prediction == new.y).mean() > {2: 0.8, 3: 0.68}[classes]
        assert found.filter(like="probability").sum(axis=1).tolist() == pytest.approx([1] * 1000)
    else:
        assert np.square(found.prediction - new.y).mean() < 0.2 * new.y.var()


def test_the_command_needs_no_learner_and_prints_the_blend(command, frame):
    frame.to_csv("data.csv", index=False)
    status, printed, _ = command("tune", "--data", "data.csv", "--target", "y", "--budget", 4, "--out", "run")
    assert status == 0
    for text in ("Leaderboard", "The blend's members", "neg_log_loss", "test accuracy", "all 400 rows"):
        assert text in printed
    assert "The leaderboard" in hpo.write_report("run").read_text()
    assert not list(Path("run").glob("early-*"))


def test_on_shuffled_labels_the_scores_are_chance():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {name: pd.Categorical(rng.integers(size, size=1500)) for name, size in [("a", 700), ("b", 30)]}
    )
    summary = blend(frame.assign(x=rng.normal(size=1500), y=rng.integers(2, size=1500)), budget=8)
    assert max(summary["validation_score"], summary["test_score"]) < np.log(0.5) + 0.01


def test_the_test_rows_change_nothing_but_the_test_score(frame):
    outside = make_frame(200, seed=1)
    honest = blend(frame, test=outside)
    flipped = blend(frame, test=outside.assign(y=1 - outside.y), out="other")
    assert honest["blend"] == flipped["blend"]
    assert honest["test_accuracy"] == pytest.approx(1 - flipped["test_accuracy"])
    assert (honest["data"]["test_rows"], honest["final_rows"]) == (200, 400)
    assert hpo.predict("run", outside).equals(hpo.predict("other", outside))


@pytest.mark.parametrize("model", ["auto", "lgbm"])
def test_the_saved_model_learns_from_the_test_rows_too(model):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"when": np.arange(1000), "x": rng.normal(size=1000)})
    frame = frame.assign(era=frame.when // 800, y=frame.x + 10 * (frame.when >= 800))
    summary = blend(frame, model=model, time_column="when")
    assert summary["test_score"] < 0  # The last fifth is like nothing before it.
    assert hpo.predict("run", frame.tail(200)).prediction.mean() > 8


@pytest.mark.parametrize("model", ["auto", "lgbm"])
@pytest.mark.parametrize(("test", "rows"), [("none", 0), ("0.5", 200), (0.1, 40)])
def test_the_test_rows_can_be_chosen(model, test, rows, frame, command):
    frame.to_csv("data.csv", index=False)
    arguments = [
        "--data",
        "data.csv",
        "--target",
        "y",
        "--budget",
        2,
        "--cv",
        1,
        "--test",
        test,
        "--out",
        "run",
    ]
    status, printed, _ = command("tune", model, *arguments)
    summary = hpo.read_run("run").summary
    assert (status, summary["data"]["test_rows"], summary["final_rows"]) == (0, rows, 400)
    assert ("No rows were tested" in printed) == (summary["test_score"] is None) == (rows == 0)
    assert hpo.write_report("run").exists()


def test_twins_of_training_rows_in_a_test_file_are_not_scored(frame):
    pd.concat([frame.head(30), make_frame(50, seed=1)]).to_csv("test.csv", index=False)
    summary = blend(frame, test="test.csv", budget=1)
    assert summary["data"]["test_rows"] == 50
    assert "30 test rows repeat a training row, and are not scored." in summary["notes"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": 1.5}, "must be a share"),
        ({"test": "nowhere.csv"}, "no such file"),
        ({"test": make_frame(20).assign(y=7)}, "the label '7' is none"),
        ({"test": make_frame(20).drop(columns="y")}, "no column 'y'"),
        ({"space": {"max_depth": [1]}}, "needs one learner"),
    ],
)
def test_bad_input(options, message, frame):
    with pytest.raises(InputError, match=message):
        blend(frame, **options)


def test_an_interrupted_run_has_a_model_and_resumes_to_the_same_blend_on_more_workers(frame, monkeypatch):
    monkeypatch.setattr("hpo.api.validation._DEFAULT_SECONDS", (1, 1))  # So short that candidates are raced.
    whole = blend(frame, budget=9)
    assert whole["stopped"] > 0

    def interrupt(text):
        if text.startswith("tune: 4 trials"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        blend(frame, budget=9, out="other", progress=interrupt)
    with pytest.warns(UserWarning, match="best model so far"):
        assert (hpo.predict("other", frame).prediction == frame.y).mean() > 0.8
    Path("other/predictions/0.npz").write_bytes(b"damaged")
    assert blend(frame, budget=9, out="other", jobs=2)["blend"] == whole["blend"]
    assert story("other") == story("run")
    assert hpo.predict("other", frame).equals(hpo.predict("run", frame))
    assert blend(frame, budget=9)["fits"] == 0


@pytest.mark.parametrize("model", ["auto", "lgbm"])
def test_with_no_time_at_all_there_is_still_a_model(model, frame):
    summary = blend(frame, model=model, budget=None, seconds=1e-6)
    assert summary["evaluations"] <= 5
    assert len(hpo.predict("run", frame)) == len(frame)


def test_dask_gives_the_same_blend(frame):
    distributed = pytest.importorskip("distributed")
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        assert (
            blend(frame, scheduler=cluster.scheduler_address, out="other")["blend"] == blend(frame)["blend"]
        )


def test_one_learner_gets_a_large_category_by_its_means_or_sets():
    rng = np.random.default_rng(0)
    codes, worth = rng.integers(600, size=6000), rng.normal(size=600)
    frame = pd.DataFrame(
        {
            "shop": pd.Categorical(codes),
            "x": rng.normal(size=6000),
            "y": worth[codes] + rng.normal(size=6000) / 2,
        }
    )
    summary = blend(frame, model="lgbm", budget=10, cv=1)
    assert summary["coding"] in ("target", "native")
    assert "coding" not in summary["best_params"]
    assert summary["test_score"] > summary["untuned_test_score"] + 0.1
    assert json.loads(Path("run/model.json").read_text())["members"][0]["file"] == "model.txt"
    assert np.corrcoef(hpo.predict("run", frame).prediction, worth[codes])[0, 1] > 0.95


def test_the_portfolio_is_a_pairwise_array_that_opens_with_its_likeliest_rows():
    space, candidates = (
        portfolio_space(),
        Portfolio((5000, 20), 2, [50], 0.1).candidates(0, with_untuned=False),
    )
    assert space.strength_of(np.array([[*one.levels.values()] for one in candidates])) == 2
    assert [one.params["learner"] for one in candidates[:3]] == ["lgbm", "linear", "lgbm"]


def test_a_blend_finds_the_weights_at_which_errors_cancel():
    rng = np.random.default_rng(0)
    labels, error = rng.normal(size=(2, 500))
    outputs = [labels + 3 * error, labels + 5 + rng.normal(size=500), labels - error]
    weights = choose_weights(labels, outputs, lambda output: -np.square(output - labels).mean())
    assert weights == {2: 0.75, 0: 0.25}


def test_the_power_undoes_too_much_caution():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([1, 1], 40_000)
    labels = (rng.random(40_000) < truth[:, 1]) * 1
    assert choose_power(labels, mix([truth], [1], 1 / 1.3)) == pytest.approx(1.3, abs=0.05)


def test_a_test_file_of_a_table_with_few_distinct_rows_is_scored_whole(frame):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(5, size=(1000, 3)), columns=list("abc")).assign(
        y=rng.integers(2, size=1000)
    )
    assert blend(table[:800], test=table[800:], budget=1)["data"]["test_rows"] == 200
    with pytest.raises(InputError, match="every test row is also a training row"):
        blend(frame, test=frame, out="other")


def test_in_time_order_the_test_score_is_that_of_the_latest_model():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"when": np.arange(1000), "x": rng.normal(size=1000)})
    frame = frame.assign(
        era=np.minimum(frame.when // 100, 5), y=frame.x + np.minimum(frame.when // 100, 5) * 3
    )
    assert blend(frame, time_column="when", cv=None, budget=2)["test_score"] > 0.8


def test_a_rare_class_is_in_every_fold():
    frame = make_frame(200).assign(y=np.arange(200) < 5)
    assert blend(frame, metric="roc_auc", cv=None, budget=2)["failed"] == 0


def test_a_refit_that_is_short_of_time_takes_fewer_rows_and_not_too_few_trees():
    study, _ = tuning_study("auto", Options(make_frame(20_000), "y", cv=1), 0.9, None)
    params = {"learner": "lgbm", "n_estimators": 100, "learning_rate": 0.1}
    trial = Trial("tune", 0, 0, params, {}, "complete", 0, [Outcome({}, fit_seconds=100)], "", 0)
    ample, short = (plan_refit(study, [(trial, 1)], 1, time.monotonic() + seconds) for seconds in (1e6, 200))
    assert ample.sample is None
    assert study.folds.shape[0] < len(short.sample.train) < 10_000
    for plan, rate in (ample, 0.02), (short, 0.22):
        (settings,) = plan.settings
        assert settings["learning_rate"] == pytest.approx(rate, rel=0.1)
        assert settings["learning_rate"] * settings["n_estimators"] >= 10


@pytest.mark.filterwarnings("ignore:run has not finished")
@pytest.mark.parametrize("model", ["lgbm", "xgb", "rf", "dt"])
def test_one_learner_has_a_model_after_an_interruption(model, frame):
    def interrupt(text):
        if text.startswith("tune: 3 trials"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        blend(frame, model=model, budget=9, progress=interrupt)
    assert hpo.read_run("run").summary is None
    # One shallow tree from half of these rows is weak, but three standard errors above chance.
    assert roc_auc_score(frame.y, hpo.predict("run", frame).probability_1) > (0.59 if model == "dt" else 0.65)


def test_a_curve_that_outlasts_its_time_counts_with_the_trees_that_it_has(frame, monkeypatch):
    monkeypatch.setattr("hpo.api.tuning.LONGEST_FIT", 0)
    blend(frame, model="lgbm", budget=3, seconds=1000)
    assert [one.params["n_estimators"] for one in hpo.read_run("run").trials[1:]] == [10, 10]


def test_a_blend_keeps_sixteen_workers_busy(frame, monkeypatch):
    waiting = []

    class Sixteen(Executor):
        capacity = 16

        def next_done(self, timeout=None):
            waiting.append(len(self._waiting))
            return super().next_done(timeout)

    monkeypatch.setattr("hpo.api.folder.start_executor", lambda shared, *_, **__: Sixteen(shared))
    summary = blend(frame, budget=16, cv=4)
    assert np.mean(np.array(waiting[: -len(summary["blend"])]) == 16) > 0.7

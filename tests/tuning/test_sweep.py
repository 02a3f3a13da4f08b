import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import hpo
from cagen_py import InputError
from hpo.api.comparison.timing import fit_costs
from hpo.data.splits import split_table
from hpo.data.table import load_table
from hpo.runs.store import open_store

from .conftest import make_frame

DEPTHS = {"max_depth": [1, 3, 6]}


def sweep(data, model="dt", **options):
    return hpo.sweep(model, data, "y", **{"space": DEPTHS, "jobs": 1, "out": "run"} | options)


def test_without_data_it_says_what_it_runs_on_and_prints_all_three_scores(command):
    status, out, _ = command("sweep", "dt", "--jobs", 1)
    assert status == 0
    for words in (
        "breast-cancer",
        "16 rows at strength 2",
        "validation",
        "95% interval",
        "untuned",
        "'malignant'",
    ):
        assert words in out
    status, out, _ = command("sweep", "dt", "--jobs", 1, "--json")
    assert {"best_params", "validation_score", "test_score"} < json.loads(out).keys()
    assert (json.loads(out)["evaluations"], json.loads(out)["fits"]) == (16, 0)


def test_scores_equal_those_of_fitting_by_hand(frame):
    frame = frame.drop(columns="colour")
    summary = sweep(frame, seed=3)
    splits = split_table(load_table(frame, "y"), seed=3)
    x, y = frame.drop(columns="y").to_numpy(), frame.y.to_numpy()

    def by_hand(train, held_out, depth):
        model = DecisionTreeClassifier(max_depth=depth, random_state=3).fit(x[train], y[train])
        return model.score(x[held_out], y[held_out])

    means = {depth: np.mean([by_hand(*fold, depth) for fold in splits.folds]) for depth in (1, 3, 6)}
    best = max(means, key=means.get)
    assert (summary["best_params"], summary["validation_score"]) == (
        {"max_depth": best},
        pytest.approx(means[best]),
    )
    assert summary["test_score"] == by_hand(splits.train, splits.test, best)
    assert summary["untuned_test_score"] == by_hand(splits.train, splits.test, None)


def test_the_test_rows_have_no_say_in_the_search_or_the_model(frame):
    first = sweep(frame, "lgbm", cv=1)
    test = split_table(load_table(frame, "y")).test
    frame.loc[test, "a"] *= -50
    frame.loc[test, "colour"] = "amber"
    second = sweep(frame, "lgbm", cv=1, out="other")
    assert first["validation_score"] == second["validation_score"]
    assert first["test_score"] > second["test_score"]
    for name in ("model.txt", "model.json"):
        assert Path("run", name).read_bytes() == Path("other", name).read_bytes()


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("model", ["rf", "dt", "lgbm", "xgb"])
def test_the_saved_model_reproduces_the_test_score_from_reordered_columns(model, classes):
    frame = make_frame(200, classes)
    if classes:
        frame["y"] = frame.y.map({0: "low", 1: "mid", 2: "top"})
    if classes == 3:
        frame.loc[0, "y"] = "a lone row"
    summary = sweep(frame, model, space=DEPTHS | ({} if model == "dt" else {"n_estimators": [3, 8]}), cv=2)
    test = frame.iloc[split_table(load_table(frame, "y"), cv=2).test]
    test.iloc[:, ::-1].assign(extra="?").rename(columns=str.upper).to_csv("new.csv", index=False)
    predicted, truth = hpo.predict("run", "new.csv").prediction.to_numpy(), test.y.to_numpy()
    score = (predicted == truth).mean() if classes else 1 - np.square(predicted - truth).mean() / truth.var()
    assert score == pytest.approx(summary["test_score"])
    assert summary["failed"] == 0


@pytest.mark.parametrize("model", ["dt", "lgbm"])
def test_the_paper_s_space_suits_a_regression_too(model):
    assert sweep(make_frame(100, classes=0), model, space=None, cv=1, strength=1)["failed"] == 0


def test_the_paper_s_protocol_ranks_on_test_rows_and_admits_it(command, frame):
    frame.to_csv("data.csv")
    arguments = ("sweep", "dt", "--data", "data.csv", "--target", "y", "--protocol", "paper", "--jobs", 1)
    assert "optimistic" in command(*arguments)[1]
    summary = json.loads(command(*arguments, "--json")[1])
    assert (summary["validation_score"], summary["data"]["test_rows"]) == (summary["test_score"], 100)
    assert summary["data"]["identifiers"] == ["column 1"]


def test_runs_draw_afresh_and_repeats_are_fitted_once(frame):
    summary = sweep(frame, space={"max_depth": [{"range": [1, 3]}, 9]}, runs=12, cv=1)
    trials = hpo.read_run("run").trials
    assert {trial.params["max_depth"] for trial in trials} == {1, 2, 3, 9}
    assert (summary["evaluations"], summary["fits"], trials[-1].run) == (24, 4 + 2, 11)
    assert 0 < sum(fit_costs(trials)) < sum(trial.seconds for trial in trials)


def test_an_array_file_of_indices_drives_the_paper_s_space(frame):
    Path("rows.csv").write_text("3,1,0,0,3\n3,0,*,1,0")
    summary = sweep(frame, space=None, array="rows.csv")
    first, second = (trial.params for trial in hpo.read_run("run").trials)
    assert (first["criterion"], first["max_features"], second["max_features"]) == ("gini", None, "sqrt")
    assert "does not cover every pair" in summary["notes"][-1]


def test_failed_trials_keep_their_reason_and_all_failing_is_an_error(frame):
    summary = sweep(frame, space={"max_depth": [-4, 2]})
    assert (summary["best_params"], summary["failed"]) == ({"max_depth": 2}, 1)
    assert "'max_depth' parameter" in pd.read_csv("run/trials.csv").error[0]
    with pytest.raises(InputError, match=r"all 2 trials failed; the first cause: .*Got -4"):
        sweep(frame, space={"max_depth": [-4, -5]}, out="other")


@pytest.mark.parametrize(
    ("change", "named"),
    [({"seed": 1}, "seed"), ({"space": {"max_depth": [1]}}, "space"), ({"drop": ["a"]}, "data")],
)
def test_a_folder_made_with_other_settings_is_refused_and_left_alone(frame, change, named):
    sweep(frame)
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    with pytest.raises(InputError, match=f"other settings .*{named}"):
        sweep(frame, **change)
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before


def test_a_live_run_a_foreign_folder_and_a_later_format_are_refused(frame):
    with open_store("run", {}), pytest.raises(InputError, match="another process"):
        sweep(frame)
    with pytest.raises(InputError, match="not a run's folder"):
        sweep(frame, out=".")
    with closing(sqlite3.connect("run/run.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format 99"):
        sweep(frame)
    Path("run/run.sqlite").write_text("not a database, by a long way")
    with pytest.raises(InputError, match="not a database"):
        sweep(frame)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sweep", "lgb"], "did you mean 'lgbm'"),
        (["sweep", "dt", "--t", 0], "strength"),
        (["sweep", "dt", "--t", 2, "--grid"], "only one"),
        (["sweep", "dt", "--runs", 0], "run"),
        (["sweep", "dt", "--data", "nowhere.csv", "--target", "y"], "no such file"),
        (["sweep", "lgbm", "--space", "space.json"], "no parameter 'num_leafs'; did you mean 'num_lea"),
        (["predict", ".", "space.json"], "no model.json"),
    ],
)
def test_bad_input_is_one_line_and_leaves_no_folder(command, arguments, message):
    Path("space.json").write_text('{"parameters": {"num_leafs": [4]}}')
    status, _, error = command(*arguments)
    assert (status, error.count("\n"), Path("runs").exists()) == (2, 1, False)
    assert message in error


@pytest.mark.parametrize(
    ("space", "message"),
    [({"objective": ["regression"]}, "no probabilities"), ({"num_leaves": [4, 6.5]}, "whole numbers")],
)
@pytest.mark.parametrize("run", [hpo.sweep, hpo.tune])
def test_settings_that_lightgbm_cannot_use_are_refused_before_a_run_begins(run, frame, space, message):
    with pytest.raises(InputError, match=message):
        run("lgbm", frame, "y", space=space, out="run")
    assert not Path("run").exists()


def test_an_identifier_is_no_target(frame):
    with pytest.raises(InputError, match="as an identifier has"):
        sweep(frame.assign(y=[f"file {number}" for number in range(len(frame))]))


@pytest.mark.parametrize("lost", ["model.skops", "model.json", "trials.csv"])
def test_the_same_command_restores_a_lost_file(frame, lost):
    sweep(frame)
    predictions, trials = hpo.predict("run", frame), Path("run/trials.csv").read_bytes()
    Path("run", lost).unlink()
    sweep(frame)
    assert hpo.predict("run", frame).equals(predictions)
    assert Path("run/trials.csv").read_bytes() == trials


def test_predictions_repeat_identifiers_as_text_and_check_their_input(command, frame):
    frame = frame.assign(name=[f"=cmd({n})" for n in range(len(frame))], y=frame.y - 1)
    sweep(frame)
    frame[:3].assign(colour="unseen").to_csv("new.csv", index=False)
    header, first, *rest = command("predict", "run", "new.csv")[1].splitlines()
    assert (header, len(rest)) == ("name,prediction,probability_-1,probability_0", 2)
    assert "would replace" in command("predict", "run", "new.csv", "-o", "run/model.json")[2]
    assert first.startswith(("'=cmd(0),-1,", "'=cmd(0),0,"))
    assert "would replace the input" in command("predict", "run", "new.csv", "-o", "new.csv")[2]
    frame.drop(columns="b").to_csv("new.csv", index=False)
    assert "missing: 'b'" in command("predict", "run", "new.csv", "-o", "out.csv")[2]
    assert not Path("out.csv").exists()
    with pytest.raises(InputError, match="'b' should hold numbers"):
        hpo.predict("run", frame.assign(b=frame.name))
    Path("run/model.skops").write_bytes(b"cut short")
    assert "damaged" in command("predict", "run", "new.csv")[2]

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import hpo
from cagen_py import InputError
from hpo.api.comparison.strategies import Draws, choose_strategies
from hpo.api.options import Options
from hpo.api.study import Study
from hpo.data.splits import Fold
from hpo.runs.store import by_strategy_and_run
from hpo.space.readers import load_space

from ..tuning.conftest import make_frame

SPACE = {
    "max_depth": [{"range": [1, 3]}, {"range": [4, 9]}, None],
    "min_samples_leaf": [1, 5, 20],
    "criterion": ["gini", "entropy"],
}


def compare(frame, model="dt", **options):
    options = {"space": SPACE, "runs": 2, "skip": ["tune"], "cv": 1, "jobs": 1, "out": "run"} | options
    return hpo.compare(model, frame, "y", **options)


def rows_of(summary):
    return {row["name"]: row for row in summary["strategies"]}


def untimed(summary):
    return [
        {k: v for k, v in row.items() if "seconds" not in k and k != "saving"}
        for row in summary["strategies"]
    ]


def test_every_figure_equals_that_of_fitting_by_hand(frame):
    summary = compare(frame, skip=[], budget=12)
    rows, trials = rows_of(summary), by_strategy_and_run(hpo.read_run("run").trials)
    assert {name: row["rows"] for name, row in rows.items()} == {
        "t=2": 9, "grid": 18, "random 9": 9, "random 12": 12, "tune 12": 12,
    }  # fmt: skip
    study = Study("dt", Options(frame, "y", cv=1))

    def by_hand(params, fold):
        data = study.folds.prepare(fold)
        tree = DecisionTreeClassifier(random_state=0, **params).fit(data.train_x, data.train_y)
        return tree.score(data.valid_x, data.valid_y)

    (fold,), test = study.splits.folds, Fold(study.splits.train, study.splits.test)
    for name, row in rows.items():
        own = [trial for trial in trials if trial.strategy == name]
        scores = [by_hand(trial.params, fold) for trial in own]
        assert row["evaluations"] == len(own) == 2 * row["rows"]
        assert [row["min_score"], row["mean_score"], row["max_score"]] == pytest.approx(
            [min(scores), np.mean(scores), max(scores)]
        )
        for winner in row["winners"]:
            assert by_hand(winner["params"], fold) == max(t.score for t in own if t.run == winner["run"])
        held_out = [by_hand(winner["params"], test) for winner in row["winners"]]
        assert [row["test_score"], row["test_sd"]] == pytest.approx(
            [np.mean(held_out), np.std(held_out, ddof=1)]
        )
        assert row["gain"] == pytest.approx(row["test_score"] - rows["grid"]["test_score"])
    assert summary["validation_score"] == max(row["max_score"] for row in rows.values())
    assert len(hpo.predict("run", frame)) == len(frame)


def test_a_real_difference_is_told_from_noise(command):
    make_frame(2500).to_csv("rows.csv", index=False)
    Path("space.json").write_text(
        json.dumps({"parameters": {"max_depth": [1, 7], "min_samples_leaf": [10, 11]}})
    )
    Path("stumps.csv").write_text("max_depth,min_samples_leaf\n1,10\n1,11\n")
    Path("deep.csv").write_text("max_depth,min_samples_leaf\n7,10\n7,11\n")
    arguments = "compare dt --data rows.csv --target y --space space.json --runs 2 --jobs 1 --skip tune"
    status, out, _ = command(*arguments.split(), "--array", "stumps.csv", "--array", "deep.csv")
    lines = {line.split()[1]: line for line in reversed(out.splitlines()) if line.startswith("  file ")}
    assert not status
    assert lines["stumps.csv"].endswith("worse") and lines["deep.csv"].endswith("within noise")
    assert "Verified stumps.csv: 2 rows; in this space it does not even hold every level." in out
    assert out.index("to go.") < out.index("strategy")


def test_the_test_rows_have_no_say_in_any_winner(frame):
    test = Study("dt", Options(frame, "y", cv=1)).splits.test
    changed = frame.copy()
    changed.loc[test, "a"] *= -1
    first, second = compare(frame), compare(changed, out="changed")
    for one, other in zip(first["strategies"], second["strategies"], strict=True):
        assert [w["params"] for w in one["winners"]] == [w["params"] for w in other["winners"]]
        assert one["test_score"] > other["test_score"]


def test_a_broken_run_and_one_extended_later_equal_an_unbroken_one(frame):
    options = {"skip": [], "budget": 12}
    whole = compare(frame, out="whole", **options)
    for stop_at in ("grid/0", "tune 12/1"):
        calls = itertools.count()

        def interrupt(text, stop_at=stop_at, calls=calls):
            if text.startswith(stop_at) and next(calls) == 4:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            compare(frame, progress=interrupt, **options)
    resumed = compare(frame, **options)
    assert untimed(resumed) == untimed(whole) and 0 < resumed["fits"] < whole["fits"] / 2
    assert compare(frame, **options) == resumed | {"fits": 0}

    assert compare(frame, out="grown", runs=1, sample=4)["runs"] == 1
    assert untimed(compare(frame, out="grown", **options)) == untimed(whole)


def test_the_estimate_comes_from_a_few_fits_that_are_kept(frame):
    estimate = compare(frame, estimate=True)
    assert estimate["seconds"] > 0 and 0 < estimate["fits"] <= 6 and hpo.read_run("run").summary is None
    assert compare(frame)["fits"] == compare(frame, out="fresh")["fits"] - estimate["fits"]
    assert compare(frame, estimate=True)["seconds"] == 0


def test_a_sample_is_marked_and_its_time_scaled_to_the_whole(command, frame):
    frame.to_csv("rows.csv", index=False)
    arguments = (
        "compare dt --data rows.csv --target y --protocol paper --runs 1 --jobs 1 --sample 16 --out run"
    )
    out = command(*arguments.split(), "--skip", "tune", "--skip", "random")[1]
    run = hpo.read_run("run")
    grid = rows_of(run.summary)["grid"]
    assert (grid["rows"], grid["sample"], grid["evaluations"], grid["gain_interval"]) == (128, 16, 16, None)
    assert grid["seconds"] > 2 * sum(t.seconds for t in run.trials if t.strategy == "grid/0")
    assert (
        "grid (sample)" in out
        and "t=2 (sample)" not in out
        and "optimistic" in out
        and "held out  " not in out
    )


def test_an_export_of_indices_under_other_names_shows_its_true_strength(frame):
    pd.DataFrame(itertools.product(range(3), range(3), range(2)), columns=list("pqr")).to_csv(
        "all.csv", index=False
    )
    Path("some.csv").write_text("p,q,r\n0,0,0\n1,1,1\n2,2,*")
    rows = rows_of(compare(frame, arrays=["all.csv", "some.csv"], runs=1))
    assert [rows[f"file {name}.csv"]["strength"] for name in ("all", "some")] == [3, 1]
    assert rows["file all.csv"]["mean_score"] == rows["grid"]["mean_score"] and rows["random 3"]["rows"] == 3
    Path("some.csv").write_text("p,q,r\n0,0,0\n1,1,1\n2,1,0")
    with pytest.raises(InputError, match=r"some\.csv had other rows"):
        compare(frame, arrays="some.csv", runs=1)


def test_failed_trials_never_win_even_if_a_strategy_has_no_others(frame):
    Path("bad.csv").write_text("min_samples_leaf,max_depth\n-1,2\n")
    summary = compare(frame, space={"min_samples_leaf": [-1, 3], "max_depth": [2, 4]}, arrays="bad.csv")
    bad, grid = rows_of(summary)["file bad.csv"], rows_of(summary)["grid"]
    assert (bad["failed"], bad["best_params"], bad["test_score"]) == (2, None, None)
    assert grid["failed"] == 4 and grid["best_params"]["min_samples_leaf"] == 3
    assert "InvalidParameterError" in hpo.write_report("run").read_text("utf-8")


@pytest.mark.parametrize("parameters", [4, 11])
def test_random_search_draws_distinct_allowed_rows_even_from_a_grid_too_large_to_list(parameters):
    spec = {"parameters": {f"p{n}": [0, 1, 2, 3] for n in range(parameters)}, "constraints": ["p0 < p1"]}
    space, skip = load_space(spec), ["t=2", "t=3", "t=4"]
    strategies, notes = choose_strategies(space, arrays=(), cells="auto", budgets=[50], skip=skip, seed=0)
    random = next(one for one in strategies if one.kind == "random")
    first, second = ([one.params for one in Draws(space, dict, 0, run).of(random)] for run in (0, 1))
    assert len({str(one) for one in first}) == 50 and all(one["p0"] < one["p1"] for one in first)
    assert first != second and [one.params for one in Draws(space, dict, 0, 0).of(random, 7)] == first[:7]
    assert any("grid is left out" in note for note in notes) == (parameters == 11)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--runs 0", "--runs must be"),
        ("--sample 0", "--sample must be"),
        ("--budget -3", "--budget must be"),
        ("--skip gird", "'grid'"),
        ("--runs 100000", "above the limit"),
        ("--array absent.csv", "absent.csv"),
        ("--skip t=2 --skip t=3 --skip t=4 --skip grid --skip tune", "no strategy is left"),
    ],
)
def test_bad_input_is_one_line_and_leaves_no_folder(command, arguments, message):
    status, _, error = command("compare", "dt", "--out", "run", *arguments.split())
    assert status == 2 and message in error and error.count("\n") == 1 and not Path("run").exists()

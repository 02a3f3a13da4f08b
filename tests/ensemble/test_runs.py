import json
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import hpo
from cagen_py import InputError
from hpo.analysis.measures import scores
from hpo.api.ensemble import experiment
from hpo.api.ensemble.settings import PAPER
from hpo.api.ensemble.training import prepare
from hpo.api.options import Options
from hpo.data import sources
from hpo.report.ensemble_text import render
from hpo.runs.voting import tally


def without_times(summary):
    return [model | {"seconds": 0} for one in summary["experiments"] for model in one["models"]]


def held_out(options):
    return prepare(Options(data=options["data"], target=options["target"], cv=1))[0].splits.test


def test_majority_outvotes_a_confident_member_and_ties_go_by_probability():
    outputs = [np.array([[0.45, 0.55]]), np.array([[0.4, 0.6]]), np.array([[1.0, 0.0]])]
    assert tally(outputs).decision("majority").argmax() == 1
    assert tally(outputs).decision("average").argmax() == 0
    assert tally([outputs[0], outputs[2]]).decision("majority").argmax() == 0
    assert tally([outputs[0], np.array([[0.51, 0.49]])]).decision("majority").argmax() == 1


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_are_scikit_learns(classes):
    rng = np.random.default_rng(0)
    labels, output = rng.integers(min(classes, 3), size=100), rng.random((100, classes))
    found = scores(labels, output, classes)
    expected = metrics.precision_recall_fscore_support(
        labels, output.argmax(axis=1), average="binary" if classes == 2 else "macro", zero_division=0
    )
    assert [found["precision"], found["recall"], found["f1"]] == pytest.approx(expected[:3])
    assert found["confusion_matrix"] == metrics.confusion_matrix(labels, output.argmax(axis=1)).tolist()


def test_one_command_gives_the_papers_table(options):
    summary = hpo.train_ensemble(select="all", **options)
    kinds = [*(f"shard {number}" for number in range(1, 6)), "ensemble"]
    for one, name in zip(summary["experiments"], "ABC", strict=True):
        assert one["name"] == name
        assert [model["kind"] for model in one["models"]] == [*kinds, "single", *kinds, *kinds]
        assert one["test_score"] > 0.85 and one["validation_score"] > 0.85
    for one in summary["experiments"][1:]:
        assert one["features"] == [name for name, share in one["importances"].items() if share >= 0.005]
        assert "Signature[3]" in one["features"] and "Signature[1]" not in one["features"]
    assert summary["fits"] == 3 * 16 + 2
    assert "Logistic regression, ensemble" in render(json.loads(json.dumps(summary, allow_nan=False)))


def test_nothing_is_learned_from_test_rows(options, tmp_path):
    changed = options["data"].copy()
    test = held_out(options)
    changed.loc[test, "CityIdentifier"] = changed["Infected"][test] * 1e6 + test
    runs = [
        hpo.train_ensemble(
            **options | {"data": data, "out": tmp_path / str(number)}, select="lgbm", compare=False
        )
        for number, data in enumerate([options["data"], changed])
    ]
    assert runs[0]["experiments"][0]["importances"] == runs[1]["experiments"][0]["importances"]
    assert (tmp_path / "0/model.json").read_text() == (tmp_path / "1/model.json").read_text()


@pytest.mark.parametrize(("vote", "select", "shards"), [("majority", "none", 4), ("average", "rf", 5)])
def test_predict_in_chunks_repeats_the_runs_test_score(options, tmp_path, monkeypatch, vote, select, shards):
    summary = hpo.train_ensemble(vote=vote, select=select, shards=shards, compare=False, **options)
    rows = options["data"].iloc[held_out(options)]
    rows.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr(sources, "_BLOCK_BYTES", 4096)
    predicted = hpo.predict(options["out"], tmp_path / "new.csv")
    assert predicted["Machine"].tolist() == rows["Machine"].tolist()
    assert (
        metrics.confusion_matrix(rows["Infected"], predicted["prediction"]).tolist()
        == summary["confusion_matrix"]
    )
    assert ("votes" in predicted) == (vote == "majority")


@pytest.mark.filterwarnings("ignore:Column .Screen. has 3 cell")
def test_unseen_categories_and_malformed_versions_count_as_missing(options):
    hpo.train_ensemble(compare=False, **options)
    rows = options["data"].head(3)
    odd = hpo.predict(
        options["out"], rows.assign(Signature=["1.2&#x17;3.1", "7", "?"], Lab="new", Screen="new")
    )
    empty = hpo.predict(options["out"], rows.assign(Signature=None, Lab=None, Screen=None))
    pd.testing.assert_frame_equal(odd, empty)
    with pytest.raises(InputError, match="missing: 'Signature'"):
        hpo.predict(options["out"], rows.drop(columns="Signature"))


def test_interrupted_run_keeps_its_finished_shards(options, tmp_path, monkeypatch):
    whole = hpo.train_ensemble(**options | {"out": tmp_path / "whole", "jobs": 2})
    keep, kept = experiment.Experiment._keep, []

    def keep_three(self, name, member):
        if len(kept) == 3:
            raise KeyboardInterrupt
        kept.append(keep(self, name, member))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(experiment.Experiment, "_keep", keep_three)
        hpo.train_ensemble(**options)
    resumed = hpo.train_ensemble(**options)
    assert resumed["fits"] == 16 - 3
    assert without_times(resumed) == without_times(whole)

    (options["out"] / "A-lgbm-2.txt").write_text("cut short")
    with pytest.raises(InputError, match="damaged"):
        hpo.predict(options["out"], options["data"])
    assert hpo.train_ensemble(**options)["fits"] == 1
    assert hpo.train_ensemble(vote="average", **options)["fits"] == 0
    with pytest.raises(InputError, match="other settings"):
        hpo.train_ensemble(shards=3, **options)


def test_lightgbm_is_never_given_another_thread_count(options, monkeypatch):
    """The count is process-wide: binning sparse columns crashes if another shard's fit changes it."""
    library, counts = lightgbm.basic._LIB, []
    create = library.LGBM_DatasetCreateFromSampledColumn

    def spy(*arguments):
        counts.append(dict(pair.split("=") for pair in arguments[-2].value.decode().split()).get("n_jobs"))
        return create(*arguments)

    monkeypatch.setattr(library, "LGBM_DatasetCreateFromSampledColumn", spy)
    hpo.train_ensemble(**options | {"jobs": 2})
    assert counts == ["1"] * 6


def test_dask_gives_the_same_models(options, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = hpo.train_ensemble(compare=False, **options)
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
    ) as cluster:
        remote = hpo.train_ensemble(
            compare=False, scheduler=cluster.scheduler_address, **options | {"out": tmp_path / "dask"}
        )
    assert without_times(remote) == without_times(local)


def test_paper_preset_reaches_lightgbm(options):
    summary = hpo.train_ensemble(preset="paper", compare=False, **options)
    assert summary["best_params"] == PAPER | {"n_estimators": 30}
    used = lightgbm.Booster(model_file=options["out"] / "A-lgbm-1.txt").params
    paper = {"num_leaves": 250, "learning_rate": 0.02, "min_data_in_leaf": 42, "feature_fraction": 0.8}
    paper |= {"bagging_freq": 5, "bagging_fraction": 0.8, "bagging_seed": 11}
    assert {name: used[name] for name in paper} == paper


def test_settings_of_a_sweep_are_taken_unless_they_saw_the_test_rows(options, tmp_path):
    (tmp_path / "space.json").write_text('{"parameters": {"num_leaves": [3, 5], "n_estimators": [10, 20]}}')
    del options["trees"]
    options["keep"] = ["Signature"]
    sweep = hpo.sweep("lgbm", space=tmp_path / "space.json", **options | {"out": tmp_path / "sweep"})
    summary = hpo.train_ensemble(params=tmp_path / "sweep", compare=False, **options)
    assert summary["best_params"] == sweep["best_params"]
    with pytest.raises(InputError, match="seen our test rows"):
        hpo.train_ensemble(params=tmp_path / "sweep", seed=1, **options)
    table, other = (
        options.pop("data"),
        {"params": tmp_path / "sweep", "compare": False, "out": tmp_path / "other"},
    )
    for changed in (table.sort_values("Screen"), table[::-1].drop(columns="Lab"), table.tail(900)):
        with pytest.raises(InputError, match="seen our test rows"):
            hpo.train_ensemble(data=changed, **options | other)
    fresh = table.assign(CityIdentifier=-np.arange(len(table)) / 8)
    assert hpo.train_ensemble(data=fresh, **options | other)["best_params"] == sweep["best_params"]


def test_several_classes_with_one_too_rare_for_every_shard(options):
    labels = options["data"]["Screen"].mask(options["data"].index < 3, "rare")
    summary = hpo.train_ensemble(**options | {"data": options["data"].assign(Infected=labels)})
    assert summary["test_score"] > 0.98
    assert "means over the classes" in render(summary)


def test_regression_is_averaged(options):
    amount = options["data"]["Signature"].str.split(".").str[2].astype(float) / 7
    summary = hpo.train_ensemble(**options | {"data": options["data"].assign(Infected=amount)})
    assert summary["metric"] == "r2" and summary["test_score"] > 0.9
    assert "Linear regression, ensemble" in render(summary)
    assert metrics.r2_score(amount, hpo.predict(options["out"], options["data"])["prediction"]) > 0.9


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"shards": 1}, "shards must be"),
        ({"shards": 900}, "use fewer shards"),
        ({"shards": 20, "preset": "paper", "compare": False}, "no tree could be split"),
        ({"select": "lgb"}, "did you mean 'lgbm'"),
        ({"preset": "paper", "params": "run"}, "not both"),
        ({"params": "nowhere"}, "not a run's folder"),
    ],
)
def test_bad_options(options, given, message):
    with pytest.raises(InputError, match=message):
        hpo.train_ensemble(**options, **given)


def test_command_on_a_tiny_file(telemetry, tmp_path):
    telemetry.head(29).to_csv(tmp_path / "tiny.csv", index=False)
    command = [sys.executable, "-c", "from cagen_cli.tuner import main; main()", "ensemble", "--json"]
    arguments = ["--data", "tiny.csv", "--target", "Infected", "--trees", "20", "--jobs", "1"]
    summary = json.loads(subprocess.check_output([*command, *arguments], cwd=tmp_path))
    assert summary["fits"] == 16
    assert (tmp_path / summary["folder"] / "model.json").is_file()

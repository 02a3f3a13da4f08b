"""A loaded model before scikit-learn, threads and processes, and with a threshold."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV, CalibrationDisplay
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_info, threadpool_limits

import hpo
from cagen_py import InputError

from ..released.test_released_runs import FINISHED
from ..released.test_released_runs import HERE as RELEASED
from .conftest import EVERY_MEMBER, FEATURES, FEW, TABLE, save

LABELS = TABLE.label


@pytest.mark.parametrize("name", FINISHED)
def test_a_released_run_loads_and_predicts_as_it_did(name):
    model, new = hpo.load(RELEASED / name), pd.read_csv(RELEASED / "new.csv")
    expected = pd.read_csv(RELEASED / "expected" / f"{name}.csv")
    for rows in (new, new.to_dict("records"), new[model.feature_names_in_].to_numpy()):
        if is_regressor(model):
            np.testing.assert_allclose(model.predict(rows), expected.prediction, rtol=1e-6)
        else:
            assert model.predict(rows).tolist() == expected.prediction.tolist()
            columns = [f"probability_{label}" for label in model.classes_]
            np.testing.assert_allclose(model.predict_proba(rows), expected[columns], rtol=1e-6)


def test_a_summary_is_no_folder():
    with pytest.raises(InputError, match=r'summary\["folder"\], not a dict'):
        hpo.load({"folder": "run"})


def test_scorers_are_right_when_the_positive_class_sorts_first(booster):
    model, malware = hpo.load(booster), hpo.predict(booster, FEATURES).probability_malware
    assert (model.classes_.tolist(), model.positive_class_) == (["malware", "normal"], "malware")
    assert is_classifier(model) and model.feature_names_in_.tolist() == list(FEATURES)
    for scorer, expected in {
        "roc_auc": metrics.roc_auc_score(LABELS == "malware", malware),
        "neg_log_loss": -metrics.log_loss(LABELS == "malware", malware),
        "accuracy": ((malware > 0.7) == (LABELS == "malware")).mean(),
    }.items():
        assert metrics.get_scorer(scorer)(model, FEATURES, LABELS) == pytest.approx(expected)
    assert model.score(FEATURES, LABELS) == pytest.approx(expected)


def test_scikit_learn_inspects_plots_and_calibrates_it(booster):
    from matplotlib.figure import Figure

    model, x, y, figure = hpo.load(booster), FEATURES[:150], LABELS[:150], Figure()
    found = permutation_importance(model, x, y, scoring="roc_auc", n_repeats=1, random_state=0)
    assert x.columns[found.importances_mean.argmax()] in ("size", "ratio")
    ax = figure.add_subplot()
    assert metrics.RocCurveDisplay.from_estimator(model, x, y, pos_label="malware", ax=ax).roc_auc > 0.85
    assert metrics.PrecisionRecallDisplay.from_estimator(model, x, y, ax=ax).average_precision > 0.85
    assert metrics.ConfusionMatrixDisplay.from_estimator(model, x, y, ax=ax).confusion_matrix.sum() == 150
    assert CalibrationDisplay.from_estimator(model, x, y, n_bins=5, strategy="uniform", ax=ax).prob_true.size
    shown = PartialDependenceDisplay.from_estimator(
        model, x.fillna(0), ["ratio"], grid_resolution=3, ax=figure.add_subplot()
    )
    assert np.diff(shown.pd_results[0].average[0]).max() < 0  # Of "normal", the second class.
    assert CalibratedClassifierCV(FrozenEstimator(model), cv=2).fit(x, y).score(x, y) > 0.75


def test_it_gives_no_cross_validated_score_on_rows_that_it_has_seen(booster):
    with pytest.raises(InputError, match="cannot be fitted again"):
        cross_val_score(hpo.load(booster), FEATURES, LABELS, error_score="raise")


@pytest.mark.filterwarnings("error:The y_prob values do not sum to one")
def test_classes_that_are_spelled_as_numbers_are_sorted_as_text(tmp_path):
    labels = pd.qcut(FEATURES["size"], 3, labels=["02", "9", "10"]).astype("str")
    model = hpo.load(save(tmp_path, FEATURES.assign(y=labels), [{"learner": "xgb", **FEW}]))
    assert (model.classes_.tolist(), model.threshold_, model.positive_class_) == (
        ["02", "10", "9"],
        None,
        None,
    )
    assert metrics.get_scorer("neg_log_loss")(model, FEATURES, labels) > -0.3
    with pytest.raises(InputError, match="threshold needs a target with two classes, and 'y' has 3"):
        model.predict(FEATURES, threshold=0.5)


def test_a_regression_is_in_its_own_units_and_has_no_probabilities(tmp_path):
    values = 1e12 + FEATURES["size"] / 7
    model = hpo.load(save(tmp_path, FEATURES.assign(y=values), EVERY_MEMBER[3:6:2]))
    assert is_regressor(model) and not hasattr(model, "predict_proba") and model.threshold_ is None
    assert model.score(FEATURES, values) > 0.9
    with pytest.raises(InputError, match="'y' is a regression"):
        hpo.load(tmp_path, threshold=0.5)


def test_a_row_is_positive_only_above_the_threshold(booster):
    model = hpo.load(booster)
    malware = model.predict_proba(FEATURES)[:, 0]
    tie = np.sort(malware)[300]
    assert model.threshold_ == 0.7
    for found, threshold in (
        (model.predict(FEATURES), 0.7),
        (hpo.predict(booster, FEATURES).prediction, 0.7),
        (model.predict(FEATURES, threshold=tie), tie),
        (hpo.load(booster, threshold=tie).predict(FEATURES), tie),
        (hpo.predict(booster, FEATURES, threshold=tie).prediction, tie),
        (hpo.predict(booster, FEATURES.to_numpy(), threshold=0).prediction, 0),
    ):
        assert ((found == "malware") == (malware > threshold)).all()


def test_without_a_threshold_of_its_own_a_model_cuts_at_a_half_unless_it_votes(blend):
    assert hpo.load(blend).threshold_ == 0.5
    assert hpo.load(RELEASED / "ensemble").threshold_ is None


@pytest.mark.parametrize("threshold", [-0.1, 50, np.nan, "0.5", True])
def test_a_threshold_is_a_probability(booster, threshold):
    with pytest.raises(InputError, match="threshold is a probability from 0 to 1"):
        hpo.load(booster, threshold=threshold)


def test_threads_share_a_new_model_and_keep_their_own_limits(blend):
    sizes = [1, 1, 1, 600, 1, 20] * 4
    model, rows = hpo.load(blend), FEATURES.to_dict("records")

    def serve(size):
        with threadpool_limits(2, "openmp"):
            output = model.predict_proba(rows[:size])
            assert {one["num_threads"] for one in threadpool_info() if one["user_api"] == "openmp"} == {2}
        return output

    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(serve, sizes))
    expected = model.predict_proba(rows)
    for size, output in zip(sizes, found, strict=True):
        np.testing.assert_allclose(output, expected[:size], rtol=1e-10)


def test_it_can_be_sent_to_another_process(blend):
    model = hpo.load(blend, threshold=0.9)
    copy = pickle.loads(pickle.dumps(model))  # noqa: S301
    assert (copy.predict(FEATURES) == model.predict(FEATURES)).all()


_SERVICE = """
import json, os, signal, sys, hpo
model, rows = hpo.load(sys.argv[1]), json.load(sys.stdin)
expected = model.predict(rows).tolist()
if not os.fork():
    signal.alarm(120)
    os._exit(model.predict(rows).tolist() != expected)
print(json.dumps([os.wait()[1], list(sys.modules)]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_service_imports_only_its_own_learner_and_may_fork(booster):
    rows = json.dumps(FEATURES.to_dict("records"))
    done = subprocess.run(
        [sys.executable, "-c", _SERVICE, booster], input=rows, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    status, modules = json.loads(done.stdout)
    assert status == 0
    heavy = {
        "xgboost",
        "skops",
        "sklearn.ensemble",
        "numba",
        "matplotlib",
        "optuna",
        "jinja2",
        "hpo.samplers",
    }
    assert "lightgbm" in modules and not heavy & set(modules)


def test_native_files_name_their_features_as_far_as_their_libraries_allow(tmp_path):
    import lightgbm
    import skops.io
    import xgboost

    odd = ["size", "a b", "a_b", 'x[1]<"2"', "k:v=1,\t{2}", "gr\u00f6\u00dfe", "Column_0"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(TABLE), len(odd))), columns=odd)
    table = table.assign(packer=TABLE.packer, y=table["a b"] > 0)
    save(tmp_path, table, [{"learner": name, "coding": "target", **FEW} for name in ("lgbm", "xgb", "rf")])
    coded = ["packer", "packer(count)", "packer(mean)"]
    booster = lightgbm.Booster(model_file=tmp_path / "member-1.txt")
    assert booster.feature_name() == ["size", "a_b_2", "a_b", "x(1)<_2_", "k_v_1__(2)", *odd[5:], *coded]
    assert booster.dump_model()["feature_names"][booster.feature_importance("gain").argmax()] == "a_b_2"
    booster = xgboost.Booster(model_file=tmp_path / "member-2.ubj")
    assert booster.feature_names == [*odd[:3], 'x(1)_"2"', "k:v=1,_{2}", *odd[5:], *coded]
    assert pd.Series(booster.get_score(importance_type="total_gain")).idxmax() == "a b"
    forest = skops.io.load(Path(tmp_path, "member-3.skops"), trusted=["sklearn.tree._tree.Tree"])
    assert forest.feature_names_in_.tolist() == [*odd, "packer", "packer[count]", "packer[mean]"]
    assert hpo.load(tmp_path).score(table, table.y) > 0.95

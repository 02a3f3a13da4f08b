"""Curves, thresholds, calibration, importances and columns that give the label away."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn import metrics
from sklearn.calibration import calibration_curve

from hpo.analysis.curves import MOST_CURVES, describe_outputs
from hpo.analysis.giveaways import find_giveaways
from hpo.analysis.importances import column_importances
from hpo.api.options import Options
from hpo.api.study import Study
from hpo.data.column_types import ColumnType
from hpo.data.table import load_table
from hpo.learners.coding import Coding
from hpo.learners.derived import Pair


def detector(rows=3000, digits=9):
    rng = np.random.default_rng(0)
    scores = rng.beta(0.4, 0.9, rows).round(digits)
    return (rng.random(rows) < scores).astype(int), np.column_stack((1 - scores, scores))


@pytest.mark.parametrize("digits", [1, 9])
@pytest.mark.parametrize("weighted", [False, True])
def test_curves_and_rates_are_those_of_scikit_learn(digits, weighted):
    labels, output = detector(digits=digits)
    weights = np.random.default_rng(1).integers(0, 4, len(labels)) if weighted else None
    found, given = describe_outputs(labels, output, weights), {"sample_weight": weights}
    (curve,), scores = found["curves"], output[:, 1]
    assert curve["roc_auc"] == pytest.approx(metrics.roc_auc_score(labels, scores, **given))
    assert curve["average_precision"] == pytest.approx(
        metrics.average_precision_score(labels, scores, **given)
    )
    assert len(curve["fpr"]) <= 121 and (curve["fpr"][0], curve["fpr"][-1]) == (0, 1)
    assert metrics.auc(curve["fpr"], curve["detection"]) == pytest.approx(curve["roc_auc"], abs=0.003)
    exact = np.column_stack(metrics.precision_recall_curve(labels, scores, **given)[:2])
    for point in list(zip(curve["precision"], curve["detection"], strict=True))[1:]:
        assert np.abs(exact - point).max(axis=1).min() < 1e-4
    for row in found["thresholds"]:
        (passed, alarms), (missed, hits) = metrics.confusion_matrix(
            labels, scores > row["threshold"], **given
        )
        assert row["fpr"] == pytest.approx(alarms / (passed + alarms))
        assert row["detection"] == pytest.approx(hits / (missed + hits))
        assert row["precision"] == (pytest.approx(hits / (hits + alarms)) if hits + alarms else None)
        assert weighted or (row["false_positives"], row["detected"]) == (alarms, hits)


def test_calibration_is_that_of_scikit_learn_and_shows_a_model_that_is_too_sure():
    labels, output = detector()
    bins = describe_outputs(labels, output)["calibration"]
    expected = calibration_curve(labels, output[:, 1], n_bins=10, strategy="uniform")
    assert np.allclose([[one[key] for one in bins] for key in ("observed", "predicted")], expected)

    def covered(bins):
        return sum(one["interval"][0] <= one["predicted"] <= one["interval"][1] for one in bins)

    too_sure = output**3 / (output**3).sum(axis=1, keepdims=True)
    assert covered(bins) >= 9 and covered(describe_outputs(labels, too_sure)["calibration"]) <= 4


@pytest.mark.parametrize(
    ("labels", "output", "curves"),
    [
        ([0, 0, 0], [[0.5, 0.5]] * 3, 0),
        ([0, 1], [[1, 0], [0, 1]], 1),
        ([0, 1], [[0.5, 0.5]] * 2, 1),
        ([0, 2, 2], [[0.2, 0.3, 0.5]] * 3, 2),
        (range(20), np.eye(20), MOST_CURVES),
        ([1.5, 2.5], [2, 2], 0),
    ],
)
def test_degenerate_test_rows_give_plain_json(labels, output, curves):
    found = describe_outputs(np.array(labels), np.array(output, np.float32))
    assert len(json.loads(json.dumps(found, allow_nan=False))["curves"]) == curves
    assert sum(one["rows"] for one in found["calibration"]) == len(labels)


def test_importances_go_back_through_codings_and_parts_to_the_user_s_columns():
    types = {"day": ColumnType("date", parts=["month"]), "shop": ColumnType("category")}
    coding = Coding([[2]], [], [np.zeros((5, 2))], [Pair(0, "/", 3)])
    members = [
        (np.array([1, 1, 0, 0, 0, 2, 2, 4]), coding, 0.75),
        (np.array([0, 0, 0, 7, 0]), Coding(), 0.25),
    ]
    found = column_importances(members, ["day", "day[month]", "shop", "price", "unused"], types)
    assert found == pytest.approx({"price": 0.4, "day": 0.3, "shop": 0.3}) and next(iter(found)) == "price"
    assert column_importances([(np.zeros(1), Coding(), 1)], ["x"], {}) == {}


def named(labels, columns, rows=None, groups=None, **options):
    frame = pd.DataFrame(columns)
    table = load_table(frame.assign(y=labels), "y", keep=list(frame))
    rows, groups = (np.arange(len(frame)) if given is None else given for given in (rows, groups))
    return [one["column"] for one in find_giveaways(table, rows, groups, **options)]


def words(numbers):
    return pd.Categorical([f"w{number}" for number in numbers])


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.99, 0.01], [0.6, 0.3, 0.0995, 0.0005], [0.02] * 50])
def test_every_kind_of_column_that_gives_a_class_away_is_named_and_no_other(shares):
    rng, count = np.random.default_rng(0), 6000
    labels = np.sort(rng.choice(len(shares), count, p=shares))
    leaks = {
        "copy": np.where(rng.random(count) < 0.01, 0, labels),
        "scrambled": rng.permutation(len(shares))[labels] + rng.random(count),
        "word": words(labels),
        "family": words(rng.permutation(999)[labels * 5 + rng.integers(5, size=count)]),
    }
    if len(shares) == 2:
        leaks["gap"] = np.where(labels, rng.random(count), np.nan)
        leaks["rare"] = words(labels * rng.integers(10**6, size=count))
    others = {f"of {size}": words(rng.integers(size, size=count)) for size in (3, 300, 3000, 10**6)}
    others |= {"telling": labels + rng.normal(0, 0.6, count), "constant": 1, "sorted": words(range(count))}
    assert set(named(words(labels), leaks | others)) == set(leaks)


def test_a_regression_s_leak_is_named_whatever_its_tail():
    rng = np.random.default_rng(0)
    logs = rng.normal(0, 3, 3000)
    leaks = {"log": logs + rng.normal(0, 0.2, 3000), "band": words((logs * 2).round())}
    others = {"telling": logs + rng.normal(0, 1.5, 3000), "shop": words(rng.integers(1500, size=3000))}
    assert set(named(np.exp(logs), leaks | others)) == set(leaks)


def test_a_category_gains_nothing_by_remembering_a_group():
    groups = np.arange(3000) // 10
    labels = np.random.default_rng(0).integers(2, size=300)[groups]
    assert named(labels, {"patient": words(groups)}) == ["patient"]
    assert named(labels, {"patient": words(groups)}, groups=groups) == []


def test_only_the_given_rows_with_weight_are_judged():
    rng, first = np.random.default_rng(0), np.arange(1000) < 500
    labels = rng.integers(2, size=1000)
    columns = {"early": np.where(first, labels, 1 - labels * rng.integers(2, size=1000))}
    assert named(labels, columns) == []
    assert named(labels, columns, np.arange(500)) == named(labels, columns, weights=first * 2.0) == ["early"]


def test_chance_names_none_of_many_columns_on_few_rows():
    rng = np.random.default_rng(0)
    noise = {f"c{n}": one for n, one in enumerate(rng.random((1000, 40)))}
    assert named(np.arange(40) % 2, noise) == named(np.arange(40) < 3, noise) == []


def test_a_sparse_matrix_is_judged_by_its_fullest_columns():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=500)
    rows, columns = np.arange(500).repeat(20), rng.integers(10**6, size=10_000)
    columns[::20][labels == 1] = 765_432
    matrix = csr_array((np.ones(10_000), (rows, columns)), shape=(500, 10**6))
    assert named(labels, {"unused": labels}, sparse=matrix) == ["x765432"]


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("params", [{}, {"landmarks": 150}])
def test_a_linear_model_s_importances_follow_what_the_label_is_made_of(params, classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(900, 3)) * [1000, 1, 1], columns=["noise", "strong", "weak"])
    frame["kind"] = words(kinds := rng.integers(4, size=900))
    signal = 3 * frame.strong + frame.weak + 4.5 * (kinds == 2) + rng.normal(size=900)
    study = Study(
        "auto", Options(frame.assign(y=pd.qcut(signal, classes, False) if classes else signal), "y")
    )
    growth = study.objective.begin({"learner": "linear"} | params, study.objective.fold(0))
    list(growth.steps(np.inf))
    noise, strong, weak, kind = growth.trained().importances
    assert strong > kind > weak > noise

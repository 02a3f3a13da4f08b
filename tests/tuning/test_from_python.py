import time
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import f1_score, fbeta_score, make_scorer
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, TimeSeriesSplit, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import hpo
from cagen_py import InputError
from hpo.data.splits import split_table
from hpo.data.table import load_table

from .conftest import make_frame

FRAME = make_frame().drop(columns=["colour", "d"])
X, Y = FRAME[["a", "b", "c"]].to_numpy(), FRAME.y.to_numpy()
WORDS = np.where(Y, "attack", "benign")  # The positive class sorts first.
ONE_TREE = {"max_depth": [3]}


def tune(model, data, target, **options):
    return hpo.tune(model, data, target, **{"budget": 3, "jobs": 1, "cv": 2} | options)


@pytest.mark.parametrize(
    ("data", "target"),
    [
        (X, Y),
        (X.tolist(), Y.tolist()),
        (X, Y[:, None]),
        (X, pd.Categorical(Y)),
        (FRAME.drop(columns="y"), pd.Series(Y, index=range(400, 0, -1))),
        (FRAME, FRAME.y),  # The labels' own column is no feature.
        (FRAME.drop(columns="y").to_dict("records"), FRAME[["y"]]),
    ],
)
def test_every_form_of_the_same_data_gives_the_same_table(data, target):
    found, expected = load_table(data, target), load_table(FRAME, "y")
    assert np.array_equal(found.features, expected.features)
    assert np.array_equal(found.labels, expected.labels)
    assert found.target.classes == [0, 1]


def test_an_array_keeps_every_column_in_its_place():
    odd = np.column_stack((np.arange(400), np.full(400, np.nan), X, 20240101 + np.arange(400) % 28))
    summary = tune("lgbm", odd, WORDS, out="run")
    assert summary["data"]["features"] == [f"x{n}" for n in range(6)]
    assert (hpo.load("run").predict(odd) == WORDS).mean() > 0.75


def words_and_labels(rows, seed):
    rng = np.random.default_rng(seed)
    common = sparse.csr_array((rng.random((rows, 6)) < 0.4) * rng.normal(size=(rows, 6)))
    rare = sparse.random_array((rows, 6000), density=3e-4, rng=rng)
    return sparse.hstack((rare, common)).tocoo(), common @ np.arange(6.0) > 0.5


@pytest.mark.parametrize("model", ["auto", "lgbm", "xgb", "rf"])
def test_a_sparse_matrix_is_never_made_dense(model, monkeypatch):
    (x, y), (new, truth) = words_and_labels(1000, 0), words_and_labels(300, 1)
    for kind in (sparse.csr_matrix, sparse.csr_array, sparse.csc_matrix, sparse.csc_array, sparse.coo_array):

        def only_narrow(matrix, *given, to_array=kind.toarray, **options):
            assert matrix.shape[0] <= 5 or matrix.shape[1] <= 2000
            return to_array(matrix, *given, **options)

        monkeypatch.setattr(kind, "toarray", only_narrow)
    space = {"n_estimators": [10], "max_features": [None]} if model == "rf" else None
    summary = tune(model, x, y, budget=2, cv=1, space=space, test=(new, truth), out="run")
    assert summary["test_accuracy"] > 0.8
    assert next(iter(summary["importances"])) == "x6005"
    model = hpo.load("run")
    assert (model.predict(new) == truth).mean() == pytest.approx(summary["test_accuracy"], abs=0.1)
    assert model.predict_proba(new.tocsr()[:5].toarray()) == pytest.approx(model.predict_proba(new)[:5])


def test_sparse_twins_stay_together():
    x, y = words_and_labels(300, 0)
    doubled = sparse.vstack((x, x))
    twins = np.unique(doubled.tocsr()[:, np.unique(x.col)].toarray(), axis=0, return_inverse=True)[1]
    groups = split_table(load_table(doubled, np.tile(y, 2))).groups
    assert len(set(groups)) == len(set(twins)) == len(set(zip(groups, twins, strict=True)))


@pytest.mark.parametrize("model", ["auto", "lgbm", "xgb", "rf", "dt"])
@pytest.mark.parametrize("classifies", [False, True])
def test_heavy_rows_win_over_light_ones(model, classifies):
    rng = np.random.default_rng(0)
    x, is_heavy = rng.normal(size=(600, 2)), rng.random(600) < 0.35
    y = np.where(is_heavy, x[:, 0], -x[:, 0])
    y, weights = y > 0 if classifies else y, np.where(is_heavy, 1e6, 1e3)
    summary = tune(model, x, y, weight=weights, budget=9 if model in ("auto", "dt") else 2, cv=1, out="run")
    assert summary["test_accuracy" if classifies else "test_score"] > (
        0.8 if classifies else 0.4
    )  # Unweighted, r2 is below 0.
    assert np.corrcoef(hpo.predict("run", pd.DataFrame(x).add_prefix("x")).prediction, x[:, 0])[0, 1] > 0.5
    if model == "auto":
        linear = [one.score for one in hpo.read_run("run").trials if one.params["learner"] == "linear"]
        assert min(linear) > (-0.4 if classifies else 0.8)


def test_a_weight_column_is_no_feature_and_rows_without_weight_are_dropped(command):
    FRAME.assign(w=np.arange(400) % 4).to_csv("data.csv", index=False)
    status, printed, _ = command("sweep", "dt", "--data", "data.csv", "--target", "y", "--weight", "w")
    assert status == 0
    assert "300 rows, 3 features" in printed


def gain(model, x, y):
    return float(np.mean((model.predict(x) == "attack") * np.where(y == "attack", np.abs(x[:, 0]), -1)))


@pytest.mark.parametrize("scorer", [make_scorer(fbeta_score, beta=2, pos_label="attack"), gain])
@pytest.mark.parametrize(
    "cv", [KFold(3), list(TimeSeriesSplit(2).split(X)), PredefinedSplit(np.arange(400) % 3 - 1)]
)
def test_a_scorer_and_folds_of_ones_own_give_scikit_learn_s_score(scorer, cv):
    summary = tune("dt", X, WORDS, metric=scorer, cv=cv, test="none", space=ONE_TREE)
    tree = DecisionTreeClassifier(max_depth=3, random_state=0)
    assert summary["validation_score"] == pytest.approx(
        cross_val_score(tree, X, WORDS, scoring=scorer, cv=cv).mean()
    )


def test_a_scorer_of_ones_own_ranks_beside_a_false_positive_rate():
    summary = tune("dt", X, WORDS, metric=gain, fpr=0.1)
    assert (summary["metric"], summary["threshold"]["fpr"]) == ("gain", 0.1)


def test_a_splitter_also_chooses_the_test_rows():
    splits = split_table(load_table(X, Y), cv=TimeSeriesSplit(3))
    assert splits.test.tolist() == list(range(300, 400))
    assert all(fold.train.max() < fold.valid.min() and fold.valid.max() < 300 for fold in splits.folds)
    groups = np.arange(400) % 10
    summary = tune("auto", X, Y, group=groups, cv=GroupKFold(5), metric=make_scorer(f1_score))
    assert (summary["data"]["test_rows"], summary["data"]["folds"]) == (80, 5)


def test_listed_folds_go_by_the_given_positions_though_rows_were_dropped():
    table = load_table(X, np.where(np.arange(400) < 10, np.nan, Y))
    (fold,) = split_table(table, cv=[(np.arange(300), np.arange(300, 400))]).folds
    assert np.array_equal(table.as_given(fold.valid), X[300:])


def test_a_run_is_not_resumed_with_another_scorer():
    tune("dt", X, Y, metric=lambda model, x, y: 1.0, out="run")
    with pytest.raises(InputError, match=r"other settings \(scorer\)"):
        tune("dt", X, Y, metric=lambda model, x, y: 2.0, out="run")


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, Y), {}, "first argument names the model"),
        (("dt", X), {}, "give the labels"),
        (("dt", X, Y[1:]), {}, r"each of the 400 rows, not the shape \(399,\)"),
        (("dt", X, X), {}, r"not the shape \(400, 3\)"),
        (("dt", X, 3), {}, "rows, not 3"),
        (("dt", X[:, 0], Y), {}, r"not the shape \(400,\)"),
        (("dt", [[1, 2], [3]], [0, 1]), {}, "equally many columns"),
        (("dt", {"a": [1]}, Y), {}, "not dict"),
        (("dt", "data.csv", Y), {}, "must name a column"),
        (("dt", FRAME, FRAME.y == 0), {}, "may give them away"),
        (("dt", X, Y), {"weight": -np.ones(400)}, "row 1 has the weight -1"),
        (("dt", X, Y), {"weight": WORDS}, "are not numbers"),
        (("dt", X, Y), {"weight": np.zeros(400)}, "too few"),
        (("dt", X, Y), {"metric": f1_score}, "make_scorer"),
        (("dt", X, Y), {"metric": ["f1", "accuracy"]}, "a scorer or its name"),
        (("dt", X, Y), {"metric": lambda model, x, y: model.predict(x[::-1]).sum()}, "the very X"),
        (("dt", X, Y), {"cv": 2.5}, "a whole number or a splitter"),
        (("dt", X, Y), {"cv": KFold}, "a whole number or a splitter"),
        (("dt", X, Y), {"cv": GroupKFold(2)}, "cannot split 400 rows"),
        (("dt", X, Y), {"cv": [([0, 1], [1, 2])]}, "rows that it trains on"),
        (("dt", X, Y), {"cv": [([0, 1], [400])]}, "cannot split"),
        (("dt", X, Y), {"cv": KFold(2), "time_column": np.arange(400)}, "give only one"),
        (("dt", X, Y), {"jobs": "2"}, "a whole number"),
        (("dt", X, Y), {"drop": [0]}, "a column's name"),
        (("dt", X, Y), {"test": X}, r"a pair \(X, y\)"),
        (("dt", X, Y), {"test": (sparse.csr_array(X), Y)}, "sparse if the data is"),
        (("dt", X, Y), {"space": 3}, "space"),
    ],
)
def test_a_wrong_argument_gets_a_plain_error(arguments, options, message):
    with pytest.raises(InputError, match=message):
        hpo.tune(*arguments, **options)


def test_a_scorer_on_threads_leaves_the_caller_s_warnings_on():
    def unhurried(model, x, y):
        time.sleep(0.002 * (model.predict(x)[:9].sum() if len(y) > 100 else 0))  # So that two calls overlap.
        return 1.0

    hpo.sweep("dt", X, Y, space={"max_depth": [1, 2, 3, 4]}, metric=unhurried, jobs=2, cv=2)
    assert ("ignore", None, Warning, None, 0) not in warnings.filters

"""Target encoding and derived features, and that no row learns from a label that it must not see."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from hpo.api.options import Options
from hpo.api.study import Study
from hpo.learners import member
from hpo.learners.coding import Coding, coded
from hpo.learners.linear_output import scaled_columns

ROWS = 600
rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "shop": pd.Categorical(rng.integers(40, size=ROWS)),
        "x": np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(size=ROWS)),
        "owner": rng.integers(150, size=ROWS),
        "day": rng.integers(50, size=ROWS),
        "y": rng.normal(size=ROWS),
    }
)


def fold_of(frame, **options):
    study = Study("lgbm", Options(frame, "y", cv=1, **options))
    return study.folds.load(0), study.splits.folds[0].train


def test_means_are_those_of_the_other_inner_folds():
    data, _ = fold_of(FRAME)
    coding, encoded = coded(data, "target")
    shop, labels, part = data.train_x[:, 0], data.train_y, data.inner.part

    def mean(category, among):
        own = among & (shop == category)
        return (labels[own].sum() + 10 * labels[among].mean()) / (own.sum() + 10)

    assert encoded.train_x[:, -1] == pytest.approx(
        [mean(shop[n], part != part[n]) for n in range(len(shop))], abs=1e-6
    )
    data.valid_x[0, 0] = np.nan  # An unseen category.
    expected = [mean(category, part >= 0) for category in data.valid_x[:, 0]]
    assert Coding.load(coding.export()).apply(data.valid_x)[:, -1] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "options", [{}, {"group": "owner"}, {"time_column": "day"}, {"group": "owner", "time_column": "day"}]
)
def test_no_row_sees_its_own_label_nor_its_twin_s_its_group_s_or_a_later_one(options):
    frame = pd.concat([FRAME, FRAME.head(200).assign(y=rng.normal(size=200))], ignore_index=True)
    if len(options) == 2:
        frame["owner"] = frame.day * 3 + frame.owner % 6  # Groups that span two days.
    data, rows = fold_of(frame, **options)
    before, table = coded(data, "target")[1].train_x[:, -1], frame.iloc[rows]
    for changed in range(0, len(rows), 40):
        other, _ = fold_of(frame, **options)
        other.train_y[changed] += 1000
        moved = np.abs(coded(other, "target")[1].train_x[:, -1] - before) > 1e-3
        blind = rows % ROWS == rows[changed] % ROWS
        blind |= (table.owner == table.owner.iloc[changed]) & ("group" in options)
        blind |= (table.day <= table.day.iloc[changed]) & ("time_column" in options)
        assert not moved[blind].any()
        assert moved.any() or "time_column" in options


def test_a_ratio_and_a_cross_are_found_and_noise_is_not():
    wide = pd.DataFrame(rng.uniform(1, 9, (8000, 3)), columns=list("abc"))
    wide = wide.assign(
        p=pd.Categorical(rng.integers(20, size=8000)), q=pd.Categorical(rng.integers(20, size=8000))
    )
    noise, worth = rng.normal(size=8000), rng.normal(size=(20, 20))
    coding = coded(
        fold_of(wide.assign(y=3 * (wide.a > wide.b) + worth[wide.p, wide.q] + noise))[0], "derived"
    )[0]
    assert {coding.pairs[0].first, coding.pairs[0].second} == {0, 1}
    assert {3, 4} in map(set, coding.sources)
    coding = coded(fold_of(wide.assign(y=noise))[0], "derived")[0]
    assert (coding.pairs, [one for one in coding.sources if len(one) > 1]) == ([], [])


@pytest.mark.parametrize("classes", [2, 3])
def test_the_plain_linear_model_is_scikit_learn_s(classes):
    data, _ = fold_of(FRAME.assign(y=pd.qcut(FRAME.y + FRAME.x.fillna(0), classes, labels=False)))
    training = member("linear").untuned(True, 0).train({"penalty": 4.0}, data, 1)
    train, valid = (scaled_columns(training.arrays, x) for x in (data.train_x, data.valid_x))
    expected = LogisticRegression(alpha=4.0, max_iter=200).fit(train, data.train_y).predict_proba(valid)
    np.testing.assert_allclose(
        member("linear").load(training.export(), classes)(data.valid_x), expected, atol=1e-5
    )


@pytest.mark.parametrize("classes", [0, 2])
def test_a_kernel_learns_a_circle(classes):
    plane = pd.DataFrame(rng.normal(size=(1500, 2)), columns=["a", "b"])
    radius = np.hypot(plane.a, plane.b)
    data, _ = fold_of(plane.assign(y=radius > 1 if classes else radius))
    training = member("linear").untuned(classes > 0, 0).train({"landmarks": 200}, data, 1)
    output = member("linear").load(training.export(), classes)(data.valid_x)
    assert np.abs((output[:, 1] if classes else output) - data.valid_y).mean() < 0.05


@pytest.mark.parametrize("name", ["lgbm", "xgb"])
def test_a_saved_booster_keeps_its_sets_of_categories(name):
    data = coded(fold_of(FRAME.assign(y=FRAME.shop.astype(int) % 2 + FRAME.y / 100))[0], "native")[1]
    stumps = {"n_estimators": 30, "max_depth": 1, "learning_rate": 0.5}
    stumps |= {"min_data_per_group": 1, "cat_smooth": 1} if name == "lgbm" else {}
    training = member(name).untuned(False, 0).train(stumps, data, 1)
    output = member(name).load(training.export(), 0)(data.valid_x)
    np.testing.assert_allclose(output, training.model().output(data.valid_x), atol=1e-6)
    assert np.abs(output - data.valid_y).mean() < 0.05

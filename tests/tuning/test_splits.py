import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from cagen_py import InputError
from hpo.data.preparation import Preparation
from hpo.data.splits import split_table
from hpo.data.table import load_table

from .conftest import make_frame


def sides(splits):
    return [(splits.train, splits.test), *splits.folds]


def assert_apart(splits, keys):
    for train, held_out in sides(splits):
        assert not set(keys[train]) & set(keys[held_out])


@pytest.mark.parametrize("cv", [1, 4])
def test_rows_sorted_by_label_are_stratified_and_the_test_rows_are_in_no_fold(cv):
    table = load_table(make_frame(1000, classes=5).sort_values("y"), "y")
    splits = split_table(table, cv=cv)
    assert np.bincount(table.labels[splits.test]).tolist() == [40] * 5
    assert len(splits.folds) == cv
    for train, valid in splits.folds:
        assert np.bincount(table.labels[valid]).tolist() == [40] * 5
        assert sorted([*train, *valid, *splits.test]) == list(range(1000))
    assert split_table(table, cv=cv, seed=1).test.tolist() != splits.test.tolist()


def test_twins_stay_together_even_with_different_labels_and_one_huge_group(frame):
    doubled = pd.concat([frame, frame.assign(y=1 - frame.y)[:200], frame.iloc[[0] * 150]])
    splits = split_table(load_table(doubled, "y"))
    assert_apart(splits, doubled.index.to_numpy())
    assert abs(len(splits.test) - 150) < 5
    assert "350 rows repeat another" in splits.notes[0]


def test_too_few_distinct_rows_are_split_plainly_and_it_says_so():
    splits = split_table(load_table(make_frame(3000)[["colour", "y"]], "y"))
    assert len(splits.test) == 600
    assert "not kept together: with 3 distinct rows" in splits.notes[0]


@pytest.mark.parametrize("count", [4, 40])
def test_groups_stay_together_and_are_no_feature(frame, count):
    groups = np.arange(len(frame)) % count
    table = load_table(frame.assign(family=groups), "y", group="family")
    assert_apart(split_table(table, cv=2), groups)
    assert "family" not in table.features


def test_twins_in_different_groups_join_their_groups(frame):
    doubled = pd.concat([frame, frame[:20]]).assign(family=np.arange(420) // 3)
    splits = split_table(load_table(doubled, "y", group="family"))
    assert_apart(splits, doubled.family.to_numpy())
    assert_apart(splits, doubled.index.to_numpy())


@pytest.mark.parametrize("cv", [1, 3])
def test_chronological_splits_score_only_later_rows_without_earlier_twins(frame, cv):
    doubled = pd.concat([frame, frame[:50]])
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(60, size=450), "D")
    splits = split_table(load_table(doubled.assign(day=days), "y", time_column="day"), cv=cv)
    assert_apart(splits, doubled.index.to_numpy())
    for train, later in sides(splits):
        assert days[train].max() < days[later].min()


def test_a_class_of_one_row_stays_out_of_the_test_split_and_is_named(frame):
    frame.loc[0, "y"] = 7
    splits = split_table(load_table(frame, "y"))
    assert 0 in splits.train
    assert splits.notes == ["Too rare or too clustered to be in every split: class 7."]


def test_the_paper_s_protocol_is_scikit_learn_s_plain_split(frame):
    splits = split_table(load_table(pd.concat([frame, frame[:3]]), "y"), protocol="paper", seed=5)
    train, test = train_test_split(np.arange(403), random_state=5)
    assert (splits.train.tolist(), splits.test.tolist()) == (train.tolist(), test.tolist())


@pytest.mark.parametrize(
    ("loading", "options", "message"),
    [
        ({"group": "same"}, {}, "too few groups"),
        ({"time_column": "same"}, {}, "too few distinct times"),
        ({"time_column": "copy"}, {}, "only one class"),
        ({}, {"cv": 0}, "^cv must be"),
        ({}, {"cv": 3, "protocol": "paper"}, "takes no cv"),
    ],
)
def test_impossible_splits_are_refused(frame, loading, options, message):
    table = load_table(frame.assign(same=1, copy=frame.y + frame.b / 100), "y", **loading)
    with pytest.raises(InputError, match=message):
        split_table(table, **options)


def test_preparation_learns_from_training_rows_only():
    frame = pd.DataFrame(
        {"n": [1, 3, np.nan, np.inf, np.nan], "c": pd.Categorical(["b", "a", "b", "new", "B"])}
    )
    train, rest = np.arange(3), np.arange(3, 5)
    plain = Preparation.fit(frame, train)
    assert plain.categories == {"c": ["a", "b"]}
    np.testing.assert_array_equal(plain.transform(frame, rest), np.float32([[1e37, np.nan], [np.nan, 1]]))
    full = Preparation.fit(frame, train, impute=True, scale=True)
    assert full.medians == {"n": 2, "c": -1}
    matrix = full.transform(frame, train)
    np.testing.assert_allclose([matrix.mean(axis=0), matrix.std(axis=0)], [[0, 0], [1, 1]], atol=1e-6)

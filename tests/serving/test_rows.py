"""Every form of rows against the plain path, which reads a table column by column."""

import warnings
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import hpo
from cagen_py import InputError
from hpo.data.column_types import ColumnType, for_new_file
from hpo.data.new_rows import RowReader
from hpo.data.preparation import Preparation
from hpo.data.reading import read_batches
from hpo.data.sources import open_source
from hpo.learners.coding import Coding, _keys

from .conftest import FEATURES, FEW, TABLE, save

ROW = FEATURES.to_dict("records")[0]


def plain_matrix(reader, frame):
    types = {name: for_new_file(known, None, None) for name, known in reader.types.items()}
    (features,) = read_batches(open_source(frame), types, {})
    return reader.preparation.transform(features)


def fast_matrix(reader, rows):
    return np.vstack([reader.prepare(batch) for batch in reader.batches(rows, reader.doubts(rows))])


def test_the_table_has_every_type_of_column(blend):
    saved = hpo.load(blend).saved
    assert {known.kind for known in saved.types.values()} == {"number", "category", "date"}
    assert saved.types["address"].parts and "flags" in saved.preparation.ranks


FORMS = {
    "frame": lambda frame: frame,
    "shuffled, with other columns": lambda frame: frame.assign(other="x").iloc[:, ::-1],
    "other case": lambda frame: frame.rename(columns=lambda name: f" {name.upper()}"),
    "nullable": lambda frame: frame.convert_dtypes(),
    "parsed": lambda frame: frame.astype({"packer": "category", "seen": "datetime64[us]"}),
    "arrow": pa.Table.from_pandas,
    "array": lambda frame: frame.to_numpy(),
    "nameless frame": lambda frame: pd.DataFrame(frame.to_numpy()),
    "structured array": lambda frame: frame.to_records(),
    "lists": lambda frame: frame.to_numpy().tolist(),
    "dicts": lambda frame: frame.to_dict("records"),
    "dicts in other case": lambda frame: frame.rename(columns=str.title).to_dict("records"),
    "dicts of text": lambda frame: frame.astype("str").fillna("").to_dict("records"),
}


@pytest.fixture(scope="module")
def loaded(blend):
    FEATURES.to_csv(blend / "new.csv", index=False)
    return hpo.load(blend), hpo.predict(blend, blend / "new.csv")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gets_the_answers_of_a_file(loaded, form):
    model, expected = loaded
    found = model.predict_proba(FORMS[form](FEATURES))
    np.testing.assert_allclose(found, expected[["probability_malware", "probability_normal"]], rtol=1e-10)


def test_a_row_scores_alike_alone_and_in_a_batch(loaded):
    model, expected = loaded
    alone = [model.predict_proba(row)[0, 0] for row in FEATURES[:40].to_dict("records")]
    np.testing.assert_allclose(alone, expected.probability_malware[:40], rtol=1e-10)
    assert model.predict(FEATURES.iloc[3]) == expected.prediction[3]
    assert model.predict(FEATURES).tolist() == expected.prediction.tolist()


@pytest.mark.parametrize("learner", ["lgbm", "xgb", "rf"])
def test_trees_give_the_very_same_probability_alone_and_in_a_batch(learner, tmp_path):
    model = hpo.load(save(tmp_path, TABLE, [{"learner": learner, "n_estimators": 20}]))
    alone = np.vstack([model.predict_proba(row) for row in FEATURES[:100].to_dict("records")])
    assert (alone == model.predict_proba(FEATURES)[:100]).all()


def test_rows_in_many_batches_keep_their_order(booster):
    model, many = hpo.load(booster), pd.concat([FEATURES] * 4)
    expected = np.tile(model.predict_proba(FEATURES), (4, 1))
    model.reader._batch_rows = 1100
    for rows in (many, many.to_numpy(), many.to_dict("records")):
        assert (model.predict_proba(rows) == expected).all()


EMPTY = [None, np.nan, pd.NA, pd.NaT, "", "NA", " ? "]
NUMBERS = [0, -3, 2**24 + 1, 2**53 + 1, -(2**63), 2**64 - 1, 10**400, 0.1, -1e300, np.inf, True, np.False_]
NUMBERS += [np.uint8(7), np.float32(0.5), Decimal("2.5"), "12", "-007", "1.250", "1,250", "1.5e3", "1_000"]
NUMBERS += ["$5", "0x10", " 4", "true", "-", "\u0663"]
WORDS = [
    "tea",
    "Tea",
    "TEA",
    "COFFEE",
    "coffee ",
    "milk",
    "caf\u00e9",
    "CAFE\u0301",
    7,
    7.0,
    "7.0",
    "007",
    2134,
]
WORDS += [8, 0.5, "-3", -3, True, "a\n", np.str_("tea"), np.int64(7), 1e22]
DATES = ["2024-02-29", "2024-02-30", "2024-01-31 23:59", "2024-01-31T23:59:59.5", "2024-01-31T23:30:00-05:30"]
DATES += ["2024-01-31T10:00:00Z", "1969-12-31 23:59:59.25", "2024-1-5", "2024-01-31 24:00", date(2024, 3, 1)]
DATES += [
    datetime(2024, 3, 1, 5, tzinfo=UTC),
    pd.Timestamp("2024-03-01 00:30", tz="Asia/Tokyo"),
    "31/01/2024",
]
KNOWN = ["-3", "02134", "7", "Tea", "caf\u00e9", "coffee", "tea"]
PARTS = ["month", "day", "weekday", "day of year", "hour"]


@pytest.mark.parametrize(
    ("known", "learned", "cells"),
    [
        (ColumnType("number", "."), {}, NUMBERS),
        (ColumnType("number", ","), {"ranks": {"x": [-3, 0.5, 12, 2**24]}, "medians": {"x": 2}}, NUMBERS),
        (ColumnType("number"), {"ranks": {"x": [12]}, "scales": {"x": [1.5, 3]}}, NUMBERS),
        (ColumnType("number", ".", ["low bits"]), {}, NUMBERS),
        (ColumnType("category"), {"categories": {"x": KNOWN}}, WORDS),
        (ColumnType("category"), {"categories": {"x": ["2024-01-31", "2024-02-29"]}}, DATES[:4]),
        (ColumnType("date", "ISO8601", PARTS), {"ranks": {"x": [1706745599, 1706745600]}}, DATES),
        (ColumnType("date", "%d/%m/%Y"), {}, DATES[-3:]),
        (ColumnType("version", version=[True, True]), {}, ["1.2.3", "v10.0", "none"]),
    ],
)  # fmt: skip
def test_a_single_cell_is_read_as_its_column_would_be(known, learned, cells):
    reader = RowReader({"x": known}, Preparation(known.feature_names("x"), **learned))
    for cell in [*cells, *EMPTY]:
        try:
            expected = plain_matrix(reader, pd.DataFrame({"x": pd.Series([cell], dtype=object)}))
        except InputError:
            with pytest.raises(InputError, match="column 'x'"):
                fast_matrix(reader, [{"x": cell}])
        else:
            np.testing.assert_array_equal(fast_matrix(reader, [{"x": cell}]), expected, repr(cell))


def test_codings_are_looked_up_together_as_they_would_be_one_by_one():
    rng = np.random.default_rng(0)
    matrix = rng.choice(np.array([0, -0.0, 1, 2, 3, np.nan], np.float32), (5000, 4))
    sources = [[0], [1], [2, 0], [1, 2, 3]]
    keys = [np.unique(_keys(matrix[:5], one)) for one in sources]
    values = [rng.random((len(one) + 1, 3), np.float32) for one in keys]
    expected = [
        own[pd.Index(known).get_indexer(_keys(matrix, one))]
        for one, known, own in zip(sources, keys, values, strict=True)
    ]
    np.testing.assert_array_equal(Coding(sources, keys, values).apply(matrix), np.hstack([matrix, *expected]))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"size": 1}, "row 0: 6 column.* are missing: 'ratio'"),
        ([ROW, {name: ROW[name] for name in ROW if name != "packer"}], "row 1: 1 column.*'packer'"),
        (FEATURES.drop(columns="size"), "the data frame: 1 column.*'size'"),
        (FEATURES[["size", *FEATURES]], "2 columns are named 'size'"),
        ([ROW, 5], "row 1 is of type int"),
        (FEATURES.to_dict("list"), "holds a list, not a single value"),
        (ROW | {"size": [1, 2]}, "'size' holds a list"),
        (ROW | {"seen": "31/01/2024"}, "the rows: column 'seen' holds '31/01/2024'"),
        (FEATURES.assign(size=FEATURES.packer), "'size' should hold numbers"),
        (ROW | {"packer": "a\udcff"}, "'packer' holds .*not valid Unicode"),
        (np.zeros((2, 3)), "has 3 columns, and the model takes the 7"),
        (sparse.eye_array(3), "sparse matrix has 3 columns"),
        (np.zeros(7), r"shape \(7,\).*one row is written"),
        ([[1, 2], [3]], "rows of equal length"),
        (np.zeros((1, 7), complex), "complex"),
        ("new.csv", "not str; hpo.predict reads files"),
        (None, "not NoneType"),
    ],
)
def test_wrong_rows_get_a_plain_error(loaded, rows, message):
    with pytest.raises(InputError, match=message):
        loaded[0].predict(rows)


def test_no_rows_get_no_predictions(loaded):
    for rows in ([], FEATURES[:0], np.empty((0, 7))):
        assert (loaded[0].predict(rows).shape, loaded[0].predict_proba(rows).shape) == ((0,), (0, 2))


def test_it_warns_of_stray_words_and_of_many_new_categories_but_not_of_one(loaded):
    model, new = loaded[0], ROW | {"packer": "Novel"}
    with warnings.catch_warnings(action="error"):
        assert (model.predict_proba(new) == model.predict_proba(ROW | {"packer": None})).all()
    for rows in ([new] * 20, pd.DataFrame([new] * 1001)):
        with pytest.warns(UserWarning, match="'packer' has [\\d,]+ cell.*'Novel'"):
            model.predict(rows)
    with pytest.warns(UserWarning, match="'size'.*'big'.*count as missing"):
        model.predict(ROW | {"size": "big"})


X = sparse.random_array((200, 12), density=0.3, rng=0).toarray().round(2)
X[:, 4:11] = 0  # A model of a sparse matrix leaves such columns out.
Y = (X[:, 0] + X[:, 1] > 0.3) * 1
NAMED = pd.DataFrame(X).add_prefix("x")


def test_a_sparse_matrix_s_absent_entries_are_zeros_and_it_is_made_dense_by_batches(tmp_path, monkeypatch):
    model = hpo.load(save(tmp_path, NAMED.assign(y=Y), [{"learner": "xgb", **FEW}]))
    expected, made_dense, toarray = model.predict_proba(NAMED), [], sparse.csr_array.toarray
    model.reader._batch_rows = 50
    monkeypatch.setattr(
        sparse.csr_array, "toarray", lambda rows: made_dense.append(rows.shape[0]) or toarray(rows)
    )
    for rows in (
        X,
        sparse.csr_matrix(X).todense(),
        sparse.coo_array(X),
        sparse.csc_matrix(X),
        X.astype(np.float32),
    ):
        assert (model.predict_proba(rows) == expected).all()
    assert made_dense == [50] * 4
    gaps = np.where(X == 0, np.nan, X)
    assert (model.predict_proba(np.ma.masked_equal(X, 0)) == model.predict_proba(gaps)).all()
    assert hpo.predict(tmp_path, X).equals(hpo.predict(tmp_path, NAMED))


@pytest.mark.parametrize("learner", ["lgbm", "xgb", "rf"])
def test_a_model_of_a_sparse_matrix_takes_every_form(learner, tmp_path):
    rows, space = sparse.csr_matrix(X, dtype=np.float32), {"n_estimators": [8]}
    hpo.sweep(learner, rows, Y, space=space, cv=1, jobs=1, out=tmp_path / "run")
    model = hpo.load(run := tmp_path / "run")
    kept, (_, library) = [0, 1, 2, 3, 11], model.saved.members[0]
    assert model.saved.preparation.columns == list(NAMED.columns[kept])
    expected = library(rows[:, kept])[:, 1]
    assert ((expected > 0.5) == Y).mean() > 0.8 and model.feature_names_in_.tolist() == list(NAMED)
    with_zeros = sparse.csr_array((X.ravel(), np.tile(np.arange(12), 200), np.arange(201) * 12))
    dicts = [{name: cell for name, cell in row.items() if cell} for row in NAMED.to_dict("records")]
    for given in (X, NAMED, with_zeros, sparse.coo_matrix(X), dicts, NAMED.to_dict("records")):
        np.testing.assert_allclose(model.predict_proba(given)[:, 1], expected, rtol=1e-6)
    assert with_zeros.nnz == X.size
    NAMED.to_csv("new.csv", index=False)
    np.testing.assert_allclose(hpo.predict(run, "new.csv").probability_1, expected, rtol=1e-6)
    assert model.predict({}) == model.predict(np.zeros((1, 12)))
    for wrong, message in (
        ({"x12": 1}, "takes x0 to x11"),
        ({"x1": "a"}, "should hold numbers"),
        (X.T, "200 col"),
    ):
        with pytest.raises(InputError, match=message):
            model.predict(wrong)

import gzip
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cagen_py import InputError
from hpo.data import sources
from hpo.data.table import load_table

ROWS = [("size", "weight", "kind", "y")] + [
    (str(900 + 37 * n * n), f"{n * 1.25 + 0.5}", ("cat", "dog", "")[n % 3], ("no", "yes")[n % 2])
    for n in range(30)
]


def text(rows=ROWS, separator=",", cell=lambda value: value):
    return "".join(separator.join(map(cell, row)) + "\n" for row in rows)


def with_column(name, values):
    return [(*row, str(value)) for row, value in zip(ROWS, [name, *values], strict=True)]


def under_header(lines):
    return text().replace("\n", f"\n{lines}\n", 1)


def load(content, target="y", **options):
    Path("data.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_table("data.csv", target, **options)


def test_a_clean_file_gives_compact_numbers_and_categories():
    table = load(text())
    assert table.features.dtypes.astype(str).tolist() == ["int16", "float32", "category"]
    assert table.features.iloc[1].tolist() == [937, 1.75, "dog"]
    assert table.features.kind.isna().sum() == 10
    assert (table.target.classes, table.labels[:2].tolist(), table.notes) == (["no", "yes"], [0, 1], [])


@pytest.mark.parametrize(
    "content",
    [
        text(separator=";"),
        text(separator="\t"),
        text(separator="|"),
        text(separator=", "),
        text(separator=", ", cell=lambda value: value or "?"),
        text(cell=lambda value: f'"{value}"'),
        text(cell=lambda value: f'"{int(value):,}"' if value.isdigit() else value),
        text(separator=";", cell=lambda value: value.replace(".", ",")),
        text(cell=lambda value: f"${value}" if "." in value else value),
        "\ufeff" + text().replace("\n", "\r\n"),
        text().replace("\n", "\r"),
        text().rstrip(),
        "\n" + text().replace("\n", "\n\n") + "  \n,,,\n",
        "Pets, as weighed\n\n" + text(),
        "Pets,,,\nexported,today,,\n,,,\n" + text(),
        "Pets, as weighed\n" + text(separator=";", cell=lambda value: value.replace(".", ",")),
        "sep=;\n" + text(separator=";"),
        text().replace("\n", ",\n"),
        under_header("cm,kg,,"),
        under_header("[m2],(1/s),[-],-"),
        under_header(",kg,,"),
        under_header("length,mass,,\n\ncm,kg,,"),
        text(ROWS[:9]) + "\ufeff" + text(ROWS[:1] + ROWS[9:]),
        text() + f"{sum(int(row[0]) for row in ROWS[1:])},558.75,Total,15\n",
        text(
            separator=";",
            cell=lambda v: f"{int(v):,}".replace(",", ".") if v.isdigit() else v.replace(".", ","),
        ),
        text(separator="\t", cell=lambda value: f"{int(value):,}" if value.isdigit() else value),
    ],
    ids=range(26),
)
def test_files_as_people_save_them_read_the_same(content):
    assert load(content).fingerprint() == load(text()).fingerprint()


def test_archives_parquet_and_frames_read_the_same():
    expected = load(text()).fingerprint()
    packed = ("DATA.CSV.GZ", "data.parquet.csv.gz")
    for name in packed:
        Path(name).write_bytes(gzip.compress(text().encode()))
    with zipfile.ZipFile("one.zip", "w") as one, zipfile.ZipFile("two.zip", "w") as two:
        for archive, name in ((one, "a.csv"), (one, "__MACOSX/._a.csv"), (two, "a.csv"), (two, "b.csv")):
            archive.writestr(name, text())
    frame = pd.read_csv("data.csv")
    frame.astype({"kind": "category"}).to_parquet("data.parquet")
    frame.to_parquet("data.parquet.gz", compression="gzip")
    files = (*packed, "one.zip", "two.zip/b.csv", "data.parquet", "data.parquet.gz")
    for source in (*files, frame, frame.astype(object)):
        assert load_table(source, "Y").fingerprint() == expected
    with tarfile.open("all.tar.gz", "w:gz") as tar:
        tar.add("data.csv")
    for archive, listing in (("two.zip", r"a\.csv, b\.csv"), ("all.tar.gz", r"data\.csv")):
        with pytest.raises(InputError, match=listing):
            load_table(archive, "y")


def test_stray_words_among_numbers_count_as_missing_and_are_reported():
    table = load(text(with_column("age", ["unknown", *np.arange(29) % 9])))
    assert table.features.age.isna().tolist() == [True] + [False] * 29
    assert "'age' has numbers and 1 other cells, such as 'unknown': they count as missing" in table.notes[0]


def test_a_first_row_of_placeholders_with_a_label_is_data():
    assert len(load(under_header("unknown,unknown,cat,no")).labels) == 31


def test_skipped_rows_are_reported_and_a_total_is_not_a_regression_s_label():
    table = load(under_header("cm,kg,,") + "343535,558.75,,\n", "weight")
    assert (len(table.labels), table.labels.max()) == (30, 36.75)
    assert table.notes == [
        "Skipped line 2, which holds units or descriptions and no data.",
        "Skipped the last row, which holds the columns' totals.",
    ]


def test_the_saved_index_of_a_sampled_frame_is_no_feature():
    load(text())
    frame = pd.read_csv("data.csv").set_axis(np.arange(30) ** 3)
    frame.to_parquet("indexed.parquet")
    frame.to_csv("indexed.csv")
    for source in ("indexed.parquet", "indexed.csv", pd.read_csv("indexed.csv")):
        assert list(load_table(source, "y").features) == ["size", "weight", "kind"]


def test_a_column_of_codes_and_words_is_a_category_and_says_so():
    table = load(text(with_column("doors", ["2", "4", "5more"] * 10)))
    assert list(table.features.doors.cat.categories) == ["2", "4", "5more"]
    assert "read as categories" in table.notes[0]


def test_a_column_that_turns_to_words_in_a_later_batch_keeps_its_spelling(monkeypatch):
    content = text(with_column("code", ["007"] * 12 + ["bond", "Q", "M"] * 6))
    expected = load(content)
    monkeypatch.setattr(sources, "_BLOCK_BYTES", 128)
    assert (
        load(content).features.code.tolist()
        == expected.features.code.tolist()
        == ["007"] * 12 + ["bond", "Q", "M"] * 6
    )


def test_rows_without_a_label_are_dropped_and_counted():
    table = load(text().replace(",no\n", ",?\n", 2).replace(",yes\n", ",\n", 1))
    assert (len(table.labels), table.notes) == (27, ["Dropped 3 row(s) with no label."])


@pytest.mark.parametrize(
    ("values", "is_identifier"),
    [
        ([f"file{n}" for n in range(30)], True),
        (range(30), True),
        (range(10**12, 10**12 + 300, 10), True),
        (np.random.default_rng(0).permutation(30), True),
        ([f"{n}.0" for n in range(30)], False),
        (np.random.default_rng(0).choice(10**6, 30), False),
        ([f"file{n % 5}" for n in range(30)], False),
    ],
)
def test_identifiers_are_known_by_their_content(values, is_identifier):
    content = text(with_column("id", values))
    assert load(content).identifiers == ["id"] * is_identifier
    assert "id" in load(content, keep=["id"]).features


def test_a_counter_that_restarts_or_was_sampled_is_an_identifier():
    rng = np.random.default_rng(0)
    columns = {"joined": np.arange(1000) % 600, "sampled": rng.choice(9000, 1000, replace=False)}
    frame = pd.DataFrame(columns | {"hour": np.arange(1000) % 24, "y": rng.integers(2, size=1000)})
    assert load_table(frame, "y").identifiers == ["joined", "sampled"]


@pytest.mark.parametrize(
    ("values", "options", "classes"),
    [
        (["1.0", "0", "1"] * 10, {}, [0, 1]),
        (["benign", "Malware", "Malware"] * 10, {}, ["benign", "Malware"]),
        (["common", "common", "a rarity"] * 10, {}, ["common", "a rarity"]),
        (["False", "True", "True"] * 10, {}, ["False", "True"]),
        ([0, 1] * 15, {"positive": "0"}, [1, 0]),
        ([10, 9, 2] * 10, {}, [2, 9, 10]),
        ([10, 9, 2] * 10, {"task": "regression"}, []),
        ([0.5, 1.5, 2.5] * 10, {}, []),
        (range(30), {}, []),
        (["1.1", "1.10", "1.2"] * 10, {"task": "classification"}, ["1.1", "1.10", "1.2"]),
        (["no", "yes"] * 15, {"positive": "NO"}, ["yes", "no"]),
        (["a", "A", "b"] * 10, {"task": "classification"}, ["A", "a", "b"]),
    ],
)
def test_the_target_sets_the_task_and_the_positive_class_comes_last(values, options, classes):
    assert load(text(with_column("t", values)), "t", **options).target.classes == classes


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no header row"),
        (text(ROWS[:1]), {}, "no rows below the header"),
        (text(ROWS[:5]), {}, "too few"),
        (text(), {"target": "wieght"}, "no column 'wieght'; did you mean 'weight'"),
        (text(), {"target": None}, "to predict with target"),
        (text(), {"drop": ["y"]}, "contradict"),
        (text(), {"drop": ["size", "weight", "kind"]}, "no feature columns"),
        (text(), {"task": "regression"}, "cannot be a regression"),
        (text(), {"positive": "maybe"}, "no class 'maybe'"),
        (text() + "1,2\n", {}, "Row #32: Expected 4 columns, got 2"),
        (text().replace("weight", "size"), {}, "2 columns are named 'size'"),
        (text().replace("cat", "café").encode("cp1252"), {}, "UTF-8"),
        (text().encode("utf-16"), {}, "UTF-8"),
        (text().replace("yes", "no"), {}, "1 different value"),
        (text().replace("yes", "Yes", 1), {}, "both 'Yes' and 'yes'"),
        (text(with_column("t", ["oops", *np.arange(29) % 2])), {"target": "t"}, "numbers, but also 'oops'"),
        ("n\ty\n" + "1,250\tno\n" * 30, {}, "decimal or a thousands separator"),
        (under_header("cm,kg,species,answer"), {}, "data.csv:2: this row has words above columns of numbers"),
        (text(with_column("t", ["1.1", "1.10", "1.2"] * 10)), {"target": "t"}, "both '1.1' and '1.10'"),
        (text(with_column("t", ["01", "1", "2"] * 10)), {"target": "t"}, "both '01' and '1'"),
        (text(with_column("t", ["n\u00e9", "ne\u0301", "x"] * 10)), {"target": "t"}, "holds both"),
        (text(with_column("day", ["01/02/2024"] * 30)), {"time_column": "day"}, "order of day and month"),
    ],
    ids=range(22),
)
def test_bad_or_ambiguous_input_names_the_cause(content, options, message):
    with pytest.raises(InputError, match=message):
        load(content, **options)


@pytest.mark.parametrize(
    "changes",
    [{5: '"see log'}, {29: '"see log'}, {5: '"see log', 20: '"again'}, {5: '"see log', 20: 'about 5"'}],
    ids=["open", "near the end", "two", "closed by chance"],
)
@pytest.mark.parametrize("block", [128, 1 << 20])
def test_a_stray_quote_is_refused_with_its_line(changes, block, monkeypatch):
    monkeypatch.setattr(sources, "_BLOCK_BYTES", block)
    content = text(with_column("note", [changes.get(row, "ok") for row in range(1, 31)]))
    with pytest.raises(InputError, match=f"data.csv:{min(changes) + 1}: a quote is left open"):
        load(content)


def test_quoted_cells_may_hold_lines_and_separators_and_follow_a_space():
    notes = ['"p, q"', '"one, two\nthree"', '"say ""p, q"""'] * 10
    for separator in (",", ", "):
        table = load(text(with_column("note", notes), separator))
        assert table.features.note[:3].tolist() == ["p, q", "one, two\nthree", 'say "p, q"']

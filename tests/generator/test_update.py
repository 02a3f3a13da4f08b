"""`update` keeps sound rows, repairs stale ones in the fewest cells, and adds what is missing."""

import csv
import json
from contextlib import nullcontext
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from cagen_py import InputError, Model, generate, read_array, update, verify
from cagen_py.algorithms import auto, repair
from cagen_py.support.progress import Pace

from .naive import random_case

OLD = {"os": ["linux", "mac", "windows"], "db": ["pg", "lite"], "tls": [True, False]}
SUITE = """id,os,db,tls,result
1,linux,pg,true,pass
2,linux,lite,false,pass
3,mac,pg,false,fail
4,mac,lite,true,pass
5,windows,pg,true,pass
6,windows,lite,false,"pass, slowly"
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 150_000)
    monkeypatch.chdir(tmp_path)
    Path("suite.csv").write_text(SUITE)


def updated(model, path="suite.csv"):
    result = update(model, path)
    result.array.write(path)
    assert verify(model, read_array(path, model))
    return result, list(csv.DictReader(Path(path).read_text().splitlines()))


def test_a_sound_suite_is_left_as_it_is():
    result, _ = updated(OLD)
    assert str(result) == "6 kept, 0 changed, 0 added" and Path("suite.csv").read_text() == SUITE


def test_a_lost_value_is_replaced_and_marked():
    result, rows = updated(OLD | {"os": ["linux", "bsd", "windows"]})
    assert (result.kept, result.changed, result.added) == ([0, 1, 4, 5], [2, 3], [])
    assert [row["cagen_update"] for row in rows] == ["", "", *["changed: os was mac"] * 2, "", ""]
    assert list(rows[2].values())[:5] == ["3", "bsd", "pg", "false", "fail"]
    assert rows[5]["result"] == "pass, slowly"


def test_a_new_rule_changes_one_cell_and_adds_what_was_lost():
    result, rows = updated(Model(OLD, constraints=["not (os == 'mac' and db == 'lite')"]))
    assert (result.changed, result.changed_cells, rows[3]["cagen_update"]) == ([3], 1, "changed: db was lite")
    assert [(row["id"], row["cagen_update"]) for row in rows[6:]] == [("", "added")]


def test_a_new_parameter_changes_every_row_and_a_dropped_one_stays_as_a_column():
    result, rows = updated({"os": OLD["os"], "db": OLD["db"], "arch": ["x86", "arm"]})
    assert list(rows[0]) == ["id", "os", "db", "arch", "tls", "result", "cagen_update"]
    assert len(result.changed) == 6 and rows[0]["cagen_update"] == "changed: arch is new"


def test_marks_outlast_the_next_update():
    updated(OLD | {"os": ["linux", "bsd", "windows"]})
    _, rows = updated(OLD | {"os": ["linux", "bsd", "windows"], "db": ["pg", "my"]})
    assert [row["cagen_update"] for row in rows[2:4]] == [
        "changed: os was mac",
        "changed: os was mac; changed: db was lite",
    ]


def test_a_likely_renaming_is_pointed_out():
    with pytest.warns(UserWarning, match="if it is the column 'tls', rename that"):
        update({"os": OLD["os"], "db": OLD["db"], "use_tls": [True, False]}, "suite.csv")


def test_a_renaming_is_also_told_by_the_values():
    with pytest.warns(UserWarning, match="if it is the column 'db', rename that"):
        update({"os": OLD["os"], "storage": OLD["db"], "tls": [True, False]}, "suite.csv")


@pytest.mark.parametrize("line", ["Smoke tests,,,,", "Total,,,3,5"])
def test_a_heading_or_a_total_is_not_repaired_into_a_test(line):
    Path("suite.csv").write_text(SUITE.replace("3,mac", f"{line}\n3,mac") + "7,bsd,my,maybe,\n")
    with pytest.warns(UserWarning, match="suite.csv:4: this is no test"):
        result = update(OLD, "suite.csv")
    assert (len(result.kept), result.changed, result.added) == (6, [6], [])
    with pytest.raises(InputError, match=r"would lose the text at suite\.csv:4"):
        result.array.write("suite.csv")


@pytest.mark.parametrize("small", [1 << 20, 0], ids=["csv", "arrow"])
def test_joined_files_may_repeat_their_header(small, monkeypatch):
    monkeypatch.setattr("cagen_py.suites.array_cells._SMALL_FILE", small)
    Path("suite.csv").write_text(f"{SUITE}\ufeff{SUITE}", encoding="utf-8")
    assert str(update(OLD, "suite.csv")) == "12 kept, 0 changed, 0 added"
    assert verify(OLD, "suite.csv").rows == 12
    assert verify("suite.csv", ignore=["id", "result"]).parameters == {"os": 3, "db": 2, "tls": 2}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_file_rewritten_in_place_keeps_its_separator_line_ends_and_encoding(encoding):
    text = SUITE.replace('"pass, slowly"', "zäh").replace(",", ";").replace("\n", "\r\n")
    Path("suite.csv").write_bytes(saved := text.encode(encoding))
    array = update(OLD, "suite.csv", encoding=None if encoding == "utf-8-sig" else encoding).array
    array.write("suite.csv")
    array.write("other.csv")
    assert Path("suite.csv").read_bytes() == saved
    assert Path("other.csv").read_bytes() == SUITE.replace('"pass, slowly"', "zäh").encode()


def test_a_value_that_the_encoding_lacks_leaves_the_file_as_it_was():
    with pytest.raises(InputError, match="its encoding has no 'λ'"):
        update(OLD | {"db": ["pg", "λ"]}, "suite.csv", encoding="cp1252").array.write("suite.csv")
    assert Path("suite.csv").read_text() == SUITE


def test_the_header_is_found_among_many_other_columns_and_below_a_title():
    lines = [f"{line};a{n};b{n}" for n, line in enumerate(SUITE.replace(",", ";").splitlines())]
    Path("suite.csv").write_text("\r\n".join(["Release tests", *lines]))
    assert update({"os": OLD["os"], "db": ["pg", "my"]}, "suite.csv").changed == [1, 3, 5]


@pytest.mark.parametrize("name", ["suite.csv", "suite.json", "suite.xlsx"])
def test_kept_rows_keep_their_aliases(name):
    old = Model({"pay": ["card", "cash"], "n": [1, 2, 3]}, aliases={(0, 0): ["debit"]})
    generate(old).write(name)
    new = Model({"pay": ["card", "cash"], "n": [1, 2, 3]}, aliases={(0, 0): ["credit", "debit"]})
    generate(old).write("before.json")
    update(new, name).array.write("after.json")
    assert "debit" in Path("after.json").read_text()
    assert json.loads(Path("after.json").read_text()) == json.loads(Path("before.json").read_text())


def test_free_cells_stay_free():
    array = generate([4, 4, 2, 2], keep_free=True)
    assert -1 in array.indices
    assert np.array_equal(update([4, 4, 2, 2], array).array.indices, array.indices)


@pytest.mark.parametrize("form", [lambda array: array, list, lambda array: array.to_frame()])
def test_rows_from_python(form):
    old, model = generate(OLD), Model(OLD | {"os": ["windows", "linux"]})
    result = update(model, form(old))
    assert result.changed == [r for r, row in enumerate(old) if row["os"] == "mac"]
    assert all(result.array[r] == old[r] for r in result.kept) and verify(model, result.array)
    assert list(result.array.to_frame()["cagen_update"][result.changed]) == ["changed: os was mac"] * 2


@pytest.mark.parametrize(
    ("text", "message"), [("os,db\nx,y\n", "no cell holds a value"), ("a,b,c\n1,2,3\n", "no parameter 'a'")]
)
def test_another_models_suite_is_refused(text, message):
    Path("suite.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        update(OLD, "suite.csv")


@pytest.mark.parametrize("seed", range(40))
def test_rows_are_repaired_in_the_fewest_cells(seed):
    case = random_case(seed)
    rows = np.random.default_rng(seed).integers(0, case.model.levels, (12, len(case.model.levels)))
    with pytest.warns(UserWarning) if case.model.impossible_values() else nullcontext():
        result = update(case.model, rows.tolist(), case.strength, lambda_=case.times)
    fewest = [(np.array(list(case.valid)) != row).sum(axis=1).min() for row in rows]
    assert (result.array.indices[:12] != rows).sum(axis=1).tolist() == fewest
    assert result.changed == np.flatnonzero(fewest).tolist()
    new_rows = list(map(tuple, result.array.indices.tolist()))
    assert set(new_rows) <= case.valid and not case.missing(new_rows)


def test_one_cell_is_preferred_to_the_many_that_it_clashes_with():
    model = Model([2] * 8 + [3], constraints=[f"p8 == 0 or p{n} == 0" for n in range(8)])
    freed = repair.with_fewest_cells_freed(model.compiled_rules, np.ones((1, 9), np.int16), Pace())
    assert freed.tolist() == [[1] * 8 + [-1]]


def test_a_rule_with_too_many_conflicts_to_list_still_keeps_all_that_it_can():
    model = Model([2] * 16, constraints=[" + ".join(f"p{n}" for n in range(16)) + " <= 3"])
    rows = np.array([row * 4 for row in product((0, 1), repeat=4)][-3:], np.int16)
    freed = repair.with_fewest_cells_freed(model.compiled_rules, rows, Pace())
    assert (freed == -1).sum(axis=1).tolist() == (rows.sum(axis=1) - 3).tolist()

import io
import json
import subprocess
import sys

import numpy as np
import pytest

from cagen_py import CoveringArray, InputError, Model, load, read_array
from cagen_py.suites import array_cells, array_writer

AWKWARD = Model(
    {
        "text, odd": ["a,b", 'say "hi"', " pad ", "two\nlines", "", "\t", "Тверь", "#1", "N/A", "A,B"],
        "mixed": [1, "1", True, 1.5, None, "null", 2**70],
        "floats": [0.1, 1e-30, float("inf"), 3.0],
        "objects": [(1, 2), [1, 2], {"k": 1}, int],
    }
)
SMALL = Model({"os": ["linux", "mac"], "rate": [0.5, 2], "jit": [True, False]})
ROWS = [[0, 1, 0], [1, 0, 1]]


def array_of(model, rows):
    return CoveringArray(model=model, indices=np.array(rows, np.int16), strength=2, lower_bound=2)


def written(array, **options):
    array.write(file := io.BytesIO(), **options)
    return file.getvalue().decode()


@pytest.mark.parametrize("format", ["csv", "tsv", "json"])
@pytest.mark.parametrize("indices", [False, True])
@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("arrow", [False, True])
def test_files_read_back_unchanged(tmp_path, monkeypatch, format, indices, header, arrow):
    monkeypatch.setattr(array_writer, "_CELLS_PER_BLOCK", 50)
    if arrow:
        monkeypatch.setattr(array_cells, "_SMALL_FILE", 0)
    rows = np.random.default_rng(0).integers(-1, AWKWARD.levels, (100, 4))
    for first in range(10):
        rows[0] = np.array(first) % AWKWARD.levels
        array_of(AWKWARD, rows).write(path := tmp_path / f"a.{format}", indices=indices, header=header)
        assert (read_array(path, AWKWARD) == rows).all()


@pytest.mark.parametrize("width", [1, 3])
def test_large_json_is_read_by_pieces(saved, monkeypatch, width):
    model = Model({name: [1, True, "1", None, 1.5, 'a"}'] for name in "xyz"[:width]})
    rows = np.random.default_rng(0).integers(-1, 6, (50, width))
    text = written(array_of(model, rows), format="json")
    assert list(array_cells._object_lines(text)) == list(model.names)
    monkeypatch.setattr(array_cells, "_SMALL_FILE", 0)
    assert (read_array(saved(text), model) == rows).all()


def test_rows_are_the_users_own_objects():
    array = array_of(AWKWARD, [[0, 2, -1, 1], [1, 4, 0, 3]])
    assert array[0] == {"text, odd": "a,b", "mixed": True, "objects": [1, 2]}
    assert array[0]["objects"] is AWKWARD.values[3][1]
    assert list(array) == array[:] == [array[0], array[-1]]
    assert array.to_frame()["mixed"].tolist() == [True, None]
    assert array.to_frame()["floats"].isna().tolist() == [True, False]
    frame = array_of(SMALL, ROWS).to_frame()
    assert frame["jit"].dtype == bool
    assert list(map(type, frame["rate"])) == [int, float]


def test_numbers_keep_their_spelling(saved):
    array = array_of(load(saved('{"parameters": {"x": [1e-3, 0.50]}}')), [[0], [1]])
    assert written(array) == "x\n1e-3\n0.50\n"
    assert written(array, format="json") == '[\n{"x": 1e-3},\n{"x": 0.50}\n]\n'


def test_aliases_take_turns_across_blocks(saved, monkeypatch):
    monkeypatch.setattr(array_writer, "_CELLS_PER_BLOCK", 1)
    model = Model({"x": ["a", "z"]}, aliases={(0, 0): ["b", "c"]})
    text = written(array_of(model, [[0], [0], [1], [0], [0], [0]]))
    assert text.split() == list("xabzcab")
    assert read_array(saved(text), model).ravel().tolist() == [0, 0, 1, 0, 0, 0]


def test_star_value_beside_a_free_cell_is_refused_and_the_file_kept(saved):
    model, path = Model({"x": ["*", "y"]}), saved("old", "old.csv")
    with pytest.raises(InputError, match="also marks a free cell"):
        array_of(model, [[0], [-1]]).write(path)
    assert path.read_text() == "old"
    array_of(model, [[0], [1]]).write(path)
    assert read_array(path, model).tolist() == [[0], [1]]


def test_empty_array_is_valid_json():
    assert json.loads(written(array_of(SMALL, np.empty((0, 3))), format="json")) == []


@pytest.mark.parametrize(
    "text",
    [
        "os,rate,jit\nlinux,2,true\nmac,0.5,false",
        "0,1,0\n1,0,1\n",
        "0 1 0\n1 0 1\n",
        "jit\tos\trate\ntrue\tlinux\t2\nfalse\tmac\t0.5\n",
        "\ufeffsep=;\r\nOS;Rate;JIT\r\n;;\r\nLinux;2,0;TRUE\r\n\r\nmac;0,5;FALSE\r\n",
        "My tests, by date, and more\n\nos, rate, jit,\nlinux, 2, true,\nmac, 0.5, false,\n,,,\n",
        "Title,,\nlinux,2,true\nmac,0.5,false\n",
        "# ACTS Test Suite\n#  '*' represents don't care\nos,rate,jit\nlinux,2,true\nmac,.5,false",
        "os,rate,Result,jit\nlinux,2,passed,true\nmac,0.5,,false\n",
        ",os,rate,jit\n0,linux,2.0,True\n1,mac,0.5,False\n",
        "Number of configurations: 2\n\nConfiguration #1:\n\n1 = os=linux\n2 = rate=2\n3 = jit=true\n-----\n"
        "Configuration #2:\n\n1 = os=mac\n2 = rate=0.5\n3 = jit=false\n",
        '[{"jit": true, "os": "linux", "rate": 2.0}, {"os": "mac", "rate": 0.5, "jit": false}]',
        '[["linux", 2, true], ["mac", 0.5, false]]',
    ],
    ids=range(13),
)
def test_files_as_other_tools_and_people_save_them(saved, text):
    assert read_array(saved(text), SMALL).tolist() == ROWS


def test_missing_columns_and_cells_are_free(saved):
    assert read_array(saved("jit,os\ntrue,*\n,mac\n"), SMALL).tolist() == [[-1, -1, 0], [1, -1, -1]]
    assert read_array(saved("os\nmac\n"), SMALL).tolist() == [[1, -1, -1]]
    assert read_array(saved('[{"os": "mac"}, {"jit": true}]'), SMALL).tolist() == [[1, -1, -1], [-1, -1, 0]]


def test_header_of_other_names(saved):
    path = saved("x,y,z\n0,1,0\n1,0,1\n")
    assert read_array(path, SMALL, by_position=True).tolist() == ROWS
    assert read_array(path, Model([2, 2, 2])).tolist() == ROWS
    with pytest.raises(InputError, match=":1: there is no parameter 'x'"):
        read_array(path, SMALL)


def test_values_and_indices_that_differ_must_be_told_apart(saved):
    model, path = Model({"x": [1, 0], "y": [0, 1]}), saved("0,1\n1,0\n")
    with pytest.raises(InputError, match='cells="values" or cells="indices"'):
        read_array(path, model)
    assert read_array(path, model, cells="values").tolist() == [[1, 1], [0, 0]]
    assert read_array(path, model, cells="indices").tolist() == [[0, 1], [1, 0]]


def test_versions_are_not_numbers(saved):
    with pytest.raises(InputError, match=r"no value '3\.1'"):
        read_array(saved("v\n3.1\n"), Model({"v": ["3.10", "3.11"]}))


@pytest.mark.parametrize("small_file", [0, 1000])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("os,rate,jit\nlinux,2,true\n\nmca,2,true\n", ":4: os has no value 'mca'; did you mean 'mac'"),
        ("linx,2,true\nmac,2,true\n", ":1: os has no value 'linx'"),
        ("linx,7,ture\nmac,2,true\n", ":1: .*'linx'"),
        ("linux,2\nmac,2,true\n", ":1: expected 3 cells"),
        ("linux,,\nmac,2,tru\n", ":2: jit has no value"),
        ("0,1,0\n1,2,1\n", ":2: rate has indices 0 to 1, not '2'"),
        ("os,rat,jit\nmac,2,true\n", ":1: there is no parameter 'rat'; did you mean 'rate'"),
        ("os,os,jit\nmac,mac,true\n", ":1: the header names os twice"),
        ("os,rate,jit\nmac,2,true,9\n", ":2: expected 3 cells"),
        ('[{"os": "mac"}, {"os": "linx"}]', "row 2: os has no value 'linx'"),
        ('[{"os": "mac"},', "not valid JSON"),
        ("\n\n", "no rows"),
    ],
)
def test_fault_is_named_with_its_place(saved, monkeypatch, small_file, text, message):
    monkeypatch.setattr(array_cells, "_SMALL_FILE", small_file)
    with pytest.raises(InputError, match=message):
        read_array(saved(text), SMALL)


def test_small_jobs_import_no_large_library(saved):
    spec, pict, rows = (
        saved('{"parameters": {"a": [1, 2]}}'),
        saved("a: 1, 2", "m.pict"),
        saved("a\n2\n", "a.csv"),
    )
    script = (
        "import sys, cagen_py as c; c.load('3^4'); c.load(sys.argv[2]);"
        "c.read_array(sys.argv[3], c.load(sys.argv[1]));"
        "print({'lark', 'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, spec, pict, rows], text=True) == "set()\n"


def test_a_suite_with_many_columns_of_its_own_is_told_which_parameter_it_lacks(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,b,c,result,owner,note\nT1,x,x,pass,me,\n")
    with pytest.raises(InputError, match=r"a.csv:1: the header has no column for 'a'"):
        read_array(path, dict.fromkeys("abc", ("x", "y")))

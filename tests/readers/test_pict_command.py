import json
import subprocess
import sys
import warnings
from itertools import combinations, product
from pathlib import Path

import pytest

from cagen_py.api.pict import PictError, Task, parse_arguments

AB = "A: 1, 2\nB: a, b\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Return the output's lines as lists of cells. `run.warnings` has the messages."""
    monkeypatch.chdir(tmp_path)

    def run(model, *options, seeds=""):
        Path("m").write_text(model)
        Path("s").write_text(seeds)
        with warnings.catch_warnings(record=True, action="always") as caught:
            output = Task(parse_arguments(["m", *options])).output()
        run.warnings = " | ".join(str(warning.message) for warning in caught)
        return [line.split("\t") for line in output.splitlines()]

    return run


def distinct(table):
    return sorted({",".join(row) for row in table[1:]})


@pytest.mark.parametrize(
    "model, options, rows",
    [
        ("A,1.0,02\nB,x", [], ["02,x", "1.0,x"]),
        ("A;a,b;c\nB:x", ["/d:;"], ["a,b,x", "c,x"]),
        ("A:a b\nB:x", ["-D:space"], ["a,x", "b,x"]),
        ("A:a@b\nB:x,y", ["/a:@", "/o:max"], None),
        ("A:a,!b\nB:x,!y", ["/n:!"], ["!b,x", "a,!y", "a,x"]),
        ('A:x,X,y\nB:1\n[a] = "x";', [], ["X,1", "x,1"]),
        ('A:x,X,y\na:1\n[A] = "x";', ["/c"], ["x,1"]),
        ("A:1,1.0,2\nB:x\n[A] IN {1};", [], ["1,x", "1.0,x"]),
        ('A:_,a,Z\nB:1\n[A] < "b";', [], ["a,1"]),
        (':a,b\nB:,\n[] <> "a";', [], ["b,"]),
        ("A:a,a(3),b\nB:<a>", ["/o:1"], None),
    ],
)
def test_a_model_means_what_it_does_to_pict(run, model, options, rows):
    table = run(model, *options)
    assert (
        distinct(table) == rows if rows else len(table) == 3 and {row[0] for row in table[1:]} == {"a", "b"}
    )


def test_a_result_is_what_the_rules_leave_or_else_a_question_mark(run):
    table = run(f'$R: ok, bad\n{AB}IF [A] = 1 THEN [$R] = "ok"; IF [A] = 2 AND [B] = "a" THEN [$R] = "bad";')
    assert table[0] == ["$R", "A", "B"] and sorted(map(",".join, table[1:])) == [
        "?,2,b",
        "bad,2,a",
        "ok,1,a",
        "ok,1,b",
    ]


def test_parameters_with_a_higher_order_are_combined_at_it(run):
    header, *rows = run("A@3:1,2\nB @ 3:1,2\nC@3:1,2\nD:1,2\nE@1:1,2,3,4,5,6,7,8")
    assert header == list("ABCDE") and len(rows) == 8
    for columns in (0, 1, 2), *combinations(range(4), 2):
        assert {tuple(row[c] for c in columns) for row in rows} == set(product("12", repeat=len(columns)))


@pytest.mark.parametrize(
    "more, warning",
    [
        ("[Z] = 1;", "m:3: there is no parameter 'Z'"),
        ("{ A, Z }", "m:3: the sub-model"),
        ('[B] <> "z";', "every value"),
    ],
)
def test_a_warning_is_given_where_pict_goes_on(run, more, warning):
    assert len(run(AB + more)) == 5 and warning in run.warnings


def test_seeds_that_fit_come_first_and_the_rest_are_skipped(run):
    seeds = "b\tZ\tA\nB\tz\t2\nb\t\t1\n\n\t\t1\na\t\t7\n"
    table = run(AB + 'IF [A] = 1 THEN [B] = "a";', "/e:s", seeds=seeds)
    assert table[1:] == [["2", "b"], ["1", "a"], ["2", "a"]]
    assert all(
        text in run.warnings
        for text in ("s:1: there is no parameter 'Z'", "s:3: the row breaks", "s:6: A has no")
    )


@pytest.mark.parametrize("seeds", ["A,B\n2,b\n", "\nA\tB\n2\tb\n", "2\n1\n"])
def test_seeds_with_no_line_of_names_get_one_warning(run, seeds):
    assert run(AB) == run(AB, "/e:s", seeds=seeds)
    assert run.warnings.startswith("s:1: this line must name the parameters") and "|" not in run.warnings


def test_seeds_end_where_all_is_covered(run):
    assert run(AB, "/o:1", "/e:s", seeds="A\tB\n1\ta\n2\tb\n1\tb")[1:] == [["1", "a"], ["2", "b"]]
    assert "s:4: earlier rows cover everything" in run.warnings


def test_statistics_and_json(run):
    assert run(AB, "/s")[:2] == [["Combinations:   4"], ["Generated tests:4"]]
    tests = json.loads("".join(line for (line,) in run("A: 1\nB: a", "/f:json")))
    assert tests == [[{"key": "A", "value": "1"}, {"key": "B", "value": "a"}]]


@pytest.mark.parametrize(
    "model, options, status",
    [
        *(
            (AB, options.split(), 3)
            for options in ["/o:0", "/o2", "/d:,,", "--c", "/c:", "/r:", "/r -R", "/z"]
        ),
        (AB, ["/o:3"], 4),
        (AB + "C: 1\n{A, B}", ["/o:3"], 4),
        *(
            (AB + more, [], 4)
            for more in ["a: 1", "C", "C: ~1", "{A}\nC: 1", "{A} @ 2", "{ }", "NOT [A] = 1;"]
        ),
        *(
            (AB + rule, [], 5)
            for rule in ['[A] = "1";', "[B] = 1;", "[A] = [B];", "[A] = [a];", '[A] LIKE "1";']
        ),
        *((AB + rule, [], 5) for rule in ["[A] = 3;", "[A] = 1", '[B] = "\\a";']),
        ("A: 1, ~2\n[A] = 2;", [], 5),
        (AB, ["/e:absent"], 6),
    ],
)
def test_it_fails_with_picts_status(run, model, options, status):
    with pytest.raises(PictError) as failure:
        run(model, *options)
    assert failure.value.status == status


def test_the_command_passes_bytes_and_dashes_through(tmp_path):
    (tmp_path / "m").write_bytes(b"A: caf\xe9\r\nB: =1\r\n")

    def pict(*arguments):
        command = [Path(sys.executable).with_name("cagen-py"), "pict", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        return done.returncode, done.stdout, done.stderr

    assert pict("m", "-o:1", "/r:7") == (0, b"A\tB\ncaf\xe9\t=1\n", b"Used seed: 7\n")
    assert pict("m", "--o:1") == (3, b"", b"error: there is no option '--o:1' (see --help)\n")

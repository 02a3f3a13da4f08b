"""Nothing in a user's files is lost, and nothing is misread in silence."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cagen_cli.generator import main

import cagen_py
from cagen_py import InputError, generate, load, read_array, read_suite, verify
from cagen_py.suites import array_cells

from .support import valid_rows

AB = "a: x, y\nb: p, q\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("suites"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("ab.pict").write_text(AB)


@pytest.fixture
def run(monkeypatch, capsys):
    def call(line):
        monkeypatch.setattr(sys, "argv", ["cagen-py", *line.split()])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code or 0, *capsys.readouterr()

    return call


@pytest.fixture(params=["csv", "arrow"])
def either_parser(request, monkeypatch):
    if request.param == "arrow":
        monkeypatch.setattr(array_cells, "_SMALL_FILE", 0)


def table(name):
    text = Path(name).read_text()
    if name.endswith(".json"):
        return json.loads(text)
    return list(csv.DictReader(text.splitlines(True), delimiter="\t" if name.endswith(".tsv") else ","))


@pytest.mark.parametrize("output", ["lamp_2way.model", "lamp.constraints", "soft", "hard"])
def test_an_input_is_never_the_output(run, saved, output):
    saved("2\n3\n2 2 2\n", "lamp_2way.model"), saved("1\n2\n- 0 - 2\n", "lamp.constraints")
    os.symlink("lamp_2way.model", "soft"), os.link("lamp.constraints", "hard")
    before = Path(output).read_text()
    assert run(f"generate lamp_2way.model -o {output}")[0] == 2
    with pytest.raises(InputError, match="would replace the input"):
        generate(load("lamp_2way.model")).write(output)
    assert Path(output).read_text() == before


def test_an_open_stream_is_continued():
    Path("log").write_text("kept\n")
    with open("log", "a") as log:
        generate({"a": [1]}).write(f"/dev/fd/{log.fileno()}")
    assert Path("log").read_text() == "kept\na\n1\n"


@pytest.mark.parametrize("output", ["with_expected.csv", "new.tsv", "new.json"])
def test_extending_keeps_the_users_columns(run, output, either_parser):
    before = table("with_expected.csv")
    assert run(f"generate ci_value_added.pict --extend with_expected.csv -o {output}")[0] == 0
    after = table(output)
    assert after[:12] == before and list(after[0]) == list(before[0])
    assert len(after) == 15 and not any(row["id"] or row["expected"] for row in after[12:])
    assert run(f"generate ci_value_added.pict --extend {output} -o again.csv")[0] == 0
    assert Path("again.csv").read_text().startswith("id,os,python,db,debug,expected\nTC1,macos-latest,3.10,")
    assert Path("again.csv").read_text().endswith(",\n")


def test_own_cells_in_json_keep_their_types(saved):
    rows = [{"a": "x", "b": "p", "want": [1, True]}, {"a": "y", "b": "p"}]
    model = load("ab.pict")
    array = generate(model, extend=read_suite(saved(json.dumps(rows), "s.json"), model))
    array.write("s.json")
    assert [row["want"] for row in table("s.json")] == [[1, True], None, None, None]
    assert array.to_frame()["want"][0] == [1, True]


def test_shrinking_keeps_own_cells_with_their_rows(run, saved):
    text = "id,a,b\n" + "".join(f"{a}{b}{n},{a},{b}\n" for n in "12" for a in "xy" for b in "pq")
    saved(text, "s.csv")
    assert run("shrink ab.pict s.csv -o less.csv")[0] == 0
    assert [row["id"][:2] for row in table("less.csv")] == [row["a"] + row["b"] for row in table("less.csv")]
    assert "would lose 'id'" in run("shrink ab.pict s.csv -o s.csv")[2]
    assert Path("s.csv").read_text() == text


@pytest.mark.parametrize("comment", ["# added by hand", "# added, by hand", "#a, b, c", "# padded,"])
def test_comments_between_rows_are_skipped_but_never_overwritten(run, saved, comment, either_parser):
    saved(f"a,b\nx,p\n\n{comment}\ny,q\n", "s.csv")
    assert read_array("s.csv", load("ab.pict")).tolist() == [[0, 0], [1, 1]]
    assert "would lose the comment on line 4" in run("generate ab.pict --extend s.csv -o s.csv")[2]


def test_a_row_that_starts_with_a_hash_is_no_comment(saved):
    model = {"colour": ["#f00", "#0f0"]}
    assert read_array(saved("id,colour\n# 1,#0f0\n", "s.csv"), model).tolist() == [[1]]
    with pytest.raises(InputError, match="no value '#f0'"):
        read_array(saved("colour\n#0f0\n#f0\n", "s.csv"), model)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('a,b,note\nx,p,"see log\nx,q,ok\ny,p,ok\n', 2),
        ('a,b,note\nx,p,"see log\nx,q,"ok"\ny,p,ok\n', 2),
        ('a,b,note\nx,p,ok\nx,q,"\ny,p,"\n', 3),
        ('a,b,note\nx,p,ok\nx,q,"ok', 3),
        ('a,b,"note\nx,p,ok\n', 1),
    ],
)
def test_an_open_quote_is_named_with_its_line(saved, text, line, either_parser):
    with pytest.raises(InputError, match=f"s.csv:{line}: a quote is left open"):
        read_array(saved(text, "s.csv"), load("ab.pict"))


def test_a_note_may_have_several_lines(saved, either_parser):
    suite = read_suite(saved('a,b,note\n"x" ,p,"one\n""two"""\ny,q,5" disk\n', "s.csv"), load("ab.pict"))
    assert suite.own_columns[0].cells == ['one\n"two"', '5" disk']


def test_a_typo_does_not_turn_kept_values_into_indices(saved):
    path, model = saved("a,b,c\n1,1,0\n", "s.csv"), dict.fromkeys("abc", (1, 2))
    with pytest.raises(InputError, match=r"s.csv:2: c has no value '0'.*cells=.indices"):
        read_suite(path, model)
    assert read_suite(path, model, cells="indices").indices.tolist() == [[1, 1, 0]]
    assert read_suite(path, model | {"c": ["x", "y"]}).indices.tolist() == [[1, 1, 0]]


def test_formulas_are_guarded_and_read_back(run, saved):
    live = ["=1+1", "+cmd", "@SUM(A1)", "-2+3", "-cmd|x!A0", "=2"]
    plain = ["-x", "-1", "+1", "-1e+3", "--std=c++17", "-", "'=2"]
    saved(json.dumps({"parameters": {"=h": live + plain}}), "m.json")
    assert "7 formula-like texts are guarded" in run("generate m.json -o s.csv")[2]
    assert {row["'=h"] for row in table("s.csv")} == {*plain, *(f"'{text}" for text in live), "''=2"}
    assert run("verify m.json s.csv")[0] == 0
    assert "guarded" not in run("generate m.json -o s.json")[2]
    assert {row["=h"] for row in table("s.json")} == {*live, *plain}


@pytest.mark.parametrize("name", ["lamp.model", "lamp_2way.model", "lamp_3wise.model"])
def test_casa_finds_its_rules_and_the_summary_counts_them(run, saved, name):
    saved("2\n3\n2 2 2\n", name)
    assert ", 0 rules, " in run(f"generate {name}")[2]
    saved("1\n2\n- 0 - 2\n", "lamp.constraints")
    assert ", 1 rule, " in run(f"generate {name}")[2]
    assert len(valid_rows(load(name))) == 6


def test_casa_rules_under_a_like_name_are_not_passed_over(saved):
    saved("1\n2\n- 0 - 2\n", "lamp.constraints")
    with pytest.raises(InputError, match=r"lamp\.constraints may hold its rules"):
        load(saved("2\n3\n2 2 2\n", "lamp_t2.model"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.pict", "a: x; y\nb: p, q", "not semicolons"),
        ("m.pict", "a: 1,5; 2,5\nb: 0,1; 0,2", "not semicolons"),
        ("m.pict", "a: x\ty\nb: p, q", "not tabs"),
        ("m.pict", "a: x y\nb: p q", "no parameter has two values"),
        ("m.yml", AB, "YML is not a model format"),
        ("m.txt", "os: [linux, mac]", "as in YAML"),
        ("m.txt", '<?xml version="1.0"?>', "of XML, only ACTS's"),
        ("m.txt", "[Parameter]\na (enum): x,y;bad", "invalid values"),
        ("m.txt", '[Parameter]\na (enum): "x",y;bad', "invalid values"),
        ("m.txt", "[Parameter]\na (enum): [p],q", "base choices"),
        ("m.txt", "[Parameter]\na (enum): {x,y},{z,w}", "groups of values"),
        ("m.txt", "[Parameter]\na: (*,6]", "ranges"),
    ],
)
def test_other_notations_are_refused_by_name(saved, name, text, cause):
    with pytest.raises(InputError, match=cause):
        load(saved(text, name))


def test_odd_values_can_be_insisted_on(saved):
    assert load(saved("a: x;y"), "pict").values == (("x;y",),)
    assert load(saved('[Parameter]\na (enum): "[p]", "x;y"')).values == (("[p]", "x;y"),)


@pytest.mark.parametrize(
    ("text", "by_pict", "exact"),
    [
        ('m: on, ON, off\n[m] = "on";', 2, 1),
        ('m: on, ON, off\n[m] NOT IN {"on"};', 1, 2),
        ('m: on, ON, off\n[m] LIKE "on*";', 2, 1),
        ("r: 1, 1.0, 2\n[r] <> 1;", 1, 2),
        ("a: 1, 1.0, 2\nb: 1.00, 2\n[a] = [b];", 3, 1),
        ("a: on, ON\nb: on, off\n[a] = [b];", 2, 1),
    ],
)
def test_match_settles_where_pict_and_the_spelling_differ(saved, text, by_pict, exact):
    with pytest.raises(InputError, match='match="pict" or match="exact"'):
        load(saved(text))
    assert [len(valid_rows(load(saved(text), match=m))) for m in ("pict", "exact")] == [by_pict, exact]


def test_rules_may_demand_a_negative_value(saved):
    with pytest.warns(UserWarning, match="never allow a=1"):
        array = generate(model := load(saved("a: 1, ~2\nb: x, y\n[a] = 2;")))
    assert sorted(tuple(row.values()) for row in array) == [("~2", "x"), ("~2", "y")]
    assert verify(model, array) and len(cagen_py.shrink(model, array)) == 2


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_encoding_is_named_by_the_error_and_then_used(run, encoding):
    Path("utf8.pict").write_text("a: é, ü\n", "utf-8")
    Path("m.pict").write_text("a: é, ü\n", encoding)
    Path("s.csv").write_text("a\né\nü\n", encoding)
    for model in "m.pict", "utf8.pict":
        assert "--encoding" in run(f"verify {model} s.csv")[2]
        assert run(f"verify {model} s.csv --encoding {encoding}")[0] == 0
    assert "no encoding 'rot13'" in run("generate m.pict --encoding rot13")[2]


def test_a_huge_array_is_refused_unread(run):
    with open("s.csv", "wb") as file:
        file.truncate(9 << 30)
    assert run("verify ab.pict s.csv")[::2] == (
        2,
        "error: s.csv: the file is larger than the limit of 8192 MB\n",
    )


@pytest.mark.parametrize("arguments", [["generate", "2^3"], ["--help"]])
def test_output_that_nobody_reads_ends_quietly(arguments):
    command = [str(Path(sys.executable).with_name("cagen-py")), *arguments]
    reading, writing = os.pipe()
    os.close(reading)
    for options in {"stdout": writing}, {"preexec_fn": lambda: os.close(1)}:
        done = subprocess.run(command, stderr=subprocess.PIPE, **options)
        assert (done.returncode, done.stderr) == (141, b"")
    os.close(writing)


@pytest.mark.parametrize(
    ("command", "module"), [("generator", "typer"), ("tuner", "typer"), ("generator", "numpy")]
)
def test_ctrl_c_during_imports_ends_quietly(command, module):
    script = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            if {module!r} == "typer":
                raise
        raise ImportError("as from an extension module")
sys.addaudithook(interrupt)
from cagen_cli.{command} import main
main()
"""
    done = subprocess.run([sys.executable, "-c", script, "generate", "2^3"], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")

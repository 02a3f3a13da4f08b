"""`update`, `locate`, `verify` with no model and `--max-rows` on the command line, and pytest's summary."""

import csv
import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from cagen_cli.generator import main

from cagen_py import InputError, generate, load, verify

ROOT = Path(__file__).parents[2]
PARAMETERS = {"os": ["linux", "mac", "win"], "db": ["pg", "my", "lite"], "tls": [True, False], "n": [1, 4]}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.showwarning", None)  # The command sets its own.
    Path("spec.json").write_text(json.dumps({"parameters": PARAMETERS}))

    def command(line):
        monkeypatch.setattr(sys, "argv", ["cagen-py", *line.split()])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code or 0, *capsys.readouterr()

    return command


def fill_in(source, target, words=("pass", "fail"), column="result"):
    rows = list(csv.DictReader(Path(source).read_text().splitlines()))
    with open(target, "w", newline="") as file:
        writer = csv.DictWriter(file, [*PARAMETERS, column])
        writer.writeheader()
        writer.writerows(row | {column: words[(row["os"], row["db"]) == ("mac", "my")]} for row in rows)
    return len(rows)


def test_max_rows_says_that_the_array_is_incomplete(run):
    _, whole, _ = run("generate spec.json")
    status, out, err = run("generate spec.json --max-rows 3")
    assert (status, out.splitlines()) == (0, whole.splitlines()[:4])
    assert "warning: the array is incomplete" in err and "(INCOMPLETE)" in err and "optimal" not in err
    assert run("generate spec.json --as-grown")[1].splitlines()[1].startswith("linux,pg,")
    assert run("generate spec.json --max-rows 0")[2].startswith("error: --max-rows must be")


def test_update_rewrites_a_suite_in_place_and_counts(run):
    run("generate spec.json -o suite.csv")
    Path("spec.json").write_text(json.dumps({"parameters": PARAMETERS | {"os": ["linux", "win"]}}))
    status, _, err = run("update spec.json suite.csv -o suite.csv")
    assert status == 0 and "9 rows (6 kept, 3 changed in 3 cells, 0 added)" in err
    assert run("verify spec.json suite.csv")[0] == 0
    assert run("update spec.json suite.csv -o spec.json")[0] == 2


def test_locate_in_rounds_of_files(run):
    run("generate spec.json -o next.csv")
    results = []
    while fill_in("next.csv", f"round{len(results)}.csv"):
        results.append(f"round{len(results)}.csv")
        status, out, _ = run(f"locate spec.json {' '.join(results)} --outcome result -o next.csv")
        assert status == 0 and "os=mac, db=my" in out and len(results) < 5
    assert re.search(r"nothing more to run\n  cause: os=mac, db=my \(in \d failing rows\)\n$", out)
    assert Path("next.csv").read_text() == "os,db,tls,n,result\n"
    found = json.loads(run(f"locate spec.json {' '.join(results)} --outcome result --json")[1])
    assert found["settled"] and found["causes"] == [{"os": "mac", "db": "my"}]
    assert run("locate spec.json round0.csv --outcome result -o round0.csv")[0] == 2


@pytest.mark.parametrize(
    ("words", "column", "options"),
    [
        (("OK ", "Failed"), "result", ""),
        (("Passed.", "Failed (BUG-12)"), "result", ""),
        (("fine", "FAIL: no reply"), "result", "--failed fail"),
        (("TRUE", "FALSE"), "passed", ""),
        (("0", "1"), "failed", ""),
        (("0", "139"), "exit", "--failed 1 --failed 139"),
    ],
)
def test_outcomes_as_people_write_them(run, words, column, options):
    run("generate spec.json -o suite.csv")
    fill_in("suite.csv", "results.csv", words, column)
    assert run(f"locate spec.json results.csv --outcome {column} {options}")[1].startswith(
        "1 of 9 rows failed"
    )


@pytest.mark.parametrize(
    ("cells", "options", "status", "text"),
    [
        ("0 1", "--outcome result", 2, "row 1: is '0' a pass or a failure?"),
        ("error 1", "--outcome result --failed 1", 2, "row 1: is 'error' a pass"),
        ("pass fail", "--outcome reslt", 2, "did you mean 'result'?"),
        ("pass fail", "--outcome result", 1, "contradiction: rows 1, 2 have the same values"),
        ("n/a 1", "--outcome result --failed 1", 0, "1 of 1 row failed"),
        ("failed:0 pass", "--outcome result", 2, "is 'failed:0' a pass"),
        ("skipped fail", "--outcome result", 0, "1 of 1 row failed"),
    ],
)
def test_unclear_and_contradicting_outcomes(run, cells, options, status, text):
    Path("r.csv").write_text("os,db,tls,n,result\n" + "".join(f"mac,my,true,1,{c}\n" for c in cells.split()))
    found, out, err = run(f"locate spec.json r.csv {options}")
    assert found == status and text in out + err


def test_rows_of_several_files_can_be_traced(run):
    for name, row in {"a": "mac,my,true,1,pass", "b": "mac,my,true,1,fail", "c": "mac,,true,1,fail"}.items():
        Path(name).write_text(f"os,db,tls,n,result\n{row}\n")
    assert "a has 1 to 1, b has 2 to 2" in run("locate spec.json a b --outcome result")[2]
    assert "c: row 1 has no value for db" in run("locate spec.json a c --outcome result")[2]


def test_locate_doubts_the_outcomes_of_rows_that_update_changed(run):
    Path("r.csv").write_text("Title\nos,db,tls,n,result\nmac,my,true,1,fail\nbsd,pg,true,1,pass\n")
    assert "copied, but not the text on line 1" in run("update spec.json r.csv -o new.csv")[2]
    assert (
        "new.csv: row 2: the outcome may be from before"
        in run("locate spec.json new.csv --outcome result")[2]
    )


@pytest.mark.parametrize("options", ["-o s.csv", "-o s.json", "-o s.xlsx", "-o s.tsv --no-header"])
def test_verify_with_no_model_agrees_with_the_model(run, options):
    run(f"generate spec.json {options}")
    name = options.split()[1]
    assert run(f"verify {name}")[0] == 0
    status, out, _ = run(f"verify {name} --t 3 --json")
    alone, known = json.loads(out), json.loads(run(f"verify spec.json {name} --t 3 --json")[1])
    assert status == 1 and list(alone["parameters"].values()) == [3, 3, 2, 2]
    assert (alone["required"], alone["covered"]) == (known["required"], known["covered"])


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nx,1\ny,2\nx,2\ny,*\n",
        "\ufeffNightly tests;\r\n;\r\na;b\r\nx;1\r\n y ;2\r\n# later\r\nx;2\r\ny;\r\n;\r\n",
        "0 0\n1 1\n0 1\n1 *\n",
        '[[0, 0], [1, 1], [0, 1], [1, "*"]]',
    ],
)
def test_a_suite_is_read_without_a_model(tmp_path, text):
    (path := tmp_path / "suite.txt").write_text(text, encoding="utf-8", newline="")
    report = verify(path)
    assert (report.rows, report.required, report.missing_count) == (4, 4, 1)


def test_columns_that_are_no_parameters_are_left_out():
    rows = [{"id": n, **row, "result": n % 2} for n, row in enumerate(generate(PARAMETERS))]
    del rows[-1]["id"]  # As in a row that `update` has added.
    with pytest.warns(UserWarning, match="no two rows have the same value: id"):
        report = verify(rows, ignore=["result"])
    assert report.ok and "values by column: os (3), db (3), tls (2), n (2)" in str(report)
    with pytest.raises(InputError, match="did you mean 'result'"):
        verify(rows, ignore=["results"])


def test_values_that_differ_only_in_case_are_pointed_out():
    with pytest.warns(UserWarning, match="os: 'mac', 'Mac' count as different values"):
        assert verify([{"os": "mac"}, {"os": "Mac"}]).required == 2


@pytest.mark.parametrize("name", ["m.pict", "m.txt", "spec.json"])
def test_a_model_alone_is_not_taken_for_a_suite(run, name):
    for path in "m.pict", "m.txt":
        Path(path).write_text("# Pairs\nOS: a, b\nDB: c, d\nN: 1, 2\n")
    assert run(f"verify {name}")[0] == 2


CASES = """
import pytest, cagen_py

@pytest.mark.parametrize("mode", ["quick", "safe"])
@cagen_py.parametrize({"os": ["linux", "mac", "win"], "db": ["pg", "my", "lite"], "tls": [True, False]})
def test_login(os, db, tls, mode):
    assert (os, mode) != ("mac", "safe")

@cagen_py.parametrize({"a b": [1, "1"], "c": [int, str], "d": [0, 1]}, argument="row")
def test_rows(row):
    assert row.pop("c") is int

@cagen_py.parametrize([2, 2])
def test_sound(p0, p1):
    pass
"""


@pytest.mark.parametrize("options", [[], ["-n", "1"]], ids=["serial", "xdist"])
def test_pytest_names_the_suspects(tmp_path, options):
    (tmp_path / "test_it.py").write_text(CASES)
    plugins = ["-p", "cagen_py.api.pytest_plugin", "-p", "xdist.plugin"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", *plugins, *options]
    out = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert "test_it.py::test_login: 3 of 18 cases failed\n  likely cause: os=mac, mode=safe (in 3" in out
    assert "test_it.py::test_rows: 2 of 4 cases failed\n  likely cause: c=str (in 2" in out
    assert "test_sound" not in out


def test_the_manuals_workflow_makes_a_matrix(tmp_path):
    page = (ROOT / "docs/testing.md").read_text(encoding="utf-8")
    workflow = re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]
    step, script = re.search(r"- id: (\w+)\n +run: \|\n((?: {10}.*\n)+)", workflow).groups()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "GITHUB_OUTPUT": str(tmp_path / "output")}
    subprocess.run(["bash", "-ec", textwrap.dedent(script)], cwd=ROOT, env=environment, check=True)
    (line,) = (tmp_path / "output").read_text().splitlines()
    name, _, text = line.partition("=")
    assert f"{name}: ${{{{ steps.{step}.outputs.{name} }}}}" in workflow
    assert f"include: ${{{{ fromJSON(needs.plan.outputs.{name}) }}}}" in workflow
    rows = json.loads(text)
    assert len(rows) <= 256 and verify(load(ROOT / "examples/spec.json"), rows)
    assert set(re.findall(r"matrix\.(\w+)", workflow)) <= rows[0].keys()

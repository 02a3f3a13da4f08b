"""`cagen-py` as users run it: in a process of its own."""

import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

COMMAND = str(Path(sys.executable).with_name("cagen-py"))
SPEC = {
    "parameters": {"os": ["linux", "mac", "N/A"], "python": ["3.1", "3.10"], "jit": [True, False, None]},
    "constraints": ["os != 'mac' or jit is not None"],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spec.json").write_text(json.dumps(SPEC))


def run(*arguments, **environment):
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, env=os.environ | environment)


@pytest.mark.parametrize(
    ("name", "options"), [("a.csv", []), ("a.json", []), ("a.tsv", ["--indices", "--no-header"])]
)
def test_what_is_generated_verifies(name, options):
    made = run("generate", "spec.json", "-o", name, *options)
    assert (made.returncode, made.stdout) == (0, "")
    assert made.stderr.startswith("8 rows at strength 2, lower bound 8 (optimal), 44.4% of the full grid")
    assert run("verify", "spec.json", name).returncode == 0


def test_verify_names_faults_and_exits_with_1():
    lines = run("generate", "spec.json", "--t", "3").stdout.splitlines()
    assert lines[0] == "os,python,jit"
    lines.remove("N/A,3.10,null")
    Path("a.csv").write_text("\n".join([*lines, "mac,3.1,null"]))
    checked = run("verify", "spec.json", "a.csv", "--t", "3")
    assert checked.returncode == 1
    assert "missing: os=N/A, python=3.10, jit=null" in checked.stdout
    assert "row 16 breaks spec.json: constraint 1" in checked.stdout
    report = json.loads(run("verify", "spec.json", "a.csv", "--t", "3", "--json").stdout)
    assert (report["required"], report["missing_count"], report["invalid_count"]) == (16, 1, 1)


def test_extend_then_shrink():
    run("generate", "spec.json", "-o", "pairs.csv")
    run("generate", "spec.json", "--t", "3", "--extend", "pairs.csv", "-o", "triples.csv")
    assert Path("triples.csv").read_text().startswith(Path("pairs.csv").read_text())
    assert run("shrink", "spec.json", "triples.csv").stderr.splitlines()[-1].startswith("8 rows (from 16)")


def test_compare_shows_coverage_by_quarter_and_faults():
    Path("grid.csv").write_text("".join(",".join(f"{row:03b}") + "\n" for row in range(8)))
    Path("short.csv").write_text("0,0,0\n1,1,1\n")
    compared = run("compare", "2^3", "grid.csv", "short.csv")
    assert compared.returncode == 1
    assert [line.split() for line in compared.stdout.splitlines()[1:5]] == [
        ["grid.csv", "8", "2.00x", "yes", "41.66%", "66.66%", "91.66%", "100%"],
        ["short.csv", "2", "-", "NO", "0%", "25%", "25%", "50%"],
        ["cagen-py", "4", "1.00x", "yes", "25%", "50%", "75%", "100%"],
        ["lower", "bound,", "t=2", "4"],
    ]


def test_ambiguous_indices_can_be_extended_into_values():
    Path("spec.json").write_text('{"parameters": {"a": [1, 2, 3], "b": [1, 2, 3]}}')
    Path("old.csv").write_text("a,b\n1,2\n")
    assert "--cells indices" in run("generate", "spec.json", "--extend", "old.csv").stderr
    assert run("generate", "spec.json", "--extend", "old.csv", "--cells", "indices").stdout.startswith(
        "a,b\n2,3\n"
    )


def test_names_outside_the_locale_are_escaped_in_reports():
    Path("spec.json").write_text(json.dumps({"parameters": {"a": ["x", "\u65e5"]}}))
    Path("a.csv").write_text("a\nx\n")
    assert "missing: a=\\u65e5" in run("verify", "spec.json", "a.csv", PYTHONIOENCODING="cp1252").stdout


def test_values_that_can_never_appear_are_reported():
    Path("spec.json").write_text(json.dumps(SPEC | {"constraints": ["os != 'mac' or jit", "not jit"]}))
    assert "never allow os=mac, jit=true" in run("generate", "spec.json").stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["absent.json"],
        ["3^4", "--t", "two"],
        ["3^4", "--t", "5"],
        ["100^9", "--t", "8"],
        ["3^4", "--format", "xml"],
        ["3^4", "-o", "no/a.csv"],
    ],
)
def test_bad_input_is_one_line_and_leaves_the_output_alone(arguments):
    Path("old.csv").write_text("kept")
    failed = run("generate", "-o", "old.csv", *arguments)
    assert (failed.returncode, len(failed.stderr.splitlines())) == (2, 1)
    assert Path("old.csv").read_text() == "kept"
    assert sorted(os.listdir()) == ["old.csv", "spec.json"]


def test_a_small_job_imports_nothing_heavy():
    imports = run("generate", "4,3,3,2,2", PYTHONPROFILEIMPORTTIME="1").stderr
    assert " numpy" in imports
    assert not [
        name for name in ("numba", "pandas", "pydantic", "sklearn", "lark", "hpo") if f" {name}" in imports
    ]


def test_a_damaged_or_unwritable_cache_changes_nothing(tmp_path):
    script = (
        "import numpy as np; from cagen_py.kernels import tuple_table as table;"
        "from cagen_py.kernels.jit.runtime import Kernel;"
        "plan = Kernel(table.plan.__wrapped__); plan.expect(9);"
        "span = np.empty((3, 3));"
        "plan(np.array([3, 2]), 2, span, np.empty(table.SUMMARY_SIZE)); print(span[1, -1])"
    )

    def compile_with(cache):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
        assert done.stdout == "5.0\n"
        return "compiling" in done.stderr

    assert compile_with(tmp_path / "cache")
    for file in (tmp_path / "cache").rglob("*.nb?"):
        file.write_bytes(b"")
    assert compile_with(tmp_path / "cache")
    assert not compile_with(tmp_path / "cache")
    assert compile_with(tmp_path / "spec.json" / "not a folder")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("arguments", "progress", "status"),
    [
        (["10^20", "--time", "600"], b"shrinking", 0),
        (["3^150", "--t", "5", "--algorithm", "fipog"], b"growing", 130),
    ],
)
def test_progress_shows_on_a_terminal_and_ctrl_c_stops(arguments, progress, status):
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [COMMAND, "generate", "-o", "a.csv", *arguments],
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background shell ignores it.
    ) as process:
        os.close(theirs)
        shown = b""
        while progress not in shown:
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
    os.close(ours)
    assert process.returncode == status
    assert run("verify", arguments[0], "a.csv").returncode == (2 if status else 0)


@pytest.mark.parametrize("name", ["cagen-py", "hpo"])
def test_both_commands_tell_their_version(name):
    done = subprocess.run([Path(COMMAND).with_name(name), "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"{name} {version('cagen-py')}\n")

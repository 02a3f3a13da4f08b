import csv
import math
import os
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest

import hpo
from cagen_py import InputError

SPACE = {"x": {"uniform": [-2, 3]}, "n": {"range": [1, 9]}, "kind": ["a", "b"], "idle": {"uniform": [0, 1]}}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bowl(params, floor=5):
    return floor + (params["x"] - 0.123) ** 2 + (params["n"] - 7) ** 2 / 10 + 3 * (params["kind"] == "a")


def tried(folder):
    return [(one.params, one.score) for one in hpo.read_run(folder).trials]


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_it_finds_the_optimum_and_reports_in_the_users_sign(direction, sign):
    summary = hpo.optimize(lambda params: sign * bowl(params), SPACE, 35, direction=direction, out="run")
    assert summary["best_value"] == sign * bowl(summary["best_params"]) == pytest.approx(sign * 5, abs=0.01)
    assert all(score == sign * bowl(params) for params, score in tried("run"))
    with open("run/trials.csv") as file:
        assert [float(row["score"]) for row in csv.DictReader(file)] == [score for _, score in tried("run")]
    kind = next(one for one in summary["effects"] if one["parameter"] == "kind")
    assert kind["best"] == "b"
    assert kind["size"] > 0 < sign * kind["levels"][0]["size"]
    page = hpo.write_report("run").read_text(encoding="utf-8")
    assert f"{'lowest' if sign > 0 else 'highest'} value" in page
    assert f"{summary['best_value']:.6g}" in page


@pytest.mark.parametrize("out", ["run", None])
def test_a_run_is_interrupted_resumed_and_extended_as_if_unbroken(out):
    calls = []

    def function(params):
        calls.append(threading.current_thread())
        if len(calls) == 9:
            raise KeyboardInterrupt
        value = bowl(params)
        params.clear()
        return value

    with pytest.raises(KeyboardInterrupt):
        hpo.optimize(function, SPACE, 12, out=out)
    folder = out or f"runs/{os.listdir('runs')[0]}"
    assert len(tried(folder)) == 8
    if out:
        assert "has not finished" in hpo.write_report(folder).read_text(encoding="utf-8")
    assert [hpo.optimize(function, SPACE, n, out=out)["fits"] for n in (12, 12, 15)] == [4, 0, 3]
    assert calls == [threading.current_thread()] * 16
    assert tried(folder) == tried(hpo.optimize(bowl, SPACE, 15)["folder"])


class Shifted:
    def __init__(self, floor):
        self.floor = floor

    def __call__(self, params):
        return bowl(params, self.floor)


@pytest.mark.parametrize(
    "make",
    [
        Shifted,
        lambda n: partial(bowl, floor=n),
        lambda n: lambda p: bowl(p, n),
        lambda n: Shifted(n).__call__,
    ],
)
def test_functions_that_differ_only_in_a_value_do_not_share_a_run(make):
    first, second, again = (hpo.optimize(make(n), SPACE, 2) for n in (1, 2, 1))
    assert second["best_value"] == pytest.approx(first["best_value"] + 1)
    assert (again["folder"], again["fits"]) == (first["folder"], 0)
    with pytest.raises(InputError, match="another function"):
        hpo.optimize(make(2), SPACE, 2, out=first["folder"])


@pytest.mark.parametrize(
    "change",
    [
        {"function": lambda params: 0},
        {"direction": "maximize"},
        {"space": SPACE | {"kind": ["a", "c"]}},
        {"constraints": [lambda x: x > 1]},
    ],
)
def test_a_folder_is_refused_to_another_problem(change):
    call = {"function": bowl, "space": SPACE, "budget": 2, "constraints": [lambda x: x > 0], "out": "run"}
    hpo.optimize(**call)
    with pytest.raises(InputError, match="this run was made with"):
        hpo.optimize(**call | change)


def test_a_function_is_recognised_in_another_process():
    script = (
        "from hpo.api.fingerprint import fingerprint\nimport numpy as np\nW, S = np.ones(3), {'a', 'b', 'c'}\n"
        "print(fingerprint(lambda p: sum(w for w in W) + (p in {'x', 'y', 'z'}) + len(S), 'f'))"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", "\n" * n + script], env=os.environ | {"PYTHONHASHSEED": str(n)}
        )
        for n in (1, 2)
    )
    assert first == second
    assert b"f.W" in first


def test_bad_calls_are_failed_trials_with_their_reasons():
    ends = [1.5, math.nan, -math.inf, None, "2"]
    summary = hpo.optimize(lambda params: ends[params["n"]], {"n": list(range(6))}, out="run")
    assert (summary["best_value"], summary["failed"], summary["evaluations"]) == (1.5, 5, 6)
    errors = {one.params["n"]: one.error for one in hpo.read_run("run").trials}
    for n, reason in enumerate(["nan", "-inf", "None", "'2'", "IndexError"], 1):
        assert reason in errors[n]


@pytest.mark.skipif(os.cpu_count() < 2, reason="one core runs the function in this process")
def test_a_call_that_kills_its_worker_fails_alone():
    summary = hpo.optimize(lambda p: p["n"] or os._exit(1), {"n": [0, 1, 2]}, jobs=2)
    assert (summary["best_value"], summary["failed"]) == (1, 1)
    assert "worker died" in summary["first_failure"]


_SCRIPT = """
import hpo
lazy import wsgiref.headers
lazy from settings import FLOOR

class Objective:
    unit: int = 1

    def __call__(self, params: OnlyForTypeCheckers):
        return FLOOR + params["n"] + len(wsgiref.headers.Headers())

if __name__ == "__main__":
    summary = hpo.optimize(Objective(), {"n": [1, 2]}, jobs=JOBS)
    print(summary["best_value"], summary["fits"])
"""


def test_a_script_may_import_lazily_defer_annotations_and_be_moved():
    def run(floor, jobs, above=""):
        Path("settings.py").write_text(f"FLOOR = {floor}")
        Path("script.py").write_text(f"{above}JOBS = {jobs}{_SCRIPT}")
        return subprocess.check_output([sys.executable, "script.py"], text=True).split()

    assert run(0, jobs=2) == ["1.0", "2"]
    assert run(0, jobs=1, above="\n\n") == ["1.0", "0"]
    assert run(10, jobs=1) == ["11.0", "2"]


def test_the_spaces_constraints_and_the_calls_both_hold():
    space = {"parameters": SPACE, "constraints": ["n < 6"]}
    hpo.optimize(bowl, space, 20, constraints=[lambda x, n: x * n > 2], out="run")
    assert [p["n"] < 6 and p["x"] * p["n"] > 2 for p, _ in tried("run")] == [True] * 20


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_largest_number_is_a_penalty_like_any_other():
    assert hpo.optimize(lambda p: sys.float_info.max if p["x"] > 1 else bowl(p), SPACE, 25)["best_value"] < 6


def test_a_timed_run_that_has_finished_calls_nothing():
    assert [bool(hpo.optimize(bowl, SPACE, seconds=0.05)["fits"]) for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    "wrong",
    [
        {"function": 3},
        {"space": [1]},
        {"budget": 0},
        {"direction": "min"},
        {"jobs": "2"},
        {"constraints": "x"},
    ],
)
def test_a_wrong_argument_is_named_and_leaves_no_folder(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        hpo.optimize(**{"function": bowl, "space": SPACE} | wrong)
    assert not os.listdir()


def test_such_a_run_has_no_model_to_predict_with():
    hpo.optimize(lambda params: params["x"], {"x": [1, 2]}, out="run")
    with pytest.raises(InputError, match="has no model"):
        hpo.predict("run", "any.csv")
    with pytest.raises(InputError, match="tuned a function"):
        hpo.train_ensemble(params="run")

"""Real processes: killed, interrupted, and on a Dask cluster."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import hpo
from cagen_py import InputError
from hpo.executors.base import DIED
from hpo.executors.processes import Processes

from .conftest import make_frame

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

SPACE = {"max_depth": [2, 3, 4, 5, 6, 7], "min_samples_leaf": [1, 2, 3, 4], "n_estimators": [40]}
ARGUMENTS = [
    "sweep",
    "rf",
    "--data",
    "data.csv",
    "--target",
    "y",
    "--space",
    "space.json",
    "--grid",
    "--cv",
    "1",
]


def write_inputs():
    make_frame().to_csv("data.csv", index=False)
    Path("space.json").write_text(json.dumps({"parameters": SPACE}))


def sweep(out, **options):
    return hpo.sweep("rf", "data.csv", "y", space="space.json", grid=True, cv=1, out=out, **options)


def compare(out, **options):
    space = {"max_depth": [2, {"range": [3, 9]}], "min_samples_leaf": [1, 9], "max_features": [0.5, None]}
    summary = hpo.compare("dt", "data.csv", "y", space=space, runs=2, budget=6, cv=1, out=out, **options)
    scores = [(trial.strategy, trial.params, trial.score) for trial in hpo.read_run(out).trials]
    return scores, [(row["name"], row["test_score"], row["gain_interval"]) for row in summary["strategies"]]


def result(folder):
    run = hpo.read_run(folder)
    return (
        [(trial.params, trial.score) for trial in run.trials],
        run.summary["test_score"],
        run.summary["binary"],
    )


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("unbroken"))
        write_inputs()
        sweep("run", jobs=1)
        return result("run")


def stored_trials():
    with suppress(InputError):
        return len(hpo.read_run("run").trials)
    return 0


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def started(*arguments):
    with subprocess.Popen(
        [sys.executable, *arguments],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_a_broken_run_finishes_only_what_is_left_with_the_same_result(unbroken, blow):
    write_inputs()
    script = "import signal as s, cagen_cli.tuner as t; s.signal(s.SIGINT, s.default_int_handler); t.main()"
    with started("-c", script, *ARGUMENTS, "--jobs", "2", "--out", "run") as process:
        wait_until(lambda: stored_trials() >= 2)
        children = psutil.Process(process.pid).children()
        (os.kill if blow == signal.SIGKILL else os.killpg)(process.pid, blow)
        process.wait()
        wait_until(lambda: all(map(is_gone, children)))
        if blow == signal.SIGINT:
            assert (process.returncode, process.stderr.read()) == (
                130,
                "Interrupted. The same command carries on from here.\n",
            )
    done = stored_trials()
    assert 2 <= done < 24
    assert sweep("run", jobs=1)["fits"] == 24 - done + 2
    assert result("run") == unbroken


def test_a_dead_worker_s_tasks_run_again_and_only_a_task_that_kills_again_is_lost():
    def task(shared, number):
        if number == 2 or (number == 0 and not os.path.exists(shared)):
            open(shared, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    with Processes(os.path.abspath("died once"), 2) as workers:
        for number in range(6):
            workers.submit(number, task, number)
        assert dict(workers.next_done() for _ in range(6)) == {0: 0, 1: 1, 2: DIED, 3: 3, 4: 4, 5: 5}


def test_dask_gives_the_same_result_though_a_worker_is_killed(unbroken):
    distributed = pytest.importorskip("distributed")
    write_inputs()
    with ExitStack() as stack:
        cluster = stack.enter_context(
            distributed.LocalCluster(n_workers=0, host="127.0.0.1", processes=True, dashboard_address=None)
        )
        command = ["-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [stack.enter_context(started(*command)) for _ in range(2)]
        wait_until(lambda: len(cluster.scheduler.workers) == 2)

        def kill_one(_):
            if stored_trials() >= 3:
                workers[0].kill()

        assert sweep("run", scheduler=cluster.scheduler_address, progress=kill_one)["failed"] == 0
        assert workers[0].wait() == -signal.SIGKILL
        assert compare("there", scheduler=cluster.scheduler_address) == compare("here", jobs=1)
        assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("hpo")]
    assert result("run") == unbroken


def test_a_scheduler_that_does_not_answer_is_bad_input(monkeypatch):
    pytest.importorskip("distributed")
    from hpo.executors import cluster

    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent, pytest.raises(InputError, match="cannot connect"):
        silent.bind(("127.0.0.1", 0))
        cluster.Cluster(None, f"tcp://127.0.0.1:{silent.getsockname()[1]}")

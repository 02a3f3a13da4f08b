"""What every executor must do."""

from contextlib import ExitStack

import pytest
from joblib import parallel_config

from hpo.executors.base import Batches, Executor
from hpo.executors.pool import Threads
from hpo.executors.processes import Processes

SHARED = {"factor": 3}


@pytest.fixture(scope="module", params=["inline", "threads", "processes", "joblib", "dask"])
def executor(request):
    with ExitStack() as stack:
        if request.param == "dask":
            distributed = pytest.importorskip("distributed")
            from hpo.executors.cluster import Cluster

            local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
            cluster = stack.enter_context(
                distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local)
            )
            made = Cluster(SHARED, cluster.scheduler_address)
        elif request.param == "inline":
            made = Executor(SHARED)
        else:
            stack.enter_context(parallel_config("threading"))
            made = {"threads": Threads, "processes": Processes, "joblib": Batches}[request.param](SHARED, 2)
        yield stack.enter_context(made)


def test_each_task_gets_the_shared_object_and_comes_back_once_with_its_tag(executor):
    for number in range(9):
        executor.submit(("tag", number), lambda shared, n: shared["factor"] * n, number)
    assert dict(executor.next_done() for _ in range(9)) == {("tag", n): 3 * n for n in range(9)}


def test_a_task_s_error_reaches_the_caller_and_the_executor_goes_on(executor):
    executor.submit("bad", lambda shared: shared["missing"])
    with pytest.raises(KeyError, match="missing"):
        executor.next_done()
    executor.submit("good", lambda shared: 1)
    assert executor.next_done() == ("good", 1)


def test_no_cancelled_task_comes_back(executor):
    for number in range(9):
        executor.submit(number, lambda shared: "stale")
    executor.cancel()
    executor.submit("new", lambda shared: "fresh")
    assert executor.next_done() == ("new", "fresh")

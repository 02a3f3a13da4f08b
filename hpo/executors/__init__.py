"""Where tasks run: in this thread, on threads, in local processes, through joblib or on Dask."""

from typing import Any

from .base import Executor, core_budget
from .pool import MAX_THREADS, Threads
lazy from .cluster import Cluster
lazy from .processes import Processes


def start_executor(shared: Any, jobs: int | None, *, threads: bool, scheduler: str | None = None) -> Executor:
    """Start the workers for a run. `threads` says that its tasks leave Python's global lock free."""
    if scheduler is not None:
        return Cluster(shared, scheduler)
    capacity = core_budget(jobs)
    if capacity == 1 or (threads and capacity <= MAX_THREADS):
        return Threads(shared, capacity)
    return Processes(shared, capacity)

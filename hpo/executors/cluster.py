"""Workers on a Dask cluster."""

import uuid
from concurrent.futures import CancelledError, Future
from typing import Any

import cloudpickle

from cagen_py.support.errors import InputError, option

from .base import DIED, Task
from .pickling import dumps
from .pool import Pool

try:
    import distributed
except ImportError:
    raise InputError(f"{option('scheduler')} needs Dask; install the `dask` extra of cagen-py") from None

_Client: Any = distributed.Client
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 600


class _Shared(distributed.WorkerPlugin):
    """The scheduler hands a plugin to each worker once, and to any that joins later."""

    def __init__(self, shared: Any) -> None:
        self.shared = shared

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (dumps(self.shared),)


def _unpacked(pickled: bytes) -> _Shared:
    return _Shared(cloudpickle.loads(pickled))


def _run_on_shared(name: str, task: Task, *arguments: Any) -> Any:
    plugin: Any = distributed.get_worker().plugins[name]
    return task(plugin.shared, *arguments)


class Cluster(Pool):
    """Dask itself runs a dead worker's tasks again elsewhere."""

    def __init__(self, shared: Any, address: str) -> None:
        self._address, self._name = address, f"hpo-{uuid.uuid4().hex}"
        try:
            self._client = _Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{option('scheduler')} {address}: cannot connect: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            self._client.register_plugin(_Shared(shared), name=self._name)
        except Exception as error:
            self._client.close()
            raise InputError(
                f"{option('scheduler')} {address}: no worker took the data ({error}); "
                "each needs the same version of cagen-py"
            ) from None
        super().__init__(shared, sum(self._client.nthreads().values()))
        self._executor = self._client.get_executor(pure=False)

    def _start(self, task: Task, arguments: tuple[Any, ...]) -> Future[Any]:
        future: Future[Any] = self._executor.submit(_run_on_shared, self._name, task, *arguments)
        return future

    def next_done(self, timeout: float | None = None) -> tuple[Any, Any] | None:
        try:
            if len(self._waiting) > self.capacity:  # Workers may have joined.
                self.capacity = max(1, sum(self._client.nthreads().values()))
            return super().next_done(timeout)
        except CancelledError, OSError:
            raise InputError(
                f"{option('scheduler')} {self._address}: the connection was lost; run again to resume"
            ) from None

    def _result(self, future: Future[Any]) -> Any:
        return DIED if isinstance(future.exception(), distributed.KilledWorker) else future.result()

    def close(self) -> None:
        super().close()
        try:
            if self._client.status == "running":
                self._client.unregister_worker_plugin(self._name)
        finally:
            self._client.close()

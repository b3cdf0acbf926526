"""The same tasks on a Dask cluster. Only their arguments and a few counts pass through the scheduler."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

from fetchaudit.model.errors import AuditError, missing_extra
from fetchaudit.pipeline.job import build_key
from fetchaudit.pipeline.workers import Progress, Workers
from fetchaudit.store import files

_PATIENCE_SECONDS = 5


class ClusterWorkers(Workers):
    def __init__(self, client: Any, progress: Progress | None) -> None:
        """`client` is a Dask client, which stays open, or a scheduler's address."""
        super().__init__(progress)
        self._owns_client = isinstance(client, str)
        self._client = _connect(client) if self._owns_client else client
        self._remote: Executor = self._client.get_executor(pure=False)

    def check_access(self, paths: Sequence[str]) -> None:
        try:
            self._client.wait_for_workers(1, timeout=2 * _PATIENCE_SECONDS)
        except TimeoutError:
            raise AuditError(f"the scheduler at {self._client.scheduler.address} has no workers") from None
        self.count = sum(self._client.nthreads().values())
        for worker, fault in self._client.run(_fault, paths, build_key(), on_error="return").items():
            if fault:
                raise AuditError(f"worker {worker}: {fault}")

    def close(self) -> None:
        self._remote.shutdown(wait=False)
        if self._owns_client:
            self._client.close()

    def _executor(self, is_light: bool) -> Executor:
        return self._remote


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise AuditError(missing_extra("--scheduler", "cluster")) from None
    try:
        return Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AuditError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def _fault(paths: Sequence[str], client_build: str) -> str | None:
    if build_key() != client_build:
        return "it has another version of fetchaudit or of polars than this machine"
    for path in paths:
        with files.explained(path):
            if not files.exists(path):
                return f"it cannot see {path}; the logs and --out must be on storage that all workers share"
    return None

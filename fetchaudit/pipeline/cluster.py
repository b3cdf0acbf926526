"""The same tasks on a Dask cluster. Only their arguments and a few counts pass through the scheduler."""

import os
import socket
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from typing import Any

from fetchaudit.model.errors import AuditError, missing_extra
from fetchaudit.pipeline.job import build_key
from fetchaudit.pipeline.workers import Outcome, Progress, Workers
from fetchaudit.store import files

_PATIENCE_SECONDS = 5
# A worker that died may be restarted.
_LOOKS_FOR_A_NEW_WORKER = 4


class ClusterWorkers(Workers):
    """Runs tasks on a Dask cluster."""

    def __init__(self, client: Any, progress: Progress | None) -> None:
        """Use a Dask client, which stays open, or connect to a scheduler's address."""
        super().__init__(progress)
        self._owns_client = isinstance(client, str)
        self._client = _connect(client) if self._owns_client else client
        self._address = self._client.scheduler.address
        self._remote: Executor = self._client.get_executor(pure=False)

    def check_access(self, paths: Sequence[str]) -> None:
        """Raise an `AuditError` unless every worker has this code and can see these paths."""
        try:
            self._client.wait_for_workers(1, timeout=2 * _PATIENCE_SECONDS)
        except TimeoutError:
            raise AuditError(f"the scheduler at {self._address} has no workers") from None
        self.count = sum(self._client.nthreads().values())
        # Workers may be threads of the caller's own process.
        self._is_guest = _process() in self._client.run(_process).values()
        for worker, fault in self._client.run(_fault, paths, build_key(), on_error="return").items():
            if fault:
                raise AuditError(f"worker {worker}: {fault}")

    def map(self, *arguments: Any, **options: Any) -> list[Any]:
        """Run `work` on each task. A lost scheduler, or a task that kills its workers, is an `AuditError`."""
        from distributed import KilledWorker

        try:
            return super().map(*arguments, **options)
        except KilledWorker:
            raise AuditError("workers died again and again, perhaps for lack of memory; scan again to resume") from None
        except Exception:
            self._count_workers()
            raise

    def close(self) -> None:
        """Stop using the cluster, and close the client if it was made here."""
        super().close()
        with suppress(Exception):
            self._remote.shutdown(wait=False)
        if self._owns_client:
            self._client.close()

    def _completed(self, futures: list[Future[Outcome]]) -> Iterator[Future[Outcome]]:
        waiting, looks_without_workers = set(futures), 0
        while waiting:
            done, waiting = wait(waiting, _PATIENCE_SECONDS, FIRST_COMPLETED)
            yield from done
            looks_without_workers = 0 if done or self._count_workers() else looks_without_workers + 1
            if looks_without_workers >= _LOOKS_FOR_A_NEW_WORKER:
                raise AuditError(f"the scheduler at {self._address} has lost all its workers; scan again to resume")

    def _count_workers(self) -> int:
        with suppress(Exception):
            if self._client.status == "running":
                return len(self._client.nthreads(callback_timeout=2 * _PATIENCE_SECONDS))
        raise AuditError(f"lost the Dask scheduler at {self._address}; scan again to resume") from None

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


def _process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


def _fault(paths: Sequence[str], client_build: str) -> str | None:
    if build_key() != client_build:
        return "it has another version of fetchaudit or of polars than this machine"
    for path in paths:
        with files.explained(path):
            if not files.exists(path):
                return f"it cannot see {path}; the logs and --out must be on storage that all workers share"
    return None

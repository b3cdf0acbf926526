"""The private folder under `--out`: its lock, its cache, and a work folder that lasts for one scan."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fetchaudit.model.errors import AuditError
from fetchaudit.pipeline.workers import Progress
from fetchaudit.store import files, publishing
from fetchaudit.store.locks import locked


def cache_folder(out: str) -> str:
    return f"{out}/{publishing.PRIVATE_FOLDER}/cache"


@contextmanager
def workspace(out: str, progress: Progress | None) -> Iterator[str]:
    """Yields the work folder, whose name is the audit's id. A second scan waits for the first."""
    private = f"{out}/{publishing.PRIVATE_FOLDER}"
    if not files.is_remote(out) and Path(out).is_file():
        raise AuditError(f"{out} is a file; --out needs a folder")
    if progress:
        progress("Waiting for another scan", 0, 0)
    with locked(f"{private}/lock"):
        publishing.make_room(out)
        publishing.finish_publishing(out)
        files.remove_folder(f"{private}/work")
        work = f"{private}/work/{int(time.time())}-{secrets.token_hex(4)}"
        files.write_bytes(f"{work}/started", b"")
        try:
            yield work
        finally:
            if not (publishing.staging_folder(out) or "").startswith(work):
                files.remove_folder(work)

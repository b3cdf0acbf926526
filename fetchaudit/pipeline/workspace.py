"""The private folder under `--out`: its lock, its cache, and a work folder that lasts for one scan."""

import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from fetchaudit.model.errors import AuditError
from fetchaudit.pipeline.workers import Progress
from fetchaudit.store import files, publishing

# A bucket has no lock, so another scan's work there is presumed dead only after this long.
_ABANDONED_SECONDS = 7 * 24 * 3600


def cache_folder(out: str) -> str:
    return f"{out}/{publishing.PRIVATE_FOLDER}/cache"


@contextmanager
def workspace(out: str, progress: Progress | None) -> Iterator[str]:
    """Yields the work folder, whose name is the audit's id. A second scan of a local folder waits for the first."""
    private = f"{out}/{publishing.PRIVATE_FOLDER}"
    with ExitStack() as stack:
        if not files.is_remote(out):
            if Path(out).is_file():
                raise AuditError(f"{out} is a file; --out needs a folder")
            Path(private).mkdir(parents=True, exist_ok=True)
            if progress:
                progress("Waiting for another scan", 0, 0)
            stack.enter_context(FileLock(f"{private}/lock"))
        publishing.make_room(out)
        publishing.finish_publishing(out)
        _clear_old_work(f"{private}/work")
        work = f"{private}/work/{int(time.time())}-{secrets.token_hex(4)}"
        files.write_bytes(f"{work}/started", b"")
        try:
            yield work
        finally:
            if not any(path.startswith(work) for path in publishing.current_paths(out).values()):
                files.remove_folder(work)


def _clear_old_work(folder: str) -> None:
    if not files.is_remote(folder):
        files.remove_folder(folder)
        return
    for path in files.list_files(folder):
        started = path.removeprefix(f"{folder}/").partition("-")[0]
        if started.isdigit() and int(started) < time.time() - _ABANDONED_SECONDS:
            files.remove(path)

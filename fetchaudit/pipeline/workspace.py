"""The private folder under `--out`: its lock, a scan's work folder, and the record of the last scan."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from fetchaudit.model.config import Config
from fetchaudit.model.errors import AuditError
from fetchaudit.pipeline.workers import Progress
from fetchaudit.store import files, publishing
from fetchaudit.store.baselines import read_baseline
from fetchaudit.store.formats import ROOT_END
from fetchaudit.store.publishing import locked

_VERSION = 1


def cache_folder(out: str) -> str:
    """Where the cache of an output folder is."""
    return f"{out}/{publishing.PRIVATE_FOLDER}/cache"


@contextmanager
def workspace(out: str, progress: Progress | None) -> Iterator[str]:
    """Lock an output folder and yield a work folder, whose name is the audit's id.

    A second scan waits for the first.
    """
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


class Settings(msgspec.Struct, frozen=True):
    """The options of a scan that decide its tables."""

    gate: str
    # As it was then, with any --field, whatever has become of its file.
    config: Config
    config_name: str | None
    cache: bool
    keep_secrets: bool


class ScannedFile(msgspec.Struct, array_like=True):
    """One source of the last scan, and where its rows are in the cache."""

    name: str
    path: str
    size: int
    # The cache entry and the key of each of its shards.
    shards: list[tuple[str, str]]
    root: str = ""
    is_page: bool = False
    version: str = ""


class LastScan(msgspec.Struct):
    """How the audit in a folder was made: enough to read its logs the same way, or to make it again from the cache."""

    settings: Settings
    files: list[ScannedFile]
    version: int = _VERSION


def baseline_copy(out: str) -> str:
    """Where a scan keeps the baseline that it started from, since the user's own file is often replaced soon after."""
    return f"{out}/{publishing.PRIVATE_FOLDER}/baseline.parquet"


def starting_baseline(out: str) -> dict[str, list[Any]] | None:
    """The history that the last scan started from, if any."""
    return read_baseline(baseline_copy(out)) if files.exists(baseline_copy(out)) else None


def save_last_scan(staging: str, scan: LastScan) -> None:
    """Record how the audit in a staging folder was made."""
    # Paths may hold bytes that are no UTF-8, which only the standard encoder can escape.
    files.write_bytes(publishing.last_scan_path(staging), json.dumps(msgspec.to_builtins(scan)).encode())


def load_last_scan(out: str) -> LastScan | None:
    """Read the record of the last scan. None if it is missing, damaged or of another version."""
    try:
        scan = msgspec.convert(json.loads(files.read_bytes(publishing.last_scan_path(out))), LastScan)
    except (OSError, ValueError, msgspec.ValidationError):
        return None
    for file in scan.files:
        if ROOT_END in file.path:
            file.root, file.path, file.is_page = (
                file.path.partition(ROOT_END)[0],
                file.path.replace(ROOT_END, "/"),
                True,
            )
    return scan if scan.version == _VERSION else None

"""The files that the user's paths stand for, and the shards that they are read in."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from fetchaudit.model.errors import AuditError
from fetchaudit.model.records import whole_characters
from fetchaudit.store import files

STDIN = "-"
IN_MEMORY = "memory:"
_TOOL_FOLDERS = frozenset({".fetchaudit", ".git", ".hg", ".svn", ".venv", "__pycache__", "node_modules"})


class Source(Struct, frozen=True):
    name: str  # as the user gave it
    path: str
    size: int = 0
    # Changes whenever the content may have. None for a pipe, which can be read only once.
    version: str | None = None


class Shard(Struct, frozen=True):
    """The lines of a file that start in [start, stop), or one of several interleaved shares of it."""

    source: Source
    start: int = 0
    stop: int | None = None
    share: int = 0
    shares: int = 1

    @property
    def size(self) -> int:
        return ((self.source.size if self.stop is None else self.stop) - self.start) // self.shares


def find_sources(paths: Sequence[str]) -> list[Source]:
    """Every file under the paths, once, in order of name."""
    found: dict[str, Source] = {}
    for given in paths:
        with files.explained(given):
            if given == STDIN:
                found[STDIN] = Source(STDIN, STDIN)
            else:
                for identity, source in _objects(given) if files.is_remote(given) else _files(given):
                    found.setdefault(identity, source)
    return sorted(found.values(), key=lambda source: source.name)


def source_at(name: str, path: str) -> Source:
    """The source of a row of the tables, from its `source` and `_path`, to read it again."""
    if path == STDIN or path.startswith(IN_MEMORY):
        raise AuditError(f"{name} came through a pipe or from memory, and cannot be read again; scan a file instead")
    with files.explained(name):
        if files.is_remote(path):
            return _object(path, files.filesystem(path).info(path))
        if not Path(path).exists():
            raise AuditError(f"{name} is gone: nothing is at {path} any more")
    source = _file(name, path)[1]
    if source.version is None:
        raise AuditError(f"{name} is a pipe, and cannot be read again; scan a file instead")
    return source


def _files(given: str) -> Iterator[tuple[str, Source]]:
    root = files.locate(given)
    if not stat.S_ISDIR(Path(root).stat().st_mode):
        yield _file(given, root)
        return
    visited = set()
    unlisted: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=unlisted.append, followlinks=True):
        visited.add(os.path.realpath(folder))
        subfolders[:] = sorted(
            name
            for name in subfolders
            if name not in _TOOL_FOLDERS and os.path.realpath(f"{folder}/{name}") not in visited
        )
        for path in sorted(f"{folder}/{name}" for name in names):
            if Path(path).is_file() or not Path(path).exists():
                yield _file(given.rstrip("/") + path[len(root.rstrip("/")) :], path)
    # Opening these fails again, and so they reach the rejects with their cause.
    for error in unlisted:
        yield _file(given.rstrip("/") + error.filename[len(root) :], error.filename)


def _file(name: str, path: str) -> tuple[str, Source]:
    name = whole_characters(name)
    try:
        facts = Path(path).stat()
    except OSError:
        return path, Source(name, path)
    if not stat.S_ISREG(facts.st_mode):
        return path, Source(name, path)
    # Untimed fetches are known by their path, so it must not depend on how it was typed.
    path = Path(path).resolve().as_posix()
    version = f"{facts.st_ino}:{facts.st_size}:{facts.st_mtime_ns}:{facts.st_ctime_ns}"
    return f"{facts.st_dev}:{facts.st_ino or path}", Source(name, path, facts.st_size, version)


def _objects(given: str) -> Iterator[tuple[str, Source]]:
    root = files.locate(given)
    bucket = files.filesystem(root)
    # A listing hides a refusal, so ask first in a way that does not.
    if not bucket.ls(root):
        raise AuditError(f"{given}: no such object or prefix")
    for key, facts in bucket.find(root, detail=True).items():
        path = f"s3://{key}"
        if facts["type"] == "file" and not key.endswith("/") and _TOOL_FOLDERS.isdisjoint(path[len(root) :].split("/")):
            yield path, _object(path, facts)


def _object(path: str, facts: dict[str, Any]) -> Source:
    return Source(path, path, facts["size"], f"{facts.get('ETag')}:{facts['size']}")

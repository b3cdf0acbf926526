"""The sources that the user's paths, or a caller's frame, stand for."""

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fetchaudit.model.errors import AuditError
from fetchaudit.model.hashing import digest
from fetchaudit.model.records import whole_characters
from fetchaudit.readers import registry
from fetchaudit.readers.shards import IN_MEMORY, STDIN, Shard, Source, plain_path
from fetchaudit.readers.stores import frames
from fetchaudit.readers.stores.page_folders import with_pages_marked
from fetchaudit.store import files

__all__ = ["STDIN", "Shard", "Source", "find_sources", "source_at"]

_TOOL_FOLDERS = frozenset({".fetchaudit", ".git", ".hg", ".svn", ".venv", "__pycache__", "node_modules"})
# SQLite keeps these beside a database, and they are read with it. The first holds its latest rows.
_COMPANIONS = ("-wal", "-shm", "-journal")

# Each source, with what it is known by under any name.
Found = Iterator[tuple[str, Source]]


def find_sources(given: Any) -> list[Source]:
    """Every source under the paths, once, in order of name. A frame, an Arrow table or dicts are one source."""
    if isinstance(given, (str, os.PathLike, Mapping)):
        given = [given]
    if source := frames.source_of_frame(given):
        return [source]
    try:
        items = iter(given)
    except TypeError:
        raise AuditError(
            f"cannot scan a {type(given).__name__}: give paths, a frame, an Arrow table or dicts"
        ) from None
    for first in items:
        if not isinstance(first, (str, os.PathLike)):
            return [frames.source_of_dicts(chain([first], items))]
        return _under([os.fspath(path) for path in chain([first], items)])
    return []


def source_at(name: str, path: str) -> Source:
    """The source of a row of the tables, from its `source` and `_path`, to read it again."""
    if path == STDIN or path.startswith(IN_MEMORY):
        raise AuditError(f"{name} came through a pipe or from memory, and cannot be read again; scan a file instead")
    plain = plain_path(path)
    with files.explained(name):
        if not files.exists(plain):
            raise AuditError(f"{name} is gone: nothing is at {plain} any more")
        source = next((source for _, source in _sources(name, plain) if source.path == _real(plain)), None)
    if source is None or source.version is None:
        raise AuditError(f"{name} is a pipe, or no longer what was scanned, and cannot be read again")
    return replace(source, name=name, path=path)


def _under(paths: list[str]) -> list[Source]:
    found: dict[str, Source] = {}
    by_folder: dict[str, list[Source]] = defaultdict(list)
    for given in paths:
        with files.explained(given):
            root = STDIN if given == STDIN else _real(files.locate(given))
            for identity, source in _sources(given, root):
                if found.setdefault(identity, source) is source:
                    by_folder[root.rpartition("/")[0] if source.path == root else root].append(source)
    return sorted(with_pages_marked(by_folder), key=lambda source: source.name)


def _real(path: str) -> str:
    """Untimed fetches are known by their path, so it must not depend on how it was typed."""
    if files.is_remote(path) or not (Path(path).is_file() or Path(path).is_dir()):
        return path
    return Path(path).resolve().as_posix()


def _sources(given: str, root: str) -> Found:
    if root == STDIN:
        yield STDIN, Source(STDIN, STDIN)
    elif files.is_remote(root):
        yield from _objects(root)
    elif stat.S_ISDIR(Path(root).stat().st_mode):
        yield from _files(given.rstrip("/"), root)
    else:
        yield _file(given, root, has_journal=True)


def _files(given: str, root: str) -> Found:
    visited = set()
    unlisted: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=unlisted.append, followlinks=True):
        visited.add(real := _real(folder))
        subfolders[:] = sorted(
            name for name in subfolders if name not in _TOOL_FOLDERS and _real(f"{folder}/{name}") not in visited
        )
        shown, listed = given + folder[len(root.rstrip("/")) :].rstrip("/"), set(names)
        if registry.claims_folder(listed):
            parts = [_file(shown, f"{real}/{name}")[1] for name in sorted(names)]
            yield real, _folder(shown, real, parts)
            continue
        for name in sorted(names):
            if not _is_companion(name, listed):
                path = f"{real.rstrip('/')}/{name}"
                identity, source = _file(f"{shown}/{name}", path, has_journal=name + _COMPANIONS[0] in listed)
                if source.version or not Path(path).exists():
                    yield identity, source
    # Opening these fails again, and so they reach the rejects with their cause.
    for error in unlisted:
        yield _file(given + error.filename[len(root) :], error.filename)


def _is_companion(name: str, listed: Collection[str]) -> bool:
    return name.endswith(_COMPANIONS) and name.rpartition("-")[0] in listed


def _file(name: str, path: str, *, has_journal: bool = False) -> tuple[str, Source]:
    name = whole_characters(name)
    try:
        if stat.S_ISLNK((facts := os.lstat(path)).st_mode):
            path = _real(path)
            facts = Path(path).stat()
    except OSError:
        return path, Source(name, path)
    if not stat.S_ISREG(facts.st_mode):
        return path, Source(name, path)
    version = _version(facts)
    if has_journal:
        with suppress(OSError):
            journal = Path(path + _COMPANIONS[0]).stat()
            version += f"+{journal.st_size}:{journal.st_mtime_ns}"
    return f"{facts.st_dev}:{facts.st_ino or path}", Source(name, path, facts.st_size, version)


def _version(facts: os.stat_result) -> str:
    return f"{facts.st_ino}:{facts.st_size}:{facts.st_mtime_ns}:{facts.st_ctime_ns}"


def _folder(name: str, path: str, parts: list[Source]) -> Source:
    version = digest(repr([part.version for part in parts]))
    return Source(whole_characters(name), path, sum(part.size for part in parts), version, is_folder=True)


def _objects(root: str) -> Found:
    bucket = files.filesystem(root)
    # A listing hides a refusal, so ask first in a way that does not.
    if not bucket.ls(root):
        raise AuditError(f"{root}: no such object or prefix")
    folders: dict[str, dict[str, Source]] = defaultdict(dict)
    for key, facts in bucket.find(root, detail=True).items():
        path = f"s3://{key}"
        if facts["type"] == "file" and not key.endswith("/") and _TOOL_FOLDERS.isdisjoint(path[len(root) :].split("/")):
            folder, _, name = path.rpartition("/")
            folders[folder][name] = Source(path, path, facts["size"], _object_version(facts))
    for folder, listed in folders.items():
        if registry.claims_folder(listed.keys()):
            yield folder, _folder(folder, folder, [*listed.values()])
        else:
            yield from ((source.path, source) for source in listed.values())


def _object_version(facts: dict[str, Any]) -> str:
    return f"{facts.get('ETag')}:{facts['size']}"

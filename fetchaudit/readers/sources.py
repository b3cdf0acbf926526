"""Finds the sources that the user's paths or a caller's frame stand for, and the order in which they were written."""

import glob
import os
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from fetchaudit.model.errors import AuditError
from fetchaudit.model.secrets import MASK, masked_path
from fetchaudit.model.text import digest, whole_characters
from fetchaudit.readers import archives, registry
from fetchaudit.readers.shards import IN_MEMORY, STDIN, Source
from fetchaudit.readers.stores import frames
from fetchaudit.readers.stores.saved_pages import with_pages_identified
from fetchaudit.store import files

_TOOL_FOLDERS = frozenset({".fetchaudit", ".git", ".hg", ".svn", ".venv", "__pycache__", "node_modules", "__MACOSX"})
_JOB_FILE = re.compile(
    r"_temporary|_SUCCESS|_(?:common_|spark_)?metadata|_delta_log|_(?:started|committed)_\w+|\..+\.crc"
    r"|\.(?:spark|hive)-staging.*"
)
# SQLite keeps these beside a database. They hold its latest rows, and are read only with it.
_SIDE_FILES = ("-wal", "-journal", "-shm")

# Each source, with what it is known by under any name.
Found = Iterator[tuple[str, Source]]

_PACKED = r"(?:\.(?:gz|bz2|xz|zstd?|lz4))?"
# log.jsonl.2.gz and log.jsonl.old are older than log.jsonl, and so are log.jsonl-20260301 and log.2.jsonl.
_ROTATED = re.compile(
    rf"(?P<stem>.+?)(?:(?P<suffix>\.[a-z]\w*)(?:\.(?P<age>\d{{1,3}}|old|bak)|[._-](?P<date>\d{{4}}[\d._-]+))"
    rf"|\.(?P<inner_age>\d{{1,3}})(?P<last_suffix>\.[a-z]\w*?))?{_PACKED}"
)
_NUMBER = re.compile(r"\d+")
# Files that were written this close together may have been copied, so their times say nothing of their order.
_TOGETHER_MICROSECONDS = 60 * 10**6


def with_paths_listed(given: Any) -> Any:
    """What a scan is given, with any paths as a list. A frame stays as it is, and dicts are not read ahead."""
    if isinstance(given, (str, os.PathLike, Mapping)):
        return [given]
    if frames.source_of_frame(given):
        return given
    try:
        items = iter(given)
    except TypeError:
        raise AuditError(
            f"cannot scan a {type(given).__name__}: give paths, a frame, an Arrow table or dicts"
        ) from None
    for first in items:
        return [first, *items] if isinstance(first, (str, os.PathLike)) else chain([first], items)
    return []


def find_sources(given: Any) -> list[Source]:
    """Every source under the paths, once, in order of name. A frame, an Arrow table or dicts are one source."""
    if source := frames.source_of_frame(given := with_paths_listed(given)):
        return [source]
    if not isinstance(given, list) or any(isinstance(one, Mapping) for one in given[:1]):
        return [frames.source_of_dicts(iter(given))]
    return _under([match for path in given for match in _matches(os.fspath(path))])


def _matches(given: str) -> list[str]:
    """The paths that a quoted pattern stands for. A path that exists is no pattern, whatever is in its name."""
    with files.explained(given):
        if not glob.has_magic(given) or files.exists(located := files.locate(given)):
            return [given]
        if files.is_remote(given):
            found = [f"s3://{key}" for key in files.filesystem(given).glob(located)]
        else:
            found = glob.glob(os.path.expanduser(given), recursive=True)  # noqa: PTH111, PTH207
    # What stands before the first wildcard was named, and so is meant.
    depth = re.split(r"[*?[]", given)[0].count("/")
    if matches := sorted(path for path in found if not any(map(_is_no_log, path.split("/")[depth:]))):
        return matches
    raise AuditError(f"{given}: no such file or folder, and no match for it as a pattern")


def _is_no_log(name: str) -> bool:
    """Whether a file or folder is a tool's own, or a draft or marker that a job has left in a data lake."""
    return name in _TOOL_FOLDERS or bool(_JOB_FILE.fullmatch(name))


class SourceFinder:
    """Finds sources again from what the tables say of them, which has its secrets masked."""

    def __init__(self) -> None:
        # What is in the folder or archive that was last searched, by masked path.
        self._searched = ""
        self._listed: dict[str, list[Source]] = {}

    def find(self, name: str, path: str, root: str = "", *, is_page: bool = False) -> list[Source]:
        """The sources at this path. There are several only if their names differ in nothing but a password."""
        if path == STDIN or path.startswith(IN_MEMORY):
            raise AuditError(
                f"{name} came through a pipe or from memory, and cannot be read again; scan a file instead"
            )
        with files.explained(name):
            found = self._at(name, path)
        if not found:
            raise AuditError(f"{name} is gone: nothing that was scanned is at {path} any more")
        if not found[0].is_stored:
            raise AuditError(f"{name} is a pipe, and cannot be read again")
        depth, folder = root.count("/") + 1, name[: name.rfind("/") + 1]
        return [
            replace(
                one,
                name=folder + one.path.rpartition("/")[2] if MASK in name else name,
                root="/".join(one.path.split("/")[:depth]),
                is_page=is_page,
            )
            for one in found
        ]

    def _at(self, name: str, path: str) -> list[Source]:
        if path in self._listed:
            return self._listed[path]
        if files.exists(path):
            return [source for _, source in _sources(name, path) if source.path == _real(path)][:1]
        holder = path
        while "/" in holder and (MASK in holder or not files.exists(holder)):
            holder = holder.rpartition("/")[0]
        if holder != self._searched and (MASK in path or archives.is_archive(holder)):
            self._searched, self._listed = holder, {}
            for _, source in _sources(holder, holder):
                self._listed.setdefault(masked_path(source.path), []).append(source)
        return self._listed.get(path, [])


def _under(paths: list[str]) -> list[Source]:
    found: dict[str, Source] = {}
    by_folder: dict[str, list[Source]] = defaultdict(list)
    for given in paths:
        with files.explained(given):
            root = STDIN if given == STDIN else _real(files.locate(given))
            if root.endswith(_SIDE_FILES) and files.exists(root.rpartition("-")[0]):
                continue
            for identity, source in _sources(given, root):
                if found.setdefault(identity, source) is source:
                    by_folder[root.rpartition("/")[0] if source.path == root else root].append(source)
    by_folder = {folder: _without_copies(sources) for folder, sources in by_folder.items()}
    return sorted(with_pages_identified(by_folder), key=lambda source: source.name)


def _without_copies(sources: list[Source]) -> list[Source]:
    """Leave out the indexes of a WACZ package, and the backups that wget makes before it rewrites a page's links."""
    paths = {source.path for source in sources}
    packages = {path.partition("/archive/")[0] for path in paths if "/archive/" in path and ".warc" in path}
    packages = {package for package in packages if f"{package}/datapackage.json" in paths}
    indexes = tuple(
        f"{package}/{part}" for package in packages for part in ("pages/", "indexes/", "logs/", "datapackage")
    )

    def is_backup(path: str) -> bool:
        return path.endswith(".orig") and not paths.isdisjoint((path[: -len(".orig")], path[: -len("orig")] + "html"))

    return [source for source in sources if not (source.path.startswith(indexes) or is_backup(source.path))]


def _real(path: str) -> str:
    """A path with its links followed.

    Untimed fetches are known by their path, so it must not depend on how it was typed.
    """
    return files.real_path(path) if Path(path).is_file() or Path(path).is_dir() else path


def _sources(given: str, root: str) -> Found:
    found: Iterable[tuple[str, Source]]
    if root == STDIN:
        found = [(STDIN, Source(STDIN, STDIN))]
    elif files.is_remote(root):
        found = _grouped(_objects(root), root)
    elif stat.S_ISDIR(Path(root).stat().st_mode):
        found = _files(given.rstrip("/"), root)
    else:
        found = [_file(given, root, _SIDE_FILES)]
    for identity, source in found:
        if source.is_stored and not source.is_folder and archives.is_archive(source.name):
            yield from ((f"{identity}{path[len(source.path) :]}", member) for path, member in _members(source))
        else:
            yield identity, source


def _members(archive: Source) -> Found:
    members: list[Source] = []
    try:
        members.extend(archives.members_of(archive))
    except archives.DAMAGE:
        # Opening it fails again, and so it reaches the rejects with its cause.
        yield archive.path, archive
    yield from _grouped(members, archive.path)


def _files(given: str, root: str) -> Found:
    visited = set()
    unlisted: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=unlisted.append, followlinks=True):
        visited.add(real := _real(folder))
        subfolders[:] = sorted(
            name for name in subfolders if not _is_no_log(name) and _real(f"{folder}/{name}") not in visited
        )
        shown, listed = given + folder[len(root.rstrip("/")) :].rstrip("/"), set(names)
        if registry.claims_folder(listed):
            yield real, _folder(shown, real, [_file(shown, f"{real}/{name}")[1] for name in sorted(names)])
            continue
        for name in sorted(names):
            if not (_belongs_to_another(name, listed) or _is_no_log(name)):
                path = f"{real.rstrip('/')}/{name}"
                identity, source = _file(f"{shown}/{name}", path, [end for end in _SIDE_FILES if name + end in listed])
                if source.is_stored or not Path(path).exists():
                    yield identity, source
    # Opening these fails again, and so they reach the rejects with their cause.
    for error in unlisted:
        yield _file(given + error.filename[len(root) :], error.filename)


def _belongs_to_another(name: str, listed: Collection[str]) -> bool:
    """Whether a file is a database's side file, macOS's notes on a file, or a draft of ours."""
    if name.startswith("."):
        return name.startswith("._") or bool(files.DRAFT_NAME.fullmatch(name))
    return name.endswith(_SIDE_FILES) and name.rpartition("-")[0] in listed


def _file(name: str, path: str, side_files: Iterable[str] = ()) -> tuple[str, Source]:
    name = whole_characters(name)
    try:
        if stat.S_ISLNK((facts := os.lstat(path)).st_mode):
            path, side_files = _real(path), _SIDE_FILES
            facts = Path(path).stat()
    except OSError:
        return path, Source(name, path)
    if not stat.S_ISREG(facts.st_mode):
        return path, Source(name, path)
    version, modified = f"{facts.st_ino}:{facts.st_size}:{facts.st_mtime_ns}:{facts.st_ctime_ns}", facts.st_mtime_ns
    for ending in side_files:
        with suppress(OSError):
            # Merely reading a database writes to its index, which holds no rows.
            if ending != "-shm" and (side := Path(path + ending).stat()).st_size:
                version, modified = f"{version}+{side.st_size}:{side.st_mtime_ns}", max(modified, side.st_mtime_ns)
    identity = f"{facts.st_dev}:{facts.st_ino or path}"
    return identity, Source(name, path, facts.st_size, True, version, modified=modified // 1000)


def _folder(name: str, path: str, parts: list[Source]) -> Source:
    whole = _with_parts(Source(whole_characters(name), path, is_folder=True), parts)
    return replace(whole, size=sum(part.size for part in parts), archive=parts[0].archive, offset=parts[0].offset)


def _with_parts(source: Source, parts: list[Source]) -> Source:
    return replace(
        source,
        is_stored=True,
        version=digest(repr([one.version for one in (source, *parts)])),
        modified=max(one.modified or 0 for one in (source, *parts)) or None,
        parts=tuple(part for part in parts if part.archive),
    )


def _objects(root: str) -> Iterator[Source]:
    bucket = files.filesystem(root)
    # A listing hides a refusal, so ask first in a way that does not.
    if not bucket.ls(root):
        raise AuditError(f"{root}: no such object or prefix")
    listed = bucket.find(root, detail=True)
    if [f"s3://{key}" for key in listed] == [root]:
        listed |= {
            root[len("s3://") :] + end: bucket.info(root + end) for end in _SIDE_FILES if bucket.exists(root + end)
        }
    for key, facts in listed.items():
        if facts["type"] == "file" and not key.endswith("/"):
            modified = int(time.timestamp() * 10**6) if (time := facts.get("LastModified")) else None
            path = f"s3://{key}"
            yield Source(path, path, facts["size"], True, f"{facts.get('ETag')}:{facts['size']}", modified=modified)


def _grouped(listing: Iterable[Source], root: str) -> Found:
    """The sources among the files of a bucket or an archive."""
    folders: dict[str, dict[str, Source]] = defaultdict(dict)
    for source in listing:
        if not any(map(_is_no_log, source.path[len(root) :].split("/"))):
            folder, _, name = source.path.rpartition("/")
            folders[folder][name] = source
    for folder, listed in folders.items():
        if registry.claims_folder(listed.keys()):
            parts = [*listed.values()]
            yield folder, _folder(parts[0].name.rpartition("/")[0], folder, parts)
            continue
        for name, source in listed.items():
            sides = [listed[name + ending] for ending in _SIDE_FILES if name + ending in listed]
            if not _belongs_to_another(name, listed):
                yield source.path, _with_parts(source, sides) if sides else source


class FilePlace(NamedTuple):
    """A file's rank among all, from the oldest, and the time that stands for its untimed records in sorting."""

    rank: int
    time: int


def file_places(sources: Sequence[Source], now: int) -> list[FilePlace]:
    """Place each source. Rotated and numbered files go by their names, and others by when they were written."""
    unpacked = {re.sub(rf"{_PACKED}$", "", source.name) for source in sources if not source.is_page}
    keys = [_name_key(source, unpacked) for source in sources]
    times = _without_small_gaps([source.modified or now for source in sources])
    series = defaultdict(list)
    for number, source in enumerate(sources):
        if not (source.is_page or source.is_folder):
            series[_NUMBER.sub("0", keys[number][0])].append(number)
    for numbers in series.values():
        in_order = sorted(times[number] for number in numbers)
        for number, time in zip(sorted(numbers, key=keys.__getitem__), in_order, strict=True):
            times[number] = time
    ranks = {number: rank for rank, number in enumerate(sorted(range(len(keys)), key=lambda n: (times[n], keys[n])))}
    return [FilePlace(ranks[number], time) for number, time in enumerate(times)]


def _name_key(source: Source, unpacked: set[str]) -> tuple[str, int, str]:
    """The name before it was rotated, with its numbers padded so that 9 comes before 10; and how recent it is."""
    name, recency = source.name, 0
    if not source.is_page and (parts := _ROTATED.fullmatch(name)):
        current = parts["stem"] + (parts["suffix"] or parts["last_suffix"] or "")
        age = parts["age"] or parts["inner_age"] or ("0" if parts["date"] else None)
        # Without the log itself beside them, part.1.jsonl and part.2.jsonl are only numbered.
        if not parts["inner_age"] or current in unpacked:
            name, recency = current, 0 if age is None else -1 - (int(age) if age.isdigit() else 0)
    return _NUMBER.sub(lambda number: number[0].zfill(20), name), recency, source.name


def _without_small_gaps(times: list[int]) -> list[int]:
    """Give the files that were written together the time of the last of them."""
    latest: dict[int, int] = {}
    later = None
    for time in sorted(set(times), reverse=True):
        latest[time] = latest[later] if later is not None and later - time <= _TOGETHER_MICROSECONDS else time
        later = time
    return [latest[time] for time in times]

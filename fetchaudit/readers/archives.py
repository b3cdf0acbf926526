"""Zip and tar archives of logs. Each member is a source of its own, and nothing is unpacked to the disk."""

import io
import re
import tarfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import IO

from fetchaudit.model.text import whole_characters
from fetchaudit.readers.shards import Source
from fetchaudit.readers.streams import HEAD_BYTES, Stream, file_stream, inflated, stream_of
from fetchaudit.store import files

_ZIP = re.compile(r"(?i)\.(?:zip|wacz)$")
_TAR = re.compile(r"(?i)\.(?:tar(?:\.(?:gz|bz2|xz|zstd?|lz4))?|tgz|tbz2?|txz|tzst)$")
# What can go wrong in an archive's own structure.
DAMAGE = (OSError, EOFError, ValueError, zipfile.BadZipFile, tarfile.TarError)


def is_archive(name: str) -> bool:
    """Whether a file is named like an archive. Workbooks and wheels are zip files too, so its content does not say."""
    return bool(_ZIP.search(name) or _TAR.search(name))


def is_in_archive(path: str) -> bool:
    """Whether a path leads through a file that is named like an archive."""
    return any(map(is_archive, path.split("/")[:-1]))


def members_of(archive: Source) -> Iterator[Source]:
    """The files in an archive, as far as its damage allows. Raises one of `DAMAGE` where that starts."""
    with files.open_binary(archive.path) as file:
        for inner, size, seconds, offset in _zip_members(file) if _ZIP.search(archive.name) else _tar_members(file):
            inner = re.sub(r"^(?:\.?/)+", "", inner)
            yield Source(
                whole_characters(f"{archive.name}/{inner}"),
                f"{archive.path}/{inner}",
                size,
                True,
                f"{archive.version}@{offset}",
                modified=int(seconds * 10**6) if seconds else archive.modified,
                archive=archive,
                offset=offset,
            )


def _zip_members(file: IO[bytes]) -> Iterator[tuple[str, int, float | None, int]]:
    for number, member in enumerate(zipfile.ZipFile(file).infolist()):
        if not member.is_dir():
            # A zip file's times have no zone, so this is the latest that one can mean.
            year, month, day, *_ = member.date_time
            seconds = datetime(year, month, day, tzinfo=UTC).timestamp() + 36 * 3600 if month and day else None
            yield member.filename, member.file_size, seconds, number


def _tar_members(file: IO[bytes]) -> Iterator[tuple[str, int, float | None, int]]:
    stream = inflated(file_stream(file))
    with tarfile.open(fileobj=stream.content, mode="r:" if stream.is_plain else "r|", tarinfo=_StrictMember) as tar:
        while member := tar.next():
            if member.isfile():
                yield member.name, member.size, member.mtime, member.offset_data


class _StrictMember(tarfile.TarInfo):
    """A member of a tar file whose damaged header is an error. tarfile would take it for the end, and say nothing."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> "_StrictMember":
        try:
            return super().fromtarfile(tar)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(f"{error} at byte {tar.offset:,}") from None


class _OpenArchive:
    """An archive that stays open from one member to the next, since a compressed one can only be read forwards."""

    def __init__(self, archive: Source) -> None:
        self.source, self.stack = archive, ExitStack()
        file = self.stack.enter_context(files.open_binary(archive.path))
        self._zip = zipfile.ZipFile(file) if _ZIP.search(archive.name) else None
        self._tar = None if self._zip else inflated(file_stream(file))
        self._offset = 0

    def has_passed(self, member: Source) -> bool:
        return bool(self._tar and not self._tar.is_plain and member.offset < self._offset)

    def open(self, member: Source) -> Stream:
        if self._zip:
            packed = self._zip.open(self._zip.infolist()[member.offset])
            return stream_of(iter(partial(packed.read1, HEAD_BYTES), b""))  # type: ignore[attr-defined]
        assert self._tar
        if self._tar.is_plain:
            self._offset = self._tar.content.seek(member.offset)
        for _ in self._blocks(member.offset):
            pass
        return stream_of(self._blocks(member.offset + member.size))

    def _blocks(self, end: int) -> Iterator[bytes]:
        assert self._tar and isinstance(self._tar.content, io.BufferedReader)
        while self._offset < end:
            if not (block := self._tar.content.read1(min(HEAD_BYTES, end - self._offset))):
                raise EOFError("the archive is cut off")
            self._offset += len(block)
            yield block


class _Kept(threading.local):
    archive: _OpenArchive | None = None
    users = 0


_kept = _Kept()


@contextmanager
def archives_kept_open() -> Iterator[None]:
    """Keep archives open within this block, so that members that are read in order cost one pass."""
    _kept.users += 1
    try:
        yield
    finally:
        _kept.users -= 1
        if not _kept.users:
            _close()


@contextmanager
def open_member(member: Source) -> Iterator[Stream]:
    """Open a file in an archive."""
    assert member.archive
    with archives_kept_open():
        if not _kept.archive or _kept.archive.source != member.archive or _kept.archive.has_passed(member):
            _close()
            _kept.archive = _OpenArchive(member.archive)
        yield _kept.archive.open(member)


def _close() -> None:
    archive, _kept.archive = _kept.archive, None
    if archive:
        archive.stack.close()

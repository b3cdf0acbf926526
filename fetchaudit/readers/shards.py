"""A source of records, the shards that it is read in, and what a reader notes of each."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fetchaudit.model.loose_json import Json
from fetchaudit.model.secrets import masked_path, masked_start
from fetchaudit.model.text import whole_characters

STDIN = "-"
IN_MEMORY = "memory:"
_SMALLEST_BLOCK = 512

_EXAMPLE_CHARS, _LOSS_CHARS = 40, 200
_BODY_CHARS = 300


class CallersRecords:
    """A caller's own records. They stay in the calling process, and reach neither a worker nor the cache."""

    def __init__(self, kind: str = "", records: Iterator[object] | None = None) -> None:
        self.kind, self.records = kind, records or iter(())
        # A record with a body counts as a fetch, even if it has no URL.
        self.needs_no_url = False

    def __reduce__(self) -> tuple[type["CallersRecords"], tuple[()]]:
        return CallersRecords, ()


class Source(Struct, frozen=True, omit_defaults=True, gc=False):
    """A file, a database, a folder that is one record, a pipe or a frame."""

    name: str  # as the user gave it
    path: str
    size: int = 0
    # It is a file or an object, and so can be read again, unlike a pipe or a frame.
    is_stored: bool = False
    # Changes whenever the content may have.
    version: str = ""
    is_folder: bool = False
    rows: object = None  # `CallersRecords`, for a frame
    # The folder that was scanned to find it.
    root: str = ""
    # It may be a saved page, whose URL is its path below `root`.
    is_page: bool = False
    # When it was last written, in microseconds since 1970.
    modified: int | None = None
    # The zip or tar file that it is in. Its path is that of the archive, followed by its name there.
    archive: "Source | None" = None
    offset: int = 0  # where it starts in the archive
    # In an archive: the files of a folder, or the side files of a database.
    parts: "tuple[Source, ...]" = ()

    @property
    def may_be_locked(self) -> bool:
        """Whether it could be a database, which is made of whole blocks, that a process holds locks on."""
        is_file = self.is_stored and not (self.is_folder or self.archive)
        return is_file and self.path.startswith("/") and self.size > 0 and self.size % _SMALLEST_BLOCK == 0

    def masked(self) -> "Source":
        """The source as it may be stored, with no secret in its names."""
        name, path = masked_path(self.name), masked_path(self.path)
        if (name, path) == (self.name, self.path) and not self.archive:
            return self
        return replace(self, name=name, path=path, root=masked_path(self.root), archive=None, parts=())


class Shard(Struct, frozen=True, omit_defaults=True, gc=False):
    """The lines of a file that start in [start, stop), or one of several interleaved shares of it."""

    source: Source
    start: int = 0
    stop: int | None = None
    share: int = 0
    shares: int = 1

    def masked(self) -> "Shard":
        """The shard as it may be stored, with no secret in its source's names."""
        return self if (source := self.source.masked()) is self.source else replace(self, source=source)

    @property
    def size(self) -> int:
        """About how many bytes of the source fall to this shard."""
        return ((self.source.size if self.stop is None else self.stop) - self.start) // self.shares


class Note(Struct):
    """A remark on records that were read, and where it was first made."""

    position: int
    example: str
    count: int = 0


class ShardIntake(Struct, omit_defaults=True):
    """Everything in one shard that did not simply become a record."""

    container: str = ""
    # Lines in the shard: those of the next shard of the file count on from here.
    lines: int = 0
    # Set when the file is not a log at all.
    skipped: str | None = None
    # A conversation was read, so the shard means nothing unless it is the whole file.
    needs_whole_file: bool = False
    # The disk or a missing extra stopped the reading, so another try may get further.
    is_temporary: bool = False
    # Why an unknown number of its records could not be read, if that is so.
    loss: str | None = None
    rejected: int = 0
    # A hash of the path of each file that a record named as its body. Such a file is no saved page besides.
    followed: list[str] = []
    # Records read, by dialect and then by the fields that were taken under another name.
    formats: dict[str, dict[str, int]] = {}
    irrelevant: int = 0
    unrecognised: int = 0
    unrecognised_keys: list[str] = []
    notes: dict[str, Note] = {}
    # Emptied into the cache as it is read.
    rejects: list[tuple[int | None, str]] = []

    def reject(self, position: int | None, reason: str, *, is_many: bool = False) -> None:
        """Note what could not be read. `is_many` says that it is no single record, and may have held any number."""
        self.rejects.append((position, whole_characters(reason[:1000])))
        self.rejected += 1
        if is_many:
            self.loss = self.loss or masked_start(self.rejects[-1][1], _LOSS_CHARS)

    def take_rejects(self) -> list[tuple[int | None, str]]:
        """Hand over the rejects so far."""
        taken, self.rejects = self.rejects, []
        return taken

    def used(self, dialect: str, fields: str = "", records: int = 1) -> None:
        """Count records as read in this format, with these fields under other names."""
        counts = self.formats.setdefault(dialect, {})
        counts[fields] = counts.get(fields, 0) + records

    def note(self, position: int, message: str, example: object = "") -> None:
        """Count a remark on a record that was read, but perhaps not as it was meant."""
        if message not in self.notes:
            self.notes[message] = Note(position, _start_of(str(example)))
        self.notes[message].count += 1

    def not_recognised(self, value: object) -> None:
        """Count a value that is in no known format."""
        if isinstance(value, StreamedMember):
            return
        self.unrecognised += 1
        if isinstance(value, dict) and not self.unrecognised_keys:
            if _is_like_a_fetch(value):
                self.loss = self.loss or "its records have URLs and texts, but under names that are not known"
            self.unrecognised_keys = [_start_of(path) for path in _paths(value)[:12]]


def _is_like_a_fetch(record: dict[object, object]) -> bool:
    texts = [value for value in record.values() if isinstance(value, str)]
    return any(text.startswith(("http://", "https://")) for text in texts) and any(map(is_like_a_body, texts))


def is_like_a_body(value: object) -> bool:
    """Whether a field's value is markup or a long text."""
    return isinstance(value, str) and (len(value) > _BODY_CHARS or "</" in value) and not value.startswith("http")


def _start_of(text: str) -> str:
    return whole_characters(masked_start(text, _EXAMPLE_CHARS))


def _paths(record: dict[object, object]) -> list[str]:
    return [
        path
        for key, value in record.items()
        for path in ([f"{key}.{inner}" for inner in list(value)[:4]] if isinstance(value, dict) else [str(key)])
    ]


class RebuiltRecord(dict[str, Any]):
    """A record that a reader rebuilt. It keeps the log's original, and any time that was found around it."""

    __slots__ = ("logged", "time", "time_source")

    def __init__(self, fields: Json, logged: object, time: object = None, time_source: str = "") -> None:
        super().__init__(fields)
        # What the log itself has, if that stands for the whole record.
        self.logged = logged
        # Used only if the record has no time of its own.
        self.time, self.time_source = time, time_source


class StreamedMember(dict[str, Any]):
    """One member of an object that is read piece by piece. It may hold records, and is no loss if it does not."""

    __slots__ = ()


class Blank(str):
    """An empty cell of a table, which may stand for an empty text or for no value."""

    __slots__ = ()


BLANK = Blank()

"""What a reader and a dialect are, and what each is given."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import IO, ClassVar, Literal

import pyarrow as pa

from fetchaudit.model.config import Config
from fetchaudit.model.loose_json import Json
from fetchaudit.model.records import MAX_BYTES, Record
from fetchaudit.readers import archives
from fetchaudit.readers.shards import Shard, ShardIntake, Source
from fetchaudit.readers.times import date_in_path, parse_time
from fetchaudit.store import files

# Each value with its position. A value is a `Response`, a `Block`, a chunk's `Fetch`, or data for the router.
Values = Iterator[tuple[int, object]]
Way = Literal["ranges", "shares"]

# A rotated or compressed file keeps its suffix: log.jsonl.2.gz
_SUFFIX = re.compile(
    r"\.(?!(?:gz|zstd?|bz2|lz4|xz)$)([a-z][a-z0-9]*?)(?:[._-][\d._-]+)?(?:\.(?:gz|zstd?|bz2|lz4|xz))?$"
)

_MOST_SUBFOLDERS = 12


# What Python raises where a field has a type that its format does not allow.
WRONG_TYPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)


def suffix_of(name: str) -> str:
    """The suffix that says a file's format, whatever rotation and compression have added after it."""
    found = _SUFFIX.search(name.rpartition("/")[2].lower())
    return found[1] if found else ""


def too_large(what: str) -> str:
    """The reason for rejecting something that is past the size limit."""
    return f"{what} is longer than the limit of {MAX_BYTES >> 20} MB"


@dataclass
class Opened:
    """A shard that is being read. A folder or a frame has an empty stream."""

    shard: Shard
    config: Config
    intake: ShardIntake
    stream: IO[bytes]
    head: bytes
    # The stream is the file's own bytes: not inflated, transcoded or piped.
    is_plain: bool
    # The positions that are being reopened. A reader may leave out the others, to save work.
    only: Set[int] | None = None

    @cached_property
    def suffix(self) -> str:
        """The suffix of the source's name."""
        return suffix_of(self.shard.source.name)

    @cached_property
    def start(self) -> bytes:
        """The head from where its content begins, after any Markdown fence."""
        return re.sub(rb"\A```\w*\s*", b"", self.head.lstrip(b"\xef\xbb\xbf\0 \t\r\n"))

    def wants(self, position: int) -> bool:
        """Whether the position falls to this share, and is worth decoding."""
        return position % self.shard.shares == self.shard.share and (self.only is None or position in self.only)

    def reject_once(self, position: int | None, reason: str) -> None:
        """Note damage that every share of the source meets, and that may have cost any number of records."""
        if self.shard.share == 0:
            self.intake.reject(position, reason, is_many=True)

    def parts(self, *endings: str) -> Iterator[tuple[str, IO[bytes]]]:
        """Open in turn those files that exist, of the ones whose path is the source's with one of these endings."""
        source = self.shard.source
        for part in sorted(source.parts, key=lambda part: part.offset):
            if (ending := part.path.removeprefix(source.path)) in endings:
                with archives.open_member(part) as stream:
                    yield ending, stream.content
        for ending in () if source.archive else endings:
            with suppress(FileNotFoundError), files.open_binary(source.path + ending) as file:
                yield ending, file

    def whole(self) -> bytes:
        """Read the whole stream. Raises ValueError if it is past the size limit."""
        content = self.stream.read(MAX_BYTES + 1) if len(self.head) != self.shard.source.size else self.stream.read()
        if len(content) > MAX_BYTES:
            raise ValueError(too_large("it"))
        return content


@dataclass(frozen=True)
class Reader:
    """One kind of source: how it is recognised, and how it is taken apart into values."""

    name: str
    claims: Callable[[Opened], object]
    read: Callable[[Opened], Values]
    # How several workers can share one source. Only a plain file has ranges; any other is then read in shares.
    way_to_split: Way | None = None
    # A folder that has all of these files is one source.
    folder_files: frozenset[str] = frozenset()


class BadRecord(Exception):
    """The record is of a known format but cannot be used. The message becomes the reject's reason."""


def wrong_type_reason(error: Exception) -> str:
    """The reason for rejecting a record that raised one of `WRONG_TYPE_ERRORS`."""
    return f"a field has a type that its format does not allow ({error})"


@dataclass
class Context:
    """What a dialect knows of the file that it reads, and where in it the current record stands."""

    source: Source
    config: Config
    intake: ShardIntake
    position: int = 0

    @property
    def file_stem(self) -> str:
        """The file's name without its suffixes, which names a run that has no id."""
        name = self.source.name
        return "stdin" if name == "-" else PurePath(name).name.split(".json")[0].removesuffix(".log")

    @cached_property
    def path_time(self) -> int | None:
        """The date in the source's path, for records that have no time."""
        return date_in_path(self.source.path, self.source.root)

    @cached_property
    def subfolders(self) -> list[str]:
        """The source's own folder and the first few in it, where a store may keep bodies by their hashes."""
        names = sorted(entry.name for entry in os.scandir(PurePath(self.source.path).parent) if entry.is_dir())
        return [".", *[name for name in names if len(name) > len("ff")][:_MOST_SUBFOLDERS]]

    def note(self, message: str, example: object = "") -> None:
        """Make a remark on the current record."""
        self.intake.note(self.position, message, example)

    def time(self, value: object) -> int | None:
        """Read a time. One that cannot be read gets a remark, and is None."""
        try:
            return parse_time(value, self.config.dates)
        except ValueError as error:
            self.note(f"{error}, so the record has no time", value)
            return None


class Dialect:
    """Reads one trace format. An instance lives for one shard of one file."""

    name: ClassVar[str]
    # `matches` is asked only about records with at least one of these keys.
    keys: ClassVar[tuple[str, ...]]
    # Later records mean something only next to earlier ones, so the file cannot be split.
    needs_whole_file: ClassVar[bool] = False

    def __init__(self, context: Context) -> None:
        self.context = context

    def matches(self, record: Json) -> bool:
        """Whether a record is in this format."""
        return True

    def read(self, record: Json) -> Iterable[Record]:
        """The fetches and steps that are complete once this record is read."""
        raise NotImplementedError

    def finish(self) -> Iterable[Record]:
        """The fetches and steps that were still open at the end of the file."""
        return ()


class Block:
    """Records that stand in a row in their source, and that may be read all at once, as columns."""

    positions: Sequence[int]

    def values(self, start: int, stop: int) -> Values:
        """Some of the records, one by one, as any other reader yields them."""
        raise NotImplementedError

    def columns(self, wanted: Callable[[tuple[str, ...]], Sequence[str]]) -> pa.RecordBatch | None:
        """All the records as columns, or None if that may change a value.

        `wanted` says which of a record's keys are to be read, if any are.
        """
        raise NotImplementedError

    def line_digests(self) -> Sequence[int | None]:
        """A hash of each record as it is written, where it is written as a line."""
        return [None] * len(self.positions)


def one_by_one(values: Values) -> Values:
    """A reader's values, with each block taken apart."""
    for position, value in values:
        yield from value.values(0, len(value.positions)) if isinstance(value, Block) else [(position, value)]

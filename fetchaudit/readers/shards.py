"""A source of records, and the shards that it is read in."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from fetchaudit.model.secrets import masked_path

STDIN = "-"
IN_MEMORY = "memory:"
_SMALLEST_BLOCK = 512


class Rows:
    """A caller's own records. They stay in the calling process, and reach neither a worker nor the cache."""

    def __init__(self, kind: str = "", records: Iterator[object] | None = None) -> None:
        self.kind, self.records = kind, records or iter(())

    def __reduce__(self) -> tuple[type["Rows"], tuple[()]]:
        return Rows, ()


class Source(Struct, frozen=True, omit_defaults=True, gc=False):
    """A file, a database, a folder that is one record, a pipe or a frame."""

    name: str  # as the user gave it
    path: str
    size: int = 0
    # Changes whenever the content may have. None for a pipe or a frame, which can be read only once.
    version: str | None = None
    is_folder: bool = False
    rows: object = None  # `Rows`, for a frame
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
        is_file = self.version is not None and not (self.is_folder or self.archive)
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
        return ((self.source.size if self.stop is None else self.stop) - self.start) // self.shares

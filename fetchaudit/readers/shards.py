"""A source of records, and the shards that it is read in."""

from collections.abc import Iterator

from msgspec import Struct

STDIN = "-"
IN_MEMORY = "memory:"
# In the path of a saved page, this follows the scanned folder, which the page's URL is relative to.
FOLDER_END = "/./"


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


class Shard(Struct, frozen=True, omit_defaults=True, gc=False):
    """The lines of a file that start in [start, stop), or one of several interleaved shares of it."""

    source: Source
    start: int = 0
    stop: int | None = None
    share: int = 0
    shares: int = 1

    @property
    def size(self) -> int:
        return ((self.source.size if self.stop is None else self.stop) - self.start) // self.shares


def plain_path(path: str) -> str:
    return path.replace(FOLDER_END, "/")

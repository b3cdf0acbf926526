"""What every task of one scan needs to know."""

from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import msgspec
from xxhash import xxh3_64

from fetchaudit.model.config import Config
from fetchaudit.model.marks import Mark
from fetchaudit.model.text import digest

_DECIDING_LIBRARIES = ("polars", "turbohtml", "w3lib")


class Job(msgspec.Struct, frozen=True):
    """What every task of one scan needs to know."""

    config: Config
    classic: bool
    keep_secrets: bool
    # Where rows are kept for the next scan, if they are.
    cache: str | None
    work: str
    marks: tuple[Mark, ...] = ()
    buckets: int = 1

    @property
    def settings_key(self) -> str:
        """A hash of all that decides the cached rows. Rows made under another key may hold other verdicts."""
        return digest(repr((build_key(), self.config, self.classic, self.keep_secrets)))


@cache
def build_key() -> str:
    """A hash of the package's code and data and of its deciding libraries, whatever its version number says."""
    root, hasher = Path(str(files("fetchaudit"))), xxh3_64(repr([*map(version, _DECIDING_LIBRARIES)]).encode())
    for path in sorted(path for path in root.rglob("*") if path.is_file() and "__pycache__" not in path.parts):
        hasher.update(path.read_bytes())
    return hasher.hexdigest()

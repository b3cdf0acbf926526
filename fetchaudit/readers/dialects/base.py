"""What a dialect is, and what it knows of the file that it reads."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import ClassVar

from fetchaudit.model.config import Config
from fetchaudit.model.loose_json import Json
from fetchaudit.model.records import Record
from fetchaudit.readers.path_dates import date_in_path
from fetchaudit.readers.shard_intake import ShardIntake
from fetchaudit.readers.shards import Source
from fetchaudit.readers.times import parse_time

_MOST_SUBFOLDERS = 12


class BadRecord(Exception):
    """The record is of a known format but cannot be used. The message becomes the reject's reason."""


# What Python raises where a field has a type that its format does not allow.
MISFITS = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)


def misfit(error: Exception) -> str:
    return f"a field has a type that its format does not allow ({error})"


@dataclass
class Context:
    source: Source
    config: Config
    intake: ShardIntake
    position: int = 0

    @property
    def file_stem(self) -> str:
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
        self.intake.note(self.position, message, example)

    def time(self, value: object) -> int | None:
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
        return True

    def read(self, record: Json) -> Iterable[Record]:
        raise NotImplementedError

    def finish(self) -> Iterable[Record]:
        return ()

"""What a trace dialect is, and the helpers for reading loosely typed records."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, ClassVar

from fetchaudit.config import Config
from fetchaudit.readers.dialects.times import parse_time
from fetchaudit.readers.tally import Tally
from fetchaudit.records import Record

Json = dict[str, Any]


class BadRecord(Exception):
    """The record is of a known format but cannot be used. The message becomes the reject's reason."""


@dataclass
class Context:
    source: str
    config: Config
    tally: Tally
    position: int = 0

    @property
    def file_stem(self) -> str:
        return "stdin" if self.source == "-" else PurePath(self.source).name.split(".json")[0].removesuffix(".log")

    def note(self, message: str, example: object = "") -> None:
        self.tally.note(self.position, message, example)

    def time(self, value: object) -> int | None:
        try:
            return parse_time(value, self.config.dates)
        except ValueError as error:
            self.note(f"{error}, so the record has no time", value)
            return None


class Dialect:
    """Reads one trace format. An instance lives for one piece of one file."""

    name: ClassVar[str]
    # `matches` is asked only about records with at least one of these keys.
    keys: ClassVar[tuple[str, ...]]
    # Later records mean something only next to earlier ones, so the file cannot be split.
    has_memory: ClassVar[bool] = False

    def __init__(self, context: Context) -> None:
        self.context = context

    def matches(self, record: Json) -> bool:
        return True

    def read(self, record: Json) -> Iterable[Record]:
        raise NotImplementedError

    def finish(self) -> Iterable[Record]:
        return ()


def dig(value: object, *path: str) -> Any:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def first(record: object, *keys: str) -> Any:
    """The first of these keys that is set."""
    return next((value for key in keys if (value := dig(record, key)) is not None), None)


def dicts(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_id(value: object) -> str | None:
    if isinstance(value, float):
        return None if value != value else str(value).removesuffix(".0")
    return None if value is None or value == "" else str(value).strip()

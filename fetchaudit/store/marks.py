"""The marks file. It is the user's own work: no scan writes it, and what cannot be read is never replaced."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from fetchaudit.model.errors import AuditError
from fetchaudit.model.marks import Mark
from fetchaudit.model.text import digest
from fetchaudit.model.urls import host_name, page_and_host
from fetchaudit.store import files, publishing

MARKS_FILE = "fetchaudit-marks.json"
_VERSION = 2


class _Versioned(msgspec.Struct):
    version: int


class _Marks(_Versioned):
    marks: tuple[Mark, ...]


def read_marks(out: str) -> tuple[Mark, ...]:
    """The marks of an output folder."""
    content = None
    with files.explained(path := f"{out}/{MARKS_FILE}"):
        for place in publishing.places_of(out, MARKS_FILE):
            with suppress(FileNotFoundError, NotADirectoryError):
                content = files.read_bytes(place).decode("utf-8-sig", "replace")
                break
    if content is None:
        return ()
    try:
        if (version := msgspec.json.decode(content, type=_Versioned).version) > _VERSION:
            raise AuditError(f"{path} has version {version}, from a later fetchaudit; this one reads {_VERSION}")
        marks = msgspec.json.decode(content, type=_Marks).marks
    except msgspec.DecodeError as error:
        raise AuditError(f"{path}: {error}; mend the file, or move it away to go on without its marks") from None
    # Earlier releases, and people who edit the file, spell a page in other ways.
    return tuple(replace(one, host=host_name(one.host), page=one.page and page_and_host(one.page)[0]) for one in marks)


def write_marks(out: str, marks: Sequence[Mark]) -> None:
    """Replace the marks of an output folder."""
    path, content = f"{out}/{MARKS_FILE}", msgspec.json.encode(_Marks(_VERSION, tuple(marks)))
    with files.explained(path):
        files.replace_with(path, msgspec.json.format(content) + b"\n")


def marks_digest(marks: Sequence[Mark]) -> str:
    """A hash that tells whether tables were made under these marks."""
    return digest(msgspec.json.encode(marks).decode())

"""What a reader notes of one shard, beside its records."""

from msgspec import Struct

from fetchaudit.model.records import whole_characters
from fetchaudit.model.secrets import masked_start
from fetchaudit.readers.restated import Remainder

_EXAMPLE_CHARS = 40


class Note(Struct):
    """Something read with a doubt, and where it first happened."""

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
    # The container cannot tell an empty value from an absent one.
    blank_is_ambiguous: bool = False
    # The date in the source's path, for records that have no time.
    path_time: int | None = None
    # Records read, by dialect and then by the fields that were taken under another name.
    formats: dict[str, dict[str, int]] = {}
    irrelevant: int = 0
    unrecognised: int = 0
    unrecognised_keys: list[str] = []
    notes: dict[str, Note] = {}
    # Emptied into the cache as it is read.
    rejects: list[tuple[int | None, str]] = []

    def reject(self, position: int | None, reason: str) -> None:
        self.rejects.append((position, whole_characters(reason[:1000])))

    def take_rejects(self) -> list[tuple[int | None, str]]:
        taken, self.rejects = self.rejects, []
        return taken

    def used(self, dialect: str, fields: str = "") -> None:
        counts = self.formats.setdefault(dialect, {})
        counts[fields] = counts.get(fields, 0) + 1

    def note(self, position: int, message: str, example: object = "") -> None:
        if message not in self.notes:
            self.notes[message] = Note(position, _start_of(str(example)))
        self.notes[message].count += 1

    def not_recognised(self, value: object) -> None:
        if isinstance(value, Remainder):
            return
        self.unrecognised += 1
        if isinstance(value, dict) and not self.unrecognised_keys:
            self.unrecognised_keys = [_start_of(path) for path in _paths(value)[:12]]


def _start_of(text: str) -> str:
    return whole_characters(masked_start(text, _EXAMPLE_CHARS))


def _paths(record: dict[object, object]) -> list[str]:
    return [
        path
        for key, value in record.items()
        for path in ([f"{key}.{inner}" for inner in list(value)[:4]] if isinstance(value, dict) else [str(key)])
    ]

"""What a reader notes of one shard, beside its records."""

from msgspec import Struct

from fetchaudit.model.records import whole_characters
from fetchaudit.model.secrets import masked_start
from fetchaudit.readers.restated import Remainder

_EXAMPLE_CHARS, _LOSS_CHARS = 40, 200
_BODY_CHARS = 300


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

"""What a scan read, skipped and doubted. It is stored with the tables, for the report."""

from datetime import datetime

from msgspec import Struct


class Format(Struct):
    """A group of files that were read in one way, and the fields that were taken under another name."""

    container: str
    dialect: str
    fields: str
    example: str
    files: int = 0
    records: int = 0


class Skipped(Struct):
    """A group of files that were passed over for one reason."""

    reason: str
    example: str
    files: int = 0


class Unrecognised(Struct):
    """A group of files whose records have keys that mean nothing to fetchaudit."""

    keys: list[str]
    example: str
    files: int = 0
    records: int = 0

    @property
    def advice(self) -> str:
        """What the user can do to have these records read."""
        if not self.keys:
            return f"{self.example} holds no records with fields"
        hint = "name the fields with --field url=PATH --field body=PATH"
        return f"no URL among the keys {', '.join(self.keys)} ({self.example}): {hint}"


class Doubt(Struct):
    """A remark on records that were read, but perhaps not as they were meant, with the first such place."""

    message: str
    source: str
    position: int
    example: str
    records: int = 0


class UnreadLog(Struct):
    """A log of which an unknown number of records could not be read."""

    source: str
    reason: str
    modified: datetime | None


class Intake(Struct):
    """The account of one scan: what it read, skipped and remarked on, and under which settings."""

    gate: str = "default"
    # The config file that was used, if any, and its threshold for the scorer.
    config: str | None = None
    score_threshold: float | None = None
    # Fetches whose verdict a mark changed.
    overruled: int = 0
    # Fetches of logs that are gone: those that drift remembers, and those that --keep has kept in the tables.
    remembered: int = 0
    kept: int = 0
    files: int = 0
    bytes: int = 0
    cached_bytes: int = 0
    # Lines of a known format that bear on no fetch or step.
    irrelevant: int = 0
    duplicates: int = 0
    formats: list[Format] = []
    skipped: list[Skipped] = []
    unrecognised: list[Unrecognised] = []
    doubts: list[Doubt] = []
    # The most recently written first.
    unread_logs: list[UnreadLog] = []
    # A hash of the marks that the tables were made under.
    marks: str | None = None

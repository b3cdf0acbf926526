"""Adds up what the readers noted of each shard: where its lines start, and the scan's `Intake`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby

from fetchaudit.model.intake import Doubt, Format, Intake, Skipped, UnreadLog, Unrecognised
from fetchaudit.model.records import EPOCH
from fetchaudit.model.secrets import masked_path
from fetchaudit.pipeline.cache import ReadShard
from fetchaudit.readers.shard_intake import ShardIntake

_MOST_GROUPS = 100
_END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)


def with_first_lines(reads: list[ReadShard]) -> Iterator[tuple[ReadShard, int]]:
    """Each shard, with the number of lines of its file that come before it."""
    lines = 0
    for read in reads:
        lines = lines if read.shard.start else 0
        yield read, lines
        lines += read.intake.lines


def summarise(reads: list[ReadShard]) -> Intake:
    total = Intake(cached_bytes=sum(read.shard.size for read in reads if read.was_cached))
    formats: dict[tuple[str, ...], Format] = {}
    skipped: dict[str, Skipped] = {}
    unrecognised: dict[tuple[str, ...], Unrecognised] = {}
    for source, group in groupby(reads, key=lambda read: read.shard.source):
        intakes = [read.intake for read in group]
        total.irrelevant += sum(intake.irrelevant for intake in intakes)
        name, dialects = masked_path(source.name), _by_dialect(intakes)
        if loss := _loss(intakes, sum(counts.total() for counts in dialects.values())):
            modified = EPOCH + timedelta(microseconds=source.modified) if source.modified else None
            total.unread_logs.append(UnreadLog(name, loss, modified))
        if reason := intakes[0].skipped:
            skipped.setdefault(reason, Skipped(reason, name)).files += 1
            continue
        if strangers := [intake for intake in intakes if intake.unrecognised]:
            keys = strangers[0].unrecognised_keys
            unknown = unrecognised.setdefault(tuple(keys), Unrecognised(keys, name))
            unknown.files += 1
            unknown.records += sum(intake.unrecognised for intake in strangers)
        total.files += bool(dialects)
        total.bytes += source.size if dialects else 0
        for dialect, counts in sorted(dialects.items()):
            # Records of one file may each lack a field or two. The fullest set of fields stands for them.
            key = (intakes[0].container, dialect, max(sorted(counts), key=len))
            found = formats.setdefault(key, Format(*key, name))
            found.files += 1
            found.records += counts.total()
    total.formats = sorted(formats.values(), key=lambda found: -found.records)[:_MOST_GROUPS]
    total.skipped = list(skipped.values())
    total.unrecognised = sorted(unrecognised.values(), key=lambda unknown: -unknown.records)[:_MOST_GROUPS]
    total.unread_logs = sorted(total.unread_logs, key=lambda log: -(log.modified or _END_OF_TIME).timestamp())[
        :_MOST_GROUPS
    ]
    total.doubts = _doubts(reads)
    return total


def _loss(intakes: list[ShardIntake], records: int) -> str | None:
    """Why a file counts as a log that was not read. One bad line, such as a half-written last one, is no reason."""
    rejected = sum(intake.rejected for intake in intakes)
    mostly_rejected = f"{rejected:,} of its records were rejected" if rejected > max(1, records) else None
    return next((intake.loss for intake in intakes if intake.loss), mostly_rejected)


def _by_dialect(intakes: list[ShardIntake]) -> dict[str, Counter[str]]:
    dialects: dict[str, Counter[str]] = defaultdict(Counter)
    for intake in intakes:
        for dialect, counts in intake.formats.items():
            dialects[dialect].update(counts)
    return dialects


def _doubts(reads: list[ReadShard]) -> list[Doubt]:
    doubts: dict[str, Doubt] = {}
    for read, lines in with_first_lines(reads):
        for message, note in read.intake.notes.items():
            first = Doubt(message, masked_path(read.shard.source.name), lines + note.position, note.example)
            doubts.setdefault(message, first).records += note.count
    return list(doubts.values())

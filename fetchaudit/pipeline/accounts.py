"""Adds up the tallies of all pieces: where each piece's lines start, and the scan's `Intake`."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from fetchaudit.intake import Doubt, Format, Intake, Skipped, Unrecognised
from fetchaudit.pipeline.reading import Read

_MOST_GROUPS = 100


def with_first_lines(reads: list[Read]) -> Iterator[tuple[Read, int]]:
    """Each piece, with the number of lines of its file that come before it."""
    lines = 0
    for read in reads:
        lines = lines if read.piece.start else 0
        yield read, lines
        lines += read.entry.tally.lines


def summarise(reads: list[Read]) -> Intake:
    intake = Intake(cached_bytes=sum(read.piece.size for read in reads if read.was_cached))
    formats: dict[tuple[str, ...], Format] = {}
    skipped: dict[str, Skipped] = {}
    unrecognised: dict[tuple[str, ...], Unrecognised] = {}
    for source, group in groupby(reads, key=lambda read: read.piece.source):
        tallies = [read.entry.tally for read in group]
        intake.irrelevant += sum(tally.irrelevant for tally in tallies)
        if reason := tallies[0].skipped:
            skipped.setdefault(reason, Skipped(reason, source.name)).files += 1
            continue
        if strangers := [tally for tally in tallies if tally.unrecognised]:
            keys = strangers[0].unrecognised_keys
            unknown = unrecognised.setdefault(tuple(keys), Unrecognised(keys, source.name))
            unknown.files += 1
            unknown.records += sum(tally.unrecognised for tally in strangers)
        used = sum((Counter(tally.formats) for tally in tallies), Counter[str]())
        intake.files += bool(used)
        intake.bytes += source.size if used else 0
        for dialect, (fields, records) in _by_dialect(used).items():
            key = (tallies[0].container, dialect, fields)
            found = formats.setdefault(key, Format(*key, source.name))
            found.files += 1
            found.records += records
    intake.formats = sorted(formats.values(), key=lambda found: -found.records)[:_MOST_GROUPS]
    intake.skipped = list(skipped.values())
    intake.unrecognised = sorted(unrecognised.values(), key=lambda unknown: -unknown.records)[:_MOST_GROUPS]
    intake.doubts = _doubts(reads)
    return intake


def _by_dialect(used: Counter[str]) -> dict[str, tuple[str, int]]:
    """Records of one file may each lack a field or two. The fullest set of fields stands for them."""
    dialects: dict[str, tuple[str, int]] = {}
    for name, count in sorted(used.items()):
        dialect, _, fields = name.partition("\t")
        fullest, records = dialects.get(dialect, ("", 0))
        dialects[dialect] = max(fullest, fields, key=len), records + count
    return dialects


def _doubts(reads: list[Read]) -> list[Doubt]:
    doubts: dict[str, Doubt] = {}
    for read, lines in with_first_lines(reads):
        for message, note in read.entry.tally.notes.items():
            first = Doubt(message, read.piece.source.name, lines + note.position, note.example)
            doubts.setdefault(message, first).records += note.count
    return list(doubts.values())

"""Notes that say what a scan read, and what it skipped, rejected or could not be sure of."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rich.filesize import decimal

from fetchaudit.model.intake import Format, Intake
from fetchaudit.render.text import count, shorten
from fetchaudit.views.figures import Figures

_EXAMPLE_CHARS = 40
_PATH_CHARS = 60


class Note(NamedTuple):
    """One line about a scan's input, in three parts. Any of them may quote a log, and none is printable yet."""

    alert: str = ""
    text: str = ""
    detail: str = ""
    # The line may be cut at the screen's edge.
    may_be_cut: bool = False


def reading_notes(figures: Figures, most: int | None) -> dict[str, list[Note]]:
    """Write the notes on a scan's input by topic, with about `most` examples of each, or all for None."""
    topics = {
        "Read": _read(figures.intake, most),
        "History": _history(figures.intake),
        "Marks": _marks(figures.intake),
        "Skipped": _skipped(figures.intake, most),
        "Rejected": _rejected(figures, most),
        "Unread": _unread(figures, most),
        "Doubts": _doubts(figures),
    }
    return {topic: found for topic, notes in topics.items() if (found := list(notes))}


def _read(intake: Intake, most: int | None) -> Iterator[Note]:
    parts = [count(intake.files, "file") + f", {decimal(intake.bytes)}" * bool(intake.bytes)]
    if intake.cached_bytes:
        parts[0] += f" ({min(1, intake.cached_bytes / max(1, intake.bytes)):.0%} from the cache)"
    parts += [f"{count(intake.duplicates, 'duplicate')} counted once"] if intake.duplicates else []
    parts += [f"{count(intake.irrelevant, 'record')} not relevant"] if intake.irrelevant else []
    # Tables of format 1 record neither the config nor the threshold.
    if intake.config or intake.score_threshold is not None:
        parts.append(f"config {intake.config}" if intake.config else "no config file")
    yield Note(text=" · ".join(parts))
    if most is None:
        for found in intake.formats:
            yield Note(text=_dialect_label(found), detail=f"  {found.fields}  such as {found.example}")
        return
    by_dialect = defaultdict(list)
    for found in intake.formats:
        if not found.fields:
            by_dialect[found.dialect].append(found)
    if by_dialect:
        yield Note(text=" · ".join(_dialect_label(*alike) for alike in by_dialect.values()))
    mapped = [found for found in intake.formats if found.fields]
    # One more line costs no more than saying that there is one more.
    shown = mapped if len(mapped) <= most + 1 else mapped[:most]
    yield from (Note(text=f"{_dialect_label(found)}  ", detail=found.fields, may_be_cut=True) for found in shown)
    if rest := mapped[len(shown) :]:
        yield Note(detail=f"and {len(rest)} more formats: `fetchaudit report --all` lists them")


def _dialect_label(*alike: Format) -> str:
    """Name the dialect that these formats share, with their containers and their number of files."""
    files = sum(found.files for found in alike)
    details = [*(found.container for found in alike), *[count(files, "file")] * (files > 1)]
    return f"{alike[0].dialect} ({', '.join(details)})"


def _history(intake: Intake) -> Iterator[Note]:
    if intake.remembered or intake.kept:
        kept = f", and {intake.kept:,} kept in the tables" * bool(intake.kept)
        yield Note(text=f"{count(intake.remembered, 'fetch')} remembered from logs that are gone{kept}")


def _marks(intake: Intake) -> Iterator[Note]:
    if intake.overruled:
        yield Note(text=f"{count(intake.overruled, 'verdict')} overruled", detail=" with `fetchaudit mark`")


def _skipped(intake: Intake, most: int | None) -> Iterator[Note]:
    for skipped in intake.skipped:
        text = f"{count(skipped.files, 'file')}: {skipped.reason}  "
        yield Note(text=text, detail=shorten(skipped.example, _EXAMPLE_CHARS))
    for unknown in intake.unrecognised[:most]:
        yield Note(count(unknown.records, "record"), f": {unknown.advice}")
    if most and (rest := intake.unrecognised[most:]):
        yield Note(detail=f"and {count(sum(unknown.records for unknown in rest), 'record')} more with no URL")


def _rejected(figures: Figures, most: int | None) -> Iterator[Note]:
    if figures.rejects:
        what = "1 line or file" if figures.rejects == 1 else f"{figures.rejects:,} lines or files"
        yield Note(what, detail=", listed in rejects.parquet")
    for reject in figures.top_rejects[:most]:
        place = shorten(reject.source, _PATH_CHARS) + (f":{reject.position}" if reject.position else "")
        yield Note(text=f"{place}  ", detail=reject.reason)


def _unread(figures: Figures, most: int | None) -> Iterator[Note]:
    for unread in figures.top_unread[:most]:
        tools = f" of {', '.join(unread.tools)}" if unread.tools else ""
        example = f"  {'such as ' * (unread.runs > 1)}in run {shorten(unread.run_id, _EXAMPLE_CHARS)}"
        yield Note(count(unread.calls, "call"), f"{tools}: {unread.reason}", example)
    if rest := figures.unread - sum(unread.calls for unread in figures.top_unread[:most]):
        yield Note(detail=f"and {count(rest, 'more call')}: see `unread` in steps.parquet")


def _doubts(figures: Figures) -> Iterator[Note]:
    for doubt in figures.intake.doubts:
        example = f' "{doubt.example}"' if doubt.example else ""
        place = f"  {shorten(doubt.source, _EXAMPLE_CHARS)}:{doubt.position}{example}"
        yield Note(count(doubt.records, "record"), f": {doubt.message}", place)
    if figures.runs_with_problems:
        problem = " with a cycle or a missing step or fetch: see `problem` in runs.parquet"
        yield Note(count(figures.runs_with_problems, "run"), problem)

"""The top of the report: what was read, and everything that was not."""

from collections import defaultdict
from collections.abc import Iterator

from rich.console import RenderableType
from rich.filesize import decimal
from rich.text import Text

from fetchaudit.model.intake import Format
from fetchaudit.render.terminal.text import facts, one_line, plain
from fetchaudit.render.text import count, printable, shorten
from fetchaudit.views.figures import Figures

_BRIEF = 3


def draw_reading(figures: Figures, *, in_full: bool) -> RenderableType:
    most = None if in_full else _BRIEF
    sections = {"Read": _read(figures, most), "Skipped": _skipped(figures, most), "Rejected": _rejected(figures, most)}
    sections["Doubts"] = _doubts(figures)
    return facts(
        (name if number == 0 else "", line) for name, lines in sections.items() for number, line in enumerate(lines)
    )


def _read(figures: Figures, most: int | None) -> Iterator[Text]:
    intake = figures.intake
    parts = [count(intake.files, "file") + f", {decimal(intake.bytes)}" * bool(intake.bytes)]
    if intake.cached_bytes:
        parts[0] += f" ({min(1, intake.cached_bytes / max(1, intake.bytes)):.0%} from the cache)"
    parts += [f"{count(intake.duplicates, 'duplicate')} counted once"] if intake.duplicates else []
    parts += [f"{count(intake.irrelevant, 'record')} not relevant"] if intake.irrelevant else []
    yield Text(" · ".join(parts))
    if most is None:
        for found in intake.formats:
            yield Text.assemble(_named(found), plain(f"  {found.fields}  such as {found.example}", "dim"))
        return
    by_dialect = defaultdict(list)
    for found in intake.formats:
        if not found.fields:
            by_dialect[found.dialect].append(found)
    if by_dialect:
        yield Text(" · ".join(_named(*alike) for alike in by_dialect.values()))
    mapped = [found for found in intake.formats if found.fields]
    # One more line costs no more than saying that there is one more.
    shown = mapped if len(mapped) <= most + 1 else mapped[:most]
    yield from (one_line(f"{_named(found)}  ", plain(found.fields, "dim")) for found in shown)
    if rest := mapped[len(shown) :]:
        yield Text(f"and {len(rest)} more formats: `fetchaudit report --all` lists them", "dim")


def _named(*alike: Format) -> str:
    files = sum(found.files for found in alike)
    details = [*(found.container for found in alike), *[count(files, "file")] * (files > 1)]
    return f"{alike[0].dialect} ({', '.join(details)})"


def _skipped(figures: Figures, most: int | None) -> Iterator[Text]:
    for skipped in figures.intake.skipped:
        yield Text.assemble(
            f"{count(skipped.files, 'file')}: {skipped.reason}  ", (shorten(skipped.example, 40), "dim")
        )
    for unknown in figures.intake.unrecognised[:most]:
        yield Text.assemble((count(unknown.records, "record"), "yellow"), f": {printable(unknown.advice)}")
    if most and (rest := figures.intake.unrecognised[most:]):
        yield Text(f"and {count(sum(unknown.records for unknown in rest), 'record')} more with no URL", "dim")


def _rejected(figures: Figures, most: int | None) -> Iterator[Text]:
    if figures.rejects:
        what = "1 line or file" if figures.rejects == 1 else f"{figures.rejects:,} lines or files"
        yield Text.assemble((what, "yellow"), (", listed in rejects.parquet", "dim"))
    for reject in figures.top_rejects[:most]:
        place = shorten(reject.source, 60) + (f":{reject.position}" if reject.position else "")
        yield Text.assemble(f"{place}  ", plain(reject.reason, "dim"))


def _doubts(figures: Figures) -> Iterator[Text]:
    for doubt in figures.intake.doubts:
        example = f' "{doubt.example}"' if doubt.example else ""
        place = f"  {shorten(doubt.source, 40)}:{doubt.position}{example}"
        yield Text.assemble((count(doubt.records, "record"), "yellow"), f": {doubt.message}", plain(place, "dim"))
    if figures.runs_with_problems:
        runs = count(figures.runs_with_problems, "run")
        yield Text.assemble((runs, "yellow"), " with a cycle or a missing step or fetch: see `problem` in runs.parquet")

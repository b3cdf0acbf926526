"""The lists that `answers`, `diff`, `refetch`, `review` and `mark --list` print."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import RenderableType
from rich.text import Text

from fetchaudit.model.marks import Mark
from fetchaudit.render.snippets import READING_IDS, deleting
from fetchaudit.render.summary import NOT_TO_REFETCH, ids_command, missing_claim
from fetchaudit.render.terminal.text import (
    WIDE_SCREEN,
    facts,
    heading,
    indented,
    label,
    listing,
    next_commands,
    one_line,
    plain,
    right,
    wide,
)
from fetchaudit.render.text import Advice, command_line, count, moment, printable, short_url, shorten
from fetchaudit.views.answers import Answer
from fetchaudit.views.chunks import IndexView
from fetchaudit.views.diff import Change, Diff
from fetchaudit.views.refetch import Refetch, advice
from fetchaudit.views.review import ToReview
from fetchaudit.views.window import Window

_MOST_HOSTS, _MOST_PAGES_OF_A_HOST = 10, 5
_BESIDE_RUN_ID = 30
_MOST_URLS_TO_REFETCH, _MOST_TO_REVIEW, _MOST_ANSWERS = 30, 20, 20


def draw_answers(answers: list[Answer], out: str | None, width: int) -> Iterator[RenderableType]:
    """Draw the first answers, each with its question, its owner, and what it is accused of."""
    yield Text.assemble((count(len(answers), "answer"), "bold"), ("  the worst and latest first", "dim"))
    for answer in answers[:_MOST_ANSWERS]:
        owners = (("user", answer.user_id), ("session", answer.session_id))
        about = [f"{answer.ts:%Y-%m-%d %H:%M} UTC"] if answer.ts else []
        about += [f"{name} {value}" for name, value in owners if value]
        name = plain(
            f"  run {shorten(answer.run_id, width - _BESIDE_RUN_ID)}, step {shorten(answer.step_id, 20)}  ", "bold"
        )
        title = Text.assemble(label("unverified" if answer.unverified else answer.state), name)
        details = plain(" · ".join(about), "dim")
        yield Text.assemble("\n", title, "\n  " * (title.cell_len + details.cell_len > width and bool(about)), details)
        rows: dict[str, Text | None] = {
            "Asked": (answer.question and one_line(plain(answer.question))) or None,
            "Wrote a file" if answer.kind == "write" else "Said": one_line(plain(answer.answer)),
            "Rests on": one_line(label(answer.verdict), f" {short_url(answer.url)}") if answer.url else None,
            "Because": plain(answer.evidence, "italic") if answer.evidence else None,
        }
        yield indented(facts((title, text) for title, text in rows.items() if text))
    if rest := answers[_MOST_ANSWERS:]:
        yield Text(f"\nand {len(rest):,} more; --csv and --json list them all", "dim")
    first = answers[0]
    steps = [
        Advice(command_line("show", first.run_id, first.step_id, out=out), "read the first in full"),
        Advice(command_line("run", first.run_id, out=out), "from the fetch to the answer"),
    ]
    yield from next_commands(steps, width)


def draw_diff(diff: Diff, against: str, out: str | None, width: int, *, in_full: bool) -> Iterator[RenderableType]:
    """Draw the pages that broke, recovered and stayed broken, by host. `against` says what was compared."""
    sections = {"Broken": diff.broken, "Recovered": diff.recovered, "Still broken": diff.still_broken}
    summary = ", ".join(f"{len(changes):,} {title.lower()}" for title, changes in sections.items())
    yield Text(summary, "bold")
    yield plain(f"{count(diff.pages_after, 'page')} fetched {against}", "dim")
    for title, changes in sections.items():
        if changes:
            yield heading(title)
            yield from _by_host(changes, width, in_full=in_full)
    if diff.missing_hosts:
        yield Text("\n") + plain(missing_claim(diff.missing_hosts), "yellow")
    if diff.not_fetched_again:
        yield Text(f"\nBroken before, and not fetched again: {count(diff.not_fetched_again, 'page')}", "dim")
    advice = [Advice(command_line("show", one.fetch_id, out=out), "see what it returned") for one in diff.broken[:1]]
    if diff.broken or diff.still_broken:
        advice.append(Advice(command_line("refetch", out=out), "list all that is broken"))
    yield from next_commands(advice, width)


def draw_refetch(urls: list[Refetch]) -> Iterator[RenderableType]:
    """Draw the first URLs to fetch again, each with the harm that it did and what to try."""
    yield Text.assemble((f"{count(len(urls), 'URL')} to fetch again", "bold"), ("  most damage first", "dim"))
    table = listing(wide("url"), "latest", right("failed"), right("answers"), right("steps"), "try")
    for url in urls[:_MOST_URLS_TO_REFETCH]:
        harm = (url.failures, url.poisoned_answers + url.suspect_answers, url.blast_radius)
        numbers = (f"{number:,}" if number else "" for number in harm)
        table.add_row(
            plain(short_url(url.url)), label(url.verdict), *numbers, advice(url.verdict, url.rule, url.status)
        )
    yield table
    more = f"and {len(urls) - _MOST_URLS_TO_REFETCH:,} more. " * (len(urls) > _MOST_URLS_TO_REFETCH)
    yield Text(f"  {more}Answers and steps are those that rest on it. Piped, this prints every URL.", "dim")
    yield Text(f"  {NOT_TO_REFETCH}", "dim")


def draw_chunks(view: IndexView, out: str | None, window: Window) -> Iterator[RenderableType]:
    """Draw the unusable pages of the indexes, and how to delete their chunks from each."""
    bad, chunks = (sum(getattr(index, name) for index in view.indexes) for name in ("bad", "chunks"))
    about = f"  of {chunks:,}, from {count(view.pages.total, 'page')}"
    yield Text.assemble((f"{count(bad, 'chunk')} to delete", "bold"), (about, "dim"))
    table = listing(wide("page"), "verdict", right("chunks"), right("runs reached"))
    for page in view.pages.rows:
        table.add_row(plain(short_url(page.url)), label(page.verdict), f"{page.chunks:,}", f"{len(page.runs) or ''}")
    yield table
    if rest := view.pages.total - len(view.pages.rows):
        yield Text(f"  and {count(rest, 'more page')}. Piped, this prints every id, one a line.", "dim")
    for index in (one for one in view.indexes if one.bad):
        yield heading(f"To delete {index.bad:,} from {index.store}", printable(index.collection or index.source))
        yield from (
            Text(f"  {printable(line)}", overflow="ignore", no_wrap=True)
            for line in (f"{ids_command(index, out, window)} > ids.txt", READING_IDS, deleting(index))
        )


def draw_review(pages: list[ToReview], asked: str, out: str | None, width: int) -> Iterator[RenderableType]:
    """Draw the first pages to review, each with its score and the start of its text. `asked` lists them."""
    yield Text.assemble((f"{count(len(pages), 'page')} to review", "bold"), ("  nearest to the line first", "dim"))
    for page in pages[:_MOST_TO_REVIEW]:
        yield indented(one_line(f"{page.id}  {page.score:.2f}  ", label(page.was), plain(f"  {short_url(page.url)}")))
        yield indented(one_line(plain(page.text or page.reason, "dim")), 4)
    if rest := pages[_MOST_TO_REVIEW:]:
        yield Text(f"  and {len(rest):,} more. Piped, this prints them all as CSV.", "dim")
    steps = [
        Advice(command_line("show", pages[0].id, out=out), "read the first"),
        Advice(f"{asked} > review.csv", "save them all"),
        Advice(command_line("mark", out=out, options=["--from", "review.csv"]), "after filling in the verdicts"),
    ]
    yield from next_commands(steps, width)


def reach_of(mark: Mark) -> str:
    """Say where a mark applies: on one page, or on every page of a host."""
    return printable(mark.page or f"every page of {mark.host}")


def draw_marks(marks: Sequence[Mark]) -> Iterator[RenderableType]:
    """Draw the user's marks, each with its id, verdict, reach and excerpt."""
    yield Text.assemble((count(len(marks), "mark"), "bold"), ("  remove one with: fetchaudit mark ID --undo", "dim"))
    for mark in marks:
        yield Text.assemble(
            "  ", plain(f"{mark.id}  {mark.made}  "), label(mark.verdict), " known" * mark.known, "  ", reach_of(mark)
        )
        if mark.excerpt:
            yield indented(one_line(plain(mark.excerpt, "dim")), 4)


def _by_host(changes: list[Change], width: int, *, in_full: bool) -> Iterator[RenderableType]:
    """Draw changed pages as a table grouped by host, starting with the host that has the most."""
    hosts = sorted((list(pages) for _, pages in groupby(changes, lambda change: change.host)), key=len, reverse=True)
    is_wide, times = width >= WIDE_SCREEN, [change.ts for change in changes]
    table = listing(wide("page", share=2), "was", "now", "fetched", *[wide("why", share=3)] * is_wide)
    for pages in hosts[: None if in_full else _MOST_HOSTS]:
        table.add_row(one_line(plain(pages[0].host, "bold"), (f"  {count(len(pages), 'page')}", "dim")))
        shown = pages[: None if in_full else _MOST_PAGES_OF_A_HOST]
        for page in shown:
            path = short_url(page.url).removeprefix(page.host) or "/"
            why = plain(page.reason if page.verdict != "OK" else "", "dim")
            was = label(page.was) if page.was else Text("new", "dim")
            table.add_row(plain(f"  {path}"), was, label(page.verdict), moment(page.ts, times), *[why] * is_wide)
        if len(pages) > len(shown):
            table.add_row(Text(f"  and {len(pages) - len(shown):,} more; --all lists them", "dim"))
    yield table
    if not in_full and len(hosts) > _MOST_HOSTS:
        yield Text(f"  and {count(len(hosts) - _MOST_HOSTS, 'more host')}; --all lists them", "dim")

"""The single lines that `check` and `watch` print."""

from datetime import datetime

from rich.text import Text

from fetchaudit.model.enums import Verdict
from fetchaudit.model.events import AnswerPoisoned, Event, IncidentClosed, IncidentEvent, Started
from fetchaudit.model.judgement import Judgement
from fetchaudit.render.terminal.text import command, label, plain
from fetchaudit.render.text import count, short_url

_VERDICT_WIDTH = max(map(len, Verdict))


def judgement_line(judgement: Judgement, file: str | None) -> Text:
    """Draw a verdict with its reason and rule. With a file's name, the verdict is padded so that lines align."""
    verdict = label(judgement.verdict) + Text(" doubtful" * judgement.doubtful, "yellow")
    if file is not None:
        verdict = Text.assemble(verdict, " " * (_VERDICT_WIDTH - len(verdict) + 2), plain(file, "bold"))
    return Text.assemble(verdict, "  ", plain(judgement.reason), plain(f" ({judgement.rule})", "dim"))


def draw_event(event: Event, now: datetime, out: str | None) -> Text:
    """Draw the line for one event of `watch`, starting with the time."""
    line = Text.assemble((f"{now:%b %d %H:%M:%S}  ", "dim"))
    if isinstance(event, Started):
        found = (
            count(event.fetches, "fetch"),
            count(event.open_incidents, "open incident"),
            count(event.poisoned_answers, "poisoned answer"),
        )
        return line + Text.assemble(("watching  ", "bold"), ", ".join(found))
    if isinstance(event, AnswerPoisoned):
        return line + Text.assemble(label("poisoned"), "  an answer: ", command("run", event.run_id, out=out))
    assert isinstance(event, IncidentEvent)
    where = plain(short_url(event.url) if event.url else f"{event.host}, {count(event.urls, 'URL')}")
    if isinstance(event, IncidentClosed):
        after = f"  after {event.fetches:,} {event.verdict}"
        return line + Text.assemble(("closed    ", "green"), where, (after, "dim"))
    return line + Text.assemble(
        ("opened    ", "red"), where, "  ", label(event.verdict), plain(f"  {event.reason}", "dim")
    )

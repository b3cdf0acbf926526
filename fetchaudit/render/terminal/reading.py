"""The top of the report: what was read, and everything that was not."""

from rich.console import RenderableType
from rich.text import Text

from fetchaudit.render.reading import Note, reading_notes
from fetchaudit.render.terminal.text import facts, one_line, plain
from fetchaudit.views.figures import Figures

_BRIEF = 3


def draw_reading(figures: Figures, *, in_full: bool) -> RenderableType:
    topics = reading_notes(figures, None if in_full else _BRIEF)
    return facts(
        ("" if number else topic, _line(note)) for topic, notes in topics.items() for number, note in enumerate(notes)
    )


def _line(note: Note) -> Text:
    parts = plain(note.alert, "yellow"), plain(note.text), plain(note.detail, "dim")
    return one_line(*parts) if note.may_be_cut else Text.assemble(*parts)

"""The marks of a folder."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from fetchaudit.model.marks import Mark
from fetchaudit.render.terminal.text import indented, label, one_line, plain
from fetchaudit.render.text import count, printable


def reach_of(mark: Mark) -> str:
    return printable(mark.page or f"every page of {mark.host}")


def draw_marks(marks: Sequence[Mark]) -> Iterator[RenderableType]:
    yield Text.assemble((count(len(marks), "mark"), "bold"), ("  remove one with: fetchaudit mark ID --undo", "dim"))
    for mark in marks:
        yield Text.assemble("  ", plain(f"{mark.id}  {mark.made}  "), label(mark.verdict), "  ", reach_of(mark))
        if mark.excerpt:
            yield indented(one_line(plain(mark.excerpt, "dim")), 4)

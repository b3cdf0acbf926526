"""The small pieces that every terminal view is made of."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from fetchaudit.render.text import Advice, command_line, printable

# From this many columns on, tables show more and stand side by side.
WIDE_SCREEN = 110
STYLES = {
    "OK": "green",
    "BLOCKED": "red",
    "EMPTY_SHELL": "yellow",
    "TRUNCATED": "cyan",
    "ERROR_PAGE": "bright_red",
    "GARBLED": "blue",
    "DRIFTED": "magenta",
    "FETCH_ERROR": "bright_black",
    "UNJUDGED": "bright_black",
    "clean": "green",
    "exposed": "cyan",
    "unread": "yellow",
    "unverified": "yellow",
    "suspect": "yellow",
    "poisoned": "bold red",
}


def plain(value: object, style: str = "") -> Text:
    """Make styled text from any value, safe to print and never read as rich markup."""
    return Text(printable(value), style)


def one_line(*parts: Text | str | tuple[str, str]) -> Text:
    """Join parts into a line that is cut with an ellipsis instead of wrapping."""
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def label(name: str | None) -> Text:
    """Show a verdict or a state in its colour."""
    return plain(name or "", STYLES.get(name or "", ""))


def heading(title: str, note: str = "") -> Text:
    """Make a section's title, with a blank line before it and a dim note beside it."""
    return Text.assemble("\n", (title, "bold"), (f"  {note}" if note else "", "dim"))


def command(*words: str, out: str | None) -> Text:
    """Show a fetchaudit command line that is safe to paste."""
    return Text(command_line(*words, out=out), "bold cyan", overflow="fold")


def next_commands(steps: Sequence[Advice], width: int) -> Iterator[Text]:
    """Yield the "Next" section: each command, with its purpose as a shell comment where that fits."""
    if steps:
        yield heading("Next")
    longest = max((len(step.command) for step in steps), default=0)
    for step in steps:
        comment = f"{' ' * (longest - len(step.command))}  # {step.why}"
        fits = bool(step.why) and len(f"  {step.command}{comment}") <= width
        yield Text.assemble("  ", (step.command, "bold cyan"), (comment * fits, "dim"))


def right(header: str) -> Column:
    """Make a right-aligned column, for numbers."""
    return Column(header, justify="right", no_wrap=True)


def wide(header: str, *, share: int = 1) -> Column:
    """Make a column that takes its share of the room that the others leave."""
    return Column(header, ratio=share, no_wrap=True)


def listing(*headers: str | Column, show_header: bool = True) -> Table:
    """Make an empty borderless table, whose rows take one line each."""
    columns = [Column(header, no_wrap=True) if isinstance(header, str) else header for header in headers]
    expand = any(column.ratio for column in columns)
    return Table(*columns, box=None, header_style="dim", show_header=show_header, expand=expand, padding=(0, 0, 0, 2))


def facts(rows: Iterable[tuple[str, RenderableType]]) -> Table:
    """Make a grid of names and their values."""
    table = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for name, value in rows:
        table.add_row(name, value)
    return table


def indented(content: RenderableType, columns: int = 2) -> Padding:
    """Indent content from the left."""
    return Padding(content, (0, 0, 0, columns), expand=False)

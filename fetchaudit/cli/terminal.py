"""Results go to standard output; progress and warnings to standard error."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console, RenderableType
from rich.text import Text

from fetchaudit.render.text import printable

if TYPE_CHECKING:
    from fetchaudit.pipeline.workers import Progress

_WIDEST = 140


def _console(*, stderr: bool = False) -> Console:
    # rich alone would keep bold and dim under NO_COLOR.
    return Console(
        stderr=stderr,
        highlight=False,
        markup=False,
        emoji=False,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
    )


def show(view: Callable[[int], Iterable[RenderableType]]) -> None:
    """`view` takes the width. Loose lines are left for the terminal to wrap, so that commands can be copied whole."""
    console = _console()
    console.width = min(console.width, _WIDEST)
    for part in list(view(console.width)):
        with console.capture() as captured:
            console.print(part, soft_wrap=isinstance(part, Text))
        # Tables pad their lines, which shows in a file or a mail.
        emit("\n".join(line.rstrip(" ") for line in captured.get().removesuffix("\n").split("\n")))


def emit(text: str) -> None:
    """A reader such as `head` may stop early. The command goes on, so that its exit code keeps its meaning."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def warn(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator["Progress | None"]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=_console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Listing files", total=None)
        # A bar that reaches its total stops its clock for good.
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total + 1e-3)

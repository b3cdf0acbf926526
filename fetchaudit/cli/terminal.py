"""Results go to standard output; progress and warnings to standard error."""

import codecs
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from rich.console import Console, RenderableType
from rich.text import Text

from fetchaudit.model.errors import AuditError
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
        with _writing(), console.capture() as captured:
            console.print(part, soft_wrap=isinstance(part, Text))
        # Tables pad their lines, which shows in a file or a mail.
        emit("\n".join(line.rstrip(" ") for line in captured.get().removesuffix("\n").split("\n")))


def show_line(line: Text) -> None:
    show(lambda width: [line])


def emit(text: str) -> None:
    with _writing():
        print(text, flush=True)


def warn(message: str) -> None:
    try:
        print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def drop_unwritable_output() -> None:
    """Or Python would try it again as it exits, and change the exit code."""
    try:
        sys.stdout.flush()
    except OSError:
        _discard(sys.stdout)


def writes_utf8() -> bool:
    return codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"


@contextmanager
def _writing() -> Iterator[None]:
    """A reader such as `head` may stop early. The command goes on, so that its exit code keeps its meaning."""
    try:
        yield
    except OSError as error:
        _discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise AuditError(f"standard output cannot be written: {error.strerror or error}") from None


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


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

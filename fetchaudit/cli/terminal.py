"""How commands print and end. Results go to standard output, and progress and warnings to standard error."""

import codecs
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, TextIO

import typer
from rich.console import Console, RenderableType
from rich.text import Text

from fetchaudit.model.errors import AuditError
from fetchaudit.model.secrets import masked
from fetchaudit.render.text import printable

if TYPE_CHECKING:
    from fetchaudit.pipeline.workers import Progress

_WIDEST = 140

_DEBUG = "FETCHAUDIT_DEBUG"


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
    """Print what a view draws.

    `view` takes the width. Loose lines are left for the terminal to wrap, so that commands can be copied whole.
    """
    console = _console()
    console.width = min(console.width, _WIDEST)
    for part in list(view(console.width)):
        with _writing(), console.capture() as captured:
            console.print(part, soft_wrap=isinstance(part, Text))
        # Tables pad their lines, which shows in a file or a mail.
        emit("\n".join(line.rstrip(" ") for line in captured.get().removesuffix("\n").split("\n")))


def show_line(line: Text) -> None:
    """Print one line of styled text."""
    show(lambda width: [line])


def emit(text: str) -> None:
    """Print plain text to standard output."""
    with _writing():
        print(text, flush=True)


def warn(message: str) -> None:
    """Print a message to standard error, with no control characters."""
    try:
        print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def _drop_unwritable_output() -> None:
    """Discard output that cannot be written, or Python would try again as it exits, and change the exit code."""
    try:
        sys.stdout.flush()
    except OSError:
        _discard(sys.stdout)


def writes_utf8() -> bool:
    """Whether standard output is in UTF-8."""
    return codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"


@contextmanager
def _writing() -> Iterator[None]:
    """Guard a write to standard output.

    A reader such as `head` may stop early. The command goes on, so that its exit code keeps its meaning.
    """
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
    """Yield a callback that draws a scan's progress, or None if standard error is no terminal."""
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


class ExitCode(IntEnum):
    """How a command ends. Exit 1 means that a limit was exceeded, and nothing else."""

    DONE = 0
    LIMIT_EXCEEDED = 1
    FAILED = 2
    INTERRUPTED = 130
    TERMINATED = 143


@contextmanager
def exit_codes() -> Iterator[None]:
    """Turn whatever ends a command into a message and an exit code."""
    try:
        with _stopping_cleanly():
            yield
    except SystemExit as stop:
        cause = stop.__context__
        if stop.code != ExitCode.LIMIT_EXCEEDED or cause is None or isinstance(cause, typer.Exit):
            raise
        # typer itself exits with 1 on a closed pipe, and on any EOFError.
        sys.exit(ExitCode.DONE if isinstance(cause, BrokenPipeError) else _failed(cause.__cause__ or cause))
    except KeyboardInterrupt:
        sys.exit(ExitCode.INTERRUPTED)
    except BaseException as error:
        sys.exit(_failed(error))


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """Let SIGTERM, as from `timeout` or systemd, unwind the command, so that it leaves no draft behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(ExitCode.TERMINATED))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)


def _failed(error: BaseException) -> ExitCode:
    _drop_unwritable_output()
    if os.environ.get(_DEBUG):
        warn(masked("".join(traceback.format_exception(error))))
    cause = masked(f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0])
    if isinstance(error, AuditError):
        warn(f"fetchaudit: {error}")
    elif _is_from_a_table(error):
        warn(f"fetchaudit: a table could not be read ({cause}). If those under --out are damaged, scan again")
    elif isinstance(error, OSError | MemoryError):
        warn(f"fetchaudit: {cause}")
    else:
        warn(f"fetchaudit: unexpected error ({cause}). This is a bug; {_DEBUG}=1 shows where it is")
    return ExitCode.FAILED


def _is_from_a_table(error: BaseException) -> bool:
    """Whether polars or pyarrow raised an error. Tables are read lazily, so that is how damage in one shows."""
    from polars.exceptions import PanicException, PolarsError
    from pyarrow import ArrowException

    return isinstance(error, (PolarsError, PanicException, ArrowException))

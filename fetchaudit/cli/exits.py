"""How a command ends. Exit 1 means that a limit was exceeded, and nothing else."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import typer

from fetchaudit.model.errors import AuditError

_DEBUG = "FETCHAUDIT_DEBUG"
# Tables are read lazily, so damage inside one shows as an error, or a panic, from one of these.
_TABLE_LIBRARIES = ("polars", "pyarrow", "pyo3_runtime")


class ExitCode(IntEnum):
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
    """SIGTERM, as from `timeout` or systemd, unwinds the command, so that it leaves no draft behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(ExitCode.TERMINATED))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)


def _failed(error: BaseException) -> ExitCode:
    from fetchaudit.cli.terminal import drop_unwritable_output, warn
    from fetchaudit.model.secrets import masked

    drop_unwritable_output()
    if os.environ.get(_DEBUG):
        warn(masked("".join(traceback.format_exception(error))))
    cause = masked(f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0])
    if isinstance(error, AuditError):
        warn(f"fetchaudit: {error}")
    elif type(error).__module__.startswith(_TABLE_LIBRARIES):
        warn(f"fetchaudit: a table could not be read ({cause}). If those under --out are damaged, scan again")
    elif isinstance(error, OSError | MemoryError):
        warn(f"fetchaudit: {cause}")
    else:
        warn(f"fetchaudit: unexpected error ({cause}). This is a bug; {_DEBUG}=1 shows where it is")
    return ExitCode.FAILED

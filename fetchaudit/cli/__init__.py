"""The command line: parse, call, print. Commands import what they need when they run, so that --help is quick."""

import gc
import os
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from fetchaudit import __version__
from fetchaudit.cli.commands import COMMANDS
from fetchaudit.model.errors import AuditError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in COMMANDS:
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fetchaudit {__version__}")
        raise typer.Exit


@app.callback(epilog="Exit codes: 0 audit completed; 1 a limit exceeded, or rejects under --strict; 2 could not audit.")
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find the 200 OK responses that were garbage, and the agent answers built on them.

    Start with: fetchaudit scan logs/
    """


def main(arguments: list[str] | None = None) -> None:
    # Start-up is mostly imports: spare them garbage collection, and NumPy's idle threads.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(arguments, prog_name="fetchaudit")
    except AuditError as error:
        from fetchaudit.cli.terminal import warn

        warn(f"fetchaudit: {error}")
        sys.exit(2)

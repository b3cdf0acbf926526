"""The command line: parse, call, print. Commands import what they need when they run, so that --help is quick."""

import gc
import os
import sys
from io import StringIO, TextIOWrapper
from typing import Annotated

import typer

from fetchaudit import __version__
from fetchaudit.cli.commands import COMMANDS
from fetchaudit.cli.exits import exit_codes

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in COMMANDS:
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fetchaudit {__version__}")
        raise typer.Exit


@app.callback(epilog="Exit codes: 0 done; 1 a limit was exceeded; 2 it could not be done; 130 interrupted.")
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
    # A stream that was closed before the start is None.
    sys.stdout, sys.stderr = sys.stdout or StringIO(), sys.stderr or StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="replace")
    with exit_codes():
        app(arguments, prog_name="fetchaudit")

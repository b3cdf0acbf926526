"""The command line. A command's module is imported only when it runs, so that `--help` is quick."""

import gc
import os
import sys
from importlib import import_module
from io import StringIO, TextIOWrapper
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from fetchaudit import __version__
from fetchaudit.cli.terminal import exit_codes

# The module of each command and what it does, in the order of `--help`.
COMMANDS = {
    "scan": ("scan", "Audit logs: print the report, and write the tables."),
    "report": ("report", "Print the report again, from the tables."),
    "diff": ("inspect", "List the pages that broke, recovered or are still broken."),
    "watch": ("scan", "Scan logs as they grow, and print what is new, until Ctrl-C."),
    "answers": ("bodies", "List the answers that rest on an unusable fetch, with the evidence."),
    "run": ("inspect", "Show a run's DAG, from each unusable fetch to the answer."),
    "host": ("inspect", "Show when a host broke, and whether it recovered."),
    "url": ("inspect", "Show one URL's history, and what changed."),
    "explain": ("explain", "Show why a fetch got its verdict, and how to overrule it."),
    "show": ("bodies", "Print a fetch's or a step's text, read again from its log."),
    "check": ("check", "Give the verdict for saved bodies, a line each."),
    "review": ("mark", "List the doubtful pages, to read or to mark from a file."),
    "mark": ("mark", "Overrule the verdict on a page with this text, now and later."),
    "export": ("bodies", "Copy the usable fetches out of the logs."),
    "refetch": ("act", "List the URLs whose latest fetch is unusable."),
    "chunks": ("act", "List the indexed chunks of unusable pages, to delete."),
    "suggest": ("act", "Print config for recurring texts that no rule knows."),
    "baseline": ("act", "Save what each URL normally returns, for a live gate or a later scan."),
}
_PLAIN: dict[str, Any] = {"add_completion": False, "pretty_exceptions_enable": False, "rich_markup_mode": None}


class _LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return [*COMMANDS]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            # typer looks for close names here.
            self.commands = dict.fromkeys(COMMANDS, self)
            return None
        single = typer.Typer(**_PLAIN)
        single.command()(getattr(import_module(f"{__name__}.{COMMANDS[cmd_name][0]}"), cmd_name))
        return typer.main.get_command(single)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, about) for name, (_, about) in COMMANDS.items()])


app = typer.Typer(cls=_LazyCommands, no_args_is_help=True, **_PLAIN)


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
    """Run the command that the arguments name, and exit with its code."""
    # Start-up is mostly imports: spare them garbage collection, and NumPy's idle threads.
    gc.set_threshold(200_000)
    # A thread takes in each worker's rows, and waits this long for its turn at every block of them.
    sys.setswitchinterval(0.0005)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A stream that was closed before the start is None.
    sys.stdout, sys.stderr = sys.stdout or StringIO(), sys.stderr or StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="replace")
    with exit_codes():
        app(arguments, prog_name="fetchaudit")

"""`scan` and `report`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT, GateName, unless_default
from fetchaudit.model.enums import State
from fetchaudit.model.errors import AuditError

if TYPE_CHECKING:
    from fetchaudit.views.figures import Figures
    from fetchaudit.views.window import Window


def scan(
    paths: Annotated[
        list[str], Argument(metavar="PATH", help="Files, folders, s3:// prefixes, or - for standard input.")
    ],
    out: options.Out = DEFAULT_OUT,
    gate: options.GateChoice = GateName.default,
    config: options.ConfigFile = None,
    field: Annotated[
        list[str] | None, Option(metavar="NAME=PATH", help="Where a field is, such as body=response.html.")
    ] = None,
    as_json: options.Json = False,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
    max_garbage: options.MaxGarbage = None,
    max_poisoned: options.MaxPoisoned = None,
    strict: options.Strict = False,
    no_cache: Annotated[bool, Option("--no-cache", help="Read every log again, and keep no cache.")] = False,
    keep_secrets: Annotated[bool, Option("--keep-secrets", help="Do not mask passwords and keys in URLs.")] = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
) -> None:
    """Audit logs: print the report, and write the tables."""
    from fetchaudit.cli.terminal import progress_bar
    from fetchaudit.pipeline.scan import run_scan
    from fetchaudit.settings import config_in_working_folder
    from fetchaudit.views.window import Window

    window = Window.parse(since, until, hosts)
    fields = dict(map(_field, field or ()))
    with progress_bar() as progress:
        run_scan(
            paths,
            out,
            gate=gate,
            config_path=config or config_in_working_folder(),
            fields=fields,
            cache=not no_cache,
            keep_secrets=keep_secrets,
            client=scheduler,
            progress=progress,
        )
    _enforce(_report(out, window, as_json=as_json, in_full=False), max_garbage, max_poisoned, strict)


def report(
    out: options.Out = DEFAULT_OUT,
    as_json: options.Json = False,
    in_full: options.All = False,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
    max_garbage: options.MaxGarbage = None,
    max_poisoned: options.MaxPoisoned = None,
    strict: options.Strict = False,
) -> None:
    """Print the report again, from the tables."""
    from fetchaudit.views.window import Window

    figures = _report(out, Window.parse(since, until, hosts), as_json=as_json, in_full=in_full)
    _enforce(figures, max_garbage, max_poisoned, strict)


def _field(option: str) -> tuple[str, str]:
    name, _, path = option.partition("=")
    if not path.strip():
        raise AuditError(f"--field {option}: write NAME=PATH, such as --field body=response.html")
    return name.strip(), path.strip()


def _report(out: str, window: "Window", *, as_json: bool, in_full: bool) -> "Figures":
    from fetchaudit.cli.terminal import emit, show, warn
    from fetchaudit.render.json import to_json
    from fetchaudit.render.terminal.overview import draw_overview, overview_cells
    from fetchaudit.render.text import count
    from fetchaudit.store.audit import open_audit
    from fetchaudit.views.figures import figures_of
    from fetchaudit.views.overview import overview_of
    from fetchaudit.views.timeline import time_span

    whole, intake = open_audit(out)
    audit = window.narrow(whole)
    figures = figures_of(audit, intake)
    if as_json:
        emit(to_json(figures, indent=2))
    else:
        show(
            lambda width: draw_overview(
                overview_of(audit, figures, overview_cells(width)),
                str(window),
                unless_default(out),
                width,
                in_full=in_full,
            )
        )
    if untimed := window.untimed(whole):
        warn(f"Left out for having no time: {count(untimed.fetches, 'fetch')}, {count(untimed.runs, 'run')}.")
    if str(window) and not figures.fetches:
        latest = time_span(whole.verdicts).end
        warn(
            f"No fetch matches {window}."
            + (f" The latest in the logs is from {latest:%Y-%m-%d %H:%M} UTC." if latest else "")
        )
    return figures


def _enforce(figures: "Figures", max_garbage: float | None, max_poisoned: int | None, strict: bool) -> None:
    from fetchaudit.cli.terminal import warn

    breaches = []
    if max_garbage is not None and figures.garbage_percent > max_garbage:
        breaches.append(f"garbage is {figures.garbage_percent:.2f}%, above --max-garbage {max_garbage:g}")
    if max_poisoned is not None and figures.answers[State.POISONED] > max_poisoned:
        breaches.append(f"poisoned answers: {figures.answers[State.POISONED]:,}, above --max-poisoned {max_poisoned}")
    if strict and figures.rejects:
        breaches.append(f"rejected lines or files: {figures.rejects:,}, and --strict allows none")
    for breach in breaches:
        warn(f"fetchaudit: {breach}")
    if breaches:
        raise typer.Exit(1)

"""The commands that look at one part of an audit: `run`, `host`, `url` and `diff`."""

from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from typing import Annotated, TypeVar

from msgspec.structs import asdict
from typer import Argument, Exit, Option

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT, unless_default
from fetchaudit.cli.terminal import ExitCode, emit, show, warn
from fetchaudit.model.errors import AuditError
from fetchaudit.render.mermaid import mermaid
from fetchaudit.render.summary import unsure_note
from fetchaudit.render.terminal.lists import draw_diff
from fetchaudit.render.terminal.run import draw_run
from fetchaudit.render.terminal.timeline import draw_host, draw_url, host_cells, url_cells
from fetchaudit.render.text import to_json
from fetchaudit.store.audit import Audit, open_audit
from fetchaudit.store.history import crawled_before
from fetchaudit.views.diff import diff_of, diff_since
from fetchaudit.views.health import host_view, url_view
from fetchaudit.views.run import run_view
from fetchaudit.views.window import Window

View = TypeVar("View")


class RunFormat(StrEnum):
    """The forms in which `run` prints a run."""

    tree = "tree"
    mermaid = "mermaid"


def run(
    run_id: Annotated[str, Argument(metavar="ID", help="A run id, a unique prefix of one, or the name of its log.")],
    out: options.Out = DEFAULT_OUT,
    style: Annotated[RunFormat, Option("--format", help="mermaid exports the DAG.")] = RunFormat.tree,
    in_full: options.All = False,
    as_json: options.Json = False,
) -> None:
    """Show a run's DAG, from each unusable fetch to the answer."""
    view = run_view(open_audit(out)[0], run_id)
    if as_json:
        dag = view.dag
        emit(to_json(asdict(dag.run) | {"all_steps": [*dag.steps.values()], "edges": [*dag.edges.values()]}, indent=2))
    elif style == RunFormat.mermaid:
        emit(mermaid(view.dag))
    else:
        show(lambda width: draw_run(view, width, in_full=in_full))


def host(
    name: Annotated[str, Argument(metavar="NAME")],
    out: options.Out = DEFAULT_OUT,
    since: options.Since = None,
    until: options.Until = None,
) -> None:
    """Show when a host broke, and whether it recovered."""
    window, folder = Window.parse(since, until, None), unless_default(out)
    show(lambda width: draw_host(_inside(window, out, host_view, name, host_cells(width)), folder, width))


def url(
    address: Annotated[str, Argument(metavar="URL")],
    out: options.Out = DEFAULT_OUT,
    since: options.Since = None,
    until: options.Until = None,
) -> None:
    """Show one URL's history, and what changed."""
    window, folder = Window.parse(since, until, None), unless_default(out)
    show(lambda width: draw_url(_inside(window, out, url_view, address, url_cells(width)), folder, width))


def _inside(window: Window, out: str, view_of: Callable[[Audit, str, int], View], given: str, cells: int) -> View:
    """The view of a window of the audit, or of all of it if the window has no such fetch."""
    whole, _ = open_audit(out)
    if window == Window():
        return view_of(whole, given, cells)
    with suppress(AuditError):
        return view_of(window.narrow(whole), given, cells)
    view = view_of(whole, given, cells)
    warn(f"It was not fetched {window}, so this shows all its fetches.")
    return view


def diff(
    since: Annotated[
        str | None, Option(metavar="TIME", help="Compare with how things stood at this UTC time, or age: 24h, 7d.")
    ] = None,
    before: Annotated[str | None, Option(metavar="DIR", help="Compare with the audit in this folder.")] = None,
    out: options.Out = DEFAULT_OUT,
    hosts: options.Hosts = None,
    as_json: options.Json = False,
    in_full: options.All = False,
    max_broken: Annotated[int | None, Option(min=0, metavar="N", help="Exit 1 if more pages are newly broken.")] = None,
) -> None:
    """List the pages that broke, recovered or are still broken."""
    if (since is None) == (before is None):
        raise AuditError("say what to compare with: either --since TIME, such as 24h, or --before DIR, another audit")
    period, on_hosts = Window.parse(since, None, None), Window.parse(None, None, hosts)
    whole, intake = open_audit(out)
    audit = on_hosts.narrow(whole)
    if period.since:
        remembered = crawled_before(out, intake).filter(on_hosts.on_host)
        found, against = diff_since(audit.verdicts, remembered, period.since), str(period)
    else:
        earlier = on_hosts.narrow(open_audit(str(before))[0])
        found, against = diff_of(earlier.verdicts, audit.verdicts), f"in {out}, against {before}"
    if as_json:
        emit(to_json(found, indent=2))
    else:
        show(lambda width: draw_diff(found, against, unless_default(out), width, in_full=in_full))
    if (unsure := period.unsure(audit)) and unsure.fetches:
        warn(unsure_note(unsure))
    if not found.pages_after:
        warn(f"No fetch was judged {against}, so nothing can have changed. Is the crawler running?")
    elif not found.pages_before:
        warn("There is no earlier fetch to compare with, so every page is new.")
    if max_broken is not None and len(found.broken) > max_broken:
        warn(f"fetchaudit: newly broken pages: {len(found.broken):,}, above --max-broken {max_broken}")
        raise Exit(ExitCode.LIMIT_EXCEEDED)

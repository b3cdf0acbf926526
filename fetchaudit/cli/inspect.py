"""Commands that look at one thing: `run`, `host`, `url`, `explain` and `check`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from fetchaudit.cli import options
from fetchaudit.cli.exits import ExitCode
from fetchaudit.cli.options import DEFAULT_OUT, GateName, unless_default
from fetchaudit.model.errors import AuditError


class RunFormat(StrEnum):
    tree = "tree"
    mermaid = "mermaid"


def run(
    run_id: Annotated[str, Argument(metavar="ID", help="A run id, or a unique prefix of one.")],
    out: options.Out = DEFAULT_OUT,
    style: Annotated[RunFormat, Option("--format", help="mermaid exports the DAG.")] = RunFormat.tree,
    in_full: options.All = False,
) -> None:
    """Show a run's DAG, from each bad fetch to the answer."""
    from fetchaudit.cli.terminal import emit, show
    from fetchaudit.render.mermaid import mermaid
    from fetchaudit.render.terminal.run import draw_run
    from fetchaudit.store.audit import open_audit
    from fetchaudit.views.run import run_view

    view = run_view(open_audit(out)[0], run_id)
    if style == RunFormat.mermaid:
        emit(mermaid(view.dag))
    else:
        show(lambda width: draw_run(view, width, in_full=in_full))


def host(name: Annotated[str, Argument(metavar="NAME")], out: options.Out = DEFAULT_OUT) -> None:
    """Show when a host broke, and whether it recovered."""
    from fetchaudit.cli.terminal import show
    from fetchaudit.render.terminal.timeline import draw_host, host_cells
    from fetchaudit.store.audit import open_audit
    from fetchaudit.views.host import host_view

    show(lambda width: draw_host(host_view(open_audit(out)[0], name, host_cells(width)), unless_default(out), width))


def url(address: Annotated[str, Argument(metavar="URL")], out: options.Out = DEFAULT_OUT) -> None:
    """Show one URL's history, and what changed."""
    from fetchaudit.cli.terminal import show
    from fetchaudit.render.terminal.timeline import draw_url, url_cells
    from fetchaudit.store.audit import open_audit
    from fetchaudit.views.url import url_view

    show(lambda width: draw_url(url_view(open_audit(out)[0], address, url_cells(width)), unless_default(out), width))


def explain(
    fetch_id: Annotated[str, Argument(metavar="FETCH_ID", help="A fetch_id, a unique prefix, or the log's own id.")],
    out: options.Out = DEFAULT_OUT,
) -> None:
    """Show why a fetch got its verdict, and how to overrule it."""
    from fetchaudit.cli.rules import rule_book
    from fetchaudit.cli.terminal import show
    from fetchaudit.render.terminal.explain import draw_explanation
    from fetchaudit.store.audit import open_audit
    from fetchaudit.views.explain import explanation_of

    view = explanation_of(*open_audit(out), fetch_id, rule_book())
    show(lambda width: draw_explanation(view, unless_default(out), width))


def check(
    file: Annotated[list[str], Argument(metavar="FILE...", help="Saved bodies, or - for standard input.")],
    address: Annotated[str, Option("--url", metavar="URL", help="Where it came from. It is not requested.")] = "",
    status: Annotated[
        int | None, Option(min=100, max=999, metavar="CODE", help="The HTTP status that came with it.")
    ] = None,
    gate: options.GateChoice = GateName.default,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Give the verdict for saved bodies, a line each."""
    from fetchaudit.cli.terminal import emit, show_line, warn
    from fetchaudit.live.engine import judge
    from fetchaudit.readers import is_log
    from fetchaudit.render.json import to_json
    from fetchaudit.render.terminal.check import judgement_line
    from fetchaudit.render.text import printable
    from fetchaudit.settings import config_in_working_folder, load_config
    from fetchaudit.store.files import locate

    settings = load_config(config or config_in_working_folder())
    is_one_of_many, any_unread = len(file) > 1, False
    for name in file:
        if Path(name).is_file() and is_log(name, locate(name), settings):
            warn(f"fetchaudit: {name} looks like a log, not one body: audit it with `fetchaudit scan`")
        try:
            record = {"body": _saved_body(name), "url": address, "status": status}
        except AuditError as error:
            warn(f"fetchaudit: {error}")
            any_unread = True
            continue
        found = judge(record, settings, classic=gate == GateName.classic).judgement
        if as_json:
            fields = {"verdict": found.verdict, "rule": found.rule, "reason": found.reason, "score": found.score}
            emit(to_json({"file": printable(name), **fields} if is_one_of_many else fields))
        else:
            show_line(judgement_line(found, name if is_one_of_many else None))
    if any_unread:
        raise Exit(ExitCode.FAILED)


def _saved_body(file: str) -> bytes:
    from fetchaudit.model.records import MAX_BYTES
    from fetchaudit.store import files

    if Path(file).is_dir():
        raise AuditError(f"{file} is a folder: name its files, or audit it with `fetchaudit scan`")
    with files.explained(file):
        if file == "-":
            body = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with files.open_binary(files.locate(file)) as stream:
                body = stream.read(MAX_BYTES + 1)
    if len(body) > MAX_BYTES:
        raise AuditError(f"{file}: larger than the limit of {MAX_BYTES >> 20} MB for a body")
    return body

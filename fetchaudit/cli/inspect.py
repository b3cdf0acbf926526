"""Commands that look at one thing: `run`, `host`, `url`, `explain` and `check`."""

import json
import sys
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from fetchaudit.cli import options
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
    """Show why a fetch got its verdict, and how to silence it."""
    from fetchaudit.cli.rules import rule_book
    from fetchaudit.cli.terminal import show
    from fetchaudit.render.terminal.explain import draw_explanation
    from fetchaudit.store.audit import open_audit
    from fetchaudit.views.explain import explanation_of

    view = explanation_of(*open_audit(out), fetch_id, rule_book())
    show(lambda width: draw_explanation(view, unless_default(out)))


def check(
    file: Annotated[str, Argument(metavar="FILE", help="A saved body, or - for standard input.")],
    address: Annotated[str, Option("--url", metavar="URL", help="Where it came from. It is not requested.")] = "",
    status: Annotated[
        int | None, Option(min=100, max=999, metavar="CODE", help="The HTTP status that came with it.")
    ] = None,
    gate: options.GateChoice = GateName.default,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Give the verdict for one saved body."""
    from rich.text import Text

    from fetchaudit.cli.terminal import emit, show
    from fetchaudit.live.engine import judge
    from fetchaudit.model.records import MAX_BYTES
    from fetchaudit.render.terminal.text import label, plain
    from fetchaudit.settings import config_in_working_folder, load_config
    from fetchaudit.store import files

    settings = load_config(config or config_in_working_folder())
    with (
        files.explained(file),
        sys.stdin.buffer if file == "-" else files.open_binary(files.locate(file)) as stream,
    ):
        body = stream.read(MAX_BYTES + 1)
    if len(body) > MAX_BYTES:
        raise AuditError(f"{file}: larger than the limit of {MAX_BYTES >> 20} MB for a body")
    judged, _ = judge({"body": body, "url": address, "status": status}, settings, classic=gate == GateName.classic)
    found = {"verdict": judged.judgement.verdict, "rule": judged.judgement.rule, "reason": judged.judgement.reason}
    if as_json:
        emit(json.dumps(found))
    else:
        show(
            lambda width: [
                Text.assemble(
                    label(found["verdict"]), "  ", plain(found["reason"]), plain(f" ({found['rule']})", "dim")
                )
            ]
        )

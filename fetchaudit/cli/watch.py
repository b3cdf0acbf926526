"""`watch`."""

import os
import signal
import sys
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT, GateName, unless_default

if TYPE_CHECKING:
    from fetchaudit.store.audit import Audit


def watch(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files, folders or s3:// prefixes.")],
    every: Annotated[float, Option(min=0.01, max=86400, metavar="SECONDS", help="How often to look.")] = 10,
    out: options.Out = DEFAULT_OUT,
    gate: options.GateChoice = GateName.default,
    config: options.ConfigFile = None,
    field: Annotated[list[str] | None, Option(metavar="NAME=PATH", help="As for scan.")] = None,
    baseline: Annotated[str | None, Option(metavar="FILE", help="As for scan.")] = None,
    keep_secrets: Annotated[bool, Option("--keep-secrets", help="As for scan.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each event.")] = False,
) -> None:
    """Scan logs as they grow, and print what is new, until Ctrl-C."""
    from fetchaudit.cli.terminal import emit, show_line, warn
    from fetchaudit.pipeline.scan import run_scan
    from fetchaudit.pipeline.watch import Watcher
    from fetchaudit.render.json import to_json
    from fetchaudit.render.terminal.events import draw_event
    from fetchaudit.settings import config_in_working_folder

    config_path, fields = config or config_in_working_folder(), dict(map(options.field_and_path, field or ()))

    def scan() -> "Audit":
        return run_scan(
            paths,
            out,
            gate=gate,
            config_path=config_path,
            fields=fields,
            cache=True,
            keep_secrets=keep_secrets,
            client=None,
            baseline=baseline,
        )[0]

    # A service manager's request to stop is as good as Ctrl-C.
    handler, output = signal.signal(signal.SIGTERM, signal.default_int_handler), _output()
    with suppress(KeyboardInterrupt):
        for event in Watcher(paths, out, config_path, scan, warn).follow(every):
            if as_json:
                emit(to_json(event))
            else:
                show_line(draw_event(event, datetime.now(UTC), unless_default(out)))
            if _output() != output:
                break
    signal.signal(signal.SIGTERM, handler)


def _output() -> tuple[int, int] | None:
    """Which file standard output is. It becomes the null device once its reader, such as `head`, has gone."""
    try:
        facts = os.fstat(sys.stdout.fileno())
    except (OSError, ValueError):
        return None
    return facts.st_dev, facts.st_ino

"""The commands that read logs: `scan` and `watch`."""

import logging
import os
import signal
import sys
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

from typer import Argument, Option

from fetchaudit.cli import options
from fetchaudit.cli.limits import Limits
from fetchaudit.cli.options import DEFAULT_OUT, GateName, unless_default
from fetchaudit.cli.report import Form, figures_in, print_report, write_metrics
from fetchaudit.cli.terminal import emit, progress_bar, show_line, warn
from fetchaudit.pipeline.scan import run_scan
from fetchaudit.render.terminal.lines import draw_event
from fetchaudit.render.text import to_json
from fetchaudit.settings import config_in_working_folder
from fetchaudit.store.audit import Audit
from fetchaudit.views.window import Window
from fetchaudit.workflow.watch import Watcher


def scan(
    paths: Annotated[
        list[str], Argument(metavar="PATH", help="Files, folders, s3:// prefixes, or - for standard input.")
    ],
    out: options.Out = DEFAULT_OUT,
    gate: options.GateChoice = GateName.default,
    config: options.ConfigFile = None,
    field: options.Fields = None,
    baseline: options.Baseline = None,
    as_json: options.Json = False,
    as_markdown: options.Markdown = False,
    html: options.Html = None,
    metrics: options.Metrics = None,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
    max_garbage: options.MaxGarbage = None,
    max_bad_pages: options.MaxBadPages = None,
    max_missing_hosts: options.MaxMissingHosts = None,
    max_poisoned: options.MaxPoisoned = None,
    max_suspect: options.MaxSuspect = None,
    min_fetches: options.MinFetches = None,
    strict: options.Strict = False,
    keep: options.Keep = None,
    forget: Annotated[bool, Option("--forget", help="Forget the logs that are gone, and start afresh.")] = False,
    no_cache: Annotated[bool, Option("--no-cache", help="Read every log again, and keep no cache.")] = False,
    keep_secrets: options.KeepSecrets = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
) -> None:
    """Audit logs: print the report, and write the tables."""
    # What goes wrong on a cluster is told in one line, so Dask need not log it too.
    logging.disable(logging.CRITICAL if scheduler else logging.NOTSET)
    window, form = Window.parse(since, until, hosts), Form.chosen(as_json=as_json, as_markdown=as_markdown)
    fields = dict(map(options.field_and_path, field or ()))
    with progress_bar() as progress:
        audit, intake = run_scan(
            paths,
            out,
            gate=gate,
            config_path=config or config_in_working_folder(),
            fields=fields,
            cache=not no_cache,
            keep_secrets=keep_secrets,
            client=scheduler,
            baseline=baseline,
            keep=keep,
            forget=forget,
            progress=progress,
        )
    figures = print_report(audit, intake, window, out, form, html=html, metrics=metrics)
    limits = Limits(max_garbage, max_bad_pages, max_missing_hosts, max_poisoned, max_suspect, min_fetches, strict)
    limits.enforce(figures, audit, window)


def watch(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files, folders or s3:// prefixes.")],
    every: Annotated[float, Option(min=0.01, max=86400, metavar="SECONDS", help="How often to look.")] = 10,
    out: options.Out = DEFAULT_OUT,
    gate: options.GateChoice = GateName.default,
    config: options.ConfigFile = None,
    field: options.Fields = None,
    baseline: options.Baseline = None,
    keep: options.Keep = None,
    keep_secrets: options.KeepSecrets = False,
    metrics: options.Metrics = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each event.")] = False,
) -> None:
    """Scan logs as they grow, and print what is new, until Ctrl-C."""
    config_path, fields = config or config_in_working_folder(), dict(map(options.field_and_path, field or ()))

    def scan() -> Audit:
        audit, intake = run_scan(
            paths,
            out,
            gate=gate,
            config_path=config_path,
            fields=fields,
            cache=True,
            keep_secrets=keep_secrets,
            client=None,
            baseline=baseline,
            keep=keep,
        )
        if metrics is not None:
            write_metrics(metrics, audit, Window(), figures_in(audit, intake, Window(), out), out)
        return audit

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

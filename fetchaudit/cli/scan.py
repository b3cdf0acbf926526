"""`scan` and `report`."""

import logging
from typing import Annotated

from typer import Argument, Option

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT, GateName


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
    baseline: Annotated[
        str | None, Option(metavar="FILE", help="Start drift from this history, saved by the baseline command.")
    ] = None,
    as_json: options.Json = False,
    html: options.Html = None,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
    max_garbage: options.MaxGarbage = None,
    max_poisoned: options.MaxPoisoned = None,
    min_fetches: options.MinFetches = None,
    strict: options.Strict = False,
    no_cache: Annotated[bool, Option("--no-cache", help="Read every log again, and keep no cache.")] = False,
    keep_secrets: Annotated[bool, Option("--keep-secrets", help="Do not mask passwords and keys in URLs.")] = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
) -> None:
    """Audit logs: print the report, and write the tables."""
    from fetchaudit.cli.limits import Limits
    from fetchaudit.cli.reporting import print_report
    from fetchaudit.cli.terminal import progress_bar
    from fetchaudit.pipeline.scan import run_scan
    from fetchaudit.settings import config_in_working_folder
    from fetchaudit.views.window import Window

    # What goes wrong on a cluster is told in one line, so Dask need not log it too.
    logging.disable(logging.CRITICAL if scheduler else logging.NOTSET)
    window = Window.parse(since, until, hosts)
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
            progress=progress,
        )
    figures = print_report(audit, intake, window, out, as_json=as_json, html=html)
    Limits(max_garbage=max_garbage, max_poisoned=max_poisoned, min_fetches=min_fetches, strict=strict).enforce(
        figures, audit, window
    )


def report(
    out: options.Out = DEFAULT_OUT,
    as_json: options.Json = False,
    html: options.Html = None,
    in_full: options.All = False,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
    max_garbage: options.MaxGarbage = None,
    max_poisoned: options.MaxPoisoned = None,
    min_fetches: options.MinFetches = None,
    strict: options.Strict = False,
) -> None:
    """Print the report again, from the tables."""
    from fetchaudit.cli.limits import Limits
    from fetchaudit.cli.reporting import print_report
    from fetchaudit.store.audit import open_audit
    from fetchaudit.views.window import Window

    window = Window.parse(since, until, hosts)
    audit, intake = open_audit(out)
    figures = print_report(audit, intake, window, out, as_json=as_json, html=html, in_full=in_full)
    Limits(max_garbage=max_garbage, max_poisoned=max_poisoned, min_fetches=min_fetches, strict=strict).enforce(
        figures, audit, window
    )

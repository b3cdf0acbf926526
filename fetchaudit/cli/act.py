"""The commands that turn an audit into the next action: `refetch`, `suggest` and `baseline`."""

import sys
from collections import Counter
from typing import Annotated

import polars as pl
from msgspec.structs import asdict
from rich.filesize import decimal
from typer import Argument, Option

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT
from fetchaudit.cli.terminal import emit, show, warn, writes_utf8
from fetchaudit.drift.baseline import updated_baseline
from fetchaudit.model.tables import BASELINE
from fetchaudit.pipeline.history import history_as_baseline
from fetchaudit.pipeline.workspace import starting_baseline
from fetchaudit.render.snippets import marker
from fetchaudit.render.terminal.lists import draw_refetch
from fetchaudit.render.text import ascii_url, count, printable, to_json, url_line
from fetchaudit.settings import config_in_working_folder, load_config
from fetchaudit.store import files
from fetchaudit.store.audit import open_audit
from fetchaudit.store.baselines import baseline_to_update, write_baseline
from fetchaudit.views.refetch import advice, to_refetch
from fetchaudit.views.suggest import suggest as find_suggestions
from fetchaudit.views.window import Window


def refetch(
    out: options.Out = DEFAULT_OUT,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
    as_json: options.Json = False,
) -> None:
    """List the URLs whose latest fetch is unusable.

    On a terminal it is a table, by damage done, with what to try. Piped, it is one URL a line.
    """

    urls = to_refetch(Window.parse(since, until, hosts).narrow(open_audit(out)[0]))
    if as_json:
        rows = (
            asdict(one) | {"try": advice(one.verdict, one.rule, one.status), "obstacle": one.obstacle} for one in urls
        )
        emit(to_json([*rows], indent=2))
        return
    usable = [url.url for url in urls if not url.obstacle]
    if not urls:
        warn("Nothing to refetch: the latest judged fetch of every URL is usable, known or 410 Gone.")
    elif sys.stdout.isatty():
        show(lambda width: draw_refetch(urls))
    elif usable:
        emit("\n".join(map(url_line, usable if writes_utf8() else map(ascii_url, usable))))
    for obstacle, number in Counter(url.obstacle for url in urls if url.obstacle).items():
        warn(f"Left out when piped: {obstacle}: {number:,}")


def suggest(out: options.Out = DEFAULT_OUT) -> None:
    """Print config for recurring texts that no rule knows."""
    suggestions = find_suggestions(open_audit(out)[0].verdicts)
    if not suggestions:
        warn("Nothing to suggest: no drifted text recurs in words that the host's good pages lack.")
        return
    preface = "\n# Texts that only history caught. Read them, then add them to fetchaudit.toml."
    emit("\n\n".join([preface, *map(marker, suggestions)]))


def baseline(
    file: Annotated[str, Argument(metavar="FILE", help="The Parquet file to write.")],
    out: options.Out = DEFAULT_OUT,
    config: options.ConfigFile = None,
    max_urls: Annotated[int | None, Option(min=1, metavar="N", help="Keep only the latest N URLs.")] = None,
) -> None:
    """Save what each URL normally returns, for a live gate or a later scan."""
    settings, verdicts = load_config(config or config_in_working_folder()), open_audit(out)[0].verdicts
    given, saved = (
        pl.DataFrame(columns, BASELINE) for columns in (starting_baseline(files.locate(out)), baseline_to_update(file))
    )
    remembered = history_as_baseline(files.locate(out)).join(
        given, on=("page", "_view"), how="anti", maintain_order="left"
    )
    samples = updated_baseline(
        verdicts.filter(~pl.col("_is_kept")), settings, pl.concat([remembered, given]), saved, max_urls
    )
    size = write_baseline(file, samples)
    urls, hosts = (samples[name].n_unique() for name in ("page", "host"))
    emit(f"Wrote {printable(file)}: {count(urls, 'URL')} on {count(hosts, 'host')}, {decimal(size)}")

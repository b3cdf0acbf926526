"""The commands that turn an audit into the next action: `refetch`, `chunks`, `suggest` and `baseline`."""

import sys
from collections import Counter
from dataclasses import replace
from typing import Annotated

import polars as pl
from msgspec.structs import asdict
from rich.filesize import decimal
from typer import Argument, Option

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT
from fetchaudit.cli.terminal import emit, show, warn, writes_utf8
from fetchaudit.drift.baseline import updated_baseline
from fetchaudit.model.secrets import MASK
from fetchaudit.model.tables import BASELINE
from fetchaudit.pipeline.history import history_as_baseline
from fetchaudit.pipeline.workspace import starting_baseline
from fetchaudit.render.snippets import marker
from fetchaudit.render.terminal.lists import draw_chunks, draw_refetch
from fetchaudit.render.text import ascii_url, count, printable, to_json, url_line
from fetchaudit.settings import config_in_working_folder, load_config
from fetchaudit.store import files
from fetchaudit.store.audit import Audit, open_audit
from fetchaudit.store.baselines import baseline_to_update, write_baseline
from fetchaudit.views.chunks import BadChunk, IndexView, bad_chunks, index_view
from fetchaudit.views.refetch import advice, to_refetch
from fetchaudit.views.rows import not_found, rows_of
from fetchaudit.views.suggest import suggest as find_suggestions
from fetchaudit.views.window import Window

_MOST_PAGES = 30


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


def chunks(
    out: options.Out = DEFAULT_OUT,
    source: Annotated[
        str | None, Option(metavar="PATH", help="Only the index at this path, as it was scanned.")
    ] = None,
    collection: Annotated[str | None, Option(metavar="NAME", help="Only this collection.")] = None,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
    as_json: options.Json = False,
) -> None:
    """List the indexed chunks of unusable pages. It deletes nothing.

    On a terminal it is a table, with the line that deletes them in each store. Piped, it is one id a line.
    """
    window, (whole, _) = Window.parse(since, until, hosts), open_audit(out)
    audit = window.narrow(whole)
    for column, given in (("source", source), ("collection", collection)):
        if given is not None:
            is_meant = (pl.col(column) == given) | pl.col(column).str.starts_with(f"{given.rstrip('/')}/")
            if whole.chunks.filter(is_meant).head(1).collect().is_empty():
                raise not_found(whole.chunks, column, given, column)
            audit = replace(audit, chunks=audit.chunks.filter(is_meant))
    view = index_view(audit, _MOST_PAGES)
    if as_json:
        emit(to_json(rows_of(bad_chunks(audit.chunks), BadChunk), indent=2))
    elif not view.pages.total:
        warn(_why_no_chunks(whole, audit))
    elif sys.stdout.isatty():
        show(lambda width: draw_chunks(view, options.unless_default(out), window))
    else:
        _print_ids(bad_chunks(audit.chunks).select("chunk_id").collect().to_series(), view)


def _why_no_chunks(whole: Audit, narrowed: Audit) -> str:
    scanned, chosen = (one.chunks.select(pl.len()).collect().item() for one in (whole, narrowed))
    if not scanned:
        return "No index or dump of chunks was scanned."
    outside = f" {scanned - chosen:,} of the {scanned:,} that were scanned are left out by the options."
    return "No chunk is from an unusable page." + (outside if chosen < scanned else "")


def _print_ids(ids: pl.Series, view: IndexView) -> None:
    # An id that is not printed exactly could be that of a good chunk.
    exact = [
        one
        for one in ids.drop_nulls()
        if one == printable(one) and MASK not in one and (one.isascii() or writes_utf8())
    ]
    if exact:
        emit("\n".join(dict.fromkeys(exact)))
    if left_out := len(ids) - len(exact):
        warn(f"Left out {count(left_out, 'chunk')} with no id, or none that fits on a line; --json has their places.")
    if sum(bool(index.bad) for index in view.indexes) > 1:
        warn("These ids are from several indexes, which may use the same ones: choose with --source and --collection.")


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

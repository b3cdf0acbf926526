"""Commands that go back to the logs: `show` and `export`."""

import sys
from io import TextIOWrapper
from typing import Annotated

from rich.filesize import decimal
from typer import Argument, Option

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT
from fetchaudit.cli.terminal import emit, warn
from fetchaudit.extract import readable_text
from fetchaudit.model.errors import AuditError
from fetchaudit.model.secrets import masked
from fetchaudit.model.text import whole_characters
from fetchaudit.pipeline.reread import fetches_again, reading_config
from fetchaudit.render.summary import unsure_note
from fetchaudit.render.text import count, printable
from fetchaudit.store.audit import open_audit
from fetchaudit.views.rows import find_fetch
from fetchaudit.views.window import Window
from fetchaudit.workflow import export as exporting


def show(
    fetch_id: options.FetchId,
    out: options.Out = DEFAULT_OUT,
    raw: Annotated[bool, Option("--raw", help="Print the body as it was logged.")] = False,
) -> None:
    """Print a fetch's text, read again from its log."""
    audit, _ = open_audit(out)
    row = find_fetch(audit, fetch_id)
    (fetch,) = fetches_again(audit.verdicts.filter(fetch_id=row.fetch_id), reading_config(out))
    if fetch.body is None:
        raise AuditError(f"fetch {row.fetch_id} has no body to show: {row.reason}")
    if raw and not sys.stdout.isatty():
        _write_exactly(whole_characters(fetch.body))
        return
    text = fetch.body if raw else masked(readable_text(fetch))
    warn(f"{row.verdict}  {row.url}  {row.source}:{row.position}")
    if text.strip():
        emit("\n".join(map(printable, text.expandtabs().splitlines())))
    else:
        warn("It has no visible text; --raw prints its markup." if fetch.body.strip() else "Its body is empty.")


def _write_exactly(body: str) -> None:
    """Print a body in UTF-8, with its own line ends and no last one added."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    print(body, end="", flush=True)


def export(
    file: Annotated[str, Argument(metavar="FILE", help="The .jsonl or .parquet file to write.")],
    out: options.Out = DEFAULT_OUT,
    latest: Annotated[bool, Option("--latest", help="Only the latest version of each page.")] = False,
    unusable: Annotated[bool, Option("--unusable", help="The other fetches instead, unjudged ones too.")] = False,
    doubtful: Annotated[
        exporting.Doubtful, Option(help="What to do with usable fetches that are near the line.")
    ] = exporting.Doubtful.include,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
) -> None:
    """Copy the usable fetches out of the logs."""
    window, (whole, intake) = Window.parse(since, until, hosts), open_audit(out)
    chosen = window.narrow(whole).verdicts
    done = exporting.export(file, whole.verdicts, chosen, intake, out, exporting.Choice(latest, unusable, doubtful))
    kept = count(done.kept, "other fetch" if unusable else "doubtful fetch" if doubtful == "only" else "usable fetch")
    emit(f"Wrote {printable(file)}: {kept}, {decimal(done.size)}" + f" ({printable(window)})" * bool(str(window)))
    reasons = done.dropped | ({"superseded by a later fetch of the page": done.older} if done.older else {})
    if reasons:
        emit(f"Left out {count(total := sum(reasons.values()), 'fetch')}:")
        emit("\n".join(f"  {number:>{len(f'{total:,}')},}  {reason}" for reason, number in reasons.items()))
    if (unsure := window.unsure(whole)) and unsure.fetches:
        warn(unsure_note(unsure))

"""Commands that go back to the logs: `show`, `answers` and `export`."""

import sys
from io import TextIOWrapper
from typing import Annotated

import polars as pl
from rich.filesize import decimal
from typer import Argument, Option

from fetchaudit.cli import options, terminal
from fetchaudit.cli.options import DEFAULT_OUT
from fetchaudit.cli.terminal import emit, warn
from fetchaudit.extract import readable_text
from fetchaudit.model.errors import AuditError
from fetchaudit.model.secrets import masked
from fetchaudit.model.tables import TEXT
from fetchaudit.model.text import whole_characters
from fetchaudit.pipeline.reread import fetches_again, reading_config, texts_again
from fetchaudit.render.summary import unsure_note
from fetchaudit.render.terminal.lists import draw_answers
from fetchaudit.render.text import count, printable, to_csv, to_json
from fetchaudit.store.audit import open_audit
from fetchaudit.views.answers import IS_HURT, PLACE, Answer, answers_in
from fetchaudit.views.rows import by_prefix, find_fetch, find_run, rows_of
from fetchaudit.views.window import Window
from fetchaudit.workflow import export as exporting


def show(
    fetch_id: Annotated[
        str, Argument(metavar="ID", help="A fetch_id, a unique prefix, or the log's own id. Or a run.")
    ],
    step_id: Annotated[str | None, Argument(metavar="STEP", help="A step of that run.")] = None,
    out: options.Out = DEFAULT_OUT,
    raw: Annotated[bool, Option("--raw", help="Print the body as it was logged.")] = False,
) -> None:
    """Print a fetch's or a step's text, read again from its log."""
    audit, _ = open_audit(out)
    if step_id is not None:
        steps = audit.steps.filter(run_id=find_run(audit, fetch_id))
        step = steps.filter(step_id=by_prefix(steps, "step_id", step_id, "step")).collect()
        if (fetch_id := step["fetch_id"][0]) is None:
            _show_step(step, out, raw=raw)
            return
    row = find_fetch(audit, fetch_id)
    ((fetch, _, _),) = fetches_again(audit.verdicts.filter(fetch_id=row.fetch_id), reading_config(out))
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


def _show_step(step: pl.DataFrame, out: str, *, raw: bool) -> None:
    row, (text,) = step.row(0, named=True), texts_again(step, reading_config(out))
    if text is None:
        raise AuditError(f"step {row['step_id']} has no text, or {row['source'] or 'its log'} no longer holds it")
    if raw and not sys.stdout.isatty():
        _write_exactly(whole_characters(text))
        return
    warn(f"{row['state']}  {row['tool'] or row['kind']}  {row['source']}:{row['position']}")
    emit("\n".join(map(printable, (text if raw else masked(text)).expandtabs().splitlines())))


def _write_exactly(body: str) -> None:
    """Print a body in UTF-8, with its own line ends and no last one added."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    print(body, end="", flush=True)


def answers(
    out: options.Out = DEFAULT_OUT,
    every: Annotated[bool, Option("--all", help="Every answer, and not only the poisoned and suspect.")] = False,
    as_json: options.Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV that is safe to open in a spreadsheet.")] = False,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
) -> None:
    """List the answers that rest on an unusable fetch, with the evidence."""
    if as_json and as_csv:
        raise AuditError("choose either --json or --csv")
    window, (whole, _) = Window.parse(since, until, hosts), open_audit(out)
    found = answers_in(whole, window.answers(window.narrow(whole).steps).filter(every | IS_HURT))
    listed = rows_of(_with_whole_texts(found, out) if as_json or as_csv else found, Answer)
    if as_json:
        emit(to_json(listed, indent=2))
    elif as_csv:
        emit(to_csv(listed, Answer))
    elif listed:
        terminal.show(lambda width: draw_answers(listed, options.unless_default(out), width))
    if not listed:
        warn("There is no answer to list." if every else "No answer is poisoned or suspect; --all lists the others.")
    elif (as_json or as_csv) and (cut := sum(not one.is_whole for one in listed)):
        warn(f"Only the start of {count(cut, 'answer')} is given, since the logs no longer hold the rest.")


def _with_whole_texts(found: pl.DataFrame, out: str) -> pl.DataFrame:
    places = pl.concat([found.select(PLACE), found["question_place"].struct.unnest()])
    texts = pl.Series(
        [text and masked(whole_characters(text)) for text in texts_again(places, reading_config(out))], dtype=TEXT
    )
    answer, question = texts[: found.height], texts[found.height :]
    return found.with_columns(
        answer=pl.coalesce(answer, "answer"),
        question=pl.coalesce(question, "question"),
        is_whole=answer.is_not_null() | pl.col("answer").is_null(),
    )


def export(
    file: Annotated[str, Argument(metavar="FILE", help="The .jsonl or .parquet file to write.")],
    out: options.Out = DEFAULT_OUT,
    latest: Annotated[bool, Option("--latest", help="Only the latest version of each page.")] = False,
    unusable: Annotated[bool, Option("--unusable", help="The other fetches instead, unjudged ones too.")] = False,
    every: Annotated[bool, Option("--all", help="Every fetch, whatever its verdict.")] = False,
    annotate: Annotated[bool, Option("--annotate", help="Add the verdict and its reason to each record.")] = False,
    prefix: Annotated[str, Option(metavar="TEXT", help="Put this before the names that --annotate adds.")] = "",
    doubtful: Annotated[
        exporting.Doubtful, Option(help="What to do with usable fetches that are near the line.")
    ] = exporting.Doubtful.include,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
) -> None:
    """Copy the usable fetches out of the logs."""
    if every and (unusable or doubtful == exporting.Doubtful.only):
        raise AuditError("--all takes every verdict, so it goes with neither --unusable nor --doubtful only")
    window, (whole, intake) = Window.parse(since, until, hosts), open_audit(out)
    choice = exporting.Choice(latest, unusable, doubtful, every, prefix if annotate else None)
    done = exporting.export(file, whole, window.narrow(whole).verdicts, intake, out, choice)
    kind = "" if every else "other " if unusable else "doubtful " if doubtful == "only" else "usable "
    scope = f" ({printable(window)})" * bool(str(window))
    emit(f"Wrote {printable(file)}: {count(done.kept, f'{kind}fetch')}, {decimal(done.size)}{scope}")
    others = {"superseded by a later fetch of the page": done.older, "in logs that are gone": done.gone}
    reasons = done.dropped | {reason: number for reason, number in others.items() if number}
    if reasons:
        emit(f"Left out {count(total := sum(reasons.values()), 'fetch')}:")
        emit("\n".join(f"  {number:>{len(f'{total:,}')},}  {reason}" for reason, number in reasons.items()))
    if (unsure := window.unsure(whole)) and unsure.fetches:
        warn(unsure_note(unsure))

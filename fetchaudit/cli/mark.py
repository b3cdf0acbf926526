"""The commands for overruling verdicts: `review` lists those that are in doubt, and `mark` changes them."""

import re
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import polars as pl
from typer import Argument, Option

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT, unless_default
from fetchaudit.cli.terminal import emit, progress_bar, show, warn
from fetchaudit.model.config import Thresholds
from fetchaudit.model.enums import Verdict
from fetchaudit.model.errors import AuditError, unknown_name
from fetchaudit.model.marks import Mark
from fetchaudit.pipeline.marking import covering, mark_on, with_new_marks
from fetchaudit.readers.mark_files import read_labels
from fetchaudit.render.terminal.lists import draw_marks, draw_review, reach_of
from fetchaudit.render.text import command_line, count, to_csv, to_json
from fetchaudit.store import files
from fetchaudit.store.audit import open_audit
from fetchaudit.store.marks import read_marks
from fetchaudit.views.review import ToReview, to_review
from fetchaudit.views.rows import find_fetch
from fetchaudit.views.window import Window
from fetchaudit.workflow.marks import change_marks

# The other two say what the log holds, and not what a text is.
_VERDICTS = [verdict.value for verdict in Verdict if verdict not in (Verdict.FETCH_ERROR, Verdict.UNJUDGED)]


def mark(
    fetch_id: Annotated[
        str | None, Argument(metavar="ID", help="A fetch_id, a unique prefix, or the log's own id.")
    ] = None,
    verdict: Annotated[str | None, Argument(metavar="VERDICT", help=f"One of {', '.join(_VERDICTS)}.")] = None,
    out: options.Out = DEFAULT_OUT,
    whole_host: Annotated[bool, Option("--host", help="For that text on every page of its host.")] = False,
    known: Annotated[
        bool, Option("--known", help="Take no VERDICT: this garbage will stay, and is no longer news.")
    ] = False,
    undo: Annotated[
        bool, Option("--undo", help="Remove the mark with this ID, or the one that covers this fetch.")
    ] = False,
    listing: Annotated[bool, Option("--list", help="List the marks.")] = False,
    file: Annotated[
        str | None, Option("--from", metavar="FILE", help="Take many marks from CSV or JSONL with id and verdict.")
    ] = None,
) -> None:
    """Overrule the verdict on a page with this text, now and later."""
    if file is not None:
        if fetch_id or undo or listing or known:
            raise AuditError("`mark --from FILE` takes its ids and verdicts from the file, and no others")
        _add_from(file, out, whole_host=whole_host)
    elif listing and not (fetch_id or undo):
        _list(out)
    elif undo and fetch_id and not (verdict or listing):
        _undo(fetch_id, out, whole_host=whole_host)
    elif fetch_id and bool(verdict) != known and not (undo or listing):
        _add(fetch_id, verdict, out, whole_host=whole_host)
    else:
        raise AuditError(
            "write `mark ID VERDICT`, such as OK or BLOCKED, `mark ID --known`, `mark ID --undo` or `mark --list`"
        )


def review(
    out: options.Out = DEFAULT_OUT,
    flagged: Annotated[bool, Option("--flagged", help="The flagged pages that are near the line instead.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each page.")] = False,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
) -> None:
    """List the doubtful pages, to read or to mark from a file.

    On a terminal it is a list. Piped, it is CSV with an empty verdict column, for `mark --from`.
    """
    audit, intake = open_audit(out)
    window, folder = Window.parse(since, until, hosts), unless_default(out)
    verdicts = window.narrow(audit).verdicts
    pages = to_review(verdicts, intake.score_threshold or Thresholds().score, flagged=flagged)
    if not pages:
        warn("Nothing to review: no page is near the line.")
    elif as_json:
        emit("\n".join(map(to_json, pages)))
    elif sys.stdout.isatty():
        asked = command_line("review", out=folder, options=["--flagged"] * flagged, window=window)
        show(lambda width: draw_review(pages, asked, folder, width))
    else:
        emit(to_csv(pages, ToReview))


def _add(fetch_id: str, verdict: str | None, out: str, *, whole_host: bool) -> None:
    fetch = _fetch(fetch_id, out)
    new = mark_on(fetch, _verdict(verdict) if verdict else None, whole_host=whole_host)
    done = f"Marked {'as known' if new.known else new.verdict}: this text on {reach_of(new)}"
    marks = _change(out, lambda marks: with_new_marks(marks, [new], fetch), done)
    emit(f"To undo: {command_line('mark', marks[-1].id, out=unless_default(out), options=['--undo'])}")


def _add_from(file: str, out: str, *, whole_host: bool) -> None:
    rows = [*read_labels(file)]
    if not (labels := [label for label in rows if label.verdict]):
        raise AuditError(f"{file}: no row has a `verdict`")
    audit, _ = open_audit(out)
    given = [label.fetch_id for label in labels]
    # One pass over the table finds nearly all. Only a prefix takes another.
    named = audit.verdicts.filter(pl.col("fetch_id").is_in(given) | pl.col("record_id").is_in(given)).collect()
    places = {one: row for name in ("record_id", "fetch_id") for row, one in enumerate(named[name])}
    shared = set(named["record_id"].filter(named["record_id"].is_duplicated())) - set(named["fetch_id"])
    fetches, new = [], []
    for label in labels:
        try:
            is_plain = label.fetch_id in places and label.fetch_id not in shared
            fetches.append(named.slice(places[label.fetch_id], 1) if is_plain else _fetch(label.fetch_id, out))
            new.append(
                mark_on(
                    fetches[-1],
                    None if label.verdict.lower() == "known" else _verdict(label.verdict),
                    whole_host=whole_host,
                )
            )
        except AuditError as error:
            raise AuditError(f"{label.place}: {error}. No mark was made") from None
    marked = pl.concat(fetches, rechunk=True)
    for row, other in covering(marked, new).iter_rows():
        if new[row].verdict != new[other].verdict:
            both = f"{labels[min(row, other)].place} and {labels[max(row, other)].place}"
            raise AuditError(f"{both} give different verdicts to one text on {reach_of(new[row])}. No mark was made")
    skipped = f", and passed over {count(len(rows) - len(labels), 'row')} with no verdict" * (len(rows) > len(labels))
    _change(out, lambda marks: with_new_marks(marks, new, marked), f"Marked {count(len(new), 'fetch')}{skipped}")


def _verdict(given: str) -> Verdict:
    if (name := re.sub("[- ]", "_", given.upper())) not in _VERDICTS:
        raise AuditError(unknown_name("verdict", name, _VERDICTS))
    return Verdict(name)


def _undo(given: str, out: str, *, whole_host: bool) -> None:
    marks = [one for one in read_marks(files.locate(out)) if one.page is None or not whole_host]
    # The fetch that a mark was made on may have left the logs long ago.
    found = [one for one in reversed(marks) if one.id == given]
    if not found:
        fetch = _fetch(given, out)
        found = [marks[place] for place in covering(fetch, marks)["mark"]]
    if not found:
        raise AuditError(f"no mark covers {given}; `fetchaudit mark --list` lists them")
    gone = found[0]
    _change(
        out, lambda marks: [one for one in marks if one != gone], f"Removed the mark {gone.verdict} on {reach_of(gone)}"
    )


def _list(out: str) -> None:
    if marks := read_marks(files.locate(out)):
        show(lambda width: draw_marks(marks))
    else:
        warn(f"There are no marks in {out}. Make one with `fetchaudit mark ID VERDICT`.")


def _fetch(given: str, out: str) -> pl.DataFrame:
    audit, _ = open_audit(out)
    return audit.verdicts.filter(fetch_id=find_fetch(audit, given).fetch_id).collect()


def _change(out: str, change: Callable[[Sequence[Mark]], Sequence[Mark]], done: str) -> Sequence[Mark]:
    with progress_bar() as progress:
        outcome = change_marks(out, change, progress)
    emit(done)
    if outcome.lag:
        warn(f"It takes effect at the next scan. The tables are as they were, because {outcome.lag}")
    elif outcome.changed or not any(mark.known for mark in outcome.marks[-1:]):
        emit(f"{count(outcome.changed, 'verdict')} changed in {out}.")
    return outcome.marks

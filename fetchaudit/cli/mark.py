"""The `mark` command: overrules a verdict, lists the marks, or undoes one."""

from collections.abc import Callable, Sequence
from typing import Annotated

import polars as pl
from typer import Argument, Option

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT, unless_default
from fetchaudit.cli.terminal import emit, progress_bar, show, warn
from fetchaudit.model.enums import Verdict
from fetchaudit.model.errors import AuditError, unknown_name
from fetchaudit.model.marks import Mark
from fetchaudit.pipeline.marking import covering, mark_on, with_mark
from fetchaudit.render.terminal.lists import draw_marks, reach_of
from fetchaudit.render.text import command_line, count
from fetchaudit.store import files
from fetchaudit.store.audit import open_audit
from fetchaudit.store.marks import read_marks
from fetchaudit.views.rows import find_fetch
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
    undo: Annotated[
        bool, Option("--undo", help="Remove the mark with this ID, or the one that covers this fetch.")
    ] = False,
    listing: Annotated[bool, Option("--list", help="List the marks.")] = False,
) -> None:
    """Overrule the verdict on a page with this text, now and later."""
    if listing and not (fetch_id or undo):
        _list(out)
    elif undo and fetch_id and not (verdict or listing):
        _undo(fetch_id, out, whole_host=whole_host)
    elif fetch_id and verdict and not (undo or listing):
        _add(fetch_id, verdict.upper().replace("-", "_"), out, whole_host=whole_host)
    else:
        raise AuditError("write `mark ID VERDICT`, such as OK or BLOCKED; or `mark ID --undo`; or `mark --list`")


def _add(fetch_id: str, verdict: str, out: str, *, whole_host: bool) -> None:

    if verdict not in _VERDICTS:
        raise AuditError(unknown_name("verdict", verdict, _VERDICTS))
    fetch = _fetch(fetch_id, out)
    new = mark_on(fetch, Verdict(verdict), whole_host=whole_host)
    marks = _change(out, lambda marks: with_mark(marks, new, fetch), f"Marked {verdict}: this text on {reach_of(new)}")
    emit(f"To undo: {command_line('mark', marks[-1].id, '--undo', out=unless_default(out))}")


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
    else:
        emit(f"{count(outcome.changed, 'verdict')} changed in {out}.")
    return outcome.marks

"""Between the readers and the gate: a tool's result becomes the pages that it holds."""

from collections.abc import Iterable, Iterator
from http import HTTPStatus

from msgspec.structs import replace

from fetchaudit.extract.envelopes import open_envelope
from fetchaudit.model.enums import StepKind
from fetchaudit.model.records import METHODS_WITHOUT_BODY, STATUSES_WITHOUT_BODY, Fetch, Record, Step

_NO_RESULT = "its result is not in the log: record what the tool returns"


def with_envelopes_opened(records: Iterable[Record]) -> Iterator[Record]:
    """Pages from one result keep its `location`, and come out in a row."""
    for record in records:
        if isinstance(record, Fetch):
            # A browser's action names its page only in its result, or not at all.
            yield from (page for page in open_envelope(record) if page.url)
        elif record.fetch:
            yield from _steps(record, record.fetch)
        else:
            yield record


def _steps(step: Step, fetch: Fetch) -> Iterator[Step]:
    pages = [page for page in open_envelope(fetch) if page.url]
    steps = [replace(step, fetch=page, unread=_why_unread(page)) for page in pages]
    if not pages or (fetch.also_asked and fetch.body and not any(page.body or page.error for page in pages)):
        # No page was found in it, and yet the agent read it.
        steps.append(
            replace(step, kind=StepKind.TOOL, fetch=None, text=fetch.body, unread=None if pages else step.unread)
        )
    if step.depends_on is not None:
        # Later steps name this one, and so rest on every page in it.
        others = [replace(other, step_id=f"{step.step_id}.{number}") for number, other in enumerate(steps, 1)]
        whole = replace(step, kind=StepKind.TOOL, fetch=None, depends_on=[other.step_id for other in others])
        yield from steps if len(steps) == 1 else (*others, whole)
        return
    for number, one in enumerate(steps):
        yield replace(one, step_id=f"{step.step_id}.{number}") if number else one


def _why_unread(page: Fetch) -> str | None:
    status = page.envelope_status or page.status or HTTPStatus.OK
    is_settled = (
        page.error or page.logged_verdict or status >= HTTPStatus.MULTIPLE_CHOICES or status in STATUSES_WITHOUT_BODY
    )
    if page.body is not None or is_settled or page.method in METHODS_WITHOUT_BODY:
        return None
    return page.absence or _NO_RESULT

"""What the log itself says of a fetch: that it failed, or that it is no page."""

import re
from http import HTTPStatus

from fetchaudit.gate.batch import FAILURE_STATUS, Case
from fetchaudit.gate.rules.base import EXAMPLE_URL, quoted, rule
from fetchaudit.model.enums import ContentKind, ToolWarning, Verdict
from fetchaudit.model.records import STATUSES_WITHOUT_BODY, Fetch

_ASSET_TYPE = re.compile(r"^\s*(?:image|font|audio|video)/|^\s*text/css|(?:java|ecma)script|font-|/wasm")
_ASSET_PATH = re.compile(
    r"(?i)[^?#]*//[^?#]*/[^?#/]*\.(?:png|jpe?g|gif|webp|avif|ico|svg|css|m?js|woff2?|ttf|otf|eot|mp[34]|webm)(?:[?#]|$)"
)
_MAY_BE_EMPTY = (HTTPStatus.CREATED, HTTPStatus.ACCEPTED)
# A redirect with more text than this is a page that its logger gave the first hop's status.
_REDIRECT_CHARS = 500
_SUCCESS, _REDIRECT = 200, 300


def has_failed_openly(fetch: Fetch) -> bool:
    """Whether the log itself shows an error or a failing status."""
    return fetch.error is not None or (fetch.status is not None and not 0 < fetch.status < FAILURE_STATUS)


@rule(
    Verdict.FETCH_ERROR,
    hit=Fetch(EXAMPLE_URL, status=404),
    near_miss=Fetch(EXAMPLE_URL, status=304),
    where=lambda batch: batch.status >= FAILURE_STATUS,
)
def http_status(case: Case) -> str | None:
    """Status 400 or above, in the log or in a tool's envelope."""
    return f"status {case.status}"


@rule(
    Verdict.FETCH_ERROR,
    hit=Fetch(EXAMPLE_URL, error="timeout"),
    near_miss=Fetch(EXAMPLE_URL),
    where=lambda batch: batch.flag.error | (batch.status == 0),
)
def logged_error(case: Case) -> str | None:
    """The log records an error, or status 0."""
    return f"the log says {quoted(case.fetch.error or 'status 0')}"


@rule(
    Verdict.UNJUDGED,
    hit=Fetch(EXAMPLE_URL, "", 202),
    near_miss=Fetch(EXAMPLE_URL, "", 200),
    where=lambda batch: ((batch.status != _SUCCESS) & (batch.status > 0)) | batch.flag.method,
)
def no_body_due(case: Case) -> str | None:
    """A redirect hop, 1xx, 204, 205 or 304, or an empty 201, 202 or reply to DELETE."""
    status, is_empty = case.status, not case.document.source
    if is_empty and case.fetch.method == "DELETE":
        return "a DELETE request needs no body"
    if not status or status == _SUCCESS:
        return None
    is_hop = status >= _REDIRECT and status < FAILURE_STATUS and len(case.document.text) < _REDIRECT_CHARS
    # A browser logs the copy from its cache beside a 304.
    if status == HTTPStatus.NOT_MODIFIED and case.document.kind != ContentKind.TEXT:
        return None
    if status < _SUCCESS or status in STATUSES_WITHOUT_BODY or is_hop or (is_empty and status in _MAY_BE_EMPTY):
        return f"status {status} needs no body"
    return None


@rule(
    Verdict.UNJUDGED,
    hit=Fetch(EXAMPLE_URL, "", content_type="image/png"),
    near_miss=Fetch("https://site.example/logo.png", "<h1>404 Not Found</h1>"),
    where=lambda batch: ~batch.is_html & ~batch.flag.tool | batch.flag.content_type,
)
def asset(case: Case) -> str | None:
    """An image, font, script, style sheet or media file."""
    declared, kind = case.fetch.content_type, case.document.kind
    if declared is None:
        is_asset = kind != ContentKind.HTML and case.fetch.tool is None and _ASSET_PATH.match(case.fetch.url)
        return "an image, script or style sheet is not a page" if is_asset else None
    # Some APIs call their JSON JavaScript.
    is_data = kind == ContentKind.JSON and not declared.startswith("image")
    return f"{declared[:60]} is not a page" if _ASSET_TYPE.search(declared) and not is_data else None


@rule(
    Verdict.UNJUDGED,
    hit=Fetch(EXAMPLE_URL, "", envelope_warning=ToolWarning.NO_SNAPSHOT),
    near_miss=Fetch(EXAMPLE_URL, "", envelope="playwright"),
    where=lambda batch: batch.flag.envelope_warning & batch.is_short,
)
def snapshot_elsewhere(case: Case) -> str | None:
    """The browser tool logged no snapshot, or only a link to one."""
    is_missing = case.fetch.envelope_warning == ToolWarning.NO_SNAPSHOT and not case.document.text
    return "the page's snapshot is not in the log" if is_missing else None


RULES = (http_status, logged_error, no_body_due, asset, snapshot_elsewhere)

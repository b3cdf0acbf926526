"""What the log itself says of a fetch: that it failed, or that it is no page."""

import re
from http import HTTPStatus

from fetchaudit.gate.rules.base import EXAMPLE_URL, Case, quoted, rule
from fetchaudit.model.enums import ContentKind, ToolWarning, Verdict
from fetchaudit.model.records import STATUSES_WITHOUT_BODY, Fetch

_ASSET_TYPE = re.compile(r"^\s*(?:image|font|audio|video)/|^\s*text/css|(?:java|ecma)script|font-|/wasm")
_ASSET_PATH = re.compile(
    r"(?i)[^?#]*//[^?#]*/[^?#/]*\.(?:png|jpe?g|gif|webp|avif|ico|svg|css|m?js|woff2?|ttf|otf|eot|mp[34]|webm)(?:[?#]|$)"
)
_MAY_BE_EMPTY = (HTTPStatus.CREATED, HTTPStatus.ACCEPTED)
# A redirect with more text than this is a page that its logger gave the first hop's status.
_REDIRECT_CHARS = 500
SUCCESS, REDIRECT, FAILURE = 200, 300, 400


def has_failed_openly(fetch: Fetch) -> bool:
    return fetch.error is not None or (fetch.status is not None and not 0 < fetch.status < FAILURE)


@rule(
    Verdict.FETCH_ERROR, hit=Fetch(EXAMPLE_URL, status=404), near_miss=Fetch(EXAMPLE_URL, status=304), short_only=False
)
def http_status(case: Case) -> str | None:
    """Status 400 or above, in the log or in a tool's envelope."""
    return f"status {case.status}" if case.status and case.status >= FAILURE else None


@rule(Verdict.FETCH_ERROR, hit=Fetch(EXAMPLE_URL, error="timeout"), near_miss=Fetch(EXAMPLE_URL), short_only=False)
def logged_error(case: Case) -> str | None:
    """The log records an error, or status 0."""
    if case.fetch.error is not None or case.status == 0:
        return f"the log says {quoted(case.fetch.error or 'status 0')}"
    return None


@rule(Verdict.UNJUDGED, hit=Fetch(EXAMPLE_URL, "", 202), near_miss=Fetch(EXAMPLE_URL, "", 200), short_only=False)
def no_body_due(case: Case) -> str | None:
    """A redirect hop, 1xx, 204, 205 or 304, or an empty 201, 202 or reply to DELETE."""
    status, is_empty = case.status, not case.page.source
    if is_empty and case.fetch.method == "DELETE":
        return "a DELETE request needs no body"
    if not status or status == SUCCESS:
        return None
    is_hop = status >= REDIRECT and status < FAILURE and len(case.page.text) < _REDIRECT_CHARS
    # A browser logs the copy from its cache beside a 304.
    if status == HTTPStatus.NOT_MODIFIED and case.page.kind != ContentKind.TEXT:
        return None
    if status < SUCCESS or status in STATUSES_WITHOUT_BODY or is_hop or (is_empty and status in _MAY_BE_EMPTY):
        return f"status {status} needs no body"
    return None


@rule(
    Verdict.UNJUDGED,
    hit=Fetch(EXAMPLE_URL, "", content_type="image/png"),
    near_miss=Fetch("https://site.example/logo.png", "<h1>404 Not Found</h1>"),
    short_only=False,
)
def asset(case: Case) -> str | None:
    """An image, font, script, style sheet or media file."""
    declared, kind = case.fetch.content_type, case.page.kind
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
)
def snapshot_elsewhere(case: Case) -> str | None:
    """The browser tool logged no snapshot, or only a link to one."""
    is_missing = case.fetch.envelope_warning == ToolWarning.NO_SNAPSHOT and not case.page.text
    return "the page's snapshot is not in the log" if is_missing else None


def is_no_page(case: Case) -> bool:
    return any(rule.find and rule.find(case) for rule in (no_body_due, asset))


RULES = (http_status, logged_error, no_body_due, asset, snapshot_elsewhere)

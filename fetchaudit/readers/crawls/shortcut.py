"""The commonest record, a flat fetch whose values need no thought, made into a `Fetch` directly.

It gives just what the router would, and declines any record that it is not sure of.
"""

from functools import lru_cache
from http import HTTPStatus
from typing import NamedTuple

from fetchaudit.model.loose_json import Json, as_id
from fetchaudit.model.records import MAX_URL_CHARS, Fetch, Location
from fetchaudit.model.urls import is_web_url
from fetchaudit.readers import http, times
from fetchaudit.readers.base import Context
from fetchaudit.readers.crawls.fields import MARKUP_IN_BASE64, renamed, what_the_name_says
from fetchaudit.readers.crawls.layouts import LAYOUTS, plans_for
from fetchaudit.readers.crawls.references import is_reference
from fetchaudit.readers.http import STATUS_CODES
from fetchaudit.readers.times import parse_time
from fetchaudit.readers.traces.formats import DIALECTS

_PLAIN_LAYOUT = LAYOUTS[-1]
_TRACE_KEYS = frozenset(key for dialect in DIALECTS for key in dialect.keys)
_DETAILS = ("content_type", "content_length", "final_url", "tool")
_TAKEN = ("url", "body", "status", "ts", "id", *_DETAILS)
# These matter only in a step.
_IGNORED = ("text", "kind", "run_id", "depends_on", "fetch", "body_file")


class _Plan(NamedTuple):
    # The record's key for each of `_TAKEN`, or None.
    keys: tuple[str | None, ...]
    # The record is declined unless these are null.
    other_keys: tuple[str, ...]
    has_status: bool
    has_time: bool
    has_details: bool
    preview: bool
    body_field: str | None
    fields: str


@lru_cache(maxsize=1000)
def _plan_for(record_keys: tuple[str, ...], has_path_time: bool) -> _Plan | None:
    plan = plans_for(record_keys, ())[0]
    if plan.layout is not _PLAIN_LAYOUT or not _TRACE_KEYS.isdisjoint(record_keys):
        return None
    routes = {name: options for name, options in plan.routes.items() if name not in _IGNORED}
    taken = {name: routes[name][0][1] for name in _TAKEN if name in routes and not routes[name][0][2]}
    if not taken.keys() >= {"url", "body"}:
        return None
    # A later choice of key counts only if the first is null or empty, which these two never are here.
    rest = ((name, options) for name, options in routes.items() if name not in ("url", "body"))
    others = {key for name, options in rest for _, key, _ in options if key != taken.get(name)}
    where = ({"ts": times.PATH_TIME} if has_path_time else {}) | taken
    has = "status" in taken, "ts" in taken, not taken.keys().isdisjoint(_DETAILS)
    return _Plan(tuple(map(taken.get, _TAKEN)), tuple(others), *has, *what_the_name_says(taken["body"]), renamed(where))


class Shortcut:
    """Makes fetches of the plainest records of one shard."""

    def __init__(self, context: Context) -> None:
        self._is_off, self._dates, self._intake = bool(context.config.fields), context.config.dates, context.intake
        self._context = context

    def fetch(self, position: int, record: Json) -> Fetch | None:
        """The fetch of a record, or None if it has to go the long way."""
        intake = self._intake
        # In a JSON document it is the router that counts rows.
        if (
            self._is_off
            or intake.container == "JSON"
            or not (plan := _plan_for(tuple(record), bool(self._context.path_time)))
        ):
            return None
        url, body, status, time, name, content_type, length, final_url, tool = map(record.get, plan.keys)  # type: ignore[arg-type]
        if not (type(url) is str and url.startswith(("https://", "http://")) and len(url) <= MAX_URL_CHARS):
            return None
        if type(body) is not str or not body or body.startswith(MARKUP_IN_BASE64):
            return None
        if is_reference(body, url):
            return None
        if plan.has_status and not (
            type(status) is int and status in STATUS_CODES and status != HTTPStatus.PARTIAL_CONTENT
        ):
            return None
        for key in plan.other_keys:
            if record[key] is not None:
                return None
        try:
            ts = parse_time(time, self._dates) if plan.has_time else self._context.path_time
        except ValueError:
            return None
        if ts is None and plan.has_time:
            return None
        fetch = Fetch(url.strip(), body, status, Location(position, 1), ts, as_id(name), record)
        fetch.preview, fetch.body_field = plan.preview, plan.body_field
        if plan.has_details:
            http.apply_headers(fetch, {}, content_type, length)
            fetch.tool, fetch.final_url = as_id(tool), final_url if is_web_url(final_url) else None
        intake.used(_PLAIN_LAYOUT.name, plan.fields)
        return fetch

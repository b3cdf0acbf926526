"""Turns the fields of a native record or a flat fetch log into a fetch or a step."""

import base64
import binascii
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from fetchaudit.model.chunks import chunk_facts
from fetchaudit.model.enums import StepKind, ToolWarning, Verdict
from fetchaudit.model.headers import Headers, header_map
from fetchaudit.model.loose_json import Json, as_id, as_text, unstring
from fetchaudit.model.records import MAX_URL_CHARS, Chunk, Fetch, Record, Step
from fetchaudit.model.text import decoded
from fetchaudit.model.urls import is_web_url
from fetchaudit.readers import http, times
from fetchaudit.readers.base import BadRecord, Context
from fetchaudit.readers.crawls.layouts import (
    CUT_FLAGS,
    LOOSE_URL_FIELDS,
    PARSED_BODY_NAMES,
    PREVIEW_WORDS,
    Layout,
    plans_for,
)
from fetchaudit.readers.crawls.references import follow_reference, is_reference
from fetchaudit.readers.http import STATUS_CODES, set_body
from fetchaudit.readers.indexes.stores import DUMP, chunk_fetch
from fetchaudit.readers.shards import BLANK, RebuiltRecord, is_like_a_body

_NOTHING = ("", "null", "none", "nan", "false", "0", "n/a", "na", "-", "[]", "{}", "no", "ok")

_DEEPEST_OFFER = 2
_REPORTED_FIELDS = ("url", "body", "base64", "status", "ts")

_FAILURE_WORDS = re.compile(r"(?i)fail|error|time[d_ ]*out|block|denied|refused|abort|exception|forbidden|not.found")
_CODE = re.compile(r"(?:HTTP(?:/[\d.]+)?[ _]?)?'?\+?0*([1-9]\d\d|0)(?:[.,]0*)?(?:\s|$)")

# <!DOCTYPE, <!doctype and <html
MARKUP_IN_BASE64 = ("PCFET0NUWVBF", "PCFkb2N0eXBl", "PGh0bW")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4}){4,}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?\s*")

# As Chrome's `_resourceType` and the Sec-Fetch-Dest header name them.
_PAGE_KINDS = ("document", "xhr", "fetch", "other", "empty", "iframe", "frame")
_ASSET_TYPE = re.compile(r"^(?:image|font|audio|video)(?=/)|(?<=[/-])(?:javascript|css|font)\b")
_ASSET_SUFFIX = re.compile(
    r"(?i)[^?#]*//[^?#]*/[^?#]*\.(png|jpe?g|gif|webp|avif|svg|ico|m?js|css|woff2?|ttf)(?:[?#]|$)"
)
_ANSWERED = range(100, 400)


class Found:
    """The fields that were found in one record."""

    context: Context
    layout: Layout
    # By the field's native name: its value, and the path at which the record has it.
    values: dict[str, Any]
    where: dict[str, str]
    headers: Headers

    def is_set(self, name: str) -> bool:
        """Whether a field has a value that is no spelling of nothing, such as "none" or 0."""
        value = self.values.get(name)
        return bool(value) and str(value).strip().lower() not in _NOTHING


def _field_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return decoded(value)
    if isinstance(value, float) and value != value:
        return None
    # Selectors export a list of strings, and API clients the parsed JSON.
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def renamed(where: dict[str, str]) -> str:
    """The fields that were taken under another name, as the report lists them."""
    return " ".join(f"{name}={path}" for name in _REPORTED_FIELDS if (path := where.get(name, name)) != name)


def _texts_in(record: Json, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if is_like_a_body(value):
            yield f"{prefix}{key}", value
        elif isinstance(value, dict) and prefix.count(".") < _DEEPEST_OFFER:
            yield from _texts_in(value, f"{prefix}{key}.")


class Fields(Found):
    """One record, seen through the first layout that fits it."""

    def __init__(self, record: Json, context: Context) -> None:
        self.context, self._record = context, record
        plans = plans_for(tuple(record), tuple(context.config.fields.items()))
        plan = plans[0] if len(plans) == 1 else next(plan for plan in plans if plan.fits(record))
        self.layout, self.has_url_field = plan.layout, plan.has_url_field
        self.values, self.where = plan.values(record)
        url = self.values.get("url")
        if isinstance(url, bytes):
            url = url.decode(errors="replace")
        elif isinstance(url, list) and url:
            url = url[0]
        self.url = url.strip() or None if isinstance(url, str) else None
        if self.url and not is_web_url(url) and self.where["url"].split(".")[-1].lower() in LOOSE_URL_FIELDS:
            self.url = None
        self.is_step = "step_id" in self.values and self.values["step_id"] != ""
        is_cut_up = self.layout.chunked or self.values.get("chunk", "") != ""
        self.is_chunk = is_cut_up and not self.is_step and self._may_be_a_chunk()

    def _may_be_a_chunk(self) -> bool:
        """A scraper may number its batches as `chunk`, or keep an `embedding` beside each response."""
        if not isinstance(body := self.values.get("body"), str):
            return False
        sign = self.where.get("chunk")
        if self.layout.chunked or sign not in ("chunk", "embedding") or sign == self.where["body"]:
            return True
        return not (body.lstrip().startswith("<") or (sign == "embedding" and "status" in self.values))

    @property
    def shows_a_response(self) -> bool:
        """Whether the record has a body, a status or an error."""
        return not self.values.keys().isdisjoint(("body", "base64", "status", "error"))

    @property
    def format_name(self) -> tuple[str, str]:
        """What the report calls the record's format, and the fields that were taken under another name."""
        if self.is_step:
            return "native steps", ""
        return "chunks" if self.is_chunk else self.layout.name, renamed(self.where)

    def record(self) -> Record:
        """The step or the fetch that the record is."""
        time = self.context.time(self.values["ts"]) if "ts" in self.values else None
        if self.is_step:
            return self._step(time)
        fetch = self._chunk(time) if self.is_chunk else self.fetch(time)
        fetch.logged = self._record.logged if isinstance(self._record, RebuiltRecord) else self._record
        if time is None and not self.values.get("ts"):
            fetch.ts = self._borrowed_time()
        return fetch

    def fetch(self, time: int | None = None) -> Fetch:
        """The fetch that the record holds. Raises `BadRecord` if it has no usable URL."""
        values = self.values
        if not self.url:
            raise BadRecord("the url is empty or not text")
        if len(self.url) > MAX_URL_CHARS:
            raise BadRecord(f"the url is longer than the limit of {MAX_URL_CHARS:,} characters")
        for name, path in self.context.config.fields.items():
            if name not in values and name in _REPORTED_FIELDS:
                self.context.note(f"nothing is at {name}={path}")
        fetch = Fetch(self.url, ts=time, record_id=as_id(values.get("id")))
        if "tool" in values:
            fetch.tool = as_id(values["tool"])
        if "method" in values:
            fetch.method = str(values["method"]).strip().upper() or None
        if "final_url" in values and is_web_url(values["final_url"]):
            fetch.final_url = values["final_url"]
        self.headers = header_map(values["headers"]) if "headers" in values else {}
        http.apply_headers(fetch, self.headers, values.get("content_type"), values.get("content_length"))
        _read_outcome(self, fetch)
        http.note_request(fetch, values.get("request_body"))
        http.note_status(fetch, self.headers, values.get("location"))
        if not (self.layout.has_assets and _set_aside_asset(self, fetch)):
            _read_body(self, fetch)
        if "body" not in values and not fetch.absence:
            self._offer_body_field()
        return fetch

    def _chunk(self, time: int | None) -> Fetch:
        facts, self.headers = chunk_facts(self._record), {}
        chunk_id = as_id(self.values.get("id")) if "id" in self.context.config.fields else None
        chunk_id = chunk_id or facts.chunk_id or as_id(self.values.get("id"))
        chunk = Chunk(chunk_id, DUMP, None, facts.order, facts.document, facts.title)
        is_a_page = self.url and (is_web_url(self.url) or self.where["url"].lower().endswith("url"))
        fetch = chunk_fetch(
            chunk, str(self.values["body"]), self.url if is_a_page else facts.url, self.url or facts.file
        )
        fetch.ts, fetch.record_id = time, as_id(self.values.get("id"))
        if "status" in self.values:
            _read_status(self, fetch, self.values["status"])
        self.context.intake.needs_whole_file = True
        return fetch

    def _offer_body_field(self) -> None:
        known = {path.partition(".")[0] for path in self.where.values()}
        texts = {key: text for key, text in _texts_in(self._record) if key.partition(".")[0] not in known or "." in key}
        if texts:
            name = max(texts, key=lambda key: len(texts[key]))
            self.context.note(f"no body was found; if it is in {name[:40]}, pass --field body={name[:40]}")

    def _borrowed_time(self) -> int | None:
        """A time for a fetch that has none of its own. The report says where it came from."""
        time, source = http.time_sent(self.headers), http.DATE_HEADER
        if time is None and isinstance(self._record, RebuiltRecord):
            time, source = self.context.time(self._record.time), self._record.time_source
        if time is None:
            time, source = self.context.path_time, times.PATH_TIME
        if time is not None:
            self.where["ts"] = source
        return time

    def _step(self, time: int | None) -> Step:
        values = self.values
        run_id, step_id = as_id(values.get("run_id")), as_id(values["step_id"])
        if run_id is None or step_id is None:
            raise BadRecord("a step needs both run_id and step_id")
        kind = (as_id(values.get("kind")) or "").lower()
        step = Step(
            kind or "step", tool=as_id(values.get("tool")), ts=time, run_id=run_id, step_id=step_id, family=run_id
        )
        step.trace_id, step.span_id = as_id(values.get("trace_id")), as_id(values.get("span_id"))
        if "depends_on" in values and values["depends_on"] != "":
            needs = unstring(values["depends_on"])
            names = needs if isinstance(needs, list) else re.split("[,;]", str(needs))
            step.depends_on = list(filter(None, map(as_id, names)))
        if kind == StepKind.RETRIEVAL:
            step.text = as_text(values.get("documents", values.get("text", "")))
            return step
        named = as_id(values.get("fetch"))
        own_body = values.get("body", "") != "" and self.where["body"] != self.where.get("text")
        if self.url and (own_body or (not named and kind in ("", StepKind.FETCH)) or "status" in values):
            step.kind, step.fetch = StepKind.FETCH, self.fetch(time)
        else:
            step.kind, step.fetch_ref = StepKind.FETCH if named else step.kind, named
            step.text = _field_text(values.get("text", values.get("body")))
        return step


def _read_outcome(found: Found, fetch: Fetch) -> None:
    values = found.values
    status = values.get("status")
    if found.layout.status_in_warning and "warning" in values:
        warned = re.search(found.layout.status_in_warning, str(values["warning"]))
        status, fetch.envelope_warning = warned[1] if warned else status, ToolWarning.in_text(str(values["warning"]))
    if status is not None:
        _read_status(found, fetch, status)
    if "error" in values and found.is_set("error"):
        fetch.error = (_field_text(values["error"]) or "")[:1000]
    elif "failed" in values and found.is_set("failed"):
        fetch.error = fetch.error or "failed"
    elif "success" in values and str(values["success"]).strip().lower() in ("false", "0", "no"):
        fetch.error = fetch.error or f"{found.where['success']} is false"
    if "verdict" in values and (verdict := str(values["verdict"]).strip().upper()) in Verdict.__members__:
        fetch.logged_verdict = verdict
    if "cut" in values and found.is_set("cut"):
        if found.where["cut"] == "flags":
            fetch.logged_cut = next((flag for flag in CUT_FLAGS if flag in str(values["cut"])), None)
        else:
            fetch.logged_cut = f"{found.where['cut']}: {values['cut']}"[:60]


def _read_status(found: Found, fetch: Fetch, status: object) -> None:
    if type(status) is int and status in STATUS_CODES:
        fetch.status = status
    elif code := _CODE.match(str(status).strip()):
        fetch.status = int(code[1])
    elif _FAILURE_WORDS.search(str(status)) or str(status).startswith("-1"):
        fetch.error = str(status)[:200]
    elif re.search(r"\d", str(status)):
        found.context.note("a status is not an HTTP code, and was left out", status)


def _read_body(found: Found, fetch: Fetch) -> None:
    body, path = found.values.get("body"), found.where.get("body", "body")
    fetch.absence = _why_no_body_is_due(found, fetch, body)
    if fetch.absence:
        return
    named = body or (None if "base64" in found.values else found.values.get("body_file"))
    # Beside no body, a column such as `path` may be the URL's own.
    if is_reference(named, fetch.url) and (body or str(named) not in fetch.url):
        follow_reference(str(named), fetch, found.context)
        return
    if isinstance(body := _unpacked(found, body), bytes):
        set_body(fetch, body, found.headers.get("content-encoding"))
        return
    if body == [] and not path.lower().endswith(PARSED_BODY_NAMES):
        body = ""
    elif body is None or body == "":
        body = _empty_or_not_logged(found, fetch, body)
    fetch.body = body if type(body) is str else _field_text(body)
    if path != "body" and fetch.body is not None:
        fetch.preview, fetch.body_field = what_the_name_says(path)


@lru_cache(maxsize=1000)
def what_the_name_says(path: str) -> tuple[bool, str | None]:
    """Whether a body under this name is a preview, and the form that the page was converted to."""
    path = path.lower()
    return path.endswith(PREVIEW_WORDS), next((word for word in ("markdown", "text") if word in path), None)


def _why_no_body_is_due(found: Found, fetch: Fetch, body: object) -> str | None:
    if "absence" in found.values:
        return str(found.values["absence"])
    if not body and found.values.get("download"):
        return "a file was downloaded"
    return http.why_no_body_is_due(fetch.method)


def _unpacked(found: Found, body: object) -> object:
    if "base64" in found.values and not body:
        return _from_base64(found.values["base64"])
    if isinstance(body, str) and body:
        may_be_base64 = found.layout.maybe_base64 or body.startswith(MARKUP_IN_BASE64)
        if found.values.get("encoding") == "base64" or (may_be_base64 and _BASE64.fullmatch(body)):
            return _from_base64(body)
    return bytes(body) if isinstance(body, (bytearray, memoryview)) else body


def _empty_or_not_logged(found: Found, fetch: Fetch, body: object) -> str | None:
    values = found.values
    sent = (values.get("sent_size"), found.headers.get("content-length")) if found.layout.blanks_unsaved_body else ()
    said_empty = str(values.get("size", values.get("content_length"))) == "0" and not any(map(_is_positive, sent))
    if body is None:
        return "" if said_empty and found.layout.omits_empty_body and not fetch.error else None
    if said_empty:
        return ""
    if body is BLANK:
        found.context.note("an empty CSV cell could be an empty body or none logged, so it is UNJUDGED")
        return None
    return None if found.layout.blanks_unsaved_body else ""


def _is_positive(size: object) -> bool:
    return str(size).lstrip("0").isdecimal()


def _from_base64(text: object) -> bytes:
    try:
        return base64.b64decode(text + b"==" if isinstance(text, bytes) else f"{text}==")
    except (binascii.Error, ValueError):
        raise BadRecord("the body is declared as base64 but is not") from None


def _set_aside_asset(found: Found, fetch: Fetch) -> bool:
    """Leave a browser's request for an image, a script or a beacon unjudged, and say whether it was one.

    An asset stays unjudged even if it failed, so its failure is told only in the reason.
    """
    has_failed = bool(fetch.error) or (fetch.status is not None and fetch.status not in _ANSWERED)
    if (kind := _asset_kind(found, fetch, has_failed)) is not None:
        fetch.absence = f"a browser's {kind} request is not a page"
        if has_failed:
            fetch.absence += f" (it failed: {fetch.error or f'HTTP {fetch.status}'})"
            fetch.status = fetch.error = None
    elif not (found.values.get("body") or found.values.get("body_file") or _is_body_due(fetch)):
        fetch.absence = "no body was logged, or none was due"
    return fetch.absence is not None


def _is_body_due(fetch: Fetch) -> bool:
    """Whether an empty reply should have had a body.

    Pings and beacons are answered with nothing, but seldom as a page or as JSON.
    """
    return fetch.method in (None, "GET") and any(kind in (fetch.content_type or "") for kind in ("html", "json", "xml"))


def _asset_kind(found: Found, fetch: Fetch, has_failed: bool) -> str | None:
    said = found.values.get("resource_type") or header_map(found.values.get("request_headers")).get("sec-fetch-dest")
    if said and (said := str(said).lower()) != "other":
        return None if said in _PAGE_KINDS else said[:40]
    if by_type := _ASSET_TYPE.search(fetch.content_type or ""):
        return by_type[0]
    # The type of a failure is that of the error page, so only the URL tells what was asked for.
    by_name = _ASSET_SUFFIX.match(fetch.url[:500]) if has_failed else None
    return by_name[1].lower() if by_name else None

"""Native records and flat fetch logs: what each field's value means."""

import base64
import binascii
import json
import re
from typing import Any

from fetchaudit.model.enums import StepKind, Verdict
from fetchaudit.model.loose_json import Json, as_id, dicts, first, unstring
from fetchaudit.model.records import Fetch, Record, Step
from fetchaudit.readers.dialects.base import BadRecord, Context
from fetchaudit.readers.dialects.crawls.layouts import LOOSE_URL_FIELDS, PREVIEW_WORDS, Layout
from fetchaudit.readers.dialects.crawls.paths import plain, plans_for
from fetchaudit.readers.payload import set_body

Values = dict[str, Any]

_NOTHING = ("", "null", "none", "nan", "false", "0", "n/a", "na", "-", "[]", "{}", "no", "ok")
_FAILURE_WORDS = re.compile(r"(?i)fail|error|time[d_ ]*out|block|denied|refused|abort|exception|forbidden|not.found")
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "x-sucuri-block")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4}){4,}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?\s*")
# <!DOCTYPE, <!doctype and <html
_MARKUP_IN_BASE64 = ("PCFET0NUWVBF", "PCFkb2N0eXBl", "PGh0bW")
_FILE_PATH = re.compile(r"[\w./\\:-]{1,200}\.html?")
_PAGE_RESOURCES = ("document", "xhr", "fetch", "other")
_REPORTED_FIELDS = ("url", "body", "base64", "status", "ts")
_MAX_URL_CHARS = 20_000


def is_web_url(value: object) -> bool:
    return isinstance(value, str) and value.lstrip()[:8].lower().startswith(("http://", "https://"))


class Fields:
    """One record, seen through the first layout that fits it."""

    def __init__(self, record: Json, context: Context) -> None:
        self.context, self._logged = context, record
        plans = plans_for(tuple(record), tuple(context.config.fields.items()))
        plan = plans[0] if len(plans) == 1 else next(plan for plan in plans if plan.fits(record))
        self.layout: Layout = plan.layout
        self.values, self.where = plan.values(record)
        self.has_url_field = any(not rest and plain(key) == "url" for _, key, rest in plan.routes.get("url", ()))
        url = self.values.get("url")
        if isinstance(url, bytes):
            url = url.decode(errors="replace")
        elif isinstance(url, list) and url:
            url = url[0]
        self.url = url.strip() or None if isinstance(url, str) else None
        if self.url and not is_web_url(url) and self.where["url"].split(".")[-1].lower() in LOOSE_URL_FIELDS:
            self.url = None
        self.is_step = "step_id" in self.values and self.values["step_id"] != ""

    @property
    def shows_a_response(self) -> bool:
        return not self.values.keys().isdisjoint(("body", "base64", "status", "error"))

    @property
    def format_name(self) -> tuple[str, str]:
        if self.is_step:
            return "native steps", ""
        taken = (f"{name}={path}" for name in _REPORTED_FIELDS if (path := self.where.get(name, name)) != name)
        return self.layout.name, " ".join(taken)

    def record(self) -> Record:
        time = self.context.time(self.values["ts"]) if "ts" in self.values else None
        return self._step(time) if self.is_step else self.fetch(time)

    def fetch(self, time: int | None = None) -> Fetch:
        values = self.values
        if not self.url:
            raise BadRecord("the url is empty or not text")
        if len(self.url) > _MAX_URL_CHARS:
            raise BadRecord(f"the url is longer than the limit of {_MAX_URL_CHARS:,} characters")
        for name, path in self.context.config.fields.items():
            if name not in values and name in _REPORTED_FIELDS:
                self.context.note(f"nothing is at {name}={path}")
        fetch = Fetch(self.url, ts=time, record_id=as_id(values.get("id")), logged=self._logged)
        if "tool" in values:
            fetch.tool = as_id(values["tool"])
        self._read_outcome(fetch)
        self._read_body(fetch, self._read_headers(fetch))
        return fetch

    def _step(self, time: int | None) -> Step:
        values = self.values
        run_id, step_id = as_id(values.get("run_id")), as_id(values["step_id"])
        if run_id is None or step_id is None:
            raise BadRecord("a step needs both run_id and step_id")
        kind = (as_id(values.get("kind")) or "").lower()
        step = Step(
            kind or "step", tool=as_id(values.get("tool")), ts=time, run_id=run_id, step_id=step_id, family=run_id
        )
        if "depends_on" in values and values["depends_on"] != "":
            needs = unstring(values["depends_on"])
            names = needs if isinstance(needs, list) else re.split("[,;]", str(needs))
            step.depends_on = list(filter(None, map(as_id, names)))
        named = as_id(values.get("fetch"))
        own_body = values.get("body", "") != "" and self.where["body"] != self.where.get("text")
        if self.url and (own_body or (not named and kind in ("", StepKind.FETCH)) or "status" in values):
            step.kind, step.fetch = StepKind.FETCH, self.fetch(time)
        else:
            step.kind, step.fetch_ref = StepKind.FETCH if named else step.kind, named
            step.text = _as_text(values.get("text", values.get("body")))
        return step

    def _read_outcome(self, fetch: Fetch) -> None:
        values = self.values
        status = values.get("status")
        if warned := re.search(r"returned error (\d{3})", values["warning"]) if values.get("warning") else None:
            status = warned[1]
        if status is not None:
            self._read_status(fetch, status)
        if "error" in values and _is_set(values["error"]):
            fetch.error = (_as_text(values["error"]) or "")[:1000]
        elif "failed" in values and _is_set(values["failed"]):
            fetch.error = fetch.error or "failed"
        elif "success" in values and str(values["success"]).strip().lower() in ("false", "0", "no"):
            fetch.error = fetch.error or f"{self.where['success']} is false"
        if "final_url" in values and is_web_url(values["final_url"]):
            fetch.final_url = values["final_url"]
        if "verdict" in values and (verdict := str(values["verdict"]).strip().upper()) in Verdict.__members__:
            fetch.logged_verdict = verdict
        if "cut" in values and _is_set(cut := values["cut"]):
            # Scrapy's other flags also occur on whole pages.
            if self.where["cut"] != "flags":
                fetch.logged_cut = f"{self.where['cut']}: {cut}"[:60]
            elif "download_stopped" in str(cut):
                fetch.logged_cut = "download_stopped"

    def _read_status(self, fetch: Fetch, status: object) -> None:
        if type(status) is int and 100 <= status <= 999:
            fetch.status = status
        elif code := re.match(
            r"(?:HTTP(?:/[\d.]+)?[ _]?)?'?\+?0*([1-9]\d\d|0)(?:[.,]0*)?(?:\s|$)", str(status).strip()
        ):
            fetch.status = int(code[1])
        elif _FAILURE_WORDS.search(str(status)) or str(status).startswith("-1"):
            fetch.error = str(status)[:200]
        elif re.search(r"\d", str(status)):
            self.context.note("a status is not an HTTP code, and was left out", status)

    def _read_headers(self, fetch: Fetch) -> str | None:
        """Returns the content encoding. No other header outlives this call, but for those that mark a challenge."""
        headers = _headers(self.values["headers"]) if "headers" in self.values else {}
        content_type = self.values.get("content_type") or headers.get("content-type")
        if isinstance(content_type, str):
            fetch.content_type = content_type.lower()[:200]
        if (length := self.values.get("content_length") or headers.get("content-length")) is not None:
            digits = str(length).strip().removesuffix(".0")
            fetch.content_length = int(digits) if digits.isdecimal() and len(digits) < 16 else None
        if headers:
            fetch.headers = "\n".join(
                f"{name}: {headers[name].lower()}" for name in _CHALLENGE_HEADERS if name in headers
            )
        return headers.get("content-encoding")

    def _read_body(self, fetch: Fetch, content_encoding: str | None) -> None:
        values, body = self.values, self.values.get("body")
        method = str(values.get("method")).upper()
        fetch.method = method if "method" in values else None
        fetch.chunk = self.layout.chunked or "chunk" in values
        fetch.absence = self._why_no_body_is_due(body, method, fetch)
        if fetch.absence:
            return
        if "base64" in values and not body:
            body = _from_base64(values["base64"])
        elif isinstance(body, str) and (
            values.get("encoding") == "base64"
            or ((self.layout.maybe_base64 or body.startswith(_MARKUP_IN_BASE64)) and _BASE64.fullmatch(body))
        ):
            body = _from_base64(body)
        if isinstance(body, bytes):
            set_body(fetch, body, content_encoding)
            return
        said_empty = str(values.get("size", values.get("content_length"))) == "0"
        if body is None and said_empty and self.layout.name in ("HAR", "httpx", "katana") and not fetch.error:
            body = ""
        elif body == "" and not said_empty:
            if self.layout.name == "HAR":
                return
            if self.context.intake.container == "CSV":
                self.context.note("an empty CSV cell could be an empty body or none logged, so it is UNJUDGED")
                return
        fetch.body = body if type(body) is str else _as_text(body)
        if (path := self.where.get("body", "body")) != "body":
            fetch.preview = path.lower().endswith(PREVIEW_WORDS)
            fetch.body_field = next((word for word in ("markdown", "text") if word in path.lower()), None)

    def _why_no_body_is_due(self, body: object, method: str, fetch: Fetch) -> str | None:
        values = self.values
        if "absence" in values:
            return str(values["absence"])
        if method in ("HEAD", "OPTIONS", "CONNECT"):
            return f"a {method} request needs no body"
        if isinstance(body, str) and _FILE_PATH.fullmatch(body):
            self.context.note("the body is the name of a file, which is not followed, so it is UNJUDGED", body)
            return "the log has only the name of a file"
        if values.get("download") and not body:
            return "a file was downloaded"
        if self.layout.name == "HAR":
            if values.get("resource_type", "other") not in _PAGE_RESOURCES:
                return f"a browser's {values['resource_type']} request is not a page"
            is_page = "html" in (fetch.content_type or "") and values.get("method", "GET") == "GET"
            if not body and not is_page:
                return "no body was logged, or none was due"
        return None


def _is_set(value: object) -> bool:
    return bool(value) and str(value).strip().lower() not in _NOTHING


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and value != value:
        return None
    # Selectors export a list of strings, and API clients the parsed JSON.
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def _from_base64(text: object) -> bytes:
    try:
        return base64.b64decode(str(text) + "==")
    except (binascii.Error, ValueError):
        raise BadRecord("the body is declared as base64 but is not") from None


def _headers(value: object) -> dict[str, str]:
    value = unstring(value)
    if isinstance(value, dict):
        pairs = list(value.items())
    elif isinstance(value, list):
        pairs = [(first(pair, "name", "key"), pair.get("value")) for pair in dicts(value)]
        pairs += [(pair[0], pair[1]) for pair in value if isinstance(pair, (list, tuple)) and len(pair) == 2]
    else:
        return {}
    return {
        str(name).lower().replace("_", "-"): str(text[0] if isinstance(text, list) else text)
        for name, text in pairs
        if text
    }

"""Native records and flat fetch logs: from the values of a record's fields to a fetch or a step."""

import re
from collections.abc import Iterator

from fetchaudit.model.enums import StepKind
from fetchaudit.model.headers import header_map
from fetchaudit.model.loose_json import Json, as_id, unstring
from fetchaudit.model.records import MAX_URL_CHARS, Fetch, Record, Step
from fetchaudit.readers import http, path_dates
from fetchaudit.readers.dialects.base import BadRecord, Context
from fetchaudit.readers.dialects.crawls.assets import set_aside_asset
from fetchaudit.readers.dialects.crawls.bodies import read_body
from fetchaudit.readers.dialects.crawls.found import Found, as_text
from fetchaudit.readers.dialects.crawls.names import LOOSE_URL_FIELDS
from fetchaudit.readers.dialects.crawls.outcomes import read_outcome
from fetchaudit.readers.dialects.crawls.paths import plans_for
from fetchaudit.readers.restated import Restated
from fetchaudit.readers.shard_intake import is_like_a_body

_DEEPEST_OFFER = 2
_REPORTED_FIELDS = ("url", "body", "base64", "status", "ts")


def is_web_url(value: object) -> bool:
    return isinstance(value, str) and value.lstrip()[:8].lower().startswith(("http://", "https://"))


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

    @property
    def shows_a_response(self) -> bool:
        return not self.values.keys().isdisjoint(("body", "base64", "status", "error"))

    @property
    def format_name(self) -> tuple[str, str]:
        if self.is_step:
            return "native steps", ""
        return self.layout.name, renamed(self.where)

    def record(self) -> Record:
        time = self.context.time(self.values["ts"]) if "ts" in self.values else None
        if self.is_step:
            return self._step(time)
        fetch = self.fetch(time)
        fetch.logged = self._record.logged if isinstance(self._record, Restated) else self._record
        if time is None and not self.values.get("ts"):
            fetch.ts = self._borrowed_time()
        return fetch

    def fetch(self, time: int | None = None) -> Fetch:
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
        fetch.chunk = self.layout.chunked or "chunk" in values
        self.headers = header_map(values["headers"]) if "headers" in values else {}
        http.apply_headers(fetch, self.headers, values.get("content_type"), values.get("content_length"))
        read_outcome(self, fetch)
        http.note_request(fetch, values.get("request_body"))
        http.note_status(fetch, self.headers, values.get("location"))
        if "chunk_place" in values:
            fetch.part = as_id(values["chunk_place"])
        if not (self.layout.has_assets and set_aside_asset(self, fetch)):
            read_body(self, fetch)
        if "body" not in values and not fetch.absence:
            self._offer_body_field()
        return fetch

    def _offer_body_field(self) -> None:
        known = {path.partition(".")[0] for path in self.where.values()}
        texts = {key: text for key, text in _texts_in(self._record) if key.partition(".")[0] not in known or "." in key}
        if texts:
            name = max(texts, key=lambda key: len(texts[key]))
            self.context.note(f"no body was found; if it is in {name[:40]}, pass --field body={name[:40]}")

    def _borrowed_time(self) -> int | None:
        """For a fetch that has none of its own. The report says where it came from."""
        time, source = http.time_sent(self.headers), http.DATE_HEADER
        if time is None and isinstance(self._record, Restated):
            time, source = self.context.time(self._record.time), self._record.time_source
        if time is None:
            time, source = self.context.path_time, path_dates.TIME_SOURCE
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
            step.text = as_text(values.get("text", values.get("body")))
        return step

"""The names that fetch logs give to their fields, format by format, and the search for those fields in a record.

Paths are dotted. Case, `_`, `-` and spaces do not count, so `statusCode` also finds `status_code` and `Status Code`,
and `crawl.loadedUrl` also finds a CSV column `crawl/loadedUrl`. The first path that has a value wins.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from fetchaudit.model.loose_json import Json, unstring

Paths = dict[str, tuple[str, ...]]

# These may be named with --field.
FIELDS: Paths = {
    "url": (
        *("url", "source_url", "page_url", "request_url", "target_url", "requested_url", "original_url", "uri"),
        *("request.url", "response.url", "metadata.sourceURL", "metadata.url"),
        *("link", "href", "address", "source", "final_url", "loadedUrl"),
    ),
    "body": (
        *("body", "raw_html", "html", "response_body", "response.body", "response.text", "response.content"),
        *("html_content", "page_source", "page_html", "body_html", "content.raw", "content.html", "raw_content"),
        *("markdown", "content_markdown", "markdown_content", "content.markdown", "content", "page_content"),
        *("text", "body_text", "text_content", "content.text", "page_text", "full_text", "response_text"),
        *("extracted_text", "crawled_content", "main_content", "cleaned_text", "clean_text", "content_text"),
        *("chunk_text", "chunk", "snippet", "preview", "body_preview", "content_preview", "text_preview", "excerpt"),
    ),
    "id": ("id", "_id", "record_id", "request_id"),
    "ts": (
        *("ts", "timestamp", "fetched_at", "crawled_at", "scraped_at", "retrieved_at", "crawl_time", "fetch_time"),
        *("crawl_date", "scrape_time", "scraped_date", "crawl_timestamp", "downloaded_at", "visited_at", "fetch_date"),
        *("@timestamp", "datetime", "metadata.timestamp", "indexed_at", "ingested_at"),
    ),
    "status": (
        *("status_code", "http_status", "http_status_code", "http_code", "response_code", "response_status"),
        *("response.status_code", "response.status", "metadata.statusCode", "status"),
    ),
    "content_type": ("content_type", "mime_type", "mime", "resp_headers_content-type", "metadata.content_type"),
    "content_length": ("content_length",),
    "final_url": ("final_url", "redirected_url", "effective_url", "loadedUrl", "response_url"),
    "headers": ("headers", "response_headers", "response.headers"),
    "error": ("error", "error_message", "exception", "err"),
    "tool": ("tool",),
    "verdict": ("verdict",),
    "run_id": ("run_id",),
    "step_id": ("step_id",),
    "kind": ("kind",),
    "text": ("text",),
    "depends_on": ("depends_on",),
    "fetch": ("fetch",),
    "documents": ("documents",),
    "trace_id": ("trace_id",),
    "span_id": ("span_id",),
    # These are looked for in the records of any trace.
    "user_id": (),
    "session_id": (),
    # Not a field of a record: it chooses among the tables of a database.
    "table": (),
}
DETAILS: Paths = {
    "success": ("success", "ok"),
    "failed": ("failed",),
    "method": ("method", "request.method"),
    "base64": ("body_base64", "body_b64"),
    "encoding": ("body_encoding", "encoding"),
    "size": ("size", "body_size"),
    "cut": ("warc_truncated", "flags", "truncated"),
    "absence": ("warc_absence",),
    "sent_size": (),
    "request_headers": (),
    "chunk": (
        *("chunk_id", "chunk_index", "chunk_number", "chunk_text"),
        *("metadata.start_index", "metadata.chunk_index", "metadata.chunk_id", "chunk", "embedding"),
    ),
    "request_body": (
        *("request_body", "request.body", "request.postData", "request.data", "request.json", "post_data"),
        *("request_data", "request_payload", "payload", "form_data", "json"),
    ),
    "body_file": (
        *("body_path", "body_file", "html_path", "html_file", "content_path", "content_file", "markdown_path"),
        *("file_path", "local_path", "saved_path", "saved_to", "filename", "file", "path"),
        *("body_hash", "content_hash", "html_hash", "sha256", "sha1", "md5"),
    ),
    "location": ("redirect_url", "redirect_location", "response.redirectURL"),
    "warning": (),
    "resource_type": (),
    "download": (),
}
# Under these names a value is a URL only if it looks like one.
LOOSE_URL_FIELDS = ("link", "href", "address", "source", "uri")
PREVIEW_WORDS = ("snippet", "preview", "excerpt")
# Under these names a list is a reply's parsed JSON. Under any other it is the pieces of text that a selector found.
PARSED_BODY_NAMES = ("body", "response")
# Scrapy's flags for a transfer that broke off. A body that looks whole beside one is whole.
CUT_FLAGS = ("download_stopped", "dataloss")
# In a database these tell when a row was written. In an exported item they may be the page's own dates.
STORED_TIMES = (
    *("updated_at", "last_crawled", "last_fetched", "saved_at", "stored_at", "cached_at", "inserted_at", "created_at"),
    *("fetched", "crawled", "scraped", "created", "time", "date"),
)

# The path as the log spells it, the record's own key, and the names to follow from there.
Route = tuple[str, str, tuple[str, ...]]

ABSENT = object()


@dataclass(frozen=True)
class Layout:
    """A format of fetch logs that differs from others only in the names of its fields, and in a few habits."""

    name: str
    # A record is of this layout if it has all the paths of any one entry.
    signs: tuple[tuple[str, ...], ...]
    # These replace the usual paths of a field.
    paths: Paths = field(default_factory=dict)
    # Its records are chunks, or documents that are about to be cut into chunks.
    chunked: bool = False
    # The body field is base64 with some options and text with others.
    maybe_base64: bool = False
    # The writer leaves out an empty body, so a size of 0 is the only sign of one.
    omits_empty_body: bool = False
    # The writer leaves "" where it did not save a body, so a size of 0 has to confirm it.
    blanks_unsaved_body: bool = False
    # A browser's traffic, most of which is images, scripts and beacons.
    has_assets: bool = False
    # Finds the origin's status in the `warning` field.
    status_in_warning: str | None = None


LAYOUTS = (
    Layout(
        "HAR",
        (("startedDateTime", "request.url"), ("request.url", "response.content.mimeType")),
        {
            "url": ("request.url",),
            "ts": ("startedDateTime",),
            "body": ("response.content.text",),
            "encoding": ("response.content.encoding",),
            "content_type": ("response.content.mimeType",),
            "body_file": ("response.content._file",),
            "size": ("response.content.size",),
            "error": ("response._error", "_error", "response._failureText"),
            "resource_type": ("_resourceType",),
            "sent_size": ("response.bodySize",),
            "request_headers": ("request.headers",),
        },
        omits_empty_body=True,
        blanks_unsaved_body=True,
        has_assets=True,
    ),
    Layout(
        "katana",
        (("request.endpoint",),),
        {"url": ("request.endpoint",), "body": ("response.body",), "size": ("response.content_length",)},
        omits_empty_body=True,
    ),
    Layout(
        "httpx",
        (("url", "input", "words"), ("url", "input", "failed")),
        {"body": ("body", "headless_body", "body_preview"), "size": ("words",), "content_length": ()},
        maybe_base64=True,
        omits_empty_body=True,
    ),
    Layout(
        "Apify",
        (("crawl.loadedUrl",), ("crawl.httpStatusCode",), ("#debug.url",), ("#debug.statusCode",), ("#error",)),
        {
            "url": ("url", "#debug.url", "crawl.loadedUrl", "metadata.url", "searchResult.url"),
            "final_url": ("crawl.loadedUrl", "#debug.loadedUrl", "metadata.redirectedUrl"),
            "status": ("crawl.httpStatusCode", "#debug.statusCode"),
            "ts": ("crawl.loadedTime", "crawl.loadedAt"),
            "body": ("html", "markdown", "text", "metadata.markdown", "metadata.text"),
            # errorMessages also lists the failed tries of a request that succeeded in the end.
            "error": ("error",),
            "failed": ("#error",),
        },
    ),
    Layout(
        "Crawl4AI",
        (("url", "cleaned_html"), ("url", "markdown.raw_markdown"), ("url", "success", "error_message", "html")),
        {
            "status": ("redirected_status_code", "status_code"),
            "body": ("html", "cleaned_html", "markdown.raw_markdown", "markdown"),
            "download": ("downloaded_files",),
            # They belong to the first hop.
            "headers": (),
        },
    ),
    Layout(
        "Firecrawl",
        (("metadata.sourceURL",),),
        {
            "url": ("metadata.sourceURL",),
            "final_url": ("metadata.url",),
            "status": ("metadata.statusCode", "metadata.pageStatusCode"),
            "ts": ("metadata.cachedAt",),
            "body": ("rawHtml", "markdown", "html", "content"),
            "error": ("metadata.error", "metadata.pageError"),
            # It describes the origin: a PDF arrives as Markdown.
            "content_type": (),
        },
    ),
    Layout(
        "Zyte",
        (("url", "httpResponseBody"), ("url", "browserHtml")),
        {"base64": ("httpResponseBody",), "body": ("browserHtml",), "headers": ("httpResponseHeaders",)},
    ),
    Layout(
        "Jina Reader",
        (("url", "usage.tokens"), ("url", "content", "warning"), ("url", "content", "publishedTime")),
        {"status": ("httpStatus",), "body": ("content", "html", "text"), "warning": ("warning",)},
        status_in_warning=r"returned error (\d{3})",
    ),
    Layout(
        "LangChain",
        (("page_content", "metadata"), ("page_content", "metadata.source"), ("kwargs.page_content",)),
        {
            "url": ("url", "metadata.source", "metadata.url", "metadata.sourceURL", "kwargs.metadata.source"),
            "body": ("page_content", "kwargs.page_content"),
            "content_type": (),
        },
        chunked=True,
    ),
    Layout(
        "chunks",
        (
            *(("id", text, "metadata.source") for text in ("text", "document", "content")),
            *(
                ("id", text, vector)
                for text in ("text", "document", "metadata.text")
                for vector in ("vector", "values", "embedding")
            ),
            *(("id", "metadata.text", url) for url in ("metadata.url", "metadata.source")),
            ("id", "document", "metadata.url"),
            ("document", "cmetadata"),
            ("id", "payload.page_content"),
            ("id", "payload.text"),
            ("id_", "relationships"),
        ),
        {
            "url": ("url",),
            "body": ("text", "document", "content", "metadata.text", "payload.page_content", "payload.text"),
        },
        chunked=True,
    ),
    Layout("advertools", (("url", "body_text", "crawl_time"),), {"error": ("errors",)}),
    Layout(
        "requests with responses",
        (("url", "body", "method", "response"), ("url", "body", "response_body")),
        # Here `body` is what was sent.
        {
            "body": (
                "response_body",
                "response.body",
                "response.text",
                "response.content",
                "response.html",
                "response",
            ),
            "request_body": ("body",),
        },
    ),
    Layout("fetch records", ((),)),
)


@lru_cache(maxsize=10_000)
def plain_name(name: object) -> str:
    """A field's name without case and separators, as names are compared."""
    return re.sub(r"[\s_./-]", "", str(name).lower())


class Plan:
    """Where each field of one layout is, in records with one set of keys."""

    def __init__(self, layout: Layout, keys: Mapping[str, str], chosen: Mapping[str, str]) -> None:
        self.layout = layout
        paths = {
            **FIELDS,
            **DETAILS,
            **layout.paths,
            **{name: (path,) for name, path in chosen.items() if FIELDS.get(name)},
        }
        self.routes = {name: routes for name, options in paths.items() if (routes := _routes(options, keys))}
        self.has_url_field = any(not rest and plain_name(key) == "url" for _, key, rest in self.routes.get("url", ()))
        signs = [[_routes([path], keys) for path in sign] for sign in layout.signs]
        self.signs = [sign for sign in signs if all(sign)]

    def fits(self, record: Json) -> bool:
        """Whether a record has the fields by which this layout is known."""
        return any(
            all(any(follow(record, route) is not ABSENT for route in routes) for routes in sign) for sign in self.signs
        )

    def values(self, record: Json) -> tuple[dict[str, Any], dict[str, str]]:
        """The value of each field that is there, and the path that gave it. An empty string yields to a fuller one."""
        found: dict[str, Any] = {}
        where: dict[str, str] = {}
        for name, routes in self.routes.items():
            for route in routes:
                value = follow(record, route) if route[2] else record[route[1]]
                if value is None or value is ABSENT or (value == "" and name in found):
                    continue
                if name == "body" and isinstance(value, dict) and plain_name(route[1]) != "body" and len(routes) > 1:
                    continue
                found[name], where[name] = value, route[0]
                if value != "":
                    break
        return found, where


@lru_cache(maxsize=1000)
def plans_for(record_keys: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> list[Plan]:
    """The layouts that records with these keys could have, the most particular first."""
    keys = {plain_name(key): key for key in reversed(record_keys)}
    return [plan for layout in LAYOUTS if (plan := Plan(layout, keys, dict(chosen))).signs]


def follow(record: Json, route: Route) -> object:
    """The value at the end of a route, or `ABSENT`."""
    value: object = record[route[1]]
    for name in route[2]:
        # Tables keep nested objects as JSON in a cell.
        if isinstance(value, str) and route[1] in ("metadata", "response", "request"):
            value = unstring(value)
        if isinstance(value, dict):
            value = next((inner for key, inner in value.items() if plain_name(key) == name), ABSENT)
        elif isinstance(value, list) and name.isdigit() and int(name) < len(value):
            value = value[int(name)]
        else:
            return ABSENT
    return value


def _routes(paths: Iterable[str], keys: Mapping[str, str]) -> list[Route]:
    routes: list[Route] = []
    for path in paths:
        head, *rest = path.split(".")
        if (key := keys.get(plain_name(path))) is not None:
            routes.append((str(key), key, ()))
        elif (key := keys.get(plain_name(head))) is not None:
            routes.append((".".join((key, *rest)), key, tuple(map(plain_name, rest))))
    return routes

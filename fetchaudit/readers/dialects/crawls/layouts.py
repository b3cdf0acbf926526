"""Fetch-log formats that are only a mapping of fields.

Paths are dotted. Case, `_`, `-` and spaces do not count, so `statusCode` also finds `status_code` and `Status Code`,
and `crawl.loadedUrl` also finds a CSV column `crawl/loadedUrl`. The first path that has a value wins.
"""

from dataclasses import dataclass, field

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
        *(
            "crawl_date",
            "scrape_time",
            "scraped_date",
            "crawl_timestamp",
            "@timestamp",
            "datetime",
            "metadata.timestamp",
        ),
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
    "chunk": ("chunk_id", "chunk_index", "chunk_number", "chunk", "chunk_text", "metadata.start_index"),
    "warning": (),
    "resource_type": (),
    "download": (),
}
# Under these names a value is a URL only if it looks like one.
LOOSE_URL_FIELDS = ("link", "href", "address", "source", "uri")
PREVIEW_WORDS = ("snippet", "preview", "excerpt")


@dataclass(frozen=True)
class Layout:
    name: str
    # A record is of this layout if it has all the paths of any one entry.
    marks: tuple[tuple[str, ...], ...]
    # These replace the usual paths of a field.
    paths: Paths = field(default_factory=dict)
    # Rows may be shards of a split document.
    chunked: bool = False
    # The body field is base64 with some options and text with others.
    maybe_base64: bool = False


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
            "size": ("response.content.size",),
            "error": ("response._error", "_error"),
            "resource_type": ("_resourceType",),
        },
    ),
    Layout(
        "katana",
        (("request.endpoint",),),
        {"url": ("request.endpoint",), "body": ("response.body",), "size": ("response.content_length",)},
    ),
    Layout(
        "httpx",
        (("url", "input", "words"), ("url", "input", "failed")),
        {"body": ("body", "headless_body", "body_preview"), "size": ("words",), "content_length": ()},
        maybe_base64=True,
    ),
    Layout(
        "Apify",
        (("crawl.loadedUrl",), ("crawl.httpStatusCode",), ("#debug.url",), ("#debug.statusCode",), ("#error",)),
        {
            "url": ("url", "#debug.url", "crawl.loadedUrl"),
            "final_url": ("crawl.loadedUrl", "#debug.loadedUrl"),
            "status": ("crawl.httpStatusCode", "#debug.statusCode"),
            "ts": ("crawl.loadedTime",),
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
    ),
    Layout(
        "LangChain",
        (("page_content", "metadata"), ("page_content", "metadata.source"), ("kwargs.page_content",)),
        {
            "url": ("metadata.source", "metadata.url", "metadata.sourceURL", "kwargs.metadata.source", "url"),
            "body": ("page_content", "kwargs.page_content"),
            "content_type": (),
        },
        chunked=True,
    ),
    Layout("advertools", (("url", "body_text", "crawl_time"),), {"error": ("errors",)}),
    Layout(
        "requests with responses",
        (("url", "body", "method", "response"), ("url", "body", "response_body")),
        # Here `body` is what was sent.
        {"body": ("response_body", "response.body", "response.text", "response.content", "response.html", "response")},
    ),
    Layout("fetch records", ((),)),
)

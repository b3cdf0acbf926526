"""Fetch-log formats that are only a mapping of fields, and what is peculiar to each."""

from dataclasses import dataclass, field

from fetchaudit.readers.dialects.crawls.names import FIELDS, Paths

__all__ = ["FIELDS", "LAYOUTS", "Layout"]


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

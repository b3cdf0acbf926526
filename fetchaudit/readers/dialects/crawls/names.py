"""The names that logs give to the fields of a fetch or a step.

Paths are dotted. Case, `_`, `-` and spaces do not count, so `statusCode` also finds `status_code` and `Status Code`,
and `crawl.loadedUrl` also finds a CSV column `crawl/loadedUrl`. The first path that has a value wins.
"""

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
        *("@timestamp", "datetime", "metadata.timestamp"),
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
    "chunk": ("chunk_id", "chunk_index", "chunk_number", "chunk", "chunk_text", "metadata.start_index"),
    "chunk_place": (
        *("chunk_index", "chunk_number", "start_index", "metadata.start_index", "metadata.chunk_index"),
        *("metadata.chunk", "metadata.page", "metadata.seq_num", "chunk_id", "metadata.chunk_id"),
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

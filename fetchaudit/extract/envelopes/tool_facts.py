"""What is known of particular tools, and cannot be seen in their results."""

import re

from msgspec.structs import replace

from fetchaudit.model.records import Fetch

# They return a model's answer about the page.
_SUMMARISING = ("WebFetch",)
# They split any long page and let the agent read on, without always saying so.
_PAGING = ("visit_page", "page_down", "page_up", "read_document_action", "next_page_action")
# They cut without notice: how the result starts, and its length then.
_CAPS = {"web_fetch": ("# ", 4096)}
# They return the server's reply as it is.
_VERBATIM = re.compile(r"(?i)^(?:bash|curl|wget|requests_get)$")

# By the field that holds the page.
OBJECT_NAMES = {"crawledcontent": "crawl_tool", "markdown": "firecrawl"}
OBJECT_CAPS = {"crawledcontent": 1000}


def may_wrap(fetch: Fetch) -> bool:
    """Whether a tool stands between the server and the log."""
    return bool(fetch.tool and not _VERBATIM.match(fetch.tool))


def crawls(fetch: Fetch) -> bool:
    return "crawl" in (fetch.tool or "").lower()


def with_tool_facts(page: Fetch) -> Fetch:
    body = page.body or ""
    start, cap = _CAPS.get(page.tool or "", ("", None))
    is_prose = not body.lstrip().startswith(("<", "{"))
    return replace(
        page,
        summary=is_prose and (page.summary or page.tool in _SUMMARISING),
        pageable=page.pageable or page.tool in _PAGING,
        tool_cap=cap if len(body) == cap and body.startswith(start) else page.tool_cap,
    )

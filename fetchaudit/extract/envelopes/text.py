"""Opens results that are plain text: a tool's lines around a page, several pages in a row, or a live gate's notice."""

import re

from msgspec.structs import replace

from fetchaudit.extract.envelopes.addresses import asked_for, at_url, under
from fetchaudit.extract.envelopes.layouts import LAYOUTS, Layout
from fetchaudit.model.enums import UNUSABLE, ToolWarning
from fetchaudit.model.records import Fetch

_START_CHARS = 1500
_HEADER_CHARS = 8000
_TAGS_OF_TOOLS = ("<persisted-output", "<tool_")
_MOST_LAYERS = 3
_ANY_LAYOUT = re.compile("|".join(f"(?P<{layout.name}>{layout.starts})" for layout in LAYOUTS))
_BY_NAME = {layout.name: layout for layout in LAYOUTS}
_OBSERVATION = re.compile(rf"\s*\[(?:fetch unusable: ({'|'.join(sorted(UNUSABLE))})|no text)\] ?([^\n]*)\s*\Z")
_NO_SNAPSHOT = "the page's snapshot is not in the log"
# A line that starts a page: a few words, not a link, and then its URL. Its title may stand on the line before.
_SECTION = re.compile(r"(?m)^(?:(?:# |Title:)[^\n]*\n+(?=\W{0,2}URL))?[^\n\[]{0,40}?(https?://[^\s<>\"]+)")


def pages_in_plain_text(text: str, fetch: Fetch) -> list[Fetch]:
    if fetch.also_asked and (sections := _sections(text, fetch)):
        return [open_layouts(section) for section in sections]
    return [open_layouts(fetch if text is fetch.body else replace(fetch, body=text))]


def open_layouts(page: Fetch) -> Fetch:
    for _ in range(_MOST_LAYERS):
        body = page.body or ""
        if body.startswith("<") and not body.startswith(_TAGS_OF_TOOLS):
            break
        if notice := _OBSERVATION.match(body):
            verdict, reason = notice.groups()
            return replace(page, body=None, logged_verdict=verdict, absence=reason, stopped=bool(verdict))
        start = _ANY_LAYOUT.match(body, 0, _START_CHARS)
        opened = _without(_BY_NAME[str(start.lastgroup)], body, page) if start else None
        if opened is None or opened.error:
            return opened or page
        page = opened
    return page


def _without(layout: Layout, body: str, page: Fetch) -> Fetch | None:
    header = body[:_HEADER_CHARS]

    def capture(pattern: str | None) -> str | None:
        return found[1] if pattern and (found := re.search(pattern, header)) else None

    url, status = capture(layout.url), capture(layout.status)
    if layout.needs_a_tool and not (page.tool or asked_for(page, url)):
        return None
    text = (re.sub(layout.remove, "", body) if layout.remove else body).lstrip("\n ")
    warning = next((warning for warning, pattern in layout.warnings if re.search(pattern, header)), None)
    is_missing = layout.page_is_optional and not text.strip() and warning is None
    return replace(
        page if page.url and not page.also_asked else at_url(page, url),
        body=None if is_missing else "" if len(text.strip()) < layout.least_chars else text,
        absence=_NO_SNAPSHOT if is_missing else page.absence,
        error=page.error or capture(layout.error),
        envelope=page.envelope if page.envelope not in (None, "tool_result", "heading") else layout.name,
        envelope_title=capture(layout.title) or page.envelope_title,
        envelope_status=int(status) if status else page.envelope_status,
        envelope_warning=ToolWarning.NO_SNAPSHOT if is_missing else warning or page.envelope_warning,
        paged=page.paged or bool(layout.paged and re.search(layout.paged, body)),
        summary=page.summary or layout.summary,
        content_length=None,
    )


def _sections(text: str, fetch: Fetch) -> list[Fetch]:
    """Cuts the text at the first line that announces each URL of the call."""
    starts: dict[str, int] = {}
    for line in _SECTION.finditer(text):
        if url := asked_for(fetch, line[1]) or asked_for(fetch, line[1].rstrip(":.,;)'*")):
            starts.setdefault(url, line.start())
    ends = [*starts.values(), len(text)][1:]
    if not starts or min(starts.values()) > _START_CHARS:
        return []
    return [
        replace(under(at_url(fetch, url), (start, start + len(body))), body=body)
        for (url, start), end in zip(starts.items(), ends, strict=True)
        for body in [text[start:end].rstrip("\n-= ")]
    ]

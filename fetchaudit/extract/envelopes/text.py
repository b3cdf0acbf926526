"""The text that fetch tools print around a page, as data."""

import re

import msgspec
from msgspec.structs import replace

from fetchaudit.extract.envelopes.calls import TOOL_FACTS, asked_for, at_url, under
from fetchaudit.model.enums import UNUSABLE, ToolWarning
from fetchaudit.model.records import Fetch

_START_CHARS = 1500
_HEADER_CHARS = 8000
_TAGS_OF_TOOLS = ("<persisted-output", "<tool_")
_MOST_LAYERS = 3
_OBSERVATION = re.compile(rf"\s*\[(?:fetch unusable: ({'|'.join(sorted(UNUSABLE))})|no text)\] ?([^\n]*)\s*\Z")
_NO_SNAPSHOT = "the page's snapshot is not in the log"
# A line that starts a page: a few words, not a link, and then its URL. Its title may stand on the line before.
_SECTION = re.compile(r"(?m)^(?:(?:# |Title:)[^\n]*\n+(?=\W{0,2}URL))?[^\n\[]{0,40}?(https?://[^\s<>\"]+)")


class TextEnvelope(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The text that one kind of tool prints around a page, as patterns. `tools.toml` lists them.

    `title`, `url`, `status` and `error` each capture one group from the whole result.
    """

    name: str
    source: str
    example: str
    starts: str
    remove: str | None = None
    title: str | None = None
    url: str | None = None
    status: str | None = None
    error: str | None = None
    warnings: dict[ToolWarning, str] = {}
    # The body is one part of a page that the agent can page through.
    paged: str | None = None
    # The body is a model's answer about the page.
    summary: bool = False
    # Less text than this is the tool's own noise.
    least_chars: int = 0
    # With no text, the page is missing from the log, not empty.
    page_is_optional: bool = False
    # A page could start like this too, so the result must come from a tool or name the URL that was asked for.
    needs_a_tool: bool = False


TEXT_ENVELOPES = msgspec.convert(TOOL_FACTS["envelope"], list[TextEnvelope])
_ANY_ENVELOPE = re.compile("|".join(f"(?P<{envelope.name}>{envelope.starts})" for envelope in TEXT_ENVELOPES))
_BY_NAME = {envelope.name: envelope for envelope in TEXT_ENVELOPES}


def pages_in_plain_text(text: str, fetch: Fetch) -> list[Fetch]:
    """The pages in a result that is plain text: one, or a section for each URL of the call."""
    if fetch.also_asked and (sections := _sections(text, fetch)):
        return [open_text_envelopes(section) for section in sections]
    return [open_text_envelopes(fetch if text is fetch.body else replace(fetch, body=text))]


def is_markup(body: str) -> bool:
    """Whether a body starts with a tag that is no tool's."""
    return body.startswith("<") and not body.startswith(_TAGS_OF_TOOLS)


def open_text_envelopes(page: Fetch) -> Fetch:
    """Take off the lines that tools print around a page, and note what they say of it."""
    for _ in range(_MOST_LAYERS):
        body = page.body or ""
        if is_markup(body):
            break
        if notice := _OBSERVATION.match(body):
            verdict, reason = notice.groups()
            return replace(page, body=None, logged_verdict=verdict, absence=reason, stopped=bool(verdict))
        start = _ANY_ENVELOPE.match(body, 0, _START_CHARS)
        opened = _without(_BY_NAME[str(start.lastgroup)], body, page) if start else None
        if opened is None or opened.error:
            return opened or page
        page = opened
    return page


def _without(envelope: TextEnvelope, body: str, page: Fetch) -> Fetch | None:
    header = body[:_HEADER_CHARS]

    def capture(pattern: str | None) -> str | None:
        return found[1] if pattern and (found := re.search(pattern, header)) else None

    url, status = capture(envelope.url), capture(envelope.status)
    if envelope.needs_a_tool and not (page.tool or asked_for(page, url)):
        return None
    text = (re.sub(envelope.remove, "", body) if envelope.remove else body).lstrip("\n ")
    warning = next((warning for warning, pattern in envelope.warnings.items() if re.search(pattern, header)), None)
    is_missing = envelope.page_is_optional and not text.strip() and warning is None
    return replace(
        page if page.url and not page.also_asked else at_url(page, url),
        body=None if is_missing else "" if len(text.strip()) < envelope.least_chars else text,
        absence=_NO_SNAPSHOT if is_missing else page.absence,
        error=page.error or capture(envelope.error),
        envelope=page.envelope if page.envelope not in (None, "tool_result", "heading") else envelope.name,
        envelope_title=capture(envelope.title) or page.envelope_title,
        envelope_status=int(status) if status else page.envelope_status,
        envelope_warning=ToolWarning.NO_SNAPSHOT if is_missing else warning or page.envelope_warning,
        paged=page.paged or bool(envelope.paged and re.search(envelope.paged, body)),
        summary=page.summary or envelope.summary,
        content_length=None,
    )


def _sections(text: str, fetch: Fetch) -> list[Fetch]:
    """Cut the text at the first line that announces each URL of the call."""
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

"""Reads the fields of an object in a tool's result, and tells a fetched page from an API's own reply."""

import re
from functools import lru_cache
from http import HTTPStatus

from msgspec.structs import replace

from fetchaudit.extract.envelopes.calls import OBJECT_CAPS, OBJECT_NAMES, asked_for, at_url, crawls, may_wrap, under
from fetchaudit.extract.envelopes.text import open_text_envelopes
from fetchaudit.model.enums import ToolWarning
from fetchaudit.model.headers import challenge_lines, header_map
from fetchaudit.model.loose_json import Json, as_text
from fetchaudit.model.records import Fetch

_HTTP_CODES = range(HTTPStatus.CONTINUE, 600)
_ERROR_CHARS = 1000

_JINA_STATUS = re.compile(r"Target URL returned error (\d{3})")

_DOCUMENT = re.compile(r"(?i)\s*<(?:!doctype html|html[\s>])")
# With other evidence, this share of known field names makes an envelope.
_MOSTLY_KNOWN = 0.5
# In an object this small that names the page, a long text under any name is the page.
_FEW_FIELDS = 6
_LONG_TEXT_CHARS = 200


def _names(words: str) -> tuple[str, ...]:
    return tuple(words.split())


# Only fetch tools use these. The first that has text is the page.
PAGE_ONLY = _names("markdown rawmarkdown crawledcontent rawcontent pagecontent rawhtml cleanedhtml markdowncontent")
PAGE = (*PAGE_ONLY, *_names("content text body html textcontent pagetext fullcontent extractedcontent stdout"))
# These hold the result, or one more layer around it.
INNER = _names(
    "content structuredcontent contents results result output outputs data value response resource source kwargs "
    "pages page documents document returnvalue observation llmcontent"
)
FAILURE_LISTS = _names("failedresults failedurls failed failures errors statuses")
_URLS = _names("sourceurl url uri source link requestedurl id")
_STATUSES = _names("statuscode httpstatus httpstatuscode pagestatuscode status code")
_ERRORS = _names("error errormessage errorcode errortext exception")
_FAILED_WORDS = _names("error failed failure fail timeout denied blocked")
_PAGING = _names("nextoffset nextstartindex nextpage nextcursor hasmore totalpages")
_KNOWN = frozenset(
    PAGE
    + INNER
    + FAILURE_LISTS
    + _URLS
    + _STATUSES
    + _ERRORS
    + _PAGING
    + _names(
        "type role name toolcallid toolname artifact additionalkwargs responsemetadata lc meta metadata annotations "
        "citations iserror success ok title description summary finalurl redirectedurl contenttype mimetype mediatype "
        "headers length contentlength size bytes truncated istruncated warning message reason usage links images "
        "retrievedat fetchedat timestamp publishedtime publisheddate author favicon responsetime requestid elapsed "
        "durationms resulttype blob format language encoding cached stderr exitcode returncode outcome interrupted "
        "cachecontrol"
    )
)


def is_known(key: str) -> bool:
    """Whether envelopes have a field of this name."""
    return _plain(key) in _KNOWN


@lru_cache(maxsize=4096)
def _plain(key: str) -> str:
    return re.sub("[^a-z]", "", key.lower())


class Fields:
    """One object in a result. Its `metadata` counts as part of it."""

    def __init__(self, value: Json) -> None:
        self.own = {_plain(key): item for key, item in value.items()}
        self._value = value
        metadata = self.own.get("metadata")
        described = {_plain(key): item for key, item in metadata.items()} if isinstance(metadata, dict) else {}
        self.set = {key: item for key, item in (*described.items(), *self.own.items()) if item is not None}

    @property
    def known_share(self) -> float:
        """How much of the object is in the words of envelopes. An API's reply has words of its own."""
        names = [name for name, item in self.own.items() if item is not None] or [*self.own]
        return sum(name in _KNOWN for name in names) / max(1, len(names))

    def keys(self, *names: str) -> list[str]:
        """These fields as the object spells them."""
        return [key for key in self._value if _plain(key) in names]

    def text(self, *names: str) -> str | None:
        """The first of these fields that holds some text."""
        return next((item for name in names if isinstance(item := self.set.get(name), str) and item), None)

    @property
    def url(self) -> str | None:
        """The URL that the object names."""
        urls = (self.text(name) or "" for name in _URLS)
        return next((url for url in urls if url.startswith(("http://", "https://"))), None)

    @property
    def status(self) -> int | None:
        """The HTTP status that the object gives."""
        codes = (self.set.get(name) for name in _STATUSES)
        return next((code for code in codes if type(code) is int and code in _HTTP_CODES), None)

    @property
    def is_flagged(self) -> bool:
        """Whether a flag says that the fetch failed. It comes without a reason."""
        kind, status = str(self.set.get("type")), str(self.set.get("status")).lower()
        said_so = self.set.get("iserror") is True or self.set.get("success") is False or self.set.get("ok") is False
        return said_so or status in _FAILED_WORDS or kind.startswith("error") or kind.endswith("_error")

    @property
    def error(self) -> str | None:
        """The reason that the object gives for a failure."""
        reason = next((item for name in _ERRORS if (item := self.set.get(name))), None)
        if reason is None and self.is_flagged:
            reason = self.text("message", "reason")
        return None if reason is None else as_text(reason)[:_ERROR_CHARS]

    @property
    def outcome(self) -> str | None:
        """The word for how a fetch went, if that and the URL are all that the object says."""
        status = self.own.get("status")
        is_all = all(name in (*_URLS, "status", "type") for name, item in self.own.items() if item is not None)
        return status.lower() if is_all and isinstance(status, str) else None

    @property
    def is_paged(self) -> bool:
        """Whether the object says that more of the page can be asked for."""
        return any(self.set.get(name) for name in _PAGING)

    @property
    def is_cut(self) -> bool:
        """Whether the object says that its text was cut, with no way to read on."""
        return not self.is_paged and any(self.set.get(name) is True for name in ("truncated", "istruncated"))

    @property
    def page_field(self) -> str | None:
        """The name of the field that holds the page's text."""
        texts = [name for name in PAGE if isinstance(self.own.get(name), str)]
        return next((name for name in texts if self.own[name].strip()), texts[0] if texts else None)


def page_of_object(fields: Fields, fetch: Fetch) -> Fetch | None:
    """The page that an object describes, or None if the object is an API's own reply."""
    is_asked = bool(asked_for(fetch, fields.url))
    name = fields.page_field or (_longest_text(fields) if is_asked and may_wrap(fetch) else None)
    if not (_holds_a_page(fields, name, fetch, is_asked) if name else _lacks_its_page(fields, fetch, is_asked)):
        return None
    error = fields.error or ("failed" if fields.is_flagged else None)
    body: str | None = fields.own[name] if name else None if error else ""
    warned = _JINA_STATUS.search(fields.text("warning") or "")
    final_url = fields.text("finalurl", "redirectedurl", "url")
    page = replace(
        under(at_url(fetch, fields.url), *fields.keys(name or "", *filter(fields.text, PAGE))),
        headers=fetch.headers or challenge_lines(header_map(fields.set.get("headers"))),
        body=body,
        error=fetch.error or error,
        envelope=OBJECT_NAMES.get(name or "", "jina_json" if "usage" in fields.own else "tool_result"),
        # A whole document has a title of its own.
        envelope_title=None if _DOCUMENT.match(body or "") else fields.text("title"),
        envelope_status=int(warned[1]) if warned else fields.status,
        envelope_warning=ToolWarning.in_text(fields.text("warning") or ""),
        final_url=fetch.final_url or (final_url if final_url != fields.url else None),
        content_type=None if name in PAGE_ONLY else _media_type(fields),
        content_length=None,
        logged_cut=fetch.logged_cut or ("truncated: true" if fields.is_cut else None),
        paged=fetch.paged or fields.is_paged,
        tool_cap=cap if (cap := OBJECT_CAPS.get(name or "")) == len(body or "") else None,
    )
    return open_text_envelopes(page)


def _holds_a_page(fields: Fields, name: str, fetch: Fetch, is_asked: bool) -> bool:
    share = fields.known_share
    if name in PAGE_ONLY or _DOCUMENT.match(fields.own[name]):
        return is_asked or share >= _MOSTLY_KNOWN
    if not may_wrap(fetch):
        return share == 1 and (is_asked or bool(fields.url and fields.status and not fetch.url))
    if is_asked:
        return share >= _MOSTLY_KNOWN or len(fields.own) <= _FEW_FIELDS
    if fields.status or (fields.url and (crawls(fetch) or fetch.also_asked or not fetch.url)):
        return share >= _MOSTLY_KNOWN
    # Records of an API have an id, and those of a list of links a URL of their own.
    return share == 1 and "id" not in fields.own and not fields.url


def _lacks_its_page(fields: Fields, fetch: Fetch, is_asked: bool) -> bool:
    """Whether an object names the page, and has a failure or a null where the text would be."""
    failed = fields.error or fields.is_flagged or (fields.status or 0) >= HTTPStatus.BAD_REQUEST
    texts = [fields.own[name] for name in PAGE if name in fields.own]
    is_null = bool(texts) and not any(texts)
    return is_asked and may_wrap(fetch) and fields.known_share >= _MOSTLY_KNOWN and bool(failed or is_null)


def _longest_text(fields: Fields) -> str | None:
    sizes = {name: len(item) for name, item in fields.own.items() if isinstance(item, str) and item != fields.url}
    name = max(sizes, key=sizes.__getitem__, default=None)
    is_page = name and (sizes[name] >= _LONG_TEXT_CHARS or name in ("result", "output", "data", "response"))
    return name if is_page and len(fields.own) <= _FEW_FIELDS else None


def _media_type(fields: Fields) -> str | None:
    """The content type that an object states, if it is an asset's.

    A tool that converts the page still reports what the server sent, so only an asset's type says anything.
    """
    stated = (fields.text("contenttype", "mimetype") or "").lower()
    return stated if stated.startswith(("image/", "audio/", "video/", "font/")) else None

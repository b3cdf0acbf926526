"""What the fields of a tool's result mean, whichever tool wrote them. Names are compared as lower-case letters."""

import re
from functools import lru_cache
from http import HTTPStatus

from fetchaudit.model.loose_json import Json, as_text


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
_HTTP_CODES = range(HTTPStatus.CONTINUE, 600)
_ERROR_CHARS = 1000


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
        return next((item for name in names if isinstance(item := self.set.get(name), str) and item), None)

    @property
    def url(self) -> str | None:
        urls = (self.text(name) or "" for name in _URLS)
        return next((url for url in urls if url.startswith(("http://", "https://"))), None)

    @property
    def status(self) -> int | None:
        codes = (self.set.get(name) for name in _STATUSES)
        return next((code for code in codes if type(code) is int and code in _HTTP_CODES), None)

    @property
    def is_flagged(self) -> bool:
        """By a flag, which comes without a reason."""
        kind, status = str(self.set.get("type")), str(self.set.get("status")).lower()
        said_so = self.set.get("iserror") is True or self.set.get("success") is False or self.set.get("ok") is False
        return said_so or status in _FAILED_WORDS or kind.startswith("error") or kind.endswith("_error")

    @property
    def error(self) -> str | None:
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
        return any(self.set.get(name) for name in _PAGING)

    @property
    def is_cut(self) -> bool:
        return not self.is_paged and any(self.set.get(name) is True for name in ("truncated", "istruncated"))

    @property
    def page_field(self) -> str | None:
        texts = [name for name in PAGE if isinstance(self.own.get(name), str)]
        return next((name for name in texts if self.own[name].strip()), texts[0] if texts else None)

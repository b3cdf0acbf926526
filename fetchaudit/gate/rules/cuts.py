"""Bodies that stop before their end."""

import re
from http import HTTPStatus

from w3lib.encoding import http_content_type_encoding

from fetchaudit.gate.batch import Batch, Case
from fetchaudit.gate.columns import Mask
from fetchaudit.gate.rules.base import EXAMPLE_URL, quoted, rule
from fetchaudit.model.enums import ContentKind, Verdict
from fetchaudit.model.records import Fetch
from fetchaudit.model.secrets import masked

_CUT_NOTICE = re.compile(
    r"(?i)\.\.\._This content has been truncated to stay below \d+ characters_\.\.\."
    r"|\n[ \t]*(?:\.\.\. ?)?\[\d+ (?:lines|characters|chars) truncated\](?: ?\.\.\.)?[ \t]*\n"
    r"|[\[(<](?:\.\.\. ?)?(?:(?:content|output|text|page|response|result)s? (?:was |has been )?)?truncated"
    r"(?:[ ,:.][^\n\])>]{0,200})?[\])>][.\s]*\Z"
)
_CUT_WORD = re.compile("runcated|RUNCATED")
_NOTICE_CHARS = 250
_END_CHARS, _QUOTE_CHARS = 300, 40
# Line ends and charsets make sizes differ a little.
_WHOLE_SHARE, _LEAST_MISSING_BYTES = 0.9, 200

_TEXT = "Close both valves and let the housing cool. Remove the four cover bolts, lift out the impeller and"
_CSV = "port,height\nLeith,5.1\n"


def _may_be_cut(batch: Batch) -> Mask:
    """Where the whole page was asked for. A part ends where it should."""
    is_part: Mask = batch.flag.is_retrieved | batch.flag.pageable | (batch.status == HTTPStatus.PARTIAL_CONTENT.value)
    return batch.is_whole & ~is_part


def _end(case: Case) -> str:
    return f'"…{masked(case.document.source[-_END_CHARS:])[-_QUOTE_CHARS:]}"'


@rule(
    Verdict.TRUNCATED,
    hit=f"<html><div><p>{_TEXT}",
    near_miss=f"<html><p>{_TEXT} rinse it.",
    where=lambda batch: batch.flag.cut & _may_be_cut(batch),
)
def cut_markup(case: Case) -> str | None:
    """HTML, XML or JSON that stops in the middle."""
    return f"{case.document.cut}: {_end(case)}"


@rule(
    Verdict.TRUNCATED,
    hit=f"{_TEXT}... [content truncated]",
    near_miss=f"{_TEXT} the truncated cone.",
    where=lambda batch: batch.is_text & _may_be_cut(batch),
)
def cut_notice(case: Case) -> str | None:
    """A tool's notice that it cut the text, with no way to page on."""
    source = case.document.source
    if "runcated" not in source and "RUNCATED" not in source:
        return None
    for word in _CUT_WORD.finditer(source):
        found = _CUT_NOTICE.search(source, max(0, word.start() - _NOTICE_CHARS), word.end() + 2 * _NOTICE_CHARS)
        if found and found.end() < word.end() + 2 * _NOTICE_CHARS:
            return f"the text has {quoted(found[0])}"
    return None


@rule(
    Verdict.TRUNCATED,
    hit=Fetch(EXAMPLE_URL, _TEXT, tool_cap=len(_TEXT)),
    near_miss=_TEXT,
    where=lambda batch: batch.flag.tool_cap,
)
def tool_cap(case: Case) -> str | None:
    """Exactly as long as the limit at which the tool cuts without notice."""
    return f"stops at the tool's limit of {case.fetch.tool_cap} characters: {_end(case)}"


@rule(
    Verdict.TRUNCATED,
    hit=Fetch(EXAMPLE_URL, _TEXT, logged_cut="length"),
    near_miss=Fetch(EXAMPLE_URL, f"<html><p>{_TEXT} rinse it.</p></html>", logged_cut="length"),
    where=lambda batch: batch.flag.logged_cut & ~batch.flag.closed,
)
def logged_cut(case: Case) -> str | None:
    """The log says that the transfer was cut, and the body does not look whole."""
    return f"the log says that it was cut ({case.fetch.logged_cut})"


@rule(
    Verdict.TRUNCATED,
    hit=Fetch(EXAMPLE_URL, _CSV * 20, content_type="text/csv", content_length=40 * len(_CSV)),
    near_miss=Fetch(EXAMPLE_URL, _CSV * 20, content_type="text/csv; charset=utf-16", content_length=40 * len(_CSV)),
    where=lambda batch: batch.flag.content_length & batch.is_whole & ~(batch.flag.closed | batch.flag.is_retrieved),
)
def short_of_length(case: Case) -> str | None:
    """Far fewer bytes than `content_length`, in a body logged as it was sent."""
    fetch, document = case.fetch, case.document
    if not fetch.content_length or not fetch.body or fetch.pageable:
        return None
    # The header counts the bytes sent, so it says nothing of extracted text.
    is_plain = document.kind == ContentKind.TEXT and (fetch.content_type or "").startswith(("text/plain", "text/csv"))
    if not (is_plain or (document.kind == ContentKind.HTML and "<html" in document.source[:1000].lower())):
        return None
    size = _bytes_sent(fetch.body, fetch.content_type or "")
    is_short = size < _WHOLE_SHARE * fetch.content_length and fetch.content_length - size > _LEAST_MISSING_BYTES
    return f"{size} bytes of the {fetch.content_length} that were announced" if is_short else None


def _bytes_sent(body: str, content_type: str) -> int:
    return len(body.encode(http_content_type_encoding(content_type) or "utf-8", "replace"))


RULES = (cut_markup, cut_notice, tool_cap, logged_cut, short_of_length)

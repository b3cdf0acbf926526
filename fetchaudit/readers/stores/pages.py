"""Saved pages: HTML, Markdown with or without front matter, plain text, and mirrors."""

import re
from contextlib import suppress

from fetchaudit.model.records import REPORT_SIGNATURE
from fetchaudit.readers.dialects.crawls.fields import is_web_url
from fetchaudit.readers.dialects.crawls.names import FIELDS
from fetchaudit.readers.dialects.crawls.paths import plain
from fetchaudit.readers.http import split_message
from fetchaudit.readers.reader import Opened, Reader, Values, suffix_of
from fetchaudit.readers.responses import Response
from fetchaudit.readers.shards import STDIN
from fetchaudit.readers.stores.page_folders import HTML_SUFFIXES, MARKDOWN_SUFFIXES, TEXT_SUFFIXES, url_of

_HTML_START = re.compile(rb"(?is)(?:<\?xml[^>]*>\s*|<!--.{0,500}?-->\s*){0,3}<(?:!doctype html|html)|HTTP/[\d.]+ \d{3}")
_FRAGMENT = re.compile(rb"(?i)<(?:[a-z][a-z0-9]*[\s/>]|!)(?<!<svg )(?<!<svg>)")
_SCRIPT_SUFFIXES = ("php", "asp", "aspx", "jsp", "cfm", "cgi", "do", "action", "pl")
_ASSET_SUFFIXES = ("svg", "rss", "atom", "xsl", "vue")
# YAML between ---, or TOML between +++.
_FRONT_MATTER = re.compile(rb"(?s)(?:\xef\xbb\xbf)?(---|\+\+\+)[ \r]*\n(.*?)\n\1[ \r]*(?:\n|\Z)")
_PAIR = re.compile(r"""(?m)^([\w -]+?) *[:=] *(?:[>|]-?\s+)?["']?(.*?)["']?\s*$""")
_OWN_REPORT = re.compile(rb"fetchaudit  [\d,]+ fetch")
_URL_NAMES = (*FIELDS["url"], "canonical_url", "canonical")


def _claims(opened: Opened) -> bool:
    if opened.shard.source.name == STDIN:
        return False
    if opened.suffix in HTML_SUFFIXES or _suffix(opened) in HTML_SUFFIXES:
        return REPORT_SIGNATURE not in opened.head
    if opened.suffix in TEXT_SUFFIXES and is_web_url(_named(_front_matter(opened.head)[0], _URL_NAMES)[0]):
        return True
    # Text that opens with a link, as in [](/), would pass for a JSON array.
    if _claims_text(opened) and re.match(rb"\[(?!\s*\{)", opened.start):
        return True
    # A mirror keeps the URL's own suffix, if any. Elsewhere HTML under such a name is a template, or a failed download.
    if opened.shard.source.is_page and _suffix(opened) not in TEXT_SUFFIXES and _FRAGMENT.match(opened.start):
        return _suffix(opened) not in _ASSET_SUFFIXES
    return (opened.shard.source.is_page or not opened.suffix) and bool(_HTML_START.match(opened.start))


def _claims_text(opened: Opened) -> bool:
    is_blank_page = not opened.start and _suffix(opened) in ("", *_SCRIPT_SUFFIXES)
    return (
        opened.shard.source.is_page
        and not _OWN_REPORT.match(opened.start)
        and (is_blank_page or _suffix(opened) in TEXT_SUFFIXES)
    )


def _suffix(opened: Opened) -> str:
    return suffix_of(opened.shard.source.name.partition("?")[0])


def _read(opened: Opened) -> Values:
    source, content = opened.shard.source, opened.whole()
    url, dated_part = url_of(source)
    facts, content = _front_matter(content)
    # As saved by `curl -i` or `wget --save-headers`.
    status, headers, content, cut = split_message(content)
    said_url, said_status = _named(facts, _URL_NAMES)[0], _named(facts, FIELDS["status"])[0] or ""
    is_markdown, is_text = _suffix(opened) in MARKDOWN_SUFFIXES, _suffix(opened) in TEXT_SUFFIXES
    body: bytes | str = content
    # A script that saves text writes UTF-8, whatever charset the page still declares.
    with suppress(UnicodeDecodeError):
        body = content if status or content.startswith(b"%PDF-") else content.decode("utf-8-sig")
    page = Response(
        store="Markdown" if is_markdown else "text" if is_text else "HTML",
        url=said_url if said_url and is_web_url(said_url) else url,
        body=body,
        status=int(said_status) if said_status.isdecimal() else status,
        headers=headers,
        cut=cut,
        body_field="markdown" if is_markdown else "text" if is_text and not _HTML_START.match(opened.start) else None,
        time=_named(facts, FIELDS["ts"]),
        rough_time=(source.modified, "the file's time"),
        dated_path=dated_part,
    )
    yield 1, page


def _front_matter(content: bytes) -> tuple[dict[str, str], bytes]:
    found = _FRONT_MATTER.match(content[: 1 << 16])
    facts = dict(_PAIR.findall(found[2].decode(errors="replace"))) if found else {}
    return facts, content[found.end() :] if found and facts else content


def _named(facts: dict[str, str], names: tuple[str, ...]) -> tuple[str | None, str]:
    """The value under the first of the names, and that name as the file spells it."""
    keys = {plain(key): key for key, value in facts.items() if value}
    key = next((keys[plain(name)] for name in names if plain(name) in keys), "") if keys else ""
    return facts.get(key), key


READER = Reader("saved pages", _claims, _read)
# Asked last, since a log may be named .txt too.
TEXT_READER = Reader("saved pages", _claims_text, _read)

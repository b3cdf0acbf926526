"""Saved pages: which files they are, what their URLs are, and how HTML, Markdown, text and mirrors are read."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress

from msgspec.structs import replace

from fetchaudit.model.records import REPORT_SIGNATURE
from fetchaudit.model.urls import is_web_url
from fetchaudit.readers.base import Opened, Reader, Values, suffix_of
from fetchaudit.readers.crawls.layouts import FIELDS, plain_name
from fetchaudit.readers.http import Response, split_message
from fetchaudit.readers.shards import STDIN, Source
from fetchaudit.readers.times import dates_in, without_dates

_HTML_SUFFIXES = ("html", "htm", "xhtml", "shtml")
_MARKDOWN_SUFFIXES = ("md", "markdown", "mdx")
_TEXT_SUFFIXES = (*_MARKDOWN_SUFFIXES, "txt", "text")
_LOG_SUFFIXES = ("jsonl", "ndjson", "jl", "json", "har", "csv", "tsv", "parquet", "warc", "wet", "log", "out", "xml")
_DATABASE_SUFFIXES = ("db", "sqlite", "sqlite3")
# The whole stem, perhaps with a language, a licence's name or the purpose of a list of packages.
_PROJECT_FILE = re.compile(
    r"(?:(?i:readme|requirements)|LICEN[CS]E(?:-[A-Z0-9-]+)?|CHANGELOG|NOTICE|CONTRIBUTING|NOTES|TODO)"
    r"(?:[-_][a-zA-Z]{2}(?:[-_][A-Z]{2})?)?\."
    r"|requirements[-_](?:[a-z0-9.]+|(?:dev|test|doc|prod|ci|py\d)[\w.-]*)\.txt$"
)
# Folders that hold dated posts, and those that hold dated copies of the same pages.
_POSTS = re.compile(
    r"(?i)(?<![a-z])(?:blog|post|news|article|journal|event|release|episode|issue|note|press|stor(?:y|ie))s?$"
)
_COPIES = re.compile(r"(?i)(?<![a-z])(?:dump|snapshot|crawl|scrape|run|backup|capture|cop(?:y|ie)|nightly|night)s?$")
_INDEX = re.compile(r"(?i)/index\.\w+")
# Beside logs or HTML, fewer text files than this are somebody's notes.
_FEWEST_TEXT_PAGES = 3
# wget and HTTrack name a folder after the host. On Windows, wget writes + before a port.
_HOST = re.compile(
    r"(?:(?:[a-z0-9-]+\.)+(?!(?:bak|old|tmp|new|orig|copy|html?|json|files|zip|wacz|tar|t?gz|t?xz|t?bz2?|t?zstd?|lz4)$)[a-z]{2,}|localhost|\d+(?:\.\d+){3})"
    r"(?:[:+]\d+)?"
)
# The host of the pages whose own is not known.
_NO_HOST = "file://saved-pages/"

_HTML_START = re.compile(rb"(?is)(?:<\?xml[^>]*>\s*|<!--.{0,500}?-->\s*){0,3}<(?:!doctype html|html)|HTTP/[\d.]+ \d{3}")
_FRAGMENT = re.compile(rb"(?i)<(?:[a-z][a-z0-9]*[\s/>]|!)(?<!<svg )(?<!<svg>)")
_SCRIPT_SUFFIXES = ("php", "asp", "aspx", "jsp", "cfm", "cgi", "do", "action", "pl")
_ASSET_SUFFIXES = ("svg", "rss", "atom", "xsl", "vue")
# YAML between ---, or TOML between +++.
_FRONT_MATTER = re.compile(rb"(?s)(?:\xef\xbb\xbf)?(---|\+\+\+)[ \r]*\n(.*?)\n\1[ \r]*(?:\n|\Z)")
_PAIR = re.compile(r"""(?m)^([\w -]+?) *[:=] *(?:[>|]-?\s+)?["']?(.*?)["']?\s*$""")
_OWN_REPORT = re.compile(rb"fetchaudit  [\d,]+ fetch")
_URL_NAMES = (*FIELDS["url"], "canonical_url", "canonical")


def with_pages_identified(by_folder: Mapping[str, list[Source]]) -> Iterator[Source]:
    """The sources under each scanned folder, each with its `root`, and with `is_page` where it may be one."""
    pages = {folder: _pages(folder, sources) for folder, sources in by_folder.items()}
    # As with `scan sites/*`, where each site has an index.html.
    local = [folder for folder, paths in pages.items() if paths and folder.startswith("/")]
    common = posixpath.commonpath(local).rstrip("/") if local else ""
    for folder, sources in by_folder.items():
        top = common if folder.startswith("/") else folder
        for source in sources:
            is_page = source.path in pages[folder]
            root = top if is_page else folder
            # A link may lead out of the folder.
            root = root if source.path.startswith(f"{root}/") else source.path.rpartition("/")[0]
            yield replace(source, root=root, is_page=is_page)


def _pages(folder: str, sources: list[Source]) -> set[str]:
    pages: set[str] = set()
    texts: list[tuple[str, str]] = []
    others: Counter[str] = Counter()
    for source in (source for source in sources if source.is_stored and not source.is_folder):
        parent, _, name = source.path.rpartition("/")
        suffix = suffix_of(name.partition("?")[0])
        if suffix in _LOG_SUFFIXES or suffix in _DATABASE_SUFFIXES:
            others[parent] += 1
        elif suffix in _HTML_SUFFIXES:
            others[parent] += 1
            pages.add(source.path)
        elif suffix in _TEXT_SUFFIXES:
            texts += [] if _PROJECT_FILE.match(name) else [(parent, source.path)]
        elif _mirrored(folder, source.path[len(folder) + 1 :]):
            pages.add(source.path)
    counts = Counter(parent for parent, _ in texts)
    beside = {parent for parent, count in counts.items() if count < max(_FEWEST_TEXT_PAGES, others[parent])}
    return pages | {path for parent, path in texts if not others or parent not in beside}


def _url_of(source: Source) -> tuple[str, str]:
    """A saved page's URL, and the part of its path that may tell when it was saved."""
    path = source.path
    below = path[len(source.root) + 1 :] if source.is_page else path.lstrip("/")
    if source.is_page and (mirrored := _mirrored(source.root, below)):
        url = re.sub(r"(?<=/)index\.html(?=\?|$)", "", mirrored.replace("#", "%23"))
        host, _, rest = url.partition("/")
        return f"https://{host.replace('+', ':')}/{rest}", path.removesuffix(mirrored)
    own = next((below[found.start() :] for found in dates_in(below) if _names_the_page(found, source.root)), "")
    before = below.removesuffix(own)
    # A fragment is no part of a page's name, so each night's copy is the same page.
    page = (without_dates(before) + "/" * before.endswith("/") if dates_in(before) else before).lstrip("/") + own
    return _NO_HOST + page.replace("#", "%23") + f"#{below}" * (page != below), path.removesuffix(own)


def _names_the_page(date: re.Match[str], root: str) -> bool:
    """Whether a date in a path is that of a post, and not that of a night's copy."""
    before, after = date.string[: date.start()], date.string[date.end() :]
    folder = (before.rstrip("/") or root).rpartition("/")[2]
    if before[-1:] not in ("/", "") or _COPIES.search(folder):
        return False
    if _POSTS.search(folder) or "/" not in after:
        return True
    return bool(_INDEX.fullmatch(after)) and (bool(before) or "/" in date[0])


def _mirrored(folder: str, below: str) -> str | None:
    parts = [folder.rpartition("/")[2], *below.split("/")]
    return next(("/".join(parts[n:]) for n, part in enumerate(parts[:-1]) if _HOST.fullmatch(part)), None)


def _claims(opened: Opened) -> bool:
    if opened.shard.source.name == STDIN:
        return False
    if opened.suffix in _HTML_SUFFIXES or _suffix(opened) in _HTML_SUFFIXES:
        return REPORT_SIGNATURE not in opened.head
    if opened.suffix in _TEXT_SUFFIXES and is_web_url(_named(_front_matter(opened.head)[0], _URL_NAMES)[0]):
        return True
    # Text that opens with a link, as in [](/), would pass for a JSON array.
    if _claims_text(opened) and re.match(rb"\[(?!\s*\{)", opened.start):
        return True
    # A mirror keeps the URL's own suffix, if any. Elsewhere HTML under such a name is a template, or a failed download.
    if opened.shard.source.is_page and _suffix(opened) not in _TEXT_SUFFIXES and _FRAGMENT.match(opened.start):
        return _suffix(opened) not in _ASSET_SUFFIXES
    return (opened.shard.source.is_page or not opened.suffix) and bool(_HTML_START.match(opened.start))


def _claims_text(opened: Opened) -> bool:
    is_blank_page = not opened.start and _suffix(opened) in ("", *_SCRIPT_SUFFIXES)
    return (
        opened.shard.source.is_page
        and not _OWN_REPORT.match(opened.start)
        and (is_blank_page or _suffix(opened) in _TEXT_SUFFIXES)
    )


def _suffix(opened: Opened) -> str:
    return suffix_of(opened.shard.source.name.partition("?")[0])


def _read(opened: Opened) -> Values:
    source, content = opened.shard.source, opened.whole()
    url, dated_part = _url_of(source)
    facts, content = _front_matter(content)
    # As saved by `curl -i` or `wget --save-headers`.
    status, headers, content, cut = split_message(content)
    said_url, said_status = _named(facts, _URL_NAMES)[0], _named(facts, FIELDS["status"])[0] or ""
    is_markdown, is_text = _suffix(opened) in _MARKDOWN_SUFFIXES, _suffix(opened) in _TEXT_SUFFIXES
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
    keys = {plain_name(key): key for key, value in facts.items() if value}
    key = next((keys[plain_name(name)] for name in names if plain_name(name) in keys), "") if keys else ""
    return facts.get(key), key


READER = Reader("saved pages", _claims, _read)
# Asked last, since a log may be named .txt too.
TEXT_READER = Reader("saved pages", _claims_text, _read)

"""Which files are saved pages, and what their URLs are. This goes by names alone, so that a rescan opens no file."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from fetchaudit.readers.path_dates import dates_in, without_dates
from fetchaudit.readers.reader import suffix_of
from fetchaudit.readers.shards import Source

HTML_SUFFIXES = ("html", "htm", "xhtml", "shtml")
MARKDOWN_SUFFIXES = ("md", "markdown", "mdx")
TEXT_SUFFIXES = (*MARKDOWN_SUFFIXES, "txt", "text")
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


def with_pages_marked(by_folder: Mapping[str, list[Source]]) -> Iterator[Source]:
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
    for source in (source for source in sources if source.version and not source.is_folder):
        parent, _, name = source.path.rpartition("/")
        suffix = suffix_of(name.partition("?")[0])
        if suffix in _LOG_SUFFIXES or suffix in _DATABASE_SUFFIXES:
            others[parent] += 1
        elif suffix in HTML_SUFFIXES:
            others[parent] += 1
            pages.add(source.path)
        elif suffix in TEXT_SUFFIXES:
            texts += [] if _PROJECT_FILE.match(name) else [(parent, source.path)]
        elif _mirrored(folder, source.path[len(folder) + 1 :]):
            pages.add(source.path)
    counts = Counter(parent for parent, _ in texts)
    beside = {parent for parent, count in counts.items() if count < max(_FEWEST_TEXT_PAGES, others[parent])}
    return pages | {path for parent, path in texts if not others or parent not in beside}


def url_of(source: Source) -> tuple[str, str]:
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

"""Which files are saved pages, and what their URLs are. This goes by names alone, so that a rescan opens no file."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from fetchaudit.readers.path_dates import without_dates
from fetchaudit.readers.reader import suffix_of
from fetchaudit.readers.shards import FOLDER_END, Source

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
# With no name after it, the date is the page's name, as in a blog's archive.
_ARCHIVE_PAGE = re.compile(r"(?<![^/])20\d\d/[01]\d/[0-3]\d/(?i:index)\.\w+$")
# Beside logs or HTML, fewer text files than this are somebody's notes.
_FEWEST_TEXT_PAGES = 3
# wget and HTTrack name a folder after the host. On Windows, wget writes + before a port.
_HOST = re.compile(
    r"(?:(?:[a-z0-9-]+\.)+(?!(?:bak|old|tmp|new|orig|copy|html?|json|files)$)[a-z]{2,}|localhost|\d+(?:\.\d+){3})"
    r"(?:[:+]\d+)?"
)
# The host of the pages whose own is not known.
_NO_HOST = "file://saved-pages/"


def with_pages_marked(by_folder: Mapping[str, list[Source]]) -> Iterator[Source]:
    """The sources under each scanned folder, those that may be pages with `FOLDER_END` in their paths."""
    pages = {folder: _pages(folder, sources) for folder, sources in by_folder.items()}
    # As with `scan sites/*`, where each site has an index.html.
    local = [folder for folder, paths in pages.items() if paths and folder.startswith("/")]
    common = posixpath.commonpath(local).rstrip("/") if local else ""
    for folder, sources in by_folder.items():
        top = common if folder.startswith("/") else folder
        for source in sources:
            if source.path not in pages[folder]:
                yield source
            elif source.path.startswith(f"{top}/"):
                yield replace(source, path=top + FOLDER_END + source.path[len(top) + 1 :])
            else:
                # A link that leads out of the folder.
                yield replace(source, path=FOLDER_END.join(source.path.rsplit("/", 1)))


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


def url_of(path: str) -> tuple[str, str]:
    """The page's URL, and the part of its path that may tell when it was saved."""
    folder, mark, below = path.partition(FOLDER_END)
    below = below if mark else path.lstrip("/")
    if mark and (mirrored := _mirrored(folder, below)):
        url = re.sub(r"(?<=/)index\.html(?=\?|$)", "", mirrored.replace("#", "%23"))
        host, _, rest = url.partition("/")
        return f"https://{host.replace('+', ':')}/{rest}", f"{folder}/{below}".removesuffix(mirrored)
    # A fragment is no part of a page's name, so each night's copy is the same page.
    archived = found[0] if (found := _ARCHIVE_PAGE.search(below)) else ""
    page = "/".join(filter(None, (without_dates(below.removesuffix(archived)), archived)))
    return _NO_HOST + page.replace("#", "%23") + f"#{below}" * (page != below), path.removesuffix(archived)


def _mirrored(folder: str, below: str) -> str | None:
    parts = [folder.rpartition("/")[2], *below.split("/")]
    return next(("/".join(parts[n:]) for n, part in enumerate(parts[:-1]) if _HOST.fullmatch(part)), None)

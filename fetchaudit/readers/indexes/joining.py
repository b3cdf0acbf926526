"""Joins the chunks of one index into its pages, wherever they stand in it. They wait on the disk until all are read."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import compress, groupby, islice, pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from fetchaudit.extract import parse_bodies
from fetchaudit.gate import judge
from fetchaudit.model.config import Config
from fetchaudit.model.enums import UNUSABLE
from fetchaudit.model.records import INDEX_TOOL, Chunk, Fetch, RoughTime
from fetchaudit.model.text import digest, whole_characters

# Chunks of one page are written within this many microseconds of each other.
_ONE_LOAD = 600 * 10**6
_LEAST_OVERLAP, _MOST_OVERLAP = 16, 2000
# A page with more is judged in parts, which bounds the memory for one.
_MOST_CHUNKS = 20_000
_CHUNKS_OF_A_NOTICE, _TITLES_OF_NOTICE_AND_PAGE = 2, 2
_ROWS_AT_ONCE = 1000
_ANY_URL = "https://index.example/page"


class _Entry(NamedTuple):
    # Its place among all the chunks of the index.
    number: int
    chunk: Chunk
    text: str | None
    record_id: str | None
    ts: int | None
    # The `span` and `is_from_path` of a rough time.
    roughness: tuple[int, bool] | None
    status: int | None
    absence: str | None


Version = list[_Entry]
_DECODER = msgspec.msgpack.Decoder(_Entry)


class Joiner:
    """Takes fetches of one chunk each, and gives a fetch for each version of each page."""

    def __init__(self) -> None:
        # With no name, this is a temporary file that only this process can open.
        self._spool = sqlite3.connect("", check_same_thread=False)
        self._spool.execute("CREATE TABLE chunks (page, url, digest, entry)")
        self._waiting: list[tuple[str, str, str | None, bytes]] = []
        self._count = self._same_page_as_previous = 0
        self._last_page = ""

    def add(self, fetch: Fetch) -> None:
        """Take the next chunk of the index."""
        text = fetch.body and whole_characters(fetch.body)
        chunk = replace(fetch.chunks[0], location=fetch.location, digest=None if text is None else digest(text))
        roughness = (fetch.ts.span, fetch.ts.is_from_path) if isinstance(fetch.ts, RoughTime) else None
        time, url = None if fetch.ts is None else int(fetch.ts), whole_characters(fetch.url)
        for name in ("chunk_id", "document", "title"):
            setattr(chunk, name, (value := getattr(chunk, name)) and whole_characters(value))
        entry = _Entry(
            self._count, chunk, text, fetch.record_id and chunk.chunk_id, time, roughness, fetch.status, fetch.absence
        )
        page = f"{chunk.collection} {url}"
        self._count += 1
        self._same_page_as_previous += page == self._last_page
        self._last_page = page
        self._waiting.append((page, url, chunk.digest, msgspec.msgpack.encode(entry)))
        if len(self._waiting) >= _ROWS_AT_ONCE:
            self._flush()

    def pages(self) -> Iterator[Fetch]:
        """Yield the pages. A store that was filled several times may hold several versions of one."""
        self._flush()
        with closing(self._spool) as spool:
            spool.execute("CREATE INDEX by_page ON chunks (page)")
            counts = (
                "SELECT count(*), total(texts) FROM (SELECT count(DISTINCT digest) texts FROM chunks GROUP BY page)"
            )
            urls, texts = spool.execute(counts).fetchone()
            # Where a page's chunks seldom follow each other, their order in the store means nothing.
            is_in_order = 2 * self._same_page_as_previous >= texts - 2 * urls
            for pages in self._some_pages_at_a_time():
                versions = [_versions(entries, is_in_order=is_in_order) for _, entries in pages]
                for (url, _), own in zip(pages, versions if is_in_order else _with_walls_apart(versions), strict=True):
                    yield from _pages(url, own)

    def _some_pages_at_a_time(self) -> Iterator[list[tuple[str, Version]]]:
        pages, chunks = [], 0
        stored = self._spool.execute("SELECT page, url, entry FROM chunks ORDER BY page, rowid")
        for (_, url), rows in groupby(stored, itemgetter(0, 1)):
            while entries := [_DECODER.decode(row[2]) for row in islice(rows, _MOST_CHUNKS)]:
                pages.append((url, entries))
                if (chunks := chunks + len(entries)) >= _ROWS_AT_ONCE:
                    yield pages
                    pages, chunks = [], 0
        yield pages

    def _flush(self) -> None:
        self._spool.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?)", self._waiting)
        self._waiting.clear()


def _versions(entries: Version, *, is_in_order: bool) -> list[Version]:
    """Tell apart the times that one URL was put into the store, each with its chunks in the order of the page."""
    if len(entries) == 1 or all(entry.text is None for entry in entries):
        return [entries]
    loads: dict[object, Version] = defaultdict(list)
    pauses, last = 0, None
    # Some pipelines give each chunk or section a document's id of its own. Loads are documents that overlap.
    places = {entry.chunk.document if entry.chunk.order is None else entry.chunk.order for entry in entries}
    has_documents = len(places) < len(entries) or len(entries) <= _CHUNKS_OF_A_NOTICE
    for entry in sorted(entries, key=lambda entry: entry.ts or 0):
        pauses += last is not None and (entry.ts or 0) - last > _ONE_LOAD
        loads[pauses, entry.status, has_documents and entry.chunk.document].append(entry)
        last = entry.ts or 0
    versions = []
    for load in (sorted(load, key=attrgetter("number")) for load in loads.values()):
        has_orders = all(entry.chunk.order is not None for entry in load)
        versions += _by_order(load, is_in_order) if has_orders else _by_arrival(load) if is_in_order else [load]
    return sorted(versions, key=lambda version: version[0].number)


def _by_order(load: Version, is_in_order: bool) -> list[Version]:
    """Split chunks that say where in the page they stand. No version has two texts at one place."""
    first = min(entry.chunk.order or 0 for entry in load)
    restarts = [
        now.chunk.order for before, now in pairwise(load) if (now.chunk.order or 0) <= (before.chunk.order or 0)
    ]
    if is_in_order and load[0].chunk.order == first and all(order == first for order in restarts):
        return _split(load, [entry.chunk.order == first for entry in load])
    # The text that goes with the rest of the page has its title, and is seldom the shorter.
    title = max(load, key=lambda entry: entry.chunk.order or 0).chunk.title
    load = sorted(load, key=lambda one: (one.chunk.order, one.chunk.title != title, -len(one.text or "")))
    versions: dict[int, Version] = defaultdict(list)
    for _, at_one_place in groupby(load, lambda entry: entry.chunk.order):
        texts: dict[str | None, int] = {}
        for entry in at_one_place:
            versions[texts.setdefault(entry.chunk.digest, len(texts))].append(entry)
    return [*versions.values()]


def _by_arrival(load: Version) -> list[Version]:
    """Split chunks where other pages came between them, where the page begins again, or where a notice's title ends."""
    titles = [[*alike] for _, alike in groupby(load, lambda entry: entry.chunk.title)]
    has_a_notice = len(titles) == _TITLES_OF_NOTICE_AND_PAGE and min(map(len, titles)) <= _CHUNKS_OF_A_NOTICE
    starts, opening = [True], load[0].chunk.digest
    for before, now in pairwise(load):
        is_retitled = has_a_notice and now.chunk.title != before.chunk.title
        starts.append(now.number != before.number + 1 or now.chunk.digest == opening or is_retitled)
        opening = now.chunk.digest if starts[-1] else opening
    return _split(load, starts)


def _with_walls_apart(pages: list[list[Version]]) -> list[list[Version]]:
    """Where a store has no order, only its text shows that a chunk is a wall which was loaded beside the real page."""
    unordered = [one for versions in pages for one in versions if len(one) > 1 and one[0].chunk.order is None]
    entries = [entry for version in unordered for entry in version]
    found = _are_unusable([Fetch(_ANY_URL, entry.text, pageable=True, is_retrieved=True) for entry in entries])
    walls = {entry.number for entry in compress(entries, found)}
    mixed = [version for version in unordered if any(entry.number in walls for entry in version)]
    is_garbage = _are_unusable([Fetch(_ANY_URL, _joined(version), pageable=True) for version in mixed])
    walls -= {entry.number for version in compress(mixed, is_garbage) for entry in version}
    return [
        [
            part
            for version in versions
            for is_a_wall in (True, False)
            if (part := [entry for entry in version if (entry.number in walls) == is_a_wall])
        ]
        for versions in pages
    ]


def _are_unusable(fetches: list[Fetch]) -> list[bool]:
    config = Config()
    profiles = config.profiles((one.url, "") for one in fetches)
    return [one.verdict in UNUSABLE for one in judge(fetches, parse_bodies(fetches, config), profiles)]


def _split(load: Version, starts: list[bool]) -> list[Version]:
    places = [place for place, is_a_start in enumerate(starts) if is_a_start]
    return [load[start:stop] for start, stop in pairwise([*places, len(load)])]


def _pages(url: str, versions: list[Version]) -> Iterator[Fetch]:
    """A fetch for each version. Those with the same text and time are one, which has the chunks of them all."""
    alike: dict[tuple[str | None, int | None], Version] = defaultdict(list)
    keys = [(_joined(version), version[0].ts) for version in versions]
    # A splitter may leave a blank chunk beside a page. That is no version of it, and is never retrieved.
    with_text = [key for key in keys if (key[0] or "").strip()]
    for key, version in zip(keys, versions, strict=True):
        alike[key if (key[0] or "").strip() or not with_text else with_text[-1]].extend(version)
    for (text, _), entries in alike.items():
        first = min(entries, key=attrgetter("number"))
        page = Fetch(url, text, first.status, first.chunk.location, first.ts, tool=INDEX_TOOL, absence=first.absence)
        if first.ts is not None and first.roughness:
            page.ts = RoughTime(first.ts, *first.roughness)
        page.record_id = first.record_id if len(entries) == 1 else None
        # A splitter ends a text wherever it likes.
        page.chunks, page.pageable = tuple(entry.chunk for entry in entries), True
        yield page


def _joined(version: Version) -> str | None:
    """The text of a page: each of its chunks once, without what it repeats of the one before."""
    texts = [*dict.fromkeys(entry.text for entry in version if entry.text is not None)]
    return "".join([texts[0], *map(_after, texts, texts[1:])]) if texts else None


def _after(before: str, text: str) -> str:
    tail, start = before[-_MOST_OVERLAP:], -1
    while len(text) >= _LEAST_OVERLAP and (start := tail.find(text[:_LEAST_OVERLAP], start + 1)) >= 0:
        if text.startswith(tail[start:]):
            return text[len(tail) - start :]
    return f"\n{text}"

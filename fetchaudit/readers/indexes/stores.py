"""The chunks in Chroma, LangChain's FAISS store, local Qdrant and LlamaIndex, read with none of their libraries."""

import re
from collections.abc import Iterator
from contextlib import suppress

from fetchaudit.model.chunks import chunk_facts
from fetchaudit.model.loose_json import Json, as_id, dig, unstring
from fetchaudit.model.records import MAX_BYTES, MAX_URL_CHARS, Chunk, Fetch, Location
from fetchaudit.readers.base import Opened, Reader, Values
from fetchaudit.readers.files.json_documents import Window
from fetchaudit.readers.stores.database import Database, Row
from fetchaudit.readers.stores.pickles import data_of, members_of
from fetchaudit.readers.times import parse_time

CHROMA, FAISS, QDRANT, LLAMA_INDEX, DUMP = "Chroma", "FAISS", "Qdrant", "LlamaIndex", "dump"

_CHROMA_COLUMNS = {
    "embeddings": ("id", "segment_id", "embedding_id"),
    "embedding_metadata": ("id", "key", "string_value", "int_value"),
    "segments": ("id", "collection"),
    "collections": ("id", "name"),
}
# The files of these stores that hold only vectors and settings.
_NO_TEXT = re.compile(
    rb'\{\s*"(?:embedding_dict|index_store/data|graph_dict)"|\{\s*"collections"\s*:\s*\{.{0,300}"vectors"'
)
_NO_TEXT_NAME = re.compile(
    r"(?:^|/)(?:[0-9a-f-]{36}/(?:(?:data_level0|header|length|link_lists)\.bin|index_metadata\.pickle)|[^/]*\.faiss)$"
)
_CLASS_NAME_BYTES = 300


def chunk_fetch(chunk: Chunk, text: str | None, url: str | None, file: str | None) -> Fetch:
    """The fetch that one chunk stands for. Only what came from the web is judged."""
    if url and len(url) <= MAX_URL_CHARS:
        return Fetch(url, text, chunks=(chunk,), absence=None if text is not None else "the store holds no text for it")
    absence = "it is from a file, and not from the web" if file else "it names no source: pass --field url=KEY"
    return Fetch(f"file:{file[:MAX_URL_CHARS]}" if file else "no-url-index", chunks=(chunk,), absence=absence)


def _entry(opened: Opened, position: int, record: Json, store: str, collection: str | None = None) -> Fetch:
    facts = chunk_facts(record, opened.config.fields.get("url"))
    chunk = Chunk(facts.chunk_id, store, collection, facts.order, facts.document, facts.title)
    fetch = chunk_fetch(chunk, facts.text, facts.url, facts.file)
    fetch.location = Location(position, 1)
    fetch.logged = {"chunk_id": facts.chunk_id, "url": facts.url or facts.file, "text": facts.text}
    opened.intake.used(f"{store} index")
    return fetch


def read_chroma(database: Database) -> Values:
    """Yield the live entries of a Chroma database. Its queue, which still holds deleted ones, is left alone."""
    if missing := [table for table, columns in _CHROMA_COLUMNS.items() if not database.has(table, *columns)]:
        versions = (
            database.query("SELECT dir, max(version) FROM migrations GROUP BY dir")
            if database.has("migrations", "dir", "version")
            else []
        )
        found = ", ".join(f"{name} {version}" for name, version in versions) or "none"
        raise ValueError(
            f"a Chroma store (migrations: {found}) whose table {missing[0]} is not as in Chroma 0.4 to 1.5"
        )
    names = dict(database.query("SELECT s.id, c.name FROM segments s JOIN collections c ON c.id = s.collection"))

    def entry(row: Row) -> Fetch:
        statement = "SELECT key, coalesce(string_value, int_value) FROM embedding_metadata WHERE id = ?"
        metadata = dict(database.query(statement, row["id"]))
        record = {"id": row["embedding_id"], "chroma:document": metadata.get("chroma:document"), "metadata": metadata}
        fetch = _entry(database.opened, row["id"], record, CHROMA, as_id(names.get(row["segment_id"])))
        with suppress(ValueError):
            fetch.ts = parse_time(row.get("created_at"), None)
        return fetch

    return database.read("embeddings", entry)


def read_qdrant(database: Database) -> Values:
    """Yield the points of one collection of a local Qdrant."""
    folders = database.opened.shard.source.path.split("/")
    collection = folders[-2] if folders[-3:-2] == ["collection"] else None
    for position, point in database.read("points", lambda row: _point(row["point"])):
        assert isinstance(point, dict)
        # A payload may have an id of its own, which is not the point's.
        payload = {name: value for name, value in (point["payload"] or {}).items() if name != "chunk_id"}
        record = {"id": point.get("id"), "payload": payload, "meta": payload}
        yield position, _entry(database.opened, position, record, QDRANT, collection)


def _point(pickled: bytes) -> Json:
    point = data_of(pickled)
    if not isinstance(point := dig(point, "__dict__") or point, dict) or not isinstance(
        point.get("payload", 0), dict | None
    ):
        found = ", ".join(map(str, point)) if isinstance(point, dict) else type(point).__name__
        raise ValueError(f"a Qdrant point with no payload, of an unknown version (it has: {found[:100]})")
    return point


def _read_faiss(opened: Opened) -> Values:
    for position, (key, document) in enumerate(members_of(opened.stream, "_dict"), 1):
        if "page_content" not in (fields := dig(document, "__dict__") or document):
            found = ", ".join(map(str, fields))[:100]
            raise ValueError(f"a FAISS store of an unknown version, whose documents have no page_content, but: {found}")
        yield position, _entry(opened, position, fields | {"id": key}, FAISS)


def _read_llama_index(opened: Opened) -> Values:
    window, position, sections = Window(opened.stream), 0, []
    for section in _keys(window):
        sections.append(section)
        for key in _keys(window):
            node = window.value(MAX_BYTES)
            if section.endswith("/data"):
                if not isinstance(data := unstring(dig(node, "__data__")), dict):
                    raise ValueError(f"a LlamaIndex store of an unknown version, whose node {key[:40]} has no __data__")
                page = dig(data, "relationships", "1", "node_id") or key
                position += 1
                yield position, _entry(opened, position, data | {"id": key, "ref_doc_id": page}, LLAMA_INDEX)
    if not any(section.endswith("/data") for section in sections):
        opened.intake.skipped = "a LlamaIndex docstore with no nodes, whose text is in its vector store"


def _keys(window: Window) -> Iterator[str]:
    """Yield each key of the object in hand, with the window at its value, which the caller has to read."""
    if window.next_character() != "{":
        raise ValueError(f"an object was expected on line {window.line(window.at)}")
    window.at += 1
    while window.next_character() != "}":
        key = window.value(MAX_BYTES)
        if not isinstance(key, str) or window.next_character() != ":":
            raise ValueError(f"not valid JSON on line {window.line(window.at)}")
        window.at += 1
        window.next_character()
        yield key
    window.at += 1


def _skip(opened: Opened) -> Values:
    opened.intake.skipped = "an index's vectors or settings, with no text"
    yield from ()


READERS = (
    Reader(
        "pickle",
        lambda one: one.head[:1] == b"\x80" and b"InMemoryDocstore" in one.head[:_CLASS_NAME_BYTES],
        _read_faiss,
    ),
    Reader("JSON", lambda one: re.match(rb'\{\s*"docstore/', one.start), _read_llama_index),
    Reader("index", lambda one: _NO_TEXT.match(one.start) or _NO_TEXT_NAME.search(one.shard.source.path), _skip),
)

"""The facts of one chunk, under the names that vector stores, splitters and retrievers give them."""

from typing import NamedTuple

from fetchaudit.model.loose_json import Json, as_id, first, unstring
from fetchaudit.model.urls import is_web_url

# Under these names a text can only be a chunk.
CHUNK_TEXTS = ("page_content", "pageContent", "chunk_text", "chunk", "chroma:document")
# What wraps a chunk, and what holds its metadata.
_LAYERS = ("__dict__", "__data__", "kwargs", "node", "document", "payload", "_node_content", "text_resource")
METADATA = ("metadata", "meta", "attributes", "extra_info", "cmetadata")
_TEXTS = (*CHUNK_TEXTS, "text", "content", "document", "_text")
_URLS = ("url", "URL", "source", "source_url", "sourceURL", "page_url", "link", "loc", "uri", "Source")
_FILES = ("source", "file_path", "file_name", "filename")
_ORDERS = ("chunk_index", "chunk_number", "chunk_idx", "chunk_no", "start_index", "start_char_idx", "seq_num", "chunk")
_DEEPEST = 3


class ChunkFacts(NamedTuple):
    """What a record says of its chunk. `file` is where it came from, if that is no web page."""

    chunk_id: str | None
    text: str | None
    url: str | None
    file: str | None
    order: int | None
    document: str | None
    title: str | None


def chunk_facts(record: Json, url_name: str | None = None) -> ChunkFacts:
    """Find the facts in a record, in what it wraps, and in its metadata. `url_name` is the user's name for the URL."""
    own, about = _layers(record, 0)
    fields = about | own
    texts = (fields.get(name) for name in _TEXTS)
    named = (fields.get(url_name.rpartition(".")[2]),) if url_name else ()
    # A page's own URL comes before any other in its metadata, such as that of its picture.
    urls = (
        *named,
        *map(fields.get, _URLS),
        *(value for name, value in fields.items() if str(name).endswith("_source")),
    )
    return ChunkFacts(
        as_id(first(own, "chunk_id", "id", "id_")),
        next((text for text in texts if isinstance(text, str)), None),
        next(
            (url.strip() for url in urls if isinstance(url, str) and is_web_url(url) and " " not in url.strip()), None
        ),
        next((name for name in map(fields.get, _FILES) if isinstance(name, str) and name), None),
        next((int(one) for one in map(fields.get, _ORDERS) if _is_a_count(one)), None),  # type: ignore[arg-type]
        as_id(first(fields, "ref_doc_id", "doc_id", "document_id")),
        title if isinstance(title := about.get("title"), str) else None,
    )


def _is_a_count(value: object) -> bool:
    return str(value).isascii() and str(value).isdigit() and len(str(value)) < len(str(1 << 62))


def _layers(record: Json, depth: int) -> tuple[Json, Json]:
    """The fields of a record and of what it wraps, and those of its metadata. Outer fields come first."""
    own: Json = {}
    about: Json = {}
    for name in filter(record.__contains__, reversed(METADATA)):
        about |= inner if isinstance(inner := unstring(record[name]), dict) else {}
    for name in _LAYERS if depth < _DEEPEST else ():
        inner = record.get(name)
        if isinstance(inner := unstring(inner) if name[0] == "_" else inner, dict):
            inner_own, inner_about = _layers(inner, depth + 1)
            own, about = inner_own | own, inner_about | about
    # A serialised object's `id` is the path of its class.
    return own | {
        name: value for name, value in record.items() if not isinstance(value, (dict, list, type(None)))
    }, about

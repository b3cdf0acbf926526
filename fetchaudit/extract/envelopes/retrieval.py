"""Finds the chunks that a retriever returned, and the whole pages among a search's results. A snippet is neither."""

import re
from collections.abc import Iterator
from itertools import product

from ahocorasick_rs import BytesAhoCorasick
from msgspec.structs import replace

from fetchaudit.extract.envelopes.literals import read_literal
from fetchaudit.model.chunks import CHUNK_TEXTS, METADATA, chunk_facts
from fetchaudit.model.enums import StepKind
from fetchaudit.model.loose_json import Json, as_text, unstring
from fetchaudit.model.records import BY_CHUNK_ID, BY_CHUNK_TEXT, MAX_URL_CHARS, Fetch, Step
from fetchaudit.model.text import digest
from fetchaudit.model.urls import is_web_url

# Under these names a search gives a page's whole text.
_PAGE_TEXTS = ("raw_content", "rawContent", "markdown", "full_content")
_KEY_ENDS = ("_content", "Content", "chunk", "_text", "markdown", "file_id", "metadata", "chunk_id")
_AFTER_A_KEY = map("".join, product(("", "\\"), ("", '"', "'"), ":="))
_TELLING_KEYS = BytesAhoCorasick(
    [key.encode() for key in (*map("".join, product(_KEY_ENDS, _AFTER_A_KEY)), '"id": "http', '"id":"http')]
)
_KEY_CHARS = 20_000
# How retriever tools write each chunk for the model.
_SOURCE_LINE = re.compile(r"(?:\A|\n\n)(?:Source|URL): (?:\{[^\n]*?')?(https?://[^\s']+)[^\n]*\n(?:Content: )?")
_RETRIEVER = re.compile(r"(?i)retriev|vector|knowledge|\brag\b|_kb|file_search|(?:doc|site|index|corpus|blog)")
_DEEPEST, _PAIR = 4, 2


def retrieved_steps(step: Step) -> list[Step]:
    """A step for each chunk or page in a tool's result, and one for the rest of it. No steps, if it holds none."""
    text, is_retriever = step.text or "", step.kind == StepKind.RETRIEVAL or bool(_RETRIEVER.search(step.tool or ""))
    if is_retriever and _SOURCE_LINE.match(text):
        _, *parts = _SOURCE_LINE.split(text)
        return [
            _chunk_step(step, {"url": url, "text": chunk}) for url, chunk in zip(parts[::2], parts[1::2], strict=True)
        ]
    if not (text.lstrip()[:1] in "[{(" and (is_retriever or _has_a_telling_key(text[:_KEY_CHARS]))):
        return []
    if (value := unstring(text)) is text:
        value = read_literal(text) if "page_content=" in text else None
    steps = [*_taken_from(value, step, is_retriever, 0)]
    if steps and step.kind == StepKind.TOOL:
        steps.append(_like(step, StepKind.TOOL, text=as_text(value)))
    return steps


def _has_a_telling_key(text: str) -> bool:
    return bool(_TELLING_KEYS.find_matches_as_indexes(text.encode(errors="replace")))


def _taken_from(value: object, step: Step, is_retriever: bool, depth: int) -> Iterator[Step]:
    """Yield the step of each chunk and page in the lists of a value, and take it out of its list."""
    if depth > _DEEPEST:
        return
    for inner in value.values() if isinstance(value, dict) else ():
        yield from _taken_from(inner, step, is_retriever, depth + 1)
    for place, item in enumerate(value) if isinstance(value, list) else ():
        # A search with scores gives pairs.
        record = (
            item[0]
            if isinstance(item, (list, tuple)) and item and len(item) <= _PAIR and not isinstance(item[-1], dict)
            else item
        )
        record = {"text": record} if isinstance(record, str) and step.kind == StepKind.RETRIEVAL else record
        if isinstance(record, dict) and (found := _step_of(record, step, is_retriever)):
            value[place] = None  # type: ignore[index]
            yield found
        else:
            yield from _taken_from(item, step, is_retriever, depth + 1)


def _step_of(record: Json, step: Step, is_retriever: bool) -> Step | None:
    facts = chunk_facts(record)
    # Exa names each result by its URL, and its text is the page's.
    texts = (*map(record.get, _PAGE_TEXTS), record.get("text") if record.get("id") == facts.url else None)
    if (
        facts.url
        and step.kind == StepKind.TOOL
        and (page := next((one for one in texts if isinstance(one, str) and one), None))
    ):
        return _like(step, StepKind.FETCH, fetch=Fetch(facts.url[:MAX_URL_CHARS], page, tool=step.tool, pageable=True))
    if step.kind == StepKind.RETRIEVAL:
        is_chunk = facts.text is not None or bool(facts.chunk_id or facts.url)
    else:
        is_named = any(isinstance(record.get(name), str) for name in CHUNK_TEXTS)
        is_described = is_retriever and not record.keys().isdisjoint(
            (*METADATA, "node", "kwargs", "chunk_id", "file_id")
        )
        is_chunk = facts.text is not None and (is_named or is_described)
    return _chunk_step(step, record) if is_chunk else None


def _chunk_step(step: Step, record: Json) -> Step:
    """The step of one chunk. One with no URL is looked for in the indexes of the scan, by its id or else its text."""
    facts = chunk_facts(record)
    url = facts.url or (facts.chunk_id if is_web_url(facts.chunk_id) else None)
    if url:
        return _like(
            step, StepKind.RETRIEVAL, fetch=Fetch(url[:MAX_URL_CHARS], facts.text, tool=step.tool, is_retrieved=True)
        )
    by_text, found = BY_CHUNK_TEXT + digest(facts.text or ""), _like(step, StepKind.RETRIEVAL, text=facts.text)
    if not facts.chunk_id:
        return replace(found, fetch_ref=by_text)
    return replace(found, fetch_ref=BY_CHUNK_ID + facts.chunk_id, spare_ref=by_text if facts.text else None)


def _like(step: Step, kind: StepKind, *, text: str | None = None, fetch: Fetch | None = None) -> Step:
    if fetch:
        fetch.location, fetch.ts = step.location, step.ts
    return replace(step, kind=kind, text=text, fetch=fetch, fetch_ref=None)

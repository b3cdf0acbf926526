"""Finds the fetch that each retrieved chunk came from, which may be days older, or a page of an index."""

import re
from collections import defaultdict
from typing import Any

import polars as pl

from fetchaudit.model.enums import UNUSABLE
from fetchaudit.model.records import BY_CHUNK_ID, BY_CHUNK_TEXT, INDEX_TOOL
from fetchaudit.model.tables import FETCH_ORDER, IS_OK, TEXT, in_fetch_order

Row = dict[str, Any]

_COLUMNS = (
    "fetch_id",
    "page",
    "ts",
    "tool",
    "verdict",
    "silent",
    "text_chars",
    "excerpt",
    "_body_digest",
    "is_retrieved",
)
# A chunk may have a title or a label that its page's text lacks.
_ADDED_CHARS = 100
_SHARED_WORDS = 0.8
_WORD = re.compile(r"\w+")
is_retrieved = pl.col("is_retrieved")


def with_origins(fetches: pl.DataFrame, kept: pl.DataFrame, chunks: pl.DataFrame) -> pl.DataFrame:
    """The retrieved chunks among the fetches of some pages, each with the `fetch_id` that it came from as `same_as`.

    `kept` has the fetches of deleted logs. A chunk whose page is in neither is judged by itself, once however often
    it was retrieved.
    """
    # An error that the log shows openly is not indexed.
    may_be_indexed = IS_OK | pl.col("silent")
    rows = pl.concat(one.select(*_COLUMNS, *FETCH_ORDER) for one in (fetches, kept.with_columns(is_retrieved=False)))
    rows = in_fetch_order(rows.filter(is_retrieved.any().over("page") & (is_retrieved | may_be_indexed)))
    wholes: dict[str, list[Row]] = defaultdict(list)
    for row in rows.filter(~is_retrieved).iter_rows(named=True):
        wholes[row["page"]].append(row)
    indexed = chunks.join(rows, on="page", how="semi").select("page", "_digest", "fetch_id").sort("fetch_id")
    by_text = {(page, digest): fetch_id for page, digest, fetch_id in indexed.iter_rows()}
    pairs, alone = [], dict[tuple[str, str], str]()
    for chunk in rows.filter(is_retrieved).iter_rows(named=True):
        key, own = (chunk["page"], chunk["_body_digest"]), chunk["fetch_id"]
        origin = by_text.get(key) or _origin(chunk, wholes[chunk["page"]]) or alone.setdefault(key, own)
        pairs += [(own, origin)] * (origin != own)
    same = pl.DataFrame(pairs, {"fetch_id": TEXT, "same_as": TEXT}, orient="row")
    return fetches.join(same, on="fetch_id")


def _origin(chunk: Row, wholes: list[Row]) -> str | None:
    """The id of the fetch that a chunk came from, among those of its page, which are in order."""
    # A copy of an index may be younger than the runs that read it.
    earlier = [
        one
        for one in wholes
        if not (one["ts"] and chunk["ts"]) or one["ts"] <= chunk["ts"] or one["tool"] == INDEX_TOOL
    ]
    good = [one for one in earlier if one["verdict"] not in UNUSABLE]
    bad = [
        one
        for one in earlier
        if one["verdict"] in UNUSABLE and (chunk["text_chars"] or 0) <= (one["text_chars"] or 0) + _ADDED_CHARS
    ]
    alike = [one for one in bad if _share_their_words(one["excerpt"], chunk["excerpt"])]
    if chunk["verdict"] in UNUSABLE:
        # A wall is no part of a good page, even if the log of that wall is gone.
        found = alike or bad
    elif chunk["text_chars"] is None:
        found = earlier
    else:
        # A good page has menus too, so those are laid to a bad fetch only if there is no good one.
        found = [one for one in alike if one["text_chars"] <= chunk["text_chars"] + _ADDED_CHARS] or good or bad
    return found[-1]["fetch_id"] if found else None


def _share_their_words(one: str | None, other: str | None) -> bool:
    """Whether the shorter of two starts of texts is nearly all in the longer."""
    shorter, longer = sorted((set(_WORD.findall((text or "").lower())) for text in (one, other)), key=len)
    return bool(shorter) and len(shorter & longer) >= _SHARED_WORDS * len(shorter)


def places_of_chunks(chunks: pl.DataFrame, pages: pl.DataFrame) -> pl.DataFrame:
    """The row of each chunk's page, once under each name by which a step can refer to that chunk."""
    names = chunks.select(
        "fetch_id",
        "_path",
        record_id=pl.concat_list(BY_CHUNK_ID + pl.col("chunk_id"), BY_CHUNK_TEXT + pl.col("_digest")),
    )
    return pages.drop("record_id").join(names.explode("record_id").drop_nulls(), on=("fetch_id", "_path"))

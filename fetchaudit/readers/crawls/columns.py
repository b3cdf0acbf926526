"""Reads a block of flat fetch records as columns. It gives just what the router would, and leaves it any other row."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_hexdigest

from fetchaudit.model.loose_json import as_id
from fetchaudit.model.records import MAX_URL_CHARS, Fetch, Hashes, Location
from fetchaudit.model.urls import is_web_url
from fetchaudit.readers import http
from fetchaudit.readers.base import Block, Context
from fetchaudit.readers.crawls.fields import MARKUP_IN_BASE64, renamed, what_the_name_says
from fetchaudit.readers.crawls.layouts import LAYOUTS, plans_for
from fetchaudit.readers.crawls.references import LONGEST_REFERENCE, is_reference
from fetchaudit.readers.times import PATH_TIME, parse_time
from fetchaudit.readers.traces.formats import DIALECTS

_PLAIN_LAYOUT = LAYOUTS[-1]
_TRACE_KEYS = frozenset(key for dialect in DIALECTS for key in dialect.keys)
_DETAILS = ("content_type", "content_length", "final_url", "tool")
_TAKEN = ("url", "body", "status", "ts", "id", *_DETAILS)
# These matter only in a step, or beside no body.
_IGNORED = ("text", "kind", "run_id", "depends_on", "fetch", "documents", "trace_id", "span_id", "body_file")
# A 206 needs its headers.
_PLAIN_STATUSES = frozenset(http.STATUS_CODES) - {206}
_OFFSETS = {pa.string(): np.int32, pa.large_string(): np.int64}
# Fewer records are read sooner one by one.
_LEAST_RECORDS = 3


class _Plan(NamedTuple):
    # The record's key for each field that is taken.
    keys: dict[str, str]
    # A row is left to the router unless these are null.
    other_keys: tuple[str, ...]


def plain_fetches(block: Block, context: Context) -> Iterator[list[Fetch] | range]:
    """Take a block apart, in order, into lists of fetches, and ranges of rows that have to be read one by one."""
    is_worth_it = len(block.positions) >= _LEAST_RECORDS and not context.config.fields
    batch = block.columns(_wanted_keys) if is_worth_it else None
    plan = batch and _plan_for(tuple(batch.schema.names))
    if not (batch and plan and batch[plan.keys["body"]].type in _OFFSETS):
        yield range(len(block.positions))
        return
    try:
        fetches, is_plain = _fetches(batch, plan, block, context)
    except (ValueError, TypeError, OverflowError):
        fetches, is_plain = [], [False] * batch.num_rows
    start, where = 0, ({"ts": PATH_TIME} if context.path_time else {}) | plan.keys
    for are_plain, run in groupby(is_plain):
        stop = start + len([*run])
        if are_plain:
            context.intake.used(_PLAIN_LAYOUT.name, renamed(where), stop - start)
        yield fetches[start:stop] if are_plain else range(start, stop)
        start = stop


def _wanted_keys(keys: tuple[str, ...]) -> Sequence[str]:
    return [*plan.keys.values()] if (plan := _plan_for(keys)) else []


@lru_cache(maxsize=1000)
def _plan_for(record_keys: tuple[str, ...]) -> _Plan | None:
    plan = plans_for(record_keys, ())[0]
    is_distinct = len(set(record_keys)) == len(record_keys)
    if plan.layout is not _PLAIN_LAYOUT or not (is_distinct and _TRACE_KEYS.isdisjoint(record_keys)):
        return None
    routes = {name: options for name, options in plan.routes.items() if name not in _IGNORED}
    taken = {name: routes[name][0][1] for name in _TAKEN if name in routes and not routes[name][0][2]}
    if not taken.keys() >= {"url", "body"}:
        return None
    # A later choice of key counts only if the first is null or empty, which these two never are in a plain row.
    rest = ((name, options) for name, options in routes.items() if name not in ("url", "body"))
    return _Plan(taken, tuple({key for name, options in rest for _, key, _ in options if key != taken.get(name)}))


def _fetches(batch: pa.RecordBatch, plan: _Plan, block: Block, context: Context) -> tuple[list[Fetch], list[bool]]:
    """A fetch for every row, and whether each row is plain enough for its fetch to be right."""
    columns = {name: batch[key] for name, key in plan.keys.items()}
    nothing = [None] * batch.num_rows
    urls, bodies = (_texts(columns[name]) for name in ("url", "body"))
    statuses = columns["status"].to_pylist() if "status" in columns else nothing
    times = _times(columns["ts"], context) if "ts" in columns else [context.path_time] * batch.num_rows
    ids = map(as_id, columns["id"].to_pylist()) if "id" in columns else nothing
    places = map(Location, block.positions, repeat(1))
    fetches = [*map(Fetch, map(str.strip, urls), bodies, statuses, places, times, ids)]

    sizes, digests = _sizes_and_digests(columns["body"])
    tests = [
        map(str.startswith, urls, repeat(("https://", "http://"))),
        map(MAX_URL_CHARS.__ge__, map(len, urls)),
        bodies,
        (not (body.startswith(MARKUP_IN_BASE64) or (size <= 4 * LONGEST_REFERENCE and is_reference(body, url)))
         for body, size, url in zip(bodies, sizes, urls, strict=True)),
    ]  # fmt: skip
    if "status" in columns:
        tests.append(
            map((_PLAIN_STATUSES if pa.types.is_integer(columns["status"].type) else ()).__contains__, statuses)
        )
    # A record with a rough time is told from its like by all its other fields.
    tests += [map({int}.__contains__, map(type, times))] if "ts" in columns or context.path_time else []
    tests += [batch[key].is_null().to_pylist() for key in plan.other_keys if batch[key].null_count < batch.num_rows]

    preview, body_field = what_the_name_says(plan.keys["body"])
    for fetch, hashes in zip(fetches, map(Hashes, sizes, digests, block.line_digests()), strict=True):
        fetch.hashes, fetch.preview, fetch.body_field = hashes, preview, body_field
    if not columns.keys().isdisjoint(_DETAILS):
        details = (columns[name].to_pylist() if name in columns else nothing for name in _DETAILS)
        for fetch, content_type, length, final_url, tool in zip(fetches, *details, strict=True):
            http.apply_headers(fetch, {}, content_type, length)
            fetch.tool, fetch.final_url = as_id(tool), final_url if is_web_url(final_url) else None
    return fetches, [*map(all, zip(*tests, strict=True))]


def _texts(column: pa.Array) -> list[Any]:
    values = column.to_pylist()
    return [value or "" for value in values] if column.null_count else values


def _times(column: pa.Array, context: Context) -> list[int | None]:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz and "UTC"), safe=False)
    values = column.to_pylist()
    with suppress(ValueError):
        return [*map(parse_time, values, repeat(context.config.dates))]
    return [None] * len(values)


def _sizes_and_digests(bodies: pa.Array) -> tuple[list[int], list[str]]:
    """The size and hash of each body, from the UTF-8 that Arrow holds, so that no body is encoded again."""
    _, offsets, content = bodies.buffers()
    bounds = np.frombuffer(offsets, _OFFSETS[bodies.type])[bodies.offset : bodies.offset + len(bodies) + 1]
    slices = map(slice, bounds[:-1].tolist(), bounds[1:].tolist())
    return np.diff(bounds).tolist(), [*map(xxh3_64_hexdigest, map(memoryview(content or b"").__getitem__, slices))]

"""Finds the records inside an object: under a key, in a map keyed by URL, or in a list of failures."""

from collections.abc import Callable, Iterator

from fetchaudit.model.loose_json import Json, dicts, first, unstring
from fetchaudit.model.urls import is_web_url
from fetchaudit.readers.crawls.layouts import plain_name
from fetchaudit.readers.shards import RebuiltRecord

_DEEPEST = 3
# Lists under these keys name URLs that were found, not fetched.
NOT_FETCHED = frozenset(
    {"links", "images", "media", "assets", "internal", "external", "internal_links", "external_links"}
)
_FAILURE_LISTS = frozenset({"failedurls", "failed", "failures", "robotsblocked", "failedresults"})
# Exa lists how each URL fared, as its `id`. Those that did not fail are also among the results.
_OUTCOME_LISTS = frozenset({"statuses"})
# Docker and log shippers keep a program's line as a string.
_LOG_LINES = ("log", "message")
_FILE_TIMES = ("timestamp", "crawled_at", "scraped_at", "fetched_at")


def records_inside(envelope: Json, is_record: Callable[[Json, bool], bool], depth: int = 0) -> Iterator[object]:
    """Yield the records that an object holds.

    `is_record(candidate, in_a_list)` decides: a lone object has to look more like a fetch than a list's item.
    """
    if depth == 0 and (rows := _rows_of_columns(envelope)):
        yield from rows
        return
    time = file_time(envelope)
    is_by_url = 2 * sum(map(is_web_url, envelope)) > len(envelope)
    for key, value in envelope.items():
        if (is_web_url(key) or (is_by_url and "/" in key)) and isinstance(value, (dict, str)):
            yield with_time({"url": key} | (value if isinstance(value, dict) else {"body": value}), time)
        elif key in _LOG_LINES and isinstance(line := unstring(value), dict) and is_record(line, False):
            yield with_time(line, time)
        elif key in NOT_FETCHED:
            continue
        elif isinstance(value, list):
            if plain_name(key) in _FAILURE_LISTS:
                failures = [{"url": item} if is_web_url(item) else item for item in value]
                yield from (with_time({"error": key} | failure, time) for failure in dicts(failures))
            elif key in _OUTCOME_LISTS and any(is_web_url(item.get("id")) for item in dicts(value)):
                yield from (RebuiltRecord(failure, None, *time) for failure in _failures(dicts(value)))
            elif any(is_record(item, True) for item in dicts(value[:20])):
                yield from (with_time(item, time) for item in value)
            elif depth < _DEEPEST:
                for item in dicts(value):
                    yield from records_inside(item, is_record, depth + 1)
        elif isinstance(value, dict):
            if is_record(value, False):
                yield with_time(value, time)
            elif depth < _DEEPEST:
                yield from records_inside(value, is_record, depth + 1)


def file_time(envelope: Json) -> tuple[object, str]:
    """A time that is given once for all the records, and its name."""
    return next(((envelope[key], f"the file's {key}") for key in _FILE_TIMES if envelope.get(key)), (None, ""))


def with_time(record: object, time: tuple[object, str]) -> object:
    """A record with the time that stood around it, for want of its own."""
    return RebuiltRecord(record, record, *time) if time[0] and isinstance(record, dict) else record


def _failures(outcomes: list[Json]) -> Iterator[Json]:
    for outcome in outcomes:
        if outcome.get("status") != "success":
            error = outcome.get("error")
            cause = first(error, "tag") or error or outcome.get("status") or "failed"
            yield {
                "url": outcome.get("id"),
                "error": cause,
                "status": first(error, "httpStatusCode", "http_status_code"),
            }


def _rows_of_columns(table: Json) -> list[Json]:
    """The rows of a table that is written as pandas writes one.

    pandas writes a frame column by column, each a map from the row's number.
    """
    columns = list(table.values())
    if not all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        return []
    return [{name: table[name][row] for name in table} for row in (columns[0] if columns else ()) if str(row).isdigit()]

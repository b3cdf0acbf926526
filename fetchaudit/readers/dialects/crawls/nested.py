"""Finds the records inside an object: under a key, in a map keyed by URL, or in a list of failures."""

from collections.abc import Callable, Iterator

from fetchaudit.model.loose_json import Json, dicts, first, unstring
from fetchaudit.readers.dialects.crawls.fields import is_web_url

_DEEPEST = 3
# Lists under these keys name URLs that were found, not fetched.
_NOT_FETCHED = frozenset(
    {"links", "images", "media", "assets", "internal", "external", "internal_links", "external_links"}
)
_FAILURE_LISTS = frozenset({"failed_urls", "failedUrls", "failed", "robotsBlocked", "failed_results"})
# Docker and log shippers keep a program's line as a string.
_LOG_LINES = ("log", "message")
_FILE_TIMES = ("timestamp", "crawled_at", "scraped_at", "fetched_at")


def records_inside(envelope: Json, is_record: Callable[[Json, bool], bool], depth: int = 0) -> Iterator[object]:
    """`is_record(candidate, in_a_list)` decides: a lone object has to look more like a fetch than a list's item."""
    if depth == 0 and (rows := _rows_of_columns(envelope)):
        yield from rows
        return
    time = first(envelope, *_FILE_TIMES)
    inherited = {"datetime": time} if time else {}
    for key, value in envelope.items():
        if is_web_url(key) and isinstance(value, (dict, str)):
            yield inherited | {"url": key} | (value if isinstance(value, dict) else {"body": value})
        elif key in _LOG_LINES and isinstance(line := unstring(value), dict) and is_record(line, False):
            yield line
        elif key in _NOT_FETCHED:
            continue
        elif isinstance(value, list):
            if key in _FAILURE_LISTS:
                failures = [{"url": item} if is_web_url(item) else item for item in value]
                yield from (inherited | {"error": key} | failure for failure in dicts(failures))
            elif any(is_record(item, True) for item in dicts(value[:20])):
                yield from (inherited | item if isinstance(item, dict) else item for item in value)
            elif depth < _DEEPEST:
                for item in dicts(value):
                    yield from records_inside(item, is_record, depth + 1)
        elif isinstance(value, dict):
            if is_record(value, False):
                yield inherited | value
            elif depth < _DEEPEST:
                yield from records_inside(value, is_record, depth + 1)


def _rows_of_columns(table: Json) -> list[Json]:
    """pandas writes a frame column by column, each a map from the row's number."""
    columns = list(table.values())
    if not all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        return []
    return [{name: table[name][row] for name in table} for row in (columns[0] if columns else ()) if str(row).isdigit()]

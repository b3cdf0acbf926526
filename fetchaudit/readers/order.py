"""Decides in which order files were written, for the records that have no time to say so."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fetchaudit.readers.shards import Source

_PACKED = r"(?:\.(?:gz|bz2|xz|zstd?|lz4))?"
# log.jsonl.2.gz and log.jsonl.old are older than log.jsonl, and so are log.jsonl-20260301 and log.2.jsonl.
_ROTATED = re.compile(
    rf"(?P<stem>.+?)(?:(?P<suffix>\.[a-z]\w*)(?:\.(?P<age>\d{{1,3}}|old|bak)|[._-](?P<date>\d{{4}}[\d._-]+))"
    rf"|\.(?P<inner_age>\d{{1,3}})(?P<last_suffix>\.[a-z]\w*?))?{_PACKED}"
)
_NUMBER = re.compile(r"\d+")
# Files that were written this close together may have been copied, so their times say nothing of their order.
_TOGETHER_MICROSECONDS = 60 * 10**6


class FilePlace(NamedTuple):
    """A file's rank among all, from the oldest, and the time that stands for its untimed records in sorting."""

    rank: int
    time: int


def file_places(sources: Sequence[Source], now: int) -> list[FilePlace]:
    """Place each source. Rotated and numbered files go by their names, and others by when they were written."""
    unpacked = {re.sub(rf"{_PACKED}$", "", source.name) for source in sources if not source.is_page}
    keys = [_name_key(source, unpacked) for source in sources]
    times = _without_small_gaps([source.modified or now for source in sources])
    series = defaultdict(list)
    for number, source in enumerate(sources):
        if not (source.is_page or source.is_folder):
            series[_NUMBER.sub("0", keys[number][0])].append(number)
    for numbers in series.values():
        in_order = sorted(times[number] for number in numbers)
        for number, time in zip(sorted(numbers, key=keys.__getitem__), in_order, strict=True):
            times[number] = time
    ranks = {number: rank for rank, number in enumerate(sorted(range(len(keys)), key=lambda n: (times[n], keys[n])))}
    return [FilePlace(ranks[number], time) for number, time in enumerate(times)]


def _name_key(source: Source, unpacked: set[str]) -> tuple[str, int, str]:
    """The name before it was rotated, with its numbers padded so that 9 comes before 10; and how recent it is."""
    name, recency = source.name, 0
    if not source.is_page and (parts := _ROTATED.fullmatch(name)):
        current = parts["stem"] + (parts["suffix"] or parts["last_suffix"] or "")
        age = parts["age"] or parts["inner_age"] or ("0" if parts["date"] else None)
        # Without the log itself beside them, part.1.jsonl and part.2.jsonl are only numbered.
        if not parts["inner_age"] or current in unpacked:
            name, recency = current, 0 if age is None else -1 - (int(age) if age.isdigit() else 0)
    return _NUMBER.sub(lambda number: number[0].zfill(20), name), recency, source.name


def _without_small_gaps(times: list[int]) -> list[int]:
    """Give the files that were written together the time of the last of them."""
    latest: dict[int, int] = {}
    later = None
    for time in sorted(set(times), reverse=True):
        latest[time] = latest[later] if later is not None and later - time <= _TOGETHER_MICROSECONDS else time
        later = time
    return [latest[time] for time in times]

"""The way back from rows of the verdicts to the fetches in the logs. A log that has changed is an error."""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from fetchaudit.model.config import Config
from fetchaudit.model.errors import AuditError
from fetchaudit.model.records import Fetch, Location, fetch_of
from fetchaudit.pipeline.fetch_rows import body_digest
from fetchaudit.pipeline.last_scan import load_last_scan
from fetchaudit.pipeline.opening import with_envelopes_opened
from fetchaudit.readers import read_shard, reopen, source_at
from fetchaudit.readers.shard_intake import ShardIntake
from fetchaudit.readers.sources import Shard
from fetchaudit.store import files

_KEY = (pl.col("_path"), pl.col("position"), pl.col("_item"), pl.col("ts").dt.epoch("us"), pl.col("_body_digest"))
_ROWS_AT_ONCE = 20_000
_NO_WAY_BACK = "these tables are from an earlier release, which did not note where each body is: scan again"


def reading_config(out: str) -> Config:
    """The config that the logs were read with, which may say where their fields are."""
    last = load_last_scan(files.locate(out))
    return last.settings.config if last else Config()


def fetch_again(verdict: pl.DataFrame, config: Config) -> Fetch:
    """`verdict` is one row of the verdicts."""
    name, *place = verdict.select("source", *_KEY).row(0)
    path, position, item, *_ = place
    if path is None:
        raise AuditError(_NO_WAY_BACK)
    with files.explained(name):
        records = with_envelopes_opened(reopen(Shard(source_at(name, path)), {Location(position, item)}, config))
        for fetch in filter(None, map(fetch_of, records)):
            if _key_of(path, fetch) == _hashed(*place):
                return fetch
    raise AuditError(f"{name}:{position} has changed since the scan, and no longer holds this fetch: scan again")


def fetches_again(verdicts: pl.LazyFrame, is_wanted: pl.Expr, config: Config) -> Iterator[Fetch]:
    """The wanted fetches, in the order of the logs. All that is held of each row is one hash."""
    wanted, others, sources = array("Q"), array("Q"), Counter[tuple[str, str]]()
    for batch in verdicts.select(is_wanted.alias("wanted"), "source", "url", *_KEY).collect_batches(
        chunk_size=_ROWS_AT_ONCE
    ):
        for row_is_wanted, name, url, *place in batch.iter_rows():
            if place[0] is None:
                raise AuditError(_NO_WAY_BACK)
            if row_is_wanted:
                wanted.append(_hashed(*place))
                sources[name, place[0]] += 1
            else:
                # Two pages of one result may have the same body, and different verdicts.
                others.append(_hashed(_hashed(*place), url))
    to_find, to_skip = _Hashes(wanted), _Hashes(others)
    for (name, path), missing in sorted(sources.items()):
        intake = ShardIntake()
        with files.explained(name):
            records = with_envelopes_opened(read_shard(Shard(source_at(name, path)), config, intake))
            for fetch in filter(None, map(fetch_of, records)):
                intake.take_rejects()
                key = _key_of(path, fetch)
                if not to_skip.take(_hashed(key, fetch.url)) and to_find.take(key):
                    yield fetch
                    if not (missing := missing - 1):
                        break
        if missing:
            raise AuditError(f"{name} has changed since the scan, and lacks {missing:,} of its fetches: scan again")


class _Hashes:
    """A multiset that takes nine bytes a member."""

    def __init__(self, hashes: "array[int]") -> None:
        np.asarray(hashes).sort()
        self._sorted, self._taken = hashes, bytearray(len(hashes))

    def take(self, key: int) -> bool:
        place = bisect_left(self._sorted, key)
        while place < len(self._sorted) and self._sorted[place] == key:
            if not self._taken[place]:
                self._taken[place] = True
                return True
            place += 1
        return False


def _key_of(path: str, fetch: Fetch) -> int:
    return _hashed(path, fetch.location.position, fetch.location.item, fetch.ts, body_digest(fetch))


def _hashed(*values: object) -> int:
    return xxh3_64_intdigest(repr(values).encode())

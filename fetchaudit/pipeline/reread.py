"""The way back from a row of the tables to its record in the logs. A log that has changed is an error."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from itertools import islice, starmap
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from fetchaudit.model.config import Config
from fetchaudit.model.errors import AuditError
from fetchaudit.model.records import Fetch, Location, Record, Step, fetch_of
from fetchaudit.pipeline.rows import hashes_of, text_digest, with_envelopes_opened
from fetchaudit.pipeline.workspace import load_last_scan
from fetchaudit.readers import SourceFinder, read_shard, reopen
from fetchaudit.readers.archives import archives_kept_open
from fetchaudit.readers.shards import Shard, ShardIntake
from fetchaudit.store import files

_SOURCE = ("source", "_path", "_root", "_is_page")
_KEY = ("_path", "position", "_item", "_body_digest", "_record_digest")
_ROWS_AT_ONCE = 20_000
# For no more rows than this, only their own lines are decoded.
_FEW_ROWS = 2000
_NO_WAY_BACK = "these tables are from an earlier release, which did not note where each body is: scan again"


def reading_config(out: str) -> Config:
    """The config that the logs were read with, which may say where their fields are."""
    last = load_last_scan(files.locate(out))
    return last.settings.config if last else Config()


def reread(shard: Shard, locations: Set[Location] | None, config: Config, *, joins: bool = True) -> Iterator[Record]:
    """Read the records at these locations again, or else all those of the shard, with their envelopes opened."""
    intake = ShardIntake()
    records = (
        read_shard(shard, config, intake, joins=joins)
        if locations is None
        else reopen(shard, locations, config, joins=joins)
    )
    for record in with_envelopes_opened(records):
        intake.take_rejects()
        yield record


class Reread(NamedTuple):
    """A fetch that was read again, the path of its log, and the number of its row among those that were asked for."""

    fetch: Fetch
    path: str
    row: int


def fetches_again(verdicts: pl.LazyFrame, config: Config, *, joins: bool = True) -> Iterator[Reread]:
    """Read the fetches of these rows again, in the order of the logs. Little more than a hash is held of each row.

    Without `joins`, the rows stand for single chunks of an index, and not for its pages.
    """
    wanted, counts = array("Q"), Counter[tuple[int, str, str, str | None, bool]]()
    locations: dict[str, set[Location]] = defaultdict(set)
    rows = verdicts.select("_file", "source", "_root", "_is_page", *_KEY)
    for batch in rows.collect_batches(chunk_size=_ROWS_AT_ONCE):
        if batch["_path"].null_count():
            raise AuditError(_NO_WAY_BACK)
        wanted.extend(starmap(_hashed, batch.select(_KEY).iter_rows()))
        counts.update(batch.select("_file", *_SOURCE).iter_rows())
        for path, *place in batch.select("_path", "position", "_item").iter_rows() if len(wanted) <= _FEW_ROWS else ():
            locations[path].add(Location(*place))
    to_find, finder = _Hashes(wanted), SourceFinder()
    logs = [
        (finder.find(name, path, root or "", is_page=is_page), rank, name, path, missing)
        for (rank, name, path, root, is_page), missing in counts.items()
    ]
    # The members of an archive can be read only in their own order.
    first_ranks = {sources[0].archive: rank for sources, rank, *_ in sorted(logs, key=itemgetter(1), reverse=True)}
    logs.sort(key=lambda log: (first_ranks[one.archive] if (one := log[0][0]).archive else log[1], one.offset))
    with archives_kept_open():
        for sources, _, name, path, missing in logs:
            with files.explained(name):
                only = locations[path] if len(wanted) <= _FEW_ROWS else None
                records = (record for source in sources for record in reread(Shard(source), only, config, joins=joins))
                taken = ((one, to_find.take(_keys_of(path, one))) for one in filter(None, map(fetch_of, records)))
                for found in islice((Reread(one, path, row) for one, row in taken if row is not None), missing):
                    missing -= 1
                    yield found
            if missing:
                line = f":{min(one.position for one in only)}" if only and len(only) == 1 else ""
                raise AuditError(
                    f"{name}{line} has changed since the scan, and lacks {missing:,} of its fetches: scan again"
                )


def texts_again(steps: pl.DataFrame, config: Config) -> list[str | None]:
    """Read the whole text of each of these steps again. It is None where the log no longer holds it."""
    found, finder = dict[int, str | None](), SourceFinder()
    for (name, path, root), rows in steps.drop_nulls("_path").group_by("source", "_path", "_root"):
        wanted = set(rows["_record_digest"]) - found.keys()
        # The last steps of a conversation move as its log grows.
        places = ({*map(Location, rows["position"], rows["_item"])}, None)
        with suppress(AuditError, OSError), archives_kept_open():
            shards = [*map(Shard, finder.find(name, path, root or ""))]
            records = (record for only in places for shard in shards for record in reread(shard, only, config))
            for step in (one for one in records if isinstance(one, Step)) if wanted else ():
                if (known := text_digest(step)) in wanted:
                    found[known] = step.text
                    if not (wanted := wanted - {known}):
                        break
    return [*map(found.get, steps["_record_digest"])]


class _Hashes:
    """A list of hashes, from which each can be taken once."""

    def __init__(self, hashes: "array[int]") -> None:
        self._places = np.asarray(hashes).argsort(kind="stable").astype(np.uint32)
        np.asarray(hashes).sort()
        self._sorted, self._taken = hashes, bytearray(len(hashes))

    def take(self, keys: Iterable[int]) -> int | None:
        """Take the first of these that is left, and return its place in the list."""
        for key in keys:
            place = bisect_left(self._sorted, key)
            while place < len(self._sorted) and self._sorted[place] == key:
                if not self._taken[place]:
                    self._taken[place] = True
                    return int(self._places[place])
                place += 1
        return None


def _keys_of(path: str, fetch: Fetch) -> tuple[int, int]:
    """The hashes by which a row may know this fetch. Tables of format 2 have no hash of the record."""
    hashes = hashes_of(fetch)
    place = path, fetch.location.position, fetch.location.item, hashes.body
    return _hashed(*place, hashes.record), _hashed(*place, None)


def _hashed(*values: object) -> int:
    return xxh3_64_intdigest(repr(values).encode())

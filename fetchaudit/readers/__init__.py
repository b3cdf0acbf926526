"""From files to records: `containers` take files apart, and `dialects` say what their contents mean."""

from collections.abc import Iterator, Set
from itertools import islice
from typing import Literal

from fetchaudit.model.config import Config
from fetchaudit.model.records import Fetch, Location, Record
from fetchaudit.readers import containers
from fetchaudit.readers.dialects.base import Context
from fetchaudit.readers.dialects.crawls.fields import Fields
from fetchaudit.readers.dialects.router import Router
from fetchaudit.readers.shard_intake import ShardIntake
from fetchaudit.readers.sources import Shard, Source, source_at

__all__ = ["read_fetch", "read_shard", "reopen", "source_at", "way_to_split"]


def read_shard(shard: Shard, config: Config, intake: ShardIntake) -> Iterator[Record]:
    """Every record of the shard. Whatever does not become a record is accounted for in `intake`."""
    router = Router(shard.source.name, config, intake)
    for position, value in containers.read(shard, intake):
        yield from router.route(position, value)
    yield from router.finish()


def read_fetch(record: dict[str, object]) -> Fetch:
    """One native record that comes from no file, and so needs no URL."""
    fetch = Fields(record | {"url": "-"}, Context("", Config(), ShardIntake())).fetch()
    fetch.url = str(record.get("url") or "").strip()
    return fetch


def reopen(shard: Shard, locations: Set[Location], config: Config) -> Iterator[Record]:
    """The records at these locations, in the order of reading."""
    return (record for record in read_shard(shard, config, ShardIntake()) if record.location in locations)


def way_to_split(source: Source, config: Config) -> Literal["ranges", "shares"] | None:
    """A conversation pairs calls with later results, so one reader has to see all of it."""
    intake = ShardIntake()
    router = Router(source.name, config, intake)
    for position, value in islice(containers.read(Shard(source), intake), 5):
        router.route(position, value)
    if intake.needs_whole_file or intake.container not in containers.SPLITTABLE:
        return None
    return "ranges" if intake.container == "JSONL" and containers.is_plain(source.path) else "shares"

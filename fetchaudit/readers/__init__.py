"""Turns sources into records: the `registry` picks a source's reader, and the `router` says what its values mean."""

from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from itertools import chain, islice, starmap

from fetchaudit.model.config import Config
from fetchaudit.model.errors import AuditError
from fetchaudit.model.records import MAX_URL_CHARS, Fetch, Location, Record, Step
from fetchaudit.readers import registry
from fetchaudit.readers.base import Block, Context, Values, Way, one_by_one
from fetchaudit.readers.crawls.columns import plain_fetches
from fetchaudit.readers.crawls.fields import Fields
from fetchaudit.readers.http import Response
from fetchaudit.readers.indexes.joining import Joiner
from fetchaudit.readers.router import Router
from fetchaudit.readers.shards import Shard, ShardIntake, Source
from fetchaudit.readers.sources import SourceFinder
from fetchaudit.readers.stores import saved_pages

__all__ = ["SourceFinder", "is_log", "read_batches", "read_fetch", "read_shard", "reopen", "way_to_split"]

_SAMPLE_VALUES = 5
_NO_FILE = Context(Source("", ""), Config(), ShardIntake())


def read_batches(shard: Shard, config: Config, intake: ShardIntake) -> Iterator[Sequence[Record]]:
    """Every record of the shard, in lists. Whatever does not become a record is accounted for in `intake`.

    Plain fetches are read as columns, and so keep no `logged` record.
    """
    return _with_chunks_joined(_batches(registry.read(shard, config, intake), Context(shard.source, config, intake)))


def read_shard(
    shard: Shard, config: Config, intake: ShardIntake, only: Set[int] | None = None, *, joins: bool = True
) -> Iterator[Record]:
    """The same records one by one, each with what its log holds. A reader may skip positions that are not in `only`.

    Without `joins`, each chunk of an index is a fetch by itself.
    """
    batches = _batches(one_by_one(registry.read(shard, config, intake, only)), Context(shard.source, config, intake))
    return chain.from_iterable(_with_chunks_joined(batches) if joins else batches)


def read_fetch(record: dict[str, object]) -> Fetch:
    """Read one native record that comes from no file, and so needs no URL."""
    url = str(record.get("url") or "").strip()
    fetch = Fields(record | {"url": url[:MAX_URL_CHARS] or "-"}, _NO_FILE).fetch()
    fetch.url, fetch.logged = url, None
    return fetch


def reopen(shard: Shard, locations: Set[Location], config: Config, *, joins: bool = True) -> Iterator[Record]:
    """The records at these locations, in the order of reading. Only a conversation needs the rest to be decoded."""
    left, intake = set(locations), ShardIntake()
    for record in (
        read_shard(shard, config, intake, {location.position for location in left}, joins=False) if left else ()
    ):
        if intake.needs_whole_file:
            break
        if record.location in left:
            left.remove(record.location)
            yield record
            if not left:
                break
    if left:
        yield from (
            record for record in read_shard(shard, config, ShardIntake(), joins=joins) if record.location in left
        )


def is_log(name: str, path: str, config: Config) -> bool:
    """Whether the file opens with records of fetches or steps. A feed or an API's list of bare URLs does not."""
    intake = ShardIntake()
    with suppress(AuditError):
        for record in islice(
            read_shard(Shard(SourceFinder().find(name, path)[0]), config, intake, joins=False), _SAMPLE_VALUES
        ):
            if isinstance(record, Step) or record.body is not None or record.status is not None:
                return intake.container != saved_pages.READER.name
    return False


def way_to_split(source: Source, config: Config) -> Way | None:
    """How several workers can share a source, if they can.

    A conversation pairs calls with later results, so one reader has to see all of it.
    """
    intake = ShardIntake()
    router = Router(source, config, intake)
    for position, value in islice(one_by_one(registry.read(Shard(source), config, intake)), _SAMPLE_VALUES):
        if isinstance(value, Fetch):
            return None
        if not isinstance(value, Response):
            _routed(router, position, value, intake)
    return None if intake.needs_whole_file or not intake.container else registry.way_to_split(source, config)


def _batches(values: Values, context: Context) -> Iterator[Sequence[Record]]:
    intake, routers = context.intake, list[Router]()

    def routed(position: int, value: object) -> list[Record]:
        # A folder of saved pages has very many sources, none of which needs a router.
        routers[:] = routers or [Router(context.source, context.config, intake)]
        return _routed(routers[0], position, value, intake)

    for position, value in values:
        if isinstance(value, Block):
            for part in plain_fetches(value, context):
                yield from [part] if isinstance(part, list) else starmap(routed, value.values(part.start, part.stop))
        elif isinstance(value, Fetch):
            intake.needs_whole_file = True
            yield [value]
        else:
            yield [value.fetch(position, context)] if isinstance(value, Response) else routed(position, value)
    try:
        last = routers[0].finish() if routers else []
    except Exception as error:
        intake.reject(
            None, f"the steps that were still open at the end of the file cannot be read ({error!r})", is_many=True
        )
    else:
        # These may be the answers of very many runs, and so too much for one batch.
        yield from ([record] for record in last)


def _with_chunks_joined(batches: Iterator[Sequence[Record]]) -> Iterator[Sequence[Record]]:
    """Hold back the chunks among some records, and give their pages after all the others."""
    joiner = None
    for batch in batches:
        # A list of plain fetches is long, and has no chunk.
        if not (batch and isinstance(batch[0], Fetch) and batch[0].hashes):
            for chunk in (one for one in batch if isinstance(one, Fetch) and one.chunks):
                (joiner := joiner or Joiner()).add(chunk)
            batch = [one for one in batch if not (isinstance(one, Fetch) and one.chunks)] if joiner else batch
        yield batch
    yield from ([page] for page in joiner.pages()) if joiner else ()


def _routed(router: Router, position: int, value: object, intake: ShardIntake) -> list[Record]:
    try:
        return router.route(position, value)
    except Exception as error:
        intake.reject(position, f"the record cannot be read ({error!r})")
        return []

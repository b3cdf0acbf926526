"""From files to records: `containers` take files apart, and `dialects` say what their contents mean."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

from fetchaudit.config import Config
from fetchaudit.readers import containers
from fetchaudit.readers.dialects import Router
from fetchaudit.readers.sources import Piece, Source
from fetchaudit.readers.tally import Tally
from fetchaudit.records import Record


def read_piece(piece: Piece, config: Config, tally: Tally) -> Iterator[Record]:
    """Every record of the piece. Whatever does not become a record is accounted for in `tally`."""
    router = Router(piece.source.name, config, tally)
    for position, value in containers.read(piece, tally):
        yield from router.route(position, value)
    yield from router.finish()


def way_to_split(source: Source, config: Config) -> Literal["ranges", "stripes"] | None:
    """A conversation pairs calls with later results, so one reader has to see all of it."""
    tally = Tally()
    router = Router(source.name, config, tally)
    for position, value in islice(containers.read(Piece(source), tally), 5):
        router.route(position, value)
    if tally.has_memory or tally.container not in containers.SPLITTABLE:
        return None
    return "ranges" if tally.container == "JSONL" and containers.is_plain(source.path) else "stripes"

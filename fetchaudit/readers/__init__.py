"""From files to records: `containers` take files apart, and `dialects` say what their contents mean."""

from collections.abc import Iterator

from fetchaudit.config import Config
from fetchaudit.readers import containers
from fetchaudit.readers.dialects import Router
from fetchaudit.readers.sources import Piece
from fetchaudit.readers.tally import Tally
from fetchaudit.records import Record


def read_piece(piece: Piece, config: Config, tally: Tally) -> Iterator[Record]:
    """Every record of the piece. Whatever does not become a record is accounted for in `tally`."""
    router = Router(piece.source.name, config, tally)
    for position, value in containers.read(piece, tally):
        yield from router.route(position, value)
    yield from router.finish()


def can_be_split(piece: Piece, config: Config) -> bool:
    """A conversation pairs calls with later results, so one reader has to see all of it."""
    tally = Tally()
    router = Router(piece.source.name, config, tally)
    for _, (position, value) in zip(range(20), containers.read(piece, tally), strict=False):
        router.route(position, value)
    return tally.container in containers.SPLITTABLE and not router.has_memory

"""Between the readers and the gate: a tool's result becomes the pages that it holds."""

from collections.abc import Iterable, Iterator

from fetchaudit.model.records import Record


def opened(records: Iterable[Record]) -> Iterator[Record]:
    """Pages from one result keep its `location`, and come out in a row."""
    yield from records

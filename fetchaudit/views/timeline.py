"""Fetches over time, summed up in a fixed number of cells."""

from datetime import datetime, timedelta
from typing import NamedTuple

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import Verdict
from fetchaudit.model.tables import FETCH_ORDER, IS_JUDGED, IS_OK, IS_UNUSABLE
from fetchaudit.views.rows import rows_of

# Keeps a fetch that is exactly on a cell's edge from being rounded into the cell before.
_NUDGE = 1e-9
_ROUND_LENGTHS = (
    *(timedelta(minutes=minutes) for minutes in (1, 5, 15, 30, 60, 120, 180, 360, 720)),
    *(timedelta(days=days) for days in (1, 2, 7, 14, 30, 91, 365)),
)


class Span(NamedTuple):
    """A period of time, either end of which may be unknown."""

    start: datetime | None
    end: datetime | None

    def at(self, share: float) -> datetime | None:
        """Return the time at a share of the span, or None if the span has no length and cells go by log order."""
        if self.start and self.end and self.start < self.end:
            return self.start + (self.end - self.start) * share
        return None


class Cell(Struct):
    """The counts of the judged fetches in one slice of a timeline."""

    of: str  # the host, page or other group whose timeline this is
    place: int  # from 0
    judged: int
    unusable: int
    successful: int
    silent: int
    verdict: Verdict | None  # that of one of its unusable fetches
    least_chars: int | None


class Timeline(Struct):
    """A span cut into `width` equal cells, with the counts of the fetches in each."""

    span: Span
    width: int
    # Only the cells that hold a judged fetch.
    cells: list[Cell]


def time_span(fetches: pl.LazyFrame) -> Span:
    """Find the times of the first and the last fetch."""
    return Span(*fetches.select(start=pl.col("ts").min(), end=pl.col("ts").max()).collect().row(0))


def round_span(span: Span, most_cells: int) -> tuple[Span, int]:
    """Widen a span so that each cell is a round time such as an hour or a day, and return it with its cell count."""
    start, end = span
    if start and end and start < end:
        midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
        for length in _ROUND_LENGTHS:
            first = midnight + (start - midnight) // length * length
            if (cells := (end - first) // length + 1) <= most_cells and end.year < datetime.max.year - 1:
                return Span(first, first + cells * length), cells
    return span, most_cells


def timelines(fetches: pl.LazyFrame, by: str, span: Span, width: int) -> dict[str, Timeline]:
    """Build a timeline for each value of the column `by` that has a judged fetch with a place in the span."""
    start, end = span
    fetches = fetches.filter(IS_JUDGED)
    if start and end and start < end:
        share = (pl.col("ts") - start).dt.total_microseconds() / ((end - start).total_seconds() * 1e6)
    else:
        fetches = fetches.sort(FETCH_ORDER)
        share = pl.int_range(pl.len()).over(by) / pl.len().over(by).clip(lower_bound=width)
    summed = (
        fetches.with_columns(of=by, place=(share * width + _NUDGE).cast(pl.Int64).clip(0, width - 1))
        .drop_nulls("place")
        .group_by("of", "place")
        .agg(
            judged=pl.len(),
            unusable=IS_UNUSABLE.sum(),
            successful=(IS_OK | pl.col("silent")).sum(),
            silent=pl.col("silent").sum(),
            verdict=pl.when(IS_UNUSABLE).then("verdict").min(),
            least_chars=pl.col("text_chars").min(),
        )
        .sort("of", "place")
    )
    found: dict[str, Timeline] = {}
    for cell in rows_of(summed, Cell):
        found.setdefault(cell.of, Timeline(span, width, [])).cells.append(cell)
    return found

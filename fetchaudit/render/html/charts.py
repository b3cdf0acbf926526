"""The geometry of the report's charts. Each is `WIDTH` by `HEIGHT` units, and is stretched to fit its place."""

from datetime import datetime, timedelta
from typing import NamedTuple

from fetchaudit.render.text import axis_labels, percent
from fetchaudit.views.timeline import Cell, Timeline

WIDTH, HEIGHT = 1000, 100
_SCALE_TOPS = (2, 4, 10, 20, 30, 40, 60, 80, 100)
_BAR_SHARE_OF_CELL = 0.76
_WIDEST_BAR = 60
# However little it stands for, a bar or a span has to be visible.
_LEAST_BAR, _LEAST_SPAN = 2, 14
_STRIP_BASE, _LEAST_STRIP_BAR = 12, 36
_AXIS_LABELS = 3
_LEAST_FETCHES_OF_A_HALF = 20


class Bar(NamedTuple):
    """One bar of a chart, with its position and size, and its time and value in words."""

    x: float
    width: float
    height: float
    is_bad: bool
    when: str
    value: str


class Bars(NamedTuple):
    """The bars of a chart, and the percentage at the top of its scale."""

    top_percent: int
    bars: list[Bar]


def bars(timeline: Timeline, *, silent_only: bool) -> Bars:
    """Lay out a bar for each cell, showing the share that was silent garbage, or else unusable in any way."""
    parts = [(cell, *_bad_and_total(cell, silent_only)) for cell in timeline.cells]
    parts = [(cell, bad, whole) for cell, bad, whole in parts if whole]
    highest = max((100 * bad / whole for _, bad, whole in parts), default=0)
    top, pitch = next(top for top in _SCALE_TOPS if top >= highest), WIDTH / timeline.width
    width = min(_WIDEST_BAR, pitch * _BAR_SHARE_OF_CELL)
    return Bars(
        top,
        [
            Bar(
                round((cell.place + 0.5) * pitch - width / 2, 1),
                round(width, 1),
                round(max(_LEAST_BAR, HEIGHT * 100 * bad / whole / top), 1),
                bool(bad),
                _when(timeline, cell),
                f"{bad:,} of {whole:,} ({percent(bad, whole)})",
            )
            for cell, bad, whole in parts
        ],
    )


def halves(timeline: Timeline) -> tuple[str, str] | None:
    """Write the shares of garbage in the two halves of a timeline, or return None with no times or few fetches."""
    sides = [[cell for cell in timeline.cells if (2 * cell.place >= timeline.width) == late] for late in (False, True)]
    early, late = ((sum(cell.silent for cell in side), sum(cell.successful for cell in side)) for side in sides)
    is_telling = min(early[1], late[1]) >= _LEAST_FETCHES_OF_A_HALF and timeline.span.at(0)
    return (percent(*early), percent(*late)) if is_telling else None


def strip(timeline: Timeline) -> tuple[str, str]:
    """Draw a timeline as two SVG paths: low bars for good cells, and taller ones for the unusable share.

    The unit of x is one cell.
    """
    good = "".join(f"M{cell.place} {HEIGHT}v-{_STRIP_BASE}" for cell in timeline.cells if not cell.unusable)
    bad = "".join(
        f"M{cell.place} {HEIGHT}v-{_LEAST_STRIP_BAR + (HEIGHT - _LEAST_STRIP_BAR) * cell.unusable // cell.judged}"
        for cell in timeline.cells
        if cell.unusable
    )
    return good, bad


def extent(timeline: Timeline | None, start: datetime | None, end: datetime | None) -> tuple[int, int] | None:
    """Find the x and the width of a period on a timeline, cut to fit it. Return None if a time is missing."""
    first, last = timeline.span if timeline else (None, None)
    if not (start and end and first and last and first < last):
        return None
    left, right = (round(WIDTH * min(1, max(0, (time - first) / (last - first)))) for time in (start, end))
    return min(left, WIDTH - _LEAST_SPAN), max(_LEAST_SPAN, right - left)


def along(timeline: Timeline) -> str:
    """Write the end of a chart's title, which says what its axis is."""
    return " over time" if timeline.span.at(0) else ", in the order of the logs"


def axis(timeline: Timeline) -> list[str]:
    """List the labels of a timeline's axis."""
    return axis_labels(*timeline.span, _AXIS_LABELS) or ["in log order"]


def _bad_and_total(cell: Cell, silent_only: bool) -> tuple[int, int]:
    """Return a cell's count of unusable fetches, and the count that they are a share of."""
    return (cell.silent, cell.successful) if silent_only else (cell.unusable, cell.judged)


def _when(timeline: Timeline, cell: Cell) -> str:
    """Say where a cell is: at which time, or else how far into the logs."""
    start, end = (timeline.span.at(place / timeline.width) for place in (cell.place, cell.place + 1))
    if not (start and end):
        return f"Part {cell.place + 1} of the logs"
    # Dividing the span can leave a round time a microsecond short.
    return f"From {start + timedelta(milliseconds=1):%Y-%m-%d %H:%M}"

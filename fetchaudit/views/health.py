"""What the views of a host and of a URL share: how its fetches went, and what came back."""

from datetime import datetime

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.tables import FETCH_ORDER, IS_JUDGED, IS_UNUSABLE, TELLS_OF_PAGE, in_fetch_order
from fetchaudit.views.rows import rows_of
from fetchaudit.views.timeline import Span, time_span

_COLUMNS = (
    *("fetch_id", *FETCH_ORDER, "_confirms", "ts", "url", "page", "host"),
    *("text_chars", "verdict", "rule", "reason", "excerpt", "silent"),
)
_MOST_CAUSES = 5
_LEAST_CELLS = 14


class Streak(Struct):
    is_broken: bool
    start: datetime | None
    fetches: int


class Cause(Struct):
    verdict: Verdict
    rule: str
    fetches: int
    reason: str | None
    excerpt: str | None
    fetch_id: str


class Health(Struct):
    span: Span
    fetches: int
    judged: int
    unusable: int
    silent: int
    # None if no fetch was unusable.
    streak: Streak | None
    causes: list[Cause]
    latest_fetch_id: str
    latest_verdict: Verdict


def ordered_fetches(verdicts: pl.LazyFrame) -> pl.DataFrame:
    return in_fetch_order(verdicts.select(_COLUMNS).collect())


def health_of(fetches: pl.DataFrame, outage: Streak | None = None) -> Health:
    """`outage` is an open host-wide incident, which a stray good fetch does not end."""
    judged = fetches.filter(IS_JUDGED)
    bad = judged.filter(IS_UNUSABLE)
    return Health(
        time_span(fetches.lazy()),
        fetches=fetches.height,
        judged=judged.height,
        unusable=bad.height,
        silent=int(bad["silent"].sum()),
        streak=(outage or _last_streak(fetches.filter(TELLS_OF_PAGE))) if bad.height else None,
        causes=_causes(bad) if bad.height else [],
        latest_fetch_id=fetches["fetch_id"][-1],
        latest_verdict=Verdict(fetches["verdict"][-1]),
    )


def cells_for(fetches: pl.DataFrame, room: int) -> int:
    """No more cells than one URL has fetches, or regular fetches would leave gaps."""
    most: int = fetches.group_by("page").len().select(pl.col("len").max()).item()
    return max(_LEAST_CELLS, min(room, most if most > 1 else room))


def _last_streak(judged: pl.DataFrame) -> Streak:
    stretch = IS_UNUSABLE.rle_id()
    last = judged.filter(stretch == stretch.max())
    return Streak(last["verdict"][0] in UNUSABLE, last["ts"][0], last.height)


def _causes(bad: pl.DataFrame) -> list[Cause]:
    causes = (
        bad.lazy()
        .group_by("verdict", "rule")
        .agg(pl.col("reason", "excerpt", "fetch_id").first(), fetches=pl.len())
        .sort("fetches", "rule", "verdict", descending=[True, False, False])
    )
    return rows_of(causes.head(_MOST_CAUSES), Cause)

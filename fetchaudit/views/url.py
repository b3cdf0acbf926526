"""One URL over time."""

from datetime import datetime

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import Verdict
from fetchaudit.model.tables import IS_UNUSABLE
from fetchaudit.store.audit import Audit
from fetchaudit.views.health import Health, cells_for, health_of, ordered_fetches
from fetchaudit.views.lookup import find_page
from fetchaudit.views.rows import rows_of
from fetchaudit.views.timeline import Timeline, timelines

_MOST_STRETCHES = 20


class Stretch(Struct):
    """Fetches in a row with one verdict."""

    verdict: Verdict
    start: datetime | None
    end: datetime | None
    fetches: int
    least_chars: int | None
    most_chars: int | None


class UrlView(Struct):
    url: str
    health: Health
    timeline: Timeline | None
    stretches: int
    last_stretches: list[Stretch]
    # The first fetch of the last unusable stretch.
    breaking_fetch_id: str | None


def url_view(audit: Audit, given: str, most_cells: int) -> UrlView:
    page = find_page(audit, given)
    fetches = ordered_fetches(audit.verdicts.filter(pl.col("page") == page))
    health = health_of(fetches)
    stretches = fetches.group_by(stretch=pl.col("verdict").rle_id(), maintain_order=True).agg(
        pl.col("verdict", "fetch_id").first(),
        start=pl.col("ts").min(),
        end=pl.col("ts").max(),
        fetches=pl.len(),
        least_chars=pl.col("text_chars").min(),
        most_chars=pl.col("text_chars").max(),
    )
    return UrlView(
        fetches["url"][-1],
        health,
        timeline=timelines(fetches.lazy(), "page", health.span, cells_for(fetches, most_cells)).get(page),
        stretches=stretches.height,
        last_stretches=rows_of(stretches.tail(_MOST_STRETCHES), Stretch),
        breaking_fetch_id=stretches.select(pl.col("fetch_id").filter(IS_UNUSABLE).last()).item(),
    )

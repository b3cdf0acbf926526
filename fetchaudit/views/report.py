"""All the views that the HTML report needs, gathered so that it can stand without the tables."""

import polars as pl
from msgspec import Struct

from fetchaudit.model.tables import IS_JUDGED
from fetchaudit.store.audit import Audit
from fetchaudit.views.figures import (
    Figures,
    HostHarm,
    UnreadReason,
    rank_incidents,
    ranked_hosts,
    unread_reasons,
    worst_first,
)
from fetchaudit.views.garbage import Garbage, garbage_of
from fetchaudit.views.health import HostView, host_views
from fetchaudit.views.overview import Overview, overview_of, worst_fetches
from fetchaudit.views.refetch import to_refetch
from fetchaudit.views.rows import IncidentRow, Listing, RejectRow, RunRow, StepRow, listing_of
from fetchaudit.views.run import RunView, run_views
from fetchaudit.views.timeline import Span, Timeline, round_span, timelines
from fetchaudit.views.window import Unsure, Window

_TREND_CELLS = 36
_HOST_CELLS = 56


class Room(Struct, frozen=True):
    """The report's size limits: the rows of a list, and the hosts, runs or texts that are shown in detail."""

    rows: int = 1000
    details: int = 100


class UnjudgedReason(Struct):
    """One reason why fetches could not be judged, with their count and the id of one of them."""

    rule: str
    reason: str | None
    fetches: int
    fetch_id: str


class Report(Struct, kw_only=True):
    """Everything that the HTML report shows."""

    overview: Overview
    scope: str
    unsure: Unsure | None
    trend: Timeline | None
    urls_to_refetch: int
    hosts: Listing[HostHarm]
    host_timelines: dict[str, Timeline]
    host_details: dict[str, HostView]
    incidents: Listing[IncidentRow]
    garbage: Garbage
    runs: Listing[RunRow]
    worst_fetch_of_run: dict[str, StepRow]
    run_details: dict[str, RunView]
    unjudged: Listing[UnjudgedReason]
    # Unjudged fetches that count as unread calls too.
    unjudged_and_unread: int
    unread: Listing[UnreadReason]
    rejects: Listing[RejectRow]


def report_of(whole: Audit, window: Window, figures: Figures, room: Room) -> Report:
    """Gather the report's views for the part of an audit that is inside a window."""
    audit = window.narrow(whole)
    # A chart of the few fetches that have a time would mislead, so then it goes by the order of the log.
    is_mostly_timed = 2 * audit.verdicts.select(pl.col("ts").count()).collect().item() >= figures.fetches
    span, cells = round_span(Span(figures.start, figures.end) if is_mostly_timed else Span(None, None), _TREND_CELLS)
    hosts = listing_of(ranked_hosts(audit), HostHarm, room.rows)
    names = [host.host for host in hosts.rows]
    detailed = list(dict.fromkeys([*(incident.host for incident in figures.top_incidents), *names]))[: room.details]
    runs = listing_of(_ranked_runs(audit), RunRow, room.rows)
    run_ids = [run.run_id for run in runs.rows]
    return Report(
        overview=overview_of(audit, whole, figures, cells),
        scope=str(window),
        unsure=window.unsure(whole),
        trend=timelines(audit.verdicts.with_columns(all=pl.lit("all")), "all", span, cells).get("all"),
        urls_to_refetch=len(to_refetch(audit)),
        hosts=hosts,
        host_timelines=timelines(audit.verdicts.filter(pl.col("host").is_in(names)), "host", span, cells),
        host_details={view.host: view for view in host_views(audit, detailed, _HOST_CELLS)},
        incidents=listing_of(rank_incidents(audit.incidents), IncidentRow, room.rows),
        garbage=garbage_of(audit.verdicts, figures.intake.score_threshold, room.details),
        runs=runs,
        worst_fetch_of_run=worst_fetches(audit, run_ids),
        # A run is shown whole, with the sub-agents that are outside the window.
        run_details={view.dag.run.run_id: view for view in run_views(whole, run_ids[: room.details])},
        unjudged=listing_of(_unjudged_reasons(audit), UnjudgedReason, room.details),
        unjudged_and_unread=_unjudged_and_unread(audit),
        unread=listing_of(unread_reasons(audit.steps), UnreadReason, room.details),
        rejects=listing_of(audit.rejects.sort("source", "position"), RejectRow, room.details),
    )


def _ranked_runs(audit: Audit) -> pl.LazyFrame:
    return audit.runs.sort(
        worst_first("answer_state"), -pl.col("blast_radius"), ~pl.col("unverified"), -pl.col("unusable"), "run_id"
    )


def _unjudged_and_unread(audit: Audit) -> int:
    """Count the unjudged fetches that are unread calls too."""
    both = audit.verdicts.filter(~IS_JUDGED).join(audit.steps.drop_nulls("unread"), on="fetch_id", how="semi")
    return int(both.select(pl.len()).collect().item())


def _unjudged_reasons(audit: Audit) -> pl.LazyFrame:
    return (
        audit.verdicts.filter(~IS_JUDGED)
        .group_by("rule", "reason")
        .agg(pl.col("fetch_id").min(), fetches=pl.len())
        .sort("fetches", "fetch_id", descending=[True, False])
    )

"""All the views that the HTML report needs, gathered so that it can stand without the tables."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import Verdict
from fetchaudit.model.marks import Mark
from fetchaudit.model.tables import IS_GOOD, IS_JUDGED, IS_UNUSABLE
from fetchaudit.store.audit import Audit
from fetchaudit.views.answers import IS_HURT, Answer, answers_in
from fetchaudit.views.chunks import IndexView, index_view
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
_MOST_URLS = 5
_PAGES_A_ROW = 2


class Room(Struct, frozen=True):
    """The report's size limits: the rows of a list, and the hosts, runs or texts that are shown in detail."""

    rows: int = 1000
    details: int = 100


class UnjudgedReason(Struct):
    """One reason why fetches could not be judged, with their count and the first few of their URLs."""

    rule: str
    reason: str | None
    fetches: int
    urls: int
    first_urls: list[str]
    fetch_id: str


class PageRow(Struct):
    """How one page stands: a row of the `pages` table, with the facts of its latest judged fetch."""

    page: str
    url: str
    host: str
    fetches: int
    failures: int
    verdict: Verdict
    known: bool
    fetch_id: str
    record_id: str | None
    rule: str
    status: int | None
    reason: str | None
    doubtful: bool
    last_fetched: datetime | None
    last_good: datetime | None
    was_good: bool


class Report(Struct, kw_only=True):
    """Everything that the HTML report shows."""

    overview: Overview
    window: Window
    unsure: Unsure | None
    trend: Timeline | None
    urls_to_refetch: int
    hosts: Listing[HostHarm]
    host_timelines: dict[str, Timeline]
    host_details: dict[str, HostView]
    pages: Listing[PageRow]
    incidents: Listing[IncidentRow]
    garbage: Garbage
    index: IndexView
    marks: Listing[Mark]
    answers: Listing[Answer]
    runs: Listing[RunRow]
    worst_fetch_of_run: dict[str, StepRow]
    run_details: dict[str, RunView]
    unjudged: Listing[UnjudgedReason]
    # Unjudged fetches that count as unread calls too.
    unjudged_and_unread: int
    unread: Listing[UnreadReason]
    rejects: Listing[RejectRow]


def report_of(whole: Audit, window: Window, figures: Figures, marks: Sequence[Mark], room: Room) -> Report:
    """Gather the report's views for the part of an audit that is inside a window."""
    audit = window.narrow(whole)
    # A chart of the few fetches that have a time would mislead, so then it goes by the order of the log.
    is_mostly_timed = 2 * audit.verdicts.select(pl.col("ts").count()).collect().item() >= figures.fetches
    span, cells = round_span(Span(figures.start, figures.end) if is_mostly_timed else Span(None, None), _TREND_CELLS)
    hosts = listing_of(ranked_hosts(audit), HostHarm, room.rows)
    names = [host.host for host in hosts.rows]
    answers = listing_of(answers_in(whole, window.answers(audit.steps).filter(IS_HURT)).lazy(), Answer, room.details)
    runs = listing_of(_ranked_runs(audit), RunRow, room.rows)
    run_ids = [run.run_id for run in runs.rows]
    detailed_runs = [*dict.fromkeys([*(answer.run_id for answer in answers.rows), *run_ids])][: room.details]
    # A run is shown whole, with the sub-agents that are outside the window.
    run_details = {view.dag.run.run_id: view for view in run_views(whole, detailed_runs)}
    harmful = [view.dag.steps[node] for view in run_details.values() for node in view.harmful]
    worst_hosts = [*dict.fromkeys([*(incident.host for incident in figures.top_incidents), *names])][: room.details]
    # Whatever harmed an answer has a page too, however little else went wrong on its host.
    harming_hosts = [
        *dict.fromkeys(filter(None, [*(one.host for one in answers.rows), *(one.host for one in harmful)]))
    ][: room.details]
    detailed = [*dict.fromkeys([*worst_hosts, *harming_hosts])]
    return Report(
        overview=overview_of(audit, whole, figures, cells),
        window=window,
        pages=listing_of(_ranked_pages(audit), PageRow, _PAGES_A_ROW * room.rows),
        index=index_view(audit, room.details),
        marks=Listing([*reversed(marks)][: room.details], len(marks)),
        answers=answers,
        unsure=window.unsure(whole),
        trend=timelines(audit.verdicts.with_columns(all=pl.lit("all")), "all", span, cells).get("all"),
        urls_to_refetch=len(to_refetch(audit)),
        hosts=hosts,
        host_timelines=timelines(audit.verdicts.filter(pl.col("host").is_in(names)), "host", span, cells),
        host_details={view.host: view for view in host_views(audit, detailed, _HOST_CELLS)},
        incidents=listing_of(rank_incidents(audit.incidents), IncidentRow, room.rows),
        garbage=garbage_of(
            audit.verdicts,
            figures.intake.score_threshold,
            room.details,
            [step.fetch_id for step in harmful if step.fetch_id],
        ),
        runs=runs,
        worst_fetch_of_run=worst_fetches(audit, run_ids),
        run_details=run_details,
        unjudged=listing_of(_unjudged_reasons(audit), UnjudgedReason, room.details),
        unjudged_and_unread=_unjudged_and_unread(audit),
        unread=listing_of(unread_reasons(audit.steps), UnreadReason, room.details),
        rejects=listing_of(audit.rejects.sort("source", "position"), RejectRow, room.details),
    )


def _ranked_pages(audit: Audit) -> pl.LazyFrame:
    """List the pages that are broken, then those that have failed, and then those that are doubtful."""
    counts = audit.verdicts.group_by("page").agg(failures=IS_UNUSABLE.sum().cast(pl.Int64), was_good=IS_GOOD.any())
    latest = audit.verdicts.select("fetch_id", "record_id", "rule", "status", "reason", "doubtful")
    pages = audit.pages.join(counts, on="page").join(latest, on="fetch_id")
    return pages.sort(~IS_UNUSABLE, "known", -pl.col("failures"), ~pl.col("doubtful"), "page")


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
        .agg(
            pl.col("fetch_id").min(),
            fetches=pl.len(),
            urls=pl.col("url").n_unique(),
            first_urls=pl.col("url").unique().sort().head(_MOST_URLS),
        )
        .sort("fetches", "fetch_id", descending=[True, False])
    )

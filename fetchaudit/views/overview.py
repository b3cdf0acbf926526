"""The overview that opens a report: the figures, and the details that are shown beside them."""

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import Verdict
from fetchaudit.model.tables import IS_UNUSABLE
from fetchaudit.store.audit import Audit
from fetchaudit.views.figures import Figures, worst_first
from fetchaudit.views.rows import StepRow, rows_of
from fetchaudit.views.suggest import suggest
from fetchaudit.views.timeline import Span, Timeline, timelines

# A logger is suspected when at least this many cut pages, and more than this share of them, are this near one size.
_LEAST_CUT_PAGES = 5
_SHARE_CUT_ALIKE = 0.8
_SIZE_TOLERANCE = 0.03


class LoggerCut(Struct):
    """Evidence that a logger cuts bodies: how many cut pages have about the same size, and that size."""

    pages: int
    usual_bytes: float


class Overview(Struct):
    """An audit's figures, with timelines of its worst hosts, the worst fetch of its worst runs, and hints."""

    figures: Figures
    host_timelines: dict[str, Timeline]
    worst_fetch_of_run: dict[str, StepRow]
    logger_cut: LoggerCut | None
    has_suggestions: bool


def overview_of(audit: Audit, whole: Audit, figures: Figures, cells: int) -> Overview:
    """Build the overview of `audit`, which is the part of `whole` that the report is about."""
    worst_hosts = audit.verdicts.filter(pl.col("host").is_in([host.host for host in figures.top_hosts]))
    return Overview(
        figures,
        timelines(worst_hosts, "host", Span(figures.start, figures.end), cells),
        worst_fetches(audit, [run.run_id for run in figures.top_runs]),
        _logger_cut(audit),
        has_suggestions=bool(figures.verdicts[Verdict.DRIFTED] and suggest(whole.verdicts)),
    )


def worst_fetches(audit: Audit, run_ids: list[str]) -> dict[str, StepRow]:
    """Find the unusable fetch that did the most harm in each of these runs, by run id."""
    bad = audit.steps.filter(IS_UNUSABLE & pl.col("run_id").is_in(run_ids))
    worst = bad.sort(worst_first("answer_impact"), -pl.col("blast_radius"), "order").unique("run_id", keep="first")
    fetches = audit.verdicts.filter(IS_UNUSABLE).select("fetch_id", "host", "rule", "status")
    return {step.run_id: step for step in rows_of(worst.join(fetches, on="fetch_id", how="left"), StepRow)}


def _logger_cut(audit: Audit) -> LoggerCut | None:
    """Detect a logger that cuts every page at one length. A transfer, by contrast, may break anywhere."""
    size = pl.col("body_bytes")
    cuts = audit.verdicts.filter(rule="cut_markup").group_by("page").agg(size.max())
    alike = (size - size.median()).abs() <= _SIZE_TOLERANCE * size.median()
    usual, pages, share = cuts.select(size.median(), pages=alike.sum(), share=alike.mean()).collect().row(0)
    return LoggerCut(pages, usual) if pages >= _LEAST_CUT_PAGES and share > _SHARE_CUT_ALIKE else None

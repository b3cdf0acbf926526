"""An audit's headline figures, and the rankings of its hosts, URLs, runs, incidents and unread calls."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import UNUSABLE, State, StepKind, Verdict
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import FORMAT_VERSION, IS_JUDGED, IS_OK, IS_UNUSABLE
from fetchaudit.store.audit import Audit
from fetchaudit.views.rows import IncidentRow, RejectRow, RunRow, rows_of

# The columns that say what unusable fetches did to runs, the gravest first.
HARM = ("poisoned_answers", "suspect_answers", "blast_radius")
# The length of each `top_` list in `Figures`.
TOP = 5

_SILENT = pl.col("silent")
_HURT = (State.POISONED.value, State.SUSPECT.value)
IS_HARMFUL_RETRIEVAL = (pl.col("kind") == StepKind.RETRIEVAL.value) & pl.col("answer_impact").is_in(_HURT)
# In an incident's weight, a run that it reached counts as this many fetches.
_FETCHES_PER_RUN = 3
# And an incident that the log shows openly keeps this share of a silent one's weight.
_WEIGHT_IF_LOGGED = 0.1
_MOST_TOOLS = 3


class UnreadReason(Struct):
    """One reason why tool calls could not be read, with the calls, runs and tools that it applies to."""

    reason: str
    calls: int
    runs: int
    tools: list[str]
    # One of those runs.
    run_id: str


class HostHarm(Struct):
    """A host's counts of judged and unusable fetches, and the harm that they did to runs."""

    host: str
    fetches: int
    unusable: int
    silent: int
    poisoned_answers: int
    suspect_answers: int
    blast_radius: int


class UrlHarm(Struct):
    """A URL that had unusable fetches, and the harm that they did to runs."""

    url: str
    verdict: Verdict
    fetch_id: str
    poisoned_answers: int
    suspect_answers: int
    blast_radius: int


class Figures(Struct, kw_only=True):
    """An audit's totals, with the worst few entries of each list."""

    format_version: int = FORMAT_VERSION
    start: datetime | None
    end: datetime | None
    fetches: int
    hosts: int
    # Judged fetches that the log calls successful, and those of them that were unusable.
    successful: int
    silent: int
    garbage_percent: float
    # Fetches that are OK, but near the line.
    doubtful: int
    verdicts: dict[Verdict, int]
    # Pages, those whose latest judged fetch is unusable, and those of these that are marked as known.
    pages: int
    bad_pages: int
    known: int
    missing_hosts: list[str]
    # The chunks of indexes, those of unusable pages, and the runs whose answer rests on a bad chunk.
    chunks: int
    bad_chunks: int
    answers_from_bad_chunks: int
    incidents: int
    open_incidents: int
    runs: int
    answers: dict[State, int]
    runs_with_problems: int
    # Calls that seem to fetch a page that could not be read, their runs, and the answers that they leave unverified.
    unread: int
    runs_with_unread: int
    unverified_answers: dict[State, int]
    rejects: int
    top_incidents: list[IncidentRow]
    top_hosts: list[HostHarm]
    top_runs: list[RunRow]
    top_urls: list[UrlHarm]
    top_rejects: list[RejectRow]
    top_unread: list[UnreadReason]
    intake: Intake

    @property
    def judged(self) -> int:
        """The number of fetches with a verdict other than UNJUDGED."""
        return self.fetches - self.verdicts[Verdict.UNJUDGED]

    @property
    def failed_openly(self) -> int:
        """The number of unusable fetches whose failure the log itself shows."""
        return sum(number for verdict, number in self.verdicts.items() if verdict in UNUSABLE) - self.silent


def figures_of(audit: Audit, intake: Intake, missing_hosts: Sequence[str] = ()) -> Figures:
    """Count an audit's totals, and pick the worst entries of each list."""
    totals = [
        audit.verdicts.select(
            start=pl.col("ts").min(),
            end=pl.col("ts").max(),
            fetches=pl.len(),
            silent=_SILENT.sum(),
            doubtful=pl.col("doubtful").sum(),
            successful=(IS_OK | _SILENT).sum(),
        ),
        audit.verdicts.group_by("host").len().select(hosts=pl.len()),
        audit.pages.select(pages=pl.len(), bad_pages=IS_UNUSABLE.sum(), known=pl.col("known").sum()),
        audit.chunks.select(chunks=pl.len(), bad_chunks=IS_UNUSABLE.sum()),
        audit.steps.filter(IS_HARMFUL_RETRIEVAL).select(answers_from_bad_chunks=pl.col("run_id").n_unique()),
        audit.incidents.select(incidents=pl.len(), open_incidents=pl.col("open").sum()),
        audit.runs.select(runs=pl.len(), runs_with_problems=pl.col("problem").count()),
        audit.runs.select(pl.col("unread").sum()),
        _runs_with_unread(audit).select(runs_with_unread=pl.len()),
        audit.rejects.select(rejects=pl.len()),
    ]
    numbers = {name: value for query in totals for name, value in query.collect().row(0, named=True).items()}
    verdicts = dict(audit.verdicts.group_by("verdict").len().collect().iter_rows())
    return Figures(
        **numbers,
        garbage_percent=garbage_percent(audit.verdicts),
        verdicts={verdict: verdicts.get(verdict, 0) for verdict in Verdict},
        answers=_answers_by_state(audit.runs),
        unverified_answers=_answers_by_state(audit.runs.filter("unverified")),
        top_incidents=rows_of(rank_incidents(audit.incidents).head(TOP), IncidentRow),
        top_hosts=rows_of(ranked_hosts(audit).filter(pl.col("unusable") > 0).head(TOP), HostHarm),
        top_runs=rows_of(_hurt_runs(audit.runs).head(TOP), RunRow),
        top_urls=rows_of(_ranked_urls(audit).head(TOP), UrlHarm),
        top_rejects=rows_of(audit.rejects.sort("source", "position").head(TOP), RejectRow),
        top_unread=rows_of(unread_reasons(audit.steps).head(TOP), UnreadReason),
        missing_hosts=[*missing_hosts],
        intake=intake,
    )


def harm_by_fetch(audit: Audit) -> pl.LazyFrame:
    """List every unusable fetch, with the `HARM` columns that say what it did to runs."""
    impact = pl.col("answer_impact")
    harm = (
        audit.steps.filter(IS_UNUSABLE)
        .group_by("fetch_id")
        .agg(
            poisoned_answers=(impact == State.POISONED.value).sum(),
            suspect_answers=(impact == State.SUSPECT.value).sum(),
            blast_radius=pl.col("blast_radius").sum(),
        )
    )
    return (
        audit.verdicts.filter(IS_UNUSABLE).join(harm, on="fetch_id", how="left").with_columns(pl.col(HARM).fill_null(0))
    )


def worst_first(state: str) -> pl.Expr:
    """Make a sort key for a column of states: poisoned first, then suspect, then the rest."""
    return pl.col(state).replace_strict(_HURT, range(len(_HURT)), default=len(_HURT))


def rank_incidents(incidents: pl.LazyFrame) -> pl.LazyFrame:
    """Sort incidents by the attention that they need. Silent, large and open ones, and those in runs, weigh most."""
    size = pl.col("fetches") + _FETCHES_PER_RUN * pl.col("runs")
    weight = size * (_WEIGHT_IF_LOGGED + pl.col("silent") / pl.col("fetches")) * (1 + pl.col("open").cast(pl.Int64))
    return incidents.sort(-weight, -pl.col("fetches"), "host", "url", "start", "verdict")


def unread_reasons(steps: pl.LazyFrame) -> pl.LazyFrame:
    """Group unread calls by their reason, the most common first, with the columns of `UnreadReason`."""
    return (
        steps.drop_nulls("unread")
        .group_by(reason="unread")
        .agg(
            pl.col("run_id").min(),
            calls=pl.len(),
            runs=pl.col("run_id").n_unique(),
            tools=pl.col("tool").drop_nulls().unique().sort().head(_MOST_TOOLS),
        )
        .sort("calls", "reason", descending=[True, False])
    )


def _runs_with_unread(audit: Audit) -> pl.LazyFrame:
    """List the runs with an unread call, of their own or of a sub-agent."""
    unread = audit.runs.filter(pl.col("unread") > 0)
    names = pl.concat([unread.select("run_id"), unread.select(run_id="parent_run_id")])
    return audit.runs.join(names, on="run_id", how="semi")


def garbage_percent(verdicts: pl.LazyFrame) -> float:
    """Work out what percentage of the fetches that the log calls successful were unusable."""
    return float(verdicts.select(100 * _SILENT.sum() / (IS_OK | _SILENT).sum().clip(1)).collect().item())


def bad_page_percent(pages: pl.LazyFrame) -> float:
    """Work out what percentage of the judged pages are unusable now, apart from known ones."""
    bad, judged = pages.filter(IS_JUDGED, ~pl.col("known")).select(IS_UNUSABLE.sum(), pl.len()).collect().row(0)
    return float(100 * bad / max(1, judged))


def ranked_hosts(audit: Audit) -> pl.LazyFrame:
    """List every host, the worst first, with the columns of `HostHarm`."""
    return (
        audit.verdicts.group_by("host")
        .agg(fetches=IS_JUDGED.sum(), unusable=IS_UNUSABLE.sum(), silent=_SILENT.sum())
        .join(harm_by_fetch(audit).group_by("host").agg(pl.col(HARM).sum()), on="host", how="left")
        .with_columns(pl.col(HARM).fill_null(0))
        .sort("unusable", "silent", "host", descending=[True, True, False])
    )


def _hurt_runs(runs: pl.LazyFrame) -> pl.LazyFrame:
    """List the runs with a poisoned or suspect answer, or with any poisoned step, the worst first."""
    hurt = runs.filter(pl.col("answer_state").is_in(_HURT) | (pl.col("blast_radius") > 0))
    return hurt.sort(worst_first("answer_state"), -pl.col("blast_radius"), "run_id")


def _answers_by_state(runs: pl.LazyFrame) -> dict[State, int]:
    counts = dict(runs.group_by("answer_state").len().collect().iter_rows())
    return {state: counts.get(state, 0) for state in State}


def _ranked_urls(audit: Audit) -> pl.LazyFrame:
    """List the URLs that harmed a run, the worst first, with the columns of `UrlHarm`."""
    return (
        harm_by_fetch(audit)
        .filter(pl.sum_horizontal(HARM) > 0)
        .group_by("page")
        .agg(pl.col("url", "verdict", "fetch_id").min(), pl.col(HARM).sum())
        .sort(*(-pl.col(name).cast(pl.Int64) for name in HARM), "page")
    )

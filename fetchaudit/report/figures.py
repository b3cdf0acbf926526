"""The report's numbers and rankings. `--json` prints them, and `overview` draws them."""

from datetime import datetime
from typing import Any

import msgspec
import polars as pl

from fetchaudit.model.enums import State, Verdict
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import FORMAT_VERSION, IS_JUDGED, IS_OK, IS_UNUSABLE
from fetchaudit.store.audit import Audit

Row = dict[str, Any]

TOP = 5
HARM = ("poisoned_answers", "suspect_answers", "blast_radius")
silent, answer_state = pl.col("silent"), pl.col("answer_state")


class Figures(msgspec.Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    start: datetime | None
    end: datetime | None
    fetches: int
    hosts: int
    # Judged fetches that the log calls successful, and those of them that were unusable.
    successful: int
    silent: int
    garbage_percent: float
    verdicts: dict[str, int]
    incidents: int
    open_incidents: int
    runs: int
    answers: dict[str, int]
    runs_with_problems: int
    rejects: int
    top_incidents: list[Row]
    top_hosts: list[Row]
    top_runs: list[Row]
    top_urls: list[Row]
    top_rejects: list[Row]
    intake: Intake


def harm_by_fetch(audit: Audit) -> pl.LazyFrame:
    """Every unusable fetch, with what it did to runs."""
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


def rank_incidents(incidents: pl.LazyFrame) -> pl.LazyFrame:
    """Failures that nobody was told of come first, and of those the ones that are large, open or reached a run."""
    size = (pl.col("fetches") + 3 * pl.col("runs")) * (0.1 + silent / pl.col("fetches"))
    weight = size * (1 + pl.col("open").cast(pl.Int64))
    return incidents.sort(-weight, -pl.col("fetches"), "host", "url", "start", "verdict")


def compute(audit: Audit, intake: Intake) -> Figures:
    hosts = audit.verdicts.group_by("host").agg(
        fetches=IS_JUDGED.sum(), unusable=IS_UNUSABLE.sum(), silent=silent.sum()
    )
    harm = harm_by_fetch(audit)
    severity = answer_state.replace_strict({State.POISONED.value: 0, State.SUSPECT.value: 1}, default=2)
    hurt_runs = audit.runs.filter((severity < 2) | (pl.col("blast_radius") > 0))
    queries = [
        audit.verdicts.select(
            start=pl.col("ts").min(),
            end=pl.col("ts").max(),
            fetches=pl.len(),
            silent=silent.sum(),
            successful=(IS_OK | silent).sum(),
        ),
        audit.incidents.select(incidents=pl.len(), open_incidents=pl.col("open").sum()),
        audit.runs.select(runs=pl.len(), runs_with_problems=pl.col("problem").count()),
        audit.rejects.select(rejects=pl.len()),
        hosts.select(hosts=pl.len()),
        audit.verdicts.group_by("verdict").len(),
        audit.runs.group_by(answer_state).len(),
    ]
    rankings = {
        "top_incidents": rank_incidents(audit.incidents),
        "top_hosts": hosts.filter(pl.col("unusable") > 0)
        .join(harm.group_by("host").agg(pl.col(HARM).sum()), on="host")
        .sort("silent", "unusable", "host", descending=[True, True, False]),
        "top_runs": hurt_runs.sort(severity, -pl.col("blast_radius"), "run_id"),
        "top_urls": harm.filter(pl.sum_horizontal(HARM) > 0)
        .group_by("page")
        .agg(pl.col("url", "verdict", "fetch_id").min(), pl.col(HARM).sum())
        .sort(*(-pl.col(name).cast(pl.Int64) for name in HARM), "page")
        .drop("page"),
        "top_rejects": audit.rejects.sort("source", "position"),
    }
    *totals, verdict_counts, answer_counts = (query.collect() for query in queries)
    numbers = {name: value for frame in totals for name, value in frame.row(0, named=True).items()}
    verdicts, answers = dict(verdict_counts.iter_rows()), dict(answer_counts.iter_rows())
    numbers |= {name: ranking.head(TOP).collect().to_dicts() for name, ranking in rankings.items()}
    return Figures(
        **numbers,
        garbage_percent=100 * numbers["silent"] / max(1, numbers["successful"]),
        verdicts={verdict.value: verdicts.get(verdict, 0) for verdict in Verdict},
        answers={state.value: answers.get(state, 0) for state in State},
        intake=intake,
    )

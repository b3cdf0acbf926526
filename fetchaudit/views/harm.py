"""What unusable fetches did to runs, and the order in which runs and incidents deserve attention."""

import polars as pl

from fetchaudit.model.enums import State
from fetchaudit.model.tables import IS_UNUSABLE
from fetchaudit.store.audit import Audit

HARM = ("poisoned_answers", "suspect_answers", "blast_radius")
_HURT = (State.POISONED.value, State.SUSPECT.value)
# In an incident's weight, a run that it reached counts as this many fetches.
_FETCHES_PER_RUN = 3
# And an incident that the log shows openly keeps this share of a silent one's weight.
_WEIGHT_IF_LOGGED = 0.1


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


def worst_first(state: str) -> pl.Expr:
    """A sort key for a column of states."""
    return pl.col(state).replace_strict(_HURT, range(len(_HURT)), default=len(_HURT))


def hurt_runs(runs: pl.LazyFrame) -> pl.LazyFrame:
    hurt = runs.filter(pl.col("answer_state").is_in(_HURT) | (pl.col("blast_radius") > 0))
    return hurt.sort(worst_first("answer_state"), -pl.col("blast_radius"), "run_id")


def rank_incidents(incidents: pl.LazyFrame) -> pl.LazyFrame:
    """Failures that nobody was told of come first, and of those the ones that are large, open or reached a run."""
    size = pl.col("fetches") + _FETCHES_PER_RUN * pl.col("runs")
    weight = size * (_WEIGHT_IF_LOGGED + pl.col("silent") / pl.col("fetches")) * (1 + pl.col("open").cast(pl.Int64))
    return incidents.sort(-weight, -pl.col("fetches"), "host", "url", "start", "verdict")

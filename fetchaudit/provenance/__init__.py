"""Provenance: each run's DAG, and what its bad fetches did to it. Frames in, frames out."""

from collections.abc import Callable

import polars as pl

from fetchaudit.model.enums import GIVEN_KINDS, READING_KINDS, State
from fetchaudit.model.tables import IS_OK, IS_UNJUDGED_STEP, IS_UNUSABLE, RANKED_STATE, TABLES, conform
from fetchaudit.provenance.assembly import RESOLVED_STEPS
from fetchaudit.provenance.edges import Carries, declared_edges, find_problems
from fetchaudit.provenance.inference import run_steps
from fetchaudit.provenance.propagation import with_states
from fetchaudit.provenance.sources import HELD, page_key
from fetchaudit.provenance.wording import FAILED_FETCH

kind, row, is_answer, state = pl.col("kind"), pl.col("row"), pl.col("is_answer"), pl.col("state")
_NAMED_FETCH_UNREAD = "the fetch that it names is not in the logs, or has no body: scan the log that holds it too"
_MISSING_STEP = "it rests on a step that is not in the logs: scan the log that holds it too"


def trace(steps: pl.DataFrame, infer: Callable[[pl.DataFrame], pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """The `steps`, `edges` and `runs` tables. The frame holds whole families of assembled steps, in order.

    `infer` stands for `inferred_edges`, and may have some of them from an earlier scan.
    """
    is_own, has_answer = ~kind.is_in(GIVEN_KINDS), (kind == "answer").any().over("run_id")
    is_last = pl.col("order") == pl.col("order").max().over("run_id")
    steps = (
        conform(steps, RESOLVED_STEPS)
        .with_row_index("row")
        .with_columns(page_key=_page_read())
        .with_columns(
            is_answer=(kind == "answer") | ((kind == "write") & ~pl.col("declared")) | (~has_answer & is_last & is_own),
            unread=_unread(),
            recovered=pl.when(IS_UNUSABLE).then(
                (row.filter(IS_OK).max().over("run_id", "page_key") > row).fill_null(False)
            ),
        )
    )
    # A citation of an unread page is evidence, whatever the log declares.
    needs_inference = ~pl.col("declared") | (pl.col("text").is_not_null().any() & IS_UNUSABLE.any()).over("run_id")
    edges = pl.concat([declared_edges(steps), infer(run_steps(steps.filter(needs_inference)))])
    edges = edges.sort("carries", descending=True, maintain_order=True).filter(
        pl.col("from_row").is_null() | pl.struct("from_row", "to_row").is_first_distinct()
    )
    rests_on_a_gap = row.is_in(edges.filter(pl.col("from_row").is_null())["to_row"].implode())
    steps = steps.with_columns(unread=pl.coalesce("unread", pl.when(rests_on_a_gap).then(pl.lit(_MISSING_STEP))))
    steps = steps.with_columns(admits=pl.when(is_answer).then("text").str.contains(FAILED_FETCH)).drop("text", *HELD)
    steps = with_states(steps, edges.filter(pl.col("carries") != Carries.NOTHING.value))
    steps = steps.with_columns(unverified=_is_unverified())
    runs = _summarise(steps).join(find_problems(steps, edges), on="run_id", how="left", maintain_order="left")
    edges = edges.drop_nulls("from_row").sort("to_row", "from_row").rename({"carries": "_carries"})
    named_edges = edges.hstack(steps.select(from_run="run_id", from_step="step_id")[edges["from_row"]]).hstack(
        steps.select("run_id", to_step="step_id")[edges["to_row"]]
    )
    return {
        name: conform(frame, TABLES[name])
        for name, frame in {"steps": steps, "edges": named_edges, "runs": runs}.items()
    }


def _page_read() -> pl.Expr:
    """An expression for the page that each fetch reads.

    An archive's good copy counts as the page itself, unless the run has failed at that very copy.
    """
    is_copy = IS_OK & pl.col("url").str.contains(r"/\d{4}.*/https?:/") & ~IS_UNUSABLE.any().over("family", "page_key")
    return pl.coalesce(page_key(pl.when(is_copy).then("url"), keeps_date=False), "page_key")


def _unread() -> pl.Expr:
    """An expression for why a step is unread.

    A fetch is not unread once a mark gives it a verdict, nor if a later fetch of its page has one.
    """
    is_judged = IS_OK | IS_UNUSABLE
    is_settled = (row.filter(is_judged).max().over("run_id", "page_key") >= row).fill_null(False)
    is_named = pl.col("fetch_ref").is_not_null() & IS_UNJUDGED_STEP
    return pl.when(~is_settled).then(pl.coalesce("unread", pl.when(is_named).then(pl.lit(_NAMED_FETCH_UNREAD))))


def _is_unverified() -> pl.Expr:
    """An expression for the answers that are not accused, but whose run or its sub-agents have an unread call."""
    is_unread = pl.col("unread").is_not_null()
    is_top = pl.col("parent_run_id").is_null()
    has_unread = is_unread.any().over("run_id") | (is_top & is_unread.any().over("family"))
    return is_answer & has_unread & state.is_in((State.CLEAN.value, State.EXPOSED.value))


def _summarise(steps: pl.DataFrame) -> pl.DataFrame:
    is_fetch = kind == "fetch"
    runs = steps.group_by("run_id", maintain_order=True).agg(
        pl.col("parent_run_id", "source", "declared").first(),
        pl.col("user_id", "session_id").drop_nulls().first(),
        start=pl.col("ts").min(),
        end=pl.col("ts").max(),
        _latest=pl.coalesce(pl.col("_latest").filter(pl.col("ts").is_not_null()).max(), pl.col("_latest").max()),
        steps=pl.len(),
        fetches=(is_fetch | pl.col("verdict").is_not_null()).sum(),
        unread=pl.col("unread").count(),
        unusable=IS_UNUSABLE.sum(),
        unjudged=IS_UNJUDGED_STEP.sum(),
        blast_radius=((state == State.POISONED.value) & ~kind.is_in(READING_KINDS)).sum(),
        answer_state=pl.when(is_answer).then(state.cast(RANKED_STATE)).max(),
        unverified=pl.col("unverified").filter(is_answer).all() & is_answer.any(),
        disclosed=(is_answer & pl.col("admits") & (IS_UNUSABLE.fill_null(False).cum_sum() > 0)).any(),
    )
    to_disclose = (pl.col("unusable") > 0) & pl.col("answer_state").is_not_null()
    return runs.with_columns(disclosed=pl.when(to_disclose).then("disclosed"))

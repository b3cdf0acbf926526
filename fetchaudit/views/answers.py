"""Each answer with its own question, its state, and the fetch and the evidence behind that."""

from datetime import datetime

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import State, StepKind, Verdict
from fetchaudit.store.audit import Audit
from fetchaudit.views.figures import worst_first

IS_HURT = pl.col("state").is_in((State.POISONED.value, State.SUSPECT.value))
# The way back to a step's whole text.
PLACE = ("source", "position", "_item", "_path", "_root", "_record_digest")


class Answer(Struct, kw_only=True):
    """One answer. The fields from `url` to `fetch_id` are those of the unusable fetch that it rests on."""

    run_id: str
    step_id: str
    user_id: str | None
    session_id: str | None
    ts: datetime | None
    source: str
    state: State
    unverified: bool
    # "answer", or "write" for a file that the agent wrote.
    kind: str
    question: str | None
    answer: str | None
    # False where only their starts are known, as when the log is gone.
    is_whole: bool = False
    url: str | None
    verdict: Verdict | None
    reason: str | None
    host: str | None
    rule: str | None
    status: int | None
    fetch_id: str | None
    evidence: str | None


def answers_in(audit: Audit, answers: pl.LazyFrame) -> pl.DataFrame:
    """The columns of `Answer` for these steps, the worst and then the latest first.

    The texts are only their starts. `PLACE` leads to the whole answer, and `question_place` to the question.
    """
    chosen = answers.collect()
    is_their_run = pl.col("run_id").is_in(chosen["run_id"].implode())
    prompts = audit.steps.filter(is_their_run, kind=StepKind.PROMPT.value).sort("order")
    prompts = prompts.select("run_id", "order", question="excerpt", question_place=pl.struct(PLACE))
    hurt = audit.steps.filter(IS_HURT).select(
        from_run="run_id", from_step="step_id", from_state="state", from_fetch="_source_fetch"
    )
    accusations = (
        audit.edges.filter(is_their_run, pl.col("kind") != "cites_snippet")
        .join(hurt, on=("from_run", "from_step"), maintain_order="left")
        # The evidence is the edge that passes on the worst state, from the step in the worst state.
        .sort(pl.col("_carries").fill_null(0), worst_first("from_state"), descending=[True, False], maintain_order=True)
        .select("run_id", "evidence", step_id="to_step", _source_fetch="from_fetch")
        .unique(("run_id", "step_id", "_source_fetch"), keep="first")
    )
    fetches = audit.verdicts.filter(pl.col("fetch_id").is_in(chosen["_source_fetch"].drop_nulls().implode()))
    runs = audit.runs.filter(is_their_run).select("run_id", "user_id", "session_id", log="source")
    return (
        chosen.lazy()
        .drop("url", "verdict", "fetch_id")
        .sort("order")
        .join_asof(prompts, on="order", by="run_id", check_sortedness=False)
        .join(accusations, on=("run_id", "step_id", "_source_fetch"), how="left", nulls_equal=True)
        .join(
            fetches.select("fetch_id", "url", "verdict", "reason", "host", "rule", "status"),
            left_on="_source_fetch",
            right_on="fetch_id",
            how="left",
            coalesce=False,
        )
        .join(runs, on="run_id")
        .with_columns(answer="excerpt", source=pl.coalesce("source", "log"))
        .sort(worst_first("state"), "ts", "run_id", "order", descending=[False, True, False, False], nulls_last=True)
        .collect()
    )

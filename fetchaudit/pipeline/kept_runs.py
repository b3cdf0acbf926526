"""Under `--keep`, puts back into the tables the runs of the last scan whose logs are gone.

A name does not identify a run from scan to scan, since a run that is named after its file and line passes its name on
when the file is rotated or overwritten. So runs are also compared by what their steps say.
"""

import polars as pl

from fetchaudit.model.enums import StepKind
from fetchaudit.model.frames import digests
from fetchaudit.model.tables import COUNT, IS_OK, IS_UNUSABLE, TABLES
from fetchaudit.pipeline import shuffle
from fetchaudit.pipeline.history import ROWS_AT_ONCE, Departures, Past, as_masked
from fetchaudit.pipeline.job import Job
from fetchaudit.store import files

_SAME_STEP = ("run_id", "_record_digest", "_item")
_COLUMNS = (
    *(*_SAME_STEP, "step_id", "order", "kind", "verdict", "excerpt", "ts"),
    *("fetch_id", "source", "_path", "position"),
)
_RUN_NAMES = ("run_id", "parent_run_id", "from_run")
_SUFFIX_CHARS = 8

run_id, path, so_far = pl.col("run_id"), pl.col("_path"), pl.col("so_far")


def keep_runs(job: Job, past: Past, left: Departures, changed: dict[str, int]) -> None:
    """Keep the runs whose logs are gone, in whole or in part, with their steps and edges.

    `changed` is what `changed_files` gives.
    """
    if not (past.audit and left.keep_since):
        return
    runs = past.audit.runs.filter(pl.col("_latest") >= left.keep_since).select("run_id", "parent_run_id").collect()
    before = past.audit.steps.join(runs.lazy(), on="run_id", how="semi").select(_COLUMNS).collect()
    now = pl.concat([before.clear(), *(files.read_frame(part, _COLUMNS) for part in shuffle.delivered(job, "steps"))])
    before, now = _with_hashes(before), _with_hashes(now)
    is_replaced = run_id.is_in(_replaced(before, now, changed).implode())
    has_left = is_replaced | ~run_id.is_in(now["run_id"].implode())
    gone = _not_moved(before.filter(has_left), now, left.still_there)
    shrunk = _shrunk(before.filter(~has_left), now, gone["run_id"], runs)
    # The same run may have been kept under its new name already.
    names = gone.filter(is_replaced).select("run_id", new=_name_apart())
    again = names.filter(pl.col("new").is_in(before["run_id"].implode()))["run_id"]
    kept = pl.concat([gone.filter(~run_id.is_in(again.implode()))["run_id"], shrunk])
    new_names = dict(names.iter_rows())
    for table in ("runs", "steps", "edges") if kept.len() else ():
        if shrunk.len():
            shuffle.rewrite(job, table, lambda rows: rows.filter(~run_id.is_in(shrunk.implode())))
        rows = getattr(past.audit, table).filter(run_id.is_in(kept.implode()))
        rows = rows.with_columns(pl.col(name).replace(new_names) for name in _RUN_NAMES if name in TABLES[table])
        for number, batch in enumerate(rows.collect_batches(chunk_size=ROWS_AT_ONCE), job.buckets):
            shuffle.deliver(job, table, number, as_masked(job, batch))
    if new_names:
        of_kept_fetch = pl.when("_is_kept").then(run_id.replace(new_names)).otherwise(run_id)
        shuffle.rewrite(job, "verdicts", lambda rows: rows.with_columns(of_kept_fetch))


def _with_hashes(steps: pl.DataFrame) -> pl.DataFrame:
    """Add a hash of what each step has `said`, one of its run `so_far`, and the `name` that its log gives the run."""
    return (
        steps.sort("run_id", "order")
        .with_columns(said=pl.struct("step_id", "_record_digest", "ts").hash())
        .with_columns(
            so_far=pl.col("said").cum_sum().over(run_id), name=run_id.str.strip_suffix("@" + pl.col("source"))
        )
    )


def _replaced(before: pl.DataFrame, now: pl.DataFrame, changed: dict[str, int]) -> pl.Series:
    """The names that now belong to another run, which has another prompt, page or text at one of the same steps."""
    is_unchanged = pl.col("position") <= path.replace_strict(changed, default=pl.col("position"), return_dtype=COUNT)
    doubted = before.filter(~(is_unchanged & path.is_in(now["_path"].unique().implode())))
    both = doubted.join(now.select("run_id", "step_id", says="said", start="excerpt"), on=("run_id", "step_id"))
    # As a log grows, a call gets its result and the agent's last words go on.
    is_settled = (pl.col("kind") == StepKind.PROMPT.value) | IS_OK | IS_UNUSABLE
    is_rewritten = ~pl.col("start").str.starts_with(pl.col("excerpt"))
    return both.filter(pl.col("said") != pl.col("says"), is_settled | is_rewritten)["run_id"].unique()


def _not_moved(steps: pl.DataFrame, now: pl.DataFrame, still_there: list[str]) -> pl.DataFrame:
    """The last step of each of these runs, unless the logs still hold the run under another name."""
    last = steps.unique("run_id", keep="last", maintain_order=True).join(now, on=("name", "so_far"), how="anti")
    return last.filter(~(path.is_in(still_there) & so_far.is_in(now["so_far"].implode())))


def _shrunk(before: pl.DataFrame, now: pl.DataFrame, gone: pl.Series, parents: pl.DataFrame) -> pl.Series:
    """The runs that have gained no step, and have lost one, the fetch that one names, or a sub-agent's."""
    lost = pl.concat(
        before.filter(among).join(now.filter(among), on=_SAME_STEP, how="anti", nulls_equal=True)["run_id"]
        for among in (pl.lit(True), pl.col("fetch_id").is_not_null())
    )
    their_parents = parents.filter(run_id.is_in(pl.concat([lost, gone]).implode()))["parent_run_id"]
    grown = now.join(before, on=_SAME_STEP, how="anti", nulls_equal=True)
    runs = before.select("run_id").unique().join(grown, on="run_id", how="anti")
    return runs.filter(run_id.is_in(pl.concat([lost, their_parents]).implode()))["run_id"]


def _name_apart() -> pl.Expr:
    """An expression for the name of a kept run whose own name has passed to another."""
    return run_id + "@" + so_far.cast(pl.String).map_batches(digests, pl.String).str.head(_SUFFIX_CHARS)

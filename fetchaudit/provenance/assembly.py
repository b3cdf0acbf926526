"""Puts each run's steps in order, drops copies, and splits runs that share an id."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

import polars as pl

from fetchaudit.model.enums import GIVEN_KINDS
from fetchaudit.model.records import LAST_STEP, PLACEHOLDER_STEP
from fetchaudit.model.tables import COUNT, FLAG, TABLES, TEXT, TIME, TIMING, Columns, only
from fetchaudit.provenance.sources import HELD, KEY

# The fields of a `Step` that become columns as they are.
STEP_FIELDS: Columns = {
    **dict.fromkeys(("run_id", "step_id", "family", "parent_run_id", "child_run_id"), TEXT),
    **dict.fromkeys(("kind", "tool", "fetch_ref", "spare_ref", "unread", "named_url"), TEXT),
    **dict.fromkeys(("user_id", "session_id", "trace_id", "span_id"), TEXT),
    "ts": TIME,
    "sequence": COUNT,
    "depends_on": pl.List(TEXT),
    "copy": FLAG,
    "incomplete": FLAG,
}
# What is kept of a step's text, which is whole only where it is the agent's own.
# `identity` is a hash of what the step says, wherever it stands.
STEP_TEXT: Columns = {"excerpt": TEXT, "identity": TEXT, "text_chars": COUNT, "text": TEXT, **HELD}
STEP_FETCH: Columns = {"fetch_id": TEXT, "url": TEXT, "verdict": TEXT, "status": COUNT, "page_key": KEY}

# What `assemble` takes and gives.
LOGGED_STEPS: Columns = {
    **STEP_FIELDS,
    **STEP_TEXT,
    **STEP_FETCH,
    **TIMING,
    **only(TABLES["steps"], "source", "position", "_item", "_path", "_root", "_record_digest"),
}
ASSEMBLED_STEPS: Columns = {**LOGGED_STEPS, "order": COUNT, "declared": FLAG, "logged_id": TEXT}
# What `trace` takes.
RESOLVED_STEPS: Columns = {**ASSEMBLED_STEPS, "fetch_problem": TEXT}

_STEP = ("run_id", "step_id")
_TOOL = ("run_id", "tool")
# Only `serial`, the order of reading, tells apart the pages of one result.
_FILE_ORDER = ("_file", "sequence", "position", "_item", "serial")

run_id, step_id, is_copy = pl.col("run_id"), pl.col("step_id"), pl.col("copy")
is_incomplete, declares = pl.col("incomplete"), pl.col("depends_on").is_not_null()


def assemble(steps: pl.DataFrame) -> pl.DataFrame:
    """Give each step once, in order, with its `order`. Its run is `declared` if all its own work has `depends_on`."""
    steps = steps.with_columns(logged_id=step_id)
    if steps["copy"].any():
        # A step that is dropped may be the only one to name the run's owner.
        steps = _without_copies(steps.with_columns(pl.col("user_id", "session_id").min().over("run_id")))
    has_repeats = steps.select(pl.struct(_STEP).is_duplicated().any()).item()
    if has_repeats:
        steps = _split_conflicting_runs(steps).sort(*_FILE_ORDER).unique([*_STEP, "identity"], keep="first")
    # A step without a time stays behind the step that was logged before it.
    steps = (
        steps.sort("family", "run_id", *_FILE_ORDER)
        .with_columns(moment=pl.col("ts").forward_fill().over("run_id"))
        .sort("family", "run_id", "moment", pl.col("sequence") == LAST_STEP, maintain_order=True)
        .drop("moment")
    )
    if has_repeats:
        repeat = step_id.cum_count().over(_STEP)
        steps = steps.with_columns(
            step_id=pl.when(repeat > 1).then(pl.format("{}~{}", step_id, repeat)).otherwise(step_id)
        )
    return steps.with_columns(
        order=step_id.cum_count().over("run_id").cast(pl.Int64),
        declared=(declares.any() & (declares | pl.col("kind").is_in(GIVEN_KINDS)).all()).over("run_id"),
    )


def _without_copies(steps: pl.DataFrame) -> pl.DataFrame:
    """Drop the steps that a trace only repeats.

    A result repeated in a model's input counts only if the trace has no span for the tool, or none with content.
    """
    originals, copies = steps.filter(~is_copy), steps.filter(is_copy)
    copies = copies.sort("incomplete", "ts", *_FILE_ORDER).unique(_STEP, keep="first", maintain_order=True)
    tool_spans = originals.filter(pl.col("tool").is_not_null())
    full, bare = tool_spans.filter(~is_incomplete), tool_spans.filter(is_incomplete)
    unanswered = copies.filter(is_incomplete).join(tool_spans, on="run_id", how="anti")
    copies = copies.filter(~is_incomplete)
    with_bare_span = copies.join(bare, on=_STEP, how="semi")
    with_no_span = copies.join(originals, on=_STEP, how="anti").join(full, on=_TOOL, how="anti")
    # Where a bare span has no call id, the tool's calls are matched in order.
    nth = pl.int_range(pl.len()).over(_TOOL).alias("nth")
    bare = (
        bare.join(with_bare_span, on=_STEP, how="anti")
        .sort("ts", *_FILE_ORDER)
        .with_columns(nth)
        .join(with_no_span.with_columns(nth), on=(*_TOOL, "nth"), how="anti")
        .drop("nth")
    )
    kept = pl.concat([originals.filter(~is_incomplete), bare, with_bare_span, with_no_span, unanswered])
    return kept.filter((step_id != PLACEHOLDER_STEP) | (pl.len().over("run_id") == 1))


def _split_conflicting_runs(steps: pl.DataFrame) -> pl.DataFrame:
    """Make a run of its own of a later file that gives one run other steps under the same ids."""
    disputed = (pl.col("identity").n_unique() > 1) & (pl.col("source").n_unique() > 1)
    conflicting = (
        steps.filter(disputed.over(_STEP).any().over("run_id"))
        .group_by("run_id", "source")
        .agg("step_id", "identity", start=pl.col("_when").min(), file=pl.col("_file").first())
        .sort("run_id", "start", "file")
    )
    names: list[tuple[str, str, str]] = []
    for run, files in groupby(conflicting.iter_rows(), key=lambda row: str(row[0])):
        names += ((run, source, name) for source, name in _names_apart(run, [file[1:4] for file in files]))
    renamed = pl.DataFrame(names, {"old": TEXT, "source": TEXT, "new": TEXT}, orient="row")
    for column in ("family", "parent_run_id", "child_run_id", "run_id"):
        steps = steps.join(renamed.rename({"old": column}), on=(column, "source"), how="left")
        steps = steps.with_columns(pl.coalesce("new", column).alias(column)).drop("new")
    return steps


def _names_apart(run: str, files: list[tuple[Any, ...]]) -> Iterator[tuple[str, str]]:
    """Name the run anew for each of its files, which come as a source and the ids and identities of its steps."""
    taken: dict[str, dict[str, set[str]]] = {run: {}}
    owners: dict[str, str] = {}
    in_folder: dict[str, dict[str, None]] = defaultdict(dict)
    for source, step_ids, identities in files:
        pairs, beside = list(zip(step_ids, identities, strict=True)), in_folder[source.rpartition("/")[0]]
        # A file is a copy of an earlier one, or continues the latest, or starts anew. Its own folder counts first.
        copied = dict.fromkeys(owners[identity] for identity in identities if identity in owners)
        candidates = *filter(beside.__contains__, copied), *islice(reversed(beside), 1), *copied, next(reversed(taken))
        name = next((name for name in candidates if _agrees(pairs, taken[name])), f"{run}@{source}")
        for step, identity in pairs:
            taken.setdefault(name, {}).setdefault(step, set()).add(identity)
            owners.setdefault(identity, name)
        beside[name] = None
        yield source, name


def _agrees(steps: list[tuple[str, str]], known: dict[str, set[str]]) -> bool:
    return all(identity in known.get(step, (identity,)) for step, identity in steps)

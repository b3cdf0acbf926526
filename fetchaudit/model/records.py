"""What every log format is read into: one record for a fetch, a step of a run, or both."""

from collections.abc import Sequence

import msgspec
import polars as pl

from fetchaudit.model.tables import COUNT, FLAG, TEXT, TIME, Columns


class Record(msgspec.Struct, gc=False):
    # Where it was read. `item` orders the records that share a line.
    shard: str = ""
    position: int = 0
    item: int = 0
    ts: int | None = None  # microseconds since 1970, UTC

    # A fetch has a url.
    url: str | None = None
    record_id: str | None = None
    status: int | None = None
    body: str | None = None
    content_type: str | None = None
    content_length: int | None = None
    final_url: str | None = None
    headers: str | None = None  # only those that mark a challenge, as lower-case "name: value" lines
    error: str | None = None
    tool: str | None = None
    logged_verdict: str | None = None
    logged_cut: str | None = None
    absence: str | None = None  # why there is no body, when that is known
    body_field: str | None = None  # "markdown" or "text" when the body is not the page as sent
    preview: bool = False  # an excerpt, or the output of a filter
    chunk: bool = False  # may be one shard of a split document
    paged: bool = False  # one part of a page that the agent can page through
    posted: bool = False  # the reply depends on a request body, so other fetches of the URL say nothing of it

    # A step has a run_id and a step_id.
    run_id: str | None = None
    step_id: str | None = None
    sequence: int = 0  # its place in a conversation, whose steps are not read out in order
    kind: str | None = None
    text: str | None = None
    depends_on: str | None = None  # step ids joined by ID_SEPARATOR; null when not declared
    fetch_ref: str | None = None
    parent_run_id: str | None = None
    child_run_id: str | None = None  # the sub-agent whose answer this tool result is
    family: str | None = None  # shared by a run and its sub-agents
    copy: bool = False  # taken from a model's input, where a trace repeats what it has shown before


# The limit on one line, cell, JSON value or body.
MAX_BYTES = 128 << 20
ID_SEPARATOR = "\x1f"
# Stands for a trace that has spans but no step, so that its run is still counted.
PLACEHOLDER_STEP = "(no content)"

_FEW_RECORDS = 500
_NOT_TEXT: Columns = {
    **dict.fromkeys(("position", "item", "sequence", "status", "content_length"), COUNT),
    **dict.fromkeys(("preview", "chunk", "paged", "posted", "copy"), FLAG),
    "ts": TIME,
}
RECORD: Columns = {name: _NOT_TEXT.get(name, TEXT) for name in Record.__struct_fields__}


def to_frame(records: Sequence[Record]) -> pl.DataFrame:
    columns = zip(*map(msgspec.structs.astuple, records), strict=True) if records else [()] * len(RECORD)
    return pl.DataFrame([_column(name, values) for name, values in zip(RECORD, columns, strict=True)])


def _column(name: str, values: tuple[object, ...]) -> pl.Series:
    if len(values) > _FEW_RECORDS and values.count(None) == len(values):
        return pl.Series(name, dtype=RECORD[name]).clear(len(values))
    if name == "ts":
        return pl.Series(name, values, COUNT).cast(TIME)
    try:
        return pl.Series(name, values, RECORD[name])
    except UnicodeEncodeError:
        return pl.Series(name, [whole_characters(value) if isinstance(value, str) else None for value in values], TEXT)


def whole_characters(text: str) -> str:
    """Replace the halves of surrogate pairs that loggers leave when they cut a body."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

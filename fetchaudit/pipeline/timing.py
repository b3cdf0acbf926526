"""Decides when each record happened and how sure that is, from its own time, its neighbours' and its file's."""

from collections.abc import Sequence

import polars as pl

from fetchaudit.model.records import RoughTime
from fetchaudit.model.tables import COUNT, FLAG, TIME, Columns

# Null where the time is exact or missing. See `RoughTime`.
ROUGHNESS: Columns = {"ts_span": COUNT, "ts_from_path": FLAG}
# Of a record's file: its rank, the time that stands for it in sorting, when it was last written, and the position and
# time of its first timed record.
FILE_TIMES: Columns = {
    "_file": pl.UInt32(),
    "file_time": TIME,
    "modified": TIME,
    "first_timed": COUNT,
    "first_time": TIME,
}


def roughness_of(times: Sequence[int | None]) -> pl.DataFrame:
    """The `ROUGHNESS` columns of records with these times."""
    if RoughTime not in set(map(type, times)):
        return pl.DataFrame(schema=ROUGHNESS).clear(len(times))
    rows = [(time.span, time.is_from_path) if isinstance(time, RoughTime) else (None, None) for time in times]
    return pl.DataFrame(rows, ROUGHNESS, orient="row")


def with_timing(records: pl.DataFrame) -> pl.DataFrame:
    """Add `_when` and `_latest`. The records of each shard are in the order of their file."""
    ts, span, modified = pl.col("ts"), pl.col("ts_span"), pl.col("modified")
    if not records["ts"].null_count() and not records["ts_span"].count():
        return records.with_columns(_when=ts, _latest=ts)
    exact = pl.when(span.is_null()).then(ts)
    end = ts + pl.duration(microseconds=span)
    # Nothing happened after its file was last written, unless a clock was wrong.
    end = pl.when(modified >= ts).then(pl.min_horizontal(end, modified)).otherwise(end)
    exact_before = exact.forward_fill().over("shard")
    timed_after = pl.coalesce(exact, end).backward_fill().over("shard")
    timed_before = ts.forward_fill().over("shard")
    first_time = pl.when(pl.col("position") < pl.col("first_timed")).then("first_time")
    return records.with_columns(
        _when=pl.when(ts.is_null())
        .then(pl.coalesce(timed_before, ts.backward_fill().over("shard"), first_time, "file_time"))
        .when(span.is_not_null() & exact_before.is_between(ts, ts + pl.duration(microseconds=span)))
        .then(exact_before)
        .otherwise(ts),
        _latest=pl.coalesce(
            exact, end, pl.max_horizontal(pl.coalesce(timed_after, first_time, modified), timed_before)
        ),
    )

"""A caller's own data: a polars or pandas frame, an Arrow table, or dicts. pandas is never imported here."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl
import pyarrow as pa

from fetchaudit.readers.base import Opened, Reader, Values
from fetchaudit.readers.files.parquet import TypedRows
from fetchaudit.readers.shards import IN_MEMORY, CallersRecords, Source

_BATCH_ROWS, _MOST_ROWS, _BATCH_BYTES = 128, 4096, 4 << 20


def source_of_frame(given: Any) -> Source | None:
    """The source for a polars or pandas frame or an Arrow table, or None for anything else."""
    if isinstance(given, (pl.DataFrame, pl.LazyFrame)):
        return _source("polars frame", _polars_rows(given))
    if hasattr(given, "iloc") and hasattr(given, "columns"):
        return _source("pandas frame", _pandas_rows(given))
    # A single column has the same method, and may well hold paths or dicts.
    if hasattr(given, "__arrow_c_stream__") and (hasattr(given, "schema") or hasattr(given, "columns")):
        return _source("Arrow table", _arrow_batches(given))
    return None


def source_of_dicts(records: Iterator[object]) -> Source:
    """The source for records that come as dicts."""
    return _source("dicts", records)


def _source(kind: str, records: Iterator[object]) -> Source:
    return Source(f"<{kind}>", IN_MEMORY, rows=CallersRecords(kind, records))


def _polars_rows(frame: pl.DataFrame | pl.LazyFrame) -> Iterator[object]:
    whole = frame.lazy().collect()
    for part in whole.iter_slices(_rows_at_once(whole.height, int(whole.estimated_size()))):
        yield from part.iter_rows(named=True) if pl.Object in part.dtypes else part.to_arrow().to_batches()


def _rows_at_once(rows: int, size: int) -> int:
    return max(1, min(_MOST_ROWS, _BATCH_BYTES * rows // (size + 1)))


def _pandas_rows(frame: Any) -> Iterator[object]:
    # The index may be the URL or the time.
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    names = [str(name) for name in frame.columns]
    for start in range(0, len(frame), _BATCH_ROWS):
        batch = frame.iloc[start : start + _BATCH_ROWS]
        for cells, gaps in zip(batch.itertuples(index=False, name=None), batch.isna().to_numpy(), strict=True):
            yield {name: None if gap else _plain(cell) for name, cell, gap in zip(names, cells, gaps, strict=True)}


def _plain(cell: Any) -> object:
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _arrow_batches(table: Any) -> Iterator[object]:
    for batch in pa.RecordBatchReader.from_stream(table):
        step = _rows_at_once(batch.num_rows, batch.nbytes)
        yield from (batch.slice(start, step) for start in range(0, batch.num_rows, step))


def _read(opened: Opened) -> Values:
    rows, row = opened.shard.source.rows, 1
    assert isinstance(rows, CallersRecords)
    opened.intake.container = rows.kind
    for record in rows.records:
        if isinstance(record, pa.RecordBatch):
            yield row, TypedRows(record, row, opened.intake)
            row += record.num_rows
            continue
        if isinstance(record, (dict, list)):
            yield row, record
        elif isinstance(record, Mapping):
            yield row, dict(record)
        else:
            opened.intake.reject(row, f"a dict was expected, not {type(record).__name__}")
        row += 1


READER = Reader("frame", lambda opened: opened.shard.source.rows, _read)

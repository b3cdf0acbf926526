"""Parquet, a few rows at a time however large its row groups are."""

import pyarrow as pa

from fetchaudit.model.tables import METADATA_KEY
from fetchaudit.readers.reader import Opened, Reader, Values
from fetchaudit.readers.shard_intake import ShardIntake

_BATCH_BYTES = 4 << 20
# Dictionary encoding hides how large rows really are.
_MOST_ROWS = 128


def _claims(opened: Opened) -> bool:
    return opened.head.startswith(b"PAR1") or (opened.suffix == "parquet" and bool(opened.head))


def _read(opened: Opened) -> Values:
    import pyarrow.parquet as pq

    shard, intake = opened.shard, opened.intake
    if not opened.is_plain:
        raise OSError("Parquet cannot be read from a pipe or an archive; give the path of the .parquet file")
    file = pq.ParquetFile(opened.stream, buffer_size=1 << 20, pre_buffer=False)
    if METADATA_KEY.encode() in (file.metadata.metadata or {}):
        return
    by_group = file.num_row_groups >= 2 * shard.shares
    end = 0
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        row, end = end, end + group.num_rows
        if (by_group and index % shard.shares != shard.share) or not _is_wanted(opened, row, end):
            continue
        size = max(1, min(_MOST_ROWS, _BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)))
        try:
            for number, batch in enumerate(file.iter_batches(size, row_groups=[index], use_threads=False)):
                is_mine = by_group or number % shard.shares == shard.share
                if is_mine and _is_wanted(opened, row, row + batch.num_rows):
                    yield from rows_of(batch, row + 1, intake)
                row += batch.num_rows
        except (OSError, ValueError, pa.ArrowException) as error:
            if by_group or shard.share == 0:
                intake.reject(row + 1, f"rows {row + 1} to {end} are corrupt: {str(error).strip()}")


def _is_wanted(opened: Opened, before: int, last: int) -> bool:
    return opened.only is None or not opened.only.isdisjoint(range(before + 1, last + 1))


def rows_of(batch: pa.RecordBatch, first: int, intake: ShardIntake) -> Values:
    # Python's times have no nanoseconds.
    columns = [
        column.cast(pa.timestamp("us", column.type.tz and "UTC"), safe=False)
        if pa.types.is_timestamp(column.type)
        else column
        for column in batch.columns
    ]
    batch = pa.RecordBatch.from_arrays(columns, batch.schema.names)
    try:
        rows = batch.to_pylist()
    except (ValueError, OverflowError) as error:
        if batch.num_rows == 1:
            intake.reject(first, f"a value cannot be read: {error}")
        else:
            for offset in range(batch.num_rows):
                yield from rows_of(batch.slice(offset, 1), first + offset, intake)
    else:
        yield from enumerate(rows, first)


READER = Reader("Parquet", _claims, _read, "shares")

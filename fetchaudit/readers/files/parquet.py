"""Parquet, a few rows at a time however large its row groups are."""

import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from fetchaudit.model.records import TypedRow
from fetchaudit.model.tables import METADATA_KEY
from fetchaudit.readers.base import Block, Opened, Reader, Values
from fetchaudit.readers.shards import ShardIntake

_BATCH_BYTES = 4 << 20
_DICTS_AT_ONCE = 128
_MOST_ROWS = 2048

_PARTITION = re.compile(r"([\w%. -]+)=(.*)")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class TypedRows(Block):
    """The rows of an Arrow batch, numbered from `first`."""

    def __init__(self, batch: pa.RecordBatch, first: int, intake: ShardIntake) -> None:
        self.positions = range(first, first + batch.num_rows)
        self._batch, self._intake = batch, intake

    def values(self, start: int, stop: int) -> Values:
        """Some of the rows, as dicts."""
        for first in range(start, stop, _DICTS_AT_ONCE):
            some = self._batch.slice(first, min(_DICTS_AT_ONCE, stop - first))
            yield from _rows_of(some, self.positions[first], self._intake)

    def columns(self, wanted: Callable[[tuple[str, ...]], Sequence[str]]) -> pa.RecordBatch | None:
        """The batch itself."""
        return self._batch if wanted(tuple(self._batch.schema.names)) else None


def _claims(opened: Opened) -> bool:
    return opened.head.startswith(b"PAR1") or (opened.suffix == "parquet" and bool(opened.head))


def _read(opened: Opened) -> Values:
    if opened.is_plain:
        yield from _rows(opened, opened.stream)
        return
    # Its index is at its end.
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(opened.stream, copy)
        yield from _rows(opened, copy)


def _rows(opened: Opened, stream: IO[bytes]) -> Values:
    import pyarrow.parquet as pq

    shard, intake = opened.shard, opened.intake
    file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    if METADATA_KEY.encode() in (file.metadata.metadata or {}):
        return
    by_group = file.num_row_groups >= 2 * shard.shares
    end, partition = 0, partition_of(shard.source.path)
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        row, end = end, end + group.num_rows
        if (by_group and index % shard.shares != shard.share) or not _is_wanted(opened, row, end):
            continue
        try:
            size = max(1, min(_MOST_ROWS, _BATCH_BYTES // _row_bytes(stream, file, index)))
            for number, batch in enumerate(file.iter_batches(size, row_groups=[index], use_threads=False)):
                is_mine = by_group or number % shard.shares == shard.share
                if is_mine and _is_wanted(opened, row, row + batch.num_rows):
                    yield row + batch.num_rows, TypedRows(_with_columns(batch, partition), row + 1, intake)
                row += batch.num_rows
        except (OSError, ValueError, pa.ArrowException) as error:
            if getattr(error, "errno", None):
                raise
            if by_group or shard.share == 0:
                intake.reject(row + 1, f"rows {row + 1} to {end} are corrupt: {str(error).strip()}", is_many=True)


def _row_bytes(stream: IO[bytes], file: Any, index: int) -> int:
    """How large a row of this group may be. A value that is in a dictionary is stored once, however often it comes."""
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    group = file.metadata.row_group(index)
    size: int = 1 + group.total_byte_size // max(1, group.num_rows)
    for column in map(group.column, range(group.num_columns)):
        may_hide = column.has_dictionary_page and column.total_uncompressed_size > _BATCH_BYTES // _MOST_ROWS
        if may_hide and column.physical_type == "BYTE_ARRAY" and group.num_rows:
            name = column.path_in_schema
            coded = pq.ParquetFile(stream, metadata=file.metadata, read_dictionary=[name], buffer_size=1 << 20)
            first = next(coded.iter_batches(1, [index], [name], use_threads=False))
            if first.num_columns and pa.types.is_dictionary(first[0].type):
                size += pc.max(pc.binary_length(first[0].dictionary)).as_py() or 0
            else:
                size += min(column.total_uncompressed_size, _BATCH_BYTES // 4)
    return size


def _is_wanted(opened: Opened, before: int, last: int) -> bool:
    return opened.only is None or not opened.only.isdisjoint(range(before + 1, last + 1))


def _with_columns(batch: pa.RecordBatch, values: dict[str, object]) -> pa.RecordBatch:
    for name in [name for name in values if name not in batch.schema.names]:
        batch = batch.append_column(name, pa.repeat(values[name], batch.num_rows))
    return batch


def _without_nanoseconds(kind: Any) -> Any:
    """An Arrow type with microseconds for nanoseconds, which Python's times lack and pyarrow needs pandas for."""
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(_without_nanoseconds(field.type)) for field in kind)
    if pa.types.is_map(kind):
        return pa.map_(kind.key_field, kind.item_field.with_type(_without_nanoseconds(kind.item_type)))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        items = kind.value_field.with_type(_without_nanoseconds(kind.value_type))
        return pa.list_(items) if pa.types.is_list(kind) else pa.large_list(items)
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz and "UTC")
    is_fine = getattr(kind, "unit", None) == "ns"
    return kind if not is_fine else pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")


def _rows_of(batch: pa.RecordBatch, first: int, intake: ShardIntake) -> Values:
    """The rows of a batch, numbered from `first`."""
    plain = pa.schema(_without_nanoseconds(pa.struct(batch.schema)))
    try:
        rows = (batch if plain == batch.schema else batch.cast(plain, safe=False)).to_pylist(maps_as_pydicts="lossy")
    except (ValueError, OverflowError) as error:
        if batch.num_rows == 1:
            intake.reject(first, f"a value cannot be read: {error}")
        else:
            for offset in range(batch.num_rows):
                yield from _rows_of(batch.slice(offset, 1), first + offset, intake)
    else:
        yield from ((first + index, TypedRow(row, batch, index)) for index, row in enumerate(rows))


READER = Reader("Parquet", _claims, _read, "shares")


@lru_cache(maxsize=16)
def partition_of(path: str) -> dict[str, object]:
    """The columns that the folders of a Hive-style table stand for, as in status=503/part-0.parquet."""
    columns: dict[str, object] = {}
    for folder in reversed(path.split("/")[:-1]):
        if not (pair := _PARTITION.fullmatch(folder)):
            break
        value = unquote(pair[2])
        is_number = re.fullmatch(r"0|-?[1-9]\d{0,17}", value)
        columns[unquote(pair[1])] = None if value == _HIVE_NULL else int(value) if is_number else value
    return dict(reversed(columns.items()))

"""Writes records of any shape as JSONL or Parquet, a few at a time."""

import io
import json
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from fetchaudit.model.loose_json import Json
from fetchaudit.model.records import whole_characters

_BATCH_BYTES = 8 << 20
_BATCH_RECORDS = 5000
# Stands for a column whose values have no Parquet type in common. It is written as text, in JSON where need be.
_MIXED = pa.large_string()
_UNFIT = (pa.ArrowException, OverflowError, TypeError, UnicodeError)


def write_jsonl(records: Iterable[Json], file: IO[bytes]) -> None:
    for record in records:
        file.write(_as_json(record) + b"\n")


def write_parquet(records: Iterable[Json], file: IO[bytes]) -> None:
    """A later record may bring a new field or type, so all of them wait on the disk until the columns are known."""
    types: dict[str, Any] = {}
    with tempfile.TemporaryFile() as spool:
        batches = 0
        for batch in _batches(records):
            for name in dict.fromkeys(name for record in batch for name in record):
                types[name] = _widened(types.get(name, pa.null()), [record.get(name) for record in batch])
            pickle.dump(batch, spool)
            batches += 1
        if batches > 1:
            # The wider type may not hold an earlier value, as a float does not hold an integer above 2^53.
            for batch in _spooled(spool, batches):
                types |= {name: _MIXED for name, kind in types.items() if not _fits(batch, name, kind)}
        schema = pa.schema((whole_characters(str(name)), _storable(kind)) for name, kind in types.items())
        with pq.ParquetWriter(file, schema if types else pa.schema({"url": pa.string()}), compression="zstd") as writer:
            for batch in _spooled(spool, batches):
                columns = [
                    _column([record.get(name) for record in batch], kind)
                    for name, kind in zip(types, schema.types, strict=True)
                ]
                writer.write_table(pa.table(columns, schema=schema))


WRITERS: dict[str, Callable[[Iterable[Json], IO[bytes]], None]] = {
    ".jsonl": write_jsonl,
    ".ndjson": write_jsonl,
    ".parquet": write_parquet,
}


def _as_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=str)
    except UnicodeEncodeError:
        # Half a surrogate pair, which only an escape can carry.
        return json.dumps(msgspec.to_builtins(value, enc_hook=str)).encode()


def _batches(records: Iterable[Json]) -> Iterator[list[Json]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += len(_as_json(record))
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_RECORDS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _spooled(spool: IO[bytes], batches: int) -> Iterator[list[Json]]:
    spool.seek(0)
    return (pickle.load(spool) for _ in range(batches))


def _fits(batch: list[Json], name: str, kind: Any) -> bool:
    try:
        if kind not in (_MIXED, pa.string()):
            pa.array([record.get(name) for record in batch], kind)
    except _UNFIT:
        return False
    return True


def _widened(known: Any, values: list[object]) -> Any:
    if known == _MIXED:
        return known
    try:
        found = pa.array(values).type
        # Arrow would take text beside bytes, or a flag beside numbers, for one type.
        kinds = {float if type(value) is int else type(value) for value in values if value is not None}
        if len(kinds) > 1 or {known, found} == {pa.string(), pa.binary()}:
            return _MIXED
        schemas = [pa.schema({"": known}), pa.schema({"": found})]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except _UNFIT:
        return _MIXED


def _storable(kind: Any) -> Any:
    """Parquet lacks some of Arrow's types, such as that of an empty object."""
    try:
        pq.ParquetWriter(io.BytesIO(), pa.schema({"column": kind})).close()
    except _UNFIT:
        return _MIXED
    return kind


def _column(values: list[object], kind: Any) -> Any:
    return pa.array(list(map(_as_text, values)) if kind == _MIXED else values, kind)


def _as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, str):
        return whole_characters(value)
    return None if value is None else _as_json(value).decode()

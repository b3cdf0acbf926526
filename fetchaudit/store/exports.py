"""Writes records as JSONL or Parquet, exactly as their log held them, and lists the exports that were written."""

import base64
import io
import json
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, time
from itertools import groupby
from typing import IO, Any

import pyarrow as pa
from xxhash import xxh3_64_hexdigest

from fetchaudit.model.loose_json import Json
from fetchaudit.model.records import LoggedLine, TypedRow
from fetchaudit.model.text import digest, whole_characters
from fetchaudit.store import files
from fetchaudit.store.publishing import PRIVATE_FOLDER

_BATCH_BYTES = 8 << 20
_BATCH_RECORDS = 5000
# Parquet readers refuse a schema that is nested much deeper.
_DEEPEST = 24
_UNFIT = (pa.ArrowException, OverflowError, TypeError, ValueError)

_HEAD_BYTES = 1 << 16


def write_jsonl(records: Iterable[Json], file: IO[bytes]) -> None:
    """Write a line for each record. JSON has no bytes, so those become base64."""
    for record in records:
        file.write((record.line.strip() if isinstance(record, LoggedLine) else _as_json(_exact(record))) + b"\n")


def write_parquet(records: Iterable[Json], file: IO[bytes]) -> None:
    """Write one table. A later record may bring a new field or type, so all wait on the disk until those are known."""
    import pyarrow.parquet as pq

    types: dict[str, Any] = {}
    with tempfile.TemporaryFile() as spool:
        batches = 0
        for batch in _batches(records):
            for name, column in batch.items():
                types[name] = _shared_type(types.get(name, pa.null()), _as_arrow(column))
            pickle.dump(batch, spool)
            batches += 1
        # A wider type may not hold an earlier value, as a float does not hold an integer above 2^53.
        for batch in _spooled(spool, batches):
            types |= {name: None for name, column in batch.items() if _converted(column, types[name]) is None}
        types = {name: kind if _is_storable(kind) else None for name, kind in types.items()} or {"url": pa.string()}
        schema = pa.schema((whole_characters(name), kind or pa.large_string()) for name, kind in types.items())
        with pq.ParquetWriter(file, schema, compression="zstd") as writer:
            for batch in _spooled(spool, batches):
                nothing = [None] * max(map(len, batch.values()), default=0)
                columns = [_converted(batch.get(name, nothing), kind) for name, kind in types.items()]
                writer.write_table(pa.table(columns, schema=schema))


WRITERS: dict[str, Callable[[Iterable[Json], IO[bytes]], None]] = {
    ".jsonl": write_jsonl,
    ".ndjson": write_jsonl,
    ".parquet": write_parquet,
}


def with_fields(record: Json, added: Json) -> Json:
    """A record with more fields after its own, which are still written exactly as they were logged."""
    if isinstance(record, LoggedLine) and (line := record.line.strip()).endswith(b"}"):
        return LoggedLine(record | added, line[:-1] + b"," + _as_json(added)[1:])
    return TypedRow(record | added, record.batch, record.index) if isinstance(record, TypedRow) else record | added


def _exact(record: Json) -> Json:
    """A record with its times exact.

    Python's times have no nanoseconds, so those of a typed table are taken from the table.
    """
    if not isinstance(record, TypedRow):
        return record
    fine = [field.name for field in record.batch.schema if getattr(field.type, "unit", None) == "ns"]
    cells = {name: record.batch[name].slice(record.index, 1) for name in fine}
    return record | {name: cell.cast(pa.string())[0].as_py() for name, cell in cells.items() if _has_nanoseconds(cell)}


def _has_nanoseconds(cell: Any) -> bool:
    return bool((cell.cast(pa.int64())[0].as_py() or 0) % 1000)


def _as_json(value: object) -> bytes:
    try:
        return _ENCODER.encode(value).encode()
    except UnicodeEncodeError:
        # Half a surrogate pair, which only an escape can carry.
        return json.dumps(value, default=_as_json_text, separators=(",", ":")).encode()


def _as_json_text(value: object) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat().replace("+00:00", "Z") if isinstance(value, (date, time)) else str(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_as_json_text, separators=(",", ":"))


def _batches(records: Iterable[Json]) -> Iterator[dict[str, Any]]:
    """Each batch as columns: Arrow arrays if its rows come from a typed table, and otherwise lists."""
    for schema, alike in groupby(records, lambda record: record.batch.schema if isinstance(record, TypedRow) else None):
        batch, size = [], 0
        for record in alike:
            batch.append(record)
            size += sum(len(value) for value in record.values() if isinstance(value, (str, bytes)))
            if size >= _BATCH_BYTES or len(batch) >= _BATCH_RECORDS:
                yield _typed_columns(batch) if schema else _columns(batch)
                batch, size = [], 0
        if batch:
            yield _typed_columns(batch) if schema else _columns(batch)


def _typed_columns(rows: list[Any]) -> dict[str, Any]:
    runs = ([*run] for _, run in groupby(rows, lambda row: id(row.batch)))
    table = pa.Table.from_batches([run[0].batch.take([row.index for row in run]) for run in runs])
    added = {name: [row.get(name) for row in rows] for name in rows[0] if name not in table.column_names}
    return dict(zip(table.column_names, table.columns, strict=True)) | added


def _columns(records: list[Json]) -> dict[str, Any]:
    names = dict.fromkeys(name for record in records for name in record)
    return {str(name): [_shallow(record.get(name)) for record in records] for name in names}


def _shallow(value: object) -> object:
    """A value as it is, or as its JSON if it is nested too deep for Parquet."""
    level = [value]
    for _ in range(_DEEPEST):
        containers = (one.values() if isinstance(one, dict) else one for one in level if isinstance(one, (dict, list)))
        if not (level := [inner for container in containers for inner in container]):
            return str.__str__(value) if isinstance(value, str) else value
    return _as_json(value).decode()


def _spooled(spool: IO[bytes], batches: int) -> Iterator[dict[str, Any]]:
    spool.seek(0)
    return (pickle.load(spool) for _ in range(batches))


def _as_arrow(column: Any) -> Any:
    """A column as an Arrow array, or None if its values have no type in common."""
    try:
        return column if not isinstance(column, list) else pa.array(column) if _are_alike(column) else None
    except _UNFIT:
        return None


def _are_alike(values: list[Any]) -> bool:
    """Whether values have one type.

    Arrow would take text beside bytes, or a flag beside numbers, for one type, and change them.
    """
    values = [value for value in values if value is not None]
    if len({float if type(value) is int else type(value) for value in values}) > 1:
        return False
    if values and isinstance(values[0], list):
        return _are_alike([inner for value in values for inner in value])
    keys = {key for value in values if isinstance(value, dict) for key in value}
    return all(_are_alike([value.get(key) for value in values]) for key in keys)


def _shared_type(known: Any, column: Any) -> Any:
    """The type that holds both a known type and a column, or None for a column that is written as text."""
    if known is None or column is None:
        return None
    try:
        schemas = [pa.schema({"": known}), pa.schema({"": column.type})]
        shared = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except _UNFIT:
        return None
    turns_text_to_bytes = str(shared).count("string") < max(
        str(known).count("string"), str(column.type).count("string")
    )
    return None if turns_text_to_bytes else shared


def _converted(column: Any, kind: Any) -> Any:
    """The column in this type, or None if that would change a value."""
    if kind is None:
        return pa.array(map(_as_text, column if isinstance(column, list) else column.to_pylist()), pa.large_string())
    try:
        return pa.array(column, kind) if isinstance(column, list) else column.cast(kind)
    except _UNFIT:
        return None


def _is_storable(kind: Any) -> bool:
    """Whether Parquet has this Arrow type. It lacks some, such as that of an empty object."""
    import pyarrow.parquet as pq

    try:
        pq.ParquetWriter(io.BytesIO(), pa.schema({"column": kind})).close()
    except _UNFIT:
        return False
    return True


def _as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return _as_json_text(value)
    if isinstance(value, str):
        return whole_characters(value)
    return None if value is None else _as_json(value).decode()


class KnownExports:
    """The exports that are listed under `--out`, or in their own folder."""

    def __init__(self, out: str) -> None:
        self._listed = _read(out)
        self._by_folder: dict[str, dict[str, list[object]]] = {}

    def has(self, path: str, size: int) -> bool:
        """Whether this file is an export, and still as it was written."""
        folder, _, name = path.rpartition("/")
        if not name.lower().endswith(tuple(WRITERS)):
            return False
        if folder not in self._by_folder:
            self._by_folder[folder] = {} if files.is_remote(folder) else _read(folder)
        entries = (self._listed.get(digest(path)), self._by_folder[folder].get(digest(name)))
        return any(entry and entry[0] == size and entry == _entry(path) for entry in entries)


def note_export(path: str, out: str, *, is_among_logs: bool) -> None:
    """List an export. Among logs it is listed in its own folder too, for scans that have another `--out`."""
    folder, _, name = path.rpartition("/")
    for place, key in [(out, path), *[(folder, name)] * (is_among_logs and not files.is_remote(path))]:
        # An audit may be somebody else's, and read-only.
        with suppress(OSError):
            files.replace_with(_list_in(place), json.dumps(_read(place) | {digest(key): _entry(path)}).encode())


def _entry(path: str) -> list[object]:
    with files.open_binary(path) as file:
        head = xxh3_64_hexdigest(file.read(_HEAD_BYTES))
        return [file.seek(0, 2), head]


def _read(folder: str) -> dict[str, list[object]]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(files.read_bytes(_list_in(folder))))
    return {}


def _list_in(folder: str) -> str:
    return f"{folder}/{PRIVATE_FOLDER}/exports.json"

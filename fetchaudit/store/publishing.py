"""The output folder: which files in it are ours, and how a new audit replaces the old one as a whole.

New tables are written to a staging folder, a marker names that folder, and only then are they moved into place.
Whoever finds the marker takes the tables that are still staged, so a scan can die at any moment.
"""

from collections.abc import Iterable

import msgspec
import polars as pl

from fetchaudit import __version__
from fetchaudit.model.errors import AuditError
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import FORMAT_VERSION, METADATA_KEY, RULESET_VERSION, TABLES
from fetchaudit.store import files

PRIVATE_FOLDER = ".fetchaudit"


class Stamp(msgspec.Struct, omit_defaults=True):
    """The metadata of every Parquet file that fetchaudit hands to its user."""

    table: str
    format_version: int
    ruleset_version: int
    written_by: str
    audit_id: str = ""
    intake: Intake | None = None


def stamp(table: str, audit_id: str = "", intake: Intake | None = None) -> dict[str, str]:
    content = Stamp(table, FORMAT_VERSION, RULESET_VERSION, __version__, audit_id, intake)
    return {METADATA_KEY: msgspec.json.encode(content).decode()}


def read_stamp(path: str, table: str) -> Stamp | None:
    """None unless the file is that table of ours."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with files.open_binary(path) as stream:
            content = (pq.read_metadata(stream).metadata or {})[METADATA_KEY.encode()]
        version = msgspec.json.decode(content)["format_version"]
        if version > FORMAT_VERSION:
            raise AuditError(f"{path} has format {version}, from a later fetchaudit; this one reads {FORMAT_VERSION}")
        found = msgspec.json.decode(content, type=Stamp)
    except (pa.ArrowException, IsADirectoryError, KeyError, TypeError, msgspec.DecodeError):
        return None
    return found if found.table == table else None


def check_replaceable(path: str, table: str) -> None:
    if files.exists(path) and read_stamp(path, table) is None:
        raise AuditError(f"{path} is not fetchaudit's {table} file, or is damaged; move it away or write elsewhere")


def table_path(folder: str, table: str) -> str:
    return f"{folder}/{table}.parquet"


def merge(parts: Iterable[str], target: str, table: str, metadata: dict[str, str]) -> None:
    """One file from many, a part at a time."""
    import pyarrow.parquet as pq

    schema = pl.DataFrame(schema=TABLES[table]).to_arrow().schema.with_metadata(metadata)
    with (
        files.filesystem(target).open(target, "wb") as file,
        pq.ParquetWriter(file, schema, compression="zstd") as writer,
    ):
        for part in parts:
            writer.write_table(files.read_frame(part).to_arrow())


def publish(out: str, staging: str) -> None:
    files.write_bytes(f"{staging}/ready", staging.removeprefix(out).encode())
    files.move(f"{staging}/ready", _marker(out))
    finish_publishing(out)


def finish_publishing(out: str) -> None:
    for table, path in current_paths(out).items():
        if path != table_path(out, table):
            files.move(path, table_path(out, table))
    files.remove(_marker(out))


def current_paths(out: str) -> dict[str, str]:
    paths = {table: table_path(out, table) for table in TABLES}
    if not files.exists(_marker(out)):
        return paths
    staging = out + files.read_bytes(_marker(out)).decode()
    return paths | {table: path for table in TABLES if files.exists(path := table_path(staging, table))}


def _marker(out: str) -> str:
    return f"{out}/{PRIVATE_FOLDER}/staged"

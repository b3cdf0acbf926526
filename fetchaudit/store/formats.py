"""The versions of stored files: the stamp that says which format a file has, and migrations from earlier ones."""

from datetime import timedelta
from pathlib import Path
from typing import IO, Any

import msgspec
import polars as pl

from fetchaudit import __version__
from fetchaudit.model.errors import AuditError
from fetchaudit.model.frames import digests, named_by, page_of
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import BASELINE, FORMAT_VERSION, IS_JUDGED, METADATA_KEY, RULESET_VERSION, TABLES, pages_of
from fetchaudit.model.urls import host_name, page_and_host
from fetchaudit.store import files

# Before format 3, this stood in a saved page's path, after the scanned folder.
ROOT_END = "/./"
_NOT_MODIFIED = 304
# What earlier formats implied. Their other missing columns are unknown, and so null.
_IMPLIED = {"_extractor": 1, "pending": False, "is_earlier": False, "doubtful": False}
_IMPLIED |= {"known": False, "_is_kept": False}
# The format that brought each table that the first did not have.
FIRST_FORMATS = {"pages": 3, "chunks": 3}
_HOST = named_by(host_name, pl.col("host"))
_UNHURT, _HAS_UNREAD = ("clean", "exposed"), pl.col("unread") > 0
_WORKED_OUT = {
    "verdicts": {
        "page": page_of(pl.col("page")),
        "host": _HOST,
        "_when": pl.col("ts"),
        "_latest": pl.col("ts"),
        "_file": pl.col("source").rank("dense"),
        "_tells": IS_JUDGED | pl.col("status").eq_missing(_NOT_MODIFIED),
        "_is_page": pl.col("_path").str.contains(ROOT_END, literal=True),
        "_root": pl.col("_path").str.extract(r"^(.*?)/\./"),
        "_path": pl.col("_path").str.replace(ROOT_END, "/", literal=True),
    },
    "steps": {
        "unverified": pl.col("is_answer")
        & pl.col("state").is_in(_UNHURT)
        & pl.col("unread").is_not_null().any().over(pl.col("run_id").str.split("/").list.first()),
        "_source_fetch": pl.col("fetch_id")
        .filter(pl.col("step_id") == pl.col("source_step"))
        .first()
        .over("run_id", "source_step"),
    },
    "runs": {
        "_latest": pl.col("end"),
        "unverified": (
            pl.col("answer_state").is_in(_UNHURT)
            & (_HAS_UNREAD | pl.col("run_id").is_in(pl.col("parent_run_id").filter(_HAS_UNREAD).implode()))
        ).fill_null(False),
    },
    "hosts": {"host": _HOST},
    "incidents": {
        "host": _HOST,
        "_latest": pl.col("end"),
        "incident_id": pl.concat_str("host", pl.int_range(pl.len())).map_batches(digests, pl.String),
    },
}


class Retention(msgspec.Struct, frozen=True):
    """Which logs a history is of, and for how long the tables keep the rows of those that are gone."""

    paths: list[str]
    keep: timedelta | None = None


class Stamp(msgspec.Struct, omit_defaults=True):
    """The metadata of every Parquet file that fetchaudit hands to its user."""

    table: str
    format_version: int
    ruleset_version: int
    written_by: str
    audit_id: str = ""
    intake: Intake | None = None
    retention: Retention | None = None


def stamp(
    table: str, audit_id: str = "", intake: Intake | None = None, retention: Retention | None = None
) -> dict[str, str]:
    """The Parquet metadata that says that a file is this table of ours, in today's format."""
    content = Stamp(table, FORMAT_VERSION, RULESET_VERSION, __version__, audit_id, intake, retention)
    return {METADATA_KEY: msgspec.json.encode(content).decode()}


def read_stamp(path: str, table: str) -> Stamp | None:
    """The stamp of a file, or None unless it is that table of ours."""
    try:
        with files.open_binary(path) as stream:
            return stamp_in(stream, path, table)
    except IsADirectoryError:
        return None


def stamp_in(stream: IO[bytes], path: str, table: str) -> Stamp | None:
    """The stamp of an open file. Raises an `AuditError` for a format that is later than this release's."""
    try:
        content = (_metadata(stream) or {})[METADATA_KEY.encode()]
        version = msgspec.json.decode(content)["format_version"]
        if version > FORMAT_VERSION:
            raise AuditError(f"{path} has format {version}, from a later fetchaudit; this one reads {FORMAT_VERSION}")
        found = msgspec.json.decode(content, type=Stamp)
    except (KeyError, TypeError, UnicodeDecodeError, msgspec.DecodeError):
        return None
    return found if found.table == table else None


def is_ours(path: str) -> bool:
    """Whether a file is a table or a baseline, of any release."""
    if files.filesystem(path).isdir(path) or not (files.is_remote(path) or Path(path).is_file()):
        return False
    with files.open_binary(path) as stream:
        return METADATA_KEY.encode() in (_metadata(stream) or {})


def has_footer(stream: IO[bytes]) -> bool:
    """Whether a file ends as a whole Parquet file does."""
    return _metadata(stream) is not None


def not_ours(path: str, table: str) -> str:
    """The message for a file that stands where one of ours should."""
    return f"{path} is not fetchaudit's {table} file, or is damaged; move it away or write elsewhere"


def _metadata(stream: IO[bytes]) -> dict[bytes, bytes] | None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return dict(pq.read_metadata(stream).metadata or {})
    except pa.ArrowException:
        return None
    except OSError as error:
        # pyarrow raises this for a garbled footer too, but then with no error number.
        if error.errno is not None or type(error) is not OSError:
            raise
        return None


def migrated(stored: pl.LazyFrame, version: int, table: str) -> pl.LazyFrame:
    """A table with today's columns."""
    if version == FORMAT_VERSION:
        return stored
    present, columns = stored.collect_schema(), TABLES[table]
    added = {name: pl.lit(_IMPLIED.get(name), dtype) for name, dtype in columns.items() if name not in present}
    complete = stored.with_columns(**added).with_columns(**_WORKED_OUT.get(table, {}))
    return complete.select(pl.col(name).cast(dtype) for name, dtype in columns.items())


def with_later_tables(tables: dict[str, pl.LazyFrame]) -> dict[str, pl.LazyFrame]:
    """An audit's tables, with those that its format did not have."""
    return {"pages": pages_of(tables["verdicts"]), "chunks": pl.LazyFrame(schema=TABLES["chunks"])} | tables


def migrated_baseline(stored: dict[str, list[Any]], version: int) -> dict[str, list[Any]]:
    """A baseline with today's columns, as plain lists."""
    if version < FORMAT_VERSION:
        rows = max(map(len, stored.values()))
        stored = {name: [_IMPLIED.get(name)] * rows for name in BASELINE} | stored
        stored["page"] = [page_and_host(page)[0] for page in stored["page"]]
        stored["host"] = [*map(host_name, stored["host"])]
    return {name: stored[name] for name in BASELINE}

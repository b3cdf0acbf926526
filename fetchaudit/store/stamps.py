"""How a Parquet file says that it is ours, and of which format."""

from pathlib import Path
from typing import IO

import msgspec

from fetchaudit import __version__
from fetchaudit.model.errors import AuditError
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import FORMAT_VERSION, METADATA_KEY, RULESET_VERSION
from fetchaudit.store import files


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
    try:
        with files.open_binary(path) as stream:
            return stamp_in(stream, path, table)
    except IsADirectoryError:
        return None


def stamp_in(stream: IO[bytes], path: str, table: str) -> Stamp | None:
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
    return _metadata(stream) is not None


def not_ours(path: str, table: str) -> str:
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

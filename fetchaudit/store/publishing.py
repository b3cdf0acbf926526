"""The output folder: which files in it are ours, and how a new audit replaces the old one as a whole.

New tables are written to a staging folder, a marker names that folder, and only then are they moved into place.
Whoever finds the marker takes the tables that are still staged, so a scan can die at any moment.
"""

import time

from fetchaudit.model.errors import AuditError
from fetchaudit.model.tables import TABLES
from fetchaudit.store import files
from fetchaudit.store.stamps import has_footer, not_ours, read_stamp

PRIVATE_FOLDER = ".fetchaudit"
_PARQUET_START = b"PAR1"


def is_replaceable(out: str, table: str) -> bool:
    path = table_path(out, table)
    return not files.exists(path) or read_stamp(path, table) is not None or _has_lost_its_end(out, table)


def make_room(out: str) -> None:
    """Raises an error if a table would take the place of a stranger's file."""
    if strangers := [table for table in TABLES if not is_replaceable(out, table)]:
        raise AuditError(not_ours(table_path(out, strangers[0]), strangers[0]))
    for table in TABLES:
        if files.exists(path := table_path(out, table)) and read_stamp(path, table) is None:
            # Its stamp went with its end, so it is kept, in case it was not ours after all.
            files.move(path, f"{out}/{PRIVATE_FOLDER}/damaged-{table}-{int(time.time())}")


def _has_lost_its_end(out: str, table: str) -> bool:
    """Whether it is what remains of a Parquet file, in a folder that has had tables of ours."""
    path = table_path(out, table)
    if files.filesystem(path).isdir(path):
        return False
    with files.open_binary(path) as stream:
        if not _PARQUET_START.startswith(stream.read(len(_PARQUET_START)).rstrip(b"\0")) or has_footer(stream):
            return False
    others = ((table_path(out, other), other) for other in TABLES)
    return files.exists(last_scan_path(out)) or any(
        files.exists(path) and read_stamp(path, name) for path, name in others
    )


def last_scan_path(out: str) -> str:
    return f"{out}/{PRIVATE_FOLDER}/last-scan.json"


def table_path(folder: str, table: str) -> str:
    return f"{folder}/{table}.parquet"


def publish(out: str, staging: str) -> None:
    files.write_bytes(f"{staging}/ready", staging.removeprefix(out).encode())
    files.move(f"{staging}/ready", _marker(out))
    finish_publishing(out)


def finish_publishing(out: str) -> None:
    """Move into place whatever a scan has left staged."""
    if staging := staging_folder(out):
        for path in files.list_files(staging):
            files.move(path, out + path.removeprefix(staging))
        files.remove(_marker(out))


def staging_folder(out: str) -> str | None:
    """The folder of the audit that is being moved into place, if one is."""
    try:
        return out + files.read_bytes(_marker(out)).decode()
    except (FileNotFoundError, NotADirectoryError):
        return None


def places_of(out: str, name: str) -> list[str]:
    """Where to look in turn for the current version of a file of the audit. It may move at any moment."""
    return [f"{folder}/{name}" for folder in (staging_folder(out), out) if folder]


def _marker(out: str) -> str:
    return f"{out}/{PRIVATE_FOLDER}/staged"

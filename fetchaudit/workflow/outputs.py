"""Keeps a file that a command writes from taking the place of a log, a table or a baseline."""

from pathlib import Path

import polars as pl

from fetchaudit.model.errors import AuditError
from fetchaudit.model.secrets import masked_path
from fetchaudit.pipeline.workspace import load_last_scan
from fetchaudit.store import files, formats, publishing

_HEAD_BYTES = 1000


class ScannedPlaces:
    """The logs of an audit, and the folders that they were found in."""

    def __init__(self, verdicts: pl.LazyFrame, out: str) -> None:
        self._out = files.real_path(files.locate(out))
        last = load_last_scan(self._out)
        self._logs = {file.path for file in last.files} if last else set()
        self._logs.update(verdicts.select("_path").unique().drop_nulls().collect(engine="streaming")["_path"])
        roots = {file.root for file in last.files if file.root} if last else set()
        self._folders = roots | {log.rpartition("/")[0] for log in self._logs if "/" in log}

    def is_among_logs(self, path: str) -> bool:
        """Whether a scan of the same paths may find this file."""
        return not self._folders.isdisjoint(_holders(masked_path(files.real_path(path))))

    def check_output(self, given: str, *, is_earlier_output: bool) -> None:
        """Raise an `AuditError` unless this file may be written."""
        path = files.real_path(files.locate(given))
        if not self._logs.isdisjoint(_holders(masked_path(path))) or path.startswith(
            f"{self._out}/{publishing.PRIVATE_FOLDER}/"
        ):
            raise AuditError(f"{given} is inside what the scan read or keeps; choose another name")
        with files.explained(given):
            if not files.exists(path):
                return
            if formats.is_ours(path):
                raise AuditError(f"{given} is a table or a baseline, which is never overwritten; choose another name")
            if not files.is_remote(path) and not Path(path).is_file():
                raise AuditError(f"{given} exists and is no ordinary file, so it is left alone; choose another name")
            # An empty file that was scanned may be an empty page.
            is_log = masked_path(path) in self._logs and not files.filesystem(path).size(path)
            if is_log or (not is_earlier_output and (self.is_among_logs(path) or self._is_a_logs_alias(path))):
                raise AuditError(f"{given} is among the scanned logs, so it is left alone; choose another name")

    def _is_a_logs_alias(self, path: str) -> bool:
        """Some disks ignore the case of a name."""
        return any(
            log.lower() == path.lower() and Path(log).exists() and Path(log).samefile(path) for log in self._logs
        )


def write_report_file(
    given: str, content: bytes, signature: bytes, suffixes: tuple[str, ...], places: ScannedPlaces
) -> None:
    """Write a report, whole or not at all. It replaces only a file with its `signature` or its `suffixes`."""
    path = files.locate(given)
    with files.explained(given):
        is_earlier = _is_empty_or_has(path, signature)
        if files.exists(path) and not is_earlier and not path.lower().endswith(suffixes):
            raise AuditError(f"{given} exists and is no report, so it is left alone. Name another file")
    # `scan --html logs/*` names a log by mistake, and that may be a saved page.
    places.check_output(given, is_earlier_output=is_earlier)
    with files.explained(given):
        files.replace_with(path, content)


def _is_empty_or_has(path: str, signature: bytes) -> bool:
    if not (files.exists(path) if files.is_remote(path) else Path(path).is_file()):
        return False
    with files.open_binary(path) as stream:
        head = stream.read(_HEAD_BYTES)
    return not head or signature in head


def _holders(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]

"""The baseline file: a few recent samples of each URL, which is all that drift needs."""

import secrets

import polars as pl

from fetchaudit.model.errors import AuditError
from fetchaudit.model.tables import BASELINE, conform
from fetchaudit.store import files, publishing
from fetchaudit.store.migrations import migrated

_NAME = "baseline"


def write_baseline(given: str, samples: pl.DataFrame) -> int:
    """Returns the file's size."""
    path, content = files.locate(given), files.to_parquet(conform(samples, BASELINE), publishing.stamp(_NAME))
    draft = f"{path}.{secrets.token_hex(4)}.tmp"
    with files.explained(given):
        publishing.check_replaceable(path, _NAME)
        try:
            files.write_bytes(draft, content)
            files.move(draft, path)
        finally:
            files.remove(draft)
    return len(content)


def read_baseline(given: str) -> pl.DataFrame:
    path = files.locate(given)
    with files.explained(given):
        if (stamp := publishing.read_stamp(path, _NAME)) is None:
            raise AuditError(f"{given} is not a baseline, or is damaged; make one with `fetchaudit baseline FILE`")
        try:
            return conform(migrated(files.read_frame(path), stamp.format_version, BASELINE), BASELINE)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise AuditError(f"{given} is damaged: {error}") from None

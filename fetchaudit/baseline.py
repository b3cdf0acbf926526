"""The baseline file: a few recent samples of each URL, which is all that drift needs."""

import secrets

import polars as pl

from fetchaudit import storage, tables
from fetchaudit.drift.memory import SAMPLES
from fetchaudit.errors import AuditError
from fetchaudit.schema import conform

_NAME = "baseline"


def write_baseline(given: str, samples: pl.DataFrame) -> int:
    """Returns the file's size."""
    path, content = storage.locate(given), storage.to_parquet(conform(samples, SAMPLES), tables.stamp(_NAME))
    draft = f"{path}.{secrets.token_hex(4)}.tmp"
    with storage.explained(given):
        tables.check_replaceable(path, _NAME)
        try:
            storage.write_bytes(draft, content)
            storage.move(draft, path)
        finally:
            storage.remove(draft)
    return len(content)


def read_baseline(given: str) -> pl.DataFrame:
    path = storage.locate(given)
    with storage.explained(given):
        if tables.read_stamp(path, _NAME) is None:
            raise AuditError(f"{given} is not a baseline, or is damaged; make one with `fetchaudit baseline FILE`")
        try:
            return conform(storage.read_frame(path), SAMPLES)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise AuditError(f"{given} is damaged: {error}") from None

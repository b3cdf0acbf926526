"""Reads a file of verdicts for `mark --from`, in any container that a log may come in."""

from collections.abc import Iterator
from typing import NamedTuple

from fetchaudit.model.config import Config
from fetchaudit.model.errors import AuditError
from fetchaudit.readers import registry
from fetchaudit.readers.base import one_by_one
from fetchaudit.readers.shards import Shard, ShardIntake
from fetchaudit.readers.sources import find_sources


class Label(NamedTuple):
    """One row of such a file, as it is written."""

    # The file and the line.
    place: str
    fetch_id: str
    verdict: str


def read_labels(path: str) -> Iterator[Label]:
    """Yield each row. Raises `AuditError` at one that cannot be read."""
    for source in find_sources([path]):
        intake = ShardIntake()
        for position, row in one_by_one(registry.read(Shard(source), Config(), intake)):
            fields = {str(key).strip().lower(): value for key, value in row.items()} if isinstance(row, dict) else {}
            given = fields.get("fetch_id") or fields.get("id")
            if given is None:
                raise AuditError(f"{source.name}:{position}: each row needs `id` or `fetch_id`, and `verdict`")
            yield Label(f"{source.name}:{position}", str(given).strip(), str(fields.get("verdict") or "").strip())
        for line, reason in intake.rejects:
            raise AuditError(f"{source.name}{f':{line}' if line else ''}: {reason}")
        if intake.skipped:
            raise AuditError(f"{source.name} is no CSV or JSONL file with the columns `id` and `verdict`")

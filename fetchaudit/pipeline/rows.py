"""Gathers records into batches, and turns each batch into rows that hold no bodies."""

from collections import defaultdict
from enum import StrEnum

import polars as pl

from fetchaudit.model.frames import column_of
from fetchaudit.model.records import Fetch, Record, Step
from fetchaudit.model.tables import COUNT, TABLES, TEXT, Columns, only
from fetchaudit.model.text_columns import mask_secrets, masked_column
from fetchaudit.pipeline.fetch_rows import fetch_rows
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.step_rows import step_rows

# A step and its fetch have the same `shard` and `serial`. The `family` of a fetch outside any run is null.
ORIGIN: Columns = {"shard": TEXT, "serial": COUNT}
REJECT_ROW: Columns = {"shard": TEXT, **only(TABLES["rejects"], "position", "reason")}

# A batch has a fixed cost, so it takes as many bodies as memory allows.
_BATCH_CHARS = 8 << 20
_BATCH_RECORDS = 10_000
_REJECT_CHARS = 300
# What --keep-secrets leaves as it is. Logs often use the URL as a fetch's id.
_ADDRESSES = ("url", "record_id", "fetch_ref")
# These come from no log, or are masked by now.
_OUR_WORDS = (
    "shard",
    "identity",
    "verdict",
    "rule",
    "_rules",
    "content_kind",
    "fingerprint",
    "_text_digest",
    "_body_digest",
    "page",
    "excerpt",
)


class RowKind(StrEnum):
    FETCHES = "fetches"
    STEPS = "steps"
    REJECTS = "rejects"


class RowMaker:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._fetches: list[tuple[str, int, str | None, Fetch]] = []
        self._steps: list[tuple[str, int, Step]] = []
        self._rejects: list[tuple[str, int | None, str]] = []
        self._chars = 0
        self._finished: dict[RowKind, list[pl.DataFrame]] = defaultdict(list)
        self.finished_rows = 0

    def add(self, shard: str, serial: int, record: Record) -> None:
        fetch, family = (record, None) if isinstance(record, Fetch) else (record.fetch, record.family)
        if fetch:
            self._fetches.append((shard, serial, family, fetch))
            self._chars += len(fetch.body or "")
        if isinstance(record, Step):
            self._steps.append((shard, serial, record))
            self._chars += len(record.text or "")
        if self._chars >= _BATCH_CHARS or len(self._fetches) + len(self._steps) >= _BATCH_RECORDS:
            self.flush()

    def add_rejects(self, shard: str, rejects: list[tuple[int | None, str]]) -> None:
        self._rejects += ((shard, *reject) for reject in rejects)
        if len(self._rejects) >= _BATCH_RECORDS:
            self.flush()

    def flush(self) -> None:
        if self._fetches:
            *origin, fetches = zip(*self._fetches, strict=True)
            self._finish(RowKind.FETCHES, fetch_rows(fetches, self._job), ORIGIN | {"family": TEXT}, origin)
        if self._steps:
            *origin, steps = zip(*self._steps, strict=True)
            self._finish(RowKind.STEPS, step_rows(steps), ORIGIN, origin)
        if self._rejects:
            rows = pl.DataFrame(self._rejects, REJECT_ROW, orient="row")
            self._finish(
                RowKind.REJECTS, _masked(rows, ()).with_columns(pl.col("reason").str.head(_REJECT_CHARS)), {}, []
            )
        self._fetches, self._steps, self._rejects, self._chars = [], [], [], 0

    def take(self) -> dict[RowKind, pl.DataFrame]:
        """The rows of the batches that are finished."""
        taken = {kind: pl.concat(frames, rechunk=True) for kind, frames in self._finished.items()}
        self._finished.clear()
        self.finished_rows = 0
        return taken

    def _finish(self, kind: RowKind, rows: pl.DataFrame, columns: Columns, values: list[tuple[object, ...]]) -> None:
        added = (
            column_of(name, [*column], dtype) for (name, dtype), column in zip(columns.items(), values, strict=True)
        )
        self._finished[kind].append(_masked(rows.with_columns(*added), _ADDRESSES if self._job.keep_secrets else ()))
        self.finished_rows += rows.height


def _masked(rows: pl.DataFrame, kept: tuple[str, ...]) -> pl.DataFrame:
    """All text that is stored passes here, so a new column is masked unless it is listed above."""
    texts = [column for column in rows if column.name not in kept + _OUR_WORDS and column.count()]
    return rows.with_columns(
        *(masked_column(column) for column in texts if column.dtype == TEXT),
        *(column.list.eval(mask_secrets(pl.element())) for column in texts if column.dtype == pl.List(TEXT)),
    )

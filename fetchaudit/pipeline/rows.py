"""Gathers records into batches, and turns each batch into rows that hold no bodies."""

from collections import defaultdict
from enum import StrEnum

import polars as pl

from fetchaudit.model.frames import column_of
from fetchaudit.model.records import Fetch, Record, Step
from fetchaudit.model.tables import COUNT, TABLES, TEXT, Columns, only
from fetchaudit.model.urls import mask_secrets
from fetchaudit.pipeline.fetch_rows import fetch_rows
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.step_rows import step_rows

# A step and its fetch have the same `shard` and `serial`. The `family` of a fetch outside any run is null.
ORIGIN: Columns = {"shard": TEXT, "serial": COUNT}
REJECT_ROW: Columns = {"shard": TEXT, **only(TABLES["rejects"], "position", "reason")}

# A batch has a fixed cost, so it takes as many bodies as memory allows.
_BATCH_CHARS = 32 << 20
_BATCH_RECORDS = 10_000
_REJECT_CHARS = 300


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
            self._finish(RowKind.STEPS, step_rows(steps, self._job), ORIGIN, origin)
        if self._rejects:
            rows = pl.DataFrame(self._rejects, REJECT_ROW, orient="row")
            self._finish(
                RowKind.REJECTS, rows.with_columns(mask_secrets(pl.col("reason")).str.head(_REJECT_CHARS)), {}, []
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
        self._finished[kind].append(rows.with_columns(*added))
        self.finished_rows += rows.height

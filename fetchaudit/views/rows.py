"""A row of each table as a struct. `docs/tables.md` describes the fields."""

from datetime import datetime
from typing import Generic, TypeVar

import msgspec
import polars as pl
from msgspec import Struct, field

from fetchaudit.model.enums import UNUSABLE, Quarantine, State, StepKind, Verdict
from fetchaudit.model.errors import AuditError

Row = TypeVar("Row", bound=Struct)
# A run id and a step id.
Node = tuple[str, str]


class FetchRow(Struct):
    fetch_id: str
    record_id: str | None
    source: str
    position: int
    ts: datetime | None
    url: str
    page: str
    host: str
    status: int | None
    tool: str | None
    body_bytes: int | None
    text_chars: int | None
    content_kind: str | None
    verdict: Verdict
    rule: str
    reason: str | None
    silent: bool
    excerpt: str | None
    fingerprint: str | None
    score: float | None
    objections: str | None = field(name="_rules")
    text_digest: str | None = field(name="_text_digest")
    path: str | None = field(name="_path")
    item: int | None = field(name="_item")
    body_digest: str | None = field(name="_body_digest")

    @property
    def is_unusable(self) -> bool:
        return self.verdict in UNUSABLE


class StepRow(Struct):
    run_id: str
    step_id: str
    order: int
    kind: str
    tool: str | None
    url: str | None
    fetch_id: str | None
    verdict: Verdict | None
    state: State
    quarantine: Quarantine | None
    blast_radius: int | None
    recovered: bool | None
    answer_impact: State | None
    is_answer: bool
    excerpt: str | None
    unread: str | None
    # Those of its fetch, where a view has joined them.
    rule: str | None = None
    reason: str | None = None
    status: int | None = None

    @property
    def node(self) -> Node:
        return self.run_id, self.step_id

    @property
    def is_fetch(self) -> bool:
        return self.kind == StepKind.FETCH

    @property
    def is_unusable(self) -> bool:
        return self.verdict in UNUSABLE

    @property
    def is_hurt(self) -> bool:
        return self.state in (State.POISONED, State.SUSPECT)


class EdgeRow(Struct):
    run_id: str
    from_run: str
    from_step: str
    to_step: str
    kind: str
    evidence: str | None

    @property
    def is_declared(self) -> bool:
        return self.kind == "depends_on"


class RunRow(Struct):
    run_id: str
    parent_run_id: str | None
    source: str
    start: datetime | None
    end: datetime | None
    steps: int
    fetches: int
    unusable: int
    unjudged: int
    blast_radius: int
    answer_state: State | None
    disclosed: bool | None
    declared: bool
    problem: str | None
    unread: int | None


class IncidentRow(Struct):
    host: str
    url: str | None
    start: datetime | None
    end: datetime | None
    open: bool
    fetches: int
    silent: int
    urls: int
    verdict: Verdict
    reason: str | None
    runs: int


class RejectRow(Struct):
    source: str
    position: int | None
    reason: str


class Listing(Struct, Generic[Row]):
    """The first rows of a list, and how long it is."""

    rows: list[Row]
    total: int


def listing_of(query: pl.LazyFrame, kind: type[Row], most: int) -> Listing[Row]:
    frame = query.collect()
    return Listing(rows_of(frame.head(most), kind), frame.height)


def rows_of(frame: pl.DataFrame | pl.LazyFrame, kind: type[Row]) -> list[Row]:
    """Each field takes the column of its name. Other columns are not read."""
    wanted = frame.lazy().select(pl.selectors.by_name(kind.__struct_encode_fields__, require_all=False))
    try:
        return [msgspec.convert(row, kind) for row in wanted.collect().iter_rows(named=True)]
    except msgspec.ValidationError as error:
        raise AuditError(f"the tables hold a value that no scan writes ({error}): scan again") from None

"""Table rows as structs, and the lookup of a row that a user named. `docs/tables.md` describes the fields."""

import re
import shlex
from datetime import datetime
from difflib import get_close_matches
from http import HTTPStatus
from typing import Generic, TypeVar

import msgspec
import polars as pl
from msgspec import Struct, field

from fetchaudit.model.enums import UNUSABLE, Quarantine, State, StepKind, Verdict
from fetchaudit.model.errors import AuditError
from fetchaudit.model.secrets import MASK
from fetchaudit.model.urls import page_and_host
from fetchaudit.store.audit import Audit

Row = TypeVar("Row", bound=Struct)
# A run id and a step id.
Node = tuple[str, str]

# A masked secret with its hash. Tables of format 1 have the mask alone.
_MASK_WITH_HASH = re.compile(re.escape(MASK) + "[a-z]+")
_MOST_LISTED = 5
_MOST_GUESSES = 3
_LEAST_LIKENESS = 0.8
# Guessing is slow, so it looks at only so many names, from so many rows.
_NAMES_TO_GUESS_FROM = 5000
_ROWS_TO_GUESS_FROM = 100_000


class FetchRow(Struct):
    """A row of the `verdicts` table: one fetch and its verdict."""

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
    doubtful: bool
    known: bool
    objections: str | None = field(name="_rules")
    text_digest: str | None = field(name="_text_digest")
    path: str | None = field(name="_path")
    item: int | None = field(name="_item")
    body_digest: str | None = field(name="_body_digest")
    is_kept: bool = field(name="_is_kept")

    @property
    def has_text(self) -> bool:
        """Whether it has a text that a mark can be made on. Tables of format 1 kept too little of any."""
        return bool(self.path and self.body_digest) and (
            self.verdict != Verdict.FETCH_ERROR or (self.status or 0) >= HTTPStatus.MULTIPLE_CHOICES
        )

    @property
    def can_be_read_again(self) -> bool:
        """Whether it has a body, in a log that was still there at the scan."""
        is_stored = bool(self.path) and not str(self.path).startswith(("-", "memory:", "/dev/", "/proc/"))
        return self.body_bytes is not None and is_stored and not self.is_kept

    @property
    def is_unusable(self) -> bool:
        """Whether the verdict is anything but OK or UNJUDGED."""
        return self.verdict in UNUSABLE


class StepRow(Struct):
    """A row of the `steps` table: one step of a run."""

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
    unverified: bool
    ts: datetime | None
    trace_id: str | None
    span_id: str | None
    # These come from the step's fetch, and are set only where a view has joined the two tables.
    rule: str | None = None
    reason: str | None = None
    status: int | None = None
    host: str | None = None
    page_excerpt: str | None = None

    @property
    def node(self) -> Node:
        """The step's key in a graph: its run id and its step id."""
        return self.run_id, self.step_id

    @property
    def is_fetch(self) -> bool:
        """Whether the step is a fetch, or the retrieval of a chunk that has the verdict of one."""
        return self.kind == StepKind.FETCH or self.verdict is not None

    @property
    def is_unusable(self) -> bool:
        """Whether the step is a fetch that was judged unusable."""
        return self.verdict in UNUSABLE

    @property
    def is_hurt(self) -> bool:
        """Whether the step is poisoned or suspect."""
        return self.state in (State.POISONED, State.SUSPECT)


class EdgeRow(Struct):
    """A row of the `edges` table: one step's use of another."""

    run_id: str
    from_run: str
    from_step: str
    to_step: str
    kind: str
    evidence: str | None
    # The worst state that it passes on, from 0 for none. Earlier formats do not say.
    carries: int | None = msgspec.field(default=None, name="_carries")

    @property
    def is_declared(self) -> bool:
        """Whether the log declared the edge with `depends_on`. Other edges are inferred."""
        return self.kind == "depends_on"

    @property
    def sentence(self) -> str | None:
        """The sentence that the evidence quotes, if it quotes one."""
        return quoted_in(self.evidence)[1]


class RunRow(Struct):
    """A row of the `runs` table: one run, with its counts and the state of its answer."""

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
    unverified: bool
    user_id: str | None
    session_id: str | None


class IncidentRow(Struct):
    """A row of the `incidents` table: a period in which a host or a URL was failing."""

    incident_id: str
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
    """A row of the `rejects` table: a line or a file that could not be read."""

    source: str
    position: int | None
    reason: str


class Listing(Struct, Generic[Row]):
    """The first rows of a list, and the length of the whole list."""

    rows: list[Row]
    total: int


def quoted_in(evidence: str | None) -> tuple[str | None, str | None]:
    """Split an edge's evidence into what it says of a sentence, and that sentence."""
    claim, _, quote = (evidence or "").partition(': "')
    return claim or None, quote.removesuffix('"') or None


def listing_of(query: pl.LazyFrame, kind: type[Row], most: int) -> Listing[Row]:
    """Run a query, and return its first `most` rows as structs, with the count of all its rows."""
    frame = query.select(pl.selectors.by_name(kind.__struct_encode_fields__, require_all=False)).collect()
    return Listing(rows_of(frame.head(most), kind), frame.height)


def rows_of(frame: pl.DataFrame | pl.LazyFrame, kind: type[Row]) -> list[Row]:
    """Convert a frame's rows to structs. Each field takes the column of its name, and no other column is read."""
    wanted = frame.lazy().select(pl.selectors.by_name(kind.__struct_encode_fields__, require_all=False))
    try:
        return [msgspec.convert(row, kind) for row in wanted.collect().iter_rows(named=True)]
    except msgspec.ValidationError as error:
        raise AuditError(f"the tables hold a value that no scan writes ({error}): scan again") from None


def find_fetch(audit: Audit, given: str) -> FetchRow:
    """Find a fetch by its `fetch_id`, a unique prefix of that, or the log's own id if only one fetch has it."""
    named = rows_of(
        audit.verdicts.filter((pl.col("fetch_id") == given) | (pl.col("record_id") == given)).head(_MOST_LISTED + 1),
        FetchRow,
    )
    if exact := [fetch for fetch in named if fetch.fetch_id == given or len(named) == 1]:
        return exact[0]
    if named:
        ids = _listed([fetch.fetch_id for fetch in named])
        raise AuditError(f"several fetches have the id {given} in their logs; name one of: {ids}")
    if "://" in given:
        raise AuditError(f"this takes a fetch's id; for a URL, run: {shlex.join(['fetchaudit', 'url', given])}")
    return rows_of(audit.verdicts.filter(fetch_id=by_prefix(audit.verdicts, "fetch_id", given, "fetch")), FetchRow)[0]


def find_run(audit: Audit, given: str) -> str:
    """Find a run by its id, a unique prefix of that, or the name of a log that holds no other run."""
    if not audit.runs.filter(pl.col("run_id").str.starts_with(given)).head(1).collect().height:
        is_its_log = pl.col("source").str.contains(rf"(?:^|/){pl.escape_regex(given.removeprefix('./'))}(?:\.[^/]*)?$")
        in_log = audit.runs.filter(is_its_log, pl.col("parent_run_id").is_null()).select("run_id").sort("run_id")
        if found := in_log.head(_MOST_LISTED + 1).collect()["run_id"].to_list():
            if len(found) > 1:
                raise AuditError(f"{given} holds several runs; name one of: {_listed(found)}")
            return str(found[0])
    return by_prefix(audit.runs, "run_id", given, "run")


def find_page(audit: Audit, url: str) -> str:
    """Find the `page` value of a URL, which may be the real one or the masked one that the tables show.

    The id of one of the page's fetches will do too.
    """
    page = page_and_host(url)[0]
    names = (
        ("page", page),
        ("url", url),
        ("page", _MASK_WITH_HASH.sub(MASK, page)),
        ("fetch_id", url),
        ("record_id", url),
    )
    for is_meant in (pl.col(column) == name for column, name in names):
        for found in audit.verdicts.filter(is_meant).select("page").head(1).collect()["page"]:
            return str(found)
    raise not_found(audit.verdicts, "page", page, "URL")


def by_prefix(table: pl.LazyFrame, column: str, given: str, what: str) -> str:
    """Find the value in a column that equals `given`, or else the only one that starts with it.

    A table on the screen drops the middle of a long name, and what it shows will do too.
    """
    name, (start, _, end) = pl.col(column), given.partition("…")
    is_meant = name.str.starts_with(given) | (name.str.starts_with(start) & name.str.ends_with(end))
    matches = table.select(name).filter(is_meant).unique().sort(name).head(_MOST_LISTED + 1)
    found: list[str] = matches.collect()[column].to_list()
    # A sub-agent's run is named after its parent's.
    if found and (found[0] == given or all(other.startswith(f"{found[0]}/") for other in found[1:])):
        return found[0]
    if found:
        raise AuditError(f"{given} could be any {what} of: {_listed(found)}")
    raise not_found(table, column, given, what)


def not_found(table: pl.LazyFrame, column: str, given: str, what: str) -> AuditError:
    """Make the error for a name that is not in a column, with similar names as suggestions."""
    names = table.select(column).drop_nulls().head(_ROWS_TO_GUESS_FROM).unique().head(_NAMES_TO_GUESS_FROM)
    known = names.collect()[column].sort().to_list()
    close = [name for name in known if given and given in name][:_MOST_GUESSES]
    close = close or get_close_matches(given, known, _MOST_GUESSES, _LEAST_LIKENESS)
    return AuditError(f"no {what} {given} in this audit" + (f"; did you mean {' or '.join(close)}?" if close else ""))


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) + ", …" * (len(names) > _MOST_LISTED)

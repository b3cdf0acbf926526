"""What every log format is read into: fetches, and the steps of runs."""

from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from msgspec import Struct

from fetchaudit.model.enums import StepKind, ToolWarning

# The limit on one line, cell, JSON value or body.
MAX_BYTES = 128 << 20
MAX_URL_CHARS = 20_000
# Stands for a trace that has spans but no step, so that its run is still counted.
PLACEHOLDER_STEP = "(no content)"
# The `sequence` of a step that comes after all others of its time, as the answer of a root span does.
LAST_STEP = 1 << 40
# A record's time is in microseconds since this.
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
HOUR, DAY = 3600 * 10**6, 86400 * 10**6
# The reply to these depends on what was sent, and to send them again may act twice.
SENDING_METHODS = ("POST", "PUT", "PATCH", "DELETE")
METHODS_WITHOUT_BODY = ("HEAD", "OPTIONS", "CONNECT")
STATUSES_WITHOUT_BODY = (HTTPStatus.NO_CONTENT, HTTPStatus.RESET_CONTENT, HTTPStatus.NOT_MODIFIED)
# The `tool` of a page that is joined from an index. Its text is compared only with others of that kind.
INDEX_TOOL = "index"
# What a `fetch_ref` starts with, if it names a chunk by its id or by the hash of its text.
BY_CHUNK_ID, BY_CHUNK_TEXT = "chunk ", "chunk with the text "
# How our own HTML report is known: it is no saved page, and may be overwritten.
REPORT_SIGNATURE = b'<meta name="generator" content="fetchaudit'


# The way into a result: keys, indexes, `DECODED` for the value that a text spells, and a slice of a text.
Place = tuple[str | int | tuple[int, int] | None, ...]
DECODED = None


class ToolObject(dict[str, Any]):
    """The fields of an object that a tool made. No server's JSON decodes to one, so it is never an API's own reply."""

    __slots__ = ()


class RoughTime(int):
    """A time that only names a period, such as a day. Its value is the period's start."""

    # How many microseconds later the real time may be.
    span: int
    # It comes from the file's path, so the records of that file all share it.
    is_from_path: bool

    def __new__(cls, start: int, span: int = DAY - 1, is_from_path: bool = False) -> "RoughTime":
        """Make a time that lies somewhere in the `span` microseconds after `start`."""
        time = super().__new__(cls, start)
        time.span, time.is_from_path = span, is_from_path
        return time


class TypedRow(dict[str, Any]):
    """A row of a typed table. It keeps its place in an Arrow batch, from which it can be copied exactly."""

    __slots__ = ("batch", "index")

    def __init__(self, values: dict[str, Any], batch: Any, index: int) -> None:
        super().__init__(values)
        self.batch, self.index = batch, index


class LoggedLine(dict[str, Any]):
    """A record with the line of JSON that it was read from, so that it can be copied exactly."""

    __slots__ = ("line",)

    def __init__(self, values: dict[str, Any], line: bytes) -> None:
        super().__init__(values)
        self.line = line


class Location(Struct, frozen=True, gc=False):
    """Where a record stands in its source. It is enough to read the record again."""

    position: int  # line or row, from 1
    item: int = 0  # orders the records that share a position


NOWHERE = Location(0)


class Hashes(Struct, frozen=True, gc=False):
    """The size and the hashes by which a fetch is known again."""

    body_bytes: int | None
    body: str | None
    record: int | None


class Chunk(Struct, gc=False):
    """One entry of an index or of a dump of one. Its text is the body of the fetch that has it."""

    chunk_id: str | None  # the store's own
    store: str  # what kind of store it is in
    collection: str | None = None
    # Its place in its page, as a number or an offset, and the id and title of the document that it was cut from.
    order: int | None = None
    document: str | None = None
    title: str | None = None
    # Set once it is joined into its page.
    location: Location = NOWHERE
    digest: str | None = None


class Fetch(Struct, gc=False):
    """One request for a URL and what came back, as a log tells it."""

    url: str
    body: str | None = None
    status: int | None = None
    location: Location = NOWHERE
    ts: int | None = None  # microseconds since 1970, UTC
    record_id: str | None = None
    # The log's own record, where that is this fetch and nothing else.
    logged: object = None

    method: str | None = None  # in upper case
    final_url: str | None = None
    redirects_to: str | None = None  # where a redirect that was logged by itself points
    # What tells it from the other replies of its URL: a hash of what was sent, or a chunk's place in its document.
    part: str | None = None
    content_type: str | None = None
    content_length: int | None = None
    headers: str | None = None  # only those that mark a challenge, as lower-case "name: value" lines
    error: str | None = None
    tool: str | None = None
    logged_verdict: str | None = None
    logged_cut: str | None = None
    absence: str | None = None  # why there is no body, when that is known
    body_field: str | None = None  # "markdown" or "text" when the body is not the page as sent
    preview: bool = False  # an excerpt, or the output of a filter
    is_retrieved: bool = False  # only one chunk of its page, as a retriever returns it
    # The entries of an index that the body is. A reader gives one a fetch, and they are then joined into pages.
    chunks: tuple[Chunk, ...] = ()
    paged: bool = False  # one part of a page that the agent can page through
    also_asked: tuple[str, ...] = ()  # the other URLs of a call that asked for several, until its result is opened

    # What a tool put around the page, once `extract` has taken it off.
    envelope: str | None = None  # its name
    envelope_title: str | None = None
    envelope_status: int | None = None
    envelope_warning: ToolWarning | None = None
    tool_cap: int | None = None  # the body is exactly as long as this limit, at which its tool cuts without notice
    summary: bool = False  # the body is a model's answer about the page, not the page
    pageable: bool = False  # its tool splits long pages and lets the agent read on, so an abrupt end is no cut
    # A live gate stopped it: the agent got `logged_verdict`, and the reason in `absence`, in place of the body.
    stopped: bool = False
    # Where in a tool's result its text stands. Only kept if the result starts out with one, so that it can be cut out.
    places: tuple[Place, ...] = ()
    # Set by a reader that had the body's bytes in hand, and kept no `logged` record. They hold for this body only.
    hashes: Hashes | None = None

    @property
    def urls(self) -> tuple[str, ...]:
        """Every URL that the call asked for."""
        return (self.url, *self.also_asked)


class Step(Struct, gc=False):
    """One step of an agent's run: a prompt, a fetch, a tool's result or the agent's own text."""

    kind: str  # a StepKind, or the log's own word
    text: str | None = None
    tool: str | None = None
    fetch: Fetch | None = None
    location: Location = NOWHERE
    ts: int | None = None
    run_id: str = ""
    step_id: str = ""
    sequence: int = 0  # its place in a conversation, whose steps are not read out in order
    depends_on: list[str] | None = None  # None when not declared
    fetch_ref: str | None = None  # the `record_id` of a fetch that is logged elsewhere, or the name of a chunk
    spare_ref: str | None = None  # another name for that chunk, tried if no index has the first
    parent_run_id: str | None = None
    child_run_id: str | None = None  # the sub-agent whose answer this tool result is
    family: str = ""  # shared by a run and its sub-agents
    copy: bool = False  # taken from a model's input, where a trace repeats what it has shown before
    incomplete: bool = False  # its span lacks the call's arguments or result, so a copy may say more
    unread: str | None = None  # it seems to fetch a page that could not be found or judged: why, and what to do
    # Of an unread call that is only a guess: its URL. If the run has a fetch of that, the guess is dropped.
    named_url: str | None = None
    # Whose run it is, and the tracer's own ids, where the log says.
    user_id: str | None = None
    session_id: str | None = None
    trace_id: str | None = None
    span_id: str | None = None


Record = Fetch | Step


def fetch_step(fetch: Fetch) -> Step:
    """The step that makes this fetch."""
    return Step(StepKind.FETCH, tool=fetch.tool, fetch=fetch)


def fetch_of(record: Record) -> Fetch | None:
    """The fetch that a record is or makes, if any."""
    return record if isinstance(record, Fetch) else record.fetch

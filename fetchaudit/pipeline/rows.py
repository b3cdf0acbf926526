"""Turns batches of records into rows. This is the one place where bodies meet the gate, and are dropped."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import partial
from http import HTTPStatus
from itertools import chain, compress
from operator import attrgetter, itemgetter
from types import SimpleNamespace

import msgspec
import polars as pl
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from fetchaudit import gate
from fetchaudit.extract import parse_bodies, parse_body
from fetchaudit.extract.envelopes import is_never_wrapped, open_envelope
from fetchaudit.extract.envelopes.retrieval import retrieved_steps
from fetchaudit.extract.signature import signatures
from fetchaudit.gate.sites import has_an_outline, outlines
from fetchaudit.model.enums import GIVEN_KINDS, UNUSABLE, StepKind
from fetchaudit.model.frames import column_of, excerpt_of, frame_of, mask_secrets, masked_column
from fetchaudit.model.judgement import (
    EXTRACTOR_VERSION,
    REVIEW_SCORE,
    UNMASKED_EXCERPT_CHARS,
    Document,
    Judgement,
    Signature,
)
from fetchaudit.model.records import (
    METHODS_WITHOUT_BODY,
    STATUSES_WITHOUT_BODY,
    Fetch,
    Hashes,
    LoggedLine,
    Record,
    RoughTime,
    Step,
    TypedRow,
)
from fetchaudit.model.tables import COUNT, FLAG, OUTLINE, SIGNATURE, TABLES, TEXT, Columns, conform, only
from fetchaudit.model.text import digest
from fetchaudit.model.urls import page_and_host
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.workers import started
from fetchaudit.provenance.assembly import STEP_FIELDS, STEP_TEXT
from fetchaudit.provenance.sources import held_by

# A step and its fetch have the same `shard` and `serial`. The `family` of a fetch outside any run is null.
ORIGIN: Columns = {"shard": TEXT, "serial": COUNT}
REJECT_ROW: Columns = {"shard": TEXT, **only(TABLES["rejects"], "position", "reason")}

# A batch has a fixed cost, so it takes as many bodies as memory allows.
_BATCH_CHARS = 8 << 20
_BATCH_RECORDS = 10_000
_REJECT_CHARS, _MOST_OWN_CHARS = 300, 200_000
# What --keep-secrets leaves as it is. Logs often use the URL as a fetch's id.
ADDRESSES = ("url", "record_id", "fetch_ref")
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

_MAY_HOLD_CHUNKS = (StepKind.TOOL, StepKind.RETRIEVAL)
_NO_RESULT = "its result is not in the log: record what the tool returns"

# The attribute behind each column.
_OF_FETCH = {
    **{name: name for name in ("url", "record_id", "ts", "status", "tool")},
    "position": "location.position",
    "_item": "location.item",
    "_method": "method",
    "_part": "part",
}
_KEPT_FOR_JOINS: Columns = {
    "is_retrieved": FLAG,
    "paged": FLAG,
    "logged_verdict": TEXT,
    "final_url": TEXT,
    "redirects_to": TEXT,
}
_OF_JUDGEMENT = {
    **{name: name for name in ("verdict", "rule", "reason", "silent", "score", "doubtful")},
    "_rules": "objections",
}
_NAMES: Columns = dict.fromkeys(("page", "host", "excerpt"), TEXT)
_NO_SIGNATURE = SimpleNamespace(
    **dict.fromkeys(Signature.__struct_fields__) | {"is_notice": False, "extractor": EXTRACTOR_VERSION}
)
_NO_OUTLINE = SimpleNamespace(**dict.fromkeys(OUTLINE))
_HASHES: Columns = {"body_bytes": COUNT, "_body_digest": TEXT, "_record_digest": pl.UInt64(), "identity": TEXT}

CHUNK: Columns = only(TABLES["chunks"], "chunk_id", "store", "collection", "position", "_item", "_digest")
_CHUNKS: Columns = {"chunks": pl.List(pl.Struct(CHUNK))}

_SAID = attrgetter("ts", "url", "record_id", "status", "error", "logged_verdict", "tool", "final_url")
_LOCATION: Columns = {"position": COUNT, "_item": COUNT}

# Null where the time is exact or missing. See `RoughTime`.
_ROUGHNESS: Columns = {"ts_span": COUNT, "ts_from_path": FLAG}


# Each record after its shard and serial, and a fetch after its family too.
_Fetches = list[tuple[str, int, str | None, Fetch]]
_Steps = list[tuple[str, int, Step]]
_Rejects = list[tuple[str, int | None, str]]


class RowKind(StrEnum):
    """The kinds of row that the reading stage makes."""

    FETCHES = "fetches"
    STEPS = "steps"
    REJECTS = "rejects"


class RowMaker:
    """Gathers records into batches, and turns each full batch into rows that hold no bodies."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._fetches: _Fetches = []
        self._steps: _Steps = []
        self._rejects: _Rejects = []
        self._chars = 0
        self._batches: list[Callable[[], dict[RowKind, pl.DataFrame]]] = []
        self.finished_rows = 0

    def add(self, shard: str, first_serial: int, records: Sequence[Record]) -> None:
        """Take records, of which the first is the shard's `first_serial`th."""
        for serial, record in enumerate(records, first_serial):
            if isinstance(record, Step):
                self._steps.append((shard, serial, record))
                self._chars += len(record.text or "")
            fetch, family = (record, None) if isinstance(record, Fetch) else (record.fetch, record.family)
            if fetch:
                self._fetches.append((shard, serial, family, fetch))
                self._chars += len(fetch.body or "")
        if self._chars >= _BATCH_CHARS or len(self._fetches) + len(self._steps) >= _BATCH_RECORDS:
            self.flush(has_more=True)

    def add_rejects(self, shard: str, rejects: list[tuple[int | None, str]]) -> None:
        """Take the positions and causes of what could not be read."""
        self._rejects += ((shard, *reject) for reject in rejects)
        if len(self._rejects) >= _BATCH_RECORDS:
            self.flush()

    def flush(self, *, has_more: bool = False) -> None:
        """Turn the records in hand into rows. Another process may do that, if this one has more to read."""
        if rows := len(self._fetches) + len(self._steps) + len(self._rejects):
            part = partial(_rows_of, self._job, self._fetches, self._steps, self._rejects)
            self._batches.append(started(part, here=not has_more))
            self.finished_rows += rows + sum(map(len, map(attrgetter("chunks"), map(itemgetter(3), self._fetches))))
        self._fetches, self._steps, self._rejects, self._chars = [], [], [], 0

    def take(self) -> dict[RowKind, pl.DataFrame]:
        """Hand over the rows of the batches that are finished."""
        batches, self._batches, self.finished_rows = [batch() for batch in self._batches], [], 0
        frames = {kind: [batch[kind] for batch in batches if kind in batch] for kind in RowKind}
        return {kind: pl.concat(found, rechunk=True) for kind, found in frames.items() if found}


def _rows_of(job: Job, fetches: _Fetches, steps: _Steps, rejects: _Rejects) -> dict[RowKind, pl.DataFrame]:
    """The rows of one batch, with their secrets masked."""
    rows, bare = {}, [fetch for *_, fetch in fetches]
    documents = parse_bodies(bare, job.config)
    if fetches:
        rows[RowKind.FETCHES] = _with_origins(_fetch_rows(bare, documents, job), ORIGIN | {"family": TEXT}, fetches)
    if steps:
        parsed = dict(zip(map(id, bare), documents, strict=True))
        rows[RowKind.STEPS] = _with_origins(_step_rows([step for *_, step in steps], parsed), ORIGIN, steps)
    rows = {kind: _masked(frame, ADDRESSES if job.keep_secrets else ()) for kind, frame in rows.items()}
    if rejects:
        reasons = _masked(pl.DataFrame(rejects, REJECT_ROW, orient="row"), ())
        rows[RowKind.REJECTS] = reasons.with_columns(pl.col("reason").str.head(_REJECT_CHARS))
    return rows


def _with_origins(rows: pl.DataFrame, columns: Columns, records: _Fetches | _Steps) -> pl.DataFrame:
    values = zip(columns.items(), zip(*records, strict=True), strict=False)
    return rows.with_columns(column_of(name, [*column], dtype) for (name, dtype), column in values)


def _masked(rows: pl.DataFrame, kept: tuple[str, ...]) -> pl.DataFrame:
    """Mask the secrets in every text column.

    All text that is stored passes here, so a new column is masked unless it is listed above.
    """
    texts = [column for column in rows if column.name not in kept + _OUR_WORDS and column.count()]
    return rows.with_columns(
        *(masked_column(column) for column in texts if column.dtype == TEXT),
        *(column.list.eval(mask_secrets(pl.element())) for column in texts if column.dtype == pl.List(TEXT)),
    )


def with_envelopes_opened(records: Iterable[Record]) -> Iterator[Record]:
    """Replace each tool's result with the pages that it holds.

    Pages from one result keep its `location`, and come out in a row.
    """
    for record in records:
        if isinstance(record, Fetch):
            if record.chunks or (record.url and is_never_wrapped(record)):
                yield record
            else:
                # A browser's action names its page only in its result, or not at all.
                yield from (page for page in open_envelope(record) if page.url)
        elif record.fetch:
            yield from _numbered(record, _steps(record, record.fetch))
        elif record.text and record.kind in _MAY_HOLD_CHUNKS and (steps := retrieved_steps(record)):
            yield from _numbered(record, steps)
        else:
            yield record


def _steps(step: Step, fetch: Fetch) -> list[Step]:
    pages = [page for page in open_envelope(fetch) if page.url]
    steps = [replace(step, fetch=page, unread=_why_unread(page)) for page in pages]
    if not pages or (fetch.also_asked and fetch.body and not any(page.body or page.error for page in pages)):
        # No page was found in it, and yet the agent read it.
        steps.append(
            replace(step, kind=StepKind.TOOL, fetch=None, text=fetch.body, unread=None if pages else step.unread)
        )
    return steps


def _numbered(step: Step, steps: list[Step]) -> Iterator[Step]:
    """Give an id of its own to each of the steps that one step's result has become."""
    if step.depends_on is not None or (step.kind == StepKind.RETRIEVAL and not step.sequence and not step.span_id):
        # Later steps name this one, and so rest on every page in it.
        others = [replace(other, step_id=f"{step.step_id}.{number}") for number, other in enumerate(steps, 1)]
        whole = replace(step, kind=StepKind.TOOL, fetch=None, text=None, depends_on=[other.step_id for other in others])
        yield from steps if len(steps) == 1 else (*others, whole)
        return
    for number, one in enumerate(steps):
        yield replace(one, step_id=f"{step.step_id}.{number}") if number else one


def _why_unread(page: Fetch) -> str | None:
    status = page.envelope_status or page.status or HTTPStatus.OK
    is_settled = (
        page.error or page.logged_verdict or status >= HTTPStatus.MULTIPLE_CHOICES or status in STATUSES_WITHOUT_BODY
    )
    if page.body is not None or is_settled or page.method in METHODS_WITHOUT_BODY:
        return None
    return page.absence or _NO_RESULT


# `identity` is a hash of what the record says, wherever it stands.
FETCH_ROW: Columns = (
    OUTLINE
    | only(TABLES["verdicts"], *_OF_FETCH, *_OF_JUDGEMENT)
    | _NAMES
    | SIGNATURE
    | _KEPT_FOR_JOINS
    | _ROUGHNESS
    | _HASHES
    | _CHUNKS
)


def _fetch_rows(fetches: Sequence[Fetch], documents: list[Document | None], job: Job) -> pl.DataFrame:
    urls = [*map(attrgetter("url"), fetches)]
    pages, hosts = zip(*map(page_and_host, urls), strict=True)
    profiles = job.config.profiles(zip(urls, hosts, strict=True))
    judgements = gate.judge_classically(fetches) if job.classic else gate.judge(fetches, documents, profiles)
    signed = [signature or _NO_SIGNATURE for signature in signatures(fetches, documents)]
    # Drift may yet flag a good page that is short enough to be a notice.
    is_evidence = (
        signature.is_notice
        or fetch.is_retrieved
        or judgement.verdict in UNUSABLE
        or (judgement.score or 0) >= REVIEW_SCORE
        for fetch, signature, judgement in zip(fetches, signed, judgements, strict=True)
    )
    names = zip(_NAMES, (pages, hosts, gate.excerpts(documents, is_evidence)), strict=True)
    return pl.concat(
        [
            frame_of(fetches, only(FETCH_ROW, *_OF_FETCH), [*_OF_FETCH.values()]),
            frame_of(judgements, only(FETCH_ROW, *_OF_JUDGEMENT), [*_OF_JUDGEMENT.values()]),
            pl.DataFrame(column_of(name, [*values], TEXT) for name, values in names),
            frame_of(signed, SIGNATURE, Signature.__struct_fields__),
            frame_of(fetches, _KEPT_FOR_JOINS),
            _roughness_of([fetch.ts for fetch in fetches]),
            _hash_columns(fetches),
            _chunk_column(fetches, keep_secrets=job.keep_secrets),
            _outline_columns(fetches, documents, judgements),
        ],
        how="horizontal",
    ).with_columns(excerpt_of(pl.col("excerpt")), _part=pl.coalesce("_part", pl.when("paged").then("_body_digest")))


def _outline_columns(
    fetches: Sequence[Fetch], documents: list[Document | None], judgements: list[Judgement]
) -> pl.DataFrame:
    is_outlined = [*map(has_an_outline, fetches, documents, judgements)]
    found = iter(outlines([*filter(None, compress(documents, is_outlined))]))
    return frame_of([next(found) if one else _NO_OUTLINE for one in is_outlined], OUTLINE)


def _chunk_column(fetches: Sequence[Fetch], *, keep_secrets: bool) -> pl.DataFrame:
    """The `_CHUNKS` column, which is null for all but the pages of an index."""
    rows = pl.DataFrame(schema=_CHUNKS).clear(len(fetches))
    if not (chunks := [*chain.from_iterable(map(attrgetter("chunks"), fetches))]):
        return rows
    each = frame_of(chunks, CHUNK, ("chunk_id", "store", "collection", "location.position", "location.item", "digest"))
    each = _masked(each, ("_digest", *["chunk_id"] * keep_secrets))
    owners = pl.Series("row", [row for row, fetch in enumerate(fetches) for _ in fetch.chunks], pl.UInt32)
    lists = each.group_by(owners).agg(chunks=pl.struct(*CHUNK))
    return rows.with_row_index("row").select("row").join(lists, on="row", how="left", maintain_order="left").drop("row")


def hashes_of(fetch: Fetch) -> Hashes:
    """The size and hash of a fetch's body, and a hash of all else that the log says of it."""
    known = fetch.hashes
    if known and known.body and known.record is not None:
        return known
    record = known.record if known and known.record is not None else _record_digest(fetch)
    if known and known.body:
        return replace(known, record=record)
    if fetch.body is None:
        return Hashes(None, None, record)
    encoded = fetch.body.encode(errors="replace")
    return Hashes(len(encoded), digest(encoded), record)


def _record_digest(fetch: Fetch) -> int:
    logged = fetch.logged
    if isinstance(logged, LoggedLine):
        return xxh3_64_intdigest(logged.line.strip())
    # The other columns of a typed table are not read, unless it takes them to tell its rows apart.
    is_read_whole = not isinstance(logged, TypedRow) or isinstance(fetch.ts, RoughTime)
    rest = (
        [item for item in logged.items() if item[1] is not fetch.body]
        if isinstance(logged, dict) and is_read_whole
        else None
    )
    said = fetch.url, fetch.status, fetch.error, fetch.final_url, fetch.method, fetch.part
    try:
        return xxh3_64_intdigest(msgspec.json.encode((said, rest), enc_hook=str))
    except (ValueError, TypeError, OverflowError, RecursionError):
        return xxh3_64_intdigest(ascii(said).encode())


def _hash_columns(fetches: Sequence[Fetch]) -> pl.DataFrame:
    hashes = [*map(hashes_of, fetches)]
    identities = []
    for fetch, said, own in zip(fetches, map(_SAID, fetches), hashes, strict=True):
        # One day can hold several fetches of a URL, which then differ only in fields such as a region.
        is_rough = type(fetch.ts) is RoughTime and fetch.record_id is None
        more = (own.body, own.record) if is_rough else (own.body, fetch.part) if fetch.part else (own.body,)
        identities.append(digest(repr(said + more)))
    columns = frame_of(hashes, only(_HASHES, "body_bytes", "_body_digest", "_record_digest"), Hashes.__struct_fields__)
    return columns.with_columns(identity=pl.Series(identities, dtype=TEXT))


STEP_ROW: Columns = {**STEP_FIELDS, **STEP_TEXT, **_LOCATION, **_ROUGHNESS, "_record_digest": pl.UInt64()}


def _step_rows(steps: Sequence[Step], documents: Mapping[int, Document | None]) -> pl.DataFrame:
    rows = frame_of(steps, STEP_FIELDS).hstack(frame_of(steps, _LOCATION, ("location.position", "location.item")))
    given = [step.fetch or step.text if step.kind in GIVEN_KINDS else None for step in steps]
    digests = [*map(text_digest, steps)]
    # Tool results can hold anything, so none of their text is kept.
    starts = [
        step.text and step.text.lstrip()[:UNMASKED_EXCERPT_CHARS] if step.kind != StepKind.TOOL else None
        for step in steps
    ]
    rows = rows.with_columns(
        *held_by_given(given, documents),
        *_roughness_of([step.ts for step in steps]),
        text=column_of("text", [*map(_own_text, steps)], TEXT),
        text_chars=pl.Series([(step.text and len(step.text)) or 0 for step in steps], dtype=COUNT),
        excerpt=column_of("excerpt", [*starts], TEXT),
        identity=pl.Series([*map(_identity, steps, digests)], dtype=TEXT),
        _record_digest=pl.Series(digests, dtype=pl.UInt64),
    )
    return conform(rows.with_columns(excerpt_of(pl.col("excerpt"))), STEP_ROW)


def _own_text(step: Step) -> str | None:
    """The text of a step that is the agent's own work. One that declares its edges matters only for its citations."""
    if step.kind in GIVEN_KINDS or not step.text:
        return None
    return (
        step.text[:_MOST_OWN_CHARS]
        if step.depends_on is None or "://" in step.text or step.kind == StepKind.ANSWER
        else None
    )


def held_by_given(given: Sequence[Fetch | str | None], documents: Mapping[int, Document | None]) -> pl.DataFrame:
    """What the agent was given holds: a fetch, or the text of a prompt or of a tool's result.

    `documents` has those of the fetches that are parsed already, by their `id`.
    """
    whole = [f"{one.body or ''} {one.url.partition('://')[2]}" if isinstance(one, Fetch) else one for one in given]
    visible = [
        (documents.get(id(one)) or parse_body(one.body or "", 0)).text
        if isinstance(one, Fetch) and (one.body or "").lstrip()[:1] == "<"
        else None
        for one in given
    ]
    is_part = pl.Series([isinstance(one, Fetch) and one.preview for one in given], dtype=FLAG)
    return held_by(whole, visible).with_columns(is_cut=pl.col("is_cut") | is_part)


def text_digest(step: Step) -> int:
    """A hash of a step's text, or of its fetch's URL and body, by which it is known again."""
    text = f"{step.fetch.url} {step.fetch.body}" if step.fetch else step.text or ""
    return xxh3_64_intdigest(text.encode(errors="replace"))


def _identity(step: Step, text: int) -> str:
    """Hash what a step says, to find steps that were logged twice. Its fetch's hash is added later."""
    said = step.ts, step.run_id, step.step_id, str(step.kind), step.depends_on, step.fetch_ref
    # The id of a step's fetch comes from this, and has to stay as it was in earlier audits.
    return digest(repr((*said, step.text if step.fetch or step.text is None else text)))


def _roughness_of(times: Sequence[int | None]) -> pl.DataFrame:
    """The `_ROUGHNESS` columns of records with these times."""
    if RoughTime not in set(map(type, times)):
        return pl.DataFrame(schema=_ROUGHNESS).clear(len(times))
    rows = [(time.span, time.is_from_path) if isinstance(time, RoughTime) else (None, None) for time in times]
    return pl.DataFrame(rows, _ROUGHNESS, orient="row")

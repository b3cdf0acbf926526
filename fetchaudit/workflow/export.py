"""Copies the usable fetches, or the others, out of the logs."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from enum import StrEnum
from http import HTTPStatus
from pathlib import Path, PurePosixPath

import polars as pl
from msgspec import Struct

from fetchaudit.model.errors import AuditError
from fetchaudit.model.intake import Intake
from fetchaudit.model.loose_json import Json
from fetchaudit.model.records import EPOCH, Fetch
from fetchaudit.model.tables import ANNOTATIONS, FETCH_ORDER, IS_OK, IS_SENDING, REQUEST, TELLS_OF_PAGE, in_fetch_order
from fetchaudit.pipeline.reread import fetches_again, reading_config
from fetchaudit.readers.files.parquet import partition_of
from fetchaudit.store import files
from fetchaudit.store.audit import Audit
from fetchaudit.store.exports import WRITERS, KnownExports, note_export, with_fields, write_parquet
from fetchaudit.store.marks import marks_digest, read_marks
from fetchaudit.workflow.outputs import ScannedPlaces

_NATIVE_FIELDS = ("url", "status", "method", "final_url", "content_type", "error", "tool", "body")
_GONE = (HTTPStatus.NOT_FOUND.value, HTTPStatus.GONE.value)
# The chunks of one document are logged within this time of each other.
_LONGEST_PAUSE = timedelta(hours=1)


class Doubtful(StrEnum):
    """What an export does with doubtful fetches."""

    include = "include"
    exclude = "exclude"
    only = "only"


class Choice(Struct, frozen=True):
    """Which fetches an export takes."""

    latest: bool = False
    unusable: bool = False
    doubtful: Doubtful = Doubtful.include
    every_verdict: bool = False
    # What stands before the names of the `ANNOTATIONS`. None adds none of them.
    prefix: str | None = None

    def is_chosen(self) -> pl.Expr:
        """Whether a fetch is of the kind that is asked for. With `unusable`, that is all that the others leave."""
        doubtful = pl.col("doubtful")
        usable = {Doubtful.include: IS_OK, Doubtful.exclude: IS_OK & ~doubtful, Doubtful.only: doubtful}[self.doubtful]
        if self.every_verdict:
            return ~(doubtful & (self.doubtful == Doubtful.exclude))
        return ~usable if self.unusable else usable


class Exported(Struct):
    """What an export wrote, and what it left out."""

    kept: int
    size: int
    # How many fetches were left out for each verdict, the most first.
    dropped: dict[str, int]
    # Left out only because their page has a later fetch, or is gone.
    older: int
    # Left out because their logs are gone, although --keep has kept their rows.
    gone: int


def export(given: str, whole: Audit, verdicts: pl.LazyFrame, intake: Intake, out: str, choice: Choice) -> Exported:
    """Write the chosen part of the `whole` audit to a file, which appears whole or not at all."""
    path, folder = files.real_path(files.locate(given)), files.locate(out)
    if (write := WRITERS.get(PurePosixPath(given).suffix.lower())) is None:
        raise AuditError(f"{given}: the name has to end in .jsonl or .parquet, which chooses the format")
    if intake.marks not in (None, marks_digest(read_marks(folder))):
        raise AuditError(f"the marks in {out} have changed since its tables were made: scan again, then export")
    places = ScannedPlaces(whole.verdicts, out)
    with files.explained(given):
        is_earlier = files.exists(path) and KnownExports(folder).has(path, files.filesystem(path).size(path))
    places.check_output(given, is_earlier_output=is_earlier)
    gone = verdicts.select(pl.col("_is_kept").sum()).collect().item()
    verdicts = verdicts.filter(~pl.col("_is_kept"))
    is_chosen = is_wanted = choice.is_chosen()
    if choice.latest:
        is_wanted &= (
            pl.col("fetch_id").hash().is_in(_latest(verdicts, is_chosen, keeps_gone_pages=choice.unusable).implode())
        )
    records = _records(
        _as_logged(verdicts.filter(is_wanted), whole.chunks), out, choice.prefix, keeps_bytes=write is write_parquet
    )
    with files.explained(given):
        with files.replacing(path, _narrowest_mode(verdicts.filter(is_wanted))) as file:
            write(records, file)
        size = files.filesystem(path).size(path)
        note_export(path, folder, is_among_logs=places.is_among_logs(path))
    is_apart = pl.col("doubtful") & (choice.doubtful != Doubtful.include)
    kind = pl.when(is_apart).then(pl.lit("doubtful")).otherwise("verdict")
    counts = verdicts.group_by(verdict=kind).agg(chosen=is_chosen.sum(), kept=is_wanted.sum(), all=pl.len())
    totals = counts.sort("all", "verdict", descending=[True, False]).collect(engine="streaming")
    dropped = dict(totals.filter(chosen=0).select("verdict", "all").iter_rows())
    kept = int(totals["kept"].sum())
    return Exported(kept, size, dropped, int(totals["chosen"].sum()) - kept, gone)


def _as_logged(verdicts: pl.LazyFrame, chunks: pl.LazyFrame) -> pl.LazyFrame:
    """These rows, with a row for each of its chunks in the place of each page of an index."""
    if chunks.head(1).collect().is_empty():
        return verdicts
    own = chunks.select("fetch_id", "_path", "position", "_item", _body_digest="_digest")
    each = own.join(verdicts.drop("position", "_item", "_body_digest"), on=("fetch_id", "_path"), maintain_order="left")
    others = verdicts.join(own, on="fetch_id", how="anti", maintain_order="left")
    return pl.concat([others, each.with_columns(_record_digest=pl.lit(None, pl.UInt64))], how="diagonal")


def _records(verdicts: pl.LazyFrame, out: str, prefix: str | None, *, keeps_bytes: bool) -> Iterator[Json]:
    """The record of each of these fetches, with the columns that its folders stand for, and any annotations."""
    notes = None if prefix is None else verdicts.select(**ANNOTATIONS).select(pl.all().name.prefix(prefix)).collect()
    for fetch, path, row in fetches_again(verdicts, reading_config(out), joins=False):
        record = _record(fetch, keeps_bytes=keeps_bytes)
        partition = partition_of(path) if isinstance(fetch.logged, dict) else {}
        added = {name: value for name, value in partition.items() if name not in record}
        if notes is not None:
            if taken := [name for name in notes.columns if name in record or name in added]:
                place = f"{path}:{fetch.location.position}"
                raise AuditError(f"{place} already has a field `{taken[0]}`: choose other names, with --prefix audit_")
            added |= notes.row(row, named=True)
        yield with_fields(record, added) if added else record


def _narrowest_mode(verdicts: pl.LazyFrame) -> int:
    """The file mode for an export, which nobody may read who may not read its logs."""
    mode = 0o666
    for path in verdicts.select("_path").unique().drop_nulls().collect(engine="streaming")["_path"]:
        with suppress(OSError, StopIteration):
            log = next(one for one in (Path(path), *Path(path).parents) if one.is_file())
            mode &= log.stat().st_mode | 0o600
    return mode


def _latest(verdicts: pl.LazyFrame, is_chosen: pl.Expr, *, keeps_gone_pages: bool) -> pl.Series:
    """A hash of the id of each fetch that makes up the last version of a page, or the last reply to a request."""
    # With no request in the log, only the reply tells one from another.
    request = pl.when(IS_SENDING & pl.col("_part").is_null()).then("_body_digest").otherwise(REQUEST)
    narrow = verdicts.filter(is_chosen | TELLS_OF_PAGE).select(
        *FETCH_ORDER,
        pl.col("fetch_id").hash(),
        page=pl.struct("page", request=request).hash(),
        piece=pl.coalesce("_part", "_body_digest").hash(),
        is_part=pl.col("_part").is_not_null() & ~IS_SENDING,
        is_chosen=is_chosen,
        is_gone=pl.col("status").is_in(_GONE).fill_null(False) & (not keeps_gone_pages),
    )
    fetches = in_fetch_order(narrow.collect(engine="streaming"))
    chosen = fetches.filter(pl.col("is_chosen") & ~pl.col("is_gone").last().over("page"))
    is_in_pieces, piece, when = pl.col("is_part").last().over("page"), pl.col("piece"), pl.col("_when")
    # A document was loaded again where its first piece comes again, or after a pause.
    starts_anew = (piece == piece.first()) | (when - when.shift() > _LONGEST_PAUSE).fill_null(False)
    load = starts_anew.cum_sum()
    pieces = chosen.filter(is_in_pieces).filter((load == load.max()).over("page"))
    whole = chosen.filter(~is_in_pieces & pl.col("page").is_last_distinct())
    return pl.concat([whole, pieces.unique(("page", "piece"), keep="last")])["fetch_id"]


def _record(fetch: Fetch, *, keeps_bytes: bool) -> Json:
    if not isinstance(logged := fetch.logged, dict):
        has_own_time = fetch.ts is not None and not getattr(fetch.ts, "is_from_path", False)
        time = EPOCH + timedelta(microseconds=fetch.ts or 0) if has_own_time else None
        native = {"id": fetch.record_id, "ts": time and time.isoformat().replace("+00:00", "Z")}
        native |= {name: getattr(fetch, name) for name in _NATIVE_FIELDS}
        return {name: value for name, value in native.items() if value is not None}
    sizes = {name: len(value) for name, value in logged.items() if isinstance(value, bytes)}
    if keeps_bytes or not sizes or fetch.body is None or fetch.body in logged.values():
        return logged
    # JSON has no bytes, so a body that was stored as bytes becomes its text.
    return logged | {max(sizes, key=sizes.__getitem__): fetch.body}

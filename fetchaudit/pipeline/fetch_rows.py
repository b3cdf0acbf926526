"""From fetches to their rows: the one place where bodies meet the gate, and are dropped."""

from collections.abc import Sequence

import msgspec
import polars as pl
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from fetchaudit import gate
from fetchaudit.extract import extract
from fetchaudit.model.frames import frame_of
from fetchaudit.model.hashing import digest
from fetchaudit.model.judgement import Signature
from fetchaudit.model.records import Fetch, LoggedLine, RoughTime
from fetchaudit.model.tables import COUNT, FLAG, SIGNATURE_COLUMNS, TABLES, TEXT, Columns, only
from fetchaudit.model.text_columns import excerpt_of
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.timing import ROUGHNESS, roughness_of

# The attribute behind each column.
_OF_FETCH = {
    **{name: name for name in ("record_id", "ts", "status", "tool")},
    "position": "location.position",
    "_item": "location.item",
    "_method": "method",
    "_part": "part",
}
_KEPT_FOR_JOINS: Columns = {
    "chunk": FLAG,
    "paged": FLAG,
    "logged_verdict": TEXT,
    "final_url": TEXT,
    "redirects_to": TEXT,
}
_OF_JUDGED = {
    **{name: name for name in ("url", "page", "host", "excerpt")},
    **{name: f"judgement.{name}" for name in ("verdict", "rule", "reason", "silent", "score")},
    "_rules": "judgement.objections",
    **{name: f"signature.{field}" for name, field in zip(SIGNATURE_COLUMNS, Signature.__struct_fields__, strict=True)},
}
_HASHES: Columns = {"body_bytes": COUNT, "_body_digest": TEXT, "_record_digest": pl.UInt64(), "identity": TEXT}
# `identity` is a hash of what the record says, wherever it stands.
FETCH_ROW: Columns = {**only(TABLES["verdicts"], *_OF_FETCH, *_OF_JUDGED), **_KEPT_FOR_JOINS, **ROUGHNESS, **_HASHES}


def fetch_rows(fetches: Sequence[Fetch], job: Job) -> pl.DataFrame:
    judged = gate.judge(extract(fetches, job.config), job.config, classic=job.classic)
    return pl.concat(
        [
            frame_of(fetches, only(FETCH_ROW, *_OF_FETCH), [*_OF_FETCH.values()]),
            frame_of(judged, only(FETCH_ROW, *_OF_JUDGED), [*_OF_JUDGED.values()]),
            frame_of(fetches, _KEPT_FOR_JOINS),
            roughness_of([fetch.ts for fetch in fetches]),
            pl.DataFrame([*zip(*map(_hashes, fetches), strict=True)], _HASHES, orient="col"),
        ],
        how="horizontal",
    ).with_columns(excerpt_of(pl.col("excerpt")), _part=pl.coalesce("_part", pl.when("paged").then("_body_digest")))


def body_digest(fetch: Fetch) -> str | None:
    return None if fetch.body is None else digest(fetch.body)


def record_digest(fetch: Fetch) -> int:
    """A hash of all that the log says of a fetch beside its body, fields that mean nothing to us included."""
    logged = fetch.logged
    if isinstance(logged, LoggedLine):
        return xxh3_64_intdigest(logged.line.strip())
    rest = [item for item in logged.items() if item[1] is not fetch.body] if isinstance(logged, dict) else None
    said = fetch.url, fetch.status, fetch.error, fetch.final_url, fetch.method, fetch.part
    try:
        return xxh3_64_intdigest(msgspec.json.encode((said, rest), enc_hook=str))
    except (ValueError, TypeError, OverflowError, RecursionError):
        return xxh3_64_intdigest(ascii(said).encode())


def _hashes(fetch: Fetch) -> tuple[int | None, str | None, int, str]:
    encoded = None if fetch.body is None else fetch.body.encode(errors="replace")
    size, body = (None, None) if encoded is None else (len(encoded), xxh3_64_hexdigest(encoded))
    record = record_digest(fetch)
    said = fetch.ts, fetch.url, fetch.record_id, fetch.status, fetch.error, fetch.logged_verdict, fetch.tool
    # One day can hold several fetches of a URL, which then differ only in fields such as a region.
    more = (
        [record] if isinstance(fetch.ts, RoughTime) and fetch.record_id is None else [fetch.part] if fetch.part else []
    )
    return size, body, record, digest(repr((*said, fetch.final_url, body, *more)))

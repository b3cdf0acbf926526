"""From fetches to their rows: the one place where bodies meet the gate, and are dropped."""

from collections.abc import Sequence

import polars as pl
from xxhash import xxh3_64_hexdigest

from fetchaudit import gate
from fetchaudit.extract import extract
from fetchaudit.model.frames import frame_of
from fetchaudit.model.hashing import digest
from fetchaudit.model.judgement import Signature
from fetchaudit.model.records import Fetch
from fetchaudit.model.tables import COUNT, FLAG, SIGNATURE_COLUMNS, TABLES, TEXT, Columns, only
from fetchaudit.model.text_columns import excerpt_of
from fetchaudit.pipeline.job import Job

# The attribute behind each column.
_OF_FETCH = {
    **{name: name for name in ("record_id", "ts", "status", "tool")},
    "position": "location.position",
    "_item": "location.item",
}
_OF_JUDGED = {
    **{name: name for name in ("url", "page", "host", "excerpt")},
    **{name: f"judgement.{name}" for name in ("verdict", "rule", "reason", "silent", "score")},
    "_rules": "judgement.objections",
    **{name: f"signature.{field}" for name, field in zip(SIGNATURE_COLUMNS, Signature.__struct_fields__, strict=True)},
}
_HASHES: Columns = {"body_bytes": COUNT, "_body_digest": TEXT, "identity": TEXT}
# `identity` is a hash of what the record says, wherever it stands.
FETCH_ROW: Columns = {**only(TABLES["verdicts"], *_OF_FETCH, *_OF_JUDGED), "chunk": FLAG, **_HASHES}


def fetch_rows(fetches: Sequence[Fetch], job: Job) -> pl.DataFrame:
    judged = gate.judge(extract(fetches, job.config), job.config, classic=job.classic)
    return pl.concat(
        [
            frame_of(fetches, only(FETCH_ROW, *_OF_FETCH), [*_OF_FETCH.values()]),
            frame_of(judged, only(FETCH_ROW, *_OF_JUDGED), [*_OF_JUDGED.values()]),
            frame_of(fetches, only(FETCH_ROW, "chunk")),
            pl.DataFrame([*zip(*map(_hashes, fetches), strict=True)], _HASHES, orient="col"),
        ],
        how="horizontal",
    ).with_columns(excerpt_of(pl.col("excerpt")))


def body_digest(fetch: Fetch) -> str | None:
    return None if fetch.body is None else digest(fetch.body)


def _hashes(fetch: Fetch) -> tuple[int | None, str | None, str]:
    encoded = None if fetch.body is None else fetch.body.encode(errors="replace")
    size, body = (None, None) if encoded is None else (len(encoded), xxh3_64_hexdigest(encoded))
    said = fetch.ts, fetch.url, fetch.record_id, fetch.status, fetch.error, fetch.logged_verdict, fetch.tool
    return size, body, digest(repr((*said, fetch.final_url, body)))

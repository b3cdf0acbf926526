"""Which fetches a mark covers. Marks apply after the cache, so that one costs no rereading."""

from collections.abc import Sequence
from datetime import UTC, datetime
from http import HTTPStatus

import polars as pl

from fetchaudit.model.enums import Verdict
from fetchaudit.model.errors import AuditError
from fetchaudit.model.frames import frame_of
from fetchaudit.model.marks import MARKED, Mark
from fetchaudit.model.tables import COUNT, IS_OK, TEXT

_MARK = {
    **dict.fromkeys(("verdict", "made", "host", "page", "body_digest", "text_digest", "fingerprint"), TEXT),
    "failure_status": COUNT,
}
_TEXT_KEYS = {
    "body_digest": pl.col("_body_digest"),
    "text_digest": pl.col("_text_digest"),
    "fingerprint": pl.when("_notice").then("fingerprint"),
}
_STATUS = pl.when(pl.col("status") >= HTTPStatus.MULTIPLE_CHOICES.value).then("status")
# A request that failed with no status has no text of the page's, whatever was logged as its body.
_HAS_A_RESPONSE = (pl.col("verdict") != Verdict.FETCH_ERROR.value) | _STATUS.is_not_null()


def mark_on(fetch: pl.DataFrame, verdict: Verdict, *, whole_host: bool) -> Mark:
    """`fetch` is one row of the verdicts."""
    row = fetch.with_columns(**_TEXT_KEYS, failure_status=_STATUS, answered=_HAS_A_RESPONSE).row(0, named=True)
    if row["_path"] is None:
        raise AuditError("these tables are from an earlier release, which kept too little of each text: scan again")
    if row["body_digest"] is None or not row["answered"]:
        raise AuditError(f"fetch {row['fetch_id']} has no text to mark: {row['reason']}")
    made, page = datetime.now(UTC).date().isoformat(), None if whole_host else row["page"]
    facts = {name: row[name] for name in (*_TEXT_KEYS, "failure_status", "excerpt")}
    return Mark(row["fetch_id"], verdict, made, row["host"], page, **facts)


def is_superseded(old: Mark, new: Mark) -> bool:
    """Whether the new mark covers the same text, wherever the old one does."""
    is_same_text = any((key := getattr(new, name)) and key == getattr(old, name) for name in _TEXT_KEYS)
    return (
        is_same_text
        and (old.host, old.failure_status) == (new.host, new.failure_status)
        and new.page in (None, old.page)
    )


def covering(fetches: pl.DataFrame, marks: Sequence[Mark]) -> pl.DataFrame:
    """A `row` and the place of a `mark` for each match. A row's first is the one that counts."""
    table = frame_of(marks, _MARK).with_row_index("mark").rename({"page": "marked_page"})
    texts = fetches.with_row_index("row").filter(_HAS_A_RESPONSE).join(table, on="host", how="semi")
    texts = texts.select("row", "host", "page", status=_STATUS, **_TEXT_KEYS)
    is_in_reach = pl.col("marked_page").is_null() | (pl.col("marked_page") == pl.col("page"))
    matches = pl.concat(
        texts.join(table, on=("host", key))
        .filter(is_in_reach, pl.col("status").eq_missing(pl.col("failure_status")))
        .select("row", "mark", on_page=pl.col("marked_page").is_not_null())
        for key in _TEXT_KEYS
    )
    # A mark on the page comes before one on its host, and a later one before an earlier.
    return matches.unique().sort("on_page", "mark", descending=True).select("row", "mark")


def with_marks(fetches: pl.DataFrame, marks: Sequence[Mark]) -> pl.DataFrame:
    """Adds `overruled`."""
    if not marks:
        return fetches.with_columns(overruled=False)
    table = frame_of(marks, _MARK).with_row_index("mark").select("mark", "made", marked="verdict")
    matches = covering(fetches, marks).unique("row", keep="first").join(table, on="mark")
    rows = fetches.with_row_index("row").join(matches, on="row", how="left", maintain_order="left")
    marked, verdict = pl.col("marked"), pl.col("verdict")
    gate_said = pl.when(IS_OK).then(pl.lit("")).otherwise(pl.format("; it was {}: {}", verdict, "reason"))
    changes = {
        "verdict": marked,
        "rule": pl.lit(MARKED),
        "reason": pl.format("this text was marked {} on {}{}", marked, "made", gate_said),
        "silent": (marked != Verdict.OK.value) & (pl.col("silent") | (IS_OK & _STATUS.is_null())),
        "_rules": pl.lit(None, TEXT),
    }
    return rows.with_columns(
        overruled=(marked != verdict).fill_null(False),
        **{name: pl.when(marked.is_null()).then(name).otherwise(change) for name, change in changes.items()},
    ).drop("row", "mark", "made", "marked")

"""Which fetches a mark covers. Marks apply after the cache, so that one costs no rereading."""

from collections.abc import Sequence
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

import polars as pl
from msgspec.structs import replace

from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.errors import AuditError
from fetchaudit.model.frames import frame_of
from fetchaudit.model.marks import HOST_SUFFIX, KNOWN_SUFFIX, MARKED, Mark
from fetchaudit.model.tables import COUNT, IS_OK, IS_UNUSABLE, TEXT

_MARK = {
    **dict.fromkeys(("verdict", "made", "host", "page", "body_digest", "text_digest", "fingerprint", "rules"), TEXT),
    "quantities": pl.UInt32(),
    "failure_status": COUNT,
}
_TEXT_KEYS = {
    "body_digest": pl.col("_body_digest"),
    "text_digest": pl.col("_text_digest"),
    "fingerprint": pl.when("_notice").then("fingerprint"),
}
# With less main text, different walls and good pages have the same text, such as none or the site's name.
_TELLING_CHARS = 20
_STATUS = pl.when(pl.col("status") >= HTTPStatus.MULTIPLE_CHOICES.value).then("status")
# A request that failed with no status has no text of the page's, whatever was logged as its body.
_HAS_A_RESPONSE = (pl.col("verdict") != Verdict.FETCH_ERROR.value) | _STATUS.is_not_null()
_HAS_TEXT = _HAS_A_RESPONSE & pl.col("_body_digest").is_not_null()


def mark_on(fetch: pl.DataFrame, verdict: Verdict | None, *, whole_host: bool) -> Mark:
    """Make a mark for the text of a fetch, which is one row of the verdicts. With no verdict, it says "known"."""
    row = fetch.with_columns(**_TEXT_KEYS, failure_status=_STATUS, has_text=_HAS_TEXT).row(0, named=True)
    if row["_path"] is None:
        raise AuditError("these tables are from an earlier release, which kept too little of each text: scan again")
    if verdict is None and row["verdict"] not in UNUSABLE:
        raise AuditError(f"fetch {row['fetch_id']} is {row['verdict']}, and only garbage can be marked as known")
    if verdict is not None and not row["has_text"]:
        raise AuditError(f"fetch {row['fetch_id']} has no text to mark: {row['reason']}")
    made, page = datetime.now(UTC).date().isoformat(), None if whole_host else row["page"]
    facts: dict[str, Any] = {name: row[name] if row["has_text"] else None for name in _TEXT_KEYS}
    facts |= {"quantities": row["_quantities"], "rules": row["_rules"], "known": verdict is None}
    facts |= {name: row[name] for name in ("failure_status", "excerpt")}
    name = row["fetch_id"] + HOST_SUFFIX * whole_host + KNOWN_SUFFIX * (verdict is None)
    return Mark(name, verdict or Verdict(row["verdict"]), made, row["host"], page, **facts)


def with_new_marks(marks: Sequence[Mark], new: Sequence[Mark], fetches: pl.DataFrame) -> list[Mark]:
    """Add marks, each made on its row of `fetches`, in place of those that they leave with nothing to cover."""
    every = [*marks, *new]
    replaced = {
        place
        for row, place in covering(fetches, every).iter_rows()
        if place < len(marks) + row
        and new[row].page in (None, every[place].page)
        and new[row].known == every[place].known
    }
    kept: dict[str, Mark] = {}
    for mark in (mark for place, mark in enumerate(every) if place not in replaced):
        # An untimed fetch may have had this id before, or a mark of an earlier release.
        name = mark.id
        while name in kept:
            name += "+"
        kept[name] = replace(mark, id=name)
    return [*kept.values()]


def covering(fetches: pl.DataFrame, marks: Sequence[Mark]) -> pl.DataFrame:
    """Match fetches with the marks that cover them, as a `row` and the place of a `mark`. A row's first one counts."""
    table = frame_of(marks, _MARK).with_row_index("mark")
    # A failure with no text is known by its verdict and its status.
    table = table.with_columns(failure=pl.when(pl.col("body_digest").is_null()).then("verdict"))
    keys = {name: pl.when(_HAS_TEXT).then(key) for name, key in _TEXT_KEYS.items()}
    keys["failure"] = pl.when(~_HAS_TEXT).then("verdict")
    texts = fetches.with_row_index("row").join(table, on="host", how="semi")
    texts = texts.select("row", "host", "page", "_main_chars", "_rules", "_quantities", status=_STATUS, **keys)
    is_telling = (pl.col("_main_chars") >= _TELLING_CHARS) | pl.col("rules").eq_missing(pl.col("_rules"))
    is_same_text = {
        "body_digest": pl.lit(True),
        "failure": pl.lit(True),
        "text_digest": is_telling,
        "fingerprint": is_telling & (pl.col("quantities") == pl.col("_quantities")).fill_null(True),
    }
    on_hosts = table.filter(pl.col("page").is_null())
    matches = pl.concat(
        texts.join(in_reach, on=(reach, key))
        .filter(is_same, pl.col("status").eq_missing(pl.col("failure_status")))
        .select("row", "mark", on_page=pl.lit(reach == "page"))
        for key, is_same in is_same_text.items()
        for reach, in_reach in (("page", table), ("host", on_hosts))
    )
    # A mark on the page comes before one on its host, and a later one before an earlier.
    return matches.unique().sort("on_page", "mark", descending=True).select("row", "mark")


def with_marks(fetches: pl.DataFrame, marks: Sequence[Mark]) -> pl.DataFrame:
    """Give the fetches that a mark covers its verdict, and add `overruled`."""
    if not (marks := [mark for mark in marks if not mark.known]):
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
    }
    return rows.with_columns(
        overruled=(marked != verdict).fill_null(False),
        **{name: pl.when(marked.is_null()).then(name).otherwise(change) for name, change in changes.items()},
    ).drop("row", "mark", "made", "marked")


def with_known(verdicts: pl.DataFrame, marks: Sequence[Mark]) -> pl.DataFrame:
    """Set `known` for the unusable fetches that a mark calls known."""
    if not (marks := [mark for mark in marks if mark.known]):
        return verdicts.with_columns(known=False)
    is_covered = pl.int_range(pl.len(), dtype=pl.UInt32).is_in(covering(verdicts, marks)["row"].implode())
    return verdicts.with_columns(known=is_covered & IS_UNUSABLE)

"""Finds a scan's crowds, and the longest texts around each, for the rule in `crowds`."""

import polars as pl

from fetchaudit.drift.crowds import OTHER_TEXTS, PAGE_LIKE_CHARS, PATH, SECTION, STRUCTURED, Crowd
from fetchaudit.drift.findings import PASSED_GATE, with_findings
from fetchaudit.model.config import Profile
from fetchaudit.model.tables import TEXT

HOST_RULES = {"host_collapse": "`host_urls` or more URLs return one short text, on a host whose pages otherwise differ"}
COLLAPSE_COLUMNS = ("host", "page", "fingerprint", "text_chars", "content_kind", "_view", "_notice", "verdict")

_GROUP = ("host", "fingerprint")
_PLACES = {
    "path": pl.col("page").str.extract(PATH, 0),
    "section": pl.col("page").str.extract(SECTION, 0),
    "host": pl.col("host"),
}

chars, kind = pl.col("text_chars"), pl.col("content_kind")


def with_host_collapse(fetches: pl.DataFrame, profile: Profile, in_scope: pl.Expr) -> pl.DataFrame:
    if "host_collapse" in profile.off:
        return fetches
    limits = profile.thresholds
    pages = (
        fetches.select(*COLLAPSE_COLUMNS, in_scope=in_scope)
        .with_row_index("row")
        .filter(PASSED_GATE & pl.col("_view").is_not_null())
    )
    crowded = pages.filter("_notice").filter(pl.col("page").n_unique().over(_GROUP) >= limits.host_urls)
    if crowded.is_empty():
        return fetches
    crowds = (
        crowded.with_columns(**_PLACES)
        .group_by(_GROUP)
        .agg(
            pl.col("path", "section").min(),
            urls=pl.col("page").n_unique(),
            paths=pl.col("path").n_unique(),
            sections=pl.col("section").n_unique(),
            chars=chars.median().cast(pl.Int64),
            is_reply=(kind.is_in(STRUCTURED) | ((kind == "text") & (chars < PAGE_LIKE_CHARS))).any(),
        )
    )
    for name, place in _PLACES.items():
        texts = pages.with_columns(place.alias(name)).join(crowds, on=name, how="semi")
        longest = pl.struct("fingerprint", "text_chars").top_k_by(chars, OTHER_TEXTS + 1).alias(f"in_{name}")
        crowds = crowds.join(texts.group_by(name, "fingerprint").agg(chars.max()).group_by(name).agg(longest), on=name)
    found = []
    for row in crowds.iter_rows(named=True):
        crowd = Crowd(*(row[name] for name in Crowd._fields))
        around = row[f"in_{crowd.neighbourhood(limits)}"]
        others = (text["text_chars"] for text in around if text["fingerprint"] != row["fingerprint"])
        if finding := crowd.finding(others, limits):
            found.append((row["host"], row["fingerprint"], *finding))
    groups = pl.DataFrame(found, dict.fromkeys((*_GROUP, "rule", "reason"), TEXT), orient="row")
    return with_findings(fetches, crowded.filter("in_scope").join(groups, on=_GROUP).select("row", "rule", "reason"))

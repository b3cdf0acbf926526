"""Many URLs of one host that return one short text."""

import polars as pl

from fetchaudit.drift.findings import PASSED_GATE, with_findings
from fetchaudit.model.config import Profile

HOST_RULES = {"host_collapse": "`host_urls` or more URLs return one short text, on a host whose pages otherwise differ"}
COLLAPSE_COLUMNS = ("host", "page", "fingerprint", "text_chars", "content_kind", "_view", "_notice", "verdict")

_OTHER_TEXTS = 2
_PAGE_LIKE_CHARS = 100
_GROUP = ("host", "fingerprint")

chars, kind = pl.col("text_chars"), pl.col("content_kind")


def with_host_collapse(fetches: pl.DataFrame, profile: Profile, in_scope: pl.Expr | None = None) -> pl.DataFrame:
    if "host_collapse" in profile.off:
        return fetches
    pages = (
        fetches.select(*COLLAPSE_COLUMNS, in_scope=True if in_scope is None else in_scope)
        .with_row_index("row")
        .filter(PASSED_GATE & pl.col("_view").is_not_null())
    )
    crowded = pages.filter("_notice").filter(pl.col("page").n_unique().over(_GROUP) >= profile.thresholds.host_urls)
    if crowded.is_empty():
        return fetches
    groups = _contradicted(_with_places(crowded), _with_places(pages.join(crowded, on="host", how="semi")), profile)
    reason = pl.format(
        "{} URLs on this host return this same text of about {} characters; its other pages differ, with up to {}",
        "urls",
        "chars",
        "longest",
    )
    findings = (
        crowded.filter("in_scope").join(groups, on=_GROUP).select("row", rule=pl.lit("host_collapse"), reason=reason)
    )
    return with_findings(fetches, findings)


def _with_places(pages: pl.DataFrame) -> pl.DataFrame:
    path = pl.col("page").str.extract(r"^[^?]*", 0)
    return pages.with_columns(path=path, section=path.str.extract(r"^[^/]*(?:/[^/]*/)?", 0))


def _contradicted(crowded: pl.DataFrame, pages: pl.DataFrame, profile: Profile) -> pl.DataFrame:
    groups = crowded.group_by(_GROUP).agg(
        pl.col("path", "section").min(),
        urls=pl.col("page").n_unique(),
        paths=pl.col("path").n_unique(),
        sections=pl.col("section").n_unique(),
        chars=chars.median().cast(pl.Int64),
        is_reply=(kind.is_in(["json", "xml"]) | ((kind == "text") & (chars < _PAGE_LIKE_CHARS))).any(),
    )
    # Where its neighbours are looked for. URLs that differ only in their query may be one page, and a terse reply
    # may be all that one endpoint ever says.
    place = (
        pl.when(pl.col("paths") < profile.thresholds.host_urls)
        .then(pl.lit("path"))
        .when((pl.col("sections") == 1) & pl.col("is_reply"))
        .then(pl.lit("section"))
        .otherwise(pl.lit("host"))
    )
    contradicted = []
    for name in ("path", "section", "host"):
        texts = pages.group_by(name, "fingerprint").agg(chars.max())
        others = texts.group_by(name).agg(
            longest=chars.max(), next_longest=chars.top_k(_OTHER_TEXTS).min(), texts=pl.len()
        )
        contradicted.append(
            groups.filter(place == name)
            .join(others, on=name)
            .filter((pl.col("texts") > _OTHER_TEXTS) & (pl.col("next_longest") >= 2 * pl.col("chars")))
        )
    return pl.concat(contradicted)

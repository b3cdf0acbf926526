"""The pages that are near the line, for a person or a model to review."""

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import Verdict
from fetchaudit.model.marks import MARKED
from fetchaudit.views.rows import rows_of

# A flagged page is near the line if its score is less than this share of the way from the threshold to certainty.
NEAR = 0.6


class ToReview(Struct, kw_only=True):
    """One text of one page. `mark --from` reads `id` and `verdict`, which is left for the reviewer to fill in."""

    id: str
    verdict: str = ""
    was: Verdict
    score: float
    fetches: int
    url: str
    reason: str | None
    text: str | None


def to_review(verdicts: pl.LazyFrame, threshold: float, *, flagged: bool) -> list[ToReview]:
    """List the doubtful pages, or else the flagged ones that are near the line, the nearest first."""
    score = pl.col("score")
    is_near = pl.col("silent") & (pl.col("verdict") != Verdict.DRIFTED.value) & (pl.col("rule") != MARKED)
    is_near &= score.is_between(threshold, threshold + NEAR * (1 - threshold), closed="left")
    texts = (
        verdicts.filter(is_near if flagged else pl.col("doubtful"))
        .sort("_when", "fetch_id")
        .group_by("page", "_text_digest")
        .agg(pl.col("fetch_id", "verdict", "score", "url", "reason", "excerpt").last(), fetches=pl.len())
        .sort((score - threshold).abs(), "fetch_id")
    )
    return rows_of(texts.rename({"fetch_id": "id", "verdict": "was", "excerpt": "text"}), ToReview)

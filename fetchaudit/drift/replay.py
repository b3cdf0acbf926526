"""Replays each URL's logged fetches through its history."""

import polars as pl

from fetchaudit.drift.findings import with_findings
from fetchaudit.drift.history import History
from fetchaudit.drift.samples import SAMPLE_COLUMNS, Sample
from fetchaudit.drift.sizes import SAME_SIZE
from fetchaudit.model.config import Profile
from fetchaudit.model.tables import IS_OK, TEXT

_SERIES = ("page", "_view")


def with_chunks(ordered: pl.DataFrame) -> pl.DataFrame:
    """Take the pieces of a split document out of every comparison: one piece is no earlier fetch of the next."""
    fingerprint, is_text = pl.col("fingerprint"), pl.col("content_kind") == "text"
    third_in_a_row = pl.all_horizontal(
        *(pl.col("page") == pl.col("page").shift(back) for back in (1, 2)),
        pl.col("position") - pl.col("position").shift(2) <= 2,
        pl.col("source") == pl.col("source").shift(2),
        *(fingerprint != fingerprint.shift(back) for back in (1, 2)),
        fingerprint.shift(1) != fingerprint.shift(2),
    )
    in_one_second = fingerprint.n_unique().over("page", pl.col("ts").dt.truncate("1s"))
    is_chunk = (pl.col("chunk") & (in_one_second > 1)) | (
        is_text
        & pl.col("run_id").is_null()
        & pl.when(pl.col("ts").is_null()).then(third_in_a_row).otherwise(in_one_second > 2)
    )
    if not ordered.select((is_text | pl.col("chunk")).any()).item():
        return ordered
    return ordered.with_columns(_view=pl.when(~is_chunk.fill_null(False)).then("_view"))


def with_url_drift(ordered: pl.DataFrame, profile: Profile) -> pl.DataFrame:
    chars = pl.col("text_chars")
    ever_changes = (chars.min() < SAME_SIZE * chars.max()) | pl.any_horizontal(
        pl.col(name).n_unique() > 1 for name in ("content_kind", "_title", "_keys")
    )
    fetches = (
        ordered.select(*_SERIES, *SAMPLE_COLUMNS, "verdict")
        .with_row_index("row")
        .filter(IS_OK & pl.col("_view").is_not_null())
        .with_columns(series=pl.struct(_SERIES).rle_id())
        .filter(((pl.len() > profile.thresholds.min_history) & ever_changes).over("series"))
    )
    found = []
    current, history = -1, History(profile.thresholds)
    for row, series, *sample in fetches.select("row", "series", *SAMPLE_COLUMNS).iter_rows():
        if series != current:
            current, history = series, History(profile.thresholds)
        if finding := history.observe(Sample(*sample), profile):
            found.append((row, *finding))
    return with_findings(ordered, pl.DataFrame(found, {"row": pl.UInt32, "rule": TEXT, "reason": TEXT}, orient="row"))

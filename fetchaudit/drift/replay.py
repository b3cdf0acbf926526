"""Replays each URL's logged fetches through its history."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl

from fetchaudit.drift.chunks import MAY_BE_CHUNK, chunks_among
from fetchaudit.drift.columns import TAKES
from fetchaudit.drift.findings import FINDINGS, by_row, with_findings
from fetchaudit.drift.history import History
from fetchaudit.drift.samples import SAMPLE_COLUMNS, Sample
from fetchaudit.drift.sizes import SAME_SIZE
from fetchaudit.model.config import Config, Profile
from fetchaudit.model.scopes import by_profile
from fetchaudit.model.tables import FLAG, IS_OK, TEXT, conform, in_fetch_order

_SERIES = ("page", "_view")
_OUTCOMES = {**FINDINGS, "left_text": TEXT, "is_chunk": FLAG}
_ROWS_AT_ONCE = 10_000

series = pl.col("series")
digest = pl.col("_text_digest")


def with_url_drift(fetches: pl.DataFrame, baseline: pl.DataFrame, config: Config) -> pl.DataFrame:
    """The frames hold every fetch, and every earlier sample, of their pages. Adds `left_text`."""
    compared = conform(fetches, TAKES).with_row_index("row").filter(IS_OK & pl.col("_view").is_not_null())
    compared = compared.with_columns(series=pl.struct(_SERIES).hash())
    earlier = baseline.with_columns(series=pl.struct(_SERIES).hash()).join(compared, on="series", how="semi")
    saved = defaultdict(list)
    for number, *values in earlier.select(series, "rotates", "pending", *SAMPLE_COLUMNS).iter_rows():
        saved[number].append(values)
    has_past = series.is_in(earlier["series"].unique().implode())
    # Most histories never change, and need no sorting.
    changing = compared.filter(has_past | (digest.hash().min() != digest.hash().max()).over(series))
    found: list[tuple[Any, ...]] = []
    for profile, rows in by_profile(changing.with_columns(has_past=has_past), config):
        found += _replay(_worth_replaying(in_fetch_order(rows, "series"), profile), saved, profile)
    outcomes = pl.DataFrame(found, _OUTCOMES, orient="row")
    spread = by_row(outcomes.select("row", "left_text", "is_chunk"), fetches.height)
    fetches = fetches.with_columns(
        spread["left_text"],
        _view=pl.when(~spread["is_chunk"].fill_null(False)).then("_view"),
        _part=pl.coalesce("_part", pl.when(spread["is_chunk"]).then("_body_digest")),
    )
    return with_findings(fetches, outcomes.drop_nulls("rule").select(*FINDINGS))


def _worth_replaying(ordered: pl.DataFrame, profile: Profile) -> pl.DataFrame:
    """Leaves out the histories in which no rule can find anything."""
    least = profile.thresholds.min_history
    has_text = (pl.col("content_kind") == "text") | pl.col("chunk")
    ordered = ordered.with_columns(
        may_be_chunk=MAY_BE_CHUNK & ~pl.col("has_past") if ordered.select(has_text.any()).item() else False,
        was_settled=(digest != digest.shift()) & (digest.shift() == digest.shift(least)),
    )
    changes = pl.any_horizontal(
        pl.col("was_settled").any(),
        *(pl.col(name).min() < SAME_SIZE * pl.col(name).max() for name in ("text_chars", "_main_chars")),
        *(pl.col(name).n_unique() > 1 for name in ("content_kind", "_title", "_keys")),
    )
    return ordered.filter(
        ((pl.col("has_past") | pl.col("may_be_chunk")).any() | ((pl.len() > least) & changes)).over(series)
    )


def _replay(ordered: pl.DataFrame, saved: dict[int, list[list[Any]]], profile: Profile) -> Iterator[tuple[Any, ...]]:
    """The `_OUTCOMES` of the fetches that have any."""
    rows = ordered.select(series, "row", "may_be_chunk", *SAMPLE_COLUMNS).iter_rows(buffer_size=_ROWS_AT_ONCE)
    for number, fetches in groupby(rows, itemgetter(0)):
        history = History(profile.thresholds)
        for rotates, pending, *values in saved.get(number, ()):
            history.restore(Sample(*values), rotates=rotates, pending=pending)
        places, may_be_chunk, samples = zip(*((row[1], row[2], Sample._make(row[3:])) for row in fetches), strict=True)
        chunks = chunks_among(samples, may_be_chunk) if any(may_be_chunk) else ()
        for place, (row, sample) in enumerate(zip(places, samples, strict=True)):
            if place in chunks:
                yield row, None, None, None, True
            elif (finding := history.observe(sample, profile)) or history.left_text:
                yield row, *(finding or (None, None)), history.left_text, False

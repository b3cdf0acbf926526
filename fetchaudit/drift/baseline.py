"""Keeps a baseline up to date: which of its samples a scan starts from, and what it holds after that scan."""

import polars as pl

from fetchaudit.drift.batch import PASSED_GATE
from fetchaudit.drift.live import Memory
from fetchaudit.model.config import Config
from fetchaudit.model.judgement import Signature
from fetchaudit.model.tables import BASELINE, FETCH_ORDER, SIGNATURE, conform, in_fetch_order

_SERIES, _SITE = ("page", "_view"), ("host", "_view")
_LAST_FETCH = {"last_fetch_id": pl.col("fetch_id"), "last_when": pl.col("_when").dt.epoch("us")}
_HISTORIES_AT_ONCE = 5000


def history_before(baseline: pl.DataFrame, fetches: pl.DataFrame) -> pl.DataFrame:
    """The samples that came before these fetches. A baseline that has learnt them already gives its earlier ones."""
    if baseline.is_empty():
        return baseline
    learnt = baseline.join(fetches.select(**_LAST_FETCH), on=[*_LAST_FETCH], how="semi").select(_SERIES).unique()
    tagged = baseline.join(learnt.with_columns(is_repeat=True), on=_SERIES, how="left", maintain_order="left")
    return tagged.filter(pl.col("is_earlier") == pl.col("is_repeat").fill_null(False)).drop("is_repeat")


def updated_baseline(
    verdicts: pl.LazyFrame, config: Config, started_from: pl.DataFrame, saved: pl.DataFrame, most_urls: int | None
) -> pl.DataFrame:
    """Add a scan's fetches to the baseline that it `started_from`, and to the one `saved` in the target file."""
    passed = verdicts.filter(PASSED_GATE & pl.col("_view").is_not_null())
    fetches = in_fetch_order(passed.select("fetch_id", "url", "host", "page", *SIGNATURE, *FETCH_ORDER).collect())
    last = fetches.unique(_SERIES, keep="last", maintain_order=True).select(*_SERIES, **_LAST_FETCH)

    def without(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
        return rows.join(others, on=_SERIES, how="anti", maintain_order="left")

    untouched = without(pl.concat([without(started_from, saved), saved]), last)
    known = pl.concat([without(saved, started_from), started_from])
    before = history_before(known, fetches).join(last, on=_SERIES, how="semi", maintain_order="left")
    after = _after(before.with_columns(is_earlier=False), fetches, last, config)
    learnt = pl.concat([before.with_columns(is_earlier=True), after]).drop(_LAST_FETCH)
    learnt = last.join(learnt, on=_SERIES, maintain_order="left_right")
    samples = pl.concat([untouched, conform(learnt, BASELINE)])
    from_the_end = pl.struct(_SERIES).rle_id().max() - pl.struct(_SERIES).rle_id()
    samples = samples if most_urls is None else samples.filter(from_the_end < most_urls)
    # The latest word on each site goes on the site's last row.
    sites = pl.concat(
        rows.select(*_SITE, "_site").drop_nulls() for rows in (started_from.lazy(), saved.lazy(), verdicts)
    ).collect()
    samples = samples.drop("_site").join(sites.unique(_SITE, keep="last"), on=_SITE, how="left", maintain_order="left")
    return samples.with_columns(_site=pl.when(pl.struct(_SITE).is_last_distinct()).then("_site"))


def _after(before: pl.DataFrame, fetches: pl.DataFrame, series: pl.DataFrame, config: Config) -> pl.DataFrame:
    """What a gate would remember, had it seen these fetches after those samples."""
    batches = series.select(*_SERIES, batch=pl.int_range(pl.len()) // _HISTORIES_AT_ONCE)
    earlier = before.join(batches, on=_SERIES, maintain_order="left").partition_by("batch", as_dict=True)
    parts = [pl.DataFrame(schema=BASELINE)]
    for batch, rows in (
        fetches.join(batches, on=_SERIES, maintain_order="left").partition_by("batch", as_dict=True).items()
    ):
        memory = Memory(config, _HISTORIES_AT_ONCE)
        memory.load(earlier.get(batch, before.clear()).to_dict(as_series=False))
        for url, host, page, *signature in rows.select("url", "host", "page", *SIGNATURE).iter_rows():
            memory.learn(host, page, Signature(*signature), config.profiles([(url, host)])[0])
        parts.append(pl.DataFrame(memory.dump(), BASELINE))
    return pl.concat(parts)

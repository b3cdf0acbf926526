"""The stages that judge pages beside their site. A site is a host, as one tool shows it.

Each task sends a small sample of each site's pages to one place, and gets back what was learnt from all the samples.
So a site of any size takes the same memory, and no page's outline is shuffled unless it is sampled.
"""

import numpy as np
import polars as pl

from fetchaudit.gate.sites import LEAST_TEXTS, SAMPLE_PAGES, Site, better_known, learn_site, site_findings
from fetchaudit.model.frames import by_profile, excerpt_of, frame_of, small_hashes
from fetchaudit.model.judgement import Outline
from fetchaudit.model.tables import OUTLINE, TABLES, Columns, only
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.shuffle import TO_BUCKET, Channel

_SITE = ("host", "_view")
_VERDICTS = TABLES["verdicts"]
_TEXT = only(_VERDICTS, *_SITE, "page", "text_chars", "_text_digest")
_LEARNT_FROM = only(OUTLINE, "passages", "left_out_words", "abrupt_length", "has_password")
SAMPLED_COLUMNS = ("shard", *_TEXT, *_LEARNT_FROM)
_PART: Columns = {TO_BUCKET: pl.UInt32()}
_SAMPLES = Channel("site_samples", "host", _TEXT | _LEARNT_FROM | _PART)
# The sites that a baseline knows.
KNOWN_SITES = Channel("known_sites", "host", only(_VERDICTS, *_SITE, "_site"))
# `first_page` is the page whose row keeps the site, for a later baseline.
_SITES = Channel("sites", TO_BUCKET, KNOWN_SITES.columns | _PART | {"first_page": pl.String()})
_JUDGEMENT = {
    **{name: name for name in ("verdict", "rule", "reason", "silent", "score", "doubtful")},
    "_rules": "objections",
}
_ROWS_AT_ONCE = 10_000


def send_samples(job: Job, part: int, fetches: pl.DataFrame) -> None:
    """Send a sample of the pages of each site among one task's fetches."""
    sample = _sample(fetches.filter(pl.col("passages").is_not_null()))
    _SAMPLES.send(job, str(part), sample.with_columns(pl.lit(part).alias(TO_BUCKET)))


def _sample(fetches: pl.DataFrame) -> pl.DataFrame:
    """The longest text of each of a site's first pages by hash. A sample of samples is the sample of the whole."""
    texts = fetches.select(*_TEXT, rank=small_hashes(fetches["page"])).with_row_index("row")
    first = texts.filter(pl.col("rank").rank("dense").over(_SITE) <= SAMPLE_PAGES)
    ordered = first.sort(*_SITE, "rank", "page", -pl.col("text_chars"), "_text_digest")
    return fetches[ordered.unique((*_SITE, "page"), keep="first", maintain_order=True)["row"]]


def learn_sites(job: Job, bucket: int) -> None:
    """Learn each site of one bucket of hosts, and send it to the tasks that have pages of it."""
    samples, known = _SAMPLES.receive(job, bucket), KNOWN_SITES.receive(job, bucket)
    sites = {
        (host, view): Site.unpacked(site) for host, view, site in known.join(samples, on=_SITE, how="semi").iter_rows()
    }
    sample = _sample(samples)
    grouped = sample.filter(pl.len().over(_SITE) >= LEAST_TEXTS).group_by(_SITE).agg(*_LEARNT_FROM)
    for host, view, *columns in grouped.iter_rows():
        pages = [Outline(passages, None, "", *rest) for passages, *rest in zip(*columns, strict=True)]
        if site := better_known(learn_site(pages), sites.get((host, view))):
            sites[host, view] = site
    learnt = pl.DataFrame([(*name, site.packed()) for name, site in sites.items()], KNOWN_SITES.columns, orient="row")
    first_pages = sample.group_by(_SITE).agg(first_page=pl.col("page").first())
    parts = samples.select(*_SITE, TO_BUCKET).unique()
    _SITES.send(job, str(bucket), learnt.join(first_pages, on=_SITE).join(parts, on=_SITE))


def with_site_findings(job: Job, part: int, fetches: pl.DataFrame) -> pl.DataFrame:
    """Judge one task's fetches beside their sites. Their outlines are dropped, and `_site` is added."""
    sites = _SITES.receive(job, part).with_row_index("site")
    plain = fetches.drop(OUTLINE).with_columns(_site=pl.lit(None, pl.Binary))
    if sites.is_empty():
        return plain
    pages = (
        fetches.select("url", "page", *_SITE, *OUTLINE).with_row_index("row").filter(pl.col("passages").is_not_null())
    )
    pages = pages.join(sites.drop("_site"), on=_SITE, maintain_order="left")
    rows, found = [], []
    for profile, some in by_profile(pages, job.config):
        for batch in some.iter_slices(_ROWS_AT_ONCE):
            numbers, site_of = np.unique(batch["site"].to_numpy(), return_inverse=True)
            known = [*map(Site.unpacked, sites["_site"].gather(numbers))]
            outlines = [*map(Outline, *(batch[name].to_list() for name in OUTLINE))]
            findings = [*site_findings(outlines, batch["url"].to_list(), known, site_of, profile)]
            rows += batch["row"].gather([finding.row for finding in findings]).to_list()
            found += findings
    keepers = (
        pages.filter(pl.col("page") == pl.col("first_page"))
        .select("row", "site")
        .join(sites.select("site", "_site"), on="site")
    )
    plain = plain.with_row_index("row").update(keepers.drop("site"), on="row")
    if found:
        changes = frame_of([one.judgement for one in found], only(_VERDICTS, *_JUDGEMENT), [*_JUDGEMENT.values()])
        changes = changes.hstack(frame_of(found, only(_VERDICTS, "excerpt"))).with_columns(
            excerpt_of(pl.col("excerpt")), row=pl.Series(rows, dtype=pl.UInt32), _rules=pl.when("silent").then("_rules")
        )
        # Whoever reviews a doubtful page needs more of it than the passage that its reason quotes.
        changes = changes.with_columns(pl.coalesce(pl.when("doubtful").then(plain["excerpt"].gather(rows)), "excerpt"))
        plain = plain.update(changes, on="row")
    return plain.drop("row")

"""Puts verdicts beside a caller's own rows: those of a frame, an Arrow table, dicts or documents."""

import copy
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from fetchaudit.gate.sites import LEAST_TEXTS, SAMPLE_PAGES, learn_site, outlines, site_findings
from fetchaudit.live.judging import judge_pages
from fetchaudit.model.config import Config
from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.errors import AuditError
from fetchaudit.model.intake import Intake
from fetchaudit.model.judgement import Judged
from fetchaudit.model.records import Fetch
from fetchaudit.model.secrets import masked
from fetchaudit.model.tables import ANNOTATIONS, HISTORY, IS_JUDGED, IS_UNUSABLE, TABLES
from fetchaudit.pipeline import shuffle
from fetchaudit.pipeline.history import Past
from fetchaudit.pipeline.ingest import read_sources
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.rows import with_envelopes_opened
from fetchaudit.pipeline.scan import config_with, run_stages
from fetchaudit.pipeline.workers import Workers
from fetchaudit.readers import read_batches
from fetchaudit.readers.crawls.layouts import plans_for
from fetchaudit.readers.shards import CallersRecords, Shard, ShardIntake, Source
from fetchaudit.readers.stores import frames
from fetchaudit.settings import PathLike
from fetchaudit.store import files
from fetchaudit.store.baselines import read_baseline
from fetchaudit.store.formats import Retention

_TYPES = {name: TABLES["verdicts"].get(name, pl.Boolean()) for name in ANNOTATIONS}
_NO_FETCH = dict(
    zip(
        ANNOTATIONS,
        (Verdict.UNJUDGED.value, "not_logged", "no fetch was found in this row", None, True, False),
        strict=True,
    )
)
_NO_BODY = "no row has a body: name its column, as in fields={'body': 'response.html'}"
# LlamaIndex puts metadata into the text that it embeds and shows to a model, unless it is listed under these names.
_HIDING_LISTS = ("excluded_embed_metadata_keys", "excluded_llm_metadata_keys")


def annotate(
    data: Any,
    *,
    prefix: str = "",
    config: PathLike | None = None,
    fields: Mapping[str, str] | None = None,
    baseline: PathLike | None = None,
) -> Any:
    """Return a copy of `data` with `verdict`, `rule`, `reason`, `score`, `usable` and `doubtful` added to each row.

    `data` is a polars or pandas frame, an Arrow table, dicts, or LangChain or LlamaIndex documents, which get them in
    their `metadata`. The verdicts are those of a scan, and a URL is optional. `prefix` goes before the new names.
    """
    rows, count, taken, attach = _taken_apart(data)
    if clashes := [prefix + name for name in ANNOTATIONS if prefix + name in taken]:
        raise AuditError(f"the rows already have `{clashes[0]}`: choose other names, as with prefix='audit_'")
    settings = config_with(config, fields or {})
    found = _judged_at_once(rows, count, settings) if baseline is None and count <= SAMPLE_PAGES else None
    found = _scanned(rows, count, settings, baseline) if found is None else found
    if count and (found["reason"] == _NO_FETCH["reason"]).all() and not _names_a_body(taken, settings):
        raise AuditError(_NO_BODY)
    return attach(found.rename({name: prefix + name for name in found.columns}))


def _names_a_body(columns: Sequence[object], config: Config) -> bool:
    """Whether one of these columns is that of the bodies, even if no row has a value in it."""
    plans = plans_for(tuple(map(str, columns)), tuple(config.fields.items()))
    return "body" in plans[-1].values(dict.fromkeys(map(str, columns), "text"))[0]


def _taken_apart(data: Any) -> tuple[Any, int, Sequence[object], Callable[[pl.DataFrame], Any]]:
    """What can be scanned of the data, its number of rows, the names in use, and how to add columns to a copy of it."""
    if isinstance(data, (pl.DataFrame, pl.LazyFrame)):
        frame, is_lazy = (data.collect(), True) if isinstance(data, pl.LazyFrame) else (data, False)
        return (
            frame,
            frame.height,
            frame.columns,
            lambda new: frame.hstack(new).lazy() if is_lazy else frame.hstack(new),
        )
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return data, len(data), [*data.columns], lambda new: data.assign(**{one.name: one.to_numpy() for one in new})
    if isinstance(data, (pa.Table, pa.RecordBatch)):
        return data, data.num_rows, data.column_names, lambda new: _with_arrow_columns(data, new)
    if isinstance(data, (str, bytes, os.PathLike, Mapping)) or not hasattr(data, "__iter__"):
        raise AuditError(f"cannot annotate a {type(data).__name__}: give a frame, an Arrow table, dicts or documents")
    items = [*data]
    if all(isinstance(item, Mapping) for item in items):
        return (
            items,
            len(items),
            [*set(chain(*items))],
            lambda new: [{**one, **row} for one, row in zip(items, new.to_dicts(), strict=True)],
        )
    records = [*map(_record_of, items)]
    taken = [*set(chain(*(item.metadata for item in items)))]
    return records, len(items), taken, lambda new: [*map(_with_metadata, items, new.to_dicts())]


def _with_arrow_columns(table: Any, new: pl.DataFrame) -> Any:
    for column in new:
        table = table.append_column(column.name, column.to_arrow(compat_level=pl.CompatLevel.oldest()))
    return table


def _record_of(document: Any) -> dict[str, object]:
    text = getattr(document, "page_content", None)
    text = getattr(document, "text", None) if text is None else text
    if not (isinstance(text, str) and isinstance(getattr(document, "metadata", None), Mapping)):
        raise AuditError(f"cannot annotate a {type(document).__name__}: a document has a text and `metadata`")
    places = {
        "start_char_idx": getattr(document, "start_char_idx", None),
        "ref_doc_id": getattr(document, "ref_doc_id", None),
    }
    return {"page_content": text, "metadata": dict(document.metadata)} | places


def _with_metadata(document: Any, row: dict[str, object]) -> Any:
    new = copy.copy(document)
    new.metadata = {**document.metadata, **row}
    for name in (one for one in _HIDING_LISTS if hasattr(new, one)):
        setattr(new, name, [*getattr(new, name), *row])
    return new


def _source(rows: Any) -> Source:
    source = frames.source_of_frame(rows) or frames.source_of_dicts(iter(rows))
    assert isinstance(source.rows, CallersRecords)
    source.rows.needs_no_url = True
    return source


def _judged_at_once(rows: Any, count: int, config: Config) -> pl.DataFrame | None:
    """The annotations of a few rows, by the gate alone. None if a later stage of a scan might change any of them."""
    records = [*with_envelopes_opened(chain(*read_batches(Shard(_source(rows)), config, ShardIntake())))]
    fetches = [one for one in records if isinstance(one, Fetch) and not one.redirects_to]
    places = [[one.location.position for one in fetch.chunks or (fetch,)] for fetch in fetches]
    if len(fetches) < len(records) or len(set(chain(*places))) < sum(map(len, places)):
        return None
    pages = judge_pages(fetches, config) if fetches else []
    if _may_have_context(pages, config):
        return None
    found: list[tuple[object, ...]] = [tuple(_NO_FETCH.values())] * count
    for positions, one in zip(places, (page.judgement for page in pages), strict=True):
        for position in positions:
            found[position - 1] = (
                str(one.verdict),
                one.rule,
                masked(one.reason),
                one.score,
                one.verdict not in UNUSABLE,
                one.doubtful,
            )
    return pl.DataFrame(found, _TYPES, orient="row")


def _may_have_context(pages: list[Judged], config: Config) -> bool:
    """Whether a page has a history among these, shares its text with many, or is in doubt beside its site."""
    fewest_urls = min(config.values_of("host_urls"))
    texts = Counter(
        (one.host, one.signature.fingerprint) for one in pages if one.signature and one.judgement.verdict == Verdict.OK
    )
    if len({one.page for one in pages}) < len(pages) or max(texts.values(), default=0) >= fewest_urls:
        return True
    sites = defaultdict(list)
    for one in pages:
        if one.document and one.signature:
            sites[one.host, one.signature.view].append(one)
    for alike in (some for some in sites.values() if len(some) >= LEAST_TEXTS):
        outlined, urls = outlines([one.document for one in alike if one.document]), [one.url for one in alike]
        if site := learn_site(outlined):
            profiles = {id(one): one for one in config.profiles((one.url, one.host) for one in alike)}.values()
            if any(any(site_findings(outlined, urls, [site], np.zeros(len(urls), np.int64), one)) for one in profiles):
                return True
    return False


def _scanned(rows: Any, count: int, config: Config, baseline: PathLike | None) -> pl.DataFrame:
    """The annotations of any number of rows, by all the stages of a scan. A row with several pages takes the worst."""
    samples = None if baseline is None else read_baseline(os.fspath(baseline))
    with tempfile.TemporaryDirectory(prefix="fetchaudit-") as work, closing(Workers(None, is_guest=True)) as workers:
        job = Job(config, classic=False, keep_secrets=False, cache=None, work=files.locate(work))
        reading = read_sources(job, [_source(rows)], workers)
        run_stages(job, reading, samples, Past(Retention([]), pl.LazyFrame(schema=HISTORY)), Intake(), workers)
        places = _columns(
            [*files.list_files(f"{job.work}/{shuffle.FETCHES.name}/"), *shuffle.delivered(job, "chunks")],
            ("position", "fetch_id"),
        )
        verdicts = _columns(
            shuffle.delivered(job, "verdicts"),
            ("position", "fetch_id", "verdict", "rule", "reason", "score", "doubtful"),
        )
    # A row that repeats another is in no table, and takes that one's verdict.
    copies = places.join(verdicts, on="position", how="anti").join(verdicts.drop("position"), on="fetch_id")
    worst = (
        pl.concat([verdicts, copies])
        .sort(IS_UNUSABLE, IS_JUDGED, descending=True, maintain_order=True)
        .unique("position", keep="first")
    )
    every = pl.select(position=pl.int_range(1, count + 1)).join(worst, on="position", how="left", maintain_order="left")
    is_missing = pl.col("fetch_id").is_null()
    return every.select(
        **{
            name: pl.when(is_missing).then(pl.lit(_NO_FETCH[name], _TYPES[name])).otherwise(value)
            for name, value in ANNOTATIONS.items()
        }
    )


def _columns(paths: list[str], names: Sequence[str]) -> pl.DataFrame:
    empty = pl.DataFrame(schema={name: TABLES["verdicts"][name] for name in names})
    return pl.concat([empty, *(files.read_frame(path, names).select(names) for path in paths)])

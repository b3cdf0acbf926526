"""Turns a table or a baseline of an earlier format into one of today's. The file itself is left as it is."""

from typing import Any

import polars as pl

from fetchaudit.model.tables import BASELINE, FORMAT_VERSION, TABLES
from fetchaudit.model.text_columns import named_by, page_of
from fetchaudit.model.urls import host_name, page_and_host

# Before format 3, this stood in a saved page's path, after the scanned folder.
ROOT_END = "/./"
_NOT_MODIFIED = 304
# What earlier formats implied. Their other missing columns are unknown, and so null.
_IMPLIED = {"_extractor": 1, "pending": False, "is_earlier": False}
_HOST = named_by(host_name, pl.col("host"))
_WORKED_OUT = {
    "verdicts": {
        "page": page_of(pl.col("page")),
        "host": _HOST,
        "_when": pl.col("ts"),
        "_latest": pl.col("ts"),
        "_file": pl.col("source").rank("dense"),
        "_confirms": pl.col("status").eq_missing(_NOT_MODIFIED),
        "_is_page": pl.col("_path").str.contains(ROOT_END, literal=True),
        "_root": pl.col("_path").str.extract(r"^(.*?)/\./"),
        "_path": pl.col("_path").str.replace(ROOT_END, "/", literal=True),
    },
    "runs": {"_latest": pl.col("end")},
    "hosts": {"host": _HOST},
    "incidents": {"host": _HOST, "_latest": pl.col("end")},
}


def migrated(stored: pl.LazyFrame, version: int, table: str) -> pl.LazyFrame:
    """A table with today's columns."""
    if version == FORMAT_VERSION:
        return stored
    present, columns = stored.collect_schema(), TABLES[table]
    added = {name: pl.lit(_IMPLIED.get(name), dtype) for name, dtype in columns.items() if name not in present}
    complete = stored.with_columns(**added).with_columns(**_WORKED_OUT.get(table, {}))
    return complete.select(pl.col(name).cast(dtype) for name, dtype in columns.items())


def migrated_baseline(stored: dict[str, list[Any]], version: int) -> dict[str, list[Any]]:
    """A baseline with today's columns, as plain lists."""
    if version < FORMAT_VERSION:
        rows = max(map(len, stored.values()))
        stored = {name: [_IMPLIED.get(name)] * rows for name in BASELINE} | stored
        stored["page"] = [page_and_host(page)[0] for page in stored["page"]]
        stored["host"] = [*map(host_name, stored["host"])]
    return {name: stored[name] for name in BASELINE}

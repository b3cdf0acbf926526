"""How a table or a baseline of an earlier format becomes one of today's. The file itself is left as it is."""

from typing import Any

import polars as pl

from fetchaudit.model.tables import FORMAT_VERSION, Columns

# What format 1 implied. Its other missing columns are unknown, and so null.
_IMPLIED_BY_FORMAT_1 = {"_extractor": 1, "pending": False}


def migrated(stored: pl.LazyFrame, version: int, columns: Columns) -> pl.LazyFrame:
    if version == FORMAT_VERSION:
        return stored
    present = stored.collect_schema()
    added = {
        name: pl.lit(_IMPLIED_BY_FORMAT_1.get(name), dtype) for name, dtype in columns.items() if name not in present
    }
    return stored.with_columns(**added).select(*columns)


def migrated_columns(stored: dict[str, list[Any]], version: int, columns: Columns) -> dict[str, list[Any]]:
    """The same for plain lists."""
    if version < FORMAT_VERSION:
        rows = max(map(len, stored.values()))
        stored = {name: [_IMPLIED_BY_FORMAT_1.get(name)] * rows for name in columns} | stored
    return {name: stored[name] for name in columns}

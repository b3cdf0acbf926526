"""How a table or a baseline of an earlier format becomes one of today's. The file itself is left as it is."""

from typing import TypeVar

import polars as pl

from fetchaudit.model.tables import FORMAT_VERSION, Columns

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

# What format 1 implied. Its other missing columns are unknown, and so null.
_IMPLIED_BY_FORMAT_1 = {"_extractor": 1}


def migrated(stored: Frame, version: int, columns: Columns) -> Frame:
    if version == FORMAT_VERSION:
        return stored
    present = stored.collect_schema()
    added = {
        name: pl.lit(_IMPLIED_BY_FORMAT_1.get(name), dtype) for name, dtype in columns.items() if name not in present
    }
    return stored.with_columns(**added).select(*columns)

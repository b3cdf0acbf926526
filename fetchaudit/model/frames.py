"""From structs to the columns of a frame."""

from collections.abc import Sequence
from operator import attrgetter

import polars as pl

from fetchaudit.model.records import whole_characters
from fetchaudit.model.tables import COUNT, TIME, Columns

_FEW_VALUES = 500


def frame_of(structs: Sequence[object], columns: Columns, attributes: Sequence[str] = ()) -> pl.DataFrame:
    """Each column holds the attribute of its own name, or the one at its place in `attributes`."""
    return pl.DataFrame(
        column_of(name, list(map(attrgetter(attribute), structs)), dtype)
        for (name, dtype), attribute in zip(columns.items(), attributes or columns, strict=True)
    )


def column_of(name: str, values: list[object], dtype: pl.DataType) -> pl.Series:
    if len(values) > _FEW_VALUES and values[0] is None and values.count(None) == len(values):
        return pl.Series(name, dtype=dtype).clear(len(values))
    if dtype == TIME:
        return pl.Series(name, values, COUNT).cast(TIME)
    try:
        return pl.Series(name, values, dtype)
    except UnicodeEncodeError:
        return pl.Series(name, list(map(_repaired, values)), dtype)


def _repaired(value: object) -> object:
    if isinstance(value, list):
        return list(map(_repaired, value))
    return whole_characters(value) if isinstance(value, str) else value

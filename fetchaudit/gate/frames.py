"""Running costly expressions on only the rows that need them."""

from collections.abc import Callable

import polars as pl


def on_rows(frame: pl.DataFrame, wanted: pl.Expr, change: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """Apply `change` to the wanted rows. It keeps the frame's columns; the order of rows is not kept.

    Unlike `when().then()`, this does not even compile the regexes of a branch that no row takes.
    """
    mask = frame.select_seq(wanted).to_series().fill_null(False)
    if not mask.any():
        return frame
    if mask.all():
        return change(frame)
    return pl.concat([frame.filter(~mask), change(frame.filter(mask))], rechunk=False)

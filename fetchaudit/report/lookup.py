"""Finds what a user named on the command line."""

from difflib import get_close_matches

import polars as pl

from fetchaudit.model.errors import AuditError

_SHOWN = 5


def by_prefix(table: pl.LazyFrame, column: str, given: str, what: str) -> str:
    """The value that is `given`, or else the only one that starts with it."""
    name = pl.col(column)
    found: list[str] = (
        table.select(name)
        .filter(name.str.starts_with(given))
        .unique()
        .sort(name)
        .head(_SHOWN + 1)
        .collect()[column]
        .to_list()
    )
    # A sub-agent's run is named after its parent's.
    if found and (found[0] == given or all(other.startswith(f"{found[0]}/") for other in found[1:])):
        return found[0]
    if found:
        raise AuditError(f"{given} could be any {what} of: {', '.join(found[:_SHOWN])}{', …' * (len(found) > _SHOWN)}")
    raise not_found(table, column, given, what)


def not_found(table: pl.LazyFrame, column: str, given: str, what: str) -> AuditError:
    known = table.select(column).drop_nulls().head(100_000).unique().head(5000).collect()[column].sort().to_list()
    close = [name for name in known if given and given in name][:3] or get_close_matches(given, known, 3, 0.8)
    return AuditError(f"no {what} {given} in this audit" + (f"; did you mean {' or '.join(close)}?" if close else ""))

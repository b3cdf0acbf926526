"""Finds what a user named on the command line."""

import re
import shlex
from difflib import get_close_matches

import polars as pl

from fetchaudit.model.errors import AuditError
from fetchaudit.model.secrets import MASK
from fetchaudit.model.urls import page_and_host
from fetchaudit.store.audit import Audit
from fetchaudit.views.rows import FetchRow, rows_of

# Tables of format 1 have the mask alone.
_MASK_WITH_HASH = re.compile(re.escape(MASK) + "[a-z]+")
_MOST_LISTED = 5
_MOST_GUESSES = 3
_LEAST_LIKENESS = 0.8
# Guessing is slow, so it looks at only so many names, from so many rows.
_NAMES_TO_GUESS_FROM = 5000
_ROWS_TO_GUESS_FROM = 100_000


def find_fetch(audit: Audit, given: str) -> FetchRow:
    """By its `fetch_id`, a unique prefix of that, or the log's own id if only one fetch has it."""
    named = rows_of(
        audit.verdicts.filter((pl.col("fetch_id") == given) | (pl.col("record_id") == given)).head(_MOST_LISTED + 1),
        FetchRow,
    )
    if exact := [fetch for fetch in named if fetch.fetch_id == given or len(named) == 1]:
        return exact[0]
    if named:
        ids = _listed([fetch.fetch_id for fetch in named])
        raise AuditError(f"several fetches have the id {given} in their logs; name one of: {ids}")
    if "://" in given:
        raise AuditError(f"this takes a fetch's id; for a URL, run: {shlex.join(['fetchaudit', 'url', given])}")
    return rows_of(audit.verdicts.filter(fetch_id=by_prefix(audit.verdicts, "fetch_id", given, "fetch")), FetchRow)[0]


def find_page(audit: Audit, url: str) -> str:
    """From the real URL, or from a masked one as the tables show it."""
    page = page_and_host(url)[0]
    for is_meant in (pl.col("page") == page, pl.col("url") == url, pl.col("page") == _MASK_WITH_HASH.sub(MASK, page)):
        for found in audit.verdicts.filter(is_meant).select("page").head(1).collect()["page"]:
            return str(found)
    raise not_found(audit.verdicts, "page", page, "URL")


def by_prefix(table: pl.LazyFrame, column: str, given: str, what: str) -> str:
    """The value that is `given`, or else the only one that starts with it."""
    name = pl.col(column)
    matches = table.select(name).filter(name.str.starts_with(given)).unique().sort(name).head(_MOST_LISTED + 1)
    found: list[str] = matches.collect()[column].to_list()
    # A sub-agent's run is named after its parent's.
    if found and (found[0] == given or all(other.startswith(f"{found[0]}/") for other in found[1:])):
        return found[0]
    if found:
        raise AuditError(f"{given} could be any {what} of: {_listed(found)}")
    raise not_found(table, column, given, what)


def not_found(table: pl.LazyFrame, column: str, given: str, what: str) -> AuditError:
    names = table.select(column).drop_nulls().head(_ROWS_TO_GUESS_FROM).unique().head(_NAMES_TO_GUESS_FROM)
    known = names.collect()[column].sort().to_list()
    close = [name for name in known if given and given in name][:_MOST_GUESSES]
    close = close or get_close_matches(given, known, _MOST_GUESSES, _LEAST_LIKENESS)
    return AuditError(f"no {what} {given} in this audit" + (f"; did you mean {' or '.join(close)}?" if close else ""))


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) + ", …" * (len(names) > _MOST_LISTED)

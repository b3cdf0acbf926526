"""The file in which an output folder remembers the fetches of logs that are gone."""

import polars as pl

from fetchaudit.model.errors import AuditError
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import HISTORY, IS_SAMPLE
from fetchaudit.store import files, publishing
from fetchaudit.store.audit import OpenTable, open_table

HISTORY_FILE = f"{publishing.PRIVATE_FOLDER}/history.parquet"


def open_history(out: str) -> OpenTable | None:
    """Open a folder's history, if it has one."""
    if not files.exists(path := f"{out}/{HISTORY_FILE}"):
        return None
    if (stored := open_table(path, "history")) is None:
        raise AuditError(f"{path} is damaged: restore it from a backup, or start afresh with --forget")
    return stored


def crawled_before(out: str, intake: Intake) -> pl.LazyFrame:
    """The `fetch_id`, `host` and `_when` of each fetch of a crawl that the history of an audit remembers."""
    stored = open_history(files.locate(out)) if intake.remembered else None
    rows = stored.rows if stored else pl.LazyFrame(schema=HISTORY)
    return rows.filter("is_crawled", IS_SAMPLE).select("fetch_id", "host", "_when")

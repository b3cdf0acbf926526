"""The columns that drift takes and gives. It leaves any others as they are."""

import polars as pl

from fetchaudit.model.tables import (
    COUNT,
    FETCH_ORDER,
    FLAG,
    SIGNATURE_COLUMNS,
    TABLES,
    TEXT,
    TIME,
    Columns,
    only,
)

_VERDICTS = TABLES["verdicts"]
_HASH = pl.UInt64()

TAKES: Columns = {
    **only(_VERDICTS, "source", *FETCH_ORDER, "ts", "url", "page", "host", "run_id", "verdict", *SIGNATURE_COLUMNS),
    "chunk": FLAG,
}
# `overruled` says that a mark changed the verdict. `left_text` is the `_text_digest` that a settled page has just left.
GIVES: Columns = {
    **only(_VERDICTS, "verdict", "rule", "reason", "silent", "_view"),
    "overruled": FLAG,
    "left_text": TEXT,
}

# One row for each text of each page. Its hashes hold only within one scan.
TEXTS: Columns = {
    **only(_VERDICTS, "host", "page", "text_chars"),
    **dict.fromkeys(("text", "digest", "left_digest"), _HASH),
    **dict.fromkeys(("is_notice", "is_reply", "drifted"), FLAG),
    "since": TIME,
    # Which set of pages it came with, and so where the findings about it go.
    "part": pl.UInt32(),
}
_FOR_PART = only(TEXTS, "part", "host")
CROWDS: Columns = {
    **_FOR_PART,
    "text": _HASH,
    **dict.fromkeys(("urls", "paths", "sections", "chars", "dead_paths"), COUNT),
    **dict.fromkeys(("is_notice", "is_reply", "is_exact", "has_home"), FLAG),
    # The lengths of the longest other texts in each neighbourhood.
    **dict.fromkeys(("in_path", "in_section", "in_host"), pl.List(COUNT)),
}
OWNERS: Columns = {**only(TEXTS, "part", "page", "digest", "left_digest"), "owner": TEXT}

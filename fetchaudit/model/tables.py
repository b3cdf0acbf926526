"""The columns of every table, defined once."""

import polars as pl

from fetchaudit.model.enums import UNUSABLE, State, Verdict
from fetchaudit.model.judgement import OUTLINE_TYPES, SIGNATURE_TYPES
from fetchaudit.model.records import SENDING_METHODS

FORMAT_VERSION = 3
# Raised whenever the same logs can get other verdicts or states.
RULESET_VERSION = 3
# Every Parquet file of ours has this key in its metadata.
METADATA_KEY = "fetchaudit"


IS_UNUSABLE = pl.col("verdict").is_in(sorted(UNUSABLE))
# A row of a history is a sample of a page, unless it holds what is known of a site.
IS_SAMPLE = pl.col("_site").is_null()
IS_OK = pl.col("verdict") == "OK"
IS_JUDGED = pl.col("verdict") != "UNJUDGED"
# A fetch that tells how its page stands. One with no body may show that the page works, as a 304 does.
TELLS_OF_PAGE = pl.col("_tells")
IS_GOOD = TELLS_OF_PAGE & ~IS_UNUSABLE
IS_SENDING = pl.col("_method").is_in(SENDING_METHODS).fill_null(False)
# The replies of one URL to different requests are no versions of each other.
REQUEST = pl.when(IS_SENDING).then(pl.col("_method") + pl.col("_part").fill_null(""))
IN_A_RUN = pl.col("run_id").is_not_null()
# A retrieved chunk that is from no web page has no verdict, and needs none.
IS_UNJUDGED_STEP = pl.col("verdict").eq_missing("UNJUDGED") | (
    (pl.col("kind") == "fetch") & pl.col("verdict").is_null()
)

# What `annotate` and `export --annotate` add to a record, from its row of the verdicts.
ANNOTATIONS = {name: pl.col(name) for name in ("verdict", "rule", "reason", "score")} | {
    "usable": ~IS_UNUSABLE,
    "doubtful": pl.col("doubtful"),
}

RANKED_STATE = pl.Enum([state.value for state in State])

Columns = dict[str, pl.DataType]
TEXT, COUNT, FLAG, TIME = pl.String(), pl.Int64(), pl.Boolean(), pl.Datetime("us", "UTC")

FROM_ARROW = {
    "string": TEXT,
    "int64": COUNT,
    "bool": FLAG,
    "uint32": pl.UInt32(),
    "uint8": pl.UInt8(),
    "binary": pl.Binary(),
}
SIGNATURE: Columns = {name: FROM_ARROW[kind] for name, kind in SIGNATURE_TYPES.items()}
OUTLINE: Columns = {name: FROM_ARROW[kind] for name, kind in OUTLINE_TYPES.items()}
# With `position`, the way back to a body: the source's absolute path, the scanned folder, whether it is a saved page,
# the `Location`'s item, and hashes of the body and of the rest of the record.
WAY_BACK: Columns = {
    "_path": TEXT,
    "_root": TEXT,
    "_is_page": FLAG,
    "_item": COUNT,
    "_body_digest": TEXT,
    "_record_digest": pl.UInt64(),
}
# `ts` may be missing or coarse. `_when` is the best guess at the time, `_latest` the latest that it can be, and `_file`
# the rank of the record's file.
TIMING: Columns = {"_when": TIME, "_latest": TIME, "_file": pl.UInt32()}
# One line of a log may hold many fetches, as a whole run does.
FETCH_ORDER = ("_when", "_file", "position", "_item")

TABLES: dict[str, Columns] = {
    "verdicts": {
        "fetch_id": TEXT,
        "record_id": TEXT,
        "source": TEXT,
        "position": COUNT,
        "ts": TIME,
        "url": TEXT,
        "page": TEXT,
        "host": TEXT,
        "status": COUNT,
        "tool": TEXT,
        "run_id": TEXT,
        "step_id": TEXT,
        "body_bytes": COUNT,
        "text_chars": COUNT,
        "content_kind": TEXT,
        "verdict": TEXT,
        "rule": TEXT,
        "reason": TEXT,
        "silent": FLAG,
        "excerpt": TEXT,
        "fingerprint": TEXT,
        "score": pl.Float64(),
        "doubtful": FLAG,
        "known": FLAG,
        # Its log is gone, and it is there because of --keep.
        "_is_kept": FLAG,
        "_rules": TEXT,
        "_method": TEXT,
        "_part": TEXT,
        "_tells": FLAG,
        # What was learnt of the fetch's site, on one row of each site.
        "_site": pl.Binary(),
        **TIMING,
        **SIGNATURE,
        **WAY_BACK,
    },
    "pages": {
        "page": TEXT,
        "url": TEXT,
        "host": TEXT,
        "fetches": COUNT,
        "verdict": TEXT,
        "fetch_id": TEXT,
        "known": FLAG,
        "last_fetched": TIME,
        "last_good": TIME,
    },
    "chunks": {
        "chunk_id": TEXT,
        "store": TEXT,
        "collection": TEXT,
        "source": TEXT,
        "position": COUNT,
        "url": TEXT,
        "host": TEXT,
        "fetch_id": TEXT,
        "verdict": TEXT,
        "_digest": TEXT,
        **{name: WAY_BACK[name] for name in ("_path", "_item")},
    },
    "steps": {
        "run_id": TEXT,
        "step_id": TEXT,
        "order": COUNT,
        "kind": TEXT,
        "tool": TEXT,
        "url": TEXT,
        "fetch_id": TEXT,
        "verdict": TEXT,
        "state": TEXT,
        "source_step": TEXT,
        "quarantine": TEXT,
        "blast_radius": COUNT,
        "recovered": FLAG,
        "answer_impact": TEXT,
        "is_answer": FLAG,
        "excerpt": TEXT,
        "unread": TEXT,
        "unverified": FLAG,
        "ts": TIME,
        "trace_id": TEXT,
        "span_id": TEXT,
        "source": TEXT,
        "position": COUNT,
        "_latest": TIME,
        # The unusable fetch that is its `source_step`.
        "_source_fetch": TEXT,
        **{name: WAY_BACK[name] for name in ("_path", "_root", "_item", "_record_digest")},
    },
    "edges": {
        "run_id": TEXT,
        "from_run": TEXT,
        "from_step": TEXT,
        "to_step": TEXT,
        "kind": TEXT,
        "evidence": TEXT,
        # The worst state that it passes on, as `Carries` numbers it.
        "_carries": pl.Int8(),
    },
    "runs": {
        "run_id": TEXT,
        "parent_run_id": TEXT,
        "source": TEXT,
        "start": TIME,
        "end": TIME,
        "steps": COUNT,
        "fetches": COUNT,
        "unusable": COUNT,
        "unjudged": COUNT,
        "blast_radius": COUNT,
        "answer_state": TEXT,
        "disclosed": FLAG,
        "declared": FLAG,
        "problem": TEXT,
        "unread": COUNT,
        "unverified": FLAG,
        "user_id": TEXT,
        "session_id": TEXT,
        "_latest": TIME,
    },
    "hosts": {
        "host": TEXT,
        "day": pl.Date(),
        "fetches": COUNT,
        **{verdict.lower(): COUNT for verdict in Verdict},
        "silent": COUNT,
        "median_text_chars": COUNT,
    },
    "incidents": {
        "incident_id": TEXT,
        "host": TEXT,
        "url": TEXT,
        "start": TIME,
        "end": TIME,
        "open": FLAG,
        "fetches": COUNT,
        "silent": COUNT,
        "urls": COUNT,
        "verdict": TEXT,
        "reason": TEXT,
        "runs": COUNT,
        "_latest": TIME,
        "_first_fetch": TEXT,
        "_last_fetch": TEXT,
    },
    "rejects": {"source": TEXT, "position": COUNT, "reason": TEXT},
}
BASELINE: Columns = {
    **dict.fromkeys(("host", "page"), TEXT),
    **SIGNATURE,
    "rotates": FLAG,
    # The sample has drifted, and may yet become the new normal.
    "pending": FLAG,
    # The last fetch of the page that was learnt, and its `_when`. A scan that has that fetch is a repeat.
    "last_fetch_id": TEXT,
    "last_when": COUNT,
    # The sample is from the history as it was before the last scan, from which a repeat of that scan starts.
    "is_earlier": FLAG,
    "_site": pl.Binary(),
}


# What is remembered of fetches whose logs are gone. A row is a sample of a page's history, or else has only a `_site`.
HISTORY: Columns = {
    **{name: BASELINE[name] for name in ("host", "page", *SIGNATURE, "rotates", "pending", "_site")},
    "fetch_id": TEXT,
    "_when": TIME,
    # The fetch was a crawl's, and had a time of its own or from its path.
    "is_crawled": FLAG,
}


def conform(frame: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """Give a frame exactly these columns, with these types. A missing one is an error."""
    return pl.DataFrame(frame[name].cast(dtype) for name, dtype in columns.items())


def only(columns: Columns, *names: str) -> Columns:
    """Pick some columns, with their types."""
    return {name: columns[name] for name in names}


def in_fetch_order(fetches: pl.DataFrame, *groups: str) -> pl.DataFrame:
    """Sort fetches from the first to the last, within any groups."""
    return fetches.sort(*groups, *FETCH_ORDER, maintain_order=True)


def latest_of_each_page(fetches: pl.DataFrame) -> pl.DataFrame:
    """The last fetch of each page, and of each request that was sent to it."""
    return in_fetch_order(fetches).filter(pl.struct("page", REQUEST.alias("request")).is_last_distinct())


def pages_of(verdicts: pl.LazyFrame) -> pl.LazyFrame:
    """The pages table: how each page of these fetches stands now."""
    fetches = verdicts.select(
        *("page", "url", "host", "fetch_id", "known", "ts", *FETCH_ORDER),
        verdict=pl.when(IS_GOOD).then(pl.lit(Verdict.OK.value)).otherwise("verdict"),
        tells=TELLS_OF_PAGE,
        good_at=pl.when(IS_GOOD).then("ts"),
    )
    pages = (
        fetches.sort("tells", *FETCH_ORDER, "fetch_id")
        .group_by("page", maintain_order=True)
        .agg(
            pl.col("url", "host", "verdict", "fetch_id", "known").last(),
            fetches=pl.len().cast(COUNT),
            last_fetched=pl.col("ts").max(),
            last_good=pl.col("good_at").max(),
        )
    )
    return pages.select(*TABLES["pages"])

"""From records to narrow rows: the one place where bodies meet the gate and provenance, and are dropped."""

import polars as pl

from fetchaudit import gate
from fetchaudit.model.enums import GIVEN_KINDS
from fetchaudit.model.hashing import digests
from fetchaudit.model.records import RECORD, Record, to_frame
from fetchaudit.model.tables import FLAG, IN_A_RUN, TABLES, TEXT, Columns, conform
from fetchaudit.model.urls import excerpt_of, mask_secrets
from fetchaudit.pipeline.job import Job
from fetchaudit.provenance.mentions import HOLDINGS, KEY, MENTIONS, holdings, page_key, with_mentions

_STEP_FIELDS = ("sequence", "kind", "depends_on", "fetch_ref", "parent_run_id", "child_run_id", "family", "copy")
ROW: Columns = {
    **TABLES["verdicts"],
    **{name: RECORD[name] for name in ("shard", "item", *_STEP_FIELDS)},
    **MENTIONS,
    # A hash of what the record says, wherever it stands.
    "identity": TEXT,
    "chunk": FLAG,
    "page_key": KEY,
    "rejected": TEXT,
}

# Records become frames while they are still in the processor's cache. Measuring has a fixed cost for each call, so it
# takes as many bodies as memory allows, and judging as many measured rows.
_FRAME_CHARS = 4 << 20
_BATCH_CHARS = 32 << 20
_BATCH_ROWS = 10_000


class Narrower:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._records: list[Record] = []
        self._frames: list[pl.DataFrame] = []
        self._measured: list[pl.DataFrame] = []
        self._chars = self._count = 0
        self.rows: list[pl.DataFrame] = []

    def add(self, record: Record) -> None:
        self._records.append(record)
        self._chars += len(record.body or record.text or "")
        self._count += 1
        if self._chars >= _BATCH_CHARS or self._count >= _BATCH_ROWS:
            self._measure()
            if sum(map(len, self._measured)) >= _BATCH_ROWS // 2:
                self._judge()
        elif self._chars >= _FRAME_CHARS * (len(self._frames) + 1):
            self._frames.append(to_frame(self._records))
            self._records = []

    def flush(self) -> None:
        self._measure()
        self._judge()

    def _measure(self) -> None:
        if not self._count:
            return
        frame = pl.concat([*self._frames, to_frame(self._records)], rechunk=True)
        self._frames, self._records, self._chars, self._count = [], [], 0, 0
        frame = with_holdings(frame.with_columns(identity=digests(frame.select(_IDENTITY).to_series())), IN_A_RUN)
        is_fetch = frame["url"].is_not_null()
        if not is_fetch.all():
            steps = with_mentions(frame.filter(~is_fetch))
            # Tool results can hold anything, so none of their text is kept.
            excerpt = excerpt_of(pl.when(pl.col("kind") != "tool").then(pl.col("text").str.strip_chars_start()))
            self.rows.append(self._masked(steps.with_columns(excerpt=excerpt + "")))
        if is_fetch.any():
            fetches = frame if is_fetch.all() else frame.filter(is_fetch)
            self._measured.append(gate.measure(fetches, classic=self._job.classic))

    def _judge(self) -> None:
        if not self._measured:
            return
        fetches = gate.classify(pl.concat(self._measured, rechunk=True), self._job.config)
        self._measured = []
        key = pl.when(IN_A_RUN).then(page_key(pl.when(IN_A_RUN).then("url")))
        self.rows.append(self._masked(fetches.with_columns(page_key=key)))

    def _masked(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Logs often use the URL as a fetch's id."""
        rows = conform(rows, ROW)
        return (
            rows if self._job.keep_secrets else rows.with_columns(mask_secrets(pl.col("url", "record_id", "fetch_ref")))
        )


def with_holdings(records: pl.DataFrame, wanted: pl.Expr) -> pl.DataFrame:
    """Values are costly to find, so only the wanted records get them."""

    def extract(rows: pl.DataFrame) -> pl.DataFrame:
        given = rows.select(pl.coalesce("body", "text")).to_series()
        is_markup = rows["body"].str.contains(r"^\s*<").fill_null(False)
        visible = given.clear(rows.height)
        if is_markup.any():
            visible = visible.scatter(is_markup.arg_true(), gate.visible_text(given.filter(is_markup))["text"])
        return rows.with_columns(holdings(given.fill_null("") + " " + rows["url"].fill_null(""), visible))

    blank = records.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in HOLDINGS.items())
    return gate.on_rows(blank, wanted & pl.col("kind").fill_null("fetch").is_in(GIVEN_KINDS), extract)


_content = pl.coalesce("body", "text")
_IDENTITY = pl.concat_str(
    pl.col("ts").cast(pl.Int64),
    *("url", "record_id", "status", "error", "run_id", "step_id", "kind", "depends_on", "fetch_ref"),
    *("logged_verdict", "tool", "final_url"),
    _content.str.len_bytes(),
    _content.str.head(200),
    _content.str.tail(200),
    separator="\x1e",
    ignore_nulls=True,
)

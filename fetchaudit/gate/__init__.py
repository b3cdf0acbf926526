"""The gate: a verdict for each body, from that body alone. Frames in, frames out.

`measure` reduces a few megabytes of bodies at a time; `classify` then judges thousands of the narrow rows at once.
Scans are parallel by process, so this uses polars' `_seq` methods, which spare a live call the thread pool.
"""

from collections.abc import Sequence

import polars as pl

from fetchaudit.gate.classic import with_classic_verdict
from fetchaudit.gate.classifier import classify
from fetchaudit.gate.features import measure as _measure
from fetchaudit.gate.markup import visible_text
from fetchaudit.gate.rules import Rule, build_rules
from fetchaudit.model.config import Config, Profile
from fetchaudit.model.enums import Verdict
from fetchaudit.model.frames import column_of, frame_of
from fetchaudit.model.hashing import digests
from fetchaudit.model.judgement import EXTRACTOR_VERSION, Judged, Judgement, Signature
from fetchaudit.model.records import Fetch
from fetchaudit.model.tables import COUNT, FLAG, SIGNATURE_COLUMNS, TEXT, Columns

__all__ = ["default_rules", "judge", "rule_names", "visible_texts"]

_TEXTS = ("url", "body", "final_url", "content_type", "headers", "error", "tool", "logged_verdict", "logged_cut")
_FETCH: Columns = {
    **dict.fromkeys((*_TEXTS, "absence", "body_field", "method", "envelope", "envelope_title"), TEXT),
    **dict.fromkeys(("status", "content_length", "envelope_status", "tool_cap"), COUNT),
    **dict.fromkeys(("preview", "chunk", "paged"), FLAG),
}


def judge(fetches: Sequence[Fetch], config: Config, *, classic: bool = False) -> list[Judged]:
    frame = frame_of(fetches, _FETCH).with_row_index("row")
    frame = frame.with_columns(posted=pl.col("method").is_in(["POST", "PUT", "PATCH"]).fill_null(False))
    rows = classify(_measure(with_classic_verdict(frame) if classic else frame), config).sort("row")
    rows = rows.with_columns(_main_chars="text_chars", _text_digest=digests(rows["text"]), _extractor=EXTRACTOR_VERSION)
    return [
        Judged(
            row["url"],
            row["page"],
            row["host"],
            Judgement(Verdict(row["verdict"]), row["rule"], row["reason"], None, row["silent"], row.get("_rules")),
            Signature(*(row[name] for name in SIGNATURE_COLUMNS)),
            row["excerpt"],
        )
        for row in rows.iter_rows(named=True)
    ]


def visible_texts(bodies: Sequence[str | None]) -> list[str | None]:
    texts = visible_text(column_of("", [body or "" for body in bodies], TEXT))["text"]
    return [None if body is None else text for body, text in zip(bodies, texts, strict=True)]


def default_rules() -> list[Rule]:
    return build_rules(Profile())


def rule_names() -> set[str]:
    return {rule.name for rule in default_rules()}

"""Applies the rules to measured fetches."""

from functools import lru_cache

import polars as pl

from fetchaudit.config import Config, Profile
from fetchaudit.gate import tool_speech
from fetchaudit.gate.phrases import with_phrases
from fetchaudit.gate.rules import LOGGED_FAILURE, Rule, build_rules
from fetchaudit.gate.signature import with_signature
from fetchaudit.schema import IS_UNUSABLE, UNUSABLE, Verdict
from fetchaudit.urls import mask_secrets, with_page_and_host

_API_REPLY_CHARS = 1000
_REASON_CHARS = 240

text, kind = pl.col("text"), pl.col("content_kind")
_SUMMARY = pl.col("tool").is_in(tool_speech.SUMMARISING_TOOLS).fill_null(False) & (kind == "text")
_CONTEXT = {
    "final_status": pl.when(pl.col("status") >= 400).then("status").otherwise(pl.coalesce("wrapper_status", "status")),
    "paged": pl.col("paged") | pl.col("wrapper_paged").fill_null(False),
    "summary": _SUMMARY,
    "complaint": pl.when(_SUMMARY & pl.col("lead").str.contains(tool_speech.COMPLAINT)).then(text.str.head(700)),
    "browser_error": pl.col("wrapper_warning").str.starts_with("chrome-error").fill_null(False),
    "api_error": (pl.col("text_chars") <= _API_REPLY_CHARS)
    & (
        pl.when(kind == "json").then(text).str.contains(tool_speech.API_MESSAGE).fill_null(False)
        | ((kind == "xml") & pl.col("_keys").str.to_lowercase().str.starts_with("error"))
    ),
}
_NO_BODY = pl.col("body_bytes").is_null()
# These say what is known rather than judge, and cannot be turned off.
_LOGGED_VERDICT = Rule(
    "logged_verdict",
    Verdict.UNJUDGED,
    "",
    _NO_BODY & pl.col("logged_verdict").is_not_null(),
    pl.lit("the log gives this verdict, and no body"),
)
_NOT_LOGGED = Rule("not_logged", Verdict.UNJUDGED, "", _NO_BODY, pl.col("absence").fill_null("no body was logged"))
_PASSED = Rule("passed", Verdict.OK, "", pl.lit(True), pl.format("{} characters of text", "text_chars"))


def classify(measured: pl.DataFrame, config: Config) -> pl.DataFrame:
    """Add `verdict`, `rule`, `reason`, `silent` and what drift needs. The order of rows is not kept."""
    frame = with_signature(with_page_and_host(measured).with_columns(**_CONTEXT))
    if "classic_verdict" in frame.columns:
        judged = frame.with_columns(
            verdict=pl.coalesce("classic_verdict", "logged_verdict", pl.lit("UNJUDGED")),
            rule=pl.col("classic_rule").fill_null(_NOT_LOGGED.name),
            reason=pl.col("classic_reason").fill_null(_NOT_LOGGED.reason),
        )
    else:
        judged = pl.concat([_apply(profile, rows) for profile, rows in config.split(frame)], rechunk=False)
    return judged.with_columns(
        silent=IS_UNUSABLE & ~LOGGED_FAILURE & (pl.col("verdict") != "FETCH_ERROR"),
        reason=pl.col("reason").str.replace_all(r"[\s\x00-\x1f\x7f-\x9f]+", " ").str.head(_REASON_CHARS),
    )


@lru_cache(maxsize=64)
def _compiled(profile: Profile) -> tuple[list[Rule], list[pl.Expr], list[pl.Expr]]:
    """The rules, a column for each, and from those the first rule that holds and the names of all that object."""
    rules = [_LOGGED_VERDICT, *build_rules(profile), _NOT_LOGGED, _PASSED]
    holds = [pl.when(f"holds {number}") for number in range(len(rules))]
    objections = (
        held.then(pl.lit(rule.name)) for held, rule in zip(holds, rules, strict=True) if rule.verdict in UNUSABLE
    )
    outcome = [
        pl.coalesce(held.then(number) for number, held in enumerate(holds)).alias("rule"),
        pl.concat_str(pl.lit(None, pl.String), *objections, separator="\n", ignore_nulls=True).alias("_rules"),
    ]
    return rules, [rule.when.alias(f"holds {number}") for number, rule in enumerate(rules)], outcome


def _apply(profile: Profile, pages: pl.DataFrame) -> pl.DataFrame:
    rules, conditions, outcome = _compiled(profile)
    pages = with_phrases(pages, profile.thresholds)
    pages = pages.hstack(pages.with_columns(conditions).select(outcome))
    parts = []
    for (number,), rows in (pages.partition_by("rule", as_dict=True) or {(-1,): pages}).items():
        rule = rules[number]
        verdict = pl.col("logged_verdict") if rule is _LOGGED_VERDICT else pl.lit(rule.verdict.value)
        reason = rule.reason if rule is _PASSED else mask_secrets(rule.reason)
        parts.append(rows.with_columns(verdict=verdict, rule=pl.lit(rule.name), reason=reason))
    return pl.concat(parts, rechunk=False)

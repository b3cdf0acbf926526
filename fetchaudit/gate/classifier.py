"""Applies the rules to measured fetches."""

from functools import lru_cache

import polars as pl

from fetchaudit.gate import tool_speech
from fetchaudit.gate.frames import on_rows
from fetchaudit.gate.phrases import with_phrases
from fetchaudit.gate.rules import LOGGED_FAILURE, Rule, build_rules
from fetchaudit.gate.signature import with_signature
from fetchaudit.model.config import Config, Profile
from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.scopes import by_profile
from fetchaudit.model.tables import IS_UNUSABLE
from fetchaudit.model.urls import mask_secrets, page_and_host

_API_REPLY_CHARS = 1000
_REASON_CHARS = 240

text, kind = pl.col("text"), pl.col("content_kind")
_SUMMARY = pl.col("tool").is_in(tool_speech.SUMMARISING_TOOLS).fill_null(False) & (kind == "text")
_CONTEXT = {
    "final_status": pl.when(pl.col("status") >= 400).then("status").otherwise(pl.coalesce("wrapper_status", "status")),
    "paged": pl.col("paged") | pl.col("wrapper_paged").fill_null(False),
    "summary": _SUMMARY,
    "browser_error": pl.col("wrapper_warning").str.starts_with("chrome-error").fill_null(False),
    "complaint": pl.lit(None, pl.String),
    "api_error": pl.lit(False),
}
_NOT_IN_HTML = {
    "complaint": pl.when(_SUMMARY & pl.col("lead").str.contains(tool_speech.COMPLAINT)).then(text.str.head(700)),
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
    frame = measured.hstack(
        pl.DataFrame(list(map(page_and_host, measured["url"])), ["page", "host"], orient="row")
    ).with_columns_seq(**_CONTEXT)
    frame = with_signature(on_rows(frame, kind != "html", lambda rows: rows.with_columns_seq(**_NOT_IN_HTML)))
    if "classic_verdict" in frame.columns:
        judged = frame.with_columns_seq(
            verdict=pl.coalesce("classic_verdict", "logged_verdict", pl.lit("UNJUDGED")),
            rule=pl.col("classic_rule").fill_null(_NOT_LOGGED.name),
            reason=pl.col("classic_reason").fill_null(_NOT_LOGGED.reason),
        )
    else:
        judged = pl.concat([_apply(profile, rows) for profile, rows in by_profile(frame, config)], rechunk=False)
    return judged.with_columns_seq(
        # Of good pages, only the notices that drift may yet flag keep any text.
        excerpt=pl.when(IS_UNUSABLE | pl.col("_notice")).then("excerpt"),
        silent=IS_UNUSABLE & ~LOGGED_FAILURE & (pl.col("verdict") != "FETCH_ERROR"),
        reason=pl.col("reason").str.replace_all(r"[\s\x00-\x1f\x7f-\x9f]+", " ").str.head(_REASON_CHARS),
    )


@lru_cache(maxsize=64)
def _rulebook(profile: Profile) -> tuple[list[Rule], dict[str, pl.Expr]]:
    """The rules, and each distinct `only_if` of theirs."""
    rules = [_LOGGED_VERDICT, *build_rules(profile), _NOT_LOGGED, _PASSED]
    return rules, {rule.only_if.name: rule.only_if.when for rule in rules if rule.only_if}


@lru_cache(maxsize=256)
def _compiled(profile: Profile, met: frozenset[str]) -> tuple[list[pl.Expr], list[pl.Expr]]:
    """A column for each rule that can hold, and from those the first that does and the names of all that object."""
    conditions, numbers, objections = [], [], []
    for number, rule in enumerate(_rulebook(profile)[0]):
        if rule.only_if is None or rule.only_if.name in met:
            holds = rule.only_if.when & rule.when if rule.only_if else rule.when
            conditions.append(holds.alias(f"holds {number}"))
            numbers.append(pl.when(f"holds {number}").then(number))
            objections += [pl.when(f"holds {number}").then(pl.lit(rule.name))] * (rule.verdict in UNUSABLE)
    names = pl.concat_str(pl.lit(None, pl.String), *objections, separator="\n", ignore_nulls=True)
    return conditions, [pl.coalesce(numbers).alias("rule"), names.alias("_rules")]


def _apply(profile: Profile, pages: pl.DataFrame) -> pl.DataFrame:
    rules, guards = _rulebook(profile)
    pages = with_phrases(pages, profile.thresholds)
    conditions, outcome = _compiled(profile, frozenset(met.name for met in pages.select_seq(**guards) if met.any()))
    pages = pages.hstack(pages.with_columns(conditions).select_seq(outcome))
    parts = []
    for (number,), rows in (pages.partition_by("rule", as_dict=True) or {(-1,): pages}).items():
        rule = rules[number]
        verdict = pl.col("logged_verdict") if rule is _LOGGED_VERDICT else pl.lit(rule.verdict.value)
        reason = rule.reason if rule is _PASSED else mask_secrets(rule.reason)
        parts.append(rows.with_columns_seq(verdict=verdict, rule=pl.lit(rule.name), reason=reason))
    return pl.concat(parts, rechunk=False)

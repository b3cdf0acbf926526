"""The classic gate: three checks from Aleksey Spinov's article "Your AI Agent Trusts a 200 OK", as expressions.

It gives the article's verdict on every body, in linear time. Status and history play no part.
"""

import polars as pl

from fetchaudit.model.enums import Verdict

_MARKERS = (
    r"just a moment\.\.\.",
    "enable javascript and cookies to continue",
    "attention required",
    "access denied",
    "verify you are (?:a )?human",
    "are you a robot",
    "complete the security check",
    "cf-ray",
    "px-captcha",
    "hcaptcha",
    "g-recaptcha",
    "/recaptcha/",
    r"request unsuccessful\. incapsula",
)
_MIN_VISIBLE, _MIN_RATIO = 200, 0.10
# The article is in Python, whose idea of case and of white space is a little wider than polars'.
_MARKER = "|".join(_MARKERS).replace("i", "[iı]").replace("s", "[sſ]")
_SPACES = r"[\s\x1c-\x1f]"
_BLOCKS = "(?is)" + "|".join(rf"<{name}(?:</{name}>|[^\p{{L}}\p{{N}}_].*?</{name}>)" for name in ("script", "style"))


def _disarm_unclosed(body: pl.Expr, name: str) -> pl.Expr:
    """Respell the opening tags after the last closing one. Each would otherwise cost a search to the end."""
    head = body.str.extract(rf"(?is)^.*</{name}>", 0).fill_null("")
    return head + body.str.strip_prefix(head).str.replace_all(f"(?i)<{name}", f"<x{name[1:]}")


def with_classic_verdict(fetches: pl.DataFrame) -> pl.DataFrame:
    """Add `classic_verdict`, `classic_rule` and `classic_reason` from the `body` column."""
    body, bare, lower, ratio = pl.col("body"), pl.col("bare"), pl.col("lower"), pl.col("ratio")
    visible = bare.str.replace_all(_BLOCKS, " ").str.replace_all("<[^>]+>", " ").str.replace_all(_SPACES + "+", " ")
    has_markup = body.str.contains("<", literal=True) & body.str.contains(">", literal=True)
    visible_chars = (ratio * body.str.len_chars()).fill_nan(0).cast(pl.Int64)
    never_closed = lower.str.contains("<html", literal=True) & ~lower.str.contains("</html>", literal=True)
    checks = (
        (pl.col("marker").is_not_null(), Verdict.BLOCKED, "marker", pl.format('marker "{}" in the markup', "marker")),
        (body.str.contains(f"^{_SPACES}*$"), Verdict.EMPTY_SHELL, "empty", pl.lit("the body is empty")),
        (
            has_markup & (visible_chars < _MIN_VISIBLE) & (ratio < _MIN_RATIO),
            Verdict.EMPTY_SHELL,
            "ratio",
            pl.format("{} visible characters of {}", visible_chars, body.str.len_chars()),
        ),
        (
            has_markup & (never_closed | body.str.contains("<[a-zA-Zİıſ\u212a][^>]*$")),
            Verdict.TRUNCATED,
            "unclosed",
            pl.lit("no </html>, or it ends inside a tag"),
        ),
        (body.is_not_null(), Verdict.OK, "passed", pl.lit("none of the three checks tripped")),
    )
    outcome = pl.coalesce(
        pl.when(holds).then(
            pl.struct(classic_verdict=pl.lit(verdict.value), classic_rule=pl.lit(f"classic_{name}"), classic_reason=why)
        )
        for holds, verdict, name, why in checks
    )
    judged = (
        fetches.select_seq(body, bare=_disarm_unclosed(body, "script"), lower=body.str.to_lowercase())
        .with_columns_seq(bare=_disarm_unclosed(bare, "style"), marker=lower.str.extract(_MARKER, 0))
        .with_columns_seq(ratio=visible.str.strip_chars(" ").str.len_chars() / body.str.len_chars())
        .select_seq(outcome.struct.unnest())
    )
    return fetches.hstack(judged)
